"""Every direction, restoration, streaming and failure mode of [pii_sanitizer]."""

import itertools

import pytest
from aiohttp import web

from tests.support import services
from tests.support.local_gateway import PATHS, answer_text, routes_to, sanitizer_table
from tests.support.provider_dialects import Reply, chat

MAIL, PLACEHOLDER, STRAY = "wren@example.org", "<EMAIL_ADDRESS_1>", "loose@example.net"
MODES = [
    modes
    for modes in itertools.product(
        ("request", "response", "both"),
        ("never", "trusted_downstream", "caller_authorized"),
        ("reject", "passthrough", "restore"),
    )
    if modes[1:] != ("never", "restore")
]


def add_stray(received):
    whole, events = chat(Reply(f"{received.prompt} {STRAY}"))
    return list(events) if received.json["stream"] else whole


@pytest.mark.parametrize(("direction", "restoration", "streaming"), MODES)
def test_every_combination(mocked, provider, mock, direction, restoration, streaming):
    gateway = mocked(direction=direction, restoration=restoration, streaming=streaming)
    hides, scans = direction != "response", direction != "request"
    rejections = 0
    for stream, asks in itertools.product((False, True), repeat=2):
        provider.reset()
        provider.script(add_stray)
        response = gateway.ask(MAIL, stream=stream, headers={"x-rolter-pii-restore": "YES"} if asks else None)
        restores = hides and (
            restoration == "trusted_downstream" or (restoration == "caller_authorized" and asks)
        )
        skipped = stream and streaming == "passthrough"
        if stream and not skipped and (scans or (restores and streaming == "reject")):
            error = response.json()["error"]
            assert (response.status_code, error["code"], error["param"]) == (
                400,
                "pii_streaming_unsupported",
                "stream",
            )
            assert not provider.requests
            rejections += 1
            continue
        assert provider.last.prompt == (PLACEHOLDER if hides else MAIL)
        own, stray = answer_text(response).split()
        assert stray.startswith("<NEW_EMAIL") == (scans and not skipped)
        if hides:
            assert own == (MAIL if restores and not skipped else PLACEHOLDER)
            asked = [call for call in mock.calls["/sanitize"] if call["direction"] == "request"][-1]
            assert asked["reversible"] == (restores and not skipped)
    assert gateway.metric("rolter_pii_stream_rejections_total") == rejections


def test_the_envelope(mocked, mock, monkeypatch):
    keys = '[[virtual_keys]]\nkey = "vk"\nname = "k1"\norg = "acme"\nteam = "ops"\nproject = "chat"\n'
    gateway = mocked(keys, entities=["EMAIL_ADDRESS"])
    gateway.ask(MAIL, headers={"authorization": "Bearer vk", "x-request-id": "trace-7"})
    tenant = {"org": "acme", "team": "ops", "project": "chat", "key": "k1"}
    sent, restored = mock.calls["/sanitize"][0], mock.calls["/restore"][0]
    assert sent.pop("content")["messages"][0]["content"] == MAIL
    assert sent == {
        "direction": "request",
        "model": "m",
        "route": "*",
        "trace_id": "trace-7",
        "tenant": tenant,
        "reversible": True,
        "entities": ["EMAIL_ADDRESS"],
        "provider": "mock",
        "restore_altered": True,
    }
    assert restored.keys() == {"trace_id", "tenant", "restoration_token", "content"}
    assert (restored["tenant"], mock.headers["x-rolter-trace-id"]) == (tenant, "trace-7")
    assert (
        gateway.metric("rolter_pii_entities_redacted_total")
        == gateway.metric("rolter_pii_restorations_total")
        == 1
    )


@pytest.mark.parametrize(
    ("auth", "header", "value"),
    [
        ('bearer = { token_env = "PII_SECRET" }', "authorization", "Bearer hush"),
        ('shared_secret = { secret_env = "PII_SECRET" }', "x-rolter-guardrail-secret", "hush"),
    ],
)
def test_auth_goes_with_every_call(start, provider, mock, monkeypatch, auth, header, value):
    monkeypatch.setenv("PII_SECRET", "hush\n")
    gateway = start(routes_to(provider.url) + sanitizer_table(mock.url) + f"auth = {{ {auth} }}")
    for text, stream in (("nothing", False), (MAIL, False), (MAIL, True)):
        assert answer_text(gateway.ask(text, stream=stream)) == text
        assert mock.headers[header] == value
    assert "hush" not in provider.seen


FAILURES = {
    "500": lambda: web.Response(status=500),
    "403": lambda: web.json_response({"content": {}}, status=403),
    "redirect": lambda: web.Response(status=307, headers={"location": "/sanitize"}),
    "html": lambda: web.Response(text="<html>", content_type="text/html"),
    "error object": lambda: {"error": "no model"},
    "null findings": lambda: {"content": {}, "findings": None},
    "null content": lambda: {"content": None},
    "string content": lambda: {"content": "hello"},
    "cut": lambda: "cut",
    "stall": lambda: "stall",
}


