"""Tables of figures, for the terminal and for the docs."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from rich import box
from rich.table import Table as RichTable

from .processes import require


class Headline(NamedTuple):
    """A bar in the chart."""

    name: str
    lead: float
    """What the peer needs, as a multiple of what Nymgate needs."""


@dataclass
class Table:
    name: str
    """Its marker in the docs."""
    columns: list[str]
    rows: list[list[object]] = field(default_factory=list)
    headlines: list[Headline] = field(default_factory=list)

    def add(self, *cells: object) -> None:
        self.rows.append([*cells, *[""] * (len(self.columns) - len(cells))])

    def headline(self, name: str, lead: float) -> None:
        self.headlines.append(Headline(name, lead))

    def markdown(self) -> str:
        rule = ["---", *["--:"] * (len(self.columns) - 1)]
        return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (self.columns, rule, *self.rows))

    def __rich__(self) -> RichTable:
        table = RichTable(*self.columns, title=self.name, title_justify="left", box=box.SIMPLE_HEAD)
        for row in self.rows:
            table.add_row(*map(str, row))
        return table


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.1f}" if abs(value) >= 10 else f"{value:.2f}"


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{number(seconds * scale)} {unit}"


def times(ratio: float) -> str:
    return f"{number(ratio)}x"


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.0f} MB"


def fill_in(page: str, blocks: dict[str, str]) -> str:
    """Puts each block between `<!-- name -->` and `<!-- end -->`."""
    for name, block in blocks.items():
        place = re.search(rf"<!-- {name} -->\n(.*?)<!-- end -->", page, re.DOTALL)
        require(place, f"the page has no place for {name}")
        page = f"{page[: place.start(1)]}\n{block}\n\n{page[place.end(1) :]}"
    return page
