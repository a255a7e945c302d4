"""Tables with a sign between their cells: CSV, TSV, Markdown and what databases print."""

import re
from functools import cache

from nymgate.core.detect.view import Range

from .columns import HEADER_CELL, is_heading, kinds_of
from .table import Table, consecutive

_DELIMITERS = "\t|│;,"
# Most lines of code and of prose are ruled out by their end, which is no delimiter and no name after one.
_MAY_BE_HEADER_REVERSED = re.compile(r"[^\t|│;,=:{}<>\[\]]{0,80}+[\t|│;,]")
# A table in a JSON string, or under a key, begins in the middle of its line.
_OPENING = re.compile(r"""[^\t|]*?(?:: ?|= ?|\()["']{0,3}(?=[^\W\d][^:=]*\Z)""")
_NOT_IN_HEADER = re.compile(r"[={}<>!@]|(?<!Unnamed):|\) ?(?i:values)|\([^()]*+\Z")
_RULE_LINE = re.compile(r"[-+|:= \u2500-\u257f]++\r?\n")
# DuckDB and Polars print each column's type under its name.
_TYPE_LINES = re.compile(
    r"(?:│(?:[ │]|---|varchar|str|bool(?:ean)?|date\w*|double|[iuf](?:nt)?[0-9]+)++\r?\n){1,2}"
)


def read_delimited(text: str, start: int, end: int) -> Table | None:
    """The table whose header is the line from `start` to `end`."""
    line = text[start:end].rstrip("\r")
    if not _MAY_BE_HEADER_REVERSED.match(line[:-90:-1]):
        return None
    delimiter = max(_DELIMITERS, key=line.count)
    if delimiter in ",;" and line.endswith(",") and (line[0].isspace() or ", " in line):
        return None  # a list of arguments or of selected fields
    names = _names(text, delimiter, start, start + len(line))
    if not names and (opening := _OPENING.match(line)):
        names = _names(text, delimiter, start + opening.end(), start + len(line))
    columns = kinds_of(names)
    if not any(columns):
        return None
    types = _TYPE_LINES.match(text, end + 1)
    rule = _RULE_LINE.match(text, types.end() if types else end + 1)
    named = [index for index, name in enumerate(names) if name]
    if len(named) == 2 and line[0] == "|" and not rule:
        return None  # a form, which has its labels down the first column and its values beside them

    def cells(cells_start: int, cells_end: int) -> list[Range]:
        found = _cells(text, delimiter, cells_start, cells_end)
        # The header, or a row, may end in one delimiter more than the other.
        if len(found) == len(names) + 1 and found[-1][0] == found[-1][1]:
            return found[:-1]
        return [*found, (cells_end, cells_end)] if len(found) == len(names) - 1 and not names[-1] else found

    def is_record(row: re.Match[str]) -> bool:
        values = [text[slice(*cell)] for cell in cells(*row.span("cells"))]
        suspects = values if row["blank"] else values[named[0] : named[0] + 1]
        return len(values) == len(columns) and not any(
            len(each) < 64 and is_heading(each) for each in suspects
        )

    def goes_on(row: re.Match[str]) -> bool:
        """After a blank line, a sentence or another table may begin."""
        return not row["blank"] or (
            is_record(row) and (", " in line or not re.match(r"[^,\"]*, ", row["cells"]))
        )

    position = rule.end() if rule else end + 1
    pattern = _row_pattern(delimiter)
    first = pattern.match(text, position)
    if not first or not is_record(first) or not (rows := consecutive(pattern, text, position, goes_on)):
        return None

    def cells_of_row(row_start: int, row_end: int) -> list[Range]:
        return cells(*pattern.match(text, row_start, row_end).span("cells"))  # type: ignore[union-attr]

    return Table((start, position), columns, rows, cells_of_row, delimiter.join("x" * len(columns)) + "\n")


def _names(text: str, delimiter: str, start: int, end: int) -> list[str]:
    """Empty unless these are the cells of a header."""
    if _NOT_IN_HEADER.search(text, start, end):
        return []
    names = [text[slice(*cell)] for cell in _cells(text, delimiter, start, end)]
    is_header = sum(map(bool, names)) > 1 and all(HEADER_CELL.fullmatch(name.strip("*`")) for name in names)
    return names if is_header else []


@cache
def _row_pattern(delimiter: str) -> re.Pattern[str]:
    mark = re.escape(delimiter)
    cell = rf'(?:"(?:[^"]{{1,64}}+|""){{0,2000}}+"(?=[{mark}\r\n]|\Z)|[^{mark}\r\n]*+)'
    return re.compile(
        r"(?P<blank>(?: *+\r?\n){0,3})(?:(?:\+[-+=]++|├[\u2500-\u257f]++)\r?\n)?"
        rf"(?P<cells>{cell}(?:{mark}{cell}){{1,400}}+)(?:\r?\n|\Z)"
    )


@cache
def _cell_pattern(delimiter: str) -> re.Pattern[str]:
    mark = re.escape(delimiter)
    return re.compile(rf' *+(?:"((?:[^"]++|"")*+)" *+|([^{mark}]*+))(?:{mark}|\Z)')


def _cells(text: str, delimiter: str, start: int, end: int) -> list[Range]:
    cells = []
    for cell in _cell_pattern(delimiter).finditer(text, start, end):
        group = cell.lastindex or 0
        first = cell.start(group)
        value = cell[group]
        if group == 2 and value.endswith(('"', "}")):
            value = value.partition('"')[0]  # the string that holds the table ends here
        cells.append((first, first + len(value.rstrip())))
        if cell.end() == end and (text[end - 1] != delimiter or cell.start() == end):
            break
    return cells
