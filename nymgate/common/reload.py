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


async def watch_config(
    path: Path | None,
    apply: Callable[[ConfigFile], Awaitable[None]],
    registry: CollectorRegistry,
    other_files: Callable[[], Iterable[Path]] = tuple,
) -> None:
    """Run until cancelled. `apply` raises ConfigError to keep the old config."""
    healthy = Gauge("nymgate_config_reload_ok", "0 while the config file is rejected.", registry=registry)
    healthy.set(1)
    hangup = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, hangup.set)
    if path is None:
        return
    applied = seen = _stamps(path, *other_files())
    while True:
        with suppress(TimeoutError):
            await asyncio.wait_for(hangup.wait(), POLL_SECONDS)
        before, seen = seen, _stamps(path, *other_files())
        # A file that is still being written may parse, with half of its rules.
        if hangup.is_set() or before == seen != applied:
            hangup.clear()
            applied = seen
            healthy.set(await _reload(path, apply))


async def _reload(path: Path, apply: Callable[[ConfigFile], Awaitable[None]]) -> bool:
    try:
        await apply(ConfigFile.read(path))
    except ConfigError as error:
        log(logging.ERROR, "config_rejected", problems=error.problems, effect="the old config stays in force")
    except Exception as error:
        log(logging.ERROR, "config_rejected", error=error, effect="the old config stays in force")
    else:
        return True
    return False


def _stamps(*paths: Path) -> list[tuple[int, int, int]]:
    stamps = []
    for path in paths:
        with suppress(OSError):
            status = path.stat()
            stamps.append((status.st_ino, status.st_mtime_ns, status.st_size))
    return stamps
