"""Cuts a long text into pieces that can be scanned, and cached, one by one."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from .patterns.rule import Text
from .patterns.secrets.formats import KEY_BLOCK_END, KEY_BLOCK_START
from .patterns.tables import Table, find_tables
from .span import Span
from .view import View, normalise

# Lengths count the characters of the normalised text, as the detectors' reach does.
PIECE_LENGTH = 32_000
MARGIN = 2_048
_LONGEST_EXTENSION = 8_000
_LONGEST_KEY_BLOCK = 256_000
_TRAILING_PUNCTUATION = 4
_TOKEN = re.compile(r"""[^\s"'`<>,;]*""")


@dataclass(frozen=True, slots=True)
class Piece:
    text: str
    _shift: int = 0
    """What to add to an offset in `text` for the offset in the whole."""
    _start: int = 0
    _end: int | None = None
    """The piece answers for the spans that start in this range of `text`."""
    _token_end: int | None = None
    """Where, in the whole, the token ends that the end of `text` cuts through."""

    def adopt(self, spans: Iterable[Span]) -> list[Span]:
        """Of the spans found in `text`, those that this piece answers for, as spans of the whole."""
        if self._end is None:
            return list(spans)
        adopted = []
        for start, end, entity_type, score in spans:
            if self._start <= start < self._end:
                cut_short = end >= len(self.text) - _TRAILING_PUNCTUATION
                whole_end = self._token_end if self._token_end and cut_short else end + self._shift
                adopted.append(Span(start + self._shift, whole_end, entity_type, score))
        return adopted


class Bounds(NamedTuple):
    """Where a piece stands in the whole. It reads from `left` to `right`, and answers for `start` to `end`."""

    header: tuple[int, int]
    left: int
    start: int
    end: int
    right: int
    token_end: int | None

    def piece_of(self, text: str) -> Piece:
        header = text[slice(*self.header)]
        shift = self.left - len(header)
        return Piece(
            header + text[self.left : self.right], shift, self.start - shift, self.end - shift, self.token_end
        )


def find_bounds(text: str) -> list[Bounds]:
    """Empty for a text that is one piece. Cuts count from the start, so a growing text keeps its earlier pieces."""
    view = normalise(text)
    return list(_Cutter(text, view).bounds()) if len(view.text) > PIECE_LENGTH else []


def split(text: str, bounds_of: Callable[[str], list[Bounds]] = find_bounds) -> list[Piece]:
    bounds = bounds_of(text) if len(text) > PIECE_LENGTH + 2 * MARGIN else []
    return [each.piece_of(text) for each in bounds] or [Piece(text)]


class _Cutter:
    def __init__(self, original: str, view: View) -> None:
        self._original = original
        self._view = view
        self._text = view.text
        self._tables = sorted(find_tables(Text(view.text)), key=lambda table: table.start)
        self._token_end = 0

    def bounds(self) -> Iterator[Bounds]:
        for start in range(0, len(self._text), PIECE_LENGTH):
            end = min(start + PIECE_LENGTH, len(self._text))
            left, header = self._left_edge(start)
            right, token_end = self._right_edge(start, end)
            yield Bounds(
                header,
                self._sent(left),
                self._sent(start),
                self._sent(end),
                self._sent(right),
                self._sent(token_end) if token_end > right else None,
            )

    def _sent(self, position: int) -> int:
        if position >= len(self._text):
            return len(self._original)
        return self._view.original(position, position)[0] if position else 0

    def _left_edge(self, start: int) -> tuple[int, tuple[int, int]]:
        """Where the piece begins, and the head of the table that it begins in."""
        left = max(0, start - MARGIN)
        table = self._table_at(left)
        if table is None:
            # A word cut in half reads as another word.
            return max(self._text.rfind(" ", max(0, left - 64), left), max(0, left - 64)), (0, 0)
        first_row = table.rows[0]
        if left < first_row.end():
            return table.start, (0, 0)
        header = self._sent(table.start), self._sent(first_row.end())
        return _row_at(table, left).start(), header

    def _right_edge(self, start: int, end: int) -> tuple[int, int]:
        """Where the piece ends, and where the token at that place does."""
        text = self._text
        right = end
        if table := self._table_at(end):
            right = _row_at(table, end).end()
        blocks = list(KEY_BLOCK_START.finditer(text, start, end + 64))
        for block in blocks[-2:]:
            following = KEY_BLOCK_START.search(text, block.end(), block.end() + _LONGEST_KEY_BLOCK)
            limit = following.start() if following else block.end() + _LONGEST_KEY_BLOCK
            closing = KEY_BLOCK_END.search(text, block.end(), limit)
            right = max(right, closing.end() if closing else min(limit, block.end() + PIECE_LENGTH))
        right = min(right + MARGIN, len(text))
        if right > self._token_end or not self._token_end:
            self._token_end = _TOKEN.match(text, right).end()  # type: ignore[union-attr]
        if self._token_end - right <= _LONGEST_EXTENSION:
            return min(self._token_end + 1, len(text)), 0
        return right + _LONGEST_EXTENSION, self._token_end

    def _table_at(self, position: int) -> Table | None:
        index = bisect_right(self._tables, position, key=lambda table: table.start) - 1
        return self._tables[index] if index >= 0 and position < self._tables[index].rows[-1].end() else None


def _row_at(table: Table, position: int) -> re.Match[str]:
    return table.rows[max(0, bisect_right(table.rows, position, key=lambda row: row.start()) - 1)]
