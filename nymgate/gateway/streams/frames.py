"""One event on its way through restoration, and what a dialect may ask for it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Protocol

from nymgate.contract.stream_sender import Delta
from nymgate.gateway.documents import encode

from .sse import with_data

Json = dict[str, Any]


@dataclass(slots=True)
class PendingSignature:
    """Whether a block turns out to be signed, which a stream tells only at the block's end."""

    signed: bool | None = None


class Frame:
    """One event, and the replies from the sanitizer that it still waits for."""

    __slots__ = ("changed", "deltas", "event", "signature", "source", "waits")

    def __init__(self, source: bytes) -> None:
        self.source = source
        self.event: Any = None
        self.deltas: list[tuple[Json, str, Delta]] = []
        self.signature: PendingSignature | None = None
        self.waits = 0
        """How many of its parts /restore has yet to give back."""
        self.changed = False

    def render(self) -> bytes | None:
        """None while the frame must wait."""
        if self.signature and self.signature.signed:
            return self.source
        if self.waits:
            return None
        for holder, key, delta in self.deltas:
            if delta.waits:
                return None
            if delta.text != delta.original:
                holder[key], self.changed = delta.text, True
        if not self.changed:
            return self.source
        if self.signature and self.signature.signed is None:
            return None
        return with_data(self.source, encode(self.event))


class TextSink(Protocol):
    """How a dialect says where the current event has text."""

    def text(
        self, holder: Json, key: str, channel: str, *, json: bool = False, tool: str | None = None
    ) -> None:
        """`holder[key]`, if it is a string, continues `channel`."""

    def whole(self, holder: Json) -> None:
        """The strings in `holder` are whole texts, to be restored as in a buffered answer."""

    def unless_signed(self, signature: PendingSignature) -> None:
        """The event goes out untouched if its block turns out to be signed."""

    def close(self, prefix: str = "") -> None:
        """The channel of this name has ended, or with a final slash, all below it. By default, all."""


class EventReader(ABC):
    """Knows where one dialect's events have text. One instance reads one stream."""

    def __init__(self, sink: TextSink, signs_thinking: bool) -> None:
        self.sink = sink
        self.signs_thinking = signs_thinking

    @abstractmethod
    def read(self, event: Json) -> None:
        """Tell the sink about each text in the event."""

    @staticmethod
    @abstractmethod
    def text_event(text: str, like: Json) -> bytes:
        """An event of the gateway's own that adds `text` to the choice, block or item that `like` is about."""

    @staticmethod
    def is_last(data: bytes) -> bool:
        """Whether an event with this data ends a stream that went well."""
        return False


def objects(value: object) -> list[Json]:
    return [each for each in value if type(each) is dict] if type(value) is list else []


def part(holder: Json, key: str) -> Json:
    value = holder.get(key)
    return value if type(value) is dict else {}


def number(holder: Json, key: str, default: int = 0) -> int:
    value = holder.get(key)
    return value if type(value) is int else default


def name_of(holder: Json) -> str:
    value = holder.get("name")
    return value if type(value) is str else ""
