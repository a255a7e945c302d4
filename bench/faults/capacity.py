"""Many streams at once, a tenant that sends too much, and memory over many prompts."""

import asyncio
import json
import random
import string
from collections import Counter

from bench.processes import require

from .rig import mebibytes
from .traffic import CLIENTS, PLANTED, RESTORED

# One prompt in so many is scanned again serially, and one call in so many goes through the gateway.
COMPARED_EVERY = 20
PROXIED_EVERY = 50
MAX_LATE_GROWTH = 0.05
CROWD, CROWD_PROMPTS = 100, 500


async def many_streams(rig, http_version, count):
    await rig.start(http_version=http_version)
    await rig.recovery()
    servers = rig.gateway, rig.sanitizer
    before = sum(map(mebibytes, servers))
    async with rig.holding(count):
        each = (sum(map(mebibytes, servers)) - before) * 1024 / count
        await rig.recovery()
    return f"{count:,} open at once; {each:.0f} KiB each over both services", {RESTORED}


def distinct_prompt(number):
    dice = random.Random(number)
    word, surname = ("".join(dice.choices(string.ascii_lowercase, k=8)) for _ in range(2))
    return f"Ask Lena {surname.title()} about {word}, at {word}{number}@{PLANTED}.example.org."


async def many_prompts(rig, count):
    await rig.start()
    numbers, results, samples = iter(range(count)), {}, {rig.sanitizer: [], rig.gateway: []}

    async def scan(number, server):
        reply = await rig.post("/sanitize", server, content=distinct_prompt(number))
        require("restoration_token" in reply, f"a scan failed: {reply}")
        require(PLANTED not in reply["content"], "a value was not hidden")
        return json.dumps([reply["content"], reply["findings"]])

    async def client():
        for number in numbers:
            result = await scan(number, rig.sanitizer)
            if number % COMPARED_EVERY == 0:
                results[number] = result
            if number % PROXIED_EVERY == 0:
                proxied.create_task(rig.callers.call())
            if number % max(1, count // 100) == 0:
                for server, series in samples.items():
                    series.append(mebibytes(server))

    async with asyncio.TaskGroup() as proxied:
        await asyncio.gather(*(client() for _ in range(CLIENTS)))
    (folder := rig.folder / "serial").mkdir()
    serial = await rig.run(rig.new_sanitizer("workers = 1", folder))
    differing = sum([await scan(number, serial) != results[number] for number in sorted(results)])
    require(not differing, f"{differing} results differ from a serial run")
    recycled = await rig.metric(rig.sanitizer, "nymgate_sanitizer_worker_restarts_total")
    sanitizer, gateway = map(_quarterly_peaks, samples.values())
    figures = (
        f"{count:,} prompts; peak MiB by quarter: sanitizer {_listed(sanitizer)}, gateway {_listed(gateway)}; "
        f"{recycled:.0f} workers recycled; {len(results):,} compared, and equal to a serial run"
    )
    for peaks in (sanitizer, gateway):
        require(peaks[3] <= max(peaks[:2]) * (1 + MAX_LATE_GROWTH), f"memory still grows: {figures}")
    return figures, {RESTORED}


def _quarterly_peaks(series):
    return [max(series[len(series) * n // 4 : len(series) * (n + 1) // 4]) for n in range(4)]


def _listed(peaks):
    return " / ".join(f"{peak:.0f}" for peak in peaks)


async def crowd(rig):
    """Another tenant sends more than can be scanned in its time."""
    await rig.start(rig.new_sanitizer("workers = 2\nscan_timeout_ms = 2000"))
    await rig.recovery()

    async def send(number):
        first = number * CROWD_PROMPTS
        text = "\n".join(map(distinct_prompt, range(first, first + CROWD_PROMPTS)))
        reply = await rig.post("/sanitize", content=text, tenant={"org": "heavy"})
        return (reply.get("error") or reply.get("blocked") or {"code": "served"})["code"]

    async with rig.callers.load():
        outcomes = Counter(await asyncio.gather(*map(send, range(CROWD))))
    figures = f"of the other tenant's {CROWD}: {dict(outcomes)}"
    require(outcomes.keys() == {"served", "overloaded"}, figures)
    return figures, {RESTORED}
