"""The endless, shuffled stream of examples that the network trains on."""

import heapq
import random
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from .corpora import QUESTIONS
from .examples import NOTHING, Example, is_person
from .generate.documents import Author, joined, recased
from .generate.languages import UNSPACED
from .generate.other_languages import Translator

# Shares of the stream, in characters.
_REAL, _GENERATED, _CODE, _TRANSLATED, _SALAD, _DISGUISED = 56, 24, 7, 9, 2, 2
# A set's part of the real text goes by the square root of its size, times this.
_WEIGHTS = {
    "multiconer1": 0.5, "sgd": 0.5, "mobie": 0.4, "litbank": 0.7, "uner_ewt": 2, "wnut17": 1.8, "btc": 1.6,
    "germeval14": 1.5, "uner_bosque": 1.3, "massive": 1.15, "unlabelled": 1.4,
}  # fmt: skip
_LONGEST = 700
_VOWELS = "aeiouyаеиоуыяαεηιου"


class Sources(NamedTuple):
    author: Author
    sets: Mapping[str, list[Example]]
    code: list[Example]
    translator: Translator


def _excerpt(example: Example) -> Example:
    """Whole lines from a random place in a long document."""
    text = example.text
    if len(text) <= _LONGEST:
        return example
    start = text.rfind("\n", 0, max(random.randrange(-_LONGEST // 2, len(text)), 0)) + 1
    end = text.find("\n", start + _LONGEST // 2)
    end = len(text) if end < 0 else end
    labels = [(a - start, b - start, classes) for a, b, classes in example.labels if start <= a and b <= end]
    return Example(text[start:end], labels)


def _real(author: Author, examples: Sequence[Example], name: str) -> Example:
    language = name[-2:]

    def one() -> Example:
        example = _excerpt(random.choice(examples))
        if not any(is_person(classes) for _, _, classes in example.labels) and random.random() < 0.3:
            example = _excerpt(random.choice(examples))
        if random.random() < 0.45:
            example = author.reworded(example, language)
        return author.renamed(example, language) if name != QUESTIONS and random.random() < 0.5 else example

    parts = [one() for _ in range(random.choice([1, 1, 1, 1, 2, 3]))]
    # A generated sentence amid real ones keeps "sounds generated" from becoming a cue.
    if random.random() < 0.06:
        parts.insert(random.randint(0, len(parts)), author.sentence(language))
    example = joined(parts, random.choice("   \n"))
    return recased(_as_written(example) if example.text.islower() and random.random() < 0.3 else example)


def _as_written(example: Example) -> Example:
    """Several sets are all in lower case. This gives their names and first words the usual capital."""
    letters = list(example.text)
    for start, end, classes in example.labels:
        if not classes & NOTHING and len(title := example.text[start:end].title()) == end - start:
            letters[start:end] = title
    letters[0] = letters[0].upper()[0]
    return Example("".join(letters) + random.choice(["", ".", "?"]), example.labels)


def _alphabets(examples: Sequence[Example]) -> list[list[str]]:
    """Small groups of letters that can stand in for each other: alike in kind, and about as common."""
    kinds: dict[tuple[bool, str], list[str]] = {}
    for letter, _ in Counter("".join(example.text for example in examples[:500]).lower()).most_common(45):
        if (category := unicodedata.category(letter)[0]) in "LM":
            kinds.setdefault((letter in _VOWELS, category), []).append(letter)
    return [letters[first : first + 5] for letters in kinds.values() for first in range(0, len(letters), 5)]


def _disguised(author: Author, sets: Sequence[tuple[str, list[Example], list[list[str]]]]) -> Example:
    """Real text with its letters swapped, names aside. It stands for the languages that training never meets."""
    name, examples, alphabets = random.choice(sets)
    text, labels = _real(author, examples, name)
    swaps = {
        a: b
        for letters in alphabets
        for a, b in zip(letters, random.sample(letters, len(letters)), strict=True)
    }
    swaps |= {a.upper(): b.upper() for a, b in swaps.items() if len(a.upper() + b.upper()) == 2}
    letters = list(text.translate(str.maketrans(swaps)))
    for start, end, _ in labels:
        letters[start:end] = text[start:end]
    return Example("".join(letters), labels)


def stream(sources: Sources) -> Iterator[Example]:
    author, sets, code, translator = sources
    sizes = {
        name: sum(len(example.text) for example in examples) ** 0.5 * _WEIGHTS.get(name.partition("-")[0], 1)
        for name, examples in sets.items()
    }
    alphabetic = [
        (name, examples, _alphabets(examples))
        for name, examples in sets.items()
        if name[-2:] not in {*UNSPACED, "ko", "en"}
    ]
    draws: list[tuple[float, Callable[[], Example]]] = [
        (_GENERATED, author.document),
        (_CODE, partial(random.choice, code)),
        (_TRANSLATED, lambda: recased(translator.passage())),
        (_SALAD, author.word_salad),
        (_DISGUISED, partial(_disguised, author, alphabetic)),
        *(
            (_REAL * size / sum(sizes.values()), partial(_real, author, sets[name], name))
            for name, size in sizes.items()
        ),
    ]
    # Whichever is furthest behind its share goes next.
    queue = [(0.0, index) for index in range(len(draws))]
    while True:
        used, index = queue[0]
        share, draw = draws[index]
        example = draw()
        heapq.heapreplace(queue, (used + (len(example.text) + 1) / share, index))
        yield example
