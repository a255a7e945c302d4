"""Buffered requests: the gateway alone beside its peers, each endpoint, and the whole product."""

import gzip
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from functools import partial
from statistics import median

from ..calls import check_answer, decode, each, encode
from ..dialects import CLOSING, PATHS, request, with_closing
from ..lab import Lab
from ..processes import Server, cpu_of, require
from ..report import Table, duration, times

_ROUNDS = 5
_CACHE = "cache = { enabled = true, ttl_secs = 600 }\n[cache]\nenabled = true\n"
_CAPTURE = "[logging.payload_capture]\nenabled = true\n"

Call = Callable[[], Awaitable[object]]


async def _race(lab: Lab, entries: list[tuple[Server, Call, int]], at_once: int = 1) -> list[float]:
    """CPU seconds per call: the median of rounds in which the entries take turns. The first warms up."""
    rounds: list[list[float]] = [[] for _ in entries]
    for _ in range(_ROUNDS + 1):
        for (server, call, number), costs in zip(entries, rounds, strict=True):
            calls = [call] * max(2, at_once, lab.count(number))
            [seconds] = await cpu_of(each(lambda one: one(), calls, at_once), server)
            costs.append(seconds / len(calls))
    return [median(costs[1:]) for costs in rounds]


async def against_peers(lab: Lab) -> AsyncIterator[Table]:
    inputs, stand_in, litellm = lab.inputs, await lab.stand_ins(), await lab.litellm()
    gateways = await lab.gateway(stand_in), await lab.rolter(stand_in), litellm, await lab.bare_relay()
    names = ["Nymgate", "Rolter", "LiteLLM", "Bare aiohttp"]
    table = Table("gateway", ["CPU per request", *names, "vs Rolter", "Less than LiteLLM"])
    rows = [(inputs.sentence, 80, 1), (inputs.prompt, 80, 1), (inputs.prompt, 320, 16)]
    for shape, number, at_once in rows + [(shape, 8, 1) for shape in inputs.large]:
        ask = partial(lab.caller.ask, body=encode(with_closing(shape.make(shape.size).body)))
        entries = [
            (server, partial(ask, server, sanitized=False), number // 10)
            if server is litellm
            else (server, partial(ask, server), number)
            for server in gateways
        ]
        costs = await _race(lab, entries, at_once)
        name = shape.name + (f", {at_once} at once" if at_once > 1 else "")
        table.add(name, *map(duration, costs), times(costs[0] / costs[1]), times(costs[2] / costs[0]))
        if name == inputs.prompt.name:
            table.headline("The gateway alone, 2 KB: LiteLLM's CPU", costs[2] / costs[0])
            table.headline("The gateway alone, 2 KB: Rolter's CPU", costs[1] / costs[0])
    yield table


async def endpoints(lab: Lab) -> AsyncIterator[Table]:
    stand_in = await lab.stand_ins()
    gateway, text = await lab.gateway(stand_in), lab.inputs.prompt.make(2_000).texts[0]
    caching, capturing = await lab.gateway(stand_in, _CACHE), await lab.gateway(stand_in, _CAPTURE)
    bodies = {dialect: encode(request(dialect, text)) for dialect in PATHS}
    stored = decode(await lab.caller.call(gateway, PATHS["responses"], bodies["responses"]))["id"]
    first = await lab.caller.call(caching, PATHS["chat"], bodies["chat"])

    async def checked(
        path: str,
        body: bytes | None,
        server: Server = gateway,
        headers: Mapping[str, str] | None = None,
        restored: bool = True,
    ) -> None:
        check_answer((await lab.caller.call(server, path, body, headers)).decode(), restored=restored)

    async def cache_hit() -> None:
        require(await lab.caller.call(caching, PATHS["chat"], bodies["chat"]) == first, "the cache missed")

    async def models() -> None:
        require(decode(await lab.caller.call(gateway, "/v1/models"))["data"], "no model was listed")

    def body(**fields: object) -> bytes:
        return encode({"model": "m", **fields})

    asked, chat = text + CLOSING, partial(checked, PATHS["chat"])
    unrestored = {
        "/v1/messages/count_tokens": bodies["messages"],
        "/v1/responses/input_tokens": bodies["responses"],
        **dict.fromkeys(("/v1/embeddings", "/v1/moderations", "/v1/audio/speech"), body(input=asked)),
    }
    restored = {
        **{path: bodies[dialect] for dialect, path in PATHS.items()},
        "/v1/responses/compact": bodies["responses"],
        "/v1/conversations": body(items=[{"role": "user", "content": asked}]),
        "/v1/rerank": body(query="Who signs?", documents=[asked]),
        "/v1/images/generations": body(prompt=asked),
    }
    chained = encode(request("responses", text, previous_response_id=stored))
    calls: dict[str, tuple[Server, Call]] = {
        **{f"`{path}`": (gateway, partial(checked, path, sent)) for path, sent in restored.items()},
        **{
            f"`{path}`": (gateway, partial(checked, path, sent, restored=False))
            for path, sent in unrestored.items()
        },
        "`/v1/responses`, chained": (gateway, partial(checked, PATHS["responses"], chained)),
        "`GET /v1/responses/{id}`": (gateway, partial(checked, f"/v1/responses/{stored}", None)),
        "`GET /v1/models`": (gateway, models),
        "Chat, gzip body": (
            gateway,
            partial(chat, gzip.compress(bodies["chat"]), headers={"content-encoding": "gzip"}),
        ),
        "Chat, cache hit": (caching, cache_hit),
        "Chat, with capture": (capturing, partial(chat, bodies["chat"], capturing)),
    }
    costs = await _race(lab, [(server, call, 40) for server, call in calls.values()])
    table = Table("endpoints", ["2 KB prompt", "Gateway CPU", "vs chat completions"])
    for index, (name, cost) in enumerate(zip(calls, costs, strict=True)):
        table.add(name, duration(cost), times(cost / costs[0]) if index else "")
    yield table


async def whole_product(lab: Lab) -> AsyncIterator[Table]:
    nymgate, litellm, presidio = await lab.up(), await lab.litellm(guarded=True), await lab.presidio()
    table = Table("product", ["CPU per round trip", "`nymgate up`", "LiteLLM", "Its Presidio", "Less CPU by"])
    for shape in (lab.inputs.sentence, lab.inputs.prompt):
        rounds = []
        for _ in range(4):
            texts = [sample.texts[0] for sample in shape.samples(lab.count(16))]
            bodies = [encode(request("chat", text)) for text in texts]
            costs = await cpu_of(each(partial(lab.caller.ask, nymgate), bodies), nymgate)
            costs += await cpu_of(each(partial(lab.caller.ask, litellm), bodies), litellm, presidio)
            rounds.append([cost / len(bodies) for cost in costs])
        ours, *theirs = costs = [median(column) for column in zip(*rounds[1:], strict=True)]
        table.add(shape.name, *map(duration, costs), times(sum(theirs) / ours))
        if shape is lab.inputs.prompt:
            table.headline("The whole product, 2 KB: the CPU of LiteLLM with Presidio", sum(theirs) / ours)
    yield table
