"""Prints the record of activity: added up in tables, or row by row."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import cache

import click
import msgspec
from msgspec.structs import asdict

from nymgate.contract.envelopes import Tenant
from nymgate.sanitizer.activity.rows import DAY, Day, Event, Series
from nymgate.sanitizer.activity.summary import Summary

from .terminal import one_line

JSON_FORMAT = 1
_NAMES = (*Tenant.__struct_fields__, "model", "event", *Event._fields[1:])
_HEADINGS = {
    "request": "Requests",
    "hidden": "Hidden",
    "observed": "Observed",
    "refused": "Refused",
    "withheld": "Withheld",
    "unrestored": "Unrestored",
    "reported": "Reported",
    "hidden_in_answer": "Hidden in answers",
    "observed_in_answer": "Observed in answers",
    "refused_in_answer": "Answers not scanned",
}
_ALWAYS_SHOWN = ("request", "hidden", "observed", "refused")
_MEANINGS = {
    "observed": "Observed values were sent to the provider as they were.",
    "withheld": "Withheld attachments were replaced by a notice.",
    "unrestored": "Unrestored placeholders were altered or unknown, and stayed in the answer.",
    "reported": "Reported values were pointed out to a caller of Presidio's paths or /detect, which decides the rest.",
}
# What a spreadsheet would take for a formula, a number, a date or a truth value.
_is_not_text = re.compile(
    r"[\W\d_]|(?:true|false)\s*$|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W*\d[\d\W]*$",
    re.IGNORECASE,
).match
_is_word_of_ours = re.compile(r"\(other\)|/[a-z]+").fullmatch


def print_json(days: Iterable[Day], since: float, until: float) -> None:
    @cache
    def fields(series: Series) -> str:
        return msgspec.json.encode(dict(zip(_NAMES, _names(series), strict=True))).decode()[1:-1]

    _write(f'{{"format":{JSON_FORMAT},"since":"{_moment(since)}","until":"{_moment(until)}","rows":[')
    for place, day in enumerate(filter(None, days)):
        rows = (f'{{"hour":"{hour}",{names},"count":{count}}}' for hour, names, count in _rows(day, fields))
        _write(("," if place else "") + ",".join(rows))
    _write("]}\n")


def print_csv(days: Iterable[Day]) -> None:
    @cache
    def cells(series: Series) -> str:
        return _quoted(_as_text(name or "") for name in _names(series))

    # Excel reads UTF-8 only behind a byte order mark.
    _write(f"\ufeff{_quoted(('hour', *_NAMES, 'count'))}\r\n")
    for day in days:
        _write("".join(f'"{hour}",{names},{count}\r\n' for hour, names, count in _rows(day, cells)))


def print_tables(summary: Summary, since: float, until: float, wanted: Tenant) -> None:
    whose = f", for {_named(wanted)}" if wanted != Tenant() else ""
    click.secho(one_line(f"Activity from {_minute(since)} to {_minute(until)} UTC{whose}"), bold=True)
    if not summary.totals:
        click.echo("Nothing was recorded.")
        return
    kinds = [kind for kind in _HEADINGS if kind in _ALWAYS_SHOWN or kind in summary.totals]
    by_day = until - since > 2 * DAY
    periods: dict[str, Counter[str]] = defaultdict(Counter)
    for line in summary.hours:
        periods[_minute(line.of)[: 10 if by_day else None]].update(line.counts)
    _counts("Day" if by_day else "Hour", kinds, [*periods.items(), ("Total", summary.totals)])
    _counts("Tenant", kinds, [(_named(line.of), line.counts) for line in summary.tenants])
    _counts("Model", kinds, [(line.of or "(none)", line.counts) for line in summary.models])
    found = [
        ((event.entity_type, event.kind.replace("_", " "), event.mode, event.rule), [count])
        for event, count in summary.events
        if event.entity_type and not event.code
    ]
    _table(("Type", "Outcome", "Mode", "Rule"), ["Values"], found)
    refused = [
        ((each.code, each.entity_type, each.rule), [count]) for each, count in summary.events if each.code
    ]
    _table(("Refusal", "Type", "Rule"), ["Times"], refused)
    if meanings := [meaning for kind, meaning in _MEANINGS.items() if kind in summary.totals]:
        click.echo("\n" + "\n".join(meanings))


def _rows(day: Day, written: Callable[[Series], str]) -> Iterator[tuple[str, str, int]]:
    """The hour, the series as it is `written`, and the count, in that order."""
    by_hour: dict[int, list[tuple[str, int]]] = defaultdict(list)
    for series, counts in day:
        names = written(series)
        for hour, count in counts.items():
            by_hour[hour].append((names, count))
    for hour in sorted(by_hour):
        moment = _moment(hour)
        yield from ((moment, names, count) for names, count in sorted(by_hour[hour]))


def _names(series: Series) -> list[str | None]:
    return [name or None for name in (*asdict(series.tenant).values(), series.model, *series.event)]


def _write(text: str) -> None:
    click.echo(text.encode(), nl=False)


def _quoted(cells: Iterable[str]) -> str:
    return ",".join('"{}"'.format(cell.replace('"', '""')) for cell in cells)


def _as_text(name: str) -> str:
    # Where a spreadsheet splits at semicolons or tabs, each piece of a name is a cell.
    guarded = re.sub(r"(?<=[;\t])(?=[\s\"]*[=+@-])", "'", one_line(name))
    return f"'{guarded}" if _is_not_text(guarded) and not _is_word_of_ours(guarded) else guarded


def _counts(title: str, kinds: list[str], lines: list[tuple[str, Mapping[str, int]]]) -> None:
    rows = [((name,), [counts.get(kind, 0) for kind in kinds]) for name, counts in lines]
    _table((title,), [_HEADINGS[kind] for kind in kinds], rows)


def _table(
    names: Sequence[str], numbers: Sequence[str], rows: Sequence[tuple[Sequence[str], list[int]]]
) -> None:
    if not rows:
        return
    lines = [[*names, *numbers]]
    lines += [[*map(one_line, texts), *(f"{count:,}" for count in counts)] for texts, counts in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    click.echo()
    for line in lines:
        cells = (
            cell.ljust(width) if column < len(names) else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(line, widths, strict=True))
        )
        click.secho("  ".join(cells), bold=line is lines[0])


def _named(tenant: Tenant) -> str:
    return (
        ", ".join(f"{part} {name}" for part, name in asdict(tenant).items() if name is not None) or "(none)"
    )


def _moment(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"


def _minute(seconds: float) -> str:
    return _moment(seconds)[:16].replace("T", " ")
