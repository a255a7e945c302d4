"""Puts pieces of text that have a place on a page into reading order, for PDFs and for OCR alike.

Detectors rely on what stands beside a value. So a table's row stays one line, with tabs between its cells; columns of
prose are read one after the other; and a paragraph's wrapped lines are joined, since a wrap can fall inside a value.
"""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter
from statistics import median

from .fragments import UNSPACED, Cell, Fragment, is_full, joint
from .wrapped_cells import with_whole_rows

# Distances are in heights of a line.
CELL_GAP = 0.9
_WORD_GAP = 0.12
_PARAGRAPH_GAP = 0.9
# A line of prose is at least this many heights long, and a column has at least this many lines.
_PROSE_LENGTH = 9
_COLUMN_LINES = 3
_MAX_COLUMNS = 6

_has_words = re.compile(rf" \S+ \S+ \S|[{UNSPACED}]{{4}}").search
_starts_an_item = re.compile(r"[-*•#>$] |\d{1,2}[.)] [A-Z]|[A-Z][\w'/ -]{0,24}: |[A-Z][A-Z_\d]+=").match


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
    return ": " in fragment.text or _is_prose(fragment)


def _is_prose(fragment: Fragment) -> bool:
    is_long = fragment.right - fragment.left > _PROSE_LENGTH * fragment.height
    return is_long and bool(_has_words(fragment.text))


def _separated(rows: list[Row]) -> Iterator[tuple[str, Fragment]]:
    """Each fragment, after what separates it from the one before."""
    above: list[Cell] = []
    heading: list[Cell] = []
    for cells in _unwrapped(with_whole_rows([_cells(row) for row in rows])):
        if len(cells) == 1 or len(cells) > len(heading):
            heading = cells
        before, last = _line_end(above, cells), 0
        for place, cell in zip(_places(cells, heading), cells, strict=True):
            yield before + "\t" * (place - last), cell.parts[0][1]
            yield from cell.parts[1:]
            before, last = "", place
        above = cells


def _cells(row: Row) -> list[Cell]:
    cells: list[Cell] = []
    for each in row:
        line = cells[-1].line if cells else None
        if line is None or each.left - line.right > CELL_GAP * min(each.height, line.height):
            cells.append(Cell([("", each)], each, each.left, each.top))
            continue
        space = " " * (abs(each.left - line.right) > _WORD_GAP * each.height)
        cells[-1].parts.append((space, each))
        cells[-1].line = Fragment(line.text + space + each.text, line.left, line.top, each.right, line.bottom)
    return cells


def _unwrapped(rows: list[list[Cell]]) -> list[list[Cell]]:
    """Moves each wrapped line up into the cell where its paragraph began, whatever stands beside it."""
    # By where lines start, since a pane, a quotation or a chat's bubble has a margin of its own.
    step = 3 * median(row[0].line.height for row in rows) or 1
    margins: dict[float, float] = {}
    for line in (cell.line for row in rows for cell in row):
        for indent in ((line.left - step / 2) // step, (line.left + step / 2) // step):
            margins[indent] = max(margins.get(indent, line.right), line.right)

    kept: list[list[Cell]] = []
    # The cells whose last line may go on, each with the lines that are level with it.
    unfinished: list[tuple[Cell, Row]] = []
    for row in rows:
        lines = [cell.line for cell in row]
        top = row[0].top
        unfinished = [
            (cell, mates)
            for cell, mates in unfinished
            if top - cell.line.bottom < _PARAGRAPH_GAP * cell.line.height
        ][-_MAX_COLUMNS:]
        kept.append([])
        for cell in row:
            line, owner = cell.line, cell
            for index, (upper, mates) in enumerate(unfinished):
                if _wraps_onto(upper.line, line, margins[upper.line.left // step]) and not _are_rows(
                    upper.line, mates, line, lines
                ):
                    upper.parts += [(joint(upper.line.text, line.text), cell.parts[0][1]), *cell.parts[1:]]
                    upper.line, owner = line, upper
                    del unfinished[index]
                    break
            else:
                kept[-1].append(cell)
            if _is_prose(line):
                unfinished.append((owner, lines))
    return [row for row in kept if row]


def _wraps_onto(line: Fragment, following: Fragment, margin: float) -> bool:
    """Whether the line ends only because the next word did not fit."""
    height = line.height
    if abs(following.left - line.left) > 3 * height or following.top < line.top + height / 2:
        return False
    return is_full(line, following, margin) and not _starts_an_item(following.text)


def _are_rows(upper: Fragment, beside_upper: Row, lower: Fragment, beside_lower: Row) -> bool:
    """Whether some other column steps down with this one, as in a table, or a table begins under the upper line."""

    def level_with(own: Fragment, row: Row) -> Row:
        return [
            each
            for each in row
            if each is not own and abs(each.top + each.bottom - own.top - own.bottom) < own.height / 2
        ]

    above = [upper, *level_with(upper, beside_upper)[:_MAX_COLUMNS]]
    return any(a.left < b.right and b.left < a.right for a in above for b in level_with(lower, beside_lower))


def _places(cells: list[Cell], heading: list[Cell]) -> list[int]:
    """The column of each cell. In a row with empty cells, the others stay under their headings."""
    if len(cells) < len(heading):
        ends = [each.line.right for each in heading]
        places = [_place(cell, heading, ends) for cell in cells]
        if places == sorted(set(places)):
            return places
    return list(range(len(cells)))


def _place(cell: Cell, heading: list[Cell], ends: list[float]) -> int:
    """The first heading that the cell lies under, or else the nearest."""
    after = min(bisect(ends, cell.left), len(ends) - 1)
    before = max(after - 1, 0)
    return after if heading[after].left - cell.line.right < cell.left - ends[before] else before


def _line_end(above: list[Cell], cells: list[Cell]) -> str:
    # Rows of a table are often far apart, and an empty line would end it.
    if len(above) > 1 and len(cells) > 1:
        return "\n"
    end = above[-1].line if above else None
    is_near = end and cells[0].top - end.bottom <= _PARAGRAPH_GAP * min(end.height, cells[0].line.height)
    return "\n" if is_near else "\n\n"
