"""The commands: starting `nymgate up`, the memory that it takes, and those that end by themselves."""

import asyncio
import resource
import time
from collections.abc import AsyncIterator
from pathlib import Path
from statistics import median

from ..calls import encode, envelope
from ..dialects import with_closing
from ..inputs import Sample
from ..lab import BIN, Lab
from ..processes import Server, clean_environment, require
from ..report import Table, duration, megabytes, times

_FOUND_SOMETHING = 1
_REPORTED_TENANTS = 200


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
    table.add("Start to first answer, wall", *map(duration, walls), times(walls[0] / walls[1]))
    table.add("Memory (PSS) after 40 prompts", *map(megabytes, sizes), times(sizes[0] / sizes[1]))
    table.headline("Both services: the memory of one Presidio process", sizes[1] / sizes[0])
    yield table


async def short_lived(lab: Lab) -> AsyncIterator[Table]:
    inputs, folder = lab.inputs, lab.folder()
    table = Table("commands", ["Start included", "CPU", "Wall"])
    for shape in (inputs.sentence, inputs.prompt, *inputs.large):
        [sample] = shape.samples(1)
        path = folder / "input"
        path.write_bytes(encode(sample.body) if shape is inputs.history else sample.texts[0].encode())
        table.add(f"`scan`: {shape.name}", *await _timed(folder, _FOUND_SOMETHING, "scan", path))
    table.add(
        "`run`, around a command that ends at once", *await _timed(folder, 0, "run", "--", "echo", "done")
    )

    sanitizer = await lab.sanitizer()
    for tenant, sample in enumerate(inputs.sentence.samples(_REPORTED_TENANTS)):
        await lab.caller.contract(sanitizer, "/sanitize", envelope(sample, f"org-{tenant}"))
    sanitizer.stop()
    report = await _timed(sanitizer.folder, 0, "report", "--config", "config.toml")
    table.add(f"`report`, on {_REPORTED_TENANTS} tenants", *report)
    yield table


async def _timed(folder: Path, status: int, *arguments: str | Path) -> list[str]:
    before, started = _cpu_of_ended_children(), time.perf_counter()
    process = await asyncio.create_subprocess_exec(
        BIN / "nymgate",
        *arguments,
        cwd=folder,
        env=clean_environment(folder),
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
    )
    output, messages = await process.communicate()
    wall = time.perf_counter() - started
    require(process.returncode == status and output, f"{arguments[0]} failed: {messages.decode()}")
    return [duration(_cpu_of_ended_children() - before), duration(wall)]


def _cpu_of_ended_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
