import json

import pytest
from aiohttp import web

from tests.support.local_gateway import answer_text
from tests.support.provider_dialects import DONE, chunk
from tests.support.services import wait_until

WREN, OTTO = "wren@example.org", "otto@example.org"
CACHE, ROUTE = "[cache]\nenabled = true\n", "cache = { enabled = true }"
CAPTURE = '[logging.payload_capture]\nenabled = true\npath = "capture.jsonl"\n'


@pytest.mark.parametrize("dialect", ["chat", "messages"])
@pytest.mark.parametrize("stream", [False, True])
def test_a_hit_is_restored_with_the_token_of_the_request_that_it_answers(mocked, provider, dialect, stream):
    gateway = mocked(CACHE, ROUTE)
    first, second = (gateway.ask(f"Hi {mail}", dialect, stream=stream) for mail in (WREN, OTTO))
    assert (answer_text(first), answer_text(second)) == (f"Hi {WREN}", f"Hi {OTTO}")
    assert (second.headers["x-nymgate-cache"], len(provider.requests)) == ("hit", 1)


def test_who_shares_an_entry(mocked):
    keys = {
        "a1": 'org = "a"',
        "a2": 'org = "a"',
        "a3": 'org = "a"\nproject = "x"',
        "b": 'org = "b"',
        "off": 'org = "a"\ncache = false',
    }
    config = CACHE + "".join(f'[[virtual_keys]]\nkey = "{key}"\n{rest}\n' for key, rest in keys.items())

    def outcomes(gateway, *headers):
        return [gateway.ask("Hi", headers=each).headers.get("x-nymgate-cache") for each in headers]

    each_key = [{"x-api-key": key} for key in keys]
    assert outcomes(mocked(config, ROUTE), *each_key) == ["miss", "hit", "miss", "miss", None]
    assert outcomes(mocked(config, "cache = { enabled = true, per_key = true }"), *each_key[:2]) == [
        "miss",
        "miss",
    ]
    assert outcomes(mocked(config), *each_key[:2]) == [None, None]
    assert outcomes(mocked(CACHE, ROUTE), *({"x-api-key": own} for own in "xyx")) == ["miss", "miss", "hit"]


@pytest.mark.parametrize(
    "answer",
    [
        lambda _: web.json_response({"error": {}}, status=429),
        lambda _: [chunk({"content": "Hal"})],
        lambda _: [chunk({"content": "Hal"}), {"error": {"message": "overloaded"}}, DONE],
        lambda _: [chunk({"content": "x" * 3000}), DONE],
    ],
    ids=["error", "unfinished", "error event", "too large"],
)
def test_bad_answers_are_not_cached(mocked, provider, answer):
    gateway = mocked(f"{CACHE}max_entry_bytes = 2000\n", ROUTE)
    provider.script(answer)
    gateway.ask("Hi", stream=True)
    assert answer_text(gateway.ask("Hi", stream=True)) == "Hi"


def test_entries_expire_and_responses_are_never_cached(mocked):
    gateway = mocked(CACHE, "cache = { enabled = true, ttl_secs = 1 }")
    assert "x-nymgate-cache" not in gateway.ask("Hi", "responses").headers
    gateway.ask("Hi")
    wait_until(lambda: gateway.ask("Hi").headers["x-nymgate-cache"] == "miss")


def captured(folder, count):
    path = folder / "capture.jsonl"
    wait_until(lambda: path.exists() and path.read_text().count("\n") >= count)
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_captures_hold_placeholders_and_no_credential(mocked, tmp_path):
    gateway = mocked(f'{CAPTURE}redact_fields = ["user"]\n')
    tools = [{"type": "mcp", "authorization": "mcp-pass", "headers": {"x-key": "mcp-key"}}]
    for stream in (False, True):
        assert answer_text(gateway.ask(WREN, "responses", stream=stream, tools=tools, user="u-778")) == WREN
    for record in captured(tmp_path, 2):
        assert (record["version"], record["status"], json.loads(record["request"])["input"]) == (
            1,
            200,
            "<EMAIL_ADDRESS_1>",
        )
        assert "<EMAIL_ADDRESS_1>" in record["response"]
        assert not [
            word for word in ("wren", "mcp-pass", "mcp-key", "u-778", "opaque-handle") if word in str(record)
        ]
    assert (tmp_path / "capture.jsonl").stat().st_mode & 0o777 == 0o600


def test_a_raw_body_is_neither_cached_nor_captured(mocked, mock, provider, tmp_path):
    gateway = mocked(CACHE + CAPTURE, ROUTE, failure_mode="fail_open")
    mock.script("/sanitize", web.Response(status=503), web.Response(status=503))
    for text in (WREN, WREN, "Back again"):
        gateway.ask(text)
    assert len(provider.requests) == 3
    assert ["Back again" in record["request"] for record in captured(tmp_path, 1)] == [True]


def test_captures_are_cut_and_rotated(mocked, tmp_path):
    gateway = mocked(f'{CAPTURE}max_bytes = 100\nmax_file_bytes = 1500\nkeep_files = 2\nmodels = ["m"]\n')
    gateway.ask("Not this", model="other")
    for _ in range(20):
        gateway.ask("é" * 500)
    wait_until((tmp_path / "capture.jsonl.2").exists)
    record = captured(tmp_path, 1)[0]
    assert record["request_truncated"]
    assert len(record["request"].encode()) <= 100
    assert not (tmp_path / "capture.jsonl.3").exists()


def test_a_capture_that_cannot_be_written_costs_no_request(mocked, tmp_path):
    (tmp_path / "capture.jsonl").mkdir()
    gateway = mocked(CAPTURE)
    assert answer_text(gateway.ask(WREN)) == WREN
    wait_until(lambda: gateway.metric("nymgate_gateway_capture_errors_total") == 1)
