"""Where each API keeps attachments, and what stands in their place."""

import base64
import json
import sqlite3
import subprocess
from contextlib import closing

import pytest
from anthropic.types import MessageParam
from openai.types.chat import ChatCompletionUserMessageParam
from openai.types.responses import ResponseInputItemParam
from pydantic import TypeAdapter

from nymgate.contract.envelopes import Tenant
from nymgate.core.attachments import tasks
from tests.attachments.files import WAVE, data_url, encoded, mail, pdf, png
from tests.sanitizer.harness import EMAIL, NAME, OTHER, PLACEHOLDER, Local, chat, placeholder_of
from tests.support.services import BIN

PDF = pdf(f"Pay {NAME}")
URL, BARE = data_url(PDF), encoded(PDF)
TEXT = "[The text of the attached file, which is a PDF]\nPay *\n"
LINK = "https://files.invalid/passport.png"
MARK = {"mode": "explicit"}
SOURCE = {"type": "base64", "media_type": "application/pdf", "data": BARE}


def user(*blocks):
    return chat({"role": "user", "content": list(blocks)})


def responses(*items):
    return {"model": "m", "input": list(items)}


def gemini(*parts):
    return {"contents": [{"role": "user", "parts": list(parts)}]}


def starred(content):
    return json.loads(PLACEHOLDER.sub("*", json.dumps(content)))


def policy(tmp_path, setting):
    return Local(tmp_path, f'[policy]\nunscreened_media = "{setting}"')


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    return Local(tmp_path_factory.mktemp("attachments"))


@pytest.mark.parametrize(
    ("block", "becomes"),
    [
        (
            {"type": "file", "file": {"file_data": URL}, "prompt_cache_breakpoint": MARK},
            {"type": "text", "text": TEXT, "prompt_cache_breakpoint": MARK},
        ),
        ({"type": "input_file", "file_data": BARE, "detail": "low"}, {"type": "input_text", "text": TEXT}),
        ({"type": "document_url", "document_url": URL}, {"type": "text", "text": TEXT}),
        ({"type": "file", "base64": BARE, "mime_type": "application/pdf"}, {"type": "text", "text": TEXT}),
        ({"type": "resource", "resource": {"uri": "a:b", "blob": BARE}}, {"type": "text", "text": TEXT}),
        ({"type": "tomorrow", "payload": BARE}, {"type": "tomorrow", "payload": TEXT}),
        (
            {"type": "document", "source": SOURCE, "context": EMAIL, "citations": {"enabled": True}},
            {
                "type": "document",
                "source": {"type": "text", "media_type": "text/plain", "data": TEXT},
                "context": "*",
                "citations": {"enabled": True},
            },
        ),
    ],
)
def test_a_file_becomes_its_sanitized_text(local, block, becomes):
    reply = local.sanitize(user(block))
    assert starred(reply["content"]) == user(becomes)
    assert reply["attachments"] == {"converted": 1}


@pytest.mark.parametrize(
    "part",
    [
        {"inlineData": {"mimeType": "application/pdf", "data": BARE}},
        {"inline_data": {"mime_type": "application/pdf", "data": BARE}},
    ],
)
def test_geminis_parts_become_text_and_in_a_functions_response_a_text_file(local, part):
    assert starred(local.hide(gemini(part))) == gemini({"text": TEXT})
    sent = local.hide(gemini({"functionResponse": {"name": "open", "response": {}, "parts": [part]}}))
    blob = sent["contents"][0]["parts"][0]["functionResponse"]["parts"][0]["inlineData"]
    assert (blob["mimeType"], starred(base64.b64decode(blob["data"]).decode())) == ("text/plain", TEXT)


def test_files_beside_a_messages_content_join_it(local):
    sent = local.hide(chat({"role": "user", "content": "See", "images": [BARE, encoded(EMAIL.encode())]}))
    other = "[The text of the attached file, which is text]\n*"
    assert starred(sent) == chat({"role": "user", "content": f"See\n\n{TEXT}\n\n{other}", "images": []})


def test_values_share_the_requests_placeholders_and_come_back(local):
    file = {"type": "file", "file": {"file_data": URL, "filename": f"{OTHER.replace(' ', '_')}_2024.pdf"}}
    reply = local.sanitize(user({"type": "text", "text": NAME}, file))
    asked, attached = (part["text"] for part in reply["content"]["messages"][0]["content"])
    assert f"Pay {asked}" in attached and "Quillfeather" not in attached
    assert local.restore(reply, attached)["content"] == (
        f'[The text of the attached file "Bruno_Quillfeather_2024.pdf", which is a PDF]\nPay {NAME}\n'
    )


