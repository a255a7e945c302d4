"""State files that several processes share, and that may be deleted or damaged while they are in use."""

import fcntl
import logging
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .logs import log

DAMAGED = ".damaged-"
# SQLite keeps these beside a database.
COMPANIONS = ("-wal", "-shm")


def inode_at(path: Path) -> int:
    """0 if there is no file."""
    try:
        return path.stat().st_ino
    except OSError:
        return 0


def sqlite_code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def is_damage(error: Exception) -> bool:
    return sqlite_code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def set_aside(path: Path) -> None:
    aside = f"{path}{DAMAGED}{time.time_ns() // 1_000_000}"
    for ending in (*COMPANIONS, ""):
        with suppress(FileNotFoundError):
            Path(f"{path}{ending}").rename(aside + ending)
    log(logging.ERROR, "store_damaged", store=str(path), moved_to=aside)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Waits until no other process or thread is in this block for the same folder."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
