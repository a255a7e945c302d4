"""One piece of text in a document, and the way to write it back."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any


class Kind(Enum):
    PROSE = auto()  # written by a person or a model: must restore to the very same text
    DATA = auto()  # stays JSON if it is JSON
    JSON = auto()  # is JSON, even if it is broken
    NUMBER = auto()  # becomes a string when hidden
    KEY = auto()
    ID = auto()  # names something at the provider: hidden only where it is a validated value
    SETTING = auto()  # the same, and where it holds a value that is known from elsewhere
    NAME = auto()  # a chat participant: hidden whole, by a placeholder without brackets
    USER_NAME = auto()  # the same, and a person whatever it looks like


@dataclass(slots=True, eq=False)
class Leaf:
    holder: Any
    slot: str | int
    kind: Kind
    text: str
    # What detectors read: the text, after its key where that gives context. Empty for a plain field name.
    scanned: str
    # The most characters that the provider takes in this field, if it has a limit.
    longest: int = 0


def write_back(changes: Iterable[tuple[Leaf, str]]) -> None:
    renames: dict[int, tuple[dict[str, Any], dict[str, str]]] = {}
    for leaf, text in changes:
        if leaf.kind is Kind.KEY:
            renames.setdefault(id(leaf.holder), (leaf.holder, {}))[1][leaf.text] = text
        else:
            leaf.holder[leaf.slot] = text
    for holder, names in renames.values():
        _rename_keys(holder, names)


def _rename_keys(holder: dict[str, Any], names: dict[str, str]) -> None:
    items = list(holder.items())
    holder.clear()
    clashes = 1
    for key, value in items:
        name = wanted = names.get(key, key)
        # Redacted keys can come out equal, and neither value may be lost.
        while name in holder:
            clashes += 1
            name = f"{wanted} ({clashes})"
        holder[name] = value
