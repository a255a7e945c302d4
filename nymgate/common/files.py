"""What both services need in order to get over a state file that was deleted or damaged."""

import logging
import sqlite3
import time
from contextlib import suppress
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
