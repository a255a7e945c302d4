"""Columns whose header says what they hold."""

import re
from collections.abc import Iterator

from nymgate.core.detect.patterns import scores
from nymgate.core.detect.patterns.rule import Text
from nymgate.core.detect.span import Span

from .aligned import read_aligned, read_lone_column
from .bracketed import read_bracketed
from .columns import cell_type
from .delimited import read_delimited
from .table import LONGEST_HEADER, Table

_ENDS_CELL = re.compile(r"""\.?["'`*\]]{0,2}(?: *(?:\([^()\n]{1,20}\) *)?(?:[,;|│\t)]|:?\r?\n)|  | \w+_)""")
_ENDS_AS_CODE = re.compile(r"(?:[{(\[}>=]|\):|\);)\r?\Z")


def find_tables(text: Text) -> Iterator[Table]:
    yield from read_bracketed(text)
    string = text.string
    if "\n" not in string:
        return
    position = 0
    for label in text.labels:
        if label.start < position or not _ENDS_CELL.match(string, label.end):
            continue
        end = string.find("\n", label.end, label.end + LONGEST_HEADER)
        if end < 0:
            position = label.end + LONGEST_HEADER // 2
            continue
        position = end
        left = max(0, end - LONGEST_HEADER)
        start = string.rfind("\n", left, label.start) + 1
        if start < left:
            continue
        if _ENDS_AS_CODE.search(string, max(start, end - 3), end):
            continue
        for read in (read_delimited, read_aligned, read_lone_column):
            if table := read(string, start, end):
                position = table.rows[-1][1]
                yield table
                break


def find_in_tables(text: Text) -> Iterator[Span]:
    string = text.string
    for table in find_tables(text):
        known = [(index, kind) for index, kind in enumerate(table.columns) if kind]
        for row in table.rows:
            cells = table.cells(*row)
            for index, kind in known:
                if index >= len(cells):
                    break
                start, end = cells[index]
                if entity_type := cell_type(kind, string[start:end], len(cells) == len(table.columns)):
                    yield Span(start, end, entity_type, scores.LABELLED)
                    if entity_type == "DATE_OF_BIRTH":
                        yield Span(start, end, "DATE_TIME", scores.DISTINCTIVE)
