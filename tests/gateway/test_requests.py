"""Access, routing, bad input, and what passes besides the body."""

import gzip
import json

import anthropic
import openai
import pytest
from aiohttp import web

from nymgate.gateway.reading import zstd
from tests.support.local_gateway import PATHS, answer_text, request_body, sanitizer_table

MAIL = "wren@example.org"
KEYS = """
[[virtual_keys]]
key = "vk-all"
[[virtual_keys]]
key = "vk-small"
models = ["small-*"]
[[virtual_keys]]
key = "vk-off"
disabled = true
[[virtual_keys]]
key = "vk-old"
expires_at = "2020-01-01T00:00:00Z"
"""


def outcome(response):
    assert "wren" not in response.text
    return response.status_code, response.json()["error"]["code"]


def test_virtual_keys(mocked, provider):
    gateway = mocked(KEYS)
    for headers in ({}, *({"authorization": f"Bearer {key}"} for key in ("vk-al", "vk-off", "vk-old"))):
        assert outcome(gateway.ask(MAIL, headers=headers)) == (401, "invalid_api_key")
    assert outcome(gateway.ask(MAIL, headers={"x-api-key": "vk-small"})) == (403, "model_not_allowed")
    moderation = gateway.http.post("/v1/moderations", json={"input": "x"}, headers={"x-api-key": "vk-small"})
    assert outcome(moderation) == (400, "invalid_request")
    assert not provider.requests
    assert gateway.ask(MAIL, model="small-2", headers={"api-key": "vk-small"}).status_code == 200
    both = {"x-nymgate-key": "vk-all", "authorization": "Bearer own-key", "x-api-key": "vk-off"}
    assert gateway.ask(MAIL, headers=both).status_code == 200
    assert provider.last.headers["authorization"] == "Bearer own-key"
    assert "vk-" not in provider.seen


@pytest.mark.parametrize(
    ("settings", "header", "value"),
    [
        ('kind = "openai"', "authorization", "Bearer house-key"),
        ('kind = "anthropic"', "x-api-key", "house-key"),
        ('kind = "azure_openai"', "api-key", "house-key"),
        ('api_key_header = "Ocp-Apim-Subscription-Key"', "ocp-apim-subscription-key", "house-key"),
    ],
)
def test_the_gateways_key_replaces_the_callers(mocked, provider, monkeypatch, settings, header, value):
    monkeypatch.setenv("HOUSE_KEY", "house-key")
    provider.script(lambda _: {})
    gateway = mocked(key=f'{settings}\napi_key_env = "HOUSE_KEY"')
    gateway.ask("Hi", headers={"authorization": "Bearer own-key", "openai-organization": "own-org"})
    assert provider.last.headers[header] == value
    assert "own-" not in provider.seen


@pytest.mark.parametrize("headers", [{"host": "rebound.example"}, {"origin": "https://page.example"}])
def test_without_keys_a_web_page_is_refused(mocked, headers):
    assert outcome(mocked().ask(MAIL, headers=headers)) == (403, "foreign_origin")
    assert mocked(KEYS).ask(MAIL, headers={**headers, "x-api-key": "vk-all"}).status_code == 200


def test_routes(start, provider, mock):
    config = f"""
[[providers]]
name = "a"
api_base = "{provider.url}/a/v1/"
[[providers]]
name = "b"
kind = "azure_openai"
api_base = "{provider.url}/b/openai/v1?api-version=preview"
[[routes]]
model = "gpt-*"
targets = [{{ provider = "b" }}]
[[routes]]
model = "gpt-fast"
strategy = "weighted"
targets = [{{ provider = "a", model = "mini", weight = 3 }}, {{ provider = "b" }}]
"""
    gateway = start(config + sanitizer_table(mock.url))
    for model in ["gpt-fast"] * 4 + ["gpt-9"]:
        gateway.ask("Hi", model=model)
    assert [
        (r.path.removesuffix("/v1/chat/completions"), r.query, r.json["model"]) for r in provider.requests
    ] == [
        *[("/a", "", "mini")] * 3,
        ("/b/openai", "api-version=preview", "gpt-fast"),
        ("/b/openai", "api-version=preview", "gpt-9"),
    ]
    for model in ("claude", f"gpt-9 for {MAIL}"):
        assert outcome(gateway.ask("Hi", model=model)) == (404, "model_not_found")
    client, claude = (
        openai.OpenAI(base_url=f"{gateway.url}/v1", api_key="-"),
        anthropic.Anthropic(base_url=gateway.url, api_key="-"),
    )
    assert (
        [m.id for m in client.models.list()] == [m.id for m in claude.models.list()] == ["gpt-fast", "demo"]
    )
    assert claude.models.retrieve("gpt-fast").type == "model"


