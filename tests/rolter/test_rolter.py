"""The real Rolter gateway through our sanitizer, with deploy/rolter.toml."""

import hashlib
import json
import re
from contextlib import contextmanager

import httpx
import pytest
from aiohttp import web

from tests.support import provider_dialects, services

ENV = {"NYMGATE_SANITIZER_TOKEN": "sesame", "OPENAI_API_KEY": "unused"}
MODEL = "gpt-4o-mini"
PROMPT = "My name is Marta Kowalczyk. Mail marta.k@example.org or call +1 415-555-0132."
VALUES = re.compile("Marta|Kowalczyk|marta.k|555-0132|4111[ ,]")
CARD = "Charge 4111 1111 1111 1111 and tell marta.k@example.org."

SANITIZER = """
auth = { bearer = { token_env = "NYMGATE_SANITIZER_TOKEN" } }
[[rules]]
name = "no-cards"
entities = { CREDIT_CARD = "block" }
"""
FAIL_OPEN = {'failure_mode = "fail_closed"': 'failure_mode = "fail_open"'}


@pytest.fixture(scope="module")
def sanitizer(tmp_path_factory):
    with services.sanitizer(tmp_path_factory.mktemp("sanitizer"), SANITIZER, ENV) as process:
        yield process


@pytest.fixture
def rolter(tmp_path, sanitizer, provider):
    @contextmanager
    def start(edits=None, more="", env=None):
        port, config = services.free_port(), (services.ROOT / "deploy/rolter.toml").read_text()
        local = {
            "port = 4000": f"port = {port}",
            "https://api.openai.com": provider.url,
            "http://127.0.0.1:4100": sanitizer.url,
        }
        for old, new in (local | (edits or {})).items():
            assert old in config
            config = config.replace(old, new)
        config += more
        assert set(re.findall(r"https?://([^:/\"]+)", config)) == {"127.0.0.1"}
        (tmp_path / "rolter.toml").write_text(config)
        command = [services.BIN / "rolter", "gateway", "--config", "rolter.toml"]
        with (
            services.Process(command, tmp_path, port, ENV | (env or {})) as process,
            httpx.Client(base_url=process.url, timeout=60) as client,
        ):
            yield client

    return start


def chat(client, text, key=None, **fields):
    body = {"model": MODEL, "messages": [{"role": "user", "content": text}], **fields}
    return client.post(
        "/v1/chat/completions", json=body, headers={"authorization": f"Bearer {key}"} if key else {}
    )


def said(response):
    assert response.status_code == 200, response.text
    return response.json()["choices"][0]["message"]["content"]


def counter(client, name):
    return float(re.search(rf"^rolter_pii_{name}_total (\S+)", client.get("/metrics").text, re.M)[1])


def test_a_prompt_goes_out_masked_and_comes_back_restored(rolter, provider):
    with rolter() as client:
        assert said(chat(client, PROMPT)) == PROMPT
        counts = [counter(client, name) for name in ("entities_redacted", "restorations", "sanitizer_errors")]
    assert not VALUES.search(provider.seen)
    assert re.findall(r"<([A-Z_]+)_\w+>", provider.last.prompt) == ["PERSON", "EMAIL_ADDRESS", "PHONE_NUMBER"]
    assert counts == [3, 1, 0]
    # Rolter does not add the note.
    assert len(provider.last.json["messages"]) == 1


def test_tool_arguments_are_restored(rolter):
    with rolter() as client:
        answer = chat(client, PROMPT, tools=[{"type": "function", "function": {"name": "save"}}]).json()
    assert json.loads(answer["choices"][0]["message"]["tool_calls"][0]["function"]["arguments"]) == {
        "text": PROMPT
    }


def test_other_dialects(rolter, provider):
    anthropic = f"""
        [[providers]]
        name = "anthropic"
        kind = "anthropic"
        api_base = "{provider.url}"
        api_key_env = "OPENAI_API_KEY"
        [[routes]]
        model = "claude"
        targets = [{{ provider = "anthropic" }}]
    """
    with rolter(more=anthropic) as client:
        body = {"model": "claude", "max_tokens": 9, "messages": [{"role": "user", "content": PROMPT}]}
        assert client.post("/v1/messages", json=body).json()["content"][0]["text"] == PROMPT
        answer = client.post("/v1/responses", json={"model": MODEL, "input": PROMPT}).json()
        assert answer["output"][0]["content"][0]["text"] == PROMPT
        assert client.post("/v1/embeddings", json={"model": MODEL, "input": [PROMPT]}).status_code == 200
    assert len(provider.requests) == 3 and not VALUES.search(provider.seen)


