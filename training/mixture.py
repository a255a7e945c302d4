"""The endless, shuffled stream of examples that the network trains on."""

import random
from collections.abc import Callable, Iterator
from functools import partial

from .examples import PERSON, Example
from .generate.documents import Author, joined, recased

# Shares of the stream, in characters.
_GENERATED, _CODE, _MESSAGES = 34, 12, 2.5
_PUBLIC = {
    "btc-en": 4, "germeval14-de": 4.5, "litbank-en": 2, "meddocan-es": 3, "mobie-de": 0.7, "multiconer1-de": 1.5,
    "multiconer1-en": 2.5, "multiconer1-es": 2, "multiconer1-nl": 2.5, "multiconer1-tr": 1, "secfilings-en": 0.8,
    "sgd-en": 2, "tab-en": 1.6, "uner_bosque-pt": 4.5, "uner_ddt-da": 1.3, "uner_ewt-en": 6, "uner_gsdsimp-zh": 0.7,
    "uner_talbanken-sv": 0.8, "unlabelled-role-prompts-en": 0.7, "wikigold-en": 1.2, "wikiner-ru": 2, "winer-fr": 4,
    "wnut17-en": 2.2,
}  # fmt: skip
_LONGEST = 700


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


def _public(author: Author, examples: list[Example], language: str) -> Example:
    def one() -> Example:
        example = _excerpt(random.choice(examples))
        if not any(classes == PERSON for _, _, classes in example.labels) and random.random() < 0.3:
            example = _excerpt(random.choice(examples))
        return (
            author.renamed(example, language)
            if random.random() < (0.2 if language == "ru" else 0.45)
            else example
        )

    parts = [one() for _ in range(random.choice([1, 1, 1, 2, 3]))]
    # A generated sentence amid real ones keeps "sounds generated" from becoming a cue.
    if random.random() < 0.08:
        parts.insert(random.randint(0, len(parts)), author.sentence(language))
    return recased(joined(parts, random.choice("   \n")))


def stream(
    author: Author, public: dict[str, list[Example]], code: list[Example], messages: list[Example]
) -> Iterator[Example]:
    sources: list[tuple[float, Callable[[], Example]]] = [
        (_GENERATED, author.document),
        (_CODE, partial(random.choice, code)),
        (_MESSAGES, partial(random.choice, messages)),
        *((share, partial(_public, author, public[name], name[-2:])) for name, share in _PUBLIC.items()),
    ]
    used = [0.0] * len(sources)
    while True:
        index = used.index(min(used))
        share, draw = sources[index]
        example = draw()
        used[index] += (len(example.text) + 1) / share
        yield example
