"""Presidio's own API on both servers, called as LiteLLM's guardrail calls it."""

from collections.abc import AsyncIterator
from functools import partial

from ..calls import decode, each, encode
from ..lab import Lab
from ..processes import Server, cpu_of, require
from ..report import Table, duration, times
from .sanitize import warm_up

_ROUNDS = 3


async def guardrail(lab: Lab) -> AsyncIterator[Table]:
    inputs, presidio = lab.inputs, await lab.presidio()
    table = Table("presidio-api", ["`/analyze` and `/anonymize`", "Nymgate", "Presidio", "Less CPU by"])
    for shape in (inputs.sentence, inputs.real_prompts, inputs.prompt, inputs.document):
        # Shapes share their sources, and this API has no tenants, so only a new server has an empty span cache.
        ours = await lab.sanitizer()
        await warm_up(lab, ours)
        costs, calls = [0.0, 0.0], 0
        for warming in (True, *[False] * _ROUNDS):
            number = max(1, lab.count(shape.requests) // _ROUNDS)
            samples = inputs.prompt.samples(8) if warming else shape.samples(number)
            texts = [sample.texts[0] for sample in samples]
            calls += 0 if warming else len(texts)
            for index, server in enumerate((ours, presidio)):
                [seconds] = await cpu_of(each(partial(_mask, lab, server), texts), server)
                costs[index] += 0 if warming else seconds
        cached = await lab.caller.counter(ours, "nymgate_sanitizer_cached_characters_total")
        scanned = await lab.caller.counter(ours, "nymgate_sanitizer_scanned_characters_total")
        require(cached < scanned / 100, "the span cache answered a cold scan")
        table.add(shape.name, *(duration(cost / calls) for cost in costs), times(costs[1] / costs[0]))
        ours.stop()
    yield table


async def _mask(lab: Lab, server: Server, text: str) -> None:
    if found := decode(await lab.caller.call(server, "/analyze", encode({"text": text, "language": "en"}))):
        anonymized = await lab.caller.contract(
            server, "/anonymize", encode({"text": text, "analyzer_results": found})
        )
        require(anonymized["items"] and anonymized["text"] != text, "nothing was anonymized")
