"""The commands: starting `nymgate up`, the memory that it takes, and `nymgate scan`."""

import asyncio
import resource
import time
from collections.abc import AsyncIterator
from statistics import median

from ..calls import encode
from ..dialects import with_closing
from ..inputs import Sample
from ..lab import BIN, Lab
from ..processes import Server, clean_environment, require
from ..report import Goal, Table, duration, megabytes

_FOUND_SOMETHING = 1


async def start_and_memory(lab: Lab) -> AsyncIterator[Table]:
    async def ask_nymgate(server: Server, sample: Sample) -> None:
        await lab.caller.ask(server, encode(with_closing(sample.body)))

    async def ask_presidio(server: Server, sample: Sample) -> None:
        await lab.caller.contract(server, "/sanitize", encode({"texts": sample.texts}))

    await lab.stand_ins()
    first, traffic = lab.inputs.sentence.make(0), lab.inputs.prompt.samples(lab.count(40))
    walls, sizes = [], []
    for start, ask in ((lab.up, ask_nymgate), (lab.fresh_presidio, ask_presidio)):
        seconds = []
        for _ in range(lab.count(3)):
            lab.tidy()
            started = time.perf_counter()
            server = await start()
            await ask(server, first)
            seconds.append(time.perf_counter() - started)
        for sample in traffic:
            await ask(server, sample)
        walls.append(median(seconds))
        sizes.append(server.pss_bytes())
    table = Table("start", ["", "`nymgate up`, two workers", "One Presidio process", "Nymgate's share"])
    goal = Goal(walls[0] / walls[1], most=1, headline="Start to first answer, vs Presidio")
    table.add("Start to first answer, wall", *map(duration, walls), goal)
    goal = Goal(sizes[0] / sizes[1], most=0.5, headline="Memory, vs one Presidio process")
    table.add("Memory (PSS) after 40 prompts", *map(megabytes, sizes), goal)
    yield table


async def scan(lab: Lab) -> AsyncIterator[Table]:
    inputs, folder = lab.inputs, lab.folder()
    table = Table("scan", ["`nymgate scan`, start included", "CPU", "Wall"])
    for shape in (inputs.sentence, inputs.prompt, *inputs.large):
        [sample] = shape.samples(1)
        path = folder / "input"
        path.write_bytes(encode(sample.body) if shape is inputs.history else sample.texts[0].encode())
        before, started = _cpu_of_ended_children(), time.perf_counter()
        process = await asyncio.create_subprocess_exec(
            *(BIN / "nymgate", "scan", path),
            env=clean_environment(folder),
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )
        sanitized, summary = await process.communicate()
        wall = time.perf_counter() - started
        require(process.returncode == _FOUND_SOMETHING and sanitized, f"scan failed: {summary.decode()}")
        table.add(shape.name, duration(_cpu_of_ended_children() - before), duration(wall))
    yield table


def _cpu_of_ended_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
