"""What the record is made of."""

from typing import NamedTuple

from msgspec import Struct

from nymgate.contract.envelopes import Tenant

HOUR = 3600
DAY = 24 * HOUR
# Stands for a name that is not recorded.
OTHER = "(other)"


class Event(NamedTuple):
    """What is counted. The kinds are listed in docs/activity.md."""

    kind: str
    entity_type: str = ""
    mode: str = ""
    rule: str = ""
    code: str = ""


class Series(NamedTuple):
    tenant: Tenant
    model: str
    event: Event


Day = list[tuple[Series, dict[int, int]]]
"""Each series that was counted on one day, with its count by hour. An hour is its first second, in Unix time."""


class Happened(NamedTuple):
    event: Event
    number: int
    placeholders: tuple[str, ...] = ()


class Call(Struct, gc=False):
    """One of the latest requests."""

    time: float
    tenant: Tenant
    model: str
    happened: list[Happened]


class Batch(Struct):
    """Counts on their way to the record. The id lets a write be repeated without counting twice."""

    id: bytes
    counts: dict[tuple[int, Tenant, str, Event], int] = {}
    # The time of each tenant's first count, which tells whether a purge came later.
    since: dict[Tenant, float] = {}
    calls: list[Call] = []


def is_within(tenant: Tenant, wanted: Tenant) -> bool:
    """Whether every name that `wanted` gives is the tenant's own, in any letter case."""
    names = ((getattr(tenant, part), getattr(wanted, part)) for part in Tenant.__struct_fields__)
    return all(asked is None or (own or "").casefold() == asked.casefold() for own, asked in names)
