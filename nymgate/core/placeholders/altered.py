"""Finds the placeholders that a model has altered, by their keyed codes.

A code has 40 bits, so it names its value for certain, whatever became of the rest. Reading starts at a code of this
exchange. To its left must be the type (the head), unless the code stands alone and in capitals. To its right may be a
mark, an ending and the closing bracket (the tail). Numbered placeholders have no such code, and are never read.
"""

import html
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from collections.abc import Mapping as Lookup
from functools import cached_property, lru_cache, partial
from urllib.parse import quote

import regex

from .mapping import Entry
from .marks import END_OF_MARK, MARK, mark_at, marked_entry, takes_marks
from .occurrences import Occurrence
from .shapes import CODE_LENGTH

# How many characters before a text decide whether a word starts there.
CONTEXT = 3
_LONGEST_HEAD = 160

_NEW_WORD = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%5[fF]))"
_ESCAPE = r"\\{0,8}"
_OPENING = rf"{_ESCAPE}(?:<|(?<=\\)u003[cC])|&(?:lt|#60|#x3[cC]);|%3[cC]|＜"
_CLOSING = rf"{_ESCAPE}(?:>|(?<=\\)u003[eE])|&(?:gt|#62|#x3[eE]);|%3[eE]|＞|{_ESCAPE}\]"
# After a word or a bracket, a square bracket indexes something.
_SQUARE = rf"(?:(?<![\w\])])|(?<=\\[nrt])){_ESCAPE}\["
_UNDERSCORE = rf"(?:>?{_ESCAPE}_|%5[fF])"
_INNER_MARK = r"[._](?P<inner>(?i:first|last|full))(?P<inner_number>[0-9]{0,6})(?i:_?name)?"
_ENDING = r"(?P<ending>['’]?[a-z]{1,6}|['’]S|)"

_code_of = re.compile(rf"<\w+_([A-Z2-7]{{{CODE_LENGTH},}})>").fullmatch
_WORD_START = re.compile(rf"{_NEW_WORD}(?=([A-Za-z2-7]{{{CODE_LENGTH}}}))")
_last_word = re.compile(rf"{_NEW_WORD}(?=([A-Za-z2-7]{{1,{CODE_LENGTH - 1}}})\Z)").finditer
_closed_tail = re.compile(rf"(?:{_INNER_MARK})?{_ENDING} ?(?P<closing>{_CLOSING})").match
# `PERSON_K7QX2MHA_EMAIL` and a code that goes on are something else, which the model made up.
_open_tail = re.compile(rf"(?:{MARK}{END_OF_MARK})?(?=[a-z]{{0,6}}(?![A-Za-z0-9]|\\*_[A-Z0-9]))").match
_unfinished_tail = regex.compile(
    rf"(?:{_INNER_MARK})?{_ENDING}(?:\\*_| ?(?:{_CLOSING})(?:{MARK}s?_?)?)?"
).fullmatch
_is_markdown_link = re.compile(r"[(\[:]").match
_ENCODINGS: dict[str, Callable[[str], str]] = {
    "%": partial(quote, safe=""),
    "&": partial(html.escape, quote=False),
}


