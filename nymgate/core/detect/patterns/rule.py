"""What the pattern rules share: the text with its labels and numbers, and the shape of a rule."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from nymgate.core.detect.base64_runs import Run
from nymgate.core.detect.span import Span
from nymgate.core.detect.view import united

from .labels import Label, find_labels, lower

_DIGIT_CLUSTER = re.compile(r"[0-9](?:[^0-9\n]{0,3}+[0-9]){3,}+")
_CLUSTER_MARGIN = 16
# Data files and logs are mostly these, and no rule that reads number windows wants them.
_DECIMAL_OR_TIME = re.compile(
    r"[0-9](?<![0-9.+][0-9])(?:[0-9]{0,8}+\.[0-9]{5,}+(?![.-][0-9])"
    r"|[0-9]{3}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}:[0-9]{2}(?:[.,][0-9]{3}(?![0-9.-]))?)"
)
# A letter or digit, or punctuation that ties the value to a longer number, hash, UUID or version.
# Spreadsheets write a whole number with ".0", which ties nothing.
_TIED_BEFORE = re.compile(r"(?<=[A-Za-z0-9])|(?<=[0-9][.\-])|(?<=[0-9a-fA-F]{4}-)(?<![A-Za-z]{4}-)")
_TIED_AFTER = re.compile(r"[A-Za-z0-9]|(?!\.0(?![0-9.]))[.\-][0-9]|-(?=[a-fA-F]{0,3}[0-9])[0-9a-fA-F]{4}")


class Text:
    """A normalised text. Where its labels and numbers stand is worked out once, and only if a rule asks."""

    def __init__(self, string: str, blobs: Sequence[Run] = ()) -> None:
        self.blobs = blobs
        self.string = string
        self.lower = lower(string)

    @cached_property
    def labels(self) -> list[Label]:
        return find_labels(self.string, self.lower)

    @cached_property
    def number_windows(self) -> list[tuple[int, int]]:
        """The stretches around four or more close digits."""
        rest = _DECIMAL_OR_TIME.sub(lambda match: " " * len(match[0]), self.string)
        windows = (
            (max(0, match.start() - _CLUSTER_MARGIN), match.end() + _CLUSTER_MARGIN)
            for match in _DIGIT_CLUSTER.finditer(rest)
        )
        return united(windows, gap=2 * _CLUSTER_MARGIN)  # reading a gap is cheaper than a call

    def near_numbers(self, pattern: re.Pattern[str]) -> Iterator[re.Match[str]]:
        for start, end in self.number_windows:
            yield from pattern.finditer(self.string, start, end)

    def before(self, position: int, length: int) -> str:
        return self.lower[max(0, position - length) : position]

    def stands_alone(self, start: int, end: int) -> bool:
        return not (_TIED_BEFORE.match(self.string, start) or _TIED_AFTER.match(self.string, end))


class Rule(NamedTuple):
    entity_types: tuple[str, ...]
    trigger: str
    """A caseless RE2 pattern; `find` runs only on texts that hold a match. Keep it short: every counted
    or open-ended repeat multiplies the states of the one automaton that all triggers share."""
    find: Callable[[Text], Iterable[Span]]


def words(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


def digits(count: int) -> str:
    """A trigger for `count` digits with little between them."""
    return rf"\d(?:[ ()./-]{{0,3}}\d){{{count - 1}}}"
