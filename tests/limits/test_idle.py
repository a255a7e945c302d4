"""Peers that fall silent."""

import asyncio
import json

import pytest
from yarl import URL

from nymgate.contract.duplex import DuplexClient
from nymgate.contract.errors import TransportError
from nymgate.sanitizer.http import listener
from tests.limits import frames
from tests.sanitizer.harness import EMAIL, metric, post
from tests.support import services

IDLE_SECONDS = 2


@pytest.fixture(scope="module")
def impatient(tmp_path_factory):
    config = f'ner = "none"\nstream_idle_secs = {IDLE_SECONDS}'
    with services.sanitizer(tmp_path_factory.mktemp("impatient"), config) as server:
        yield server


@pytest.mark.parametrize("version", ["1.1", "2"])
async def test_a_restore_stream_lasts_while_it_is_used_and_is_reset_when_it_is_not(impatient, version):
    token, client = post(impatient, "/sanitize", content=EMAIL).json(), DuplexClient(version=version)
    stream = await client.open(URL(impatient.url + "/restore-stream"), {})
    await stream.write(json.dumps(token).encode() + b"\n")
    for seq in range(6):
        await asyncio.sleep(IDLE_SECONDS / 4)
        await stream.write(json.dumps({"seq": seq, "channel": "c", "text": "x"}).encode() + b"\n")
        assert json.loads(await stream.read())["text"] == "x"
    with pytest.raises(TransportError):
        await asyncio.wait_for(stream.read(), 30)
    assert metric(impatient, "nymgate_sanitizer_open_streams") == 0
    assert "stream_idle_secs" in impatient.log and '"library"' not in impatient.log
    stream.close()
    await client.close()


@pytest.mark.parametrize(
    "sent",
    [
        b"POST /san",
        b"POST /sanitize HTTP/1.1\r\nHost: 127.",
        frames.PREFACE + frames.head(1, "/sanitize")[:-4],
    ],
)
async def test_half_a_head_does_not_hold_a_connection(monkeypatch, sent):
    monkeypatch.setattr(listener, "HEAD_SECONDS", 0.05)
    async with await asyncio.get_running_loop().create_server(
        listener.Listener(None), "127.0.0.1", 0
    ) as server:
        reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
        writer.write(sent)
        await asyncio.wait_for(reader.read(), 20)
        assert reader.at_eof()
        writer.close()
