"""The mark after a person's placeholder that says which form of the name it stands for.

`<PERSON_K7QX2MHA>.first` is the first name and `.last` the surname. `.full` is the whole name. A number tells further
spellings of one form apart: if `.last` is "Keller", `.last2` may be "KELLER". The spellings that a request holds are
entries of its mapping. Any other form is worked out from the whole name.
"""

import re
from collections.abc import Mapping as Lookup
from itertools import count
from typing import Literal

import regex
from msgspec.structs import replace

from .mapping import Entry
from .names import read_name

Form = Literal["first", "last", "full"]

MARK = r"\.(?P<form>first|last|full)(?P<number>[0-9]{0,6})(?:_?[Nn]ame)?"
# A mark ends with its word. It may have the ending of a plural or a genitive.
END_OF_MARK = r"(?=s?(?![A-Za-z0-9]|_[A-Za-z0-9]))"

mark_at = re.compile(MARK + END_OF_MARK).match
looks_like_mark = re.compile(r"\.(?:first|last|full)").match
would_join_a_mark = re.compile(r"[A-Za-z0-9_]").match
_unfinished = regex.compile(MARK + "s?_?").fullmatch


def takes_marks(entry: Entry) -> bool:
    return entry.entity_type == "PERSON" and entry.placeholder[0] == "<" and entry.placeholder[-1] == ">"


def unmarked(placeholder: str) -> str:
    return placeholder.partition(".")[0]


def may_become_mark(text: str, start: int) -> bool:
    """Whether more text could change what mark stands at `start`."""
    return bool(_unfinished(text, start, partial=True))


def marked_entry(person: Entry, form: str, number: str, entries: Lookup[str, Entry]) -> Entry:
    """What a mark stands for."""
    placeholder = f"{person.placeholder}.{form}{number}"
    return entries.get(placeholder) or _with_value(person, placeholder, _usual_spelling(person, form))


class Marker:
    """Gives each spelling of a person's name its mark, and adds it to `entries`."""

    def __init__(self, entries: dict[str, Entry]) -> None:
        self._entries = entries
        # An earlier turn may have given some marks already.
        self._marked = {(unmarked(key), each.value): each for key, each in entries.items() if "." in key}
        self._numbers: dict[tuple[str, str], count[int]] = {}

    def entry(self, person: Entry, form: Form, value: str) -> Entry:
        entry = self._marked.get((person.placeholder, value))
        if entry is None:
            placeholder = f"{person.placeholder}.{form}"
            if value != _usual_spelling(person, form):
                numbers = self._numbers.setdefault((person.placeholder, form), count(2))
                numbered = (f"{placeholder}{number}" for number in numbers)
                placeholder = next(each for each in numbered if each not in self._entries)
            entry = self._entries.setdefault(placeholder, _with_value(person, placeholder, value))
            self._marked[person.placeholder, value] = entry
        return entry


def _usual_spelling(person: Entry, form: str) -> str:
    if form == "full":
        return person.value
    name = read_name(person.value)
    return name.first if form == "first" else name.last


def _with_value(person: Entry, placeholder: str, value: str) -> Entry:
    if value == person.value:
        return replace(person, placeholder=placeholder)
    return replace(person, placeholder=placeholder, value=value, wholes=(), spelling="")
