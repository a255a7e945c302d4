"""Server-sent events, kept as the bytes that came so that an untouched event passes unchanged."""

import codecs

from nymgate.gateway.documents import encode
from nymgate.gateway.errors import GatewayError

MAX_EVENT_BYTES = 32 * 1024 * 1024


class EventBuffer:
    """Regroups bytes that arrive in any pieces into runs of whole events, with LF line ends."""

    def __init__(self) -> None:
        self._partial = bytearray()
        self._after_cr = False

    def feed(self, data: bytes) -> bytes:
        if self._after_cr:
            data = data.removeprefix(b"\n")
        self._after_cr = data.endswith(b"\r")
        if b"\r" in data:
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if not self._partial and data.endswith(b"\n\n"):
            return data
        searched = max(len(self._partial) - 1, 0)
        self._partial += data
        if (end := self._partial.rfind(b"\n\n", searched)) < 0:
            if len(self._partial) > MAX_EVENT_BYTES:
                raise GatewayError(
                    "answer_too_large", f"An event is larger than {MAX_EVENT_BYTES >> 20} MiB."
                )
            return b""
        events = bytes(self._partial[: end + 2])
        del self._partial[: end + 2]
        return events

    def finish(self) -> bytes:
        """A last event that lacks its blank line."""
        return bytes(self._partial)


def split_events(run: bytes) -> list[bytes]:
    *events, rest = run.split(b"\n\n")
    events = [event + b"\n\n" for event in events]
    return [*events, rest] if rest else events


def data_of(event: bytes) -> bytes:
    lines = event.removeprefix(codecs.BOM_UTF8).split(b"\n")
    return b"\n".join([line[5:] for line in lines if line[:5] == b"data:"]).strip()


def with_data(event: bytes, data: bytes) -> bytes:
    """The event with its data lines replaced by one."""
    lines = event.removeprefix(codecs.BOM_UTF8).split(b"\n")
    first = next(index for index, line in enumerate(lines) if line[:5] == b"data:")
    rest = [line for line in lines[first:] if line[:5] != b"data:"]
    return b"\n".join([*lines[:first], b"data: " + data, *rest])


def event_of(data: object, name: str | None = None) -> bytes:
    """An event of the gateway's own, with `data` as JSON."""
    return (b"event: %b\n" % name.encode() if name else b"") + b"data: %b\n\n" % encode(data)


def has_error(events: bytes | bytearray) -> bool:
    # Inside a JSON string these quotes would be escaped.
    return any(mark in events for mark in (b'"error":{', b'"error": {', b'"error":"', b'"error": "'))
