"""Finds an exchange's own placeholders in a text."""

import re
from collections.abc import Iterator
from collections.abc import Mapping as Lookup
from typing import NamedTuple

from .mapping import Entry
from .parts import ESCAPED_BRACKET
from .shapes import ANY, NAME

LONGEST_BACKSLASH_RUN = 64

_plain_or_escaped = re.compile(rf"{ANY.pattern}|\\{ESCAPED_BRACKET}({NAME}>)")


class Occurrence(NamedTuple):
    start: int
    end: int
    entry: Entry
    # How many stand before an escaped opening bracket; 0 for a plain one.
    backslashes: int


def occurrences(text: str, entries: Lookup[str, Entry]) -> Iterator[Occurrence]:
    search = (_plain_or_escaped if ESCAPED_BRACKET in text else ANY).search
    position = 0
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
        yield Occurrence(start, end, entry, backslashes)
        position = end
