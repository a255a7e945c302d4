"""The HTTP/2 transport."""

import asyncio
import logging
import time
from contextlib import aclosing, suppress

from h2 import events
from h2.errors import ErrorCodes

from nymgate.common.logs import log
from nymgate.common.serving import HEAD_SECONDS, KEEPALIVE_SECONDS
from nymgate.contract.errors import TransportError
from nymgate.contract.http2 import MAX_STREAMS, Http2Link, Http2Stream

from .exchange import AbortStream, Handler, Request

# A gateway resets every stream that it has finished with, so only resets of unanswered requests count.
MAX_EARLY_RESETS = 4 * MAX_STREAMS
_RESET_WINDOW_SECONDS = 10.0
_LINGER_SECONDS = 10.0


class ServerLink(Http2Link):
    def __init__(
        self, handler: Handler, links: set["ServerLink"], head_seconds: float = HEAD_SECONDS
    ) -> None:
        super().__init__(client_side=False)
        self._handler = handler
        self._links = links
        self._head_seconds = head_seconds
        self._tasks: dict[int, asyncio.Task[None]] = {}
        self._unanswered: set[int] = set()
        self._resets, self._resets_since = 0, 0.0
        self._idle: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._links.add(self)
        super().connection_made(transport)
        # Only a connection that has brought a whole request is kept for long.
        self._idle = asyncio.get_running_loop().call_later(self._head_seconds, self._watch_idleness, 0)

    def connection_lost(self, exc: Exception | None) -> None:
        self._links.discard(self)
        if self._idle:
            self._idle.cancel()
        super().connection_lost(exc)

    def pause_writing(self) -> None:
        super().pause_writing()
        # Pings and settings are answered without flow control, so a peer that does not read must not be read.
        if self._transport:
            self._transport.pause_reading()

    def resume_writing(self) -> None:
        if self._transport:
            self._transport.resume_reading()
        super().resume_writing()

    def handle(self, event: events.Event) -> None:
        if isinstance(event, events.RequestReceived):
            stream = self.streams[event.stream_id] = Http2Stream(self, event.stream_id)
            if self.retiring or len(self.streams) > MAX_STREAMS:
                stream.reset(ErrorCodes.REFUSED_STREAM)
                self._count_reset()
                return
            self._unanswered.add(stream.id)
            self._tasks[stream.id] = asyncio.create_task(self._serve(stream))
        elif isinstance(event, events.StreamReset) and event.stream_id in self._unanswered:
            self._count_reset()
        super().handle(event)

    def lose(self, stream: Http2Stream, reason: str) -> None:
        super().lose(stream, reason)
        if task := self._tasks.get(stream.id):
            task.cancel()
        # A task that is cancelled before its first step never reaches its own clean-up.
        stream.reset()

    def forget(self, stream: Http2Stream) -> None:
        self._tasks.pop(stream.id, None)
        self._unanswered.discard(stream.id)
        super().forget(stream)

    async def _serve(self, stream: Http2Stream) -> None:
        ending = ErrorCodes.INTERNAL_ERROR
        try:
            await self._exchange(stream)
            ending = ErrorCodes.NO_ERROR
        except AbortStream:
            ending = ErrorCodes.PROTOCOL_ERROR
        except TransportError:
            pass
        except Exception as error:
            log(logging.ERROR, "stream_failed", error=error)
        finally:
            stream.reset(ending)

    async def _exchange(self, stream: Http2Stream) -> None:
        headers = await stream.read_headers()
        headers.setdefault("host", headers.get(":authority", ""))
        method, path = headers[":method"], headers.get(":path", "").partition("?")[0]
        response = await self._handler(Request(method, path, headers, stream.read))
        self._unanswered.discard(stream.id)
        head = [(":status", str(response.status)), *response.headers.items()]
        if isinstance(response.body, bytes):
            stream.send_headers([*head, ("content-length", str(len(response.body)))])
            await stream.write(b"" if method == "HEAD" else response.body, end=True)
        else:
            async with aclosing(response.body) as chunks:
                stream.send_headers(head)
                async for chunk in chunks:
                    await stream.write(chunk)
            await stream.write(b"", end=True)
        await _discard_rest(stream)

    def _count_reset(self) -> None:
        now = time.monotonic()
        if now - self._resets_since > _RESET_WINDOW_SECONDS:
            self._resets, self._resets_since = 0, now
        self._resets += 1
        if self._resets > MAX_EARLY_RESETS:
            self.retire(ErrorCodes.ENHANCE_YOUR_CALM)

    def _watch_idleness(self, last_stream: int) -> None:
        latest = self.connection.highest_inbound_stream_id
        if latest == last_stream and not self.streams:
            self.retire()
        else:
            self._idle = asyncio.get_running_loop().call_later(
                KEEPALIVE_SECONDS, self._watch_idleness, latest
            )


async def _discard_rest(stream: Http2Stream) -> None:
    """Some clients drop an early answer if the stream is reset while they are still sending."""
    with suppress(TimeoutError):
        async with asyncio.timeout(_LINGER_SECONDS):
            while await stream.read():
                pass
