"""The events of a stream while they wait for the sanitizer."""

from collections import deque
from typing import Any

from nymgate.contract.errors import ViolationError
from nymgate.contract.stream_sender import Delta
from nymgate.gateway.documents import encode
from nymgate.gateway.json_values import Json
from nymgate.gateway.odd_json import made_odd_again

from .events import PendingSignature
from .sse import with_data

MAX_HELD_FRAMES = 16384
MAX_HELD_BYTES = 16 * 1024 * 1024


class Frame:
    """One event, and the replies from the sanitizer that it still waits for."""

    __slots__ = ("changed", "deltas", "event", "is_odd", "signature", "source", "waits")

    def __init__(self, source: bytes) -> None:
        self.source = source
        self.event: Any = None
        self.is_odd = False
        self.deltas: list[tuple[Json, str, Delta, PendingSignature | None]] = []
        self.signature: PendingSignature | None = None
        """For an event that is restored whole, that of its block."""
        self.waits = 0
        """How many of its parts /restore has yet to give back."""
        self.changed = False

    def decide(self, *, signed: bool) -> None:
        """Settle the signatures that the frame still waits for."""
        for signature in (self.signature, *(each[3] for each in self.deltas)):
            if signature and signature.signed is None:
                signature.signed = signed

    def render(self) -> bytes | None:
        """None while the frame must wait."""
        if self.signature and self.signature.signed:
            return self.source
        if self.waits or (self.changed and self.signature and self.signature.signed is None):
            return None
        for holder, key, delta, signature in self.deltas:
            if signature and signature.signed:
                continue
            if delta.waits:
                return None
            if delta.text != delta.original:
                if signature:
                    if signature.signed is None:
                        return None
                    signature.restored = True
                holder[key], self.changed = delta.text, True
        if not self.changed:
            return self.source
        data = encode(self.event)
        return with_data(self.source, made_odd_again(data) if self.is_odd else data)


class FrameQueue:
    """Events leave in the order in which they came, each once it waits for nothing."""

    def __init__(self) -> None:
        self._frames: deque[Frame] = deque()
        self._held_bytes = 0

    @property
    def empty(self) -> bool:
        return not self._frames

    @property
    def full(self) -> bool:
        return len(self._frames) > MAX_HELD_FRAMES or self._held_bytes > MAX_HELD_BYTES

    def ready(self) -> bytes:
        rendered = []
        while self._frames and (event := self._frames[0].render()) is not None:
            rendered.append(event)
            self._held_bytes -= len(self._frames.popleft().source)
        return b"".join(rendered)

    def finish(self) -> None:
        """The stream has ended, so no signature will come."""
        for frame in self._frames:
            frame.decide(signed=False)

    def drop(self, holder: Json, key: str) -> None:
        del holder[key]
        self._frames[-1].changed = True


def other_shape() -> ViolationError:
    return ViolationError("the reply's content has another shape than was sent")
