"""Shares a large scan among the workers.

The worker that walked the request pauses with its batches, and is free for other jobs. All workers scan them. The
first one then goes on where it stopped, so the request is parsed and walked once.
"""

import asyncio
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast

from nymgate.core.scanning import Batch, Scanned

from .pool import Paused, Pool, WorkerLost
from .process import Pause

T = TypeVar("T")
R = TypeVar("R")


def finish_or_pause(
    batches: list[Batch], finish: Callable[[Iterable[Scanned]], R]
) -> R | Pause[Batch, Scanned, R]:
    return Pause(batches, finish) if len(batches) > 1 else finish(())


async def run_shared(
    pool: Pool[T],
    job: Callable[[T, bytes], R | Pause[Batch, Scanned, R]],
    scan: Callable[[T, Batch], Scanned],
    body: bytes,
    deadline: float,
    *,
    again: bool = False,
) -> R:
    outcome: Any = await pool.run(job, body, deadline=deadline, admitted=again)
    if not isinstance(outcome, Paused):
        return cast(R, outcome)
    paused: Paused[Batch, Scanned, R] = outcome
    results: list[Scanned] = []

    async def lane() -> None:
        # One batch at a time in each lane, so that other requests get their turn in between.
        while paused.parts:
            results.append(await pool.run(scan, paused.parts.pop(), deadline=deadline, admitted=True))

    try:
        await asyncio.gather(*(lane() for _ in range(pool.size)))
        return await paused.resume(results, deadline)
    except WorkerLost:
        if again:
            raise
    finally:
        paused.drop()
    return await run_shared(pool, job, scan, body, deadline, again=True)
