"""Finds an exchange's own placeholders in a text."""

import re
from collections.abc import Callable, Iterator
from collections.abc import Mapping as Lookup
from typing import NamedTuple

from .mapping import Entry
from .marks import mark_at, marked_entry, may_become_mark, takes_marks
from .parts import ESCAPED_BRACKET
from .shapes import ANY, NAME

LONGEST_BACKSLASH_RUN = 64

_plain_or_escaped = re.compile(rf"{ANY.pattern}|\\{ESCAPED_BRACKET}({NAME}>)")


class Occurrence(NamedTuple):
    start: int
    end: int
    # None where the text so far does not tell what this is.
    entry: Entry | None
    # How many stand before an escaped opening bracket; 0 for a plain one.
    backslashes: int = 0
    # For an altered placeholder: how its brackets were encoded, and what the model added inside them.
    encode: Callable[[str], str] = str
    ending: str = ""


def occurrences(
    text: str, entries: Lookup[str, Entry], position: int = 0, *, marks: bool = True, is_final: bool = True
) -> Iterator[Occurrence]:
    """Those that are written exactly, each with its mark."""
    search = (_plain_or_escaped if ESCAPED_BRACKET in text else ANY).search
    while found := search(text, position):
        start, end = found.span()
        entry = entries.get(f"<{found[1]}" if found.lastindex else found[0])
        if entry is None or (found.lastindex and not entry.spelling):
            # A closing # may open the next one.
            position = end - 1
            continue
        backslashes = 0
        if found.lastindex:
            before = text[max(position, start + 1 - LONGEST_BACKSLASH_RUN) : start + 1]
            backslashes = len(before) - len(before.rstrip("\\"))
            start -= backslashes - 1
        if marks and takes_marks(entry):
            if not is_final and may_become_mark(text, end):
                yield Occurrence(start, len(text), None)
                return
            if mark := mark_at(text, end):
                entry, end = marked_entry(entry, mark["form"], mark["number"], entries), mark.end()
        yield Occurrence(start, end, entry, backslashes)
        position = end
