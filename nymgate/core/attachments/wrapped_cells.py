"""Makes one row of the lines of a table whose cells wrap, so that each value and each heading is whole again.

Such lines are closer together than the table's rows are. Where they are not, they are left as they stand.
"""

from collections.abc import Iterator
from itertools import pairwise

from .fragments import Cell, Fragment, is_full, joint

_MOST_LINES, _MOST_COLUMNS = 8, 40
# In heights of a line: by how much the gap between rows is wider than that between lines, and how wide it can be.
_LEAST_PADDING, _CLEAR_PADDING, _WIDEST_GAP = 0.025, 0.3, 2.0

Line = list[Cell]


def with_whole_rows(lines: list[Line]) -> list[Line]:
    return list(_rows(lines)) if sum(len(line) > 1 for line in lines) > 1 else lines


def _rows(lines: list[Line]) -> Iterator[Line]:
    # Before each line, and after the last
    gaps = [float("inf"), *(_gap(*pair) for pair in pairwise(lines)), float("inf")]
    start = 0
    while start < len(lines):
        start, row = _row_from(start, lines, gaps)
        yield row


def _row_from(start: int, lines: list[Line], gaps: list[float]) -> tuple[int, Line]:
    """Where the row ends that begins at this line, and its cells."""
    paddings = [
        (gaps[end] - inner, outer - inner, end)
        for end in range(start + 2, min(len(lines), start + _MOST_LINES) + 1)
        if (inner := max(gaps[start + 1 : end])) + _LEAST_PADDING
        <= (outer := min(gaps[start], gaps[end]))
        < _WIDEST_GAP
    ]
    for _, padding, end in sorted(paddings, reverse=True):
        # A title just above a table is no part of its first heading.
        if padding < _CLEAR_PADDING and len(lines[start]) == 1:
            continue
        columns = _columns(lines[start:end])
        neighbours = lines[max(0, start - 2) : start] + lines[end : end + 2]
        if _is_one_row(columns, padding) and any(_lines_up(each, columns) for each in neighbours):
            return end, [_joined(each, lines[start][0].top, lines[end - 1][0].line) for each in columns]
    return start + 1, lines[start]


def _gap(upper: Line, lower: Line) -> float:
    """Lines overlap where a short cell is centred beside one that wraps."""
    above, below = upper[0].line, lower[0].line
    return max(0.0, below.top - above.bottom) / (above.height or 1)


def _columns(lines: list[Line]) -> list[list[Cell]]:
    """From the left, each from the top."""
    columns: list[list[Cell]] = []
    right = float("-inf")
    for cell in sorted((cell for line in lines for cell in line), key=lambda each: each.left):
        if cell.left >= right:
            columns.append([])
        columns[-1].append(cell)
        right = max(right, cell.line.right)
    return [sorted(column, key=lambda each: each.top) for column in columns]


def _is_one_row(columns: list[list[Cell]], padding: float) -> bool:
    """Some cells have one line, and the others have no room for more on theirs."""
    # A slight padding may be chance, and two rows of which one has an empty cell must stay two.
    fewest_unwrapped = 1 if padding >= _CLEAR_PADDING else max(2, len(columns) / 2)
    if (
        not 2 <= len(columns) <= _MOST_COLUMNS
        or sum(len(column) == 1 for column in columns) < fewest_unwrapped
    ):
        return False
    # Cells with room above them have room beside them too. Where the last column ends is not known.
    between = columns[0][0].line.height * min(0.5 + 3 * padding, _WIDEST_GAP)
    margins = [min(cell.left for cell in column) - between for column in columns[1:]]
    return all(
        _goes_on(upper.line, lower.line, margin)
        for column, margin in zip(columns, [*margins, float("-inf")], strict=True)
        for upper, lower in pairwise(column)
    )


def _goes_on(upper: Fragment, lower: Fragment, margin: float) -> bool:
    left, right = lower.left - upper.left, lower.right - upper.right
    is_aligned = min(abs(left), abs(right), abs(left + right) / 2) < upper.height / 2
    return is_aligned and lower.top > upper.top + upper.height / 2 and is_full(upper, lower, margin)


def _lines_up(line: Line, columns: list[list[Cell]]) -> bool:
    """Whether the line is of another row of the same table."""
    tops = [column[0].line for column in columns]
    overlaps = [sum(cell.left < top.right and top.left < cell.line.right for top in tops) for cell in line]
    return max(overlaps) == 1 and sum(overlaps) > 1


def _joined(column: list[Cell], top: float, last: Fragment) -> Cell:
    parts = list(column[0].parts)
    for upper, lower in pairwise(column):
        parts += [(joint(upper.line.text, lower.line.text), lower.parts[0][1]), *lower.parts[1:]]
    left, right = min(cell.left for cell in column), max(cell.line.right for cell in column)
    return Cell(parts, Fragment(column[-1].line.text, left, last.top, right, last.bottom), left, top)
