"""The record, on SQLite and on a real Valkey."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import valkey

from nymgate.contract.envelopes import Tenant
from nymgate.core.keys import Keys
from nymgate.sanitizer.activity import tally
from nymgate.sanitizer.activity.books import SqliteBook, ValkeyBook
from nymgate.sanitizer.activity.record import LATEST_CALLS, Record
from nymgate.sanitizer.activity.rows import DAY, HOUR, OTHER, Batch, Event
from nymgate.sanitizer.activity.summary import summarize
from nymgate.sanitizer.replies import Reply
from nymgate.sanitizer.storage.store import StoreError
from tests.support import services

TERN, AUK = Tenant("guillemot", "support"), Tenant("auk")
KEY = "the key of the first season"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with services.valkey(tmp_path_factory.mktemp("valkey")) as running:
        yield running


@pytest.fixture
def store(server):
    with valkey.Valkey.from_url(server.url) as client:
        client.flushall()
        yield client


@pytest.fixture(params=["sqlite", "valkey"])
def opened(request, tmp_path, server, store):
    """Each call is another process's view of the same record."""

    def open_record(key=KEY, days=90):
        shared = request.param == "valkey"
        return Record(
            ValkeyBook(server.url, None) if shared else SqliteBook(tmp_path / "a.db"), Keys(key), days
        )

    return open_record


def replica(record):
    async def write(batch):
        record.write(batch)

    return tally.Tally(write)


def request_of(tenant, model="gpt-quill"):
    found = ("PERSON", "anonymise_restore", "policy", 2, ("<PERSON_K7QX2MHA>",))
    return Reply(b"", leg="request", tenant=tenant, model=model, findings=[found])


def summary(record):
    return summarize(record.read(0, time.time()))


def requests(record):
    return {line.of: line.counts["request"] for line in summary(record).tenants}


def batch_at(when, number):
    counts = {(int(when) // HOUR * HOUR, TERN, "m", Event("request")): 1}
    return Batch(number.to_bytes(8), counts, {TERN: time.time()})


async def test_replicas_add_up(opened):
    for _ in range(2):
        counts = replica(opened())
        for tenant in [TERN] * 40 + [AUK]:
            counts.add(request_of(tenant))
        await counts.flush()
    assert requests(opened()) == {TERN: 80, AUK: 2}
    assert summary(opened()).totals == {"request": 82, "hidden": 164}
    latest = opened().latest()
    assert (len(latest), latest[0].tenant) == (LATEST_CALLS, AUK)
    assert latest[0].happened[0].placeholders == ("<PERSON_K7QX2MHA>",)


def test_writers_at_the_same_time_lose_nothing(opened):
    def write(first):
        record = opened()
        for number in range(first, first + 20):
            record.write(batch_at(time.time(), number))

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(write, (0, 100, 200)))
    assert requests(opened()) == {TERN: 60}


async def test_a_write_that_may_have_failed_counts_once(opened):
    record, outcomes = opened(), ["lost", "unconfirmed"]

    async def write(batch):
        outcome = outcomes.pop(0) if outcomes else "fine"
        if outcome != "lost":
            record.write(batch)
        if outcome != "fine":
            raise StoreError(outcome)

    counts = tally.Tally(write)
    for _ in range(3):
        counts.add(request_of(TERN))
        await counts.flush()
    assert requests(record) == {TERN: 3}


async def test_counts_in_memory_do_not_undo_a_purge(opened):
    counts = replica(opened())
    for _ in range(2):
        await counts.flush()
        counts.add(request_of(TERN))
        counts.add(request_of(AUK))
    assert opened("a purge needs no key at all").purge(Tenant(org="guillemot")) == 2
    await counts.flush()
    assert requests(opened()) == {AUK: 2}
    assert {call.tenant for call in opened().latest()} == {AUK}
    counts.add(request_of(TERN))
    await counts.flush()
    assert requests(opened()) == {AUK: 2, TERN: 1}


def test_time_filters_retention_and_another_key(opened):
    now, record = time.time(), opened(days=10)
    for number, age in enumerate((0, 3 * HOUR, 9 * DAY, 12 * DAY)):
        record.write(batch_at(now - age, number))
    assert requests(record) == {TERN: 3}
    assert summarize(record.read(now - 3 * HOUR, now)).totals["request"] == 2
    assert summarize(record.read(now - 2 * HOUR, now)).totals["request"] == 1
    assert summarize(record.read(0, now - DAY)).totals["request"] == 1
    reading = opened("the key of the second season").read(0, now)
    assert (summarize(reading).totals, reading.unreadable) == ({}, 3)


async def test_names_are_bounded_and_counts_are_kept(opened, monkeypatch):
    monkeypatch.setattr(tally, "SERIES", 200)
    counts = replica(record := opened())
    for number in range(300):
        counts.add(request_of(TERN, f"model-{number}"))
    counts.add(request_of(AUK, "its-own"))
    counts.add(request_of(Tenant("x" * 5000)))
    for number in range(300):
        counts.add(request_of(Tenant(f"org-{number}")))
    await counts.flush()
    whole = summary(record)
    assert whole.totals["request"] == 602
    assert len(whole.models) == tally.MODELS_PER_TENANT + 3
    assert {"its-own", OTHER} < {line.of for line in whole.models}
    assert len(whole.tenants) < 60
    assert requests(record)[TERN] == 300
    assert max(len(tenant.org) for tenant in requests(record)) < 20


async def test_valkey_holds_no_name_and_is_never_searched(server, store):
    record = Record(ValkeyBook(server.url, None), Keys(KEY), 90)
    counts = replica(record)
    counts.add(request_of(TERN))
    await counts.flush()
    keys = store.keys()
    pages = [store.hgetall(key) if store.type(key) == b"hash" else store.get(key) for key in keys]
    assert len(keys) == 2 and all(store.ttl(key) > 0 for key in keys)
    assert not [name for name in ("guillemot", "support", "quill", "PERSON") if name in repr([keys, pages])]
    store.config_resetstat()
    assert requests(record) and record.latest() and record.purge(Tenant()) and not requests(record)
    assert not {"cmdstat_scan", "cmdstat_keys"} & store.info("commandstats").keys()
