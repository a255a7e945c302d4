"""What the readers of the various kinds of table return."""

import re
from collections.abc import Callable
from typing import NamedTuple

from nymgate.core.detect.patterns.vocabulary import Kind
from nymgate.core.detect.view import Range

LONGEST_HEADER = 4000


class Table(NamedTuple):
    header: Range
    columns: list[Kind | None]
    rows: list[Range]
    """Each follows the one before without a gap."""
    cells: Callable[[int, int], list[Range]]
    """Those of the row with this start and end."""
    blank_row: str
    """With this after the header, any of the rows can follow, and reads as it does in the whole table."""
    closing: str = ""
    """Where the columns are named after the rows: what must follow any of the rows, in place of the rest."""
    closed_at: int = 0
    """Where those names end."""


def consecutive(
    pattern: re.Pattern[str], text: str, position: int, fits: Callable[[re.Match[str]], object] = bool
) -> list[Range]:
    rows = []
    while (row := pattern.match(text, position)) and row.end() > position and fits(row):
        rows.append(row.span())
        position = row.end()
    return rows
