"""The record added up, as `nymgate report` and the console show it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

from msgspec import Struct

from nymgate.contract.envelopes import Tenant

from .rows import Event, Row, is_within

K = TypeVar("K")


class Line(Struct, Generic[K]):
    of: K
    # By kind of event.
    counts: dict[str, int]


class Summary(Struct):
    """Hours are in order. Other lists start with their busiest line."""

    totals: dict[str, int]
    hours: list[Line[int]]
    tenants: list[Line[Tenant]]
    models: list[Line[str]]
    types: list[Line[str]]
    events: list[tuple[Event, int]]


def of_tenant(rows: Iterable[Row], wanted: Tenant) -> Iterator[Row]:
    matches: dict[Tenant, bool] = {}
    for row in rows:
        if row.tenant not in matches:
            matches[row.tenant] = is_within(row.tenant, wanted)
        if matches[row.tenant]:
            yield row


def summarize(rows: Iterable[Row]) -> Summary:
    hours: dict[int, Counter[str]] = defaultdict(Counter)
    series: Counter[tuple[Tenant, str, Event]] = Counter()
    for hour, tenant, model, event, count in rows:
        hours[hour][event.kind] += count
        series[tenant, model, event] += count
    tenants: dict[Tenant, Counter[str]] = defaultdict(Counter)
    models: dict[str, Counter[str]] = defaultdict(Counter)
    types: dict[str, Counter[str]] = defaultdict(Counter)
    totals: Counter[str] = Counter()
    events: Counter[Event] = Counter()
    for (tenant, model, event), count in series.items():
        for counts in (totals, tenants[tenant], models[model], types[event.entity_type]):
            counts[event.kind] += count
        events[event] += count
    types.pop("", None)
    in_order = [Line(hour, dict(hours[hour])) for hour in sorted(hours)]
    return Summary(
        dict(totals), in_order, _ranked(tenants), _ranked(models), _ranked(types), events.most_common()
    )


def _ranked(groups: dict[K, Counter[str]]) -> list[Line[K]]:
    ranked = sorted(groups.items(), key=lambda group: (-group[1].total(), repr(group[0])))
    return [Line(name, dict(counts)) for name, counts in ranked]
