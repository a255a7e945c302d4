"""Tables whose rows stand in brackets or tags: SQL inserts, JSON and Python lists, and HTML."""

import re
from collections.abc import Iterator
from functools import partial

from nymgate.core.detect.patterns.rule import Text
from nymgate.core.detect.view import Range

from .columns import column_kind, kinds_of
from .table import Table, consecutive

_STRING = r"""'(?:[^']|''|(?<=\w)'(?=\w)){0,8000}+'|"(?:[^"]|"(?!\s*[,\])}:])){0,8000}+\""""
_ROW = re.compile(
    rf"\s{{0,80}}[(\[]((?:{_STRING}|\([^()]{{0,200}}\)|[^()\[\]'\";]{{1,200}}+){{1,800}}+)[)\]] ?,?"
)
_CELL = re.compile(
    r"""\s*(?:N?'((?:[^']|''|(?<=\w)'(?=\w))*+)'|"((?:[^"]|"(?!\s*(?:,|\Z)))*+)"|((?:[^,()]|\([^()]*\))*+))\s*(?:,|\Z)"""
)
_INSERT = re.compile(r"(?:insert|replace)\s[^();]{1,120}\(([^();]{1,4000})\)\s*values\s*")

_NAME = r"""["']([^"'\n]{0,64}+)["']"""
_NAMES = re.compile(rf"\[\s{{0,80}}(?:{_NAME}(?:,\s{{0,80}}|\s{{0,80}}(?=\]))){{2,200}}+\]")
_DESCRIBED_NAMES = re.compile(r"""\[\s{0,80}(?:\{\s{0,80}"name":[^{}]{1,200}+\},?\s{0,80}){2,200}+\]""")
_HAS_ROWS = re.compile(r"(?:\],|: ?\[)\s{0,80}[\[(]").search
_NAME_IN_LIST, _DESCRIBED_NAME = re.compile(_NAME), re.compile(f'"name": ?{_NAME}')
COLUMNS_KEYS = ("columns", "column_names", "columnNames", "cols", "fields", "header", "headers")
_ROWS_KEY = r"""["'](?:data|rows|values|records|results)["']: ?\[(?=\s{0,80}[\[(])"""
# What may stand between the names and the rows, such as a count or pandas' index
_OTHER_KEYS = r"""(?:\s{0,80}["']\w{1,40}["']: ?(?:\[[^\[\]]*+\]|[^,\[\]{}]{1,200}+),){0,8}?\s{0,80}"""
# From the names to the first row, which follows in the same list or under a key
_TO_ROWS = re.compile(rf",(?:(?=\s{{0,80}}[\[(])|{_OTHER_KEYS}{_ROWS_KEY})")
_OPENS_ROWS = re.compile(_ROWS_KEY)
_TO_NAMES = re.compile(rf"""\s{{0,80}}\],{_OTHER_KEYS}["'](?:{"|".join(COLUMNS_KEYS)})["']: ?""")
_NAME_LISTS = ((_NAMES, _NAME_IN_LIST), (_DESCRIBED_NAMES, _DESCRIBED_NAME))

# A column of its own under a key, as a list or by index
_COLUMN = re.compile(r"""["']?: ?[\[{]""")
_OPENS_COLUMN = re.compile(r""": ?[\[{]\s{0,80}["'0-9]""").search
_ITEM = re.compile(
    r"""\s{0,80}(?:"?[0-9]{1,9}"?: ?)?(?:"([^"\n]{0,200}+)"|'([^'\n]{0,200}+)'|([\w.+-]{1,40}+))(?:,|(?=\s*[\]}]))"""
)
_KEY_REVERSED = re.compile(r"[\w .-]{0,40}")

_HTML_ROW = re.compile(
    r"(?:\s{0,80}</?t(?:head|body)[^<>]{0,200}>){0,2}\s{0,80}<tr[^<>]{0,200}>((?:[^<]{1,200}+|<(?!/?tr)){1,2000}+)</tr>"
)
_HTML_CELL = re.compile(r"<t[dh][^<>]*+>\s*+(?:<[^/<>]*+>)*+([^<]*+)")


