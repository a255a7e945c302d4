"""Cuts a long text into pieces that can be scanned, and cached, one by one.

A piece must give the same spans as the whole does there. So it reads a margin on either side, it is given the
header of a table that it begins in, and no cut falls inside what has to be read whole, such as a key or base64.
A very long stretch of base64 is decoded here instead, and its text is cut in the same way.
"""

import base64
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from typing import NamedTuple

from .base64_runs import hidden_whole
from .patterns.rule import Text
from .patterns.secrets.key_blocks import key_blocks
from .patterns.secrets.kubernetes import secret_data
from .patterns.tables import find_tables
from .patterns.tables.table import Table
from .reading import Reading
from .span import Span
from .view import Range, View, united

# Lengths count the characters of the text as it is read, as the detectors' reach does.
PIECE_LENGTH = 32_000
MARGIN = 2_048
_LONGEST_EXTENSION = 8_000
_LONGEST_ENCODED = 256_000
# Takes the place of such a stretch after its first characters, where a label or a prefix may make it a secret.
_BLOB, _KEPT_OF_ENCODED = base64.b64encode(b"\x86\x48\xa7" * 60).decode(), 16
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
    _place: Callable[[list[Span]], list[Span]] | None = None
    """For a piece that was made from another: takes its spans on to the text that the other was cut from."""

    def adopt(self, spans: Iterable[Span]) -> list[Span]:
        """Of the spans found in `text`, those that this piece answers for, as spans of the whole."""
        if self._end is None:
            return self._place(list(spans)) if self._place else list(spans)
        adopted = []
        for start, end, entity_type, score in spans:
            if self._start <= start < self._end:
                cut_short = end >= len(self.text) - _TRAILING_PUNCTUATION
                whole_end = self._token_end if self._token_end and cut_short else end + self._shift
                adopted.append(Span(start + self._shift, whole_end, entity_type, score))
        return adopted


class Bounds(NamedTuple):
    """Where a piece stands in the whole. It reads from `left` to `right`, and answers for `start` to `end`."""

    lead_in: str
    """Made-up lines that tell the piece which layout it begins in."""
    header: Range
    blank_row: str
    """Stands in for the table's first row, which may be huge."""
    left: int
    start: int
    end: int
    right: int
    token_end: int | None
    closing: str
    """Names the columns of a table that has them after its rows."""

    def piece_of(self, text: str) -> Piece:
        header = self.lead_in + text[slice(*self.header)] + self.blank_row
        shift = self.left - len(header)
        read = header + text[self.left : self.right] + self.closing
        return Piece(read, shift, self.start - shift, self.end - shift, self.token_end)


def find_bounds(text: str) -> list[Bounds]:
    """Empty for a text that is one piece. Cuts count from the start, so a growing text keeps its earlier pieces."""
    reading = Reading(text)
    return list(_Cutter(reading).bounds()) if len(reading.text) > PIECE_LENGTH else []


def split(text: str, bounds_of: Callable[[str], list[Bounds]] = find_bounds) -> list[Piece]:
    bounds = bounds_of(text) if len(text) > PIECE_LENGTH + 2 * MARGIN else []
    if not bounds:
        return [Piece(text)]
    return [part for each in bounds for part in _decoded(each.piece_of(text), bounds_of)]


def _decoded(piece: Piece, bounds_of: Callable[[str], list[Bounds]]) -> Iterator[Piece]:
    """The piece without its very long stretches of base64, and the pieces of the texts that they hold."""
    if len(piece.text) <= _LONGEST_ENCODED:
        yield piece
        return
    reading = Reading(piece.text)
    sent, seen, position = [], [], 0
    for run in reading.decoded_runs:
        if run.decoded and run.end - run.start > _LONGEST_ENCODED:
            start, end = reading.view.original(run.start, run.end)
            sent += [piece.text[position:start], piece.text[start:end]]
            seen += [sent[-2], reading.text[run.start : run.start + _KEPT_OF_ENCODED] + _BLOB]
            position = end
            for inner in split(run.decoded, bounds_of):
                yield Piece(inner.text, _place=partial(_over_all_of, (start, end), inner, piece))
    rest = piece.text[position:]
    view = View("".join(seen) + rest, [*sent, rest], [*seen, rest])
    yield Piece(view.text, _place=lambda spans: piece.adopt(view.spans_in_original(spans)))