@pytest.mark.parametrize("failure", FAILURES)
def test_a_failed_request_leg_follows_the_failure_mode(mocked, provider, mock, failure):
    timeout = 200 if failure == "stall" else 5000
    closed, opened = mocked(timeout_ms=timeout), mocked(timeout_ms=timeout, failure_mode="fail_open")
    mock.script("/sanitize", FAILURES[failure](), FAILURES[failure]())
    response = closed.ask(MAIL)
    error = response.json()["error"]
    assert (response.status_code, error["code"], error["type"]) == (
        502,
        "pii_sanitizer_unavailable",
        "overloaded_error",
    )
    assert not provider.requests
    assert (
        closed.metric("rolter_pii_sanitizer_errors_total")
        == closed.metric("rolter_pii_sanitizer_blocks_total")
        == 1
    )
    assert closed.metric("nymgate_gateway_unsanitized_requests_total") == 0

    assert answer_text(opened.ask(MAIL)) == provider.last.prompt == MAIL
    assert opened.metric("rolter_pii_sanitizer_blocks_total") == 0
    assert opened.metric("nymgate_gateway_unsanitized_requests_total") == 1


@pytest.mark.parametrize("mode", ["fail_open", "fail_closed"])
def test_a_busy_sanitizer_is_a_503_to_retry_in_both_modes(mocked, provider, mock, mode):
    gateway, seen = mocked(failure_mode=mode, max_retries=0), len(provider.requests)
    mock.script("/sanitize", web.json_response({"error": {"code": "overloaded"}}, status=503))
    response = gateway.ask(MAIL)
    assert (response.status_code, response.json()["error"]["code"]) == (503, "pii_sanitizer_overloaded")
    assert len(provider.requests) == seen


def test_retries(mocked, mock):
    gateway = mocked(max_retries=2)
    mock.script(
        "/sanitize", web.Response(status=503), "cut", None, *(web.Response(status=503) for _ in range(3))
    )
    assert answer_text(gateway.ask(MAIL)) == MAIL
    assert gateway.ask(MAIL).status_code == 502
    assert len(mock.calls["/sanitize"]) == 6


@pytest.mark.parametrize("mode", ["fail_open", "fail_closed"])
@pytest.mark.parametrize(("code", "status"), [("pii_blocked", 403), ("too_large", 413), ("novel", 400)])
def test_a_refusal_is_a_4xx_in_both_modes(mocked, provider, mock, mode, code, status):
    gateway = mocked(failure_mode=mode)
    mock.script("/sanitize", {"content": "refused", "blocked": {"code": code, "message": "Not this."}})
    response = gateway.ask(MAIL, "messages")
    body = response.json()
    assert (response.status_code, body["type"]) == (status, "error")
    assert (body["error"]["code"], body["error"]["message"]) == (code, "Not this.")
    assert not provider.requests
    assert gateway.metric("nymgate_gateway_refusals_total", code="novel") is None


@pytest.mark.parametrize("failure", ["500", "null content", "cut"])
def test_a_failed_response_leg_never_fails_the_request(mocked, provider, mock, failure):
    gateway = mocked(direction="both")
    provider.script(add_stray)
    mock.script("/sanitize", None, FAILURES[failure]())
    raw = gateway.ask(MAIL, stream=False)
    assert (answer_text(raw), raw.headers["x-nymgate-unsanitized"]) == (f"{MAIL} {STRAY}", "answer")
    mock.script("/restore", FAILURES[failure]())
    unrestored = gateway.ask(MAIL)
    assert answer_text(unrestored) == PLACEHOLDER and "x-nymgate-unsanitized" not in unrestored.headers
    assert (
        gateway.metric("rolter_pii_sanitizer_errors_total")
        == gateway.metric("rolter_pii_restore_errors_total")
        == 1
    )


def test_the_sanitizer_has_no_say_in_model_or_stream(mocked, provider, mock):
    content = {"model": "dearer", "stream": True, "messages": [{"role": "user", "content": "hi"}]}
    mock.script("/sanitize", {"content": content})
    mocked().ask("hi")
    assert provider.last.json == {"model": "m", "messages": content["messages"]}


def test_nothing_is_asked_where_nothing_can_be_restored(mocked, mock):
    gateway = mocked(direction="both")
    assert gateway.http.post("/v1/embeddings", json={"model": "m", "input": MAIL}).status_code == 200
    assert [call["reversible"] for call in mock.calls["/sanitize"]] == [False]


def test_a_foreign_sanitizer_cannot_make_metric_labels_unbounded(mocked, mock):
    gateway = mocked()
    findings = [{"entity_type": name, "count": 1} for name in (MAIL, *(f"T{n}" for n in range(1000)))]
    mock.script(
        "/sanitize", {"content": {"messages": []}, "findings": [*findings, {"entity_type": "X", "count": -4}]}
    )
    gateway.ask("hi")
    page = gateway.http.get("/metrics").text
    assert MAIL not in page
    assert 200 <= page.count("nymgate_gateway_findings_total{") <= 202


@pytest.mark.parametrize("dialect", PATHS)
@pytest.mark.parametrize("stream", [False, True])
def test_every_dialect_restores_with_a_foreign_sanitizer(mocked, dialect, stream):
    response = mocked().ask(f"Write to {MAIL} if a <", dialect, stream=stream)
    assert answer_text(response) == f"Write to {MAIL} if a <"
    assert "<EMAIL" not in response.text


def test_readiness_follows_the_sanitizer(start, mocked):
    assert mocked().http.get("/readyz").status_code == 200
    down = f"http://127.0.0.1:{services.free_port()}"
    gateway = start(sanitizer_table(down))
    assert (gateway.http.get("/readyz").status_code, gateway.http.get("/healthz").status_code) == (503, 200)
    assert start(sanitizer_table(down, failure_mode="fail_open")).http.get("/readyz").status_code == 200
