"""One event on its way through restoration, and what a dialect may ask for it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Protocol

from nymgate.contract.stream_sender import Delta
from nymgate.gateway.documents import encode
from nymgate.gateway.odd_json import made_odd_again

from .sse import with_data

Json = dict[str, Any]


@dataclass(slots=True)
class PendingSignature:
    """Whether a block turns out to be signed, which a stream tells only at the block's end."""

    signed: bool | None = None
    restored: bool = False
    """Whether a real value has gone out in the block."""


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


class TextSink(Protocol):
    """How a dialect says where the current event has text. With a `signature`, it stays as it is if signed."""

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
        """`holder[key]`, if it is a string, continues `channel`."""

    def whole(
        self, holder: Json, key: str | None = None, *, signature: PendingSignature | None = None
    ) -> None:
        """The strings in `holder`, or under its `key`, are whole texts, to be restored as a buffered answer is."""

    def drop(self, holder: Json, key: str) -> None:
        """Take a field out of the event."""

    def close(self, prefix: str = "") -> None:
        """The channel of this name has ended, or with a final slash, all below it. By default, all."""


class EventReader(ABC):
    """Knows where one dialect's events have text. One instance reads one stream."""

    sealed_keys: tuple[str, ...] = ()
    """Keys whose values are signed, or are no text. Sanitizing reads them only where `read` names them."""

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
    def content_of(event: Json) -> tuple[Json, str] | None:
        """The object in the event that may hold text, and the list in which a buffered answer would have it.

        The list's name is empty for an object that has the shape of an answer itself.
        """
        return event, ""

    @staticmethod
    def repeats(event: Json) -> bool:
        """Whether the event's text has come before, in deltas."""
        return False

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


def has_text(value: object) -> bool:
    """Whether a string stands anywhere in `value`."""
    waiting = [value]
    while waiting:
        each = waiting.pop()
        if type(each) is str and each:
            return True
        waiting += each.values() if type(each) is dict else each if type(each) is list else ()
    return False
