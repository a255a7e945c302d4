"""The sanitizer's side of a restore stream: lines in, one reply out for each. No I/O."""

from collections.abc import Callable
from typing import Protocol

import msgspec

from .envelopes import StreamLine, StreamReply
from .errors import ViolationError
from .wire import decode

MAX_CHANNELS = 4096
MAX_CHANNEL_NAME = 256

_LINE = msgspec.json.Decoder(StreamLine)
_ENCODER = msgspec.json.Encoder()


class ChannelRestorer(Protocol):
    def feed(self, text: str) -> str:
        """Return what is ready; hold a possible placeholder prefix."""

    def close(self) -> str:
        """Release the held text unchanged."""

    @property
    def held(self) -> int:
        """Input code points not yet released."""


class StreamResponder:
    """Answers every line after the opening one. A line that breaks the rules raises, and ends the stream."""

    def __init__(
        self,
        open_channel: Callable[[StreamLine], ChannelRestorer],
        take_withheld: Callable[[], tuple[str, ...]] = tuple,
    ) -> None:
        self._take_withheld = take_withheld
        self.ended = False
        self._open_channel = open_channel
        self._channels: dict[str, ChannelRestorer] = {}
        self._next_seq = 0

    def answer(self, raw_line: bytes) -> bytes:
        line = decode(raw_line, _LINE)
        if line.seq != self._next_seq:
            raise ViolationError(f"expected seq {self._next_seq}")
        self._next_seq += 1
        reply = StreamReply(line.seq)
        if line.channel is not None and line.text is not None:
            channel = self._channels.get(line.channel) or self._open(line.channel, line)
            reply.text = channel.feed(line.text)
            reply.held = channel.held
        elif line.close is not None:
            if closing := self._channels.pop(line.close, None):
                reply.text = closing.close()
        elif line.end:
            self.ended = True
        else:
            raise ViolationError("a line needs channel and text, or close, or end")
        if withheld := self._take_withheld():
            reply.withheld = withheld
        return _ENCODER.encode(reply) + b"\n"

    def _open(self, name: str, first: StreamLine) -> ChannelRestorer:
        if len(self._channels) >= MAX_CHANNELS:
            raise ViolationError(f"more than {MAX_CHANNELS} channels are open")
        if len(name) > MAX_CHANNEL_NAME:
            raise ViolationError(f"a channel's name is longer than {MAX_CHANNEL_NAME} characters")
        self._channels[name] = channel = self._open_channel(first)
        return channel
