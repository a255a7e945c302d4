"""Takes a request from its wait for a slot to its result.

A request keeps one worker from start to end, so a crash costs no other request anything, and it gets one more try.
Its job may ask for help in two ways: a `Pause` shares a long scan with the slots that nobody else wants, and `Errands`
move slow and risky work to other workers while the request holds none.
"""

import asyncio
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, Literal, TypeVar

from . import process
from .lanes import Lanes, Overloaded
from .pool import Pool, Worker, WorkerLost
from .process import Done, Part, Pause, Paused, R, WorkerFault

T = TypeVar("T")

# Of a request's time. Work that would start with less than this is turned away, and a longer wait counts as load.
_MARGIN = 1 / 8


@dataclass(frozen=True)
class Errands:
    """Returned by a job that first needs work done which may take seconds, hang or crash, such as reading a file.

    `job(target, part)` runs for each part, in slots that no scan uses. The request's job then starts anew, with one
    more argument: a dict of all results so far, under the keys of `parts`. It may return further Errands.
    """

    job: Callable[[Any, Any], Any]
    parts: dict[Any, Any]
    # Added to the request's time. The gateway must be willing to wait as much longer.
    extra_seconds: float = 0.0


@dataclass(frozen=True)
class Failed:
    """The result of an errand that its own content brought down. Under load, the request is Overloaded instead."""

    cause: Literal["deadline", "memory", "fault"]


@dataclass(slots=True)
class Work:
    tenant: Hashable
    size: int
    seconds: float
    """From arrival to reply, waiting included, since the caller's own time limit includes it too."""
    arrived: float = field(default_factory=lambda: asyncio.get_running_loop().time())
    waited: float = 0.0

    def deadline(self, margins: int = 0) -> float:
        return self.arrived + self.seconds * (1 - margins * _MARGIN)


def finish_or_pause(
    parts: list[Part], step: Callable[[Any, Part], Done], finish: Callable[[Iterable[Done]], R]
) -> R | Pause[Part, Done, R]:
    return Pause(parts, step, finish) if len(parts) > 1 else finish(())


class Runner(Generic[T]):
    def __init__(self, pool: Pool[T], width: int, max_waiting: int) -> None:
        self._pool, self._width = pool, width
        self._loop = asyncio.get_running_loop()
        self._lanes, self._errand_lanes = Lanes(width, max_waiting), Lanes(width, max_waiting)

    @property
    def waiting(self) -> int:
        return self._lanes.waiting

    async def run(self, work: Work, job: Callable[..., Any], *arguments: Any) -> Any:
        """Raises Overloaded if other work is to blame for a failure, and TimeoutError if this work is too slow."""
        outcome = await self._attempt(self._lanes, work, job, arguments)
        results: dict[Any, Any] = {}
        while isinstance(outcome, Errands):
            work.seconds += outcome.extra_seconds
            await self._run_errands(work, outcome, results)
            outcome = await self._attempt(self._lanes, work, job, (*arguments, results))
        return outcome

    async def _attempt(
        self,
        lanes: Lanes,
        work: Work,
        job: Callable[..., Any],
        arguments: tuple[Any, ...],
        again: bool = False,
    ) -> Any:
        if not lanes.enter_now(work.tenant, work.size):
            began = self._loop.time()
            await lanes.enter(work.tenant, work.size, work.deadline(margins=1))
            work.waited += self._loop.time() - began
        worker, leave = self._borrow(lanes, work)
        try:
            outcome = await worker.run(job, *arguments, deadline=work.deadline())
            return await self._share(work, worker, outcome) if isinstance(outcome, Paused) else outcome
        except WorkerLost:
            if again:
                raise
        except TimeoutError:
            # With more busy workers than cores, it has waited for a core.
            if work.waited > work.seconds * _MARGIN or self._pool.busy > self._width:
                raise Overloaded from None
            raise
        finally:
            worker.give_back(leave)
        return await self._attempt(lanes, work, job, arguments, again=True)

    def _borrow(self, lanes: Lanes, work: Work) -> tuple[Worker[T], Callable[[], None]]:
        """A worker for a slot that has been taken, and what frees that slot."""
        leave = partial(lanes.leave, work.tenant, work.size)
        try:
            return self._pool.lend(), leave
        except Overloaded:
            leave()
            raise

    async def _share(self, work: Work, owner: Worker[T], paused: Paused) -> Any:
        results: list[Any] = []
        helpers: set[asyncio.Task[None]] = set()

        async def help_out() -> None:
            # The slot is given up after each part, so that whoever waits gets it. The owner makes up for a failure.
            with suppress(Exception):
                while paused.parts and self._lanes.enter_now(work.tenant, work.size):
                    worker, leave = self._borrow(self._lanes, work)
                    try:
                        results.append(
                            await worker.run(paused.step, paused.parts.pop(), deadline=work.deadline())
                        )
                    finally:
                        worker.give_back(leave)

        try:
            while paused.parts:
                helpers = {each for each in helpers if not each.done()}
                helpers |= {asyncio.create_task(help_out()) for _ in range(self._width - 1 - len(helpers))}
                results.append(await owner.run(paused.step, paused.parts.pop(), deadline=work.deadline()))
            await asyncio.gather(*helpers)
        finally:
            paused.parts.clear()
        return await owner.run(process.resume, results, deadline=work.deadline())

    async def _run_errands(self, work: Work, errands: Errands, results: dict[Any, Any]) -> None:
        # All in one lane, as a file's size says little of its cost. Some time is kept for the request itself.
        shared = Work(work.tenant, 0, work.deadline(margins=2) - self._loop.time())
        parts = iter(errands.parts.items())

        async def one_by_one() -> None:
            for key, part in parts:
                results[key] = await self._run_errand(shared, errands.job, part)

        tasks = [asyncio.create_task(one_by_one()) for _ in range(self._width)]
        try:
            await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()

    async def _run_errand(self, work: Work, job: Callable[[T, Any], Any], part: Any) -> Any:
        if self._loop.time() >= work.deadline():
            return Failed("deadline")
        try:
            return await self._attempt(self._errand_lanes, work, job, (part,))
        except TimeoutError:
            return Failed("deadline")
        except MemoryError:
            return Failed("memory")
        except WorkerFault:
            return Failed("fault")