class AlteredPlaceholders:
    def __init__(self, entries: Lookup[str, Entry]) -> None:
        self._entries = entries
        by_code: dict[str, Entry | None] = {}
        for placeholder, entry in entries.items():
            if found := _code_of(placeholder):
                # A longer code was made because its start was taken.
                code = found[1][:CODE_LENGTH]
                by_code[code] = None if code in by_code or code != found[1] else entry
        self._by_code = {code: entry for code, entry in by_code.items() if entry}

    def __contains__(self, code: str) -> bool:
        return code.upper() in self._by_code

    @cached_property
    def may_begin_in(self) -> Callable[[str], object]:
        """A quick first test, which most deltas of a stream fail."""
        return _quick_test(self._types)

    def count_codes(self, text: str, new_from: int) -> int:
        """How many of this exchange's codes end after `new_from`."""
        start = max(0, new_from - CODE_LENGTH + 1)
        return sum(map(self.__contains__, _WORD_START.findall(text, start))) if self._by_code else 0

    def find(self, text: str, start: int, end: int, *, is_final: bool) -> Iterator[Occurrence]:
        """In `text[start:end]`. Unless that `is_final`, the last may be an unfinished one, which has no entry."""
        if not self._by_code:
            return
        for word in _WORD_START.finditer(text, start, end):
            entry = self._by_code.get(word[1].upper())
            if entry is None or word.start() < start:
                continue
            head = self._head(text, start, word.start())
            if not head and not _stands_alone(text, word):
                continue
            if not is_final and _may_go_on(text, word.end(1), entry):
                yield Occurrence((head or word).start(), end, None)
                return
            if found := self._read(text, head, word, end, entry):
                yield found
                start = found.end
        if not is_final and (unfinished := self._unfinished_start(text, start)) < end:
            yield Occurrence(unfinished, end, None)

    def _read(
        self, text: str, head: regex.Match[str] | None, word: re.Match[str], limit: int, entry: Entry
    ) -> Occurrence | None:
        opening = (head and head["opening"]) or ""
        closed = _closed_tail(text, word.end(1), limit) if opening else None
        if head and closed and _are_a_pair(text, opening, closed):
            outer = mark_at(text, closed.end(), limit) if takes_marks(entry) and not closed["inner"] else None
            mark = outer.group("form", "number") if outer else closed.group("inner", "inner_number")
            backslashes = _backslashes(opening, closed["closing"])
            start = head.start() + opening.count("\\") - backslashes
            found = Occurrence(start, (outer or closed).end(), entry, backslashes if "u" in opening else 0)
            found = found._replace(encode=_ENCODINGS.get(opening[0], str), ending=closed["ending"])
        else:
            tail = _open_tail(text, word.end(1), limit)
            if not tail or (
                head
                and head["other_type"] is not None
                and (head["other_type"] or not _stands_alone(text, word))
            ):
                return None
            mark = tail.group("form", "number") if takes_marks(entry) else (None, None)
            start = head.start() if head else word.start()
            # A lone `<` is left over from the placeholder, unless it compares something with it.
            if opening != "<" or text[start - 1 : start].isalnum():
                start += len(opening)
            found = Occurrence(start, tail.end() if mark[0] else word.end(1), entry)
        if not mark[0]:
            return found
        if not takes_marks(entry):
            return None
        return found._replace(entry=marked_entry(entry, mark[0].lower(), mark[1], self._entries))

    def _head(self, text: str, start: int, code_start: int) -> regex.Match[str] | None:
        return self._heads[0].search(text, max(start, code_start - _LONGEST_HEAD), code_start)

    def _unfinished_start(self, text: str, start: int) -> int:
        """Where an ending starts that could still become a head and a code; otherwise the end of the text."""
        unfinished = self._heads[1].search(text, max(start, len(text) - _LONGEST_HEAD), partial=True)
        earliest = unfinished.start() if unfinished and unfinished.partial else len(text)
        for word in _last_word(text, max(start, len(text) - CODE_LENGTH)):
            begun = word[1].upper()
            index = bisect_left(self._sorted_codes, begun)
            if index < len(self._sorted_codes) and self._sorted_codes[index].startswith(begun):
                if head := self._head(text, start, word.start()):
                    earliest = min(earliest, head.start())
                elif _stands_alone(text, word):
                    earliest = min(earliest, word.start())
        return earliest

    @cached_property
    def _sorted_codes(self) -> list[str]:
        return sorted(self._by_code)

    @cached_property
    def _heads(self) -> tuple[regex.Pattern[str], regex.Pattern[str]]:
        return _head_patterns(self._types)

    @cached_property
    def _types(self) -> frozenset[str]:
        return frozenset(entry.entity_type for entry in self._by_code.values())


@lru_cache(maxsize=256)
def _quick_test(entity_types: frozenset[str]) -> Callable[[str], object]:
    """Finds a bracket or an underscore in any spelling, a code alone, or the start of a code or a type at the end."""
    words = (name.partition("_")[0] for name in entity_types)
    starts = "|".join(sorted({word[:end] for word in words for end in range(1, len(word) + 1)}))
    return re.compile(
        rf"[<＜&%\[\\_]|[A-Z2-7](?:\Z|[A-Z2-7]{{{CODE_LENGTH - 1}}})|(?<![a-z])(?i:{starts})>?\Z"
    ).search


@lru_cache(maxsize=256)
def _head_patterns(entity_types: frozenset[str]) -> tuple[regex.Pattern[str], regex.Pattern[str]]:
    """One matches a head at the end of a text. The other is for partial matches, and so can never be completed."""
    types = "(?i:{})".format("|".join(name.replace("_", _UNDERSCORE) for name in sorted(entity_types)))
    head = (
        rf"(?:(?P<opening>(?:{_OPENING}|{_SQUARE}) ?){types}(?:{_UNDERSCORE}|[ -])"
        # Within angle brackets the type may be shortened, translated or left out.
        rf"|(?P<opening>{_OPENING})(?P<other_type>(?:\p{{Lu}}{{1,24}}{_UNDERSCORE}){{0,4}})"
        rf"|{_NEW_WORD}{types}{_UNDERSCORE})"
    )
    return regex.compile(head + r"\Z"), regex.compile(head + "\U0010ffff")


def _stands_alone(text: str, word: re.Match[str]) -> bool:
    return word[1] == word[1].upper() and not text.endswith(("_", "%5F", "%5f"), 0, word.start())


def _may_go_on(text: str, code_end: int, entry: Entry) -> bool:
    """Whether more text could change how the tail is read."""
    closed = _closed_tail(text, code_end)
    if closed and not takes_marks(entry) and not closed["closing"].endswith("]"):
        return False
    return bool(_unfinished_tail(text, code_end, partial=True))


def _are_a_pair(text: str, opening: str, closed: re.Match[str]) -> bool:
    """Square brackets that belong to a link stay."""
    if "[" in opening:
        return closed["closing"].endswith("]") and not _is_markdown_link(text, closed.end())
    return not closed["closing"].endswith("]")


def _backslashes(opening: str, closing: str) -> int:
    """How many before the opening bracket escape it. Others belong to the text, as in a Windows path."""
    before, after = opening.count("\\"), closing.count("\\")
    return min(before, after) if after or "u" not in opening else before
