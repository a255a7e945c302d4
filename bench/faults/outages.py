"""Each fault under load. A scenario returns its figures, and the outcomes that callers may have had."""

import asyncio
import itertools
import signal
import time
from contextlib import suppress

import aiohttp
import psutil
import valkey

from bench.processes import require
from tests.support import services

from .disk import SIZE, SmallDisk
from .rig import mebibytes, until, workers_of
from .traffic import CUT, NOT_ACCEPTED, PLACEHOLDERS, REFUSED, RESTORED, prompt_of

DEGRADED = {RESTORED, REFUSED, PLACEHOLDERS}
OUTAGE_SECONDS = 3
PATIENCE_SECONDS = 3
VICTIMS = 50
# More than one HTTP/2 connection takes.
HELD_STREAMS = 300


async def mint(rig, tokens, count=None):
    """Collects replies with a token, for as long as the sanitizer gives them."""
    for number in itertools.islice(itertools.count(len(tokens)), count):
        text = prompt_of(number)[0]
        reply = await rig.post("/sanitize", content=text)
        if "restoration_token" not in reply:
            return
        tokens.append((text, reply))


async def redeem(rig, tokens):
    lost = sum([(await rig.post("/restore", **reply)).get("content") != text for text, reply in tokens])
    require(tokens and not lost, f"{lost} of {len(tokens)} live tokens no longer restore")
    return f"{len(tokens)} earlier tokens restore"


def require_seen(rig, *outcomes):
    for outcome in outcomes:
        require(rig.callers.outcomes[outcome], f"the fault did not bite: no call was {outcome}")


async def kill_workers(rig):
    await rig.start()
    kills = 12

    async with rig.callers.load():
        for turn in range(kills):
            workers = [each for each in workers_of(rig.sanitizer) if each.status() != psutil.STATUS_ZOMBIE]
            # The oldest, so that each takes its turn.
            min(workers, key=psutil.Process.create_time).kill()
            await asyncio.sleep(0.3)

            async def replaced(count=turn + 1):
                return await rig.metric(rig.sanitizer, "nymgate_sanitizer_worker_restarts_total") == count

            await until(replaced, "the worker is replaced")
    return f"{kills} workers killed and replaced", {RESTORED}


async def kill_sanitizer(rig, http_version):
    await rig.start(http_version=http_version)
    tokens, workers = [], workers_of(rig.sanitizer)
    async with rig.callers.load():
        async with rig.holding(VICTIMS):
            minting = asyncio.create_task(mint(rig, tokens))
            await until(lambda: len(tokens) >= 100, "tokens are minted")
            await asyncio.to_thread(rig.sanitizer.stop, signal.SIGKILL)
            with suppress(aiohttp.ClientError):
                await minting
        await until(lambda: not any(map(_is_alive, workers)), "its workers have left")
        started = time.monotonic()
        await asyncio.to_thread(rig.sanitizer.start)
        await rig.recovery()
        seconds = time.monotonic() - started
    require_seen(rig, REFUSED, PLACEHOLDERS)
    return f"{await redeem(rig, tokens)}; serving {seconds:.1f} s after the restart began", DEGRADED


def _is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


async def freeze_sanitizer(rig, http_version):
    await rig.start(http_version=http_version)
    async with rig.callers.load():
        try:
            async with rig.holding(VICTIMS):
                rig.sanitizer.process.send_signal(signal.SIGSTOP)
            await until(lambda: rig.callers.outcomes[REFUSED], "a call times out")
        finally:
            rig.sanitizer.process.send_signal(signal.SIGCONT)
        seconds = await rig.recovery()
    require_seen(rig, PLACEHOLDERS)
    return f"serving {seconds:.1f} s after it woke", DEGRADED


