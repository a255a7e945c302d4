"""Answers and requests that stray from the usual, as real providers and clients send them."""

import gzip
import json
import socket

import openai
import pytest
from aiohttp import web

from tests.support import services
from tests.support.local_gateway import answer_text, routes_to, sanitizer_table
from tests.support.provider import sse
from tests.support.provider_dialects import DONE, chunk

MAIL, PLACEHOLDER = "wren@example.org", "<EMAIL_ADDRESS_1>"
ANSWER = b'{"choices":[{"message":{"content":"<EMAIL_ADDRESS_1>"}}],"x":%b}'


def answers(provider, body, kind="application/json", **headers):
    provider.script(lambda _: web.Response(body=body, content_type=kind, headers=headers))


@pytest.mark.parametrize(
    "odd", [rb'"cut \ud83d"', rb'"\ude00"', b"[-Infinity,NaN,Infinity]", rb'["\" NaN",NaN]']
)
def test_an_odd_value_stays_and_the_answer_is_restored(mocked, provider, odd):
    answers(provider, ANSWER % odd)
    assert mocked().ask(MAIL).content == (ANSWER % odd).replace(PLACEHOLDER.encode(), MAIL.encode())


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("body", [b"\xef\xbb\xbf" + ANSWER % b"0", b"\n\n" + ANSWER % b'"\xf0\x9f"'])
def test_an_answer_with_odd_bytes_is_restored_even_if_a_stream_was_asked_for(
    mocked, provider, body, streamed
):
    answers(provider, body)
    assert answer_text(mocked().ask(MAIL, stream=streamed)) == MAIL


def test_a_stream_labelled_as_json_is_restored(mocked, provider):
    answers(provider, sse(chunk({"content": PLACEHOLDER})) + DONE)
    assert answer_text(mocked().ask(MAIL, stream=True)) == MAIL


@pytest.mark.parametrize(("body", "streamed"), [(b"<p>Hi</p>", False), (b"data: <p>Hi</p>\n\n", True)])
def test_an_answer_that_cannot_be_read_is_delivered_and_counted(mocked, provider, body, streamed):
    gateway = mocked()
    answers(provider, body, "text/html")
    assert gateway.ask(MAIL, stream=streamed).content == body
    assert gateway.metric("rolter_pii_restore_errors_total") == 1


@pytest.mark.parametrize(("kept", "status"), [(0.01, 502), (0.5, 502), (1, 200)])
def test_gzip_that_is_cut_short_is_an_error(mocked, provider, kept, status):
    packed = gzip.compress(ANSWER % json.dumps(list(range(500))).encode())
    answers(provider, packed[: int(len(packed) * kept)], **{"content-encoding": "gzip"})
    assert mocked().ask("Hi").status_code == status


@pytest.mark.parametrize(("ending", "is_cut"), [(b'data: {"choi', True), (b"data: [DONE]", False)])
def test_a_stream_that_ends_within_an_event_ends_with_an_error(mocked, provider, ending, is_cut):
    provider.script(lambda _: [chunk({"content": "Hi"}), ending])
    assert ("provider_cut" in mocked().ask("Hi", stream=True).text) == is_cut


def test_half_an_emoji_is_repaired_before_the_sanitizer_sees_it(mocked, mock):
    mocked().http.post("/v1/completions", content=rb'{"model": "m", "prompt": "cut \ud83d"}')
    assert mock.calls["/sanitize"][0]["content"]["prompt"] == "cut \ufffd"


def test_long_headers_and_those_of_agents_pass(mocked, provider):
    headers = {
        "x-codex-turn-state": "a" * 30_000,
        "x-claude-code-agent-id": "a1",
        "x-openai-internal-codex-responses-lite": "true",
    }
    answers(provider, b"{}", **{"x-codex-turn-state": "b" * 30_000})
    assert mocked().ask("Hi", headers=headers).headers["x-codex-turn-state"] == "b" * 30_000
    assert {name: provider.last.headers.get(name) for name in headers} == headers


@pytest.mark.parametrize(("sent", "passed"), [({}, "2023-06-01"), ({"anthropic-version": "2099"}, "2099")])
def test_a_missing_anthropic_version_is_added(mocked, provider, sent, passed):
    mocked().ask("Hi", "messages", headers=sent)
    assert provider.last.headers["anthropic-version"] == passed


@pytest.mark.parametrize(
    ("kind", "base", "path"),
    [
        ("openai", "", "/v1/chat/completions"),
        ("deepseek", "", "/chat/completions"),
        ("azure_openai", "/openai/v1", "/openai/v1/chat/completions"),
        ("azure_openai", "/openai", "/openai/deployments/blue/chat/completions"),
    ],
)
def test_the_azure_client_reaches_each_kind_of_provider(start, provider, mock, kind, base, path):
    gateway = start(routes_to(provider.url + base, f'kind = "{kind}"') + sanitizer_table(mock.url))
    client = openai.AzureOpenAI(
        azure_endpoint=gateway.url, azure_deployment="blue", api_key="k", api_version="2024-10-21"
    )
    answers(provider, ANSWER % b"0")
    answer = client.chat.completions.create(model="other", messages=[{"role": "user", "content": MAIL}])
    assert (answer.choices[0].message.content, provider.last.path, provider.last.json["model"]) == (
        MAIL,
        path,
        "blue",
    )


@pytest.mark.parametrize(("kind", "role"), [("ollama", "user"), ("openai", "system")])
def test_the_note_leaves_an_ollama_model_its_own_system_prompt(real, provider, kind, role):
    real(key=f'kind = "{kind}"').ask(MAIL)
    assert [message["role"] for message in provider.last.json["messages"]] == [role, "user"]


def test_half_a_header_is_dropped_and_an_idle_connection_is_not(tmp_path, provider):
    config = f'caller_timeout_secs = 0.3\nstate_dir = "s"\n{routes_to(provider.url)}[pii_sanitizer]\nenabled = false'
    with services.gateway(tmp_path, config) as gateway:
        idle, slow = (socket.create_connection(("127.0.0.1", gateway.port), 30) for _ in range(2))
        with idle, slow:
            for _ in range(2):
                idle.sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
                assert idle.recv(4096).startswith(b"HTTP/1.1 200")
                if slow.fileno() >= 0:
                    slow.sendall(b"GET /healthz HTTP/1.1\r\nHo")
                    assert slow.recv(1) == b""
                    slow.close()


def test_a_streamed_search_result_that_the_provider_sealed_passes_byte_for_byte(gateway, provider):
    def events(got):
        result = {"type": "web_search_result", "title": got.prompt, "encrypted_content": "sealed"}
        blocks = [
            {"type": "web_search_tool_result", "content": [result]},
            {"type": "text", "text": got.prompt},
        ]
        return [
            {"type": "content_block_start", "index": n, "content_block": each}
            for n, each in enumerate(blocks)
        ]

    provider.script(events)
    before, sealed, after = gateway.ask(MAIL, "messages", stream=True).content.partition(
        sse(events(provider.last)[0])
    )
    assert not before and sealed and MAIL.encode() in after
