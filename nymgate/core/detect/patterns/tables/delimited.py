"""Tables with a sign between their cells: CSV, TSV, Markdown and what databases print."""

import re
from functools import cache

from nymgate.core.detect.view import Range

from .columns import HEADER_CELL, cell_type, is_heading, kinds_of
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
        # Tabs at a line's end are often trimmed.
        if delimiter == "\t" or (len(found) == len(names) - 1 and not names[-1]):
            return found + [(cells_end, cells_end)] * (len(names) - len(found))
        return found

    def is_record(row: re.Match[str]) -> bool:
        values = [text[slice(*cell)] for cell in cells(*row.span("cells"))]
        suspects = values if row["gap"] else values[named[0] : named[0] + 1]
        if any(len(each) < 64 and is_heading(each) for each in suspects):
            return False
        if any(kind and cell_type(kind, each, False) for kind, each in zip(columns, values, strict=False)):
            return True
        if row["gap"] and delimiter == "\t":
            # It may begin another table, whose header has no digit.
            is_full = row["cells"].count("\t") >= named[-1]
            if not is_full or (row["gap"].strip() and not any(map(str.isdigit, row["cells"]))):
                return False
        return len(values) == len(columns)

    def goes_on(row: re.Match[str]) -> bool:
        """After a gap, a sentence or another table may begin."""
        if not row["gap"]:
            return True
        is_sentence = delimiter != "\t" and ", " not in line and re.match(r"[^,\"]*, ", row["cells"])
        return not is_sentence and is_record(row)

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
    # In a document's table, a row of one cell, a subheading or a page's footer may stand between two rows.
    gap = r"(?:[^\t\r\n]{0,120}+\r?\n){0,8}?" if delimiter == "\t" else r"(?: *+\r?\n){0,3}"
    return re.compile(
        rf"(?P<gap>{gap})(?:(?:\+[-+=]++|├[\u2500-\u257f]++)\r?\n)?"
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
