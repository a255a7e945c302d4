"""The sanitizer's three endpoints, on both HTTP versions."""

import asyncio
from collections.abc import AsyncIterator

from yarl import URL

from nymgate.contract.envelopes import NDJSON

from ..calls import check_answer, decode, each, encode, envelope
from ..dialects import EMAIL, with_closing
from ..inputs import Json, Sample, prompt_of
from ..lab import Lab
from ..processes import Server, cpu_of, require
from ..report import Table, duration
from ..stand_ins import TOKENS_PER_SECOND, answer_to
from .sanitize import uncached, warm_up
from .streams import STREAMS, staggered

_VERSIONS = ("1.1", "2")
_TENANT = {"org": "bench"}


async def endpoints(lab: Lab) -> AsyncIterator[Table]:
    sanitizer = await lab.sanitizer()
    await warm_up(lab, sanitizer)
    paths = [f"`{path}`, HTTP/{version}" for path in ("/sanitize", "/restore") for version in _VERSIONS]
    table = Table("contract", ["CPU per request", *paths])
    for shape in lab.inputs.shapes:
        samples = shape.samples(1 if shape.is_large else lab.count(60))
        # The second scan is under the tenant that restores, which then gets its tokens from a warm cache.
        scans = [
            await uncached(lab, sanitizer, samples, version, org) / len(samples)
            for version, org in zip(_VERSIONS, (None, shape.name), strict=True)
        ]
        table.add(
            shape.name, *map(duration, scans + await _restore_costs(lab, sanitizer, samples, shape.name))
        )
    yield table

    table = Table("restore-stream", ["`/restore-stream`", "CPU per line"])
    reply = await lab.caller.contract(sanitizer, "/sanitize", envelope(prompt_of(EMAIL), _TENANT["org"]))
    tokens = answer_to(reply["content"]["messages"][0]["content"], 60)
    for version in _VERSIONS:
        streams = [_stream(lab, sanitizer, version, reply, tokens) for _ in range(STREAMS)]
        [seconds] = await cpu_of(staggered(streams), sanitizer)
        table.add(f"HTTP/{version}", duration(seconds / STREAMS / len(tokens)))
    yield table


async def _restore_costs(lab: Lab, sanitizer: Server, samples: list[Sample], org: str) -> list[float]:
    """For each version. What is restored is the whole sanitized request, as if the model had echoed it."""
    work = []
    for sample in samples:
        # Most real prompts name nobody, and would get no token.
        sent = envelope(Sample(with_closing(sample.body), []), org)
        reply = await lab.caller.contract(sanitizer, "/sanitize", sent)
        token = reply["restoration_token"]
        work.append(encode({"tenant": {"org": org}, "restoration_token": token, "content": reply["content"]}))
    costs = []
    for version in _VERSIONS:

        async def call(body: bytes, version: str = version) -> None:
            reply = await lab.caller.contract(sanitizer, "/restore", body, version)
            require(reply["restored"], "nothing was restored")

        costs.append(sum(await cpu_of(each(call, work), sanitizer)) / len(work))
    return costs


async def _stream(lab: Lab, sanitizer: Server, version: str, minted: Json, tokens: list[str]) -> None:
    url = URL(f"{sanitizer.url}/restore-stream")
    exchange = await lab.caller.duplex[version].open(url, {"content-type": NDJSON})
    lines = [{"channel": "0/content", "text": token} for token in tokens] + [{"close": "0/content"}]
    try:
        async with asyncio.timeout(60):
            opening = {"tenant": _TENANT, "restoration_token": minted["restoration_token"]}
            await exchange.write(encode(opening) + b"\n")
            replies = b""
            for seq, line in enumerate(lines):
                await asyncio.sleep(1 / TOKENS_PER_SECOND)
                await exchange.write(encode({"seq": seq, **line}) + b"\n")
                replies += await exchange.read()
            await exchange.write(encode({"seq": len(lines), "end": True}) + b"\n", end=True)
            while more := await exchange.read():
                replies += more
    finally:
        exchange.close()
    check_answer("".join(decode(line).get("text", "") for line in replies.splitlines()))
