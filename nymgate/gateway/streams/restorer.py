"""Events in, restored events out, in their order. No I/O and no clock."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import msgspec

from nymgate.contract.envelopes import Finding
from nymgate.contract.stream_sender import StreamSender
from nymgate.contract.wire import decode
from nymgate.gateway.documents import encode
from nymgate.gateway.json_values import Json
from nymgate.gateway.odd_json import DECODER, made_strict

from .events import EventReader, PendingSignature
from .frames import Frame, FrameQueue, other_shape
from .sse import data_of, split_events

_MAX_CLUES = 32
_CODE_LENGTH = 8
_WORD = re.compile(r"[A-Za-z0-9_]+")

# Numbers keep their spelling.
_PARTS = msgspec.json.Decoder(list[Json], float_hook=msgspec.Raw)


class _Part(NamedTuple):
    frame: Frame
    holder: Json
    sent: Json
    """The holder itself, or one field of it."""


def clues_to(findings: Sequence[Finding]) -> list[bytes] | None:
    """For each placeholder, bytes that any JSON which holds it must hold, in lower case. None if that is not known.

    They are no more than its code, since the sanitizer may restore it however the rest is altered.
    """
    placeholders = [placeholder for finding in findings for placeholder in finding.placeholders]
    if not 0 < len(placeholders) <= _MAX_CLUES or not all(finding.placeholders for finding in findings):
        return None
    words = (max(_WORD.findall(placeholder), key=len, default="") for placeholder in placeholders)
    return [word[-_CODE_LENGTH:].lower().encode() for word in words]


class StreamRestorer(FrameQueue):
    """The TextSink of one stream.

    Deltas go to `sender`. Parts with whole text wait for the relay, which takes them with `parts_to_restore`
    and gives them back to `accept_parts`. An event without one of the `clues` is spared that call.
    """

    def __init__(
        self,
        sender: StreamSender,
        reader: type[EventReader],
        *,
        signs_thinking: bool = False,
        clues: list[bytes] | None = None,
    ) -> None:
        super().__init__()
        self.sender = sender
        self.skipped_events = False
        """Whether an event could not be read, and so went out as it came."""
        self._reader = reader(self, signs_thinking)
        self._clues = clues
        self._waiting: list[_Part] = []
        self._away: list[_Part] = []
        self._parts_lost = False

    @property
    def has_parts(self) -> bool:
        return bool(self._waiting)

    @property
    def degraded(self) -> bool:
        return self._parts_lost or self.sender.degraded

    def feed(self, events: bytes) -> None:
        self._held_bytes += len(events)
        for source in split_events(events):
            frame = Frame(source)
            self._frames.append(frame)
            if data := data_of(source):
                try:
                    frame.event = DECODER.decode(data)
                except (ValueError, RecursionError):
                    self._read_odd(frame, data)
                if type(frame.event) is dict:
                    self._reader.read(frame.event)

    def relieve(self) -> None:
        """Stop the first frame from waiting for events that may never come. A reply that is due comes first."""
        if self.sender.owed or self._waiting or self._away:
            return
        frame = self._frames[0]
        frame.decide(signed=True)
        for _, _, delta, _ in frame.deltas:
            self.sender.close_holder_of(delta)

    def finish(self) -> None:
        super().finish()
        self.sender.end()

    def fail(self) -> None:
        self.sender.fail()
        for frame, _, _ in self._waiting + self._away:
            frame.waits, self._parts_lost = 0, True
        self._waiting, self._away = [], []

    def parts_to_restore(self) -> bytes:
        """A JSON list. One list is away at a time."""
        self._away, self._waiting = self._waiting, []
        return encode([each.sent for each in self._away])

    def accept_parts(self, content: bytes | msgspec.Raw) -> None:
        parts = decode(content, _PARTS)
        if len(parts) != len(self._away):
            raise other_shape()
        for (frame, holder, sent), restored in zip(self._away, parts, strict=True):
            if restored != sent:
                sent.clear()
                holder.update(restored)
                frame.changed = True
            frame.waits -= 1
        self._away = []

    def text(
        self,
        holder: Json,
        key: str,
        channel: str,
        *,
        json: bool = False,
        tool: str | None = None,
        signature: PendingSignature | None = None,
    ) -> None:
        text = holder.get(key)
        if text and type(text) is str and not (signature and signature.signed):
            delta = self.sender.delta(channel, text, json=json, tool=tool)
            self._frames[-1].deltas.append((holder, key, delta, signature))

    def whole(
        self, holder: Json, key: str | None = None, *, signature: PendingSignature | None = None
    ) -> None:
        frame = self._frames[-1]
        if self._clues is not None and not any(map(frame.source.lower().__contains__, self._clues)):
            return
        if self.sender.failed:
            self._parts_lost = True
        else:
            frame.waits += 1
            frame.signature = signature
            self._waiting.append(_Part(frame, holder, holder if key is None else {key: holder[key]}))

    def close(self, prefix: str = "") -> None:
        if prefix and not prefix.endswith("/"):
            self.sender.close(prefix)
            return
        for channel in self.sender.open_channels:
            if channel.startswith(prefix):
                self.sender.close(channel)

    def _read_odd(self, frame: Frame, data: bytes) -> None:
        with suppress(ValueError, RecursionError):
            frame.event, frame.is_odd = DECODER.decode(made_strict(data) or b""), True
            return
        self.skipped_events |= data != b"[DONE]"
        # The event may have text, which held text must not jump over.
        self.close()
