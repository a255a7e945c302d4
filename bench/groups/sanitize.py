"""`/sanitize` beside Presidio, and what the span cache saves."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from statistics import median
from uuid import uuid4

from ..calls import each, encode, envelope
from ..inputs import Sample, Shape
from ..lab import Lab
from ..processes import Server, cpu_of, require
from ..report import Table, duration, number, times

_ROUNDS = 3
_SLICE, _SLICES = 5_000, 4
# Most real prompts name nobody, but this much of any of the inputs does.
_SURELY_PERSONAL = 90_000
_CACHED = "nymgate_sanitizer_cached_characters_total"


@dataclass
class _Race:
    """Seconds of CPU time for each character."""

    ours: float
    library: float
    served: float
    characters: float
    """In one of our requests."""


async def uncached(
    lab: Lab, sanitizer: Server, samples: list[Sample], version: str = "1.1", org: str | None = None
) -> float:
    """CPU seconds for all the samples. The span cache is per tenant, so a new tenant starts cold."""
    org, found = org or uuid4().hex, []
    bodies = [envelope(sample, org) for sample in samples]

    async def call(body: bytes) -> None:
        found.extend((await lab.caller.contract(sanitizer, "/sanitize", body, version)).get("findings", ()))

    before = await lab.caller.counter(sanitizer, _CACHED)
    [seconds] = await cpu_of(each(call, bodies), sanitizer)
    require(await lab.caller.counter(sanitizer, _CACHED) == before, "the span cache answered a cold scan")
    require(found or sum(each.characters for each in samples) < _SURELY_PERSONAL, "nothing was found")
    return seconds


async def warm_up(lab: Lab, sanitizer: Server) -> None:
    """Every worker takes its first page faults here."""
    inputs = lab.inputs
    samples = [inputs.history.make(100_000), inputs.table.make(500), *inputs.prompt.samples(10)]
    await uncached(lab, sanitizer, samples)


async def shapes(lab: Lab) -> AsyncIterator[Table]:
    ours, presidio = await lab.sanitizer(), await lab.presidio()
    await warm_up(lab, ours)
    await in_process(lab, presidio, [sample.texts for sample in lab.inputs.prompt.samples(5)])
    table = Table("sanitize", _columns())
    inputs = lab.inputs
    for shape in (*inputs.shapes, *inputs.by_language, inputs.batched_prompts):
        race = await _race(lab, ours, presidio, shape)
        table.add(shape.name, *_cells(race))
        if shape in (inputs.sentence, inputs.real_prompts, inputs.document, inputs.history, inputs.table):
            table.headline(f"{shape.name}, to /sanitize: Presidio's CPU", race.library / race.ours)
    race = await _race(lab, ours, presidio, inputs.real_prompts, has_restored=True)
    table.add("Real prompts, from a tenant with remembered values", *_cells(race))
    yield table


async def patterns(lab: Lab) -> AsyncIterator[Table]:
    ours, presidio = await lab.sanitizer(ner="none"), await lab.fresh_presidio(ner=False)
    await warm_up(lab, ours)
    await in_process(lab, presidio, [sample.texts for sample in lab.inputs.prompt.samples(5)])
    table = Table("patterns", _columns())
    for shape in (lab.inputs.real_prompts, lab.inputs.batched_prompts, lab.inputs.document):
        table.add(shape.name, *_cells(await _race(lab, ours, presidio, shape)))
    yield table


async def turns(lab: Lab) -> AsyncIterator[Table]:
    sanitizer = await lab.sanitizer()
    await warm_up(lab, sanitizer)
    cold, warm = [], []
    for history in lab.inputs.history.samples(lab.count(4)):
        org = uuid4().hex
        for turn in range(6):
            call = lab.caller.contract(sanitizer, "/sanitize", envelope(history, org))
            (warm if turn else cold).extend(await cpu_of(call, sanitizer))
            history = lab.inputs.next_turn(history, 2_000)
    table = Table("turns", ["Agent session", "Cold scan", "Next turn", "Cheaper by"])
    table.add(
        "400 KB seen, 2 KB new",
        duration(median(cold)),
        duration(median(warm)),
        times(median(cold) / median(warm)),
    )
    yield table


def _columns() -> list[str]:
    speeds = ["Nymgate, k chars/s", "Presidio, k chars/s"]
    return ["Input", "CPU per request", *speeds, "vs Presidio in process", "vs Presidio served"]


def _cells(race: _Race) -> list[object]:
    speeds = [number(1e-3 / cost) for cost in (race.ours, race.library)]
    return [
        duration(race.ours * race.characters),
        *speeds,
        times(race.library / race.ours),
        times(race.served / race.ours),
    ]


async def _race(
    lab: Lab, ours: Server, presidio: Server, shape: Shape, *, has_restored: bool = False
) -> _Race:
    """The two take turns, so that a change in the machine's speed meets both."""
    lab.inputs.restart()
    seconds = library = served = characters = their_characters = requests = 0
    for _ in range(min(_ROUNDS, lab.count(shape.requests))):
        samples = shape.samples(max(1, lab.count(shape.requests) // _ROUNDS))
        theirs = slices(samples[0]) if shape.is_large else [sample.texts for sample in samples]
        org = await _tenant_that_has_restored(lab, ours) if has_restored else None
        seconds += await uncached(lab, ours, samples, org=org)
        inside, whole = await in_process(lab, presidio, theirs)
        library, served, requests = library + inside, served + whole, requests + len(samples)
        characters += sum(sample.characters for sample in samples)
        their_characters += sum(len(text) for texts in theirs for text in texts)
    return _Race(
        seconds / characters, library / their_characters, served / their_characters, characters / requests
    )


async def _tenant_that_has_restored(lab: Lab, sanitizer: Server) -> str:
    """Every word that such a tenant sends is also looked up among the values that it got back."""
    org = uuid4().hex
    reply = await lab.caller.contract(sanitizer, "/sanitize", envelope(lab.inputs.prompt.make(20_000), org))
    restored = await lab.caller.contract(sanitizer, "/restore", encode({**reply, "tenant": {"org": org}}))
    require(restored["restored"], "nothing was restored")
    return org


def slices(sample: Sample) -> list[list[str]]:
    """Presidio slows down as a text grows, and refuses a million characters."""
    text = "\n".join(sample.texts)
    return [[text[start : start + _SLICE]] for start in range(0, len(text) - _SLICE, len(text) // _SLICES)]


async def in_process(lab: Lab, peer: Server, requests: list[list[str]]) -> tuple[float, float]:
    """CPU seconds inside the library, and of its whole server."""
    replies = []

    async def call(texts: list[str]) -> None:
        replies.append(await lab.caller.contract(peer, "/sanitize", encode({"texts": texts})))
        require(len(replies[-1]["texts"]) == len(texts), "a text was lost")

    [served] = await cpu_of(each(call, requests), peer)
    return sum(reply["seconds"] for reply in replies), served