def read_bracketed(text: Text) -> Iterator[Table]:
    if "(" in text.string and "values" in text.lower:
        yield from _inserts(text)
    if "]" in text.string and _HAS_ROWS(text.string):
        yield from _lists(text.string)
        yield from _lists_before_names(text.string)
    if ":" in text.string and _OPENS_COLUMN(text.string):
        yield from _columns_under_keys(text)
    if "<" in text.string and "<tr" in text.string:
        yield from _html(text.string)


def _inserts(text: Text) -> Iterator[Table]:
    position = 0
    while header := _INSERT.search(text.lower, position):
        position = header.end()
        columns = kinds_of(text.string[header.start(1) : header.end(1)].split(","))
        if any(columns) and (rows := consecutive(_ROW, text.string, position)):
            position = rows[-1][1]
            yield Table(header.span(), columns, rows, partial(_cells, _ROW, _CELL, text.string), "(0),")


def _lists(text: str) -> Iterator[Table]:
    for names, name in _NAME_LISTS:
        position = 0
        while header := names.search(text, position):
            position = header.end()
            lead = _TO_ROWS.match(text, position)
            columns = kinds_of(name.findall(header[0])) if lead else []
            if lead and any(columns) and (rows := consecutive(_ROW, text, lead.end())):
                position = rows[-1][1]
                yield Table(header.span(), columns, rows, partial(_cells, _ROW, _CELL, text), ",[0],")


def _lists_before_names(text: str) -> Iterator[Table]:
    position = 0
    while opening := _OPENS_ROWS.search(text, position):
        rows = consecutive(_ROW, text, opening.end())
        position = rows[-1][1] if rows else opening.end()
        if not rows or not (lead := _TO_NAMES.match(text, position)):
            continue
        for names, name in _NAME_LISTS:
            if (listed := names.match(text, lead.end())) and any(
                columns := kinds_of(name.findall(listed[0]))
            ):
                cells, closing = (
                    partial(_cells, _ROW, _CELL, text),
                    f'],"columns":{" ".join(listed[0].split())}',
                )
                yield Table(opening.span(), columns, rows, cells, "[0],", closing, listed.end())


def _columns_under_keys(text: Text) -> Iterator[Table]:
    string = text.string
    for label in text.labels:
        if opening := _COLUMN.match(string, label.end):
            key = _KEY_REVERSED.match(string[max(0, label.end - 40) : label.end][::-1])[0][::-1].lstrip()  # type: ignore[index]
            columns = kinds_of([key])
            if any(columns) and (rows := consecutive(_ITEM, string, opening.end())):
                yield Table(
                    (label.end - len(key), opening.end()), columns, rows, partial(_item, string), "0,"
                )


def _html(text: str) -> Iterator[Table]:
    cells = partial(_cells, _HTML_ROW, _HTML_CELL, text)
    position = 0
    while (position := text.find("<tr", position)) >= 0:
        rows = consecutive(_HTML_ROW, text, position)
        columns = kinds_of([text[slice(*cell)] for cell in cells(*rows[0])]) if len(rows) > 1 else []
        # In a form, the first cell of every row is a heading.
        if any(columns) and not any(column_kind(text[slice(*cell)]) for cell in cells(*rows[1])[:1]):
            yield Table(rows[0], columns, rows[1:], cells, "<tr><td></td></tr>")
        position = rows[-1][1] if rows else position + 1


def _cells(
    row_pattern: re.Pattern[str], cell_pattern: re.Pattern[str], text: str, start: int, end: int
) -> list[Range]:
    start, end = row_pattern.match(text, start).span(1)  # type: ignore[union-attr]
    cells = []
    for cell in cell_pattern.finditer(text, start, end):
        cells.append(_value_of(cell))
        if cell.end() == end:
            break
    return cells


def _item(text: str, start: int, end: int) -> list[Range]:
    return [_value_of(_ITEM.match(text, start))]  # type: ignore[arg-type]


def _value_of(cell: re.Match[str]) -> Range:
    group = cell.lastindex or 0
    return cell.start(group), cell.start(group) + len(cell[group].rstrip())
