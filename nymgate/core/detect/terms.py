"""Finds any of many terms as whole words, in one pass and whatever their case or spelling."""

import re
from collections.abc import Container, Iterable

from ahocorasick_rs import AhoCorasick, Implementation

from .view import normalise

# Scripts that set no spaces between words (Thai, kana, Han), and Hangul, which glues particles to names.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_LETTER = rf"[^\W_{UNSPACED}]"
# A DFA searches about twice as fast, but takes four times as long to build.
_LARGEST_DFA = 4_000
_inside_word = re.compile(rf"(?<={_LETTER}){_LETTER}").match


def lower(text: str) -> str:
    """Lower case at unchanged offsets: İ is the one letter that would grow, and Σ depends on its place."""
    return text.replace("İ", "i").lower().replace("ς", "σ")


def fold(term: str) -> str:
    return lower(normalise(term).text).strip()


class Terms:
    def __init__(self, folded: Iterable[str], *, inside_words: Container[str] = ()) -> None:
        """Terms that are `inside_words` are found there too."""
        self._inside_words = inside_words
        self.terms = [term for term in dict.fromkeys(folded) if term]
        small = sum(map(len, self.terms)) <= _LARGEST_DFA
        implementation = Implementation.DFA if small else Implementation.ContiguousNFA
        self._automaton = AhoCorasick(self.terms, store_patterns=False, implementation=implementation)

    def in_normalised(self, text: str) -> list[tuple[str, int, int]]:
        """Each term with its offsets. Matches may overlap."""
        return [
            (self.terms[index], start, end)
            for index, start, end in self._automaton.find_matches_as_indexes(lower(text), overlapping=True)
            if not (_inside_word(text, end) or _inside_word(text, start))
            or self.terms[index] in self._inside_words
        ]

    def find(self, text: str) -> list[tuple[str, int, int]]:
        if not self.terms:
            return []
        view = normalise(text)
        found = self.in_normalised(view.text)
        return found if view.is_unchanged else [(term, *view.original(a, b)) for term, a, b in found]