async def stop_valkey(rig):
    store = rig.stack.enter_context(services.valkey(rig.folder))
    with valkey.Valkey.from_url(store.url) as client:
        client.config_set("rdbcompression", "no")
        client.config_set("save", "3600 1")
    await rig.start(rig.new_sanitizer(f'vault_url = "{store.url}"'))
    await mint(rig, tokens := [], 100)
    async with rig.callers.load():
        await asyncio.to_thread(store.stop)
        await asyncio.sleep(OUTAGE_SECONDS)
        await asyncio.to_thread(store.start)
        seconds = await rig.recovery()
    require_seen(rig, REFUSED)
    return f"{await redeem(rig, tokens)}; serving {seconds:.1f} s after its return", DEGRADED


async def fill_disk(rig):
    disk = SmallDisk(sanitizer := rig.new_sanitizer())
    await rig.start(sanitizer)
    await mint(rig, tokens := [], 100)

    async def is_unready():
        await mint(rig, tokens, 100)
        return await rig.readiness() == 503

    if disk.is_tmpfs:
        # The vault stops growing, and keeps the rest of the disk for what restoring has to remember.
        with disk.ballast(SIZE // 3):
            await until(is_unready, "the vault has stopped growing")
            await redeem(rig, tokens)
    async with rig.callers.load():
        with disk.full():
            # A write may still fit into room that the files already have.
            await mint(rig, tokens, 20_000)
            await asyncio.sleep(OUTAGE_SECONDS)
        seconds = await rig.recovery()
    require_seen(rig, REFUSED)
    kind = "tmpfs" if disk.is_tmpfs else "size limit"
    return f"{await redeem(rig, tokens)} ({kind}); serving {seconds:.1f} s after", DEGRADED


async def fail_provider(rig, manner):
    await rig.start(server=f"provider_timeout_secs = {PATIENCE_SECONDS}")
    async with rig.callers.load():
        await asyncio.gather(*(rig.callers.call(manner, n < VICTIMS) for n in range(2 * VICTIMS)))
    outcomes = rig.callers.outcomes
    require(outcomes[CUT] == outcomes[REFUSED] == VICTIMS, "not exactly the calls that were struck failed")
    return "held text arrives before the error", {RESTORED, CUT, REFUSED}


async def stall_callers(rig):
    await rig.start(server=f"caller_timeout_secs = {PATIENCE_SECONDS}")
    count = 8
    async with rig.callers.load():
        before, samples = mebibytes(rig.gateway), []
        stalled = [await rig.callers.post("endless", True) for _ in range(count)]

        def dropped():
            samples.append(mebibytes(rig.gateway))
            return rig.provider.floods_ended == count

        seconds = await until(dropped, "the callers are dropped")
    await until(rig.is_idle, "their streams are closed")
    for response in stalled:
        response.close()
    growth = max(samples) - before
    require(growth < 8 * count, f"the gateway grew by {growth:.0f} MiB for callers that do not read")
    return f"{count} dropped within {seconds:.1f} s; the gateway grew by {growth:.0f} MiB", {RESTORED}


async def drop_callers(rig, http_version):
    await rig.start(http_version=http_version)
    # More than the resets that end an HTTP/2 connection, which the other streams share.
    count = 1200

    async def leave():
        async with rig.callers.post("stall", True) as response:
            await response.content.readany()
            response.close()

    async with rig.callers.load():
        for _ in range(count // VICTIMS):
            await asyncio.gather(*(leave() for _ in range(VICTIMS)))
    return f"{count:,} left mid-stream, and nothing of theirs stays open", {RESTORED}


async def terminate(rig, name, http_version):
    await rig.start(http_version=http_version)
    server = getattr(rig, name)
    async with rig.callers.load():
        async with rig.holding(HELD_STREAMS) as calls:
            server.process.terminate()
            await until(lambda: not services.is_listening(server.port), "the port is closed")
            await asyncio.sleep(1)
        await until(lambda: server.process.poll() is not None, "it has left")
    require({call.result() for call in calls} == {RESTORED}, "an open stream was not drained")
    require(server.process.returncode == 0 and '"cut_requests":0' in server.log, "it did not stop cleanly")
    allowed = DEGRADED if name == "sanitizer" else {RESTORED, NOT_ACCEPTED}
    return f"{HELD_STREAMS} open streams restored in full; exit status 0", allowed