def test_a_blocked_type_in_a_file_blocks_the_request(tmp_path):
    local = Local(tmp_path, '[policy]\nentities.PERSON = "block"')
    assert local.sanitize(user({"type": "document", "source": SOURCE}))["blocked"]["code"] == "pii_blocked"


@pytest.mark.parametrize(
    "body",
    [
        user({"type": "file", "file": {"file_id": "file-7"}}),
        user({"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": "Hello"}}),
        chat({"role": "tool", "content": {"type": "product", "image": "nginx", "image_url": LINK}}),
        chat("/9j/ is how a JPEG starts in base64, and data:text/plain,a is a data URL"),
        gemini({"fileData": {"fileUri": "https://generativelanguage.googleapis.com/v1beta/files/a7"}}),
        responses({"type": "web_search_call", "results": [{"type": "image_result", "image_url": LINK}]}),
    ],
)
def test_what_is_no_attachment_stays(local, body):
    reply = local.sanitize(body)
    assert reply["content"] == body and "attachments" not in reply


SKILL = {"type": "inline", "name": "a", "source": {"type": "base64", "data": "UEsDBA=="}}
UNREADABLE = [
    (user({"type": "image_url", "image_url": {"url": LINK}}), "never fetched"),
    (user({"type": "input_audio", "input_audio": {"data": encoded(WAVE), "format": "wav"}}), "audio"),
    (user({"type": "input_audio", "audio_url": data_url(WAVE, "audio/wav")}), "audio"),
    (user({"type": "input_file", "file_data": data_url(pdf("a", encrypt="b"))}), "locked"),
    (user({"type": "image", "source": {"type": "base64", "data": encoded(png())}}), "no text"),
    (user({"type": "document", "source": {"type": "url", "url": LINK}}), "never fetched"),
    (gemini({"fileData": {"fileUri": LINK}}), "never fetched"),
    ({"model": "m", "prompt": "Add a hat", "images": [{"image_url": URL}]}, "takes no text"),
    (responses() | {"tools": [{"type": "image_generation", "input_image_mask": {"image_url": URL}}]}, "mask"),
    (responses() | {"tools": [{"type": "shell", "environment": {"skills": [SKILL]}}]}, "skill"),
]


@pytest.mark.parametrize(("body", "cause"), UNREADABLE)
def test_what_a_user_attached_and_cannot_be_sanitized_follows_the_setting(tmp_path, local, body, cause):
    for refusing in (local, policy(tmp_path, "block")):
        blocked = refusing.sanitize(body)["blocked"]
        assert blocked["code"] == "unscreened_media"
        assert cause in blocked["message"] and "policy.unscreened_media" in blocked["message"]
    stripped = policy(tmp_path, "strip").sanitize(body)
    assert stripped["attachments"] == {"withheld": 1}
    assert not any(each in json.dumps(stripped) for each in (LINK, "base64", "UklGR", "iVBOR"))
    assert policy(tmp_path, "allow").hide(body) == body


def test_no_notice_goes_where_the_api_takes_none(tmp_path):
    local = policy(tmp_path, "strip")
    assert local.hide(UNREADABLE[-2][0])["tools"] == [{"type": "image_generation"}]
    assert local.hide(UNREADABLE[-1][0])["tools"] == [{"type": "shell", "environment": {"skills": []}}]


def exhausted(value):
    """Pydantic checks an iterable only as it is read."""
    if isinstance(value, dict):
        return {key: exhausted(each) for key, each in value.items()}
    return [*map(exhausted, value)] if hasattr(value, "__next__") or isinstance(value, list) else value


IMAGE = {"type": "image", "source": {"type": "url", "url": LINK}, "cache_control": {"type": "ephemeral"}}
FETCHED = {"type": "web_fetch_result", "url": "a", "content": IMAGE | {"type": "document"}}
SOUND = {"type": "input_audio", "audio_url": data_url(WAVE, "audio/wav"), "prompt_cache_breakpoint": MARK}
VIDEO = {"frames": [{"image_url": LINK, "timestamp_seconds": 0}]}


@pytest.mark.parametrize(
    ("kind", "item"),
    [
        (
            MessageParam,
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": [IMAGE]}]},
        ),
        (
            MessageParam,
            {
                "role": "assistant",
                "content": [{"type": "web_fetch_tool_result", "tool_use_id": "a", "content": FETCHED}],
            },
        ),
        (ResponseInputItemParam, {"type": "function_call_output", "call_id": "a", "output": [SOUND]}),
        (None, {"type": "video_read_call_output", "call_id": "a", "output": VIDEO}),
    ],
)
def test_what_a_tool_returned_becomes_a_valid_notice_unless_blocked(tmp_path, local, kind, item):
    body = chat(item) if "role" in item else responses(item)
    (sent,) = local.hide(body)["messages" if "role" in item else "input"]
    assert "An attachment was withheld" in json.dumps(sent) and LINK not in json.dumps(sent)
    assert all(
        (mark in json.dumps(sent)) == (mark in json.dumps(item)) for mark in ("cache_control", "breakpoint")
    )
    if kind:
        adapter = TypeAdapter(kind)
        assert exhausted(adapter.validate_python(sent)) == sent
    else:
        assert isinstance(sent["output"], str)
    assert policy(tmp_path, "block").sanitize(body)["blocked"]["code"] == "unscreened_media"


