"""The embedded store: one file that all workers share.

Each use first checks that the path still leads to the file that is open. So when the file is deleted, or one worker
finds it damaged and sets it aside, all of them move on to the same new file.
"""

import logging
import shutil
import sqlite3
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import TypeVar

from nymgate.common.files import COMPANIONS, inode_at, is_damage, locked, set_aside, sqlite_code
from nymgate.common.logs import log

from .store import PROBE, StoreError

T = TypeVar("T")

FORMAT = 1
_KEYS_PER_QUERY = 500
_ROWS_PER_SWEEP = 2000
_ROWS_PER_WRITE = 250
_LONGEST_REST_SECONDS = 0.05
# SQLite asks for the lock ever less often, so that whoever has waited longest would be the least likely to get it.
_BUSY_MILLISECONDS = 2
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
        self._inode = 0
        self._patience = 0.5 if max_rows else 2.0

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
        # In order, so that each transaction touches few pages of the index.
        rows = [(key, expires, values[key]) for key in sorted(values)]

        def insert(db: sqlite3.Connection) -> None:
            if nearly_full := not urgent and self._is_nearly_full():
                # This means the present size, so room that a sweep has freed is still used.
                db.execute("PRAGMA max_page_count = 1")
            try:
                db.executemany(
                    "INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows[start : start + _ROWS_PER_WRITE]
                )
            finally:
                if nearly_full:
                    db.execute(f"PRAGMA max_page_count = {2**32 - 2}")

        for start in range(0, len(rows), _ROWS_PER_WRITE):
            began = time.monotonic()
            self._run(insert)
            if start + _ROWS_PER_WRITE < len(rows):
                # A long write leaves the lock to others for half of the time.
                time.sleep(min(time.monotonic() - began, _LONGEST_REST_SECONDS))

    def check(self) -> None:
        self.put(PROBE, 1)
        # The probe fits where the last one was.
        if self._run(
            lambda db: self._is_nearly_full() and not db.execute("PRAGMA freelist_count").fetchone()[0]
        ):
            raise StoreError(f"{self._path.name}: the disk is full")

    def delete(self, glob: str) -> int:
        def erase(db: sqlite3.Connection) -> int:
            db.execute("PRAGMA secure_delete = ON")
            return db.execute("DELETE FROM entries WHERE key GLOB ?", (glob,)).rowcount

        count = self._run(erase)
        # A checkpoint that meets a reader gives up without an error.
        self._run(
            lambda db: db.executescript(
                "PRAGMA busy_timeout = 2000; PRAGMA wal_checkpoint(TRUNCATE);"
                f"PRAGMA busy_timeout = {_BUSY_MILLISECONDS}"
            )
        )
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

    def _is_nearly_full(self) -> bool:
        disk = shutil.disk_usage(self._path.parent)
        return disk.free < min(_RESERVED_BYTES, disk.total // 2)

    def _run(self, work: Callable[[sqlite3.Connection], T]) -> T:
        try:
            try:
                return self._patiently(self._current(), work)
            except sqlite3.Error as error:
                if not is_damage(error):
                    raise
            with self._folder_lock():
                # Another worker may have been first.
                if self._inode == inode_at(self._path):
                    set_aside(self._path)
            return self._patiently(self._connect(), work)
        except (sqlite3.Error, OSError) as error:
            # A connection keeps its troubles, such as having been opened read-only.
            if sqlite_code(error) not in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_FULL):
                self.close()
            cause = error.strerror if isinstance(error, OSError) else error
            raise StoreError(f"{self._path.name}: {cause}") from None

    def _patiently(self, db: sqlite3.Connection, work: Callable[[sqlite3.Connection], T]) -> T:
        give_up_at = time.monotonic() + self._patience
        while True:
            try:
                with db:
                    return work(db)
            except sqlite3.OperationalError as error:
                if sqlite_code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > give_up_at:
                    raise

    def _current(self) -> sqlite3.Connection:
        return (
            self._connection if self._connection and self._inode == inode_at(self._path) else self._connect()
        )

    def _connect(self) -> sqlite3.Connection:
        self.close()
        with self._folder_lock():
            if not self._path.exists():
                self._create()
            self._inode = inode_at(self._path)
            for ending in COMPANIONS:
                # They are made with the mode that the file had then, which may have been read-only.
                with suppress(OSError):
                    shutil.copymode(self._path, f"{self._path}{ending}")
            db = self._connection = sqlite3.connect(self._path, timeout=self._patience)
            (version,) = db.execute("PRAGMA user_version").fetchone()
            if version == 0:
                db.executescript(_SCHEMA)
        if version > FORMAT:
            self.close()
            raise StoreError(f"{self._path.name} has format {version}, which needs a newer Nymgate")
        db.execute(f"PRAGMA synchronous = {'OFF' if self._max_rows else 'NORMAL'}")
        db.execute(f"PRAGMA journal_size_limit = {16 << 20}")
        db.execute(f"PRAGMA busy_timeout = {_BUSY_MILLISECONDS}")
        return db

    def _create(self) -> None:
        if self._inode:
            log(logging.WARNING, "store_recreated", store=str(self._path))
        # Those of a deleted file would pass for the new one's.
        for ending in COMPANIONS:
            Path(f"{self._path}{ending}").unlink(missing_ok=True)
        self._path.touch(mode=0o600)

    def _folder_lock(self) -> AbstractContextManager[None]:
        """Held while a file is opened, made or set aside."""
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        return locked(self._path.parent)
