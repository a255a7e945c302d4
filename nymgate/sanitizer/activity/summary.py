"""The record added up, as `nymgate report` and the console show it."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import chain
from typing import Generic, TypeVar

from msgspec import Struct

from nymgate.contract.envelopes import Tenant

from .rows import Day, Event, Series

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


def summarize(days: Iterable[Day]) -> Summary:
    hours: dict[int, dict[str, int]] = defaultdict(lambda: defaultdict(int))
    sums: Counter[Series] = Counter()
    for series, by_hour in chain.from_iterable(days):
        sums[series] += sum(by_hour.values())
        kind = series.event.kind
        for hour, count in by_hour.items():
            hours[hour][kind] += count
    tenants: dict[Tenant, Counter[str]] = defaultdict(Counter)
    models: dict[str, Counter[str]] = defaultdict(Counter)
    types: dict[str, Counter[str]] = defaultdict(Counter)
    totals: Counter[str] = Counter()
    events: Counter[Event] = Counter()
    for (tenant, model, event), count in sums.items():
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
