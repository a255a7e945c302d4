import copy
import json
import math
import pickle
import subprocess
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date

import anthropic
import httpx
import pytest

import nymgate
from nymgate import ConfigError, DetectionError, NymgateError, RefusedError, Sanitizer, Tenant
from nymgate.core.detect.detector import Detector
from tests.support import services

NAME, EMAIL = "Henrietta Oakhurst", "h.oakhurst@example.org"
TEXT = f"Please write to {NAME} at {EMAIL}."


def test_the_public_names_are_exactly_these():
    errors = ["BlockedError", "ConfigError", "DetectionError", "NymgateError", "RefusedError"]
    assert set(nymgate.__all__) >= {*errors, "Finding", "Result", "Sanitizer", "Span", "Tenant"}
    public = {name for name, value in vars(nymgate.library).items() if isinstance(value, type)}
    assert public == set(nymgate.__all__) == set(dir(nymgate))
    assert all(issubclass(getattr(nymgate, name), NymgateError) for name in errors)
    with pytest.raises(AttributeError):
        _ = nymgate.Engine


def test_importing_the_package_loads_no_detector():
    code = "import sys, nymgate; sys.exit(any(name in sys.modules for name in ('numpy', 'nymgate.core')))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_it_gives_the_services_placeholders_without_the_services_secrets(tmp_path):
    config = 'auth = { bearer = { token_env = "ONLY_THE_SERVICE_HAS_THIS" } }\n[policy]\ndeny = ["Nightjar"]'
    body = {"model": "m", "messages": [{"role": "user", "content": f"{TEXT} Nightjar"}]}
    with services.sanitizer(tmp_path, config, {"ONLY_THE_SERVICE_HAS_THIS": "t"}) as service:
        envelope = {"content": body, "tenant": {"org": "acme"}}
        reply = httpx.post(f"{service.url}/sanitize", json=envelope, headers={"authorization": "Bearer t"})
    result = Sanitizer(service.config).sanitize(body, tenant=Tenant(org="acme"))
    assert result.content == reply.json()["content"] != body
    assert [each.entity_type for each in result.findings] == ["PERSON", "EMAIL_ADDRESS", "DENIED_TERM"]


def test_it_needs_no_folder_when_the_key_is_in_the_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.setenv("NYMGATE_PLACEHOLDER_KEY", "a key from the environment")
    assert EMAIL not in Sanitizer().sanitize(TEXT).content
    assert not list(tmp_path.iterdir())


def test_nothing_that_is_passed_in_changes(library):
    body = {"messages": ({"role": "user", "content": TEXT},)}
    before = copy.deepcopy(body)
    result = library.sanitize(body)
    sent = copy.deepcopy(result.content)
    assert result.restore(result.content) == json.loads(json.dumps(body))
    assert (body, result.content) == (before, sent)
    assert "Oakhurst" not in json.dumps(sent) + repr(result)


def test_an_sdks_objects_go_in_and_come_back(library, provider):
    client = anthropic.Anthropic(base_url=provider.url, api_key="made-up")
    tools = [{"name": "send", "input_schema": {"type": "object"}}]
    body = {"model": "m", "max_tokens": 9, "tools": tools, "messages": [{"role": "user", "content": TEXT}]}
    result = library.sanitize(body)
    message = result.restore(client.messages.create(**result.content))
    assert (message.content[0].text, message.content[1].input) == (TEXT, {"text": TEXT})

    body["messages"].append({"role": "assistant", "content": message.content})
    client.messages.create(**library.sanitize(body).content)
    assert "Oakhurst" not in provider.seen


def test_a_list_of_messages_is_read_as_a_conversation(library):
    thought = {
        "type": "thinking",
        "thinking": "Hm",
        "signature": "EqQBCkYIBRgCKkAx9sLm2Pq7Zr4TtYw8Uv1Nn3Bb5C",
    }
    messages = [{"role": "user", "content": TEXT}, {"role": "assistant", "content": [thought]}]
    hidden = library.sanitize(messages).content
    assert hidden == library.sanitize({"model": "m", "messages": messages}).content["messages"]
    assert hidden[1] == messages[1] and EMAIL not in hidden[0]["content"]
    accounts = [{"role": "user", "encrypted_content": EMAIL}]
    assert EMAIL not in json.dumps(library.sanitize(accounts).content)


