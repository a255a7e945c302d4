"""Worker processes behind a bounded queue.

Every worker is a fork that holds the same object, the pool's target. A job is a function of that object, such as one
of its methods, sent with its arguments over a socket. A worker runs one job at a time. Jobs that find no idle worker
wait in order, and are turned away when the queue is full or their time is nearly up.

A job may pause: it hands parts of its work to the parent, and its state stays in the worker. Its second half must run
on that same worker, and goes before the queue.

A worker is killed when its job overruns the deadline. If it dies, its job is tried once more on another. When it has
grown too large or the target has changed, it is retired: a new one starts at once, and the old one ends as soon as it
has finished the jobs that it holds.
"""

import asyncio
import logging
import math
import os
import pickle
import signal
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, TypeVarTuple, cast

from nymgate.common.logs import log

from . import process
from .process import HEADER, Done, Part, R, Ticket, WorkerFault, fork_worker

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

MAX_QUEUED_BYTES = 512 * 1024 * 1024
_RETRY_FORK_SECONDS = 0.5
# A job that starts with less of its time than this would only cost a worker at the deadline.
_LEFT_TO_RUN = 1 / 8


class Overloaded(Exception):
    """The queue is full, or a job waited in it for nearly all of its time."""


class WorkerLost(WorkerFault):
    """The worker that held a paused job is gone."""


@dataclass(slots=True, eq=False)
class _Job:
    message: bytes
    result: asyncio.Future[Any]
    deadline: float
    start_by: float
    timer: asyncio.TimerHandle | None = None
    retried: bool = False
    # It continues a paused job, so no other worker can run it.
    pinned: bool = False

    def stop_timer(self) -> None:
        if self.timer:
            self.timer.cancel()

    def settle(self, outcome: Any) -> None:
        self.stop_timer()
        if self.result.done():
            if isinstance(outcome, Paused):
                outcome.drop()
        elif isinstance(outcome, Exception):
            self.result.set_exception(outcome)
        else:
            self.result.set_result(outcome)


class Paused(Generic[Part, Done, R]):
    """The parent's handle on a paused job. It must be resumed or dropped."""

    def __init__(self, worker: "_Worker", ticket: Ticket) -> None:
        self.parts: list[Part] = ticket.parts
        self._worker, self._ticket, self._open = worker, ticket.number, True

    def resume(self, results: list[Done], deadline: float) -> asyncio.Future[R]:
        self._open = False
        return self._worker.continue_paused(process.resume, (self._ticket, results), deadline)

    def drop(self) -> None:
        self.parts.clear()
        if self._open:
            self._open = False
            self._worker.continue_paused(process.drop, (self._ticket,), math.inf).cancel()


class Pool(Generic[T]):
    def __init__(
        self,
        target: T,
        *,
        size: int,
        max_queue: int,
        expected: tuple[type[Exception], ...],
        on_replace: Callable[[str], None],
    ) -> None:
        """`expected` errors are raised to the caller as they are; any other becomes a WorkerFault."""
        self._target, self._expected, self._on_replace = target, expected, on_replace
        self._max_queue = max_queue
        self._loop = asyncio.get_running_loop()
        self._queue: deque[_Job] = deque()
        self._queued_bytes = 0
        self._workers: set[_Worker] = set()
        self._idle: list[_Worker] = []
        self._closed = False
        self.size = size
        for _ in range(size):
            self._start_worker()

    @property
    def queued(self) -> int:
        return len(self._queue)

    def run(
        self,
        job: Callable[[T, *Arguments], R],
        *arguments: *Arguments,
        deadline: float,
        admitted: bool = False,
    ) -> asyncio.Future[R]:
        """Fails with TimeoutError at the deadline. An `admitted` job continues a request, and is never shed.

        A job that returns a Pause gives a Paused.
        """
        full = len(self._queue) >= self._max_queue or self._queued_bytes > MAX_QUEUED_BYTES
        if full and not self._idle and not admitted:
            raise Overloaded
        start_by = deadline if admitted else deadline - (deadline - self._loop.time()) * _LEFT_TO_RUN
        queued = _Job(pickle.dumps((job, arguments)), self._loop.create_future(), deadline, start_by)
        self._submit(queued)
        return queued.result

    def replace_target(self, target: T) -> None:
        """Jobs in progress finish on the old target, and all later ones run on the new."""
        self._target = target
        for worker in list(self._workers):
            self.retire(worker)

    def retire(self, worker: "_Worker", reason: str | None = None) -> None:
        if worker in self._workers and not self._closed:
            self._workers.discard(worker)
            self.worker_is_busy(worker)
            if reason:
                log(logging.INFO if reason == "memory" else logging.WARNING, "worker_replaced", reason=reason)
                self._on_replace(reason)
            self._start_worker()
        worker.end_if_done()

    def close(self) -> None:
        self._closed = True
        for worker in self._workers:
            worker.kill()

    def _submit(self, job: _Job) -> None:
        if self._idle:
            # The worker used last has the warmest caches.
            self._idle.pop().start(job)
            return
        self._queue.append(job)
        self._queued_bytes += len(job.message)
        job.timer = self._loop.call_at(job.start_by, self._shed, job)

    def _shed(self, job: _Job) -> None:
        self._queue.remove(job)
        self._queued_bytes -= len(job.message)
        job.settle(TimeoutError() if job.start_by == job.deadline else Overloaded())

    def worker_is_free(self, worker: "_Worker") -> None:
        if worker not in self._workers:
            worker.end_if_done()
            return
        while self._queue:
            job = self._queue.popleft()
            self._queued_bytes -= len(job.message)
            job.stop_timer()
            if not job.result.done():
                worker.start(job)
                return
        self._idle.append(worker)

    def worker_is_busy(self, worker: "_Worker") -> None:
        with suppress(ValueError):
            self._idle.remove(worker)

    def worker_is_gone(self, worker: "_Worker", reason: str, job: _Job | None) -> None:
        if self._closed:
            return
        self.retire(worker, reason)
        if job and job.retried:
            job.settle(WorkerFault("the worker died twice"))
        elif job:
            job.retried, job.start_by = True, job.deadline
            self._submit(job)

    def _start_worker(self) -> None:
        if self._closed:
            return
        try:
            pid, channel = fork_worker(self._target, self._expected)
        except OSError as error:
            log(logging.ERROR, "worker_not_started", cause=error.strerror)
            self._loop.call_later(_RETRY_FORK_SECONDS, self._start_worker)
            return
        worker = _Worker(self, pid)
        self._workers.add(worker)
        worker.connecting = self._loop.create_task(self._loop.create_connection(lambda: worker, sock=channel))


