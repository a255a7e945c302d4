"""Streams over real sockets, when a sanitizer, a provider or a caller misbehaves."""

import asyncio
import json
import resource
import socket
import threading
from contextlib import closing

import aiohttp
import openai
import pytest
from aiohttp import web
from h2.errors import ErrorCodes
from h2.events import DataReceived

from nymgate.contract.envelopes import WINDOW_LINES
from nymgate.contract.http2 import Http2Link
from tests.support import background, services
from tests.support.local_gateway import (
    PATHS,
    answer_text,
    delta_text,
    events_of,
    request_body,
    routes_to,
    sanitizer_table,
)
from tests.support.provider import sse
from tests.support.provider_dialects import DONE, chunk
from tests.support.services import wait_until

MAIL, PLACEHOLDER = "wren@example.org", "<EMAIL_ADDRESS_1>"
FOREVER = threading.Event()


def says(*texts):
    return [chunk({"content": text}) for text in texts]


def streaming(gateway):
    return gateway.http.stream("POST", PATHS["chat"], json=request_body("chat", MAIL, stream=True))


def test_first_words_arrive_while_the_provider_is_silent_past_the_sanitizer_timeout(mocked, provider, mock):
    gateway, go_on = mocked(timeout_ms=400), threading.Event()
    provider.script(lambda _: [*says("Good evening "), go_on, *says(PLACEHOLDER), DONE])
    with streaming(gateway) as response:
        lines = response.iter_lines()
        assert "Good evening " in next(lines)
        # Once this call has timed out, the provider has been silent for longer than the limit.
        mock.script("/sanitize", "stall")
        assert gateway.ask(MAIL).status_code == 502
        go_on.set()
        assert MAIL in "".join(lines)
    assert gateway.metric("rolter_pii_restorations_total") == 1


@pytest.mark.parametrize("fault", ["cut", "silence", "garbage", "wrong seq"])
@pytest.mark.parametrize("dialect", ["chat", "responses"])
def test_a_sanitizer_that_fails_mid_placeholder_costs_only_restoration(mocked, mock, dialect, fault):
    gateway = mocked(timeout_ms=300 if fault == "silence" else 5000)
    broken = {"cut": "cut", "silence": None, "garbage": b"{\n", "wrong seq": {"seq": 99}}[fault]
    mock.on_line = lambda line, reply: reply if line["seq"] < 9 else broken
    text = answer_text(gateway.ask(f"{MAIL} and {MAIL}.", dialect, stream=True))
    assert text.replace(MAIL, PLACEHOLDER) == f"{PLACEHOLDER} and {PLACEHOLDER}."
    assert text.endswith(f"{PLACEHOLDER}.")
    assert (
        gateway.metric("rolter_pii_restore_errors_total"),
        gateway.metric("rolter_pii_restorations_total"),
    ) == (1, 0)
    assert len(mock.calls["/restore-stream"]) == 1


@pytest.mark.parametrize("refusal", [lambda: web.Response(status=404), lambda: "cut", lambda: "stall"])
def test_a_stream_that_cannot_be_opened_is_served_unrestored(mocked, mock, refusal):
    gateway = mocked(timeout_ms=400)
    mock.script("/restore-stream", refusal())
    assert answer_text(gateway.ask(MAIL, stream=True)) == PLACEHOLDER
    assert gateway.metric("rolter_pii_restore_errors_total") == 1


def test_a_failed_restore_of_whole_events_keeps_the_stream_whole(mocked, mock):
    gateway = mocked()
    mock.script("/restore", web.Response(status=503))
    response = gateway.ask(MAIL, "responses", stream=True)
    assert answer_text(response).replace(MAIL, PLACEHOLDER) == PLACEHOLDER
    assert events_of(response.text)[-1]["type"] == "response.completed"
    assert gateway.metric("rolter_pii_restore_errors_total") == 1


def test_no_more_than_the_window_is_left_unanswered(mocked, provider, mock):
    gateway = mocked(timeout_ms=600)
    mock.on_line = lambda line, reply: None
    provider.script(lambda _: [b"".join(map(sse, says(*"x" * 1000))), DONE])
    assert answer_text(gateway.ask(MAIL, stream=True)) == "x" * 1000
    assert len(mock.lines) == WINDOW_LINES


def test_a_long_stream_flows_through_the_window_and_ends_politely(mocked, provider, mock):
    provider.script(lambda _: [b"".join(map(sse, says(*PLACEHOLDER * 100))), DONE])
    assert answer_text(mocked().ask(MAIL, stream=True)) == MAIL * 100
    wait_until(lambda: mock.lines[-1].get("end"))


def test_a_caller_that_leaves_resets_the_sanitizer_and_the_provider(mocked, provider, mock):
    gateway = mocked()
    provider.script(lambda _: [*says("Hello"), FOREVER])
    with streaming(gateway) as response:
        lines = response.iter_lines()
        next(lines)
        assert (provider.open_requests, mock.open_requests) == (1, 1)
    wait_until(lambda: provider.open_requests == mock.open_requests == gateway.open_requests == 0)
    assert not mock.lines[-1].get("end")
    assert gateway.metric("nymgate_gateway_open_streams") == 0