def test_a_users_attachment_after_a_tools_result_is_still_the_users(local):
    result = {"type": "tool_result", "tool_use_id": "a", "content": [IMAGE]}
    assert local.sanitize(user(result, IMAGE))["blocked"]["code"] == "unscreened_media"


def test_a_file_inside_a_file_fails_visibly_but_a_logo_does_not(local):
    def attached(*inner):
        return local.sanitize(user({"type": "input_file", "file_data": encoded(mail(NAME, inner, To="a"))}))

    assert "locked" in attached("a.pdf", "application/pdf", pdf("a", encrypt="b"))["blocked"]["message"]
    assert attached("logo.png", "image/png", png())["attachments"] == {"converted": 1, "withheld": 1}


def test_allow_sends_everything_unread_unless_images_is_set(tmp_path):
    body = user({"type": "file", "file": {"file_data": URL, "filename": EMAIL}}, IMAGE)
    assert json.dumps(starred(policy(tmp_path, "allow").hide(body))) == json.dumps(body).replace(EMAIL, "*")
    reading = Local(tmp_path, '[policy]\nunscreened_media = "allow"\nimages = "text"')
    first, second = reading.hide(body)["messages"][0]["content"]
    TypeAdapter(ChatCompletionUserMessageParam).validate_python({"role": "user", "content": [first]})
    assert first["type"] == "text" and second == IMAGE


def test_an_answers_pictures_are_left_alone(local):
    answer = {
        "model": "m",
        "choices": [{"message": {"role": "assistant", "images": [{"image_url": {"url": URL}}]}}],
    }
    assert local.hide(answer, direction="response") == answer


def test_a_replay_gives_the_same_bytes_and_runs_no_task(tmp_path, monkeypatch):
    local = Local(tmp_path, '[policy]\nimages = "redact"')
    picture = {"type": "image_url", "image_url": {"url": data_url(png(NAME), "image/png")}}
    body = user({"type": "document", "source": SOURCE}, picture)
    first = local.sanitize(body)
    ran, run = [], tasks.Task.run
    monkeypatch.setattr(tasks.Task, "run", lambda task: ran.append(task) or run(task))
    again = local.sanitize(body)
    assert (again["content"], ran) == (first["content"], [])
    assert placeholder_of(again) == placeholder_of(first)
    # Nor does its speed tell another tenant what this one has sent.
    local.sanitize(body, tenant={"org": "other"})
    assert len(ran) == 4


def test_purge_erases_what_was_read_for_that_tenant(tmp_path):
    local = Local(tmp_path)
    for org in ("gone", "kept"):
        local.sanitize(user({"type": "document", "source": SOURCE}), tenant={"org": org})
    (tmp_path / "config.toml").write_text('[sanitizer]\nstate_dir = "."')
    subprocess.run(
        [BIN / "nymgate", "purge", "--config", tmp_path / "config.toml", "--org", "gone"], check=True
    )
    digest = tasks.ReadFile(tasks.File(BARE, "application/pdf")).digest
    assert [bool(local.jobs.engine.task_cache(Tenant(org=org)).get(digest)) for org in ("gone", "kept")] == [
        False,
        True,
    ]


def test_the_cache_shows_nothing_even_to_the_holder_of_the_key(tmp_path):
    local = Local(tmp_path)
    local.sanitize(user({"type": "document", "source": SOURCE}))
    digest = tasks.ReadFile(tasks.File(BARE, "application/pdf")).digest
    assert NAME.encode() in local.jobs.engine.task_cache(Tenant()).get(digest)
    with closing(sqlite3.connect(tmp_path / "spans.db")) as store:
        (table,) = store.execute("select name from sqlite_master where type = 'table'").fetchone()
        ids = [row[0] for row in store.execute(f"select * from {table}")]
    opened = local.jobs.state.spans.get(ids)
    assert len(opened) == len(ids) >= 1
    assert not any(b"Tolvaas" in each or b"PDF" in each or digest in each for each in opened.values())
    assert not any(digest.hex()[:16] in each for each in ids)
