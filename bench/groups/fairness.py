"""How long one tenant's small calls take while another keeps the sanitizer busy. These are wall times."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable

from yarl import URL

from nymgate.contract.envelopes import NDJSON

from ..calls import decode, encode, envelope
from ..dialects import EMAIL
from ..inputs import Json, prompt_of
from ..lab import Lab
from ..processes import Server, require
from ..report import Table, duration
from .sanitize import warm_up

_AT_ONCE = 6
_TABLE_BYTES = 3_000_000
_RESTORE_BYTES = 16_000_000
_IDLE_SECONDS = 10
_SECONDS_BETWEEN_CALLS = 0.02

Calls = dict[str, Callable[[], Awaitable[object]]]


async def fairness(lab: Lab) -> AsyncIterator[Table]:
    sanitizer, caller, inputs = await lab.sanitizer(), lab.caller, lab.inputs
    await warm_up(lab, sanitizer)
    small = await caller.contract(sanitizer, "/sanitize", envelope(prompt_of(EMAIL), "light"))
    calls: Calls = {
        "One line to `/sanitize`": lambda: caller.contract(
            sanitizer, "/sanitize", envelope(inputs.sentence.make(0), "light")
        ),
        "One line to `/restore`": lambda: caller.contract(sanitizer, "/restore", _to_restore(small, "light")),
        "Opening a restore stream": lambda: _open_stream(lab, sanitizer, small, "light"),
        "`/readyz`": lambda: caller.call(sanitizer, "/readyz"),
    }
    people = lab.count(_TABLE_BYTES) * 1000 // inputs.table.make(1000).characters
    tables = [envelope(inputs.table.make(people), "heavy") for _ in range(_AT_ONCE)]

    idle = await _p99_during(asyncio.sleep(_IDLE_SECONDS), calls)
    # Parsed only afterwards, since that would hold up this process's other calls.
    scans = asyncio.gather(*(caller.call(sanitizer, "/sanitize", body) for body in tables))
    scanning = await _p99_during(scans, calls)
    large, *others = map(decode, scans.result())
    require(all("restoration_token" in reply for reply in (large, *others)), "a table was refused")
    echoes = -(-lab.count(_RESTORE_BYTES) // len(encode(large["content"])))
    body = _to_restore({**large, "content": [large["content"]] * echoes}, "heavy")

    async def restore_much() -> None:
        await _open_stream(lab, sanitizer, large, "heavy")
        await caller.call(sanitizer, "/restore", body)

    restoring = await _p99_during(asyncio.gather(*(restore_much() for _ in range(_AT_ONCE))), calls)
    columns = ["Idle", "Beside six 3 MB tables", "Added", "Beside six 16 MB restores", "Added"]
    table = Table("fairness", ["Another tenant's p99", *columns])
    for name in calls:
        cells: list[object] = [duration(idle[name])]
        for busy in (scanning, restoring):
            cells += [duration(busy[name]), duration(max(busy[name] - idle[name], 0))]
        table.add(name, *cells)
    yield table


async def _p99_during(work: Awaitable[object], calls: Calls) -> dict[str, float]:
    """Makes the calls in turn until the work is done. Any failure ends the run."""
    busy = asyncio.ensure_future(work)
    seconds: dict[str, list[float]] = {name: [] for name in calls}
    while not busy.done():
        for name, call in calls.items():
            started = time.perf_counter()
            await call()
            seconds[name].append(time.perf_counter() - started)
        await asyncio.sleep(_SECONDS_BETWEEN_CALLS)
    await busy
    return {name: sorted(each)[len(each) * 99 // 100] for name, each in seconds.items()}


def _to_restore(reply: Json, org: str) -> bytes:
    opening = {"trace_id": "", "tenant": {"org": org}, "restoration_token": reply["restoration_token"]}
    return encode({**opening, "content": reply["content"]})


async def _open_stream(lab: Lab, sanitizer: Server, reply: Json, org: str) -> None:
    """Until the first line is answered."""
    stream = await lab.caller.duplex["2"].open(
        URL(f"{sanitizer.url}/restore-stream"), {"content-type": NDJSON}
    )
    lines = (
        {"tenant": {"org": org}, "restoration_token": reply["restoration_token"]},
        {"seq": 0, "channel": "0/content", "text": "Dear <"},
    )
    try:
        await stream.write(b"".join(encode(line) + b"\n" for line in lines))
        require(decode(await stream.read())["text"] == "Dear ", "the stream did not answer")
    finally:
        stream.close()
