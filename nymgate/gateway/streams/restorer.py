"""Events in, restored events out, in their order. No I/O and no clock."""

import re
from collections import deque
from collections.abc import Sequence

import msgspec

from nymgate.contract.envelopes import Finding
from nymgate.contract.errors import ViolationError
from nymgate.contract.stream_sender import StreamSender
from nymgate.contract.wire import decode
from nymgate.gateway.documents import encode

from .frames import EventReader, Frame, Json, PendingSignature
from .sse import data_of, split_events

MAX_HELD_FRAMES = 16384
MAX_HELD_BYTES = 16 * 1024 * 1024
_MAX_CLUES = 32
_WORD = re.compile(r"[A-Za-z0-9_]+")

# Numbers keep their spelling.
_EVENT = msgspec.json.Decoder(float_hook=msgspec.Raw)
_PARTS = msgspec.json.Decoder(list[Json], float_hook=msgspec.Raw)


def clues_to(findings: Sequence[Finding]) -> list[bytes] | None:
    """For each placeholder, bytes that any JSON which holds it must hold. None if that is not known."""
    placeholders = [placeholder for finding in findings for placeholder in finding.placeholders]
    if not 0 < len(placeholders) <= _MAX_CLUES or not all(finding.placeholders for finding in findings):
        return None
    return [max(_WORD.findall(placeholder), key=len, default="").encode() for placeholder in placeholders]


class StreamRestorer:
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
        self.sender = sender
        self._reader = reader(self, signs_thinking)
        self._clues = clues
        self._frames: deque[Frame] = deque()
        self._held_bytes = 0
        self._waiting: list[tuple[Frame, Json]] = []
        self._away: list[tuple[Frame, Json]] = []
        self._parts_lost = False

    @property
    def empty(self) -> bool:
        return not self._frames

    @property
    def full(self) -> bool:
        return len(self._frames) > MAX_HELD_FRAMES or self._held_bytes > MAX_HELD_BYTES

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
                    frame.event = _EVENT.decode(data)
                except (ValueError, RecursionError):
                    # [DONE], or an event that may have text which held text must not jump over.
                    self.close()
                if type(frame.event) is dict:
                    self._reader.read(frame.event)

    def relieve(self) -> None:
        """Stop the first frame from waiting for events that may never come. A reply that is due comes first."""
        if self.sender.owed or self._waiting or self._away:
            return
        frame = self._frames[0]
        if frame.signature and frame.signature.signed is None:
            frame.signature.signed = True
        for _, _, delta in frame.deltas:
            self.sender.close_holder_of(delta)

    def finish(self) -> None:
        for frame in self._frames:
            if frame.signature and frame.signature.signed is None:
                frame.signature.signed = False
        self.sender.end()

    def fail(self) -> None:
        self.sender.fail()
        for frame, _ in self._waiting + self._away:
            frame.waits, self._parts_lost = 0, True
        self._waiting, self._away = [], []

    def ready(self) -> bytes:
        rendered = []
        while self._frames and (event := self._frames[0].render()) is not None:
            rendered.append(event)
            self._held_bytes -= len(self._frames.popleft().source)
        return b"".join(rendered)

    def parts_to_restore(self) -> bytes:
        """A JSON list. One list is away at a time."""
        self._away, self._waiting = self._waiting, []
        return encode([holder for _, holder in self._away])

    def accept_parts(self, content: bytes | msgspec.Raw) -> None:
        parts = decode(content, _PARTS)
        if len(parts) != len(self._away):
            raise ViolationError("the reply's content has another shape than was sent")
        for (frame, holder), restored in zip(self._away, parts, strict=True):
            if restored != holder:
                holder.clear()
                holder.update(restored)
                frame.changed = True
            frame.waits -= 1
        self._away = []

    def text(
        self, holder: Json, key: str, channel: str, *, json: bool = False, tool: str | None = None
    ) -> None:
        text = holder.get(key)
        if text and type(text) is str:
            self._frames[-1].deltas.append(
                (holder, key, self.sender.delta(channel, text, json=json, tool=tool))
            )

    def whole(self, holder: Json) -> None:
        frame = self._frames[-1]
        if self._clues is not None and not any(clue in frame.source for clue in self._clues):
            return
        if self.sender.failed:
            self._parts_lost = True
        else:
            frame.waits += 1
            self._waiting.append((frame, holder))

    def unless_signed(self, signature: PendingSignature) -> None:
        self._frames[-1].signature = signature

    def close(self, prefix: str = "") -> None:
        if prefix and not prefix.endswith("/"):
            self.sender.close(prefix)
            return
        for channel in self.sender.open_channels:
            if channel.startswith(prefix):
                self.sender.close(channel)
