"""Reads a deny-list as an editor or a spreadsheet saves it. A line that could mean two things is refused."""

import re
from pathlib import Path

from nymgate.common.config import read_text

_QUOTED = r' *"(?P<quoted>(?:[^"]|"")*+)" *(?=[,;|\t]|$)'
_CSV_CELLS = re.compile(rf"{_QUOTED}|(?P<plain>[^,;|\t]+)")
# In a file that was typed, the comma of `Orrery, Inc.` belongs to the term. Any other may part two terms.
_SUFFIX = r" +(?i:inc|incorporated|corp|co|ltd|limited|l\.?l\.?[cp]|l\.?p|plc|p\.?c|n\.?a|s\.?[al]|jr|sr)\b"
_TYPED_CELLS = re.compile(rf"{_QUOTED}|(?P<plain>[^,;|\t](?:[^,;|\t]|,(?={_SUFFIX}))*)")
_in_typed_quotes = re.compile("['‘‚“„«](.+)['’‘”“»]").fullmatch
# A list's bullet or number, and a comment after a term.
_without_markup = re.compile(r"^(?:[*+•·◦▪–—]|\d{1,6}[.)])\s+|\s(?:#|//)\s.*").sub


def read_terms(path: Path) -> list[str]:
    """Raises ValueError, which names the file and the line but none of its terms."""
    cells = _CSV_CELLS if path.suffix.lower() == ".csv" else _TYPED_CELLS
    terms = []
    try:
        for number, line in enumerate(read_text(path).splitlines(), 1):
            terms += _terms_on(line.strip(), number, cells)
        # An export that failed, or has not finished, leaves an empty file.
        if not terms:
            raise ValueError("the file holds no terms")
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    return terms


def _terms_on(line: str, number: int, cells: re.Pattern[str]) -> list[str]:
    if "\0" in line:
        raise ValueError(f"line {number} holds a NUL byte; save the file as UTF-8")
    if line.startswith('"') and line.count('"') % 2:
        raise ValueError(f"line {number} opens a quote that it does not close; keep each term on one line")
    terms = [term for cell in cells.finditer(line) if (term := _unquoted(cell).strip())]
    if len(terms) > 1:
        raise ValueError(
            f"line {number} has more than one column; keep one term on each line, "
            "in double quotes if it holds a comma, semicolon or bar"
        )
    # The term counts both with and without it, since `1. FC Köln` is no numbered item.
    return terms + [bare for term in terms if (bare := _without_markup("", term).strip()) != term]


def _unquoted(cell: re.Match[str]) -> str:
    if cell["plain"] is None:
        return cell["quoted"].replace('""', '"')
    typed = _in_typed_quotes(cell["plain"].strip())
    return typed[1] if typed else cell["plain"]
