"""Worker processes, each lent to one request at a time.

Every worker is a fork that holds the same object, the pool's target. A job is a function of that object, such as one
of its methods, sent with its arguments over a socket.

The pool has no queue: `lanes.py` limits how many workers are wanted. When none is idle, one more is forked, and it
ends when it has been idle for a while. A worker is killed when its job overruns the deadline. One that has grown too
large, or holds an old target, ends as soon as it is given back.
"""

import asyncio
import logging
import os
import pickle
import signal
from collections.abc import Callable
from contextlib import suppress
from types import SimpleNamespace
from typing import Any, Generic, TypeVar, TypeVarTuple, cast

from nymgate.common.logs import log

from .lanes import Overloaded
from .process import HEADER, Limits, R, WorkerFault, fork_worker

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

IDLE_SECONDS = 20.0


class WorkerLost(WorkerFault):
    """The worker died with the job in its hands."""


class Pool(Generic[T]):
    def __init__(
        self, target: T, *, resident: int, limits: Limits, on_replace: Callable[[str], None]
    ) -> None:
        """`resident` workers are kept even when there is nothing to do."""
        self._target, self._resident, self._limits, self._on_replace = target, resident, limits, on_replace
        self._loop = asyncio.get_running_loop()
        self._workers: set[Worker[T]] = set()
        self._idle: list[Worker[T]] = []
        self._closed = False
        self._trim()

    @property
    def busy(self) -> int:
        return len(self._workers) - len(self._idle)

    def lend(self) -> "Worker[T]":
        """The borrower must `give_back` the worker."""
        # The worker used last has the warmest caches.
        return self._idle.pop() if self._idle else self._fork()

    def replace_target(self, target: T) -> None:
        """Requests in progress finish on the old target, and all later ones run on the new."""
        self._target = target
        for worker in self._workers:
            worker.is_spent = True
        self._end(self._idle)

    def close(self) -> None:
        self._closed = True
        for worker in self._workers:
            worker.kill()

    def take_back(self, worker: "Worker[T]") -> None:
        if worker.is_spent:
            self._end([worker])
        else:
            worker.idle_since = self._loop.time()
            self._idle.append(worker)

    def report(self, worker: "Worker[T]", reason: str) -> None:
        """The worker is of no further use, for a reason that an operator should know."""
        if worker in self._workers and not self._closed:
            log(logging.INFO if reason == "memory" else logging.WARNING, "worker_replaced", reason=reason)
            self._on_replace(reason)
            if worker in self._idle:
                self._end([worker])

    def _trim(self) -> None:
        long_ago = self._loop.time() - IDLE_SECONDS
        self._end([each for each in self._idle if each.is_temporary and each.idle_since <= long_ago])
        if not self._closed:
            self._loop.call_later(IDLE_SECONDS / 4, self._trim)

    def _end(self, workers: list["Worker[T]"]) -> None:
        self._workers.difference_update(workers)
        self._idle = [each for each in self._idle if each in self._workers]
        for worker in workers:
            worker.kill()
        with suppress(Overloaded):
            while len(self._workers) < self._resident:
                self._idle.insert(0, self._fork())

    def _fork(self) -> "Worker[T]":
        if self._closed:
            raise Overloaded
        try:
            pid, channel = fork_worker(self._target, self._limits)
        except OSError as error:
            log(logging.ERROR, "worker_not_started", cause=error.strerror)
            raise Overloaded from None
        # A fork keeps alive the bodies that we hold at that moment, so one made under load must not stay.
        worker = Worker(self, pid, is_temporary=self.busy > 0)
        self._workers.add(worker)
        worker.connecting = self._loop.create_task(self._loop.create_connection(lambda: worker, sock=channel))
        return worker


class Worker(asyncio.Protocol, Generic[T]):
    # The loop holds a task only weakly.
    connecting: asyncio.Task[Any]

    def __init__(self, pool: Pool[T], pid: int, *, is_temporary: bool) -> None:
        self._pool, self._pid = pool, pid
        self._loop = asyncio.get_running_loop()
        self.is_temporary, self.is_spent, self.idle_since = is_temporary, False, self._loop.time()
        self._transport: asyncio.Transport | None = None
        self._unsent: tuple[bytes, ...] = ()
        self._received = bytearray()
        self._job: tuple[asyncio.Future[Any], asyncio.TimerHandle] | None = None
        self._after_job: Callable[[], None] | None = None
        self._is_alive, self._is_paused = True, False

    def run(
        self, job: Callable[[T, *Arguments], R], *arguments: *Arguments, deadline: float
    ) -> asyncio.Future[R]:
        """One job at a time. It fails with TimeoutError at the deadline, and gives a Paused for a Pause."""
        if not self._is_alive:
            raise WorkerLost("the worker died")
        result: asyncio.Future[R] = self._loop.create_future()
        # In pieces, since a large body is then passed on without being copied.
        pieces: list[bytes] = []
        pickle.dump((job, arguments), SimpleNamespace(write=pieces.append))
        self._job = result, self._loop.call_at(deadline, self._fail, "deadline", TimeoutError)
        self._unsent = HEADER.pack(sum(map(len, pieces))), *pieces
        self._send()
        return result

    def give_back(self, then: Callable[[], None]) -> None:
        """A job whose caller has left still runs to its end, and `then` is called only after it."""
        if self._job:
            self._after_job = lambda: self.give_back(then)
            return
        # Nothing of an abandoned request may stay in an idle worker.
        self.is_spent |= self._is_paused
        self._pool.take_back(self)
        then()

    def kill(self) -> None:
        if self._is_alive:
            self._is_alive, self.is_spent = False, True
            os.kill(self._pid, signal.SIGKILL)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._send()

    def data_received(self, data: bytes) -> None:
        self._received += data
        size = len(self._received) - HEADER.size
        if size < 0 or size < HEADER.unpack_from(self._received)[0]:
            return
        outcome, self._is_paused, has_grown = pickle.loads(memoryview(self._received)[HEADER.size :])
        self._received = bytearray()
        if has_grown and not self.is_spent:
            self.is_spent = True
            self._pool.report(self, "memory")
        self._settle(outcome)

    def connection_lost(self, exc: Exception | None) -> None:
        self._fail("crash", lambda: WorkerLost("the worker died"))
        self._reap()

    def _send(self) -> None:
        if self._transport and self._unsent:
            self._transport.writelines(self._unsent)
            self._unsent = ()

    def _fail(self, reason: str, error: Callable[[], Exception]) -> None:
        if self._is_alive:
            self.kill()
            self._pool.report(self, reason)
        self._settle(error())

    def _settle(self, outcome: Any) -> None:
        if self._job is None:
            return
        (result, timer), after = self._job, self._after_job
        self._job = self._after_job = None
        timer.cancel()
        if result.cancelled():
            pass
        elif isinstance(outcome, Exception):
            result.set_exception(outcome)
        else:
            result.set_result(outcome)
        if after:
            after()

    def _reap(self) -> None:
        if os.waitpid(self._pid, os.WNOHANG)[0] == 0:
            self._loop.call_later(0.05, self._reap)
