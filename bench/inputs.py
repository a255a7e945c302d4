"""The texts and request bodies that are timed, made from the data folder with a fixed seed."""

import csv
import io
import json
import random
import sysconfig
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import count
from pathlib import Path
from typing import Any

from .processes import require

_DOCUMENTS = ("dev/gretel_finance-en", "dev/nemotron_health-en", "dev/tab-en", "dev/multipii-en")
_PROMPTS = "dev/unlabelled-arena-prompts-en"
_NON_LATIN = ("train/wikiner-ru", "train/uner_gsdsimp-zh")
_LANGUAGES = {
    "Chinese": ("dev/weibo-zh", "dev/massive-zh"),
    "Arabic": ("dev/newsfane-ar",),
    "Hindi": ("dev/hiner-hi",),
}

Json = dict[str, Any]


@dataclass(frozen=True)
class Sample:
    body: Json
    """A chat completions request."""
    texts: list[str]

    @property
    def characters(self) -> int:
        return sum(map(len, self.texts))


@dataclass(frozen=True)
class Shape:
    name: str
    make: Callable[[int], Sample]
    size: int
    """What `make` takes: characters, or people in the CSV, or prompts in a batch."""
    requests: int
    """How many are enough for a steady figure."""

    @property
    def is_large(self) -> bool:
        return self.requests < 10

    def samples(self, number: int) -> list[Sample]:
        return [self.make(self.size) for _ in range(number)]


def prompt_of(text: str) -> Sample:
    return Sample({"model": "m", "messages": [{"role": "user", "content": text}]}, [text])


