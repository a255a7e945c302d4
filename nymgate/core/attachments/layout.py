"""Puts pieces of text that have a place on a page into reading order, for PDFs and for OCR alike.

Detectors rely on what stands beside a value. So a table's row stays one line, with tabs between its cells; columns of
prose are read one after the other; and a paragraph's wrapped lines are joined, since a wrap can fall inside a value.
"""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise
from operator import attrgetter
from statistics import median

from msgspec import Struct

# Distances are in heights of a line.
CELL_GAP = 0.9
_WORD_GAP = 0.12
_PARAGRAPH_GAP = 0.9
# A line of prose is at least this many heights long, and a column has at least this many lines.
_PROSE_LENGTH = 9
_COLUMN_LINES = 3
_MAX_COLUMNS = 6

_UNSPACED = "\u3000-\u30ff\u4e00-\u9fff\uff00-\uffef"
_is_unspaced = re.compile(f"[{_UNSPACED}]").match
_first_word = re.compile(f"[{_UNSPACED}].?|[^ {_UNSPACED}]*").match
_has_words = re.compile(rf"\S+ \S+ \S+ \S|[{_UNSPACED}]{{4}}").search
_starts_an_item = re.compile(r"[-*•#>$] |\d{1,2}[.)] [A-Z]|[A-Z][\w'/ -]{0,24}: |[A-Z][A-Z_\d]+=").match


class Fragment(Struct, gc=False):
    text: str
    left: float
    top: float
    right: float
    bottom: float
    # Its offset in the page's text, once that is arranged.
    start: int = 0

    @property
    def height(self) -> float:
        return self.bottom - self.top


Row = list[Fragment]
_left = attrgetter("left")


def arrange(fragments: list[Fragment]) -> str:
    parts: list[str] = []
    length = 0
    for column in _columns(_rows(fragments), _MAX_COLUMNS):
        for before, fragment in _separated(column):
            if parts:
                parts.append(before)
                length += len(before)
            fragment.start = length
            parts.append(fragment.text)
            length += len(fragment.text)
    return "".join(parts)


def _rows(fragments: list[Fragment]) -> list[Row]:
    rows: list[Row] = []
    reach = float("-inf")
    for fragment in sorted(fragments, key=lambda each: each.top + each.bottom):
        middle = (fragment.top + fragment.bottom) / 2
        if middle < reach:
            rows[-1].append(fragment)
        else:
            rows.append([fragment])
            reach = middle + 0.45 * fragment.height
    for row in rows:
        row.sort(key=_left)
    return rows


def _columns(rows: list[Row], most: int) -> Iterator[list[Row]]:
    """Cuts at gutters that have prose on both sides. The gutters of a table have cells beside them."""
    gutter = _gutter(rows) if most > 1 else None
    if gutter is None:
        if rows:
            yield rows
        return
    whole: list[Row] = []
    for crosses, run in groupby(rows, lambda row: any(each.left < gutter < each.right for each in row)):
        band = list(run)
        left = _rows([each for row in band for each in row if each.left < gutter])
        right = _rows([each for row in band for each in row if each.left >= gutter])
        if crosses or not (_is_column(left) and _is_column(right)):
            whole += band
            continue
        if whole:
            yield whole
            whole = []
        yield from _columns(left, most - 1)
        yield from _columns(right, most - 1)
    if whole:
        yield whole


