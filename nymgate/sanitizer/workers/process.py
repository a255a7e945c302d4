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
from dataclasses import dataclass
from itertools import count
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


@dataclass(frozen=True)
class Pause(Generic[Part, Done, R]):
    """Returned by a job that wants help. `parts` go to the parent, and `resume` stays in the worker."""

    parts: list[Part]
    resume: Callable[[list[Done]], R]


class Ticket(NamedTuple):
    """What the parent gets in place of a Pause."""

    number: int
    parts: list[Any]


_paused: dict[int, Callable[[list[Any]], Any]] = {}
_ticket_numbers = count()


def resume(target: object, ticket: int, results: list[Any]) -> Any:
    return _paused.pop(ticket)(results)


def drop(target: object, ticket: int) -> None:
    _paused.pop(ticket, None)


def fork_worker(target: object, expected: tuple[type[Exception], ...]) -> tuple[int, socket.socket]:
    """Forking shares the loaded detector, so a worker starts in milliseconds and costs little memory."""
    ours, theirs = socket.socketpair()
    # Otherwise the collector would write to every shared page.
    gc.freeze()
    # A signal must not find the child while it still has the parent's handlers.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, _PARENTS_SIGNALS)
    try:
        pid = os.fork()
        if pid == 0:
            _run_child(theirs, target, expected)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        gc.unfreeze()
        theirs.close()
    return pid, ours


def _run_child(channel: socket.socket, target: object, expected: tuple[type[Exception], ...]) -> NoReturn:
    try:
        # Copies of the parent's sockets would keep its connections, and its other workers, alive.
        os.closerange(3, channel.fileno())
        os.closerange(channel.fileno() + 1, resource.getrlimit(resource.RLIMIT_NOFILE)[0])
        # Jobs make many small objects and few cycles.
        gc.set_threshold(100_000)
        _serve(channel, target, expected)
    finally:
        os._exit(0)


def _serve(channel: socket.socket, target: object, expected: tuple[type[Exception], ...]) -> None:
    incoming = channel.makefile("rb")
    limit = _peak_memory() + MAX_GROWTH_BYTES
    while header := incoming.read(HEADER.size):
        job, arguments = pickle.loads(incoming.read(HEADER.unpack(header)[0]))
        outcome = _attempt(job, (target, *arguments), expected)
        if isinstance(outcome, Pause):
            _paused[number := next(_ticket_numbers)] = outcome.resume
            outcome = Ticket(number, outcome.parts)
        reply = pickle.dumps((outcome, _peak_memory() > limit))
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
    except Exception as error:
        return WorkerFault(describe(error))


def _peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
