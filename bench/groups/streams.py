"""Streamed answers: the CPU time of a token, and its delay while a large document is scanned."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Sequence
from statistics import quantiles

from ..calls import check_answer, encode
from ..dialects import PATHS, request, with_closing
from ..lab import Lab
from ..processes import Server, cpu_of, require
from ..report import Table, duration, times
from ..stand_ins import TOKENS_PER_SECOND

STREAMS = 100
_SHORT, _LONG = 14, 64
# Sanitizing a stream costs by the sentence, and more once there are earlier ones to show with it.
_LONG_SANITIZED = 254
_PROMPT = "Draft a short note about the figures."
_WATCHED_STREAMS, _IDLE_SECONDS = 20, 3


async def staggered(streams: Sequence[Awaitable[object]]) -> None:
    """Streams in step would share their wake-ups and writes, which real ones do not."""

    async def later(index: int) -> None:
        await asyncio.sleep(index / len(streams) * (0.5 + 1 / TOKENS_PER_SECOND))
        await streams[index]

    await asyncio.gather(*map(later, range(len(streams))))


async def per_token(lab: Lab) -> AsyncIterator[Table]:
    sanitizer = await lab.sanitizer()
    gateway, over_http2 = await lab.gateway(sanitizer), await lab.gateway(sanitizer, stream_version="2")
    ours = {f"`{path}`": await _token_cost(lab, name, gateway, sanitizer) for name, path in PATHS.items()}
    ours["Chat, restored over HTTP/2"] = await _token_cost(lab, "chat", over_http2, sanitizer)
    [alone] = await _token_cost(lab, "chat", await lab.litellm(), sanitized=False)
    # Presidio's work is per request, and so has no share in a token.
    [guarded] = await _token_cost(lab, "chat", await lab.litellm(guarded=True))
    columns = ["CPU per token", "Gateway", "Sanitizer", "Together", "vs chat", "vs the cheaper LiteLLM"]
    table, chat = Table("streams", columns), sum(next(iter(ours.values())))
    for index, (name, costs) in enumerate(ours.items()):
        ratios = times(sum(costs) / chat) if index else "", times(sum(costs) / min(alone, guarded))
        table.add(name, *map(duration, [*costs, sum(costs)]), *ratios)
    table.headline("A streamed token: LiteLLM's CPU", min(alone, guarded) / chat)
    costs = await _token_cost(
        lab, "chat", await lab.gateway(sanitizer, both_ways=True), sanitizer, both_ways=True
    )
    table.add(
        'Chat, `streaming = "sanitize"`',
        *map(duration, [*costs, sum(costs)]),
        times(sum(costs) / chat),
    )
    table.add("LiteLLM, chat, nothing hidden", "", "", duration(alone))
    table.add("LiteLLM with Presidio, chat", "", "", duration(guarded))
    yield table


async def _token_cost(
    lab: Lab, dialect: str, *servers: Server, sanitized: bool = True, both_ways: bool = False
) -> list[float]:
    """The difference between long and short answers, which leaves out the cost of the request."""

    most, steering = (_LONG_SANITIZED, {"seed": 2}) if both_ways else (_LONG, {})

    async def stream(tokens: int) -> None:
        body = request(dialect, _PROMPT, stream=True, max_tokens=tokens, **steering)
        answer = "".join([token async for token in lab.caller.tokens(servers[0], dialect, body)])
        check_answer(answer, sanitized=sanitized)
        require(len(answer) >= tokens * 3.5, "a stream was cut short")

    await asyncio.gather(*(stream(_SHORT) for _ in range(10)))
    short, long = [
        await cpu_of(staggered([stream(tokens) for _ in range(STREAMS)]), *servers)
        for tokens in (_SHORT, most)
    ]
    return [(more - less) / STREAMS / (most - _SHORT) for less, more in zip(short, long, strict=True)]


async def delay(lab: Lab) -> AsyncIterator[Table]:
    nymgate, delays = await lab.up(), []
    document = encode(with_closing(lab.inputs.document.make(5_000_000).body))

    async def watch() -> None:
        # With this seed, each token is the time at which the provider sent it.
        body = request("chat", _PROMPT, stream=True, max_tokens=120 * TOKENS_PER_SECOND, seed=1)
        async for token in lab.caller.tokens(nymgate, "chat", body):
            delays.extend(time.monotonic() - float(sent) for sent in token.split())

    streams = [watch() for _ in range(_WATCHED_STREAMS)]
    watcher = asyncio.create_task(staggered(streams))

    async def during(work: Awaitable[object]) -> list[float]:
        delays.clear()
        await work
        # A token that the work held up arrives just after it.
        await asyncio.sleep(1 / TOKENS_PER_SECOND)
        require(not watcher.done(), "the watched streams ended early")
        return list(delays)

    try:
        await asyncio.sleep(1)
        phases = [await during(asyncio.sleep(_IDLE_SECONDS)), await during(lab.caller.ask(nymgate, document))]
    finally:
        watcher.cancel()
    table = Table("delay", ["Token delay, wall", "Idle", "During a 5 MB scan", "Added"])
    idle, busy = (quantiles(phase, n=100, method="inclusive") for phase in phases)
    table.add("Median", duration(idle[49]), duration(busy[49]))
    table.add(
        "99th percentile", duration(idle[98]), duration(busy[98]), duration(max(busy[98] - idle[98], 0))
    )
    table.add("Longest", *(duration(max(phase)) for phase in phases))
    yield table
