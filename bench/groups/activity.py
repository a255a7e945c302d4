"""What the record of activity adds to a small request."""

from collections.abc import AsyncIterator

from ..lab import Lab
from ..report import Goal, Table, duration
from .sanitize import uncached, warm_up

_ROUNDS, _REQUESTS = 200, 20


async def share(lab: Lab) -> AsyncIterator[Table]:
    """In many short turns, so that a change in the machine's speed meets both alike."""
    on = await lab.sanitizer(workers=1)
    off = await lab.sanitizer(workers=1, settings="activity_retention_days = 0\n")
    for server in (on, off):
        await warm_up(lab, server)
    began = on.cpu_seconds(), off.cpu_seconds()
    rounds = lab.count(_ROUNDS)
    for turn in range(rounds):
        samples = lab.inputs.prompt.samples(_REQUESTS)
        for server in (on, off) if turn % 2 else (off, on):
            await uncached(lab, server, samples)
    # The totals include the writes, which happen between requests too.
    with_record, without = on.cpu_seconds() - began[0], off.cpu_seconds() - began[1]
    table = Table("activity", ["CPU time for a prompt", "Without the record", "With it", "Added"])
    each = rounds * _REQUESTS
    added = Goal(100 * (with_record / without - 1), most=3, unit="%")
    table.add("`/sanitize`", duration(without / each), duration(with_record / each), added)
    yield table
