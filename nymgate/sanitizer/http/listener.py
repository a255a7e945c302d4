"""Both HTTP versions on one port."""

import asyncio
import ssl
from typing import cast

from nymgate.common.reload import POLL_SECONDS
from nymgate.common.serving import Http1Server
from nymgate.common.tls import Tls, server_context

from .exchange import Handler
from .http1 import over_http1
from .http2 import ServerLink

_HTTP2_PREFACE = b"PRI * HTTP/2.0"
# For the first bytes of a connection, and again for the head of a request.
HEAD_SECONDS = 30.0


def tls_context(tls: Tls) -> ssl.SSLContext:
    # A gateway on the same file trusts just this certificate, and needs a moment to notice a new one first.
    return server_context(tls, "sanitizer", ["h2", "http/1.1"], wait_seconds=5 * POLL_SECONDS)


class Listener:
    def __init__(self, handler: Handler) -> None:
        self._handler = handler
        self._http1 = Http1Server(over_http1(handler), lambda: HEAD_SECONDS)
        self._links: set[ServerLink] = set()

    def __call__(self) -> asyncio.Protocol:
        return _Undecided(self)

    @property
    def open_requests(self) -> int:
        return self._http1.open_requests + sum(len(link.streams) for link in self._links)

    def protocol_for(self, first_bytes: bytes) -> asyncio.Protocol:
        return (
            ServerLink(self._handler, self._links, HEAD_SECONDS)
            if first_bytes.startswith(_HTTP2_PREFACE)
            else self._http1()
        )

    def begin_drain(self) -> None:
        self._http1.begin_drain()
        for link in list(self._links):
            link.retire()

    async def close(self) -> None:
        for link in list(self._links):
            link.close()
        await self._http1.close()


class _Undecided(asyncio.Protocol):
    """An HTTP/2 client opens with a fixed preface, after ALPN and without TLS alike."""

    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self._seen = b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._timer = asyncio.get_running_loop().call_later(HEAD_SECONDS, transport.close)

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()

    def data_received(self, data: bytes) -> None:
        self._seen += data
        if len(self._seen) < len(_HTTP2_PREFACE) and _HTTP2_PREFACE.startswith(self._seen):
            return
        self._timer.cancel()
        protocol = self._listener.protocol_for(self._seen)
        self._transport.set_protocol(protocol)
        protocol.connection_made(self._transport)
        protocol.data_received(self._seen)
