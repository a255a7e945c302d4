"""Cuts a value, and a text that may hold it, into what `memory.py` looks up by digest.

A value is remembered as a *run*: its words, without case, spaces, quotes and escapes. So it is recognised in code too.
A text is searched by its single words first. Only where one is the first word of a run are runs made of the text.

A value may also stand within a word. One that was restored there is remembered with that word. A long secret is found
in any word by its *clue*: five of its characters, which start or end at the edge of a number. So only such places are
looked up, and the clue's entry says where around it the secret would lie.
"""

import re
from collections.abc import Iterator

from msgspec import Struct

from nymgate.core.detect.tagger.words import is_frequent_word
from nymgate.core.detect.terms import UNSPACED, fold, lower
from nymgate.core.document.turns import Reach
from nymgate.core.placeholders.mapping import Entry

from .spread import is_distinctive, terms_of

# A longer value is remembered as overlapping runs of this many words.
_MOST_WORDS = 8
_MOST_PUNCTUATION = 64
_SHORTEST_WITH_CLUE = 8

# Python's \w leaves out the vowel signs of Indic scripts.
_WORD = re.compile(rf"[{UNSPACED}]|(?:[^\W_{UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+")
_ASCII_WORD = re.compile(r"[a-z0-9]+")
# One letter of a command line's option, with its value glued on: `mysql -pSECRET`.
_blank_options = re.compile(r"-(?<!\S-)[a-z](?=\w)").sub
# As in `CUST48213977`. Few words hold a number of this length by chance.
_LONG_NUMBER = re.compile(r"[0-9]{6,}")
_clues = re.compile(r"(?=([0-9][^0-9\s]\S{3}|\S{3}[^0-9\s][0-9]))").findall
_UNQUOTED = r"""[^\s"'`\\]"""
# Only these are searched for clues. A longer stretch is a blob, and would cost thousands of look-ups.
_stretches = re.compile(rf"(?<!{_UNQUOTED}){_UNQUOTED}{{9,256}}+(?!{_UNQUOTED})").findall
_has_digit = re.compile("[0-9]").search
has_letter = re.compile(r"[^\W\d_]").search
_drop_quoting = re.compile(r"""[\s"'`\\]+""").sub

# A text that may be a remembered value, and its offsets.
Place = tuple[str, int, int]


class Trace(Struct, array_like=True, gc=False):
    """Format 1. What is stored about a value."""

    entity_type: str
    is_sure: bool
    # How many marks of punctuation it has before its first word and after its last.
    before: int
    after: int
    # How many characters of its first and last word belong to the text that it was glued to.
    glued_before: int = 0
    glued_after: int = 0


class Words:
    """The words of a text in lower case, of which any may be the first of a run."""

    __slots__ = ("_readings", "words")

    def __init__(self, text: str) -> None:
        self._readings = {text, _blank_options("- ", text)}
        self.words = {word for read in self._readings for word in _word_pattern(read).findall(read)}
        self.words.update(_LONG_NUMBER.findall(text))

    def runs_from(self, firsts: set[str]) -> set[Place]:
        return {place for read in self._readings for place in _candidates(read, firsts)}


def possible_clues(text: str) -> set[str]:
    """Those without a letter are no clue, but are left in: the caller drops them once for all texts."""
    return set(_clues(" ".join(filter(_has_digit, set(_stretches(text))))))


def terms_to_remember(entry: Entry) -> Iterator[tuple[str, str, str]]:
    """Each term, between what it was glued to.

    Not everyday words, and not the parts of a name: a whole tenant would lose every "Anna" for weeks. Nor a frequent
    word of any language that was only perhaps a name.
    """
    before, after = map(lower, entry.glued_to or ("", ""))
    own = fold(entry.value)
    if entry.is_doubtful and entry.entity_type == "PERSON" and not entry.wholes and is_frequent_word(own):
        return
    # A part of a longer value, such as the `260000` in a password's hash, is no PIN.
    for value in entry.wholes if entry.wholes and not is_distinctive(own) else (entry.value, *entry.wholes):
        whole = fold(value)
        for term, reach in terms_of(value, entry.entity_type):
            if reach is not Reach.TURNS and (entry.entity_type == "SECRET" or term == whole):
                yield before if term.startswith(own) else "", term, after if term.endswith(own) else ""


def clue_of(secret: str, run: str) -> str | None:
    """The last, since the keys of one vendor start alike."""
    if len(secret) < _SHORTEST_WITH_CLUE or run not in secret:
        return None
    return next(filter(has_letter, reversed(_clues(run))), None)


def _word_pattern(text: str) -> re.Pattern[str]:
    return _ASCII_WORD if text.isascii() else _WORD


def runs_of_value(before: str, term: str, after: str) -> Iterator[tuple[str, str, tuple[int, int, int, int]]]:
    """The runs of words that a value is remembered as: the first word, the run, and its edges as in `Trace`."""
    text, opens, closes = before + term + after, len(before), len(before + term)
    words = [
        each for each in _word_pattern(text).finditer(text) if opens < each.end() and each.start() < closes
    ]
    last_start = max(0, len(words) - _MOST_WORDS)
    for first in {*range(0, last_start, _MOST_WORDS - 1), last_start} if words else ():
        run = words[first : first + _MOST_WORDS]
        start, end = run[0].start(), run[-1].end()
        leading = _drop_quoting("", text[opens:start]) if first == 0 else ""
        trailing = _drop_quoting("", text[end:closes]) if first == last_start else ""
        edges = len(leading), len(trailing), max(0, opens - start), max(0, end - closes)
        yield run[0][0], _drop_quoting("", text[start:end]), edges


def _candidates(text: str, firsts: set[str]) -> Iterator[Place]:
    """Each run of words that opens with one of `firsts`, and each long number among them."""
    yield from ((each[0], *each.span()) for each in _LONG_NUMBER.finditer(text) if each[0] in firsts)
    words = list(_word_pattern(text).finditer(text))
    for index, first in enumerate(words):
        if first[0] in firsts:
            start = first.start()
            for last in words[index : index + _MOST_WORDS]:
                yield _drop_quoting("", text[start : last.end()]), start, last.end()


def with_punctuation(text: str, start: int, end: int, trace: Trace) -> tuple[int, int]:
    """Takes in the value's outer punctuation, as far as the text has any, and leaves out what it was glued to."""
    before = _punctuation_length(text[max(0, start - _MOST_PUNCTUATION) : start][::-1], trace.before)
    after = _punctuation_length(text[end : end + _MOST_PUNCTUATION], trace.after)
    return start - before + trace.glued_before, end + after - trace.glued_after


def _punctuation_length(text: str, count: int) -> int:
    found = re.match(rf"""(?:["'`\\]*(?:[^\w\s"'`\\]|_)){{0,{count}}}""", text) if count else None
    return found.end() if found else 0
