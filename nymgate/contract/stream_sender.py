"""The gateway's side of a restore stream: deltas in, lines out, replies checked. No I/O and no clock."""

from collections import deque
from dataclasses import dataclass

import msgspec

from .envelopes import MAX_HELD, WINDOW_BYTES, WINDOW_LINES, StreamLine, StreamOpen, StreamReply
from .errors import ViolationError
from .wire import LineSplitter, decode

# At four bytes a character a piece fits the window, and its reply stays far below the line limit.
MAX_DELTA_CHARACTERS = 32 * 1024

_REPLY = msgspec.json.Decoder(StreamReply)
_ENCODER = msgspec.json.Encoder()


@dataclass(slots=True)
class Delta:
    """One piece of a channel. Once it is settled, `text` is what to emit in its place."""

    original: str
    text: str = ""
    waits: int = 0
    """Its unanswered lines, plus one while text that the sanitizer holds may still be added to it."""


@dataclass(slots=True)
class _Channel:
    held: str = ""
    holder: Delta | None = None


class StreamSender:
    """After `fail`, every delta settles unrestored, and nothing is lost or repeated."""

    def __init__(self, opening: StreamOpen) -> None:
        self.ended = False
        self.failed = False
        self.degraded = False
        """Whether a failure left any text unrestored."""
        self.withheld: set[str] = set()
        """The placeholders that the sanitizer says it left in links."""
        self._opening = _ENCODER.encode(opening) + b"\n"
        self._splitter = LineSplitter()
        self._open: dict[str, _Channel] = {}
        self._unsent: deque[tuple[StreamLine, _Channel | None, Delta | None, int]] = deque()
        self._sent: deque[tuple[StreamLine, _Channel | None, Delta | None, int]] = deque()
        self._window_bytes = 0
        self._next_seq = 0
        self._owed = 0

    @property
    def owed(self) -> bool:
        """Whether a line waits for its reply. The end line does not."""
        return self._owed > 0

    @property
    def backlog(self) -> bool:
        """Whether lines wait to be sent."""
        return bool(self._unsent)

    @property
    def open_channels(self) -> list[str]:
        return list(self._open)

    def delta(self, channel: str, text: str, *, json: bool = False, tool: str | None = None) -> Delta:
        if self.failed:
            self.degraded = True
            return Delta(text, text)
        delta = Delta(text)
        for start in range(0, len(text), MAX_DELTA_CHARACTERS):
            state = self._open.get(channel) or self._open.setdefault(channel, _Channel())
            piece = text[start : start + MAX_DELTA_CHARACTERS]
            line = StreamLine(self._next_seq, channel, piece, "json" if json else None, tool=tool)
            delta.waits += 1
            self._queue(line, state, delta, len(piece.encode()))
        return delta

    def close(self, channel: str) -> None:
        if state := self._open.pop(channel, None):
            self._queue(StreamLine(self._next_seq, close=channel), state, None, 0)

    def close_holder_of(self, delta: Delta) -> None:
        """Close the channel whose held text keeps `delta` from settling."""
        for channel, state in list(self._open.items()):
            if state.holder is delta:
                self.close(channel)

    def end(self) -> None:
        self.ended = True
        for channel in self.open_channels:
            self.close(channel)
        if not self.failed:
            self._unsent.append((StreamLine(self._next_seq, end=True), None, None, 0))

    def data_to_send(self) -> bytes:
        """The lines that the window has room for."""
        lines = []
        while self._unsent and len(self._sent) < WINDOW_LINES:
            line, _, _, size = entry = self._unsent[0]
            if self._window_bytes + size > WINDOW_BYTES:
                break
            self._window_bytes += size
            self._sent.append(entry)
            self._unsent.popleft()
            lines.append(line)
        data, self._opening = self._opening + _ENCODER.encode_lines(lines), b""
        return data

    def receive(self, data: bytes) -> int:
        """Count the replies taken. The first that breaks a rule raises ViolationError: call `fail` then."""
        replies = self._splitter.feed(data)
        for raw in replies:
            self._accept(decode(raw, _REPLY))
        return len(replies)

    def fail(self) -> None:
        self.failed = True
        unanswered = [*self._sent, *self._unsent]
        # Held text comes before every unanswered delta of its channel.
        for state in [*self._open.values(), *(state for _, state, _, _ in unanswered if state)]:
            self.degraded |= bool(state.held)
            _release(state, state.held)
        for line, _, delta, _ in unanswered:
            if delta:
                self.degraded = True
                delta.text += line.text or ""
                delta.waits -= 1
        self._open.clear()
        self._sent.clear()
        self._unsent.clear()
        self._owed = 0

    def _queue(self, line: StreamLine, state: _Channel, delta: Delta | None, size: int) -> None:
        self._unsent.append((line, state, delta, size))
        self._next_seq += 1
        self._owed += 1

    def _accept(self, reply: StreamReply) -> None:
        if not self._sent:
            raise ViolationError("a reply came that no line asked for")
        line, state, delta, size = self._sent[0]
        if reply.seq != line.seq:
            raise ViolationError(f"expected the reply to seq {line.seq}")
        if reply.withheld:
            self.withheld.update(reply.withheld)
        if state:
            if delta:
                _accept_delta(reply, state, delta, line.text or "")
            else:
                _accept_close(reply, state)
            self._owed -= 1
        self._sent.popleft()
        self._window_bytes -= size


def _accept_delta(reply: StreamReply, state: _Channel, delta: Delta, sent: str) -> None:
    pending = state.held + sent
    if not 0 <= reply.held <= min(MAX_HELD, len(pending)):
        raise ViolationError(f"held must be at most {MAX_HELD}, and no more than was sent")
    if state.holder:
        _release(state, "")
    delta.text += reply.text
    if reply.held:
        state.held, state.holder = pending[-reply.held :], delta
    else:
        delta.waits -= 1


def _accept_close(reply: StreamReply, state: _Channel) -> None:
    if reply.held:
        raise ViolationError("the reply to a close must hold nothing")
    if reply.text and not state.held:
        raise ViolationError("the reply to a close has text, but nothing was held")
    _release(state, reply.text)


def _release(state: _Channel, text: str) -> None:
    if state.holder:
        state.holder.text += text
        state.holder.waits -= 1
    state.held, state.holder = "", None
