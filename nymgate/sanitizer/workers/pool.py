"""Worker processes behind a bounded queue. One that dies or overruns is replaced."""

import asyncio
import logging
import os
import pickle
import signal
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, cast

from nymgate.common.logs import log

from .process import HEADER, WorkerFault, fork_worker

MAX_QUEUED_BYTES = 512 * 1024 * 1024
_RETRY_FORK_SECONDS = 0.5
# A job that starts with less of its time than this would only cost a worker at the deadline.
_LEFT_TO_RUN = 1 / 8


class Overloaded(Exception):
    """The queue is full, or a job waited in it for nearly all of its time."""


@dataclass(slots=True, eq=False)
class _Job:
    message: bytes
    result: asyncio.Future[Any]
    deadline: float
    start_by: float
    timer: asyncio.TimerHandle | None = None
    retried: bool = False

    def stop_timer(self) -> None:
        if self.timer:
            self.timer.cancel()

    def settle(self, outcome: Any) -> None:
        self.stop_timer()
        if self.result.done():
            return
        if isinstance(outcome, Exception):
            self.result.set_exception(outcome)
        else:
            self.result.set_result(outcome)


class Pool:
    def __init__(
        self,
        target: object,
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
        self, method: str, *arguments: Any, deadline: float, admitted: bool = False
    ) -> asyncio.Future[Any]:
        """Fails with TimeoutError at the deadline. An `admitted` job continues a request, and is never shed."""
        full = len(self._queue) >= self._max_queue or self._queued_bytes > MAX_QUEUED_BYTES
        if full and not self._idle and not admitted:
            raise Overloaded
        start_by = deadline if admitted else deadline - (deadline - self._loop.time()) * _LEFT_TO_RUN
        job = _Job(pickle.dumps((method, arguments)), self._loop.create_future(), deadline, start_by)
        self._submit(job)
        return job.result

    def replace_target(self, target: object) -> None:
        """Jobs in progress finish on the old target, and all later ones run on the new."""
        self._target = target
        self._idle.clear()
        for worker in list(self._workers):
            self._workers.discard(worker)
            worker.retire()
            self._start_worker()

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
            worker.retire()
            return
        while self._queue:
            job = self._queue.popleft()
            self._queued_bytes -= len(job.message)
            job.stop_timer()
            if not job.result.done():
                worker.start(job)
                return
        self._idle.append(worker)

    def worker_is_gone(self, worker: "_Worker", reason: str, job: _Job | None) -> None:
        if self._closed:
            return
        if worker in self._workers:
            self._workers.discard(worker)
            with suppress(ValueError):
                self._idle.remove(worker)
            log(logging.INFO if reason == "memory" else logging.WARNING, "worker_replaced", reason=reason)
            self._on_replace(reason)
            self._start_worker()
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

    def __init__(self, pool: Pool, pid: int) -> None:
        self._pool, self._pid = pool, pid
        self._loop = asyncio.get_running_loop()
        self._transport: asyncio.Transport | None = None
        self._received = bytearray()
        self._job: _Job | None = None
        self._reason = "crash"

    def start(self, job: _Job) -> None:
        assert self._transport
        self._job = job
        job.timer = self._loop.call_at(job.deadline, self._overran)
        self._transport.writelines((HEADER.pack(len(job.message)), job.message))

    def retire(self) -> None:
        if self._transport and not self._job:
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
        outcome, leaving = pickle.loads(memoryview(self._received)[HEADER.size :])
        self._received = bytearray()
        job, self._job = self._job, None
        job.settle(outcome)
        if leaving:
            self._reason = "memory"
        else:
            self._pool.worker_is_free(self)

    def connection_lost(self, exc: Exception | None) -> None:
        job, self._job = self._job, None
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
