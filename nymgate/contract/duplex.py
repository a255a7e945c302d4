"""A POST that writes its body while it reads the reply, over HTTP/1.1 or HTTP/2."""

import asyncio
import socket
import ssl
from collections import defaultdict
from collections.abc import AsyncIterator, Mapping
from typing import Literal, Protocol

import aiohttp
from aiohttp.abc import AbstractResolver
from aiohttp.helpers import is_ip_address
from h2 import events
from yarl import URL

from .errors import RefusedError, StatusError, TransportError, connection_failed
from .http2 import MAX_STREAMS, Http2Link, Http2Stream

HttpVersion = Literal["auto", "1.1", "2"]
"""`auto` is HTTP/2 where TLS negotiates it. `2` without TLS is by prior knowledge."""


HTTP_ERRORS = (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError)


class Duplex(Protocol):
    """Every failure is a TransportError or a StatusError. One task may write while another reads."""

    async def write(self, data: bytes, *, end: bool = False) -> None: ...

    async def read(self) -> bytes:
        """What has arrived of the reply's body, or b"" at its end."""

    async def headers(self) -> Mapping[str, str]:
        """The reply's headers by lower-case name, which a server may hold back until its first line."""

    def close(self) -> None:
        """Always call this. It resets an exchange that has not ended."""


class DuplexClient:
    """Sets no time limits, and follows no redirect. A `resolver` sees host names, not IP literals."""

    def __init__(
        self,
        *,
        tls: ssl.SSLContext | None = None,
        resolver: AbstractResolver | None = None,
        version: HttpVersion = "auto",
    ) -> None:
        """`tls` must be this client's own, because its ALPN setting is changed."""
        self._tls = tls or ssl.create_default_context()
        self._resolver = resolver or aiohttp.ThreadedResolver()
        self._version = version
        self._links: dict[URL, list[_ClientLink]] = defaultdict(list)
        self._connecting: dict[URL, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._http1_origins: set[URL] = set()
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=self._tls, resolver=self._resolver),
            timeout=aiohttp.ClientTimeout(total=None),
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("accept-encoding",),
        )

    async def open(self, url: URL, headers: Mapping[str, str]) -> Duplex:
        if self._version == "2" or (self._version == "auto" and url.scheme == "https"):
            origin = url.origin()
            async with self._connecting[origin]:
                if origin not in self._http1_origins and (link := await self._link_to(origin)):
                    return _Http2Duplex(link.post(url, headers))
        self._tls.set_alpn_protocols(["http/1.1"])
        return _Http1Duplex(self._session, url, headers)

    async def close(self) -> None:
        for links in self._links.values():
            for link in links:
                link.close()
        await self._session.close()

    async def _link_to(self, origin: URL) -> "_ClientLink | None":
        links = self._links[origin] = [
            link for link in self._links[origin] if link.streams or not link.retiring
        ]
        if roomy := next((link for link in links if link.has_room), None):
            return roomy
        transport, link = await self._connect(origin)
        tls = transport.get_extra_info("ssl_object")
        if tls and tls.selected_alpn_protocol() != "h2":
            transport.close()
            if self._version == "2":
                raise TransportError("the server does not offer HTTP/2")
            self._http1_origins.add(origin)
            return None
        links.append(link)
        # The server's first frame says how many streams it takes.
        await link.settled.wait()
        if not link.has_room:
            raise RefusedError("the server did not accept an HTTP/2 stream")
        return link

    async def _connect(self, origin: URL) -> tuple[asyncio.BaseTransport, "_ClientLink"]:
        host, port = origin.raw_host or "", origin.port or 0
        secure = origin.scheme == "https"
        failure: Exception = OSError()
        try:
            resolved = (
                None if is_ip_address(host) else await self._resolver.resolve(host, port, socket.AF_UNSPEC)
            )
        except OSError as error:
            raise connection_failed(error) from error
        for address in [host] if resolved is None else [each["host"] for each in resolved]:
            self._tls.set_alpn_protocols(["h2", "http/1.1"])
            try:
                return await asyncio.get_running_loop().create_connection(
                    _ClientLink,
                    address,
                    port,
                    ssl=self._tls if secure else None,
                    server_hostname=host if secure else None,
                )
            except OSError as error:
                failure = error
        raise connection_failed(failure) from failure


