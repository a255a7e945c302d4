"""A preview gives what `/sanitize` gives, in the layout of its source."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nymgate.sanitizer.workers.jobs import Jobs
from nymgate.sanitizer.workers.process import Pause
from tests.sanitizer.harness import CARD, EMAIL, NAME, Local, chat, finished

POLICY = '[policy.entities]\nLOCATION = "observe"\nEMAIL_ADDRESS = "redact"'
VALUES = [NAME, EMAIL, CARD, "Lisbon", 'Zoë "Z" Hart']

TEXT = st.lists(st.sampled_from([*VALUES, "😀", "\n", '"', "\\", "and", "{", ""]), max_size=5).map(" ".join)
DATA = st.recursive(
    TEXT | st.sampled_from([int(CARD), 1.5, 7, None, True]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3) | inner.map(json.dumps)
    ),
    max_leaves=6,
)
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
FILE = {"type": "file", "file": {"file_data": "SGVsbG8="}}
BODY = st.lists(DATA, max_size=3) | st.builds(
    lambda text, data: chat(
        {"role": "user", "content": [FILE, {"type": "text", "text": text}]},
        {"role": "tool", "content": [IMAGE]},
        {"role": "tool", "content": json.dumps(data)},
        metadata={"data": data},
    ),
    TEXT,
    DATA,
)


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    return Local(tmp_path_factory.mktemp("preview"), POLICY)


def preview(local, text, **scope):
    return json.loads(finished(local.jobs, Jobs.preview, json.dumps({"text": text, **scope}).encode()).body)


def joined(segments):
    return "".join(text for text, _ in segments)


def marked(segments):
    return [text for text, index in segments if index is not None]


@given(body=BODY, indent=st.sampled_from([None, 2]), ascii_only=st.booleans())
def test_json_comes_out_as_from_sanitize(local, body, indent, ascii_only):
    text = json.dumps(body, indent=indent, ensure_ascii=ascii_only)
    shown, real = preview(local, text), local.sanitize(body)
    assert joined(shown["written"]) == text
    assert json.loads(joined(shown["sent"])) == real["content"]
    # A name with quotes in it is one finding, shown in three parts.
    assert len(shown["findings"]) - 2 * text.count("Hart") == sum(
        each["count"] for each in real.get("findings", [])
    )
    for found in shown["findings"]:
        written = text[found["start"] : found["end"]]
        assert re.sub(r"\\+u00eb", "ë", written) in [*VALUES, "Zoë", "Z", "Hart"]
    for piece, index in shown["sent"]:
        if index is not None:
            assert piece.strip('\\"').replace("u003c", "<") == (
                shown["findings"][index]["placeholder"] or "Lisbon"
            )
    assert len(marked(shown["sent"])) == len(shown["findings"])
    if "restoration_token" in real:
        assert json.loads(joined(shown["returned"])) == local.restore(real, real["content"])["content"]


@given(text=TEXT.map("So: {}".format))
def test_text_comes_out_as_from_sanitize(local, text):
    shown = preview(local, text)
    assert joined(shown["sent"]) == local.hide(text)
    assert joined(shown["returned"]) == text.replace(EMAIL, "<EMAIL_ADDRESS>")
    assert marked(shown["returned"]) == [
        each.replace(EMAIL, "<EMAIL_ADDRESS>") for each in marked(shown["written"])
    ]


@pytest.mark.parametrize("text", ['{"to": "%s", "to": "nobody"}', '{"to": "%s",}', '{"to": "%s"}\n{"to": 1}'])
def test_json_that_would_lose_a_value_is_read_as_text(local, text):
    shown = preview(local, text % EMAIL)
    assert not shown["is_json"]
    assert joined(shown["sent"]) == text % "<EMAIL_ADDRESS>"


def test_a_finding_beside_withheld_media_points_at_its_block(local):
    text = json.dumps(chat({"role": "assistant", "audio": {"data": "AAAA", "transcript": NAME}}))
    shown = preview(local, text)
    assert [found["start"] for found in shown["findings"]] == [text.index('{"data"')]
    assert NAME not in joined(shown["sent"])


def test_an_observed_value_gives_way_to_a_hidden_one_over_it(tmp_path):
    local = Local(tmp_path, POLICY, {"Lisbon Lee": "LOCATION", "Lee Park": "PERSON"})
    shown = preview(local, "In Lisbon Lee Park sings")
    assert [found["mode"] for found in shown["findings"]] == ["observe", "anonymise_restore"]
    assert marked(shown["written"]) == marked(shown["returned"]) == ["Lee Park"]


def test_a_rule_for_the_bodys_model_applies(tmp_path):
    local = Local(tmp_path, '[[rules]]\nname = "r"\nscope.model = "m"\nentities.PERSON = "block"')
    shown = preview(local, json.dumps(chat(NAME)))
    assert (shown["blocked"]["rule"], shown["sent"], shown["returned"]) == ("r", [], [])
    assert preview(local, json.dumps(chat(NAME)), model="other")["blocked"] is None


def test_a_large_paste_is_shared_out_in_small_jobs(local):
    text = "".join(f"Line {number} is for {NAME}.\n" for number in range(4000))
    body = json.dumps({"text": text}).encode()
    pause = local.jobs.preview(body)
    assert isinstance(pause, Pause)
    results = [local.jobs.scan_for_preview(batch) for batch in pause.parts]
    local.detector.seen.clear()
    shown = json.loads(pause.resume(results).body)
    assert not local.detector.seen
    assert joined(shown["sent"]) == local.hide(text)