class Inputs:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._random = random.Random(1)
        self._serial = count(1)
        self._texts = cache(self._read_texts)
        self._decks: dict[str, list[str]] = {}
        self.sentence = Shape("A sentence", lambda _: self._next_of("dev/kiji-en"), 0, 240)
        self.real_prompts = Shape("Real prompts", lambda _: self._next_of(_PROMPTS), 0, 300)
        self.batched_prompts = Shape("Real prompts, 25 in a request", self._prompts, 25, 12)
        self.prompt = Shape("2 KB prompt", self._prose, 2_000, 60)
        self.document = Shape("100 KB document", self._prose, 100_000, 3)
        self.history = Shape("400 KB agent history", self._history, 400_000, 3)
        self.table = Shape("CSV of 20,000 people", self._table, 20_000, 1)
        self.minified = Shape("100 KB minified JSON", self._minified, 100_000, 3)
        self.non_latin = Shape(
            "100 k characters of Russian and Chinese", partial(self._text_of, _NON_LATIN), 100_000, 3
        )
        self.large = [self.document, self.history, self.table, self.minified, self.non_latin]
        self.by_language = [
            Shape(f"50 k characters of {language}", partial(self._text_of, names), 50_000, 3)
            for language, names in _LANGUAGES.items()
        ]
        self.shapes = [self.sentence, self.real_prompts, self.prompt, *self.large]

    def restart(self) -> None:
        """Gives a group the same inputs whichever groups ran before it."""
        self._random.seed(1)
        self._serial = count(1)
        self._decks.clear()

    def next_turn(self, history: Sample, characters: int) -> Sample:
        texts = [self._fill(_DOCUMENTS, characters // 2), self._fill((_PROMPTS,), characters // 2)]
        added = [{"role": "assistant", "content": texts[0]}, {"role": "user", "content": texts[1]}]
        return Sample({**history.body, "messages": history.body["messages"] + added}, history.texts + texts)

    def _next_of(self, name: str) -> Sample:
        """No text comes twice before all have come."""
        if not self._decks.get(name):
            self._decks[name] = self._random.sample(self._texts(name), len(self._texts(name)))
        return prompt_of(self._decks[name].pop())

    def _prompts(self, number: int) -> Sample:
        texts = [self._next_of(_PROMPTS).texts[0] for _ in range(number)]
        return Sample(
            {"model": "m", "messages": [{"role": "user", "content": text} for text in texts]}, texts
        )

    def _prose(self, characters: int) -> Sample:
        return prompt_of(self._fill(_DOCUMENTS, characters))

    def _text_of(self, names: tuple[str, ...], characters: int) -> Sample:
        return prompt_of(self._fill(names, characters))

    def _fill(self, names: tuple[str, ...], characters: int) -> str:
        # The serial number keeps two draws of the same long text apart.
        parts = [f"Part {next(self._serial)}"]
        size = 0
        while size < characters:
            parts.append(self._random.choice(self._texts(self._random.choice(names))))
            size += len(parts[-1]) + 2
        return "\n\n".join(parts)[:characters]

    def _history(self, characters: int) -> Sample:
        """A coding agent's session: requests, tool calls, and the source files and documents that it read."""
        sources = sorted(Path(sysconfig.get_path("stdlib")).glob("[a-z]*.py"))
        messages: list[Json] = []
        texts: list[str] = []
        while sum(map(len, texts)) < characters:
            serial, source = next(self._serial), self._random.choice(sources)
            code = source.read_text(encoding="utf-8")
            start = self._random.randrange(max(1, len(code) - 6_000))
            result = (
                f"{serial}:{code[start : start + 6_000]}" if serial % 4 else self._fill(_DOCUMENTS, 6_000)
            )
            request, remark = self._fill((_PROMPTS,), 500), self._fill((_PROMPTS,), 200)
            arguments = json.dumps({"path": f"src/{serial}/{source.name}", "offset": start})
            function = {"name": "read_file", "arguments": arguments}
            call = {"id": f"call_{serial}", "type": "function", "function": function}
            messages += [
                {"role": "user", "content": request},
                {"role": "assistant", "content": remark, "tool_calls": [call]},
                {"role": "tool", "tool_call_id": call["id"], "content": result},
            ]
            texts += [request, remark, arguments, result]
        return Sample({"model": "m", "messages": messages}, texts)

    def _table(self, people: int) -> Sample:
        rows = [person for person, _ in zip(self._people(), range(people), strict=False)]
        text = io.StringIO()
        writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
        return prompt_of(text.getvalue())

    def _minified(self, characters: int) -> Sample:
        records: list[str] = []
        people, size = self._people(), 0
        while size < characters:
            order = {
                "id": f"{self._random.getrandbits(64):016x}",
                "status": self._random.choice(("open", "paid", "shipped", "returned")),
                "total": self._random.randrange(100, 90_000) / 100,
                "customer": next(people),
                "note": self._random.choice(self._texts("dev/uner_ewt-en")),
            }
            records.append(json.dumps(order, separators=(",", ":"), ensure_ascii=False))
            size += len(records[-1]) + 1
        return prompt_of(f"[{','.join(records)}]")

    def _people(self) -> Iterator[Json]:
        pick, number = self._random.choice, self._random.randrange
        first_names, surnames, cities = self._lists
        while True:
            first, last = pick(first_names), pick(surnames)
            yield {
                "name": f"{first} {last}",
                "email": f"{first}.{last}{number(100)}@example.{pick(('com', 'org', 'net'))}".lower(),
                "phone": f"({pick((212, 312, 415, 617))}) {number(200, 1000)}-{number(10_000):04}",
                "city": pick(cities),
                "joined": f"{number(2010, 2026)}-{number(1, 13):02}-{number(1, 29):02}",
            }

    @cached_property
    def _lists(self) -> tuple[list[str], list[str], list[str]]:
        first_names = self._read("lists/firstnames-us.txt").title().split()
        surnames = self._read("lists/surnames-us.txt").title().split()
        cities = [row["name"] for row in csv.DictReader(io.StringIO(self._read("lists/world-cities.csv")))]
        return first_names, surnames, cities

    def _read_texts(self, name: str) -> list[str]:
        lines = filter(None, self._read(f"{name}.jsonl").split("\n"))
        return list(dict.fromkeys(json.loads(line)["text"] for line in lines))

    def _read(self, name: str) -> str:
        require((self._folder / name).is_file(), f"the data folder lacks {name}")
        return (self._folder / name).read_text(encoding="utf-8-sig")