@pytest.mark.parametrize(
    ("body", "status", "code"),
    [
        (b'{"model": "m", "messages": "wren@', 400, "invalid_json"),
        (b'["wren@example.org"]', 400, "invalid_json"),
        (b"", 400, "invalid_json"),
        (b'{"model": "m", "user": "wren \xe9"}', 400, "invalid_json"),
        (b'{"model": "m", "x": ' + b"[" * 20_000 + b"]" * 20_000 + b"}", 400, "too_deep"),
        (b'{"messages": []}', 400, "invalid_request"),
        (b'{"model": ["wren"]}', 400, "invalid_request"),
        (b'{"model": "m", "stream": "true"}', 400, "invalid_request"),
        (b'{"model": "m", "user": "' + b"wren" * 20_000 + b'"}', 413, "request_too_large"),
    ],
    ids=range(9),
)
def test_bad_bodies_go_nowhere_even_under_fail_open(mocked, mock, provider, body, status, code):
    gateway = mocked(failure_mode="fail_open", max_body_bytes=50_000)
    assert outcome(gateway.http.post(PATHS["chat"], content=body)) == (status, code)
    assert outcome(gateway.http.post(PATHS["chat"], content=iter([body]))) == (status, code)
    assert not provider.requests
    assert not mock.calls
    assert gateway.metric("nymgate_gateway_refusals_total", code=code) == 2


@pytest.mark.parametrize(("encoding", "compress"), [("gzip", gzip.compress), ("zstd", zstd.compress)])
def test_compressed_bodies_are_read_under_the_limit(mocked, encoding, compress):
    gateway, body = mocked("max_body_bytes = 10_000\n"), json.dumps(request_body("chat", MAIL)).encode()

    def post(content, encoding=encoding):
        return gateway.http.post(PATHS["chat"], content=content, headers={"content-encoding": encoding})

    assert answer_text(post(compress(b"\xef\xbb\xbf\r\n" + body))) == MAIL
    assert outcome(post(compress(body + b" " * 1_000_000))) == (413, "request_too_large")
    assert outcome(post(compress(body)[:-9])) == outcome(post(body)) == (400, "invalid_request")
    assert outcome(post(body, "br")) == (415, "unsupported_encoding")


def test_a_large_body_and_its_numbers_pass_exactly(gateway, provider):
    text = f"{'All work and no play. ' * 20_000}{MAIL}"
    assert answer_text(gateway.ask(text, seed=2**70)) == text
    assert provider.last.json["seed"] == 2**70


def test_only_known_paths_are_proxied(mocked, provider):
    http = mocked(failure_mode="fail_open").http
    upgrade = {"upgrade": "websocket", "connection": "upgrade"}
    for path in (
        "/v1/files",
        "/v1/batches",
        f"/v1/responses/{MAIL}",
        "/v1/responses/a%2F..%2Ffiles",
        "/v1/models/a/%2E%2E/b",
    ):
        assert outcome(http.get(path)) == (404, "unknown_path")
    assert "console" in http.get("/").text
    assert "Add /v1" in http.post("/chat/completions").text
    assert outcome(http.get(PATHS["chat"])) == (405, "method_not_allowed")
    assert outcome(http.get("/v1/realtime?model=m", headers=upgrade)) == (
        400,
        "sanitizer_unsupported_on_realtime",
    )
    assert outcome(http.get("/v1/responses", headers=upgrade)) == (426, "websocket_unsupported")
    assert not provider.requests


