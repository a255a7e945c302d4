import asyncio
import os
import signal

import pytest

from nymgate.sanitizer.workers import process
from nymgate.sanitizer.workers.pool import Overloaded, Pool
from nymgate.sanitizer.workers.process import MAX_GROWTH_BYTES, Pause, WorkerFault
from nymgate.sanitizer.workers.sharing import run_shared

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


class Gate:
    """A named pipe that holds a job until the test opens it."""

    def __init__(self, path):
        os.mkfifo(path)
        self.path = path

    async def open(self, first=lambda: None):
        """Returns once a job has passed. `first` runs while the job is still held."""
        with await asyncio.to_thread(self.path.open, "wb"):
            first()


# Jobs travel by name, and these tests' module cannot be imported by its name. So they are put in one that can.
def job(function):
    function.__module__ = process.__name__
    setattr(process, function.__name__, function)
    return function


@job
def who(target, gate=None):
    if gate:
        gate.read_bytes()
    return target, os.getpid()


@job
def fail(target):
    raise ValueError("private text")


@job
def die(target, unless_exists):
    if not unless_exists.exists():
        unless_exists.touch() if unless_exists.parent.exists() else None
        os.kill(os.getpid(), signal.SIGKILL)
    return "survived"


@job
def grow(target):
    assert b"x" * (MAX_GROWTH_BYTES + (32 << 20))
    return os.getpid()


@job
def in_two_halves(target, parts):
    began = os.getpid()
    return Pause(parts, lambda results: (target, began, os.getpid(), results))


@job
def paused_jobs(target):
    return len(process._paused)


@pytest.fixture
def gate(tmp_path):
    return Gate(tmp_path / "gate")


@pytest.fixture
async def pool():
    reasons = []
    pool = Pool("old", size=1, max_queue=2, expected=(), on_replace=reasons.append)
    pool.reasons = reasons
    pool.call = lambda *job, seconds=30: pool.run(*job, deadline=after(seconds))
    await pool.call(who)
    yield pool
    pool.close()


def after(seconds):
    return asyncio.get_running_loop().time() + seconds


async def test_a_fault_is_a_failure_without_its_message(pool):
    with pytest.raises(WorkerFault, match="ValueError") as caught:
        await pool.call(fail)
    assert "private" not in str(caught.value)


async def test_a_job_survives_one_crash_but_not_two(pool, tmp_path):
    assert await pool.call(die, tmp_path / "marker") == "survived"
    with pytest.raises(WorkerFault):
        await pool.call(die, tmp_path / "missing" / "marker")
    assert pool.reasons == ["crash"] * 3 and await pool.call(who)


async def test_a_worker_past_its_deadline_is_replaced(pool, gate):
    with pytest.raises(TimeoutError):
        await pool.call(who, gate.path, seconds=0.1)
    assert await pool.call(who) and pool.reasons == ["deadline"]


async def test_the_queue_is_bounded_in_length_and_time(pool, gate):
    running, waiting, impatient = pool.call(who, gate.path), pool.call(who), pool.call(who, seconds=0.1)
    with pytest.raises(Overloaded):
        pool.call(who)
    with pytest.raises(Overloaded):
        await impatient
    await gate.open()
    assert await running == await waiting


async def test_a_worker_that_has_grown_is_recycled(pool):
    grown, later = await asyncio.gather(pool.call(grow), pool.call(who))
    assert grown != later[1] and pool.reasons == ["memory"]


async def test_a_new_target_drops_no_job(pool, gate):
    jobs = [pool.call(who, gate.path), pool.call(who)]
    await gate.open(first=lambda: pool.replace_target("new"))
    assert [name for name, _ in await asyncio.gather(*jobs)] == ["old", "new"]


async def test_a_paused_job_goes_on_in_its_own_worker_even_after_a_reload(pool, gate):
    shared = asyncio.create_task(run_shared(pool, in_two_halves, who, [None, gate.path], after(30)))
    await gate.open(first=lambda: pool.replace_target("new"))
    target, began, ended, results = await shared
    assert (target, began) == ("old", ended)
    assert [name for name, _ in results] == ["old", "new"]


async def test_a_paused_job_starts_again_when_its_worker_dies(pool, tmp_path):
    _, first_worker = await pool.call(who)
    _, began, _, results = await run_shared(pool, in_two_halves, die, [tmp_path / "marker"], after(30))
    assert began != first_worker and results == ["survived"]


async def test_a_request_that_fails_leaves_nothing_in_its_worker(pool, tmp_path):
    with pytest.raises(WorkerFault):
        await run_shared(pool, in_two_halves, who, [tmp_path / "missing"], after(30))
    assert await pool.call(paused_jobs) == 0
