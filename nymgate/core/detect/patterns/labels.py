"""Finds the words of the vocabulary in prose, in keys and in headers."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from ahocorasick_rs import AhoCorasick, Implementation

from .vocabulary import NUMBER_AFTER, WORDS, Kind

# A word this long keeps its meaning at the end of a compound: "dbpassword", "Firmenkundennummer".
_COMPOUND_LENGTH = 6
_LEADING_KINDS = (Kind.PASSWORD, Kind.TOKEN)
_UNSPACED_SCRIPTS = "\u0e00"
_LETTER = r"[^\W\d_\u0e00-\U0010ffff]"
_ENDING = re.compile(rf"((?:\.?[ _-]?(?:(?:{NUMBER_AFTER})\.?|#)){{1,3}})?(?:_?[12](?![0-9]))?(?!{_LETTER})")


class Label(NamedTuple):
    start: int
    end: int
    kind: Kind
    numbered: bool
    """A word for "number" follows, and is part of the label."""


def lower(text: str) -> str:
    """Lower case of the same length."""
    return text.replace("İ", "i").lower()


def spellings(phrase: str) -> set[str]:
    bare = "".join(c for c in unicodedata.normalize("NFD", phrase) if not "\u0300" <= c <= "\u036f")
    forms = {phrase, unicodedata.normalize("NFC", bare).replace("ł", "l")}
    forms.add(phrase.replace("ü", "ue").replace("ö", "oe").replace("ä", "ae"))
    return {form.replace(" ", gap) for form in forms for gap in (" ", "_", "-", "")}


def starts_word(text: str, position: int) -> bool:
    """Whether a word, or a part of a camelCase name, can start here."""
    if position == 0 or position >= len(text):
        return True
    previous, first = text[position - 1], text[position]
    if not (previous.isalpha() and first.isalpha()) or max(previous, first) >= _UNSPACED_SCRIPTS:
        return True
    return first.isupper() and previous.islower()


def _entries() -> Iterator[tuple[str, Kind]]:
    for kind, words in WORDS.items():
        for phrase in words.split(","):
            for spelling in sorted(spellings(phrase.strip())):
                yield spelling, kind


_KIND_OF = dict(_entries())
_KINDS = list(_KIND_OF.values())
_SEARCH = AhoCorasick(_KIND_OF, implementation=Implementation.DFA).find_matches_as_indexes


def find_labels(text: str, lowered: str) -> list[Label]:
    """In order. Where labels overlap, the one whose word ends last and starts first."""
    labels: list[Label] = []
    word_end = 0
    for index, start, end in _SEARCH(lowered, True):
        ending = _ENDING.match(lowered, end)
        kind = _KINDS[index]
        # A camelCase name may go on after the word for a secret: `passwordAgain`.
        if ending is None and not (kind in _LEADING_KINDS and starts_word(text, end)):
            continue
        if end - start < _COMPOUND_LENGTH and not starts_word(text, start):
            continue
        if end - start <= 3 and start and lowered[start - 1].isdigit():
            continue  # letters in a hex number
        if end == word_end and start >= labels[-1].start:
            continue
        while labels and labels[-1].start >= start:
            labels.pop()
        word_end = end
        labels.append(Label(start, ending.end() if ending else end, kind, bool(ending and ending[1])))
    return labels
