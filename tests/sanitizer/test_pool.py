import asyncio
import os
import signal
import time

import pytest

from nymgate.sanitizer.workers.pool import Overloaded, Pool
from nymgate.sanitizer.workers.process import MAX_GROWTH_BYTES, WorkerFault

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


class Target:
    def __init__(self, name="old"):
        self.name = name

    def who(self, wait=0):
        time.sleep(wait)
        return self.name, os.getpid()

    def fail(self):
        raise ValueError("private text")

    def die(self, unless_exists):
        if not unless_exists.exists():
            unless_exists.touch() if unless_exists.parent.exists() else None
            os.kill(os.getpid(), signal.SIGKILL)
        return "survived"

    def grow(self):
        self.ballast = b"x" * (MAX_GROWTH_BYTES + (32 << 20))
        return os.getpid()


@pytest.fixture
async def pool():
    reasons = []
    pool = Pool(Target(), size=1, max_queue=2, expected=(), on_replace=reasons.append)
    pool.reasons = reasons
    pool.call = lambda *job, seconds=30: pool.run(*job, deadline=asyncio.get_running_loop().time() + seconds)
    await pool.call("who")
    yield pool
    pool.close()
    await asyncio.sleep(0.1)


async def test_a_fault_is_a_failure_without_its_message(pool):
    with pytest.raises(WorkerFault, match="ValueError") as caught:
        await pool.call("fail")
    assert "private" not in str(caught.value)


async def test_a_job_survives_one_crash_but_not_two(pool, tmp_path):
    assert await pool.call("die", tmp_path / "marker") == "survived"
    with pytest.raises(WorkerFault):
        await pool.call("die", tmp_path / "missing" / "marker")
    assert pool.reasons == ["crash"] * 3 and await pool.call("who")


async def test_a_worker_past_its_deadline_is_replaced(pool):
    with pytest.raises(TimeoutError):
        await pool.call("who", 60, seconds=0.1)
    assert await pool.call("who") and pool.reasons == ["deadline"]


async def test_the_queue_is_bounded_in_length_and_time(pool):
    running, waiting, impatient = pool.call("who", 0.5), pool.call("who"), pool.call("who", seconds=0.1)
    with pytest.raises(Overloaded):
        pool.call("who")
    with pytest.raises(Overloaded):
        await impatient
    assert await running == await waiting


async def test_a_worker_that_has_grown_is_recycled(pool):
    grown, after = await asyncio.gather(pool.call("grow"), pool.call("who"))
    assert grown != after[1] and pool.reasons == ["memory"]


async def test_a_new_target_drops_no_job(pool):
    jobs = [pool.call("who", 0.2), pool.call("who")]
    pool.replace_target(Target("new"))
    assert [name for name, _ in await asyncio.gather(*jobs)] == ["old", "new"]
