"""Faults between two turns of a chain. The second turn repeats a value that only the first gives away."""

import asyncio
import itertools
import resource
import shutil
import signal
from collections import Counter
from contextlib import suppress

import aiohttp
import psutil

from bench.processes import require
from tests.support.local_gateway import PATHS

from .rig import until
from .traffic import CLIENTS, PLANTED, RESTORED

CHAINS = 100
SENT = "sent"
_numbers = itertools.count()


async def begin(rig, chains):
    """Adds the chain if its id is delivered. Returns the outcome."""
    value = f"{PLANTED}{next(_numbers)}"
    answer = await rig.post(PATHS["responses"], rig.gateway, model="m", input=f"DB_PASSWORD={value}")
    if "id" in answer:
        chains[answer["id"]] = value
    return _outcome(answer)


async def go_on(rig, chains):
    turns = (
        rig.post(PATHS["responses"], rig.gateway, model="m", input=f"Try {value}", previous_response_id=name)
        for name, value in chains.items()
    )
    return Counter([_outcome(await turn) for turn in turns])


def _outcome(answer):
    return answer["error"]["code"] if "error" in answer else SENT


async def kill_gateway(rig):
    await rig.start()
    chains = {}

    async def keep_beginning():
        with suppress(aiohttp.ClientError):
            while True:
                await begin(rig, chains)

    async with asyncio.TaskGroup() as clients:
        for _ in range(CLIENTS):
            clients.create_task(keep_beginning())
        await until(lambda: len(chains) >= CHAINS, "chains have begun")
        await asyncio.to_thread(rig.gateway.stop, signal.SIGKILL)
    await asyncio.to_thread(rig.gateway.start)
    require(await go_on(rig, chains) == {SENT: len(chains)}, "a chain whose id was delivered cannot go on")
    await rig.recovery()
    return f"all {len(chains)} delivered chains go on", {RESTORED}


async def fill_disk(rig):
    await rig.start()
    chains, gateway = {}, psutil.Process(rig.gateway.process.pid)
    await begin(rig, chains)
    usual = gateway.rlimit(resource.RLIMIT_FSIZE)
    # Room for the log, which shares the limit, and for a few more links.
    gateway.rlimit(resource.RLIMIT_FSIZE, (256 * 1024, usual[1]))
    outcomes = Counter([await begin(rig, chains) for _ in range(CHAINS)])
    require(outcomes.keys() == {SENT, "store_unavailable"}, f"first turns: {dict(outcomes)}")
    gateway.rlimit(resource.RLIMIT_FSIZE, usual)
    require(await go_on(rig, chains) == {SENT: len(chains)}, "a chain whose id was delivered cannot go on")
    await rig.recovery()
    return f"{outcomes['store_unavailable']} turns refused; all {len(chains)} delivered chains go on", {
        RESTORED
    }


async def lose_state(rig):
    await rig.start()
    for server, lose in (
        (rig.gateway, lambda: (rig.folder / "gateway-state/chains.sqlite").write_bytes(b"rubble" * 1000)),
        (rig.sanitizer, lambda: shutil.rmtree(rig.folder / "state")),
    ):
        chains = {}
        for _ in range(CHAINS):
            await begin(rig, chains)
        await asyncio.to_thread(server.stop)
        lose()
        await asyncio.to_thread(server.start)
        await rig.recovery()
        require(await go_on(rig, chains) == {"chain_lost": CHAINS}, "a lost chain was not refused")
    require(await go_on(rig, {"resp_elsewhere": "this"}) == {SENT: 1}, "a chain from elsewhere was refused")
    return f"{CHAINS} chains refused after each loss; one from elsewhere goes on", {RESTORED}
