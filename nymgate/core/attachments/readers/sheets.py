"""XLSX: each sheet's rows, hidden ones too, then its comments and drawings."""

import io
import re
import warnings
from collections.abc import Iterator
from datetime import datetime, time
from typing import Any

from openpyxl import load_workbook

from nymgate.core.attachments.limits import Budget
from nymgate.core.attachments.model import Part

from .office import Package, row

# A workbook that a program wrote holds formulas, and none of their results.
_lacks_results = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>").search
_has_results = re.compile(rb"</f><v>[^<]").search
# Such as 00000 or 000-00-0000. Without its zeros and dashes, an id would be neither right nor found.
_is_digit_mask = re.compile(r"[#0 ()+/-]*[#0][ )]*").fullmatch
# Such as [$€-407] or "$". Without a sign, [$-407] names only a language.
_currency = re.compile(r"\[\$([^\]-]+)|(?<!\[)([$£¥€₹₩₽₪₺])").search
# It warns of every feature that it would lose when saving.
warnings.filterwarnings("ignore", module="openpyxl")


def read(data: bytes, media_type: str, budget: Budget) -> Iterator[Part]:
    package = Package(data, budget)
    sheets = {each.attrib["name"]: part for each, part in package.listed(package.main_part, "sheet")}
    budget.pages.spend(len(sheets))
    sources = [package.unpacked(part) for part in set(sheets.values())]
    shows_formulas = any(map(_lacks_results, sources)) and not any(map(_has_results, sources))
    del sources
    book = load_workbook(io.BytesIO(data), read_only=True, data_only=not shows_formulas, keep_links=False)
    grids = {sheet.title: sheet for sheet in book.worksheets}
    for name, part in sheets.items():
        yield f"\n[Sheet: {name}]\n"
        if name in grids:
            # The size that a sheet states is often wrong.
            grids[name].reset_dimensions()
            yield from _lines(grids[name], budget)
        comments = package.related(part, "threadedComment") or package.related(part, "comments")
        yield from package.titled("Comments", comments)
        yield from package.titled("Drawings", package.related(part, "drawing"))


def _lines(grid: Any, budget: Budget) -> Iterator[str]:
    """One empty line stands for a run of empty rows, after which another table may begin."""
    gap, has_begun = "", False
    for cells in grid.iter_rows():
        # Empty cells and rows take time too.
        budget.characters.spend(1 + len(cells) // 4)
        if (line := row(map(_shown, cells))) != "\n":
            yield gap + line
            gap, has_begun = "", True
        elif has_begun:
            gap = "\n"


def _shown(cell: Any) -> str:
    value = cell.value
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime):
        return str(value.date() if value.time() == time() else value)
    if not isinstance(value, int | float):
        return str(getattr(value, "text", value))
    layout = cell.number_format
    if "%" in layout:
        return f"{100 * value:.13g}%"
    if currency := _currency(layout):
        return f"{value:.15g} {currency[currency.lastindex or 0]}"
    if value % 1 or not 0 <= value < 1e20:
        return f"{value:.15g}"
    digits = str(int(value))
    # Excel's format for phone numbers has a section for short ones first.
    mask = re.sub(r'[\\"]', "", layout.rpartition(";")[2] if layout.startswith("[<") else layout)
    return _masked(digits, mask) if _is_digit_mask(mask) else digits


def _masked(digits: str, mask: str) -> str:
    left = list(digits)
    shown = [(left.pop() if left else each.strip("#")) if each in "0#" else each for each in reversed(mask)]
    return "".join(left + shown[::-1]).strip()
