"""A training text and what is known about each stretch of it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nymgate.core.detect.tagger.spans import CLASSES
from nymgate.core.detect.tagger.tokens import Cut, Tokens

# A label is the set of classes that a token may belong to, as bits. One bit means that it is certain.
NOTHING, PERSON, LOCATION, ORGANIZATION, ADDRESS, ID_NUMBER, SECRET, PHONE = (
    1 << index for index in range(len(CLASSES) + 1)
)
CODE = ID_NUMBER | SECRET | PHONE
ANYTHING = (1 << len(CLASSES) + 1) - 1
ANY_NAME = NOTHING | PERSON | LOCATION | ORGANIZATION
# A person is private unless one of these two bits is set as well.
PUBLIC = ANYTHING + 1
MAYBE_PUBLIC = PUBLIC << 1

Label = tuple[int, int, int]
"""Start, end and the classes allowed."""


class Example(NamedTuple):
    text: str
    labels: list[Label]
    """Where they overlap, the later one counts. What they leave out is nothing."""


def is_person(classes: int) -> bool:
    return classes & ANYTHING == PERSON


def token_labels(examples: Sequence[Example], tokens: Cut | Tokens) -> np.ndarray:
    labels = np.full(tokens.text_starts[-1], NOTHING, np.int16)
    labels[0] = ANYTHING
    for offset, example in zip(tokens.text_starts.tolist(), examples, strict=False):
        for start, end, classes in example.labels:
            labels[offset + start : offset + end] = classes
    first, last = labels[tokens.starts], labels[tokens.ends - 1]
    # A word glued to a labelled value counts as part of it.
    return np.where(first == NOTHING, last, first)
