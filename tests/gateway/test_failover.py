"""A call that fails before its answer began goes to the route's next target."""

import pytest
from aiohttp import web

from tests.support import services
from tests.support.local_gateway import answer_text
from tests.support.provider import Provider

MAIL, CARD = "wren@example.org", "4556737586899855"
POLICY = """ner = "none"
[policy.entities]
EMAIL_ADDRESS = "off"
IP_ADDRESS = "observe"
[[rules]]
name = "at-home"
scope = { provider = "first" }
entities = { IP_ADDRESS = "anonymise_restore" }
[[rules]]
name = "abroad"
scope = { provider = "spare" }
entities = { EMAIL_ADDRESS = {}, CREDIT_CARD = "block" }
"""


@pytest.fixture(scope="module")
def ruled(tmp_path_factory):
    with services.sanitizer(tmp_path_factory.mktemp("failover"), services.PATIENT + POLICY) as process:
        yield process


@pytest.fixture
def spare():
    with Provider() as server:
        yield server


@pytest.fixture
def routed(start, provider, spare, ruled):
    def start_routed(first_url=provider.url, route="", key='api_key = "first-key"'):
        return start(f"""
[[providers]]
name = "first"
api_base = "{first_url}"
{key}
[[providers]]
name = "spare"
api_base = "{spare.url}"
api_key = "spare-key"
[[routes]]
model = "m"
strategy = "weighted"
targets = [{{ provider = "first", weight = 100 }}, {{ provider = "spare", model = "spare-m" }}]
{route}
[sanitizer]
port = {ruled.port}
""")

    return start_routed


def status(code):
    return lambda _: web.json_response({"error": {"message": "no"}}, status=code)


FAILURES = {
    **{str(code): (status(code), False) for code in (401, 429, 500, 529)},
    "streamed 503": (status(503), True),
    "cut before an event": (lambda _: [b": waiting\n\n", "cut"], True),
    "no event": (lambda _: [b": waiting\n\n"], True),
    "error event": (lambda _: [{"type": "error", "error": {"type": "overloaded_error"}}], True),
}


@pytest.mark.parametrize("failure", FAILURES)
def test_the_next_target_answers_under_its_own_rules(routed, provider, spare, failure):
    script, streamed = FAILURES[failure]
    provider.script(script)
    gateway = routed()
    assert answer_text(gateway.ask(f"Write to {MAIL}", stream=streamed)) == f"Write to {MAIL}"
    assert MAIL in provider.seen and MAIL not in spare.seen
    assert (spare.last.json["model"], spare.last.headers["authorization"]) == ("spare-m", "Bearer spare-key")
    assert gateway.metric("nymgate_gateway_failovers_total", provider="first") == 1


@pytest.mark.parametrize("stream", [False, True])
def test_what_the_next_target_only_observes_is_not_kept_or_logged_as_hidden(
    routed, provider, spare, tmp_path, caplog, stream
):
    caplog.set_level("INFO", "nymgate")
    keeping = "cache.enabled = true\n[cache]\nenabled = true\n[logging.payload_capture]\nenabled = true"
    gateway = routed(route=keeping)
    for _ in range(2):
        provider.script(status(500))
        gateway.ask("From 81.2.69.160", stream=stream)
    gateway.ask("The last")
    assert (provider.seen.count("81.2.69.160"), spare.seen.count("81.2.69.160")) == (0, 2)
    capture = tmp_path / "gateway-state/capture.jsonl"
    services.wait_until(lambda: capture.exists() and "The last" in capture.read_text())
    assert len(capture.read_text().splitlines()) == 1
    line = next(record.args for record in caplog.records if record.msg == "request")
    assert line["observed"] == {"IP_ADDRESS": 1} and "findings" not in line


def test_a_provider_that_is_down_fails_no_call_and_is_then_tried_last(routed, spare):
    gateway = routed(f"http://127.0.0.1:{services.free_port()}")
    assert [answer_text(gateway.ask("Hi")) for _ in range(4)] == ["Hi"] * 4
    assert gateway.metric("nymgate_gateway_failovers_total", provider="first") == 1


@pytest.mark.parametrize(
    ("settings", "code", "text"),
    [({}, 400, "Hi"), ({"key": ""}, 401, "Hi"), ({"route": "failover = false"}, 500, "Hi"), ({}, 500, CARD)],
    ids=["the caller's fault", "the caller's key", "turned off", "blocked by the next target's rule"],
)
def test_some_failures_are_the_callers_to_see(routed, provider, spare, settings, code, text):
    provider.script(status(code))
    answer = routed(**settings).ask(text, headers={"authorization": "Bearer own"})
    assert (answer.status_code, answer.json()["error"]["message"], spare.requests) == (code, "no", [])


def test_each_target_is_tried_once(routed, provider, spare):
    provider.script(status(500))
    spare.script(status(503))
    assert routed().ask("Hi").status_code == 503
    assert len(provider.requests) == len(spare.requests) == 1


def test_a_stream_that_has_begun_is_not_started_again(routed, provider, spare):
    provider.script(lambda _: [{"choices": [{"index": 0, "delta": {"content": "Half"}}]}, 0.1, "cut"])
    answer = routed().ask("Hi", stream=True)
    assert (answer_text(answer), "provider_cut" in answer.text, spare.requests) == ("Half", True, [])


def test_a_chain_stays_with_the_provider_that_answered(routed, provider, spare):
    provider.script(status(500))
    gateway = routed()
    first = gateway.ask(MAIL, "responses").json()["id"]
    assert answer_text(gateway.ask("Hi", "responses", previous_response_id=first)) == f"{MAIL} Hi"
    spare.script(status(500))
    assert gateway.ask("Hi", "responses", previous_response_id=first).status_code == 500
    assert len(provider.requests) == 1
