"""What the record of activity adds to a small request."""

import asyncio
from collections.abc import AsyncIterator
from functools import partial
from uuid import uuid4

from ..calls import each, envelope
from ..lab import Lab
from ..processes import Server, cpu_of
from ..report import Table, duration

_TENANTS, _REQUESTS = 30, 100


async def share(lab: Lab) -> AsyncIterator[Table]:
    """Each prompt goes to both in turn, so that a change in the machine's speed meets them alike."""
    on = await lab.sanitizer()
    off = await lab.sanitizer(settings="activity_retention_days = 0\n")

    def bodies() -> list[bytes]:
        org = uuid4().hex
        return [envelope(sample, org) for sample in lab.inputs.prompt.samples(_REQUESTS)]

    async def call(server: Server, body: bytes) -> None:
        await lab.caller.contract(server, "/sanitize", body)

    async def take_turns(tenants: int) -> None:
        for tenant in range(tenants):
            for body in bodies():
                for server in (on, off) if tenant % 2 else (off, on):
                    await call(server, body)

    # Several at once, so that every worker takes its first page faults here.
    await asyncio.gather(*(each(partial(call, server), bodies(), at_once=4) for server in (on, off)))
    tenants = lab.count(_TENANTS)
    with_record, without = await cpu_of(take_turns(tenants), on, off)
    table = Table("activity", ["CPU time for a prompt", "Without the record", "With it", "Added"])
    requests, added = tenants * _REQUESTS, f"{with_record / without - 1:.1%}"
    table.add("`/sanitize`", duration(without / requests), duration(with_record / requests), added)
    yield table
