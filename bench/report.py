"""Tables of figures beside their targets, for the terminal and for the docs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from rich import box
from rich.table import Table as RichTable

from .processes import require


@dataclass(frozen=True)
class Goal:
    value: float
    least: float | None = None
    most: float | None = None
    unit: str = "x"
    headline: str = ""
    """Its name in the chart, if it belongs there."""

    @property
    def margin(self) -> float:
        """1 on the target, and more where it is beaten."""
        return self.value / self.least if self.least else (self.most or 0) / max(self.value, 1e-9)

    @property
    def figure(self) -> str:
        return number(self.value) + self.unit

    @property
    def target(self) -> str:
        return f"≥ {self.least:g}{self.unit}" if self.least else f"≤ {self.most:g}{self.unit}"

    def __str__(self) -> str:
        return f"{self.figure} ({'met' if self.margin >= 1 else 'MISSED'}: {self.target})"


@dataclass
class Table:
    name: str
    """Its marker in the docs."""
    columns: list[str]
    rows: list[list[object]] = field(default_factory=list)

    def add(self, *cells: object) -> None:
        self.rows.append([*cells, *[""] * (len(self.columns) - len(cells))])

    def goals(self) -> Iterator[Goal]:
        return (cell for row in self.rows for cell in row if isinstance(cell, Goal))

    def markdown(self) -> str:
        rule = ["---", *["--:"] * (len(self.columns) - 1)]
        return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (self.columns, rule, *self.rows))

    def __rich__(self) -> RichTable:
        table = RichTable(*self.columns, title=self.name, title_justify="left", box=box.SIMPLE_HEAD)
        for row in self.rows:
            table.add_row(*map(_coloured, row))
        return table


def _coloured(cell: object) -> str:
    return f"[{'green' if cell.margin >= 1 else 'red'}]{cell}" if isinstance(cell, Goal) else str(cell)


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
