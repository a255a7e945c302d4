"""A forked process that runs an object's methods for its parent."""

import gc
import os
import pickle
import resource
import signal
import socket
import struct
import sys
from collections.abc import Callable
from operator import attrgetter
from typing import Any, NoReturn

from nymgate.common.logs import describe

HEADER = struct.Struct("!Q")
# A worker that has grown by this much leaves after its job, and a new one takes its place.
MAX_GROWTH_BYTES = 192 * 1024 * 1024
# They stay blocked in the child: the parent drains first, and then ends its workers itself.
_PARENTS_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class WorkerFault(Exception):
    """A job failed in a way that nobody planned for. The message gives the type and place, and no content."""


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
    leaving = False
    while not leaving and (header := incoming.read(HEADER.size)):
        method, arguments = pickle.loads(incoming.read(HEADER.unpack(header)[0]))
        outcome = _attempt(attrgetter(method)(target), arguments, expected)
        leaving = _peak_memory() > limit
        reply = pickle.dumps((outcome, leaving))
        channel.sendall(HEADER.pack(len(reply)) + reply)
        # Nothing of a request stays in an idle worker.
        del arguments, outcome, reply


def _attempt(
    method: Callable[..., Any], arguments: tuple[Any, ...], expected: tuple[type[Exception], ...]
) -> Any:
    try:
        return method(*arguments)
    except expected as error:
        return error
    except TimeoutError:
        return TimeoutError()
    except Exception as error:
        return WorkerFault(describe(error))


def _peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
