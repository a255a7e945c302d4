"""One HTTP/2 connection on asyncio, for either side: streams that read, write and reset."""

import asyncio
from contextlib import suppress
from typing import cast

from h2 import events
from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.errors import ErrorCodes
from h2.exceptions import H2Error
from h2.settings import SettingCodes, Settings
from hyperframe.frame import Frame, GoAwayFrame

from .errors import RefusedError, TransportError

MAX_STREAMS = 256
_STREAM_WINDOW = 512 * 1024
# Room for every stream's window, so that a stalled stream cannot starve the others.
_CONNECTION_WINDOW = MAX_STREAMS * _STREAM_WINDOW
# h2 parses all that it is given before we see any of it, in time quadratic in the streams that this opens.
_PARSED_AT_ONCE = 16 * 1024

# An override of a private method that has been renamed would silently do nothing.
for _name in ("_receive_goaway_frame", "_receive_frame"):
    if not hasattr(H2Connection, _name):
        raise ImportError(f"this version of h2 has no {_name}; install one that Nymgate's requirements allow")


class _GracefulConnection(H2Connection):
    """h2 ends every stream on any GOAWAY. RFC 9113 lets the accepted ones finish."""

    def _receive_goaway_frame(self, frame: GoAwayFrame) -> tuple[list[Frame], list[events.Event]]:
        event = events.ConnectionTerminated()
        event.error_code, event.last_stream_id = frame.error_code, frame.last_stream_id
        return [], [event]

    def _receive_frame(self, frame: Frame) -> list[events.Event]:
        # h2 raises KeyError for frames that only hyperframe knows, such as ORIGIN and PRIORITY_UPDATE.
        return super()._receive_frame(frame) if type(frame) in self._frame_dispatch_table else []


class _AdvertisedSettings(Settings):
    @property  # type: ignore[misc]
    def max_concurrent_streams(self) -> int:
        """h2 would end the connection over one stream too many. The server refuses that stream alone."""
        return H2Connection.HIGHEST_ALLOWED_STREAM_ID


class Http2Stream:
    def __init__(self, link: "Http2Link", stream_id: int) -> None:
        self.id = stream_id
        self.headers: dict[str, str] | None = None
        self._link = link
        self._received: list[bytes] = []
        self._unacknowledged = 0
        self._ended = False
        self._failure: str | None = None
        self.refused = False
        self._readable = asyncio.Event()
        self._writable = asyncio.Event()

    async def read_headers(self) -> dict[str, str]:
        while self.headers is None:
            await self._wait(self._readable)
        return self.headers

    async def read(self) -> bytes:
        """What has arrived, or b"" at the end. The peer gets more credit only as we read."""
        while not self._received and not self._ended:
            await self._wait(self._readable)
        data = b"".join(self._received)
        self._received.clear()
        self._acknowledge()
        return data

    def send_headers(self, headers: list[tuple[str, str]]) -> None:
        self._check()
        self._link.connection.send_headers(self.id, headers)
        self._link.flush_soon()

    async def write(self, data: bytes, *, end: bool = False) -> None:
        connection, sent = self._link.connection, 0
        self._check()
        while sent < len(data):
            room = min(connection.local_flow_control_window(self.id), connection.max_outbound_frame_size)
            if room <= 0 or self._link.paused:
                await self._wait(self._writable)
                self._check()
                continue
            connection.send_data(self.id, data[sent : sent + room])
            self._link.flush_soon()
            sent += room
        if end:
            connection.end_stream(self.id)
            self._link.flush_soon()

    def reset(self, code: ErrorCodes = ErrorCodes.CANCEL) -> None:
        """Give the stream up. Every stream ends here; one that both sides have ended sends nothing."""
        if self._failure is None:
            with suppress(H2Error):
                self._link.connection.reset_stream(self.id, code)
            self._link.flush_soon()
        self.fail("the stream is closed")
        self._acknowledge()
        self._link.forget(self)

    def receive(self, event: events.Event) -> None:
        if isinstance(event, events.DataReceived):
            if event.data:
                self._received.append(event.data)
            self._unacknowledged += event.flow_controlled_length
        elif isinstance(event, events.RequestReceived | events.ResponseReceived):
            self.headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in event.headers}
        elif isinstance(event, events.StreamEnded):
            self._ended = True
        self._readable.set()

    def wake_writer(self) -> None:
        self._writable.set()

    def fail(self, reason: str) -> None:
        self._failure = self._failure or reason
        self._readable.set()
        self._writable.set()

    def _acknowledge(self) -> None:
        if self._unacknowledged:
            with suppress(H2Error):
                self._link.connection.acknowledge_received_data(self._unacknowledged, self.id)
            self._unacknowledged = 0
            self._link.flush_soon()

    def _check(self) -> None:
        if self._failure:
            raise (RefusedError if self.refused else TransportError)(self._failure)

    async def _wait(self, change: asyncio.Event) -> None:
        self._check()
        change.clear()
        await change.wait()