def test_restoring_keeps_the_types_of_an_answer(library):
    @dataclass(frozen=True)
    class Reply:
        parts: tuple
        facts: dict

    result, facts = library.sanitize(EMAIL), {"on": date(2024, 5, 1), "score": -math.inf, "raw": b"\xff"}
    assert result.restore(Reply((result.content,), facts)) == Reply((EMAIL,), facts)


def test_an_argument_of_the_wrong_type_is_named(library):
    with pytest.raises(TypeError, match="Tenant"):
        library.sanitize(TEXT, tenant="acme")
    with pytest.raises(TypeError, match="Result"):
        library.sanitize(TEXT, parent="resp_1")
    with pytest.raises(TypeError, match="decode"):
        library.sanitize(TEXT).restore(b"{}")


async def test_streams_lose_nothing_when_their_source_fails(library):
    result = library.sanitize(TEXT)
    chunks = [None, *result.content, " <PERS"]

    def failing():
        yield from chunks
        raise ConnectionError

    async def failing_async():
        for chunk in failing():
            yield chunk

    got, got_async = [], []
    with pytest.raises(ConnectionError):
        got.extend(result.restore_stream(failing()))
    with pytest.raises(ConnectionError):
        async for text in result.arestore_stream(failing_async()):
            got_async.append(text)
    assert "".join(got) == f"{TEXT} <PERS"
    assert got == got_async == list(result.restore_stream(chunks))


def test_analyze_gives_offsets_in_the_string(library):
    text = f"😀 {TEXT}"
    found = [(text[start:end], name) for start, end, name, score in library.analyze(text) if score >= 0.5]
    assert found == [(NAME, "PERSON"), (EMAIL, "EMAIL_ADDRESS")]
    assert [span.entity_type for span in library.analyze(text, entities="EMAIL_ADDRESS")] == ["EMAIL_ADDRESS"]
    assert library.analyze("") == []


def test_threads_get_what_one_thread_gets(library):
    texts = [f"Order {n}: {NAME} wrote from user{n}@example.org. " * (1 + n % 40) for n in range(120)]

    def spans(org):
        return lambda text: library.analyze(text, tenant=Tenant(org=org))

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(spans("many"), texts)) == list(map(spans("one"), texts))


@pytest.mark.parametrize(
    ("content", "keywords", "code"),
    [
        ({"note": EMAIL, "when": object()}, {}, "unreadable_content"),
        ({"model": "m", "input": [[1, 2]], "user": EMAIL}, {}, "token_ids"),
        (EMAIL, {"entities": ["EMAIL"]}, "unknown_entity_type"),
    ],
)
def test_refusals_are_typed_and_quote_nothing(library, content, keywords, code):
    with pytest.raises(RefusedError) as caught:
        library.sanitize(content, **keywords)
    assert pickle.loads(pickle.dumps(caught.value)).code == code
    assert "oakhurst" not in str(caught.value) and caught.value.__context__ is None


def test_a_failed_detector_is_an_error_that_quotes_nothing(library, monkeypatch):
    def fail(self, texts, *_):
        raise ValueError(texts)

    monkeypatch.setattr(Detector, "scan", fail)
    text = f"{TEXT} Never scanned before."
    with pytest.raises(DetectionError) as caught:
        library.sanitize(text)
    assert "Oakhurst" not in "".join(traceback.format_exception(caught.value))


def test_a_misspelt_key_is_an_error(tmp_path):
    (tmp_path / "nymgate.toml").write_text("[sanitizer]\npaterns = false\nport = 4100")
    with pytest.raises(ConfigError, match=r'sanitizer\.paterns: unknown key; the nearest is "patterns"'):
        Sanitizer(tmp_path / "nymgate.toml")


def test_half_an_emoji_is_repaired(library):
    assert library.sanitize("cut \ud83d").content == "cut \ufffd"
