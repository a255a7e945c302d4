"""A training text and what is known about each stretch of it."""

from typing import NamedTuple

from nymgate.core.detect.tagger.spans import CLASSES

# A label is the set of classes that a token may belong to, as bits. One bit means that it is certain.
NOTHING, PERSON, LOCATION, ORGANIZATION, ADDRESS, ID_NUMBER, SECRET, PHONE = (
    1 << index for index in range(len(CLASSES) + 1)
)
CODE = ID_NUMBER | SECRET | PHONE
ANYTHING = (1 << len(CLASSES) + 1) - 1

Label = tuple[int, int, int]
"""Start, end and the classes allowed."""


class Example(NamedTuple):
    text: str
    labels: list[Label]
    background: int = NOTHING
    """The classes allowed outside the labels."""
