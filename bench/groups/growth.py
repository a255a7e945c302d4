"""How cost grows with the input, and how wall time shrinks with workers."""

import time
from collections.abc import AsyncIterator
from statistics import median
from uuid import uuid4

from ..calls import envelope
from ..lab import Lab
from ..report import Table, duration, megabytes, times
from .sanitize import uncached, warm_up


async def tenfold(lab: Lab) -> AsyncIterator[Table]:
    inputs = lab.inputs
    table = Table(
        "growth", ["Input", "CPU", "Ten times as much", "Ratio", "Memory", "Ten times as much", "Ratio"]
    )
    for name, shape, size in (
        ("Document, 100 KB", inputs.document, 100_000),
        ("Agent history, 100 KB", inputs.history, 100_000),
        ("CSV, 2,000 people", inputs.table, 2_000),
        ("Minified JSON, 100 KB", inputs.minified, 100_000),
        ("Russian and Chinese, 100 k characters", inputs.non_latin, 100_000),
    ):
        sanitizer = await lab.sanitizer()
        await uncached(lab, sanitizer, inputs.prompt.samples(10))
        idle, seconds, grown = sanitizer.pss_bytes(), [], []
        for samples in ([shape.make(size) for _ in range(3)], [shape.make(size * 10)]):
            with sanitizer.sampling_pss() as sizes:
                seconds.append(median([await uncached(lab, sanitizer, [sample]) for sample in samples]))
            grown.append(max(sizes) - idle)
        sanitizer.stop()
        table.add(
            name,
            *map(duration, seconds),
            times(seconds[1] / seconds[0]),
            *map(megabytes, grown),
            times(grown[1] / grown[0]),
        )
    yield table


async def workers(lab: Lab) -> AsyncIterator[Table]:
    sanitizers = {await lab.sanitizer(workers): [] for workers in (1, 2)}
    for sanitizer in sanitizers:
        await warm_up(lab, sanitizer)
    for _ in range(lab.count(3)):
        body = envelope(lab.inputs.document.make(1_000_000), uuid4().hex)
        for sanitizer, walls in sanitizers.items():
            started = time.perf_counter()
            await lab.caller.contract(sanitizer, "/sanitize", body)
            walls.append(time.perf_counter() - started)
    one, two = map(median, sanitizers.values())
    table = Table("workers", ["Wall time", "One worker", "Two workers", "Faster by"])
    table.add("1 MB document", duration(one), duration(two), times(one / two))
    yield table
