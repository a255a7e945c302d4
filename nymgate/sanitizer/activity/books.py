"""Where the record lies: one page of fields for each day, and one head that every write goes through."""

import sqlite3
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, Protocol

from nymgate.sanitizer.storage.sqlite import SqliteStore
from nymgate.sanitizer.storage.valkey import ValkeyStore

from .rows import DAY

HEAD_SECONDS = DAY
_HEAD = "nymgate:activity1:head"
_FIELDS_PER_CALL = 1000
_UPSERT = "INSERT INTO entries VALUES (?, ?, ?) ON CONFLICT (key) DO UPDATE SET expires = excluded.expires, value = "


class Page(NamedTuple):
    """A change to one day."""

    expires: int
    to_set: dict[str, bytes]
    to_add: dict[str, int]


Change = Callable[[bytes | None, float], tuple[bytes, dict[int, Page]]]
"""From the head and the book's own time, to the new head and the changes by day. It may be called again."""


class Book(Protocol):
    def head(self) -> bytes | None: ...

    def update(self, change: Change) -> None:
        """All of it or nothing, and only if nobody has changed the head meanwhile."""

    def days(self, among: range) -> list[int]:
        """Those that have a page."""

    def page(self, day: int) -> dict[str, Any]: ...

    def erase(self, day: int, fields: Sequence[str]) -> None: ...

    def sweep(self) -> None: ...


def _key(day: int) -> str:
    return f"nymgate:activity1:{day}"


class SqliteBook(SqliteStore):
    """A field is a row, whose key is its day and its name."""

    def head(self) -> bytes | None:
        return self.get([_HEAD]).get(_HEAD)

    def update(self, change: Change) -> None:
        def write(db: sqlite3.Connection) -> None:
            db.execute("BEGIN IMMEDIATE")
            # The old head holds the latest requests, which a purge must not leave in free pages.
            db.execute("PRAGMA secure_delete = ON")
            now = time.time()
            old = db.execute("SELECT value FROM entries WHERE key = ?", (_HEAD,)).fetchone()
            head, pages = change(old and old[0], now)
            db.execute(_UPSERT + "excluded.value", (_HEAD, now + HEAD_SECONDS, head))
            for day, page in pages.items():
                for value, fields in (
                    ("excluded.value", page.to_set),
                    ("value + excluded.value", page.to_add),
                ):
                    rows = ((f"{day}:{name}", page.expires, each) for name, each in fields.items())
                    db.executemany(_UPSERT + value, rows)

        self._run(write)

    def days(self, among: range) -> list[int]:
        return [day for day in among if self._select(day, 1)]

    def page(self, day: int) -> dict[str, Any]:
        return {key.partition(":")[2]: value for key, value in self._select(day, -1)}

    def erase(self, day: int, fields: Sequence[str]) -> None:
        def delete(db: sqlite3.Connection) -> None:
            db.execute("PRAGMA secure_delete = ON")
            db.executemany("DELETE FROM entries WHERE key = ?", ((f"{day}:{name}",) for name in fields))

        self._run(delete)
        self._run(lambda db: db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall())

    def _select(self, day: int, limit: int) -> list[tuple[str, Any]]:
        query = "SELECT key, value FROM entries WHERE key > ? AND key < ? AND +expires > ? LIMIT ?"
        return self._run(lambda db: db.execute(query, (f"{day}:", f"{day};", time.time(), limit)).fetchall())


class ValkeyBook(ValkeyStore):
    """A page is a hash whose key follows from its day, so nothing searches the keyspace."""

    def head(self) -> bytes | None:
        return self.get([_HEAD]).get(_HEAD)

    def update(self, change: Change) -> None:
        def write(pipeline: Any) -> None:
            seconds, microseconds = pipeline.time()
            head, pages = change(pipeline.get(_HEAD), seconds + microseconds / 1e6)
            pipeline.multi()
            pipeline.set(_HEAD, head, ex=HEAD_SECONDS)
            for day, page in pages.items():
                pipeline.hset(_key(day), mapping=page.to_set)
                for name, number in page.to_add.items():
                    pipeline.hincrby(_key(day), name, number)
                pipeline.expireat(_key(day), page.expires)

        self._run(self._client.transaction, write, _HEAD)

    def days(self, among: range) -> list[int]:
        pipeline = self._client.pipeline(transaction=False)
        for day in among:
            pipeline.exists(_key(day))
        return [day for day, exists in zip(among, self._run(pipeline.execute), strict=True) if exists]

    def page(self, day: int) -> dict[str, Any]:
        # In steps, so that a large page never holds up the vault's calls.
        fields: Iterable[tuple[bytes, bytes]] = self._client.hscan_iter(_key(day), count=_FIELDS_PER_CALL)
        return self._run(lambda: {name.decode(): value for name, value in fields})

    def erase(self, day: int, fields: Sequence[str]) -> None:
        for start in range(0, len(fields), _FIELDS_PER_CALL):
            self._run(self._client.hdel, _key(day), *fields[start : start + _FIELDS_PER_CALL])
