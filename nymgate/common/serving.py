"""Listening, and stopping without cutting open streams."""

import asyncio
import logging
import os
import resource
import signal
import socket
import ssl
import sys
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any, Protocol, cast

import uvloop
from aiohttp import web

from .access import local_url
from .errors import StartupError
from .logs import log
from .supervised import LISTENER_ENV, SUPERVISED_ENV

DRAIN_SECONDS = 30.0
# Longer than common clients and balancers keep a connection, so that they close it first.
KEEPALIVE_SECONDS = 620.0
# Identity tokens and rate-limit reports outgrow aiohttp's default of 8 KB.
MAX_HEADER_BYTES = 64 * 1024
HEAD_SECONDS = 120.0

Http1Handler = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]


class HttpServer(Protocol):
    def __call__(self) -> asyncio.Protocol:
        """Make the protocol for one connection."""

    @property
    def open_requests(self) -> int: ...

    def begin_drain(self) -> None:
        """Ask clients to go elsewhere with their next request."""

    async def close(self) -> None: ...


class _Http1Connection(web.RequestHandler):
    """Limits the time for a request's head. aiohttp would take half a head for an idle connection."""

    head_seconds = HEAD_SECONDS
    in_request = False
    _head_timer: asyncio.TimerHandle | None = None

    def data_received(self, data: bytes) -> None:
        if data and not self.in_request and not self._head_timer:
            self._head_timer = asyncio.get_running_loop().call_later(self.head_seconds, self.force_close)
        super().data_received(data)

    def connection_lost(self, exc: BaseException | None) -> None:
        self.stop_head_timer()
        super().connection_lost(exc)

    def stop_head_timer(self) -> None:
        if self._head_timer:
            self._head_timer.cancel()
            self._head_timer = None

    def handle_error(
        self,
        request: web.BaseRequest,
        status: int = 500,
        exc: BaseException | None = None,
        message: str | None = None,
    ) -> web.StreamResponse:
        """The parser's own message quotes the offending line, which may be a key or a piece of the body."""
        cause = message and f"The request is not valid HTTP ({type(exc).__name__})."
        return super().handle_error(request, status, exc, cause)


class Http1Server:
    """aiohttp's server. A handler is cancelled when its caller leaves. Bodies are not decompressed."""

    def __init__(
        self, handler: Http1Handler, head_seconds: Callable[[], float] = lambda: HEAD_SECONDS
    ) -> None:
        self._head_seconds = head_seconds
        self.open_requests = 0
        self._draining = False
        self._handler = handler
        self._server = web.Server(self._handle, handler_cancellation=True)

    def __call__(self) -> asyncio.Protocol:
        connection = _Http1Connection(
            self._server,
            loop=asyncio.get_running_loop(),
            access_log=None,  # type: ignore[arg-type]
            auto_decompress=False,
            keepalive_timeout=KEEPALIVE_SECONDS,
            max_field_size=MAX_HEADER_BYTES,
        )
        connection.head_seconds = self._head_seconds()
        return connection

    def begin_drain(self) -> None:
        self._draining = True

    async def close(self) -> None:
        # Only after the drain: this stops reading request bodies, which stalls a duplex stream.
        self._server.pre_shutdown()
        await self._server.shutdown(0.5)

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        connection = cast(_Http1Connection, request.protocol)
        connection.stop_head_timer()
        connection.in_request = True
        self.open_requests += 1
        try:
            # The low-level server leaves this to us, and curl waits a second for it.
            if request.headers.get("expect", "").lower() == "100-continue" and request.transport:
                request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            response = await self._handler(request)
        finally:
            connection.in_request = False
            self.open_requests -= 1
        if self._draining:
            response.force_close()
        return response


def bind(host: str, port: int, table: str) -> socket.socket:
    """Take the port before anything slow, so that a clash is reported at once."""
    if inherited := os.environ.get(LISTENER_ENV):
        return socket.socket(fileno=int(inherited))
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=4096)
    except OSError as error:
        reason = "unknown host" if (error.errno or 0) <= 0 else os.strerror(error.errno or 0).lower()
        raise StartupError(
            f"cannot listen on {host}:{port}: {reason}; the config's [{table}] sets host and port"
        ) from None


async def serve(server: HttpServer, listener: socket.socket, tls: ssl.SSLContext | None = None) -> None:
    """Serve until SIGTERM or SIGINT, then let open requests finish. A second signal does not wait."""
    loop = asyncio.get_running_loop()
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, stop.set)
    host, port = listener.getsockname()[:2]
    if SUPERVISED_ENV in os.environ:
        await _join_supervisor(str(local_url(host, port, secure=tls is not None)), stop)
    acceptor = await loop.create_server(server, sock=listener, ssl=tls, backlog=4096)
    log(logging.INFO, "listening", host=host, port=port)
    await stop.wait()
    stop.clear()
    acceptor.close()
    server.begin_drain()
    deadline = loop.time() + DRAIN_SECONDS
    while server.open_requests and not stop.is_set() and loop.time() < deadline:
        with suppress(TimeoutError):
            await asyncio.wait_for(stop.wait(), 0.05)
    log(logging.INFO, "stopped", cut_requests=server.open_requests)
    await server.close()


async def _join_supervisor(url: str, stop: asyncio.Event) -> None:
    """Report to the command that started us, and accept nothing until the other service is ready too."""
    loop = asyncio.get_running_loop()
    channel = sys.stdin.fileno()
    released = asyncio.Event()

    def heard() -> None:
        released.set()
        with suppress(OSError):
            if os.read(channel, 1):
                return
        # It is gone, and must leave no orphan.
        loop.remove_reader(channel)
        stop.set()

    with suppress(OSError):
        os.write(channel, url.encode())
    loop.add_reader(channel, heard)
    await released.wait()


def run_service(main: Coroutine[Any, Any, None]) -> None:
    # A stream holds up to three sockets, and the usual soft limit is 1,024 files.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 65536)), hard))
    uvloop.run(main)
