"""The library beside Presidio's, each timed inside its own process."""

from collections.abc import AsyncIterator

from ..lab import Lab
from ..report import Table, duration, times
from .sanitize import in_process, slices

_ROUNDS = 3


async def against_presidio(lab: Lab) -> AsyncIterator[Table]:
    inputs, ours, presidio = lab.inputs, await lab.library(), await lab.presidio()
    for server in (ours, presidio):
        await in_process(lab, server, [sample.texts for sample in inputs.prompt.samples(10)])
    table = Table("library", ["`Sanitizer.sanitize`", "Nymgate", "Presidio", "Less CPU by"])
    for shape in (inputs.sentence, inputs.real_prompts, inputs.prompt, inputs.document, inputs.minified):
        inputs.restart()
        seconds, characters, calls = [0.0, 0.0], [0, 0], 0
        for _ in range(_ROUNDS):
            samples = shape.samples(max(1, lab.count(shape.requests) // _ROUNDS))
            texts = [sample.texts[0] for sample in samples]
            theirs = [each for [each] in slices(samples[0])] if shape.is_large else texts
            calls += len(texts)
            for index, (server, given) in enumerate(((ours, texts), (presidio, theirs))):
                # In one request, so that both run in a loop as a program would call them.
                seconds[index] += (await in_process(lab, server, [given]))[0]
                characters[index] += sum(map(len, given))
        costs = [each / size * characters[0] / calls for each, size in zip(seconds, characters, strict=True)]
        table.add(shape.name, *map(duration, costs), times(costs[1] / costs[0]))
        if shape is inputs.real_prompts:
            table.headline("The library on real prompts: Presidio's CPU", costs[1] / costs[0])
    yield table
