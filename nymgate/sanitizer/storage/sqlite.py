"""The embedded store: one file that all workers share."""

import shutil
import sqlite3
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from .store import StoreError

T = TypeVar("T")

FORMAT = 1
_KEYS_PER_QUERY = 500
_ROWS_PER_SWEEP = 2000
# Erasing needs room for its journal, so a file that had filled the disk could never be swept again.
_RESERVED_BYTES = 32 * 1024 * 1024

_SCHEMA = f"""
    PRAGMA journal_mode = WAL;
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS entries (key TEXT NOT NULL UNIQUE, expires REAL NOT NULL, value BLOB NOT NULL);
    CREATE INDEX IF NOT EXISTS by_expiry ON entries (expires);
    PRAGMA user_version = {FORMAT};
    COMMIT;
"""


class SqliteStore:
    """Connects on first use, since a connection must not cross a fork."""

    def __init__(self, path: Path, *, max_rows: int | None = None) -> None:
        """With `max_rows` it is a cache: old rows make way, and a power cut may lose it."""
        self._path = path
        self._max_rows = max_rows
        self._connection: sqlite3.Connection | None = None

    def get(self, keys: Sequence[str]) -> dict[str, bytes]:
        def select(db: sqlite3.Connection) -> dict[str, bytes]:
            found: dict[str, bytes] = {}
            for start in range(0, len(keys), _KEYS_PER_QUERY):
                some = keys[start : start + _KEYS_PER_QUERY]
                query = f"SELECT key, value FROM entries WHERE key IN (?{',?' * (len(some) - 1)}) AND +expires > ?"
                found.update(db.execute(query, (*some, time.time())))
            return found

        return self._run(select)

    def put(self, values: Mapping[str, bytes], ttl: int, *, urgent: bool = False) -> None:
        expires = time.time() + ttl
        rows = [(key, expires, value) for key, value in values.items()]

        def insert(db: sqlite3.Connection) -> None:
            disk = shutil.disk_usage(self._path.parent)
            if nearly_full := not urgent and disk.free < min(_RESERVED_BYTES, disk.total // 2):
                # This means the present size, so room that a sweep has freed is still used.
                db.execute("PRAGMA max_page_count = 1")
            try:
                db.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows)
            finally:
                if nearly_full:
                    db.execute(f"PRAGMA max_page_count = {2**32 - 2}")

        self._run(insert)

    def delete(self, glob: str) -> int:
        def erase(db: sqlite3.Connection) -> int:
            db.execute("PRAGMA secure_delete = ON")
            return db.execute("DELETE FROM entries WHERE key GLOB ?", (glob,)).rowcount

        count = self._run(erase)
        self._run(lambda db: db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall())
        return count

    def sweep(self) -> None:
        self._erase("expires <= ?", time.time())
        if self._max_rows:
            self._erase("rowid <= (SELECT max(rowid) FROM entries) - ?", self._max_rows)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _erase(self, condition: str, bound: float) -> None:
        # In short transactions, so that other workers get to write in between.
        query = f"DELETE FROM entries WHERE rowid IN (SELECT rowid FROM entries WHERE {condition} LIMIT ?)"
        while self._run(lambda db: db.execute(query, (bound, _ROWS_PER_SWEEP)).rowcount) == _ROWS_PER_SWEEP:
            pass

    def _run(self, work: Callable[[sqlite3.Connection], T]) -> T:
        try:
            with self._connection or self._connect() as db:
                return work(db)
        except sqlite3.Error as error:
            raise StoreError(f"{self._path.name}: {error}") from None
        except OSError as error:
            raise StoreError(f"{self._path.name}: {error.strerror}") from None

    def _connect(self) -> sqlite3.Connection:
        if not self._path.exists():
            self._path.touch(mode=0o600)
        db = sqlite3.connect(self._path, timeout=0.5 if self._max_rows else 2.0)
        (version,) = db.execute("PRAGMA user_version").fetchone()
        if version > FORMAT:
            raise StoreError(f"{self._path.name} has format {version}, which needs a newer Nymgate")
        if version == 0:
            db.executescript(_SCHEMA)
        db.execute(f"PRAGMA synchronous = {'OFF' if self._max_rows else 'NORMAL'}")
        db.execute(f"PRAGMA journal_size_limit = {16 << 20}")
        self._connection = db
        return db
