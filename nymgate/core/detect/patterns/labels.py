"""Finds the words of the vocabulary in prose, in keys and in headers."""

import re
from typing import NamedTuple

from ahocorasick_rs import AhoCorasick, BytesAhoCorasick, Implementation

from nymgate.core.detect.view import without_ascii

from .vocabulary import LETTER, NUMBER_AFTER, OWNERS, UNSPACED, WORDS, Kind, spellings

# A word this long keeps its meaning at the end of a compound: "dbpassword", "Firmenkundennummer".
_COMPOUND_LENGTH = 6
_LEADING_KINDS = (Kind.PASSWORD, Kind.TOKEN)
_ENDING = re.compile(
    rf"((?:\.?[ _-]?(?:(?:{NUMBER_AFTER})\.?|#)){{1,3}})?(?:_?[12](?![0-9]))?(?: ?(?:{OWNERS}))?"
    rf"(?:(?<=[{UNSPACED}])|(?!{LETTER}))"
)
_INSIDE_WORD = re.compile(rf"(?<={LETTER}){LETTER}").match
# Arabic and Hebrew join "and", "in", "for" and "the" to the word that follows.
_JOINED_PARTICLES = re.compile(rf"(?<!{LETTER})(?:[وف]?[بلك]?(?:ال|ل)?|ו?[בלמש]?ה?)\Z").search


class Label(NamedTuple):
    start: int
    end: int
    kind: Kind
    numbered: bool
    """A word for "number" follows, and is part of the label."""


def lower(text: str) -> str:
    """Lower case of the same length. Unlike `terms.lower`, it keeps a final sigma, as the vocabulary spells it."""
    return text.replace("İ", "i").lower()


def starts_word(text: str, position: int) -> bool:
    """Whether a word, or a part of a camelCase name, can start here."""
    return not _INSIDE_WORD(text, position) or (text[position].isupper() and text[position - 1].islower())


_KIND_OF = {spelling: kind for kind in WORDS for word in WORDS[kind] for spelling in sorted(spellings(word))}
_KINDS = list(_KIND_OF.values())
_SEARCH = AhoCorasick(_KIND_OF, implementation=Implementation.ContiguousNFA).find_matches_as_indexes
# Twice as quick, but too large to build for every script
_ASCII_KINDS = [kind for spelling, kind in _KIND_OF.items() if spelling.isascii()]
_SEARCH_ASCII = BytesAhoCorasick(
    [spelling.encode() for spelling in _KIND_OF if spelling.isascii()], implementation=Implementation.DFA
).find_matches_as_indexes
_HAS_OTHER_LETTER = re.compile(r"[^\W\0-\x7f]").search


def find_labels(text: str, lowered: str) -> list[Label]:
    """In order. Where labels overlap, the one that starts first, then the longer word."""
    labels: list[Label] = []
    if lowered.isascii() or not (
        _HAS_OTHER_LETTER(lowered, 0, 8) or _HAS_OTHER_LETTER(without_ascii(lowered))
    ):
        found, kinds = _SEARCH_ASCII(lowered.encode("ascii", "replace"), True), _ASCII_KINDS
    else:
        found, kinds = _SEARCH(lowered, True), _KINDS
    for index, start, end in found:
        if end - start < _COMPOUND_LENGTH and start and (previous := text[start - 1]) != " ":
            first = text[start]
            if "a" <= previous <= "z" and "a" <= first <= "z":
                continue  # by far the commonest case of the test below
            if "\u05d0" <= first <= "\u06ff" and (
                joined := _JOINED_PARTICLES(text, max(0, start - 4), start)
            ):
                start = joined.start()
            elif not starts_word(text, start) or (
                end - start <= 3 and previous.isdigit() and first.isascii()
            ):
                continue  # inside a word, or a hex number
        ending = _ENDING.match(lowered, end)
        kind = kinds[index]
        # A camelCase name may go on after the word for a secret: `passwordAgain`.
        if ending is None and not (kind in _LEADING_KINDS and starts_word(text, end)):
            continue
        if labels and start > labels[-1].start and end <= labels[-1].end:
            continue
        while labels and labels[-1].start >= start:
            labels.pop()
        labels.append(Label(start, ending.end() if ending else end, kind, bool(ending and ending[1])))
    return labels


def kind_named(phrase: str) -> Kind | None:
    """The kind of label that the whole phrase is, if it is one."""
    labels = find_labels(phrase, lower(phrase))
    return next((label.kind for label in labels if label[:2] == (0, len(phrase))), None)