def _gutter(rows: list[Row]) -> float | None:
    """Just left of where most lines of prose start, among those that have room for a column to their left."""
    prose = [each for row in rows for each in row if _stands_alone(each)]
    if len(prose) < 2 * _COLUMN_LINES:
        return None
    first_end = min(each.right for each in prose)
    step = median(each.height for each in prose) / 2 or 1
    starts = Counter(each.left // step for each in prose if each.left > first_end)
    return (starts.most_common(1)[0][0] - 1) * step if starts.total() >= _COLUMN_LINES else None


def _is_column(rows: list[Row]) -> bool:
    prose = sum(_stands_alone(row[0]) for row in rows)
    return prose >= _COLUMN_LINES and 3 * prose > len(rows)


def _stands_alone(fragment: Fragment) -> bool:
    """Prose, or a label with its value. A table's cell needs what is beside it."""
    is_long = fragment.right - fragment.left > _PROSE_LENGTH * fragment.height
    return bool((is_long and _has_words(fragment.text)) or ": " in fragment.text)


def _separated(rows: list[Row]) -> Iterator[tuple[str, Fragment]]:
    """Each fragment, after what separates it from the one before."""
    # By where lines start, since a quotation or a chat's bubble has a margin of its own.
    step = 3 * median(row[0].height for row in rows) or 1
    margins: dict[float, float] = {}
    for row in rows:
        for indent in {(row[0].left + shift) // step for shift in (-step / 2, step / 2)}:
            margins[indent] = max(margins.get(indent, row[-1].right), row[-1].right)
    above: list[Row] = []
    heading: list[Row] = []
    for row in rows:
        cells = _cells(row)
        if len(cells) == 1 or len(cells) > len(heading):
            heading = cells
        before = _line_end(above, cells, margins[above[0][0].left // step]) if above else "\n\n"
        last = 0
        for place, cell in zip(_places(cells, heading), cells, strict=True):
            yield before + "\t" * (place - last), cell[0]
            for previous, fragment in pairwise(cell):
                yield " " * (abs(fragment.left - previous.right) > _WORD_GAP * fragment.height), fragment
            before, last = "", place
        above = cells


def _cells(row: Row) -> list[Row]:
    cells = [[row[0]]]
    for fragment in row[1:]:
        previous = cells[-1][-1]
        if fragment.left - previous.right > CELL_GAP * min(fragment.height, previous.height):
            cells.append([fragment])
        else:
            cells[-1].append(fragment)
    return cells


def _places(cells: list[Row], heading: list[Row]) -> list[int]:
    """The column of each cell. In a row with empty cells, the others stay under their headings."""
    if len(cells) < len(heading):
        ends = [each[-1].right for each in heading]
        places = [_place(cell, heading, ends) for cell in cells]
        if places == sorted(set(places)):
            return places
    return list(range(len(cells)))


def _place(cell: Row, heading: list[Row], ends: list[float]) -> int:
    """The first heading that the cell lies under, or else the nearest."""
    after = min(bisect(ends, cell[0].left), len(ends) - 1)
    before = max(after - 1, 0)
    return after if heading[after][0].left - cell[-1].right < cell[0].left - ends[before] else before


def _line_end(above: list[Row], cells: list[Row], margin: float) -> str:
    end, first = above[-1][-1], cells[0][0]
    height = min(end.height, first.height)
    if first.top - end.bottom > _PARAGRAPH_GAP * height:
        # Rows of a table are often that far apart, and an empty line would end it.
        return "\n" if len(above) > 1 and len(cells) > 1 else "\n\n"
    if len(above) > 1 or len(cells) > 1 or not _was_wrapped(above[0], first, margin):
        return "\n"
    unspaced = _is_unspaced(end.text[-1]) or _is_unspaced(first.text)
    return "" if unspaced or (end.text.endswith("-") and not end.text.endswith(" -")) else " "


def _was_wrapped(line: Row, following: Fragment, margin: float) -> bool:
    """Whether the line is prose, and ends only because the next word did not fit."""
    start, end = line[0], line[-1]
    word = _first_word(following.text)
    letter = (following.right - following.left) / len(following.text)
    return (
        end.right + letter * (1.25 * (word.end() if word else 0) + 1.5) > margin
        and end.right - start.left > _PROSE_LENGTH * end.height
        and abs(following.left - start.left) < 3 * end.height
        and bool(_has_words(" ".join(each.text for each in line)))
        and not _starts_an_item(following.text)
    )
