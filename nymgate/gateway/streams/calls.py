"""Keeps a tool call that holds a stray placeholder from the caller. No I/O.

In a whole answer, a text that says why takes the call's place. In a stream, a call's input flows as it arrives, up to
the piece that would complete the stray. The call is then never finished, and the stream ends with an error.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

from nymgate.common.strays import InputWatch, Stray, Strays
from nymgate.gateway.documents import encode
from nymgate.gateway.errors import GatewayError
from nymgate.gateway.json_values import Json
from nymgate.gateway.odd_json import DECODER, made_odd_again, made_strict

from .sse import data_of, split_events, with_data


class CallGuard(ABC):
    """Knows where one dialect has the calls that the caller runs. One instance guards one answer."""

    clues: ClassVar[tuple[bytes, ...]]
    """An answer with a call holds one of these, and so does the event that starts a call."""

    def __init__(self, strays: Strays) -> None:
        self.strays = strays
        self.stopped: dict[object, Stray] = {}
        self._open: dict[object, InputWatch] = {}

    @abstractmethod
    def replace_calls(self, answer: Json) -> None:
        """Put a text in the place of each call that `objection` has one for."""

    @abstractmethod
    def passes(self, event: Json) -> bool:
        """Whether the event goes on, perhaps with a call taken out. Nothing may finish a stopped call or its answer."""

    def whole(self, body: bytes) -> bytes:
        if not any(clue in body for clue in self.clues):
            return body
        value, encoded = _parsed(body)
        if type(value) is dict:
            self.replace_calls(value)
        return encoded(value) if self.stopped else body

    def events(self, run: bytes) -> bytes:
        if not (self._open or self.stopped or any(clue in run for clue in self.clues)):
            return run
        return b"".join(map(self._event, split_events(run)))

    @property
    def error(self) -> GatewayError | None:
        first = next(iter(self.stopped.values()), None)
        return first and GatewayError("tool_call_stopped", first.message)

    def objection(self, call: object, tool: str, value: object) -> str | None:
        """Why a call with this whole input is stopped, if it is. `call` tells it from the answer's other calls."""
        if call not in self.stopped and (stray := self.strays.in_input(tool, value)):
            self.stopped[call] = stray
        return self.stopped[call].message if call in self.stopped else None

    def begin(self, call: object, tool: str) -> None:
        """Starts to watch a call, unless it has begun: some providers name the tool in every piece."""
        if call not in self._open or tool not in ("", self._open[call].tool):
            self._open[call] = self.strays.watch(tool)

    def allows(self, call: object, piece: object = "", *, is_final: bool = False) -> bool:
        """Takes the next piece of a call that has begun. Anything else is allowed."""
        if call not in self.stopped and (watch := self._open.get(call)):
            if stray := watch.feed(piece or "", is_final=is_final):
                self.stopped[call] = stray
            if is_final:
                del self._open[call]
        return call not in self.stopped

    def allows_ending(self, choice: int | None = None) -> bool:
        """Where an answer has several choices, a call is told by a tuple that starts with its choice."""
        for call in list(self._open):
            if choice is None or (isinstance(call, tuple) and call[0] == choice):
                self.allows(call, is_final=True)
        return not self.stopped

    def _event(self, source: bytes) -> bytes:
        data = data_of(source)
        if data == b"[DONE]":
            return source if self.allows_ending() else b""
        event, encoded = _parsed(data)
        if type(event) is not dict:
            return source
        kind = event.get("type")
        if not self.passes(event):
            return b""
        if not self.stopped:
            return source
        if event.get("type") != kind:
            return b"event: %b\ndata: %b\n\n" % (event["type"].encode(), encoded(event))
        return with_data(source, encoded(event))


def _parsed(data: bytes) -> tuple[Any, Callable[[Any], bytes]]:
    """The value, or None if it is not JSON, and the way to write it again."""
    try:
        return DECODER.decode(data), encode
    except (ValueError, RecursionError):
        return DECODER.decode(made_strict(data) or b"null"), lambda value: made_odd_again(encode(value))
