"""Tables that only spaces hold together, as pandas, R, SQLite and many commands print them, and lone columns."""

import re
from bisect import bisect_right

from nymgate.core.detect.patterns.fields import PERSON_NAME
from nymgate.core.detect.patterns.labels import find_labels, kind_named, lower
from nymgate.core.detect.patterns.vocabulary import Kind
from nymgate.core.detect.view import Range

from .columns import HEADER_CELL, cell_type, is_heading, kinds_of
from .table import Table, consecutive

_WORD = re.compile(r"\S+")
_CHUNK = re.compile(r"\S+(?: \S+)*")
_ROW = re.compile(r"(?: *+\r?\n)?([^\r\n]{1,8000}+)(?:\r?\n|\Z)")
_RULE_LINE = re.compile(r"(?:[-= ]++|\w++ {2,}+)\r?\n")  # or the name of pandas' index
_ITEM = re.compile(r"""[ \t]*+(?:[-*•] )?"?([^\r\n"]{1,64}?)"?[ \t]*+(?:\r?\n|\Z)""")
_LONGEST_HEADING = 32
_EMPTY = ("-", "NULL", "NaN", "None", "N/A")
_LONE_KINDS = frozenset(
    {Kind.PHONE, Kind.DOCUMENT, Kind.HOLDER, Kind.BIRTH_DATE, Kind.PERSON, Kind.IBAN, Kind.PLATE}
)


def read_aligned(text: str, start: int, end: int) -> Table | None:
    """The table whose header is the line from `start` to `end`."""
    line = text[start:end].rstrip()
    # With single spaces, only names such as `last_name` tell a header from a sentence.
    if (
        "\t" in line
        or ":" in line
        or not ("  " in line.lstrip() or ("_" in line and (line.islower() or line.isupper())))
    ):
        return None
    if (
        not all(HEADER_CELL.fullmatch(word) or word == "..." for word in line.split())
        or line.lstrip()[0] == "#"
    ):
        return None
    places = _header_cells(line)
    columns = kinds_of([line[slice(*place)] for place in places])
    if len(places) < 2 or not any(columns):
        return None
    rule = _RULE_LINE.match(text, end + 1)
    position = rule.end() if rule else end + 1

    def cells(row_start: int, row_end: int) -> list[Range]:
        row = _ROW.match(text, row_start, row_end)
        return [(row.start(1) + a, row.start(1) + b) for a, b in _row_cells(row[1], places)] if row else []

    def fits(row: re.Match[str]) -> bool:
        found = _row_cells(row[1], places)
        is_plain = "  " in row[1] or (row.start(1) == row.start() and not row[1].endswith("."))
        return bool(found) and is_plain and not is_heading(row[1][slice(*found[0])])

    rows = consecutive(_ROW, text, position, fits)
    return Table((start, position), columns, rows, cells, re.sub(r"\S", "x", line) + "\n") if rows else None


def read_lone_column(text: str, start: int, end: int) -> Table | None:
    """A heading with nothing under it but values of its kind."""
    name = text[start:end].strip(' \r"*:')
    kind = kind_named(name) if len(name) <= _LONGEST_HEADING else None
    if kind is None or kind not in _LONE_KINDS:
        return None

    def fits(row: re.Match[str]) -> object:
        is_plain = kind is not Kind.PERSON or PERSON_NAME.fullmatch(row[1])
        return row[1] in _EMPTY or (
            is_plain and not row[1].islower() and not is_heading(row[1]) and cell_type(kind, row[1])
        )

    def cells(row_start: int, row_end: int) -> list[Range]:
        return [item.span(1) for item in [_ITEM.match(text, row_start, row_end)] if item]

    rows = consecutive(_ITEM, text, end + 1, fits)
    return Table((start, end + 1), [kind], rows, cells, "-\n") if len(rows) > 1 else None


def _header_cells(line: str) -> list[Range]:
    """One space may part two columns, so a name goes on after it only as a label does, such as "first name"."""
    labels = find_labels(line, lower(line))
    cells: list[Range] = []
    for word in _WORD.finditer(line):
        if cells and any(label.start < cells[-1][1] and word.start() < label.end for label in labels):
            cells[-1] = cells[-1][0], word.end()
        else:
            cells.append(word.span())
    return cells


def _row_cells(row: str, places: list[Range]) -> list[Range]:
    """One cell for each column, or none if the line is no row."""
    for pattern in (_CHUNK, _WORD):
        parts = [part.span() for part in pattern.finditer(row)]
        has_index = parts and row[slice(*parts[0])].isdigit() and len(parts) == len(places) + 1
        lies_before = parts and parts[0][1] <= places[0][0]
        if has_index and (lies_before or "  " not in row):
            return parts[1:]
        if len(parts) == len(places) and not lies_before and (pattern is _CHUNK or "  " not in row):
            return parts
    return _cells_by_place(row, places)


def _cells_by_place(row: str, places: list[Range]) -> list[Range]:
    """For a row with empty cells, or with one space between two: each word goes to the name that it stands under."""
    cells = [(0, 0)] * len(places)
    ends = [end for _, end in places]
    for chunk in _CHUNK.finditer(row):
        words = [word.span() for word in _WORD.finditer(row, *chunk.span())]
        under = [bisect_right(ends, start) for start, _ in words]
        touches = [
            index < len(places) and places[index][0] < end
            for index, (_, end) in zip(under, words, strict=True)
        ]
        if not any(touches):
            continue  # an index
        # A word under a gap belongs to the word after it if that ends flush with its name, else to the one before.
        column = under[touches.index(True)]
        for (start, end), index, touching in zip(words, under, touches, strict=True):
            if touching or (index < len(places) and any(stop == ends[index] for _, stop in words)):
                column = index
            cells[column] = (cells[column][0] if cells[column][1] else start), end
    flush = sum(
        bool(cell[1]) and (cell[0] == place[0] or cell[1] == place[1])
        for cell, place in zip(cells, places, strict=True)
    )
    return cells if flush >= max(2, sum(bool(cell[1]) for cell in cells) - 1) else []