class Http2Link(asyncio.Protocol):
    def __init__(self, *, client_side: bool) -> None:
        self.connection = _GracefulConnection(H2Configuration(client_side=client_side))
        self.connection.local_settings = _AdvertisedSettings(
            client=client_side,
            initial_values={
                SettingCodes.MAX_CONCURRENT_STREAMS: MAX_STREAMS,
                SettingCodes.INITIAL_WINDOW_SIZE: _STREAM_WINDOW,
                SettingCodes.MAX_HEADER_LIST_SIZE: H2Connection.DEFAULT_MAX_HEADER_LIST_SIZE,
                SettingCodes.ENABLE_PUSH: 0,
            },
        )
        self.streams: dict[int, Http2Stream] = {}
        self.paused = False
        self.retiring = False
        self._transport: asyncio.Transport | None = None
        self._flush_due = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self.connection.initiate_connection()
        self.connection.increment_flow_control_window(_CONNECTION_WINDOW)
        self._flush()

    def connection_lost(self, exc: Exception | None) -> None:
        self._transport = None
        self.retiring = True
        for stream in list(self.streams.values()):
            self.lose(stream, "the connection was lost")

    def pause_writing(self) -> None:
        self.paused = True

    def resume_writing(self) -> None:
        self.paused = False
        self._wake_writers()

    def data_received(self, data: bytes) -> None:
        for start in range(0, len(data), _PARSED_AT_ONCE):
            try:
                for event in self.connection.receive_data(data[start : start + _PARSED_AT_ONCE]):
                    self.handle(event)
            except H2Error:
                self.close()
            if not self._transport:
                return
        self.flush_soon()

    def handle(self, event: events.Event) -> None:
        stream = self.streams.get(getattr(event, "stream_id", 0))
        if isinstance(event, events.StreamReset):
            if stream:
                stream.refused |= event.error_code == ErrorCodes.REFUSED_STREAM
                self.lose(stream, "the peer reset the stream")
        elif isinstance(event, events.WindowUpdated | events.RemoteSettingsChanged):
            if stream:
                stream.wake_writer()
            else:
                self._wake_writers()
        elif isinstance(event, events.ConnectionTerminated):
            self._peer_is_leaving(event)
        elif stream:
            stream.receive(event)
        elif isinstance(event, events.DataReceived):
            self.connection.acknowledge_received_data(event.flow_controlled_length, event.stream_id)

    def lose(self, stream: Http2Stream, reason: str) -> None:
        stream.fail(reason)

    def forget(self, stream: Http2Stream) -> None:
        self.streams.pop(stream.id, None)
        if self.retiring and not self.streams:
            self.close()

    def retire(self, code: ErrorCodes = ErrorCodes.NO_ERROR) -> None:
        """Send GOAWAY past h2, which would refuse to go on with the open streams."""
        self.retiring = True
        self._flush()
        if self._transport:
            last = self.connection.highest_inbound_stream_id
            self._transport.write(GoAwayFrame(0, last_stream_id=last, error_code=code).serialize())
        if code or not self.streams:
            self.close()

    def close(self) -> None:
        self._flush()
        if self._transport:
            self._transport.close()
            self.connection_lost(None)

    def flush_soon(self) -> None:
        """Frames of all streams in one turn of the loop share a write."""
        if not self._flush_due:
            self._flush_due = True
            asyncio.get_running_loop().call_soon(self._flush)

    def _flush(self) -> None:
        self._flush_due = False
        data = self.connection.data_to_send()
        if data and self._transport and not self._transport.is_closing():
            self._transport.write(data)

    def _wake_writers(self) -> None:
        for stream in self.streams.values():
            stream.wake_writer()

    def _peer_is_leaving(self, event: events.ConnectionTerminated) -> None:
        self.retiring = True
        if event.error_code or not self.streams:
            self.close()
        elif self.connection.config.client_side:
            for stream in list(self.streams.values()):
                if stream.id > (event.last_stream_id or 0):
                    stream.refused = True
                    self.lose(stream, "the peer is shutting down")