class _Worker(asyncio.Protocol):
    # The loop holds a task only weakly.
    connecting: asyncio.Task[Any]

    def __init__(self, pool: Pool[Any], pid: int) -> None:
        self._pool, self._pid = pool, pid
        self._loop = asyncio.get_running_loop()
        self._transport: asyncio.Transport | None = None
        self._received = bytearray()
        self._job: _Job | None = None
        self._paused_jobs = 0
        self._pinned: deque[_Job] = deque()
        # Why it will have ended, once that is known.
        self._reason: str | None = None

    def start(self, job: _Job) -> None:
        assert self._transport
        self._job = job
        if job.deadline < math.inf:
            job.timer = self._loop.call_at(job.deadline, self._overran)
        self._transport.writelines((HEADER.pack(len(job.message)), job.message))

    def continue_paused(
        self, step: Callable[..., Any], arguments: tuple[Any, ...], deadline: float
    ) -> asyncio.Future[Any]:
        job = _Job(
            pickle.dumps((step, arguments)), self._loop.create_future(), deadline, deadline, pinned=True
        )
        self._paused_jobs -= 1
        if self._reason:
            job.settle(WorkerLost("the worker died"))
        elif self._job:
            self._pinned.append(job)
        else:
            self._pool.worker_is_busy(self)
            self.start(job)
        return job.result

    def end_if_done(self) -> None:
        if self._transport and not self._job and not self._paused_jobs:
            self._transport.close()

    def kill(self) -> None:
        os.kill(self._pid, signal.SIGKILL)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._pool.worker_is_free(self)

    def data_received(self, data: bytes) -> None:
        self._received += data
        size = len(self._received) - HEADER.size
        if self._job is None or size < 0 or size < HEADER.unpack_from(self._received)[0]:
            return
        outcome, has_grown = pickle.loads(memoryview(self._received)[HEADER.size :])
        self._received = bytearray()
        if isinstance(outcome, Ticket):
            self._paused_jobs += 1
            outcome = Paused(self, outcome)
        self._job.settle(outcome)
        if has_grown:
            self._pool.retire(self, "memory")
        self._job = None
        if self._pinned:
            self.start(self._pinned.popleft())
        else:
            self._pool.worker_is_free(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self._reason = self._reason or "crash"
        job, self._job = self._job, None
        if job and job.pinned:
            self._pinned.append(job)
            job = None
        while self._pinned:
            self._pinned.pop().settle(WorkerLost("the worker died"))
        if job:
            job.stop_timer()
        self._pool.worker_is_gone(self, self._reason, job)
        self._reap()

    def _overran(self) -> None:
        assert self._job
        job, self._job, self._reason = self._job, None, "deadline"
        self.kill()
        job.settle(TimeoutError())

    def _reap(self) -> None:
        if os.waitpid(self._pid, os.WNOHANG)[0] == 0:
            self._loop.call_later(0.05, self._reap)