@pytest.mark.parametrize(("fault", "code"), [("cut", "provider_cut"), (FOREVER, "provider_timeout")])
def test_a_failing_provider_ends_the_stream_with_its_held_text_and_an_error(mocked, provider, fault, code):
    gateway, flowing = mocked("provider_timeout_secs = 0.5\n"), threading.Event()
    provider.script(lambda _: [*says(PLACEHOLDER, " if a <"), b'data: {"half', flowing, fault])
    client, texts = openai.OpenAI(base_url=f"{gateway.url}/v1", api_key="k"), []
    with pytest.raises(openai.APIError) as raised:
        for event in client.chat.completions.create(**request_body("chat", MAIL, stream=True)):
            texts.append(delta_text(event.model_dump()))
            flowing.set()
    assert ("".join(texts), raised.value.code) == (f"{MAIL} if a <", code)


def test_a_provider_that_never_takes_a_large_body_times_out(start):
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        tables = routes_to(f"http://127.0.0.1:{deaf.getsockname()[1]}")
        gateway = start(f"provider_timeout_secs = 0.3\n{tables}[pii_sanitizer]\nenabled = false")
        assert gateway.ask("x" * 20_000_000).json()["error"]["code"] == "provider_timeout"


def post_by_hand(gateway, body, length=None):
    caller = socket.socket()
    caller.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    caller.settimeout(30)
    caller.connect(("127.0.0.1", gateway.port))
    head = (
        f"POST {PATHS['chat']} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length or len(body)}\r\n\r\n"
    )
    caller.sendall(head.encode() + body)
    return caller


def test_a_caller_that_stops_reading_is_dropped(mocked, provider):
    gateway = mocked("caller_timeout_secs = 0.3\n")
    provider.script(lambda _: [*says("x" * 30_000) * 600, FOREVER])
    with post_by_hand(gateway, json.dumps(request_body("chat", MAIL, stream=True)).encode()):
        wait_until(lambda: provider.requests)
        wait_until(lambda: provider.open_requests == gateway.open_requests == 0)


def test_a_caller_that_stops_sending_gets_a_408(mocked):
    with post_by_hand(mocked("caller_timeout_secs = 0.2\n"), b'{"model"', length=100) as caller:
        assert caller.recv(100).startswith(b"HTTP/1.1 408")


@pytest.mark.parametrize("version", ["1.1", "2"])
def test_a_thousand_streams_at_once_each_get_their_own_value(tmp_path, provider, sanitizer, version):
    count, everyone_in = 1000, threading.Event()
    table = sanitizer_table(sanitizer.url, timeout_ms=60_000, stream_http_version=version)
    for _ in range(count):
        provider.script(lambda got: [*says("To ", got.prompt[:9]), everyone_in, *says(got.prompt[9:]), DONE])
    begun = []

    async def ask(session, number):
        body = request_body("chat", f"user{number}@example.org", stream=True)
        async with session.post(gateway.url + PATHS["chat"], json=body) as response:
            begun.append(first := await response.content.readline())
            if len(begun) == count:
                everyone_in.set()
            return "".join(map(delta_text, events_of((first + await response.content.read()).decode())))

    async def ask_all():
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
            return await asyncio.gather(*(ask(session, number) for number in range(count)))

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 8192)), hard))
    with services.gateway(tmp_path, routes_to(provider.url) + table) as gateway:
        assert asyncio.run(ask_all()) == [f"To user{number}@example.org" for number in range(count)]


@pytest.mark.parametrize("manner", ["reset", "goaway"])
def test_a_stream_that_a_draining_server_refuses_is_opened_again(start, provider, sanitizer, manner):
    refused = []

    class Draining(Http2Link):
        def handle(self, event):
            if isinstance(event, DataReceived) and not refused:
                refused.append(event.data)
                if manner == "reset":
                    self.connection.reset_stream(event.stream_id, ErrorCodes.REFUSED_STREAM)
                else:
                    self.connection.close_connection(last_stream_id=0)

    async def balancer(reader, writer):
        """Sends the first connection to a server that drains, and later ones to the sanitizer."""
        port = sanitizer.port if refused else draining.sockets[0].getsockname()[1]
        from_server, to_server = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(pipe(reader, to_server), pipe(from_server, writer), return_exceptions=True)

    async def pipe(reader, writer):
        with closing(writer):
            while data := await reader.read(65536):
                writer.write(data)

    async def listen():
        server = await asyncio.get_running_loop().create_server(
            lambda: Draining(client_side=False), "127.0.0.1"
        )
        return server, await asyncio.start_server(balancer, "127.0.0.1")

    draining, front = background.run(listen())
    url = f"http://127.0.0.1:{front.sockets[0].getsockname()[1]}/restore-stream"
    table = sanitizer_table(sanitizer.url, restore_stream_url=url, stream_http_version="2")
    with closing(draining), closing(front):
        assert answer_text(start(routes_to(provider.url) + table).ask(MAIL, stream=True)) == MAIL
    assert refused
