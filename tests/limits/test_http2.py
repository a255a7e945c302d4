"""The HTTP/2 listener against its limits, and against clients that we did not write."""

import json
import subprocess

import pytest
from h2.errors import ErrorCodes
from hyperframe.frame import (
    ContinuationFrame,
    DataFrame,
    GoAwayFrame,
    HeadersFrame,
    RstStreamFrame,
    WindowUpdateFrame,
)

from tests.limits.frames import FrameClient, data, head, reset, stream_ids
from tests.sanitizer.harness import EMAIL, metric, post
from tests.support import services

# As the docs state them.
STREAMS, RESETS = 256, 1024
OUTCOMES = DataFrame, RstStreamFrame, GoAwayFrame
BODY = json.dumps({"content": EMAIL}).encode()


@pytest.fixture
def client(plain):
    # Other tests share this sanitizer, and some of them make it log an error.
    earlier = len(plain.log)
    with FrameClient(plain.port) as client:
        yield client
    assert post(plain, "/sanitize", content=EMAIL).status_code == 200
    assert '"level":"error"' not in plain.log[earlier:]


def is_served(client, stream):
    client.send(data(stream, BODY, end=True))
    outcome = client.next(*OUTCOMES)
    return isinstance(outcome, DataFrame) and outcome.stream_id == stream and b"<EMAIL" in outcome.data


def test_a_stream_past_the_cap_is_refused_and_the_others_go_on(client):
    *accepted, extra = stream_ids(STREAMS + 1)
    client.send(*(head(stream, "/sanitize") for stream in [*accepted, extra]))
    refusal = client.next(*OUTCOMES)
    assert (refusal.stream_id, refusal.error_code) == (extra, ErrorCodes.REFUSED_STREAM)
    assert is_served(client, accepted[0]) and is_served(client, accepted[-1])
    client.send(head(extra + 2, "/sanitize"))
    assert is_served(client, extra + 2)


def test_ignoring_the_cap_ends_the_connection(client):
    client.send(*(head(stream, "/sanitize") for stream in stream_ids(STREAMS + RESETS + 1)))
    assert client.next(GoAwayFrame).error_code == ErrorCodes.ENHANCE_YOUR_CALM


@pytest.mark.parametrize(
    "ending",
    [reset, lambda stream: WindowUpdateFrame(stream, 2**31 - 1).serialize()],
    ids=["by-the-client", "provoked"],
)
def test_too_many_early_resets_end_the_connection(client, ending):
    *allowed, served, last = stream_ids(RESETS + 2)
    client.send(*(head(stream, "/sanitize") + ending(stream) for stream in allowed))
    client.send(head(served, "/sanitize"), data(served, BODY, end=True))
    assert client.next(DataFrame, GoAwayFrame).stream_id == served
    client.send(head(last, "/sanitize"), ending(last))
    assert client.next(GoAwayFrame).error_code == ErrorCodes.ENHANCE_YOUR_CALM


def test_resets_of_answered_streams_are_free(plain, client):
    token = post(plain, "/sanitize", content=EMAIL).json()["restoration_token"]
    opening = json.dumps({"restoration_token": token}).encode() + b"\n"
    for done in range(0, RESETS + STREAMS, STREAMS):
        streams = stream_ids(STREAMS, after=done)
        client.send(*(head(stream, "/restore-stream") + data(stream, opening) for stream in streams))
        assert {client.next(HeadersFrame, *OUTCOMES).type for _ in streams} == {HeadersFrame.type}
        client.send(*map(reset, streams))
    services.wait_until(lambda: metric(plain, "nymgate_sanitizer_open_streams") == 0)


@pytest.mark.parametrize(
    ("kind", "body"),
    [(0x0C, b""), (0x10, b"\0\0\0\1u=1"), (0xEE, b"?")],
    ids=["origin", "priority-update", "unknown"],
)
def test_frames_of_extensions_are_ignored(client, kind, body):
    client.send(head(1, "/sanitize"), bytes([0, 0, len(body), kind]) + bytes(5) + body)
    assert is_served(client, 1)


def test_endless_headers_end_the_connection(client):
    client.send(HeadersFrame(1, b"\x82").serialize(), ContinuationFrame(1, b"").serialize() * 100)
    assert client.next(*OUTCOMES).error_code == ErrorCodes.PROTOCOL_ERROR


def test_an_oversized_frame_ends_the_connection(client):
    client.send(head(1, "/sanitize"), data(1, b"x" * (2**14 + 1)))
    assert client.next(*OUTCOMES).error_code == ErrorCodes.FRAME_SIZE_ERROR


def curl(server, path, body, *options):
    command = [services.find_program("curl"), "-q", "-sS", "--noproxy", "*", "--cacert", "ca.pem", *options]
    command += ["--data-binary", "@-", "-w", "\n%{http_version} %{http_code}", server.url + path]
    done = subprocess.run(command, input=body, cwd=server.folder, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    return done.stdout.rsplit("\n", 1)


@pytest.mark.parametrize("version", ["1.1", "2"])
def test_curl_uses_every_endpoint(secure, version):
    def call(path, *lines):
        body, outcome = curl(secure, path, "\n".join(map(json.dumps, lines)), f"--http{version}")
        assert outcome == f"{version} 200"
        return [json.loads(line) for line in body.splitlines()]

    # Larger than a stream's window, in both directions.
    text = f"{'the tide is out ' * 40_000}{EMAIL}"
    (reply,) = call("/sanitize", {"content": text})
    assert EMAIL not in reply["content"] and call("/restore", reply)[0]["content"] == text
    lines = {"seq": 0, "channel": "c", "text": reply["content"]}, {"seq": 1, "end": True}
    assert (
        call("/restore-stream", {"restoration_token": reply["restoration_token"]}, *lines)[0]["text"] == text
    )


def test_curl_gets_an_early_refusal_whole(secure):
    body, outcome = curl(secure, "/restore", "x" * (65 << 20), "--http2")
    assert outcome == "2 413" and "max_body_bytes" in body


def test_h2load_gets_every_answer(secure):
    (secure.folder / "body.json").write_bytes(BODY)
    command = [
        services.find_program("h2load"),
        "-n1000",
        "-c2",
        "-m300",
        "-dbody.json",
        secure.url + "/sanitize",
    ]
    report = subprocess.run(command, cwd=secure.folder, capture_output=True, text=True, timeout=120).stdout
    assert "Application protocol: h2" in report and "status codes: 1000 2xx" in report, report