def test_a_body_over_rolters_default_cap_is_scanned_whole(rolter, provider):
    text = "the parcel is on its way.\n" * 12_000 + PROMPT
    with rolter() as client:
        assert said(chat(client, text)) == text
    assert not VALUES.search(provider.seen)


def test_both_directions_restore_ours_and_hide_the_providers(rolter, provider):
    addition = " Or try stray.user@example.net."
    provider.script(lambda got: provider_dialects.chat(provider_dialects.Reply(got.prompt + addition))[0])
    with rolter({"enabled = true": 'enabled = true\ndirection = "both"'}) as client:
        assert re.fullmatch(re.escape(PROMPT) + r" Or try <EMAIL_ADDRESS\w*>\.", said(chat(client, PROMPT)))


def test_each_tenant_has_its_own_placeholders(rolter, provider):
    keys = "".join(
        f'[[db_virtual_keys]]\nid = "{org}"\norg_id = "{org}"\nteam_id = "t"\nproject_id = "p"\n'
        f'key_hash = "{hashlib.sha256(chr(0x1F).encode() + org.encode()).hexdigest()}"\n'
        for org in ("acme", "zenith")
    )
    with rolter(more=keys) as client:
        assert [said(chat(client, PROMPT, key)) for key in ("acme", "zenith", "acme")] == [PROMPT] * 3
    assert provider.requests[0].prompt == provider.requests[2].prompt != provider.requests[1].prompt


def test_a_stream_is_refused_or_keeps_its_placeholders(rolter, provider):
    with rolter() as client:
        assert chat(client, PROMPT, stream=True).json()["error"]["code"] == "pii_streaming_unsupported"
    with rolter({'streaming = "reject"': 'streaming = "passthrough"'}) as client:
        lines = chat(client, PROMPT, stream=True).text.splitlines()
    deltas = [
        each["delta"]
        for line in lines
        if line.startswith("data: {")
        for each in json.loads(line[5:])["choices"]
    ]
    text = "".join(each.get("content", "") for each in deltas)
    assert "<PERSON_" in text and not VALUES.search(text + provider.seen)


def nested(depth):
    return json.loads("[" * depth + json.dumps(PROMPT) + "]" * depth)


@pytest.mark.parametrize(
    ("code", "edits", "request_with"),
    [
        ("pii_blocked", {}, lambda client: chat(client, CARD)),
        (
            "truncated",
            {"max_body_bytes = 33554432\n# One": "max_body_bytes = 200\n# One"},
            lambda client: chat(client, PROMPT * 9),
        ),
        ("too_deep", {}, lambda client: chat(client, PROMPT, extra=nested(126))),
        (
            "token_ids",
            {},
            lambda client: client.post("/v1/embeddings", json={"model": MODEL, "input": [[4111, 7]]}),
        ),
        (
            "unknown_entity_type",
            {"enabled = true": 'enabled = true\nentities = ["EMAIL_ADRESS"]'},
            lambda client: chat(client, PROMPT),
        ),
    ],
)
def test_a_refusal_leaks_nothing_under_fail_open(rolter, sanitizer, provider, code, edits, request_with):
    provider.script(lambda _: web.json_response({"error": {"message": "Not an object."}}, status=400))
    with rolter(FAIL_OPEN | edits) as client:
        response = request_with(client)
        assert counter(client, "sanitizer_errors") == 0
    assert [type(each.json) for each in provider.requests] == [str]
    assert not VALUES.search(provider.seen + response.text)
    # The caller sees the provider's complaint. Only the sanitizer's log has the reason.
    assert (response.status_code, code in response.text, f'"code":"{code}"' in sanitizer.log) == (
        400,
        False,
        True,
    )


def test_an_outage_leaks_under_fail_open_only(rolter, provider):
    """The leak is what shows that the test above could fail."""
    wrong = {"NYMGATE_SANITIZER_TOKEN": "wrong"}
    with rolter(env=wrong) as client:
        response = chat(client, PROMPT)
        assert (response.status_code, response.json()["error"]["code"]) == (502, "pii_sanitizer_unavailable")
        assert (
            counter(client, "sanitizer_errors"),
            counter(client, "sanitizer_blocks"),
            provider.requests,
        ) == (1, 1, [])
    with rolter(FAIL_OPEN, env=wrong) as client:
        chat(client, PROMPT)
        assert (counter(client, "sanitizer_errors"), counter(client, "sanitizer_blocks")) == (1, 0)
    assert PROMPT in provider.seen
