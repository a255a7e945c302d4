"""Finds any of many terms as whole words, in one pass and whatever their case or spelling."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable

from ahocorasick_rs import AhoCorasick, Implementation, MatchKind

from .view import View, normalise

# Scripts that set no spaces between words (Thai, kana, Han), and Hangul, which glues particles to names.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_LETTER = rf"[^\W_{UNSPACED}]"
# A DFA searches about twice as fast, but takes four times as long to build.
_LARGEST_DFA = 4_000
# One search lists no more terms than this at one place, each the start of the next.
_MOST_NESTED = 4
_inside_word = re.compile(rf"(?<={_LETTER}){_LETTER}").match


def lower(text: str) -> str:
    """Lower case at unchanged offsets: İ is the one letter that would grow, and Σ depends on its place."""
    return text.replace("İ", "i").lower().replace("ς", "σ")


def fold(term: str) -> str:
    return lower(normalise(term).text).strip()


class Terms:
    def __init__(self, folded: Iterable[str], *, inside_words: Container[str] = ()) -> None:
        """Terms that are `inside_words` are found there too, but a number is not found within a longer one."""
        self._inside_words = inside_words
        self.terms = [term for term in dict.fromkeys(folded) if term]
        self._shallow, self._nested = _by_nesting(self.terms)

    def in_normalised(self, text: str) -> list[tuple[str, int, int]]:
        """Each term with its offsets. Matches may overlap."""
        lowered = lower(text)
        found = self._words(self._shallow, text, lowered)
        for search, longest in self._nested:
            # Listing every match in a run such as `a1a1a1` is quadratic. There the longest stand for the rest.
            covering = longest.automaton.find_matches_as_indexes(lowered)
            if sum(end - start for _, start, end in covering) * search.lengths > _MOST_NESTED * len(text):
                found += [(search.terms[index], start, end) for index, start, end in covering]
            elif covering:
                found += self._words(search, text, lowered)
        return found

    def find(self, text: str) -> list[tuple[str, int, int]]:
        return self.in_view(normalise(text)) if self.terms else []

    def in_view(self, view: View) -> list[tuple[str, int, int]]:
        """As `find`, for a text that has been normalised already."""
        found = self.in_normalised(view.text)
        return found if view.is_unchanged else [(term, *view.original(a, b)) for term, a, b in found]

    def _words(self, search: "_Search", text: str, lowered: str) -> list[tuple[str, int, int]]:
        terms = search.terms
        return [
            (terms[index], start, end)
            for index, start, end in search.automaton.find_matches_as_indexes(lowered, overlapping=True)
            if not (_inside_word(text, end) or _inside_word(text, start))
            or (terms[index] in self._inside_words and not _is_in_a_number(text, start, end))
        ]


def _is_in_a_number(text: str, start: int, end: int) -> bool:
    return text[start:end].isdigit() and (text[start - 1 : start].isdigit() or text[end : end + 1].isdigit())


class _Search:
    def __init__(self, terms: list[str], kind: MatchKind = MatchKind.Standard) -> None:
        self.terms = terms
        lengths = list(map(len, terms))
        # No more terms than this can start at one place.
        self.lengths = len(set(lengths))
        implementation = Implementation.DFA if sum(lengths) <= _LARGEST_DFA else Implementation.ContiguousNFA
        self.automaton = AhoCorasick(terms, kind, store_patterns=False, implementation=implementation)


def _by_nesting(terms: list[str]) -> tuple[_Search, list[tuple[_Search, _Search]]]:
    """A search for most terms. The deeply nested ones get two, for all matches and for the longest."""
    nested: set[str] = set()
    starts: list[str] = []
    for term in sorted(terms):
        while starts and not term.startswith(starts[-1]):
            starts.pop()
        starts.append(term)
        if len(starts) > _MOST_NESTED:
            nested.add(term)
    # In groups of like length, or the search for the longest would read far past each short match.
    groups = defaultdict(list)
    for term in sorted(nested):
        groups[len(term).bit_length()].append(term)
    return _Search([term for term in terms if term not in nested]), [
        (_Search(group), _Search(group, MatchKind.LeftmostLongest)) for group in groups.values()
    ]