def test_audio_goes_only_where_allowed_and_its_text_is_still_sanitized(mocked, provider):
    def transcribe(gateway):
        client = openai.OpenAI(base_url=f"{gateway.url}/v1", api_key="-")
        return client.audio.transcriptions.create(
            model="m", file=("wren-call.mp3", b"\xff\xfbsound"), prompt=MAIL
        )

    with pytest.raises(openai.BadRequestError, match="allow_audio_uploads"):
        transcribe(mocked())
    gateway = mocked(allow_audio_uploads=True)
    assert transcribe(gateway).text == "Good morning."
    assert all(part in provider.last.body for part in (b"\xff\xfbsound", b"audio.mp3", b"<EMAIL_ADDRESS_1>"))
    assert "wren" not in provider.seen
    broken = gateway.http.post(
        "/v1/audio/translations", content=MAIL, headers={"content-type": "multipart/form-data; boundary=b"}
    )
    assert outcome(broken) == (400, "invalid_request")


def test_only_plain_known_headers_and_parameters_pass(mocked, provider):
    needed = {
        "anthropic-beta": "one-2026-01-01,two-2026-02-02",
        "openai-beta": "responses=experimental",
        "session_id": "0199c3f2-6f0b-7c11-9d3e-5a1f0c2b7e44",
        "x-codex-turn-state": "gAAA+/Zz==",
        "user-agent": "claude-cli/2.1.0 (external, cli)",
    }
    telling = {
        "x-codex-turn-metadata": '{"cwd":"/home/wren"}',
        "x-codex-workspace": "/home/wren",
        "thread-id": MAIL,
        "x-user": "wren",
        "x-request-id": "wren",
        "cookie": "user=wren",
    }
    path = f"{PATHS['chat']}?beta=true&user=wren&after={MAIL}"
    mocked().http.post(path, json=request_body("chat", "Hi"), headers=needed | telling)
    assert {name: provider.last.headers[name] for name in needed} == needed
    assert provider.last.query == "beta=true"
    assert "wren" not in provider.seen


def test_provider_errors_pass_with_their_retry_headers_and_are_not_restored(mocked, provider):
    headers = {
        "retry-after": "7",
        "x-should-retry": "false",
        "x-ratelimit-remaining-tokens": "0",
        "request-id": "r1",
    }
    provider.script(
        lambda got: web.json_response(
            {"error": got.prompt}, status=429, headers={**headers, "set-cookie": "a=b"}
        )
    )
    response = mocked().ask(MAIL, stream=True)
    assert (response.status_code, response.json()) == (429, {"error": "<EMAIL_ADDRESS_1>"})
    assert {name: response.headers[name] for name in headers} == headers
    assert "set-cookie" not in response.headers


def test_a_block_rule_is_a_403_that_names_the_rule(real, provider):
    gateway = real('[[virtual_keys]]\nkey = "vk"\norg = "bank"\n')
    claude = anthropic.Anthropic(base_url=gateway.url, api_key="vk")
    with pytest.raises(anthropic.PermissionDeniedError, match="no-cards") as raised:
        claude.messages.create(**request_body("messages", "Card 4111 1111 1111 1111"), max_tokens=9)
    assert "4111" not in str(raised.value)
    assert not provider.requests


def test_a_tenant_never_gets_another_tenants_value(real, provider):
    gateway = real("".join(f'[[virtual_keys]]\nkey = "vk-{org}"\norg = "{org}"\n' for org in "ab"))
    gateway.ask(MAIL, headers={"x-api-key": "vk-a"})
    label = provider.last.prompt
    assert (
        answer_text(gateway.ask(f"{label} Maren Holloway", headers={"x-api-key": "vk-b"}))
        == f"{label} Maren Holloway"
    )


def test_a_placeholder_with_a_damaged_code_stays_and_is_counted(gateway, provider):
    provider.script(lambda got: {"choices": [{"text": f"{got.prompt} {got.prompt[:-3]}AA>"}]})
    assert answer_text(gateway.ask(MAIL, "completions")) == f"{MAIL} {provider.last.prompt[:-3]}AA>"
    assert gateway.metric("nymgate_gateway_unresolved_placeholders_total") == 1
