"""Applies the config file again when it changes, or on SIGHUP."""

import asyncio
import logging
import signal
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from pathlib import Path

from prometheus_client import CollectorRegistry, Gauge

from .config import ConfigError, ConfigFile
from .logs import log

POLL_SECONDS = 1.0

_early_hangups: list[int] = []


def hold_hangups() -> None:
    """Until `watch_config` runs, SIGHUP would end the process."""
    signal.signal(signal.SIGHUP, lambda number, _: _early_hangups.append(number))


async def watch_config(
    started_with: ConfigFile,
    apply: Callable[[ConfigFile], Awaitable[None]],
    registry: CollectorRegistry,
    other_files: Callable[[], Iterable[Path]] = tuple,
    show_problems: Callable[[tuple[str, ...]], None] = lambda problems: None,
) -> None:
    """Run until cancelled. `apply` raises ConfigError to keep the old config."""
    healthy = Gauge("nymgate_config_reload_ok", "0 while the config file is rejected.", registry=registry)
    healthy.set(1)
    hangup = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, hangup.set)
    if _early_hangups:
        hangup.set()
    if (path := started_with.path) is None:
        return
    seen = stamps(path, *other_files())
    # Starting takes seconds, in which the file may have changed.
    applied = seen if _is_unchanged(started_with) else None
    while True:
        with suppress(TimeoutError):
            await asyncio.wait_for(hangup.wait(), POLL_SECONDS)
        before, seen = seen, stamps(path, *other_files())
        # A file that is still being written may parse, with half of its rules.
        if hangup.is_set() or before == seen != applied:
            hangup.clear()
            applied = seen
            problems = await _reload(path, apply, may_be_empty=not started_with.tables)
            healthy.set(not problems)
            show_problems(problems)


def log_reloaded(weakened: list[str], needs_restart: list[str]) -> None:
    level = logging.WARNING if weakened or needs_restart else logging.INFO
    log(level, "config_reloaded", weakened=weakened, needs_restart=needs_restart)


def _is_unchanged(file: ConfigFile) -> bool:
    try:
        return ConfigFile.read(file.path) == file
    except ConfigError:
        return False


async def _reload(
    path: Path, apply: Callable[[ConfigFile], Awaitable[None]], *, may_be_empty: bool
) -> tuple[str, ...]:
    """Returns why the file was rejected, if it was."""
    try:
        file = ConfigFile.read(path)
        # A full disk or a failed `render > file` would otherwise drop every rule and key.
        if not file.tables and not may_be_empty:
            raise ConfigError(file.problem("", "the file is empty; to go back to the defaults, restart"))
        await apply(file)
    except ConfigError as error:
        log(logging.ERROR, "config_rejected", problems=error.problems, effect="the old config stays in force")
        return error.problems
    except Exception as error:
        log(logging.ERROR, "config_rejected", error=error, effect="the old config stays in force")
        return (f"{path}: it could not be applied; the log says where that failed",)
    return ()


def stamps(*paths: Path) -> list[tuple[int, int, int]]:
    """For each file that exists: its inode, its time of change in nanoseconds, and its size."""
    found = []
    for path in paths:
        with suppress(OSError):
            status = path.stat()
            found.append((status.st_ino, status.st_mtime_ns, status.st_size))
    return found
