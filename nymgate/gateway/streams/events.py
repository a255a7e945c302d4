"""How a dialect says where the events of its streams have text, for restoring and for sanitizing alike."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Protocol

from nymgate.gateway.json_values import Json


@dataclass(slots=True)
class PendingSignature:
    """Whether a block turns out to be signed, which a stream tells only at the block's end."""

    signed: bool | None = None
    restored: bool = False
    """Whether a real value has gone out in the block."""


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
