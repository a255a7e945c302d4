"""The values that a stream has hidden so far, each with the words around it.

A sanitizer sees a stream piece by piece. Shown "the password is X" again beside a later piece, it hides X there too,
as it would in a buffered answer.
"""

import re
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from .changes import Change

_AROUND_VALUE = 48
_LONGEST_VALUE = 400
_SHOWN = 32
_MAX_CLUES = 4096
_LONGEST_SEARCHED = 4096

_words = re.compile(r"[^\W_]{3,}").findall


class Reminder(NamedTuple):
    value: str
    in_context: str


def reminders_in(text: str, changes: Iterable[Change]) -> list[Reminder]:
    return [
        Reminder(text[start:end], text[max(start - _AROUND_VALUE, 0) : end + _AROUND_VALUE])
        for start, end, _, _ in changes
        if 0 < end - start < _LONGEST_VALUE
    ]


class Reminders:
    """A value keeps its first context, which is where it had its label."""

    def __init__(self) -> None:
        self._latest: dict[str, str] = {}
        # A clue is a value or one of its words, in lower case.
        self._by_clue: dict[str, str] = {}

    def add(self, reminders: Iterable[Reminder]) -> None:
        for value, in_context in reminders:
            whole = value.casefold()
            for clue in (whole, *_words(whole)):
                self._by_clue.setdefault(clue, in_context)
            self._latest.setdefault(whole, self._by_clue[whole])
        for kept, most in ((self._latest, _SHOWN), (self._by_clue, _MAX_CLUES)):
            for oldest in list(islice(kept, max(len(kept) - most, 0))):
                del kept[oldest]

    def for_text(self, text: str) -> list[str]:
        """The contexts of the values that share a word with the text."""
        folded = text.casefold()
        # Searching a long text for each clue would hold up other streams.
        searched = folded if len(folded) <= _LONGEST_SEARCHED else set(_words(folded))
        clues = sorted((clue for clue in self._by_clue if clue in searched), key=len, reverse=True)
        # A longer text has room for more of them.
        return list(dict.fromkeys(self._by_clue[clue] for clue in clues))[: _SHOWN + len(text) // 4]

    def for_window(self, text: str) -> list[str]:
        """As `for_text`, and those of the latest values, which the text may hold in some encoding."""
        return list(dict.fromkeys([*self.for_text(text), *self._latest.values()]))
