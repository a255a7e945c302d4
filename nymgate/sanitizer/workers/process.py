"""A forked process that runs jobs for its parent, one at a time."""

import gc
import os
import pickle
import resource
import signal
import socket
import struct
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, NamedTuple, NoReturn, TypeVar

from nymgate.common.logs import describe

Part = TypeVar("Part")
Done = TypeVar("Done")
R = TypeVar("R")

HEADER = struct.Struct("!Q")
# A worker that has grown by this much is replaced.
MAX_GROWTH_BYTES = 192 * 1024 * 1024
# They stay blocked in the child: the parent drains first, and then ends its workers itself.
_PARENTS_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class WorkerFault(Exception):
    """A job failed in a way that nobody planned for. The message gives the type and place, and no content."""


class Limits(NamedTuple):
    expected: tuple[type[Exception], ...]
    """Errors that reach the parent as they are. Any other becomes a WorkerFault."""
    memory_bytes: int
    """What a worker may take beyond what it shares with its parent."""


@dataclass(frozen=True)
class Pause(Generic[Part, Done, R]):
    """Returned by a job that wants help. Any worker may run `step` on a part, and `resume` stays in this one."""

    parts: list[Part]
    step: Callable[[Any, Part], Done]
    resume: Callable[[list[Done]], R]


class Paused(NamedTuple):
    """What the parent gets in place of a Pause."""

    parts: list[Any]
    step: Callable[[Any, Any], Any]


# Holds one at most.
_paused: list[Callable[[list[Any]], Any]] = []
_kept_bytes = 0


def allow_growth(amount: int) -> None:
    """For a job that loads something which is worth keeping."""
    global _kept_bytes
    _kept_bytes = max(_kept_bytes, amount)


def resume(target: object, results: list[Any]) -> Any:
    return _paused.pop()(results)


def fork_worker(target: object, limits: Limits) -> tuple[int, socket.socket]:
    """Forking shares the loaded detector, so a worker starts in milliseconds and costs little memory."""
    ours, theirs = socket.socketpair()
    # Otherwise the collector would write to every shared page.
    gc.freeze()
    # A signal must not find the child while it still has the parent's handlers.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, _PARENTS_SIGNALS)
    try:
        pid = os.fork()
        if pid == 0:
            _run_child(theirs, target, limits)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        gc.unfreeze()
        theirs.close()
    return pid, ours


def _run_child(channel: socket.socket, target: object, limits: Limits) -> NoReturn:
    try:
        # Copies of the parent's sockets would keep its connections, and its other workers, alive.
        os.closerange(3, channel.fileno())
        os.closerange(channel.fileno() + 1, resource.getrlimit(resource.RLIMIT_NOFILE)[0])
        # Jobs make many small objects and few cycles.
        gc.set_threshold(100_000)
        limit_memory(limits.memory_bytes)
        _serve(channel, target, limits.expected)
    finally:
        os._exit(0)


def limit_memory(allowance: int) -> None:
    """On Linux, one request cannot take the machine's memory, and when that runs out a worker is killed first."""
    with suppress(OSError, ValueError):
        data_pages = int(Path("/proc/self/statm").read_text().split()[5])
        ceiling = resource.getrlimit(resource.RLIMIT_DATA)[1]
        resource.setrlimit(resource.RLIMIT_DATA, (data_pages * resource.getpagesize() + allowance, ceiling))
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


def _serve(channel: socket.socket, target: object, expected: tuple[type[Exception], ...]) -> None:
    incoming = channel.makefile("rb")
    limit = _peak_memory() + MAX_GROWTH_BYTES
    while header := incoming.read(HEADER.size):
        job, arguments = pickle.loads(incoming.read(HEADER.unpack(header)[0]))
        outcome = _attempt(job, (target, *arguments), expected)
        if isinstance(outcome, Pause):
            _paused.append(outcome.resume)
            outcome = Paused(outcome.parts, outcome.step)
        has_grown = isinstance(outcome, MemoryError) or _peak_memory() > limit + _kept_bytes
        reply = pickle.dumps((outcome, bool(_paused), has_grown))
        channel.sendall(HEADER.pack(len(reply)) + reply)
        # Nothing of a finished request stays in an idle worker.
        del arguments, outcome, reply


def _attempt(
    job: Callable[..., Any], arguments: tuple[Any, ...], expected: tuple[type[Exception], ...]
) -> Any:
    try:
        return job(*arguments)
    except expected as error:
        return error
    except TimeoutError:
        return TimeoutError()
    except MemoryError:
        return MemoryError()
    except Exception as error:
        return WorkerFault(describe(error))


def _peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