def _over_all_of(encoded: Range, inner: Piece, outer: Piece, spans: list[Span]) -> list[Span]:
    return outer.adopt(hidden_whole([encoded], inner.adopt(spans)))


class _Cutter:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._text = text = reading.text
        self._tables = sorted(find_tables(Text(reading.for_patterns())), key=lambda table: table.header)
        closings = [(table.rows[-1][1], table.closed_at) for table in self._tables if table.closing]
        self._uncut = united(
            [*reading.encoded, *closings, *key_blocks(text), *(secret_data(text) if "Secret" in text else ())]
        )
        self._token_end = 0

    def bounds(self) -> Iterator[Bounds]:
        end = 0
        while (start := end) < len(self._text):
            end = min(start - start % PIECE_LENGTH + PIECE_LENGTH, len(self._text))
            end = self._next_cut(end)
            left, header, blank_row = self._left_edge(start)
            right, token_end = self._right_edge(end)
            closing = ""
            if (table := self._table_at(end - 1)) and table.closing:
                right, token_end, closing = end, 0, table.closing
            yield Bounds(
                self._lead_in(header, left),
                header,
                blank_row,
                self._sent(left),
                self._sent(start),
                self._sent(end),
                self._sent(right),
                self._sent(token_end) if token_end > right else None,
                closing,
            )

    def _sent(self, position: int) -> int:
        """A line's layout stays with its line."""
        if position >= len(self._text):
            return len(self._reading.sent)
        return self._reading.view.original(position - 1, position)[1] if position else 0

    def _next_cut(self, position: int) -> int:
        """The first place from here on that is neither inside a table's row nor inside what must stay whole."""
        while True:
            table = self._table_at(position)
            ends = (
                _end_of_range_around(self._uncut, position),
                _end_of_range_around(table.rows if table else [], position),
            )
            if max(ends) == position:
                return position
            position = max(ends)

    def _lead_in(self, header: Range, left: int) -> str:
        first = header[0] if header[1] else self._sent(left)
        lines = "".join(
            each.text for each in reversed(self._reading.lead_ins) if each.start <= first < each.end
        )
        # In a diff, half a line needs a mark of its own.
        return f"{lines} " if lines and not header[1] and self._text[left - 1] != "\n" else lines

    def _left_edge(self, start: int) -> tuple[int, Range, str]:
        """Where the piece begins, and the head of the table that it begins in."""
        left = max(0, start - MARGIN)
        table = self._table_at(left)
        if table is None:
            # A line cut in half has lost its layout, and a word cut in half reads as another word.
            line = self._text.rfind("\n", max(0, left - MARGIN), left) + 1
            return line or max(self._text.rfind(" ", max(0, left - 64), left), max(0, left - 64)), (0, 0), ""
        if left < table.rows[0][1]:
            return min(left, table.header[0]), (0, 0), ""
        row_start = table.rows[bisect_right(table.rows, left, key=itemgetter(0)) - 1][0]
        start, end = table.header
        if self._text[end - 1] != "\n":
            return row_start, (self._sent(start), self._sent(end)), table.blank_row
        # The blank row takes the first row's layout, and its line break is escaped as the header's is.
        original = self._reading.view.original
        line_break = self._reading.sent[slice(*original(end - 1, end))]
        return (
            row_start,
            (self._sent(start), original(end, end)[0]),
            table.blank_row.replace("\n", line_break),
        )

    def _right_edge(self, end: int) -> tuple[int, int]:
        """Where the piece ends, and where the token at that place does."""
        text = self._text
        right = min(end + MARGIN, len(text))
        if right > self._token_end or not self._token_end:
            self._token_end = _TOKEN.match(text, right).end()  # type: ignore[union-attr]
        if self._token_end - right <= _LONGEST_EXTENSION:
            return min(self._token_end + 1, len(text)), 0
        return right + _LONGEST_EXTENSION, self._token_end

    def _table_at(self, position: int) -> Table | None:
        index = bisect_right(self._tables, position, key=lambda table: table.header[0]) - 1
        return self._tables[index] if index >= 0 and position < self._tables[index].rows[-1][1] else None


def _end_of_range_around(ranges: list[Range], position: int) -> int:
    index = bisect_left(ranges, position, key=itemgetter(0)) - 1
    return max(position, ranges[index][1]) if index >= 0 else position