class _ClientLink(Http2Link):
    def __init__(self) -> None:
        super().__init__(client_side=True)
        self.settled = asyncio.Event()
        self._last_stream_before_news = 0

    @property
    def has_room(self) -> bool:
        limit = min(self.connection.remote_settings.max_concurrent_streams, MAX_STREAMS)
        return self.settled.is_set() and not self.retiring and len(self.streams) < limit

    def post(self, url: URL, headers: Mapping[str, str]) -> Http2Stream:
        stream = Http2Stream(self, self.connection.get_next_available_stream_id())
        self.streams[stream.id] = stream
        target = {
            ":scheme": url.scheme,
            ":authority": url.host_port_subcomponent or "",
            ":path": url.raw_path_qs,
        }
        stream.send_headers([(":method", "POST"), *target.items(), *headers.items()])
        if stream.id + 2 > self.connection.HIGHEST_ALLOWED_STREAM_ID:
            self.retiring = True
        return stream

    def data_received(self, data: bytes) -> None:
        self._last_stream_before_news = self.connection.highest_outbound_stream_id
        super().data_received(data)

    def forget(self, stream: Http2Stream) -> None:
        # Nothing came in the stream's whole life. A NAT may have dropped the connection without a word.
        # And a server that refuses streams is draining, so the next needs a new connection.
        if stream.id > self._last_stream_before_news or stream.refused:
            self.retiring = True
        super().forget(stream)

    def handle(self, event: events.Event) -> None:
        if isinstance(event, events.RemoteSettingsChanged):
            self.settled.set()
        super().handle(event)

    def connection_lost(self, exc: Exception | None) -> None:
        self.settled.set()
        super().connection_lost(exc)


class _Http2Duplex:
    def __init__(self, stream: Http2Stream) -> None:
        self._stream = stream

    async def write(self, data: bytes, *, end: bool = False) -> None:
        await self._stream.write(data, end=end)

    async def headers(self) -> Mapping[str, str]:
        headers = await self._stream.read_headers()
        status = headers[":status"]
        if not status.startswith("2"):
            raise StatusError(int(status) if status.isdecimal() else 0)
        return headers

    async def read(self) -> bytes:
        await self.headers()
        return await self._stream.read()

    def close(self) -> None:
        self._stream.reset()


class _Http1Duplex:
    """Writes queue without waiting: the contract's window is what bounds them."""

    def __init__(self, session: aiohttp.ClientSession, url: URL, headers: Mapping[str, str]) -> None:
        self._outgoing: asyncio.Queue[bytes | None] = asyncio.Queue()
        # In a task, because the server may send its response head only with its first reply.
        self._response = asyncio.ensure_future(
            session.post(url, data=self._body(), headers=headers, allow_redirects=False)
        )

    async def write(self, data: bytes, *, end: bool = False) -> None:
        if data:
            self._outgoing.put_nowait(data)
        if end:
            self._outgoing.put_nowait(None)

    async def headers(self) -> Mapping[str, str]:
        return (await self._accepted()).headers

    async def read(self) -> bytes:
        response = await self._accepted()
        try:
            return await response.content.readany()
        except HTTP_ERRORS as error:
            raise connection_failed(error) from error

    def close(self) -> None:
        self._response.cancel()
        self._response.add_done_callback(_close_response)

    async def _accepted(self) -> aiohttp.ClientResponse:
        if not self._response.done():
            # A plain await would cancel the request along with an impatient reader.
            await asyncio.wait([self._response])
        if self._response.cancelled():
            raise TransportError("the stream is closed")
        if error := self._response.exception():
            raise connection_failed(error) from error
        response = self._response.result()
        if not 200 <= response.status < 300:
            raise StatusError(response.status)
        return response

    async def _body(self) -> AsyncIterator[bytes]:
        while (data := await self._outgoing.get()) is not None:
            yield data


def _close_response(request: asyncio.Future[aiohttp.ClientResponse]) -> None:
    if not request.cancelled() and not request.exception():
        request.result().close()
