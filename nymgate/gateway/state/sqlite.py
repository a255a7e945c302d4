"""A store in one SQLite file, which heals when the file is deleted, damaged or unwritable for a time."""

import asyncio
import logging
import sqlite3
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from prometheus_client import Counter

from nymgate.common.files import inode_at, is_damage, set_aside
from nymgate.common.logs import log
from nymgate.common.tenants import tenant_glob
from nymgate.contract.envelopes import Tenant

from .owners import HEAD_BYTES, belongs_to
from .stores import StoreError

_FLUSH_SECONDS = 0.1
_KEYS_PER_QUERY = 500
_SCHEMA = """
    PRAGMA journal_mode = WAL;
    CREATE TABLE IF NOT EXISTS v1 (key TEXT PRIMARY KEY, value BLOB, expires REAL);
    CREATE INDEX IF NOT EXISTS v1_expires ON v1 (expires);
"""

T = TypeVar("T")


class SqliteStore:
    """Puts reach the disk in batches, on a thread: soon, or when someone waits in `flush`."""

    def __init__(
        self, path: Path, errors: Counter, max_rows: int, *, survives_power_cuts: bool = True
    ) -> None:
        self._file = _File(path, "FULL" if survives_power_cuts else "NORMAL")
        self._errors, self._max_rows = errors, max_rows
        self._thread = ThreadPoolExecutor(1, "sqlite")
        self._unwritten: dict[str, tuple[bytes, float]] = {}
        self._flush_due: asyncio.TimerHandle | None = None
        self._next_batch: asyncio.Task[None] | None = None
        self._writing = asyncio.Lock()
        self._failing = False

    async def get(self, key: str) -> bytes | None:
        return (await self.get_many([key])).get(key)

    async def get_many(self, keys: Sequence[str]) -> dict[str, bytes]:
        def select(database: sqlite3.Connection) -> dict[str, tuple[bytes, float]]:
            found: dict[str, tuple[bytes, float]] = {}
            for start in range(0, len(keys), _KEYS_PER_QUERY):
                some = keys[start : start + _KEYS_PER_QUERY]
                query = f"SELECT key, value, expires FROM v1 WHERE key IN (?{',?' * (len(some) - 1)})"
                found |= {key: (value, expires) for key, value, expires in database.execute(query, some)}
            return found

        # The one thread takes work in order, so it sees a batch that is still being written.
        newest = {key: self._unwritten[key] for key in keys if key in self._unwritten}
        rows = await self._run(select) | newest
        return {key: value for key, (value, expires) in rows.items() if expires > time.time()}

    async def put(self, key: str, value: bytes, ttl: int) -> None:
        self._unwritten[key] = value, time.time() + ttl
        self._flush_due = self._flush_due or asyncio.get_running_loop().call_later(
            _FLUSH_SECONDS, self._batch
        )

    async def flush(self) -> None:
        await asyncio.shield(self._batch())

    async def check(self, key: str) -> None:
        if self._failing:
            await self.put(key, b"", 1)
            await self.flush()
        elif self._file.is_in_use:
            await self.get(key)

    async def purge(self, tenant: Tenant) -> int:
        def erase(database: sqlite3.Connection) -> int:
            glob = tenant_glob(tenant)
            heads = database.execute("SELECT key, substr(value, 1, ?) FROM v1", (HEAD_BYTES,))
            own = [(key,) for key, head in heads if head and belongs_to(head, glob)]
            database.execute("PRAGMA secure_delete = ON")
            with database:
                database.executemany("DELETE FROM v1 WHERE key = ?", own)
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
            return len(own)

        return await self._run(erase)

    async def close(self) -> None:
        if self._unwritten:
            with suppress(StoreError):
                await self.flush()
        self._thread.submit(self._file.close)
        await asyncio.to_thread(self._thread.shutdown)

    def _batch(self) -> asyncio.Task[None]:
        """All who come while one batch is being written share the next, and so one sync of the disk."""
        if not self._next_batch:
            self._next_batch = asyncio.create_task(self._write_batch())
            # A failure has been counted, and nobody may be waiting for it.
            self._next_batch.add_done_callback(lambda done: done.cancelled() or done.exception())
        return self._next_batch

    async def _write_batch(self) -> None:
        def write(database: sqlite3.Connection) -> None:
            with database:
                database.executemany("INSERT OR REPLACE INTO v1 VALUES (?, ?, ?)", rows)
                database.execute("DELETE FROM v1 WHERE expires < ?", (time.time(),))
                database.execute(
                    "DELETE FROM v1 WHERE rowid <= (SELECT max(rowid) FROM v1) - ?", (self._max_rows,)
                )

        async with self._writing:
            if self._flush_due:
                self._flush_due.cancel()
            rows = [(key, *entry) for key, entry in self._unwritten.items()]
            self._unwritten, self._flush_due, self._next_batch = {}, None, None
            if rows:
                await self._run(write)
                self._failing = False

    async def _run(self, work: Callable[[sqlite3.Connection], T]) -> T:
        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, self._file.use, work)
        except (sqlite3.Error, OSError) as error:
            self._errors.inc()
            if not self._failing:
                log(logging.WARNING, "store_failed", store=str(self._file.path), error=error)
            self._failing = True
            raise StoreError from None


class _File:
    """The connection, for one thread. The file is made at the first use."""

    def __init__(self, path: Path, synchronous: str) -> None:
        self.path, self._synchronous = path, synchronous
        self._database: sqlite3.Connection | None = None
        self._inode = 0
        self._rescued: sqlite3.Connection | None = None

    @property
    def is_in_use(self) -> bool:
        return self._database is not None or inode_at(self.path) != 0

    def use(self, work: Callable[[sqlite3.Connection], T]) -> T:
        try:
            return work(self._connection())
        except (sqlite3.Error, OSError) as error:
            # A connection keeps its troubles, such as having been opened read-only.
            self.close()
            if not is_damage(error):
                raise
        set_aside(self.path)
        return work(self._connection())

    def close(self) -> None:
        if self._database:
            self._database.close()
            self._database = None

    def _connection(self) -> sqlite3.Connection:
        if self._database and self._inode != inode_at(self.path):
            # The file was deleted or replaced, but can still be read through the open connection.
            copy = sqlite3.connect("")
            self._database.backup(copy)
            self._rescued = copy
            self.close()
            log(logging.WARNING, "store_recreated", store=str(self.path))
        if not self._database:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not self.path.exists():
                self.path.touch(mode=0o600)
            self._database, self._inode = sqlite3.connect(self.path), inode_at(self.path)
            self._database.executescript(f"{_SCHEMA} PRAGMA synchronous = {self._synchronous};")
        if self._rescued:
            with self._database:
                rows = self._rescued.execute("SELECT * FROM v1 ORDER BY rowid")
                self._database.executemany("INSERT OR IGNORE INTO v1 VALUES (?, ?, ?)", rows)
            self._rescued.close()
            self._rescued = None
        return self._database
