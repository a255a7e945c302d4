"""Each stated limit at its default: just inside it is served, and past it is refused without the rest."""

import json
import socket
from http.client import HTTPResponse

import httpx
import pytest
from yarl import URL

from nymgate.contract.duplex import DuplexClient
from nymgate.contract.errors import StatusError, TransportError
from tests.sanitizer.harness import EMAIL, post
from tests.support.local_gateway import LocalGateway, answer_text, routes_to, sanitizer_table

MIB = 1 << 20


@pytest.fixture
def gateway(tmp_path, provider, plain):
    """Fails open, where a refusal that is taken for an outage would be a leak."""
    table = sanitizer_table(plain.url, failure_mode="fail_open")
    with LocalGateway(tmp_path, routes_to(provider.url) + table) as gateway:
        yield gateway


def answer_to_unfinished(server, path, header, body):
    with socket.create_connection(("127.0.0.1", server.port), timeout=20) as connection:
        connection.sendall(f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n{header}\r\n\r\n".encode() + body)
        response = HTTPResponse(connection)
        response.begin()
        return response.status, response.read()


def past(limit, how):
    if how == "announced":
        return f"Content-Length: {limit + 1}", b'{"content": "'
    return "Transfer-Encoding: chunked", b"%x\r\n" % (2 * limit) + b" " * (limit + 1)


@pytest.mark.parametrize("how", ["announced", "chunked"])
def test_an_oversized_body_is_refused_before_it_ends(plain, gateway, provider, how):
    status, body = answer_to_unfinished(plain, "/sanitize", *past(64 * MIB, how))
    assert (status, json.loads(body)["blocked"]["code"]) == (200, "too_large")
    status, body = answer_to_unfinished(gateway, "/v1/chat/completions", *past(32 * MIB, how))
    assert status == 413 and b"max_body_bytes" in body and not provider.requests


def test_an_endless_header_is_refused(plain, gateway):
    for server in (plain, gateway):
        status, body = answer_to_unfinished(server, "/", f"X-Long: {EMAIL * 5000}", b"")
        assert status == 400 and EMAIL.encode() not in body


@pytest.mark.parametrize(
    ("text", "repaired"),
    [
        ("cut \ud83d", "cut \ufffd"),
        ("\ude00 cut", "\ufffd cut"),
        ("\ud83d\ud83d\ude00", "\ufffd😀"),
        ("\\ud83d \\\ud83d", "\\ud83d \\\ufffd"),
    ],
)
def test_half_an_emoji_is_repaired(plain, gateway, provider, text, repaired):
    content = httpx.post(plain.url + "/sanitize", content=json.dumps({"content": [EMAIL, text]})).json()[
        "content"
    ]
    assert content[0] != EMAIL and content[1] == repaired
    response = gateway.http.post("/v1/completions", content=json.dumps({"model": "m", "prompt": text}))
    assert (response.status_code, provider.last.prompt) == (200, repaired)


def nested(depth):
    return "[" * depth + f'"{EMAIL}"' + "]" * depth


# Around our own limit, and around the depths at which Python's and the parser's stacks end.
@pytest.mark.parametrize("depth", [100, 400, *range(940, 1001, 4), 1500, 100_000])
def test_no_depth_gets_past_a_gateway_that_fails_open(gateway, provider, depth):
    body = f'{{"model": "m", "messages": [], "metadata": {nested(depth)}}}'
    response = gateway.http.post("/v1/chat/completions", content=body)
    assert (response.status_code, response.json()["error"]["code"]) == (400, "too_deep")
    assert not provider.requests


def test_json_nested_in_a_string_has_no_limit(gateway, provider):
    text = nested(20_000)
    assert answer_text(gateway.ask(text)) == text and EMAIL not in provider.seen


@pytest.fixture(params=["1.1", "2"])
async def stream(request, plain):
    client = DuplexClient(version=request.param)
    stream = await client.open(URL(plain.url + "/restore-stream"), {})
    yield stream
    stream.close()
    await client.close()


def line(**fields):
    return json.dumps(fields).encode() + b"\n"


def opening(server):
    return line(restoration_token=post(server, "/sanitize", content=EMAIL).json()["restoration_token"])


async def replies(stream, count):
    received = b""
    while received.count(b"\n") < count:
        more = await stream.read()
        assert more
        received += more
    return [json.loads(each) for each in received.splitlines()]


async def test_a_line_may_have_4_mib_and_an_endless_one_is_cut_off(plain, stream):
    text = "x" * (4 * MIB + 1 - len(line(seq=0, channel="c", text="")))
    await stream.write(opening(plain) + line(seq=0, channel="c", text=text))
    assert (await replies(stream, 1))[0]["text"] == text
    with pytest.raises(TransportError):
        await stream.write(b"x" * (4 * MIB + 1))
        await stream.read()


async def test_an_endless_opening_line_is_a_400(stream):
    await stream.write(b"x" * (4 * MIB + 1))
    with pytest.raises(StatusError, match="400"):
        await stream.read()


async def test_4096_channels_may_be_open_and_a_closed_one_makes_room(plain, stream):
    lines = [{"channel": str(number), "text": "<"} for number in range(4096)]
    lines += [{"close": "0"}, {"channel": "another", "text": "fits"}]
    await stream.write(opening(plain) + b"".join(line(seq=seq, **each) for seq, each in enumerate(lines)))
    assert (await replies(stream, len(lines)))[-1]["text"] == "fits"
    with pytest.raises(TransportError):
        await stream.write(line(seq=len(lines), channel="too many", text="x"))
        await stream.read()
