"""Columns whose header says what they hold: CSV, TSV, Markdown, database output and SQL inserts."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from nymgate.core.detect.span import Span

from . import labelled, scores
from .labels import Label, find_labels, lower
from .rule import Text
from .secrets.values import is_literal, looks_generated, looks_random
from .vocabulary import Kind

ENTITY_TYPES = (*labelled.ENTITY_TYPES, "DATE_TIME")

_LONGEST_HEADER = 4000
_SQL = "sql"
_ENDS_CELL = re.compile(r"""["'`*\]]{0,2} *(?:\([^()\n]{1,20}\) *)?(?:[,;|\t)\r\n]|\Z)""")
_HEADER_CELL = re.compile(r"(?:[^\W\d]|[#%_])[\w #%/().'°?&$-]{0,64}|")
_INSERT = re.compile(r"(?:insert|replace)\s[^();]{1,120}\(([^();]{1,4000})\)\s*values\s*")
_SQL_VALUE = r"'(?:[^']|''|(?<=\w)'(?=\w)){0,8000}+'|\"[^\"]{0,8000}+\"|\([^()]{0,200}\)"
_SQL_ROW = re.compile(rf"\s{{0,80}}\(((?:{_SQL_VALUE}|[^()'\";]{{1,200}}+){{1,800}}+)\)[ ]?,?")
_SQL_CELL = re.compile(
    r"""\s*(?:N?'((?:[^']|''|(?<=\w)'(?=\w))*+)'|"([^"]*+)"|((?:[^,()]|\([^()]*\))*+))\s*(?:,|\Z)"""
)
_RULE_LINE = re.compile(r"[-+|:= ]+\r?\n")
_PERSON = re.compile(labelled.PERSON_NAME)
_LOWER_CASE_NAME = re.compile(r"[^\W\d_]+(?:[ '-][^\W\d_]+){0,3}")
_NUMBER = re.compile(r"[+(]?[0-9][0-9 ()./-]{5,24}(?: ?(?:x|ext\.?) ?[0-9]{1,6})?")
_CODE = re.compile(r"[A-Za-z0-9][A-Za-z0-9 ./_+-]{2,42}")
_PERSONAL = frozenset(
    {Kind.EMAIL, Kind.PHONE, Kind.DOCUMENT, Kind.BIRTH_DATE, Kind.PERSON, Kind.IBAN, Kind.CARD}
)
# These head a personal column only when nothing stands before them: `name`, but not `product name`.
_UNQUALIFIED_ONLY = frozenset({Kind.NAME, Kind.KEY, Kind.CARD, Kind.HOLDER})


class Table(NamedTuple):
    start: int
    columns: list[Kind | None]
    delimiter: str
    rows: list[re.Match[str]]
    """Each row follows the one before without a gap; group 1 holds its cells."""


def find_tables(text: Text) -> Iterator[Table]:
    inserts = list(_sql_tables(text)) if "values" in text.lower else []
    yield from inserts
    string = text.string
    position = 0
    for label in text.labels:
        if label.start < position or not _ENDS_CELL.match(string, label.end):
            continue
        line_end = string.find("\n", label.end, label.end + _LONGEST_HEADER)
        if line_end < 0:
            position = label.end + _LONGEST_HEADER // 2
            continue
        position = line_end
        left = max(0, line_end - _LONGEST_HEADER)
        line_start = string.rfind("\n", left, label.start) + 1
        if line_start >= left and (table := _delimited_table(string, line_start, line_end)):
            position = table.rows[-1].end()
            yield table


def find_in_tables(text: Text) -> Iterator[Span]:
    if not text.labels:
        return
    string = text.string
    for table in find_tables(text):
        known = [(index, kind) for index, kind in enumerate(table.columns) if kind]
        for row in table.rows:
            cells = _cells(string, *row.span(1), table.delimiter)
            aligned = len(cells) == len(table.columns)
            for index, kind in known:
                if index >= len(cells):
                    break
                start, end = cells[index]
                if entity_type := _cell_type(kind, string[start:end], aligned):
                    yield Span(start, end, entity_type, scores.LABELLED)


def _sql_tables(text: Text) -> Iterator[Table]:
    position = 0
    while header := _INSERT.search(text.lower, position):
        position = header.end()
        columns = _columns(text.string[header.start(1) : header.end(1)].split(","))
        if any(columns) and (rows := _rows(_SQL_ROW, text.string, position)):
            position = rows[-1].end()
            yield Table(header.start(), columns, _SQL, rows)


