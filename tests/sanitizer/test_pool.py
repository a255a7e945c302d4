import asyncio
import mmap
import os
import signal
import sys

import psutil
import pytest

from nymgate.sanitizer.workers import pool as pool_module
from nymgate.sanitizer.workers import process
from nymgate.sanitizer.workers.lanes import SMALL_BYTES, Lanes, Overloaded
from nymgate.sanitizer.workers.pool import Pool
from nymgate.sanitizer.workers.process import MAX_GROWTH_BYTES, Limits, Pause, WorkerFault
from nymgate.sanitizer.workers.runner import Errands, Failed, Runner, Work
from tests.support.services import wait_until

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits a worker's memory")

MEMORY = 512 << 20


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
def grow(target, size):
    assert b"x" * size
    return os.getpid()


@job
def touch_new_pages(target, size):
    """Unlike `grow`, which the allocator may serve from what earlier tests left free."""
    with mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE) as pages:
        pages[:: mmap.PAGESIZE] = b"x" * (size // mmap.PAGESIZE)
    return os.getpid()


@job
def in_two_halves(target, step, parts):
    began = os.getpid()
    return Pause(parts, step, lambda results: (target, began, os.getpid(), results))


@job
def call(target, part):
    function, *arguments = part
    return function(target, *arguments)


@job
def with_errands(target, parts, results=None):
    return Errands(call, parts) if results is None else results


@pytest.fixture
def gate(tmp_path):
    return Gate(tmp_path / "gate")


@pytest.fixture
async def pool():
    reasons = []
    pool = Pool("old", resident=1, limits=Limits((), MEMORY), on_replace=reasons.append)
    pool.reasons = reasons

    def caller(width):
        runner = Runner(pool, width, 2)
        return lambda *job, seconds=30, tenant="a", size=0: asyncio.ensure_future(
            runner.run(Work(tenant, size, seconds), *job)
        )

    pool.call, pool.call_wide = caller(1), caller(2)
    await pool.call(who)
    yield pool
    pool.close()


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


async def test_time_lost_in_the_queue_is_overload_and_not_the_jobs_fault(pool, gate):
    first, second = pool.call(who, gate.path, seconds=0.3), pool.call(who, gate.path, seconds=1)
    outcomes = await asyncio.gather(first, second, return_exceptions=True)
    assert [type(each) for each in outcomes] == [TimeoutError, Overloaded]


async def test_the_queue_is_bounded_in_length_and_time(pool, gate):
    running, waiting, impatient = pool.call(who, gate.path), pool.call(who), pool.call(who, seconds=0.1)
    for turned_away in (pool.call(who), impatient):
        with pytest.raises(Overloaded):
            await turned_away
    await gate.open()
    assert await running == await waiting


async def test_other_tenants_and_other_sizes_do_not_wait(pool, gate):
    running, waiting = pool.call(who, gate.path, size=SMALL_BYTES + 1), pool.call(who, size=8 * SMALL_BYTES)
    assert await pool.call(who, tenant="b", size=SMALL_BYTES + 1)
    assert await pool.call(who, size=SMALL_BYTES) and await pool.call(who, size=8 * SMALL_BYTES + 1)
    assert not waiting.done()
    await gate.open()
    await asyncio.gather(running, waiting)


async def test_tenants_take_turns_and_whoever_fills_the_queue_is_turned_away():
    lanes, served = Lanes(1, 6), []

    async def ask(name):
        await lanes.enter(name[0], 0, asyncio.get_running_loop().time() + 30)
        served.append(name)
        await asyncio.sleep(0)
        lanes.leave(name[0], 0)

    names = ["x1", "y1", "a1", "a2", "a3", "a4", "a5", "b1", "b2", "c1"]
    outcomes = await asyncio.gather(*map(ask, names), return_exceptions=True)
    assert [name for name, outcome in zip(names, outcomes, strict=True) if outcome] == ["a4", "a5"]
    assert served == ["x1", "y1", "a1", "b1", "c1", "a2", "b2", "a3"]


async def test_a_caller_that_leaves_frees_its_slot_only_when_its_job_has_ended(pool, gate):
    running, gone, waiting = pool.call(who, gate.path), pool.call(who), pool.call(who)
    await asyncio.sleep(0)
    running.cancel()
    gone.cancel()
    await pool.call(who, tenant="b")
    assert not waiting.done()
    await gate.open()
    assert await waiting and pool.busy == 0


async def test_workers_that_were_added_under_load_end_when_idle(pool, gate, monkeypatch):
    running = pool.call(who, gate.path)
    _, added = await pool.call(who, tenant="b")
    await gate.open()
    _, resident = await running
    monkeypatch.setattr(pool_module, "IDLE_SECONDS", 0.01)
    pool._trim()
    await asyncio.to_thread(wait_until, lambda: not psutil.pid_exists(added))
    assert await pool.call(who) == ("old", resident) and not pool.reasons


async def test_a_worker_that_has_grown_is_recycled(pool):
    # Well past the limit, since a fork starts with its parent's peak and without its parent's mapped files.
    growing = pool.call(touch_new_pages, MAX_GROWTH_BYTES + (288 << 20))
    grown, later = await asyncio.gather(growing, pool.call(who))
    assert grown != later[1] and pool.reasons == ["memory"]


@on_linux
async def test_a_job_cannot_take_more_than_its_memory(pool):
    with pytest.raises(MemoryError):
        await pool.call(grow, 2 * MEMORY)
    assert await pool.call(who)


async def test_a_new_target_drops_no_job(pool, gate):
    jobs = [pool.call(who, gate.path), pool.call(who)]
    await gate.open(first=lambda: pool.replace_target("new"))
    assert [name for name, _ in await asyncio.gather(*jobs)] == ["old", "new"]


async def test_a_paused_job_gets_help_and_ends_in_its_own_worker_even_after_a_reload(pool, gate):
    shared = pool.call_wide(in_two_halves, who, [None, gate.path])
    await gate.open(first=lambda: pool.replace_target("new"))
    target, began, ended, results = await shared
    assert (target, began) == ("old", ended)
    assert len({pid for _, pid in results}) == 2


async def test_a_paused_job_starts_again_when_its_worker_dies(pool, tmp_path):
    _, first_worker = await pool.call(who)
    _, began, _, results = await pool.call(in_two_halves, die, [tmp_path / "marker"])
    assert began != first_worker and results == ["survived"]


async def test_a_request_that_fails_leaves_nothing_in_a_worker(pool, tmp_path):
    _, first_worker = await pool.call(who)
    with pytest.raises(WorkerFault):
        await pool.call(in_two_halves, who, [tmp_path / "missing"])
    assert (await pool.call(who))[1] != first_worker


@on_linux
async def test_each_errand_fails_alone(pool, tmp_path):
    parts = {
        "crash": (die, tmp_path / "no" / "marker"),
        "error": (fail,),
        "huge": (grow, 2 * MEMORY),
        "fine": (who,),
    }
    results = await pool.call(with_errands, parts)
    assert results.pop("fine")[0] == "old"
    assert results == {"crash": Failed("fault"), "error": Failed("fault"), "huge": Failed("memory")}


async def test_an_errand_that_hangs_leaves_its_request_time_to_finish(pool, gate):
    results = await pool.call(with_errands, {1: (who, gate.path), 2: (who,)}, seconds=2)
    assert results == {1: Failed("deadline"), 2: Failed("deadline")}


async def test_errands_hold_up_neither_the_same_tenants_scans_nor_anothers_errands(pool, gate):
    slow = pool.call(with_errands, {1: (who, gate.path)})
    assert await pool.call(who) and await pool.call(with_errands, {1: (who,)}, tenant="b")
    await gate.open()
    assert (await slow)[1][0] == "old"
