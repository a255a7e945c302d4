"""The stored record, in format 1. Every name in it is sealed, so the store alone shows only numbers.

A series is a tenant, a model and an event. On its day's page, the field `<id>` holds its sealed names and
`<id>:<hour>` its count. Beside what is sealed stand the tenant's digests, so that a purge needs no key.

The head holds the latest requests, the ids of the latest batches, and the purges of the last day. A write drops
whatever was counted before a purge of its tenant, so no replica brings back what was erased.
"""

import hmac
import time
from collections import defaultdict
from collections.abc import Iterator
from fnmatch import fnmatchcase

import msgspec
from msgspec import Struct

from nymgate.common.sealing import Seal
from nymgate.common.tenants import tenant_glob, tenant_prefix
from nymgate.contract.envelopes import Tenant
from nymgate.core.keys import Keys
from nymgate.sanitizer.config import MAX_ACTIVITY_DAYS

from .books import HEAD_SECONDS, Book, Page
from .rows import DAY, HOUR, Batch, Call, Day, Series, is_within

LATEST_CALLS = 50
_LATEST_BATCHES = 1000
_EVERYONE = Tenant()


class _Owned(Struct, array_like=True):
    tenant_prefix: str
    sealed: bytes


class _Head(Struct):
    calls: list[tuple[float, _Owned]] = []
    batches: list[bytes] = []
    # When each glob was purged, by the book's clock.
    purges: dict[str, float] = {}


_encode = msgspec.msgpack.encode
_HEAD, _OWNED, _CALL = map(msgspec.msgpack.Decoder, (_Head, _Owned, Call))
_SERIES = msgspec.msgpack.Decoder(Series)


class Reading:
    """The days in order. Once they are read, `unreadable` is the number of counts under another key."""

    def __init__(self, book: Book, seal: Seal, since: float, until: float, wanted: Tenant) -> None:
        self._book, self._seal, self._wanted = book, seal, wanted
        self.since, self.until = int(since) // HOUR * HOUR, until
        self.unreadable = 0
        # A series has the same id on every day.
        self._opened: dict[str, Series | None] = {}

    def __iter__(self) -> Iterator[Day]:
        self.unreadable = 0
        for day in self._book.days(_days(self.since, self.until)):
            yield list(self._read(day))

    def _read(self, day: int) -> Iterator[tuple[Series, dict[int, int]]]:
        page, starts = self._book.page(day), enumerate(range(day * DAY, (day + 1) * DAY, HOUR))
        hours = {str(hour): start for hour, start in starts if self.since <= start < self.until}
        by_name: dict[str, dict[int, int]] = defaultdict(dict)
        for field, count in page.items():
            name, _, hour = field.partition(":")
            # A scan of Valkey may see a new count before its series.
            if hour in hours and name in page:
                by_name[name][hours[hour]] = int(count)
        for name, counts in by_name.items():
            if name not in self._opened:
                plain = self._seal.open(_OWNED.decode(page[name]).sealed)
                self._opened[name] = _SERIES.decode(plain) if plain else None
            if not (series := self._opened[name]):
                self.unreadable += len(counts)
            elif self._wanted == _EVERYONE or is_within(series.tenant, self._wanted):
                yield series, counts


class Record:
    def __init__(self, book: Book, keys: Keys, retention_days: int) -> None:
        self._book, self._id_key, self._seal = book, keys.activity_ids, Seal(keys.activity_seal)
        self.retention_days = retention_days

    def write(self, batch: Batch) -> None:
        def change(stored: bytes | None, now: float) -> tuple[bytes, dict[int, Page]]:
            head = _read_head(stored, now)
            if batch.id in head.batches:
                return _encode(head), {}
            ahead = now - time.time()
            kept = {
                tenant
                for tenant, since in batch.since.items()
                if not _purged(head, tenant, since + ahead, now)
            }
            head.batches = [*head.batches[-_LATEST_BATCHES:], batch.id]
            head.calls += [
                (call.time, self._owned(call.tenant, _encode(call)))
                for call in batch.calls
                if call.tenant in kept
            ]
            head.calls = sorted(head.calls, key=lambda call: call[0])[-LATEST_CALLS:]
            return _encode(head), self._pages(batch, kept)

        self._book.update(change)

    def read(self, since: float, until: float, wanted: Tenant = _EVERYONE) -> Reading:
        """Every hour that overlaps the span, for the tenants that have the `wanted` names in any letter case."""
        return Reading(self._book, self._seal, since, until, wanted)

    def latest(self) -> list[Call]:
        """The newest first."""
        calls = _read_head(self._book.head(), time.time()).calls
        return [_CALL.decode(plain) for _, each in reversed(calls) if (plain := self._seal.open(each.sealed))]

    def purge(self, tenant: Tenant) -> int:
        """Names match as they are spelled. Returns how many hourly counts were erased."""
        glob = tenant_glob(tenant)

        def change(stored: bytes | None, now: float) -> tuple[bytes, dict[int, Page]]:
            head = _read_head(stored, now)
            head.purges[glob] = now
            head.calls = [call for call in head.calls if not fnmatchcase(call[1].tenant_prefix, glob)]
            return _encode(head), {}

        # First, so that a write is either ahead of the erasing or sees the purge.
        self._book.update(change)
        erased = 0
        for day in self._book.days(_days(0, time.time() + DAY)):
            page = self._book.page(day)
            names = {
                name
                for name, value in page.items()
                if ":" not in name and fnmatchcase(_OWNED.decode(value).tenant_prefix, glob)
            }
            counts = [field for field in page if ":" in field and field.partition(":")[0] in names]
            # The names go last, so that a purge that was cut short can be run again.
            self._book.erase(day, [*counts, *names])
            erased += len(counts)
        return erased

    def sweep(self) -> None:
        self._book.sweep()

    def _pages(self, batch: Batch, tenants: set[Tenant]) -> dict[int, Page]:
        pages: dict[int, Page] = {}
        for (hour, tenant, model, event), count in batch.counts.items():
            if tenant in tenants:
                day, plain = hour // DAY, _encode((tenant, model, event))
                page = pages.setdefault(day, Page((day + 1 + self.retention_days) * DAY, {}, {}))
                name = hmac.digest(self._id_key, plain, "sha256")[:8].hex()
                page.to_set[name] = _encode(self._owned(tenant, plain))
                page.to_add[f"{name}:{hour % DAY // HOUR}"] = count
        return pages

    def _owned(self, tenant: Tenant, plain: bytes) -> _Owned:
        return _Owned(tenant_prefix(tenant), self._seal.close(plain))


def _read_head(stored: bytes | None, now: float) -> _Head:
    head, oldest = _HEAD.decode(stored) if stored else _Head(), now - HEAD_SECONDS
    head.calls = [call for call in head.calls if call[0] > oldest]
    head.purges = {glob: when for glob, when in head.purges.items() if when > oldest}
    return head


def _purged(head: _Head, tenant: Tenant, since: float, now: float) -> bool:
    """Counts that have waited for longer than purges are noted may have been purged, for all we know."""
    return since <= now - HEAD_SECONDS or any(
        since <= when and fnmatchcase(tenant_prefix(tenant), glob) for glob, when in head.purges.items()
    )


def _days(since: float, until: float) -> range:
    today = int(time.time()) // DAY
    return range(max(int(since) // DAY, today - MAX_ACTIVITY_DAYS - 1), min(int(until) // DAY, today + 1) + 1)