def _delimited_table(text: str, start: int, end: int) -> Table | None:
    line = text[start:end].rstrip("\r")
    delimiter = max("\t|;,", key=line.count)
    if delimiter in ",;" and line.endswith(",") and (line[0].isspace() or ", " in line):
        return None  # a list of arguments or of selected fields
    # A table in a JSON string, or under a key, begins in the middle of its line.
    opening = re.match(r"""[^\t|]*?(?:: ?|= ?|\()["']{0,3}(?=[^\W\d][^:=]*\Z)""", line)
    offset = opening.end() if opening else 0
    names = [text[slice(*cell)] for cell in _cells(text, start + offset, start + len(line), delimiter)]
    if sum(map(bool, names)) < 2 or not all(_HEADER_CELL.fullmatch(name.strip("*`")) for name in names):
        return None
    columns = _columns(names)
    if not any(columns):
        return None
    rule = _RULE_LINE.match(text, end + 1)
    pattern = _row_pattern(delimiter)
    row = pattern.match(text, rule.end() if rule else end + 1)
    if row is None:
        return None
    first = [text[slice(*cell)] for cell in _cells(text, *row.span(1), delimiter)]
    if len(first) != len(columns):
        return None
    # A form has its labels down the first column, and its values beside them.
    named = [index for index, name in enumerate(names) if name]
    if _is_heading(first[named[0]]) or (len(named) == 2 and line[0] == "|" and not rule):
        return None
    return Table(start, columns, delimiter, _rows(pattern, text, row.start()))


@cache
def _row_pattern(delimiter: str) -> re.Pattern[str]:
    mark = re.escape(delimiter)
    cell = rf'(?:"(?:[^"]|""){{0,2000}}+"(?=[{mark}\r\n]|\Z)|[^{mark}\r\n]{{0,8000}}+)'
    return re.compile(rf"(?:\+[-+=]++\r?\n)?({cell}(?:{mark}{cell}){{1,400}}+)(?:\r?\n|\Z)")


@cache
def _cell_pattern(delimiter: str) -> re.Pattern[str]:
    mark = re.escape(delimiter)
    return re.compile(rf' *+(?:"((?:[^"]|"")*+)" *+|([^{mark}]*+))(?:{mark}|\Z)')


def _rows(pattern: re.Pattern[str], text: str, position: int) -> list[re.Match[str]]:
    rows = []
    while row := pattern.match(text, position):
        rows.append(row)
        position = row.end()
    return rows


def _cells(text: str, start: int, end: int, delimiter: str) -> list[tuple[int, int]]:
    cells = []
    for cell in (_SQL_CELL if delimiter == _SQL else _cell_pattern(delimiter)).finditer(text, start, end):
        group = cell.lastindex or 0
        first = cell.start(group)
        value = cell[group]
        if group == 2 and value.endswith(('"', "}")) and delimiter != _SQL:
            value = value.partition('"')[0]  # the string that holds the table ends here
        cells.append((first, first + len(value.rstrip())))
        if cell.end() == end and (delimiter == _SQL or text[end - 1] != delimiter or cell.start() == end):
            break
    return cells


def _columns(names: list[str]) -> list[Kind | None]:
    kinds = [_column(name.strip(" \t\r\n\"'`*[]")) for name in names]
    personal = not _PERSONAL.isdisjoint(kinds)
    return [None if kind is Kind.EMAIL or (kind is Kind.NAME and not personal) else kind for kind in kinds]


def _is_heading(cell: str) -> bool:
    name = cell.strip("*:")
    return any(label.start == 0 and label.end == len(name) for label in find_labels(name, lower(name)))


def _column(name: str) -> Kind | None:
    name = name.partition(" (")[0]
    lowered = lower(name)
    labels: list[Label] = find_labels(name, lowered)
    if not labels or labels[-1].end != len(name) or name.count(" ") > 4:
        return None
    label = labels[-1]
    if label.kind in (Kind.TOKEN, Kind.KEY) and label.numbered:
        return None
    if label.kind in _UNQUALIFIED_ONLY and label.start and not labelled.is_numbered(lowered, label):
        return None  # "product name", "sort key"
    return label.kind


def _cell_type(kind: Kind, value: str, aligned: bool) -> str | None:
    """The type of a cell, if it has the shape that its header promises."""
    match kind:
        case Kind.PHONE | Kind.CALL if _NUMBER.fullmatch(value) and labelled.is_phone(value, 7):
            return "PHONE_NUMBER"
        case Kind.DOCUMENT | Kind.HOLDER | Kind.CARD | Kind.IBAN | Kind.PLATE:
            if (
                _CODE.fullmatch(value)
                and labelled.is_code(value, 5)
                and not re.search("[a-z]{3} | [a-z]{3}", value)
            ):
                return labelled.code_type(kind, value)
        case _ if not aligned:
            return None
        case Kind.PERSON | Kind.NAME if labelled.is_name(value):
            if _PERSON.fullmatch(value) or (kind is Kind.PERSON and _LOWER_CASE_NAME.fullmatch(value)):
                return "PERSON"
        case Kind.STREET | Kind.ADDRESS if labelled.is_street(value):
            return "STREET_ADDRESS"
        case Kind.PASSWORD if (
            len(value) >= 4 and " " not in value and is_literal(value) and value[0] not in ":@?"
        ):
            return "SECRET" if looks_generated(value) or value.isalpha() else None
        case Kind.TOKEN | Kind.KEY if looks_random(value):
            return "SECRET"
        case Kind.PIN if value.isdigit() and 3 <= len(value) <= 10:
            return "SECRET"
        case Kind.BIRTH_DATE if labelled.count_digits(value) >= 4 and len(value) <= 32:
            return "DATE_TIME"
    return None
