"""Gives a restored value the form that the caller's schema asks for: a number, or a spelling that fits.

The model had to write a placeholder, which is a string. Whether that string's quotes stay depends on where it stands,
so the JSON is followed as it streams, together with the parts of the schema that apply at each place.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import msgspec
import re2

from nymgate.contract.stream_responder import ChannelRestorer
from nymgate.core.document.schemas import ALTERNATIVES, asks_for_a_form, listed, types_of
from nymgate.core.document.table import Json, at
from nymgate.core.placeholders.shapes import is_numeric

from .spellings import iso_date, spellings, without_separators

_LONGEST_STRING = 256
# RE2 cannot backtrack, whatever pattern a caller sends. Left to itself, it would log one that it cannot read.
_QUIET = re2.Options()
_QUIET.log_errors = False

_structure = re.compile(r'[\[\]{},:"]').search
_string_body = re.compile(r'(?:[^"\\]++|\\.)*+', re.DOTALL).match
_is_json_number = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?").fullmatch
_FORMATS_OF_NO_NUMBER = ("email", "uri", "uuid", "date-time")

# A part of a schema, and the whole that its references point into.
_Node = tuple[Json, Json]


@dataclass(slots=True)
class _Container:
    nodes: list[_Node]
    # The key or the index of the value that is being written. None where an object's next key is due.
    slot: str | int | None


class ConformingChannel:
    """Wraps a channel of JSON. It holds back a string that may have to change, and passes on all else."""

    def __init__(
        self, inner: ChannelRestorer, outlines: list[Json], on_respelled: Callable[[str, str], None]
    ) -> None:
        """`on_respelled` is told of each restored value that is delivered in another spelling, and of that."""
        self._inner, self._on_respelled = inner, on_respelled
        self._roots = _alternatives((outline, outline) for outline in outlines)
        self._open: list[_Container] = []
        self._in_string = self._after_backslash = False
        # The current string so far, from its opening quote, if it is a key or is held.
        self._key = self._held = ""
        self._wanted: list[_Node] = []

    @property
    def held(self) -> int:
        return self._inner.held + len(self._held)

    def feed(self, text: str) -> str:
        ready: list[str] = []
        # Everything before `passed` has gone to the inner channel, or is held.
        position = passed = 0
        while position < len(text):
            if self._in_string:
                start, position = position, self._read_string(text, position)
                if self._held:
                    self._held, passed = self._held + text[start:position], position
                    ready.append(self._settle())
            elif mark := _structure(text, position):
                position = mark.end()
                if self._follow(mark[0]):
                    ready += (self._inner.feed(text[passed : mark.start()]), self._inner.close())
                    self._held, passed = '"', position
            else:
                break
        return "".join(ready) + self._inner.feed(text[passed:])

    def close(self) -> str:
        held, self._held = self._held, ""
        return self._inner.feed(held) + self._inner.close()

    def _follow(self, mark: str) -> bool:
        """True if the mark opens a string that must be held."""
        container = self._open[-1] if self._open else None
        if mark == '"':
            self._in_string = True
            if container and container.slot is None:
                self._key = mark
                return False
            self._wanted = self._nodes_here()
            return any(asks_for_a_form(node) for node, _ in self._wanted)
        if mark in "[{":
            self._open.append(_Container(self._nodes_here(), 0 if mark == "[" else None))
        elif container and mark in "]}":
            self._open.pop()
        elif container and mark == ",":
            container.slot = container.slot + 1 if isinstance(container.slot, int) else None
        return False

    def _read_string(self, text: str, start: int) -> int:
        """Reads up to the closing quote or the end of the text, and returns where it stopped."""
        body = _string_body(text, start + self._after_backslash)
        assert body
        stop = text[body.end() : body.end() + 1]
        self._in_string, self._after_backslash = stop != '"', stop == "\\"
        end = body.end() + len(stop)
        if self._key:
            self._key = (self._key + text[start:end])[:_LONGEST_STRING]
            if not self._in_string:
                self._open[-1].slot, self._key = _decoded(self._key) or "", ""
        return end

    def _settle(self) -> str:
        """Releases the held string once it is whole, or too long to be a placeholder."""
        written = self._held
        if len(written) <= _LONGEST_STRING and self._in_string:
            return ""
        self._held = ""
        restored = self._inner.feed(written)
        if len(written) > _LONGEST_STRING:
            return restored
        restored += self._inner.close()
        value = _decoded(restored) if restored != written else None
        if not value or not (conformed := _conformed(value, self._wanted)):
            return restored
        self._on_respelled(value, conformed.strip('"'))
        return conformed

    def _nodes_here(self) -> list[_Node]:
        if not self._open:
            return self._roots
        container = self._open[-1]
        return _alternatives(
            (child, root) for node, root in container.nodes for child in _children(node, container.slot)
        )


def _children(node: Json, slot: str | int | None) -> list[Any]:
    if isinstance(slot, int):
        items = node.get("items")
        in_order = listed(node.get("prefixItems")) or (items if isinstance(items, list) else [])
        return in_order[slot : slot + 1] or [items]
    if named := at(node, "properties", slot or ""):
        return [named]
    by_pattern = node.get("patternProperties")
    return [node.get("additionalProperties"), *(by_pattern.values() if isinstance(by_pattern, dict) else ())]


def _alternatives(nodes: Iterable[tuple[Any, Json]]) -> list[_Node]:
    """The nodes, with all that they refer to or let one choose from."""
    found: dict[int, _Node] = {}
    waiting = list(nodes)
    while waiting:
        node, root = waiting.pop()
        if isinstance(node, dict) and id(node) not in found:
            found[id(node)] = node, root
            waiting += ((each, root) for key in ALTERNATIVES for each in listed(node.get(key)))
            if isinstance(reference := node.get("$ref") or node.get("ref"), str):
                path = (step.replace("~1", "/").replace("~0", "~") for step in reference.split("/")[1:])
                waiting.append((at(root, *path), root))
    return list(found.values())


def _conformed(value: str, nodes: list[_Node]) -> str | None:
    """The value as JSON, or None to leave it as it is."""
    strings = [node for node, _ in nodes if "string" in types_of(node)]
    for spelling in spellings(value):
        if any(_takes(node, spelling) for node in strings):
            return msgspec.json.encode(spelling).decode() if spelling != value else None
    types = {name for node, _ in nodes for name in types_of(node)}
    if "integer" not in types and "number" not in types:
        return None
    if _is_json_number(value):
        return value if "number" in types or "." not in value else None
    return str(int(without_separators(value))) if is_numeric(value) else None


def _takes(node: Json, text: str) -> bool:
    """A pattern that RE2 cannot read is not checked."""
    kind, pattern = node.get("format"), node.get("pattern")
    if (kind == "date" and text != iso_date(text)) or (kind in _FORMATS_OF_NO_NUMBER and is_numeric(text)):
        return False
    try:
        return not isinstance(pattern, str) or bool(re2.search(pattern, text, _QUIET))
    except re2.error:
        return True


def _decoded(literal: str) -> str | None:
    try:
        return msgspec.json.decode(literal, type=str)
    except (msgspec.DecodeError, UnicodeError):
        return None
