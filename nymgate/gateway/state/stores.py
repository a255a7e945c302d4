"""Places for bytes with a lifetime: memory, Valkey and SQLite."""

import asyncio
import logging
import sqlite3
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Protocol, TypeVar

from cachetools import TLRUCache
from prometheus_client import Counter
from yarl import URL

from nymgate.common.logs import log
from nymgate.common.valkey import connection_options

MAX_SQLITE_ROWS = 1_000_000
_VALKEY_SECONDS = 1.0
_FLUSH_SECONDS = 0.1
_ENTRY_OVERHEAD = 400

T = TypeVar("T")


class StoreError(Exception):
    """The store cannot be used now. It has been counted and logged."""


class Store(Protocol):
    async def get(self, key: str) -> bytes | None: ...

    async def put(self, key: str, value: bytes, ttl: int) -> None: ...

    async def close(self) -> None: ...


class MemoryStore:
    def __init__(self, max_bytes: int) -> None:
        self._entries: TLRUCache[str, tuple[bytes, int]] = TLRUCache(
            max_bytes,
            ttu=lambda _, entry, now: now + entry[1],
            getsizeof=lambda entry: len(entry[0]) + _ENTRY_OVERHEAD,
        )

    async def get(self, key: str) -> bytes | None:
        entry = self._entries.get(key)
        return entry[0] if entry else None

    async def put(self, key: str, value: bytes, ttl: int) -> None:
        if len(value) + _ENTRY_OVERHEAD <= self._entries.maxsize:
            self._entries[key] = value, ttl

    async def close(self) -> None:
        self._entries.clear()


class ValkeyStore:
    """After a time-out, calls fail at once for a moment, so that a hung Valkey does not slow each request."""

    def __init__(self, url: URL, password: str | None, errors: Counter) -> None:
        # Imported here because it takes a tenth of the gateway's start.
        from valkey import ValkeyError
        from valkey.asyncio import BlockingConnectionPool, Valkey

        options = connection_options(str(url), password)
        pool = BlockingConnectionPool.from_url(str(url), max_connections=64, **options)
        self._client = Valkey.from_pool(pool)
        self._failures = (ValkeyError, OSError)
        self._errors = errors
        self._resting_until = 0.0

    async def get(self, key: str) -> bytes | None:
        value: bytes | None = await self._call(lambda: self._client.get(key))
        return value

    async def put(self, key: str, value: bytes, ttl: int) -> None:
        await self._call(lambda: self._client.set(key, value, ex=ttl))

    async def close(self) -> None:
        await self._client.aclose()

    async def _call(self, command: Callable[[], Awaitable[Any]]) -> Any:
        if time.monotonic() < self._resting_until:
            self._errors.inc()
            raise StoreError
        try:
            async with asyncio.timeout(_VALKEY_SECONDS):
                return await command()
        except self._failures as error:
            if isinstance(error, TimeoutError):
                self._resting_until = time.monotonic() + 2 * _VALKEY_SECONDS
            raise _failed(self._errors, "valkey", error) from None


class SqliteStore:
    """Writes reach the disk in batches, on a thread. The file is made at the first use."""

    def __init__(self, path: Path, errors: Counter, max_rows: int = MAX_SQLITE_ROWS) -> None:
        self._path, self._errors, self._max_rows = path, errors, max_rows
        self._thread = ThreadPoolExecutor(1, "sqlite")
        self._database: sqlite3.Connection | None = None
        self._unwritten: dict[str, tuple[bytes, float]] = {}
        self._flush_due: asyncio.TimerHandle | None = None

    async def get(self, key: str) -> bytes | None:
        # The one thread takes work in order, so this sees a batch that is still being written.
        row = self._unwritten.get(key) or await self._submit(
            lambda database: database.execute(
                "SELECT value, expires FROM v1 WHERE key = ?", (key,)
            ).fetchone()
        )
        return row[0] if row and row[1] > time.time() else None

    async def put(self, key: str, value: bytes, ttl: int) -> None:
        self._unwritten[key] = value, time.time() + ttl
        self._flush_due = self._flush_due or asyncio.get_running_loop().call_later(
            _FLUSH_SECONDS, self._flush
        )

    async def close(self) -> None:
        if self._flush_due:
            self._flush_due.cancel()
            self._flush()
        self._thread.submit(self._close_database)
        await asyncio.to_thread(self._thread.shutdown)

    def _close_database(self) -> None:
        if self._database:
            self._database.close()

    def _flush(self) -> None:
        rows = [(key, *entry) for key, entry in self._unwritten.items()]
        self._unwritten, self._flush_due = {}, None

        def write(database: sqlite3.Connection) -> None:
            with database:
                database.executemany("INSERT OR REPLACE INTO v1 VALUES (?, ?, ?)", rows)
                database.execute("DELETE FROM v1 WHERE expires < ?", (time.time(),))
                database.execute(
                    "DELETE FROM v1 WHERE rowid <= (SELECT max(rowid) FROM v1) - ?", (self._max_rows,)
                )

        self._submit(write).add_done_callback(lambda done: done.exception())

    def _submit(self, work: Callable[[sqlite3.Connection], T]) -> asyncio.Future[T]:
        def guarded() -> T:
            try:
                self._database = self._database or self._open()
                return work(self._database)
            except (sqlite3.Error, OSError) as error:
                raise _failed(self._errors, str(self._path), error) from None

        return asyncio.get_running_loop().run_in_executor(self._thread, guarded)

    def _open(self) -> sqlite3.Connection:
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._path.touch(mode=0o600)
        database = sqlite3.connect(self._path)
        database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "CREATE TABLE IF NOT EXISTS v1 (key TEXT PRIMARY KEY, value BLOB, expires REAL);"
            "CREATE INDEX IF NOT EXISTS v1_expires ON v1 (expires);"
        )
        return database


def _failed(errors: Counter, store: str, error: Exception) -> StoreError:
    errors.inc()
    log(logging.WARNING, "store_failed", store=store, error=error)
    return StoreError()
