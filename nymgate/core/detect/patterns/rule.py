"""What the pattern rules share: the text with its labels and numbers, and the shape of a rule."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from nymgate.core.detect.base64_runs import Run
from nymgate.core.detect.span import Span
from nymgate.core.detect.view import Range, united

from .labels import Label, find_labels, lower

# Numbers are looked for in a copy of the text where every digit is "0": `re` finds a literal far sooner than a class.
_AS_ZERO = bytes.maketrans(b"123456789", b"000000000")
_DIGIT_CLUSTER = re.compile(rb"0(?:[^0\n]{0,3}+0){3,}+")
_CLUSTER_MARGIN = 16
# Data files and logs are mostly these, and no rule that reads number windows wants them.
_DECIMAL_OR_TIME = re.compile(
    rb"0(?<![0.+]0)(?:0{0,8}+\.0{5,}+(?![.-]0)|000-00-00[T ]00:00:00(?:[.,]000(?![0.-]))?)"
)
# A letter or digit, or punctuation that ties the value to a longer number, hash, UUID or version.
# Spreadsheets write a whole number with ".0", which ties nothing.
_TIED_BEFORE = re.compile(r"(?<=[A-Za-z0-9])|(?<=[0-9][.\-])|(?<=[0-9a-fA-F]{4}-)(?<![A-Za-z]{4}-)")
_TIED_AFTER = re.compile(r"[A-Za-z0-9]|(?!\.0(?![0-9.]))[.\-][0-9]|-(?=[a-fA-F]{0,3}[0-9])[0-9a-fA-F]{4}")


class Text:
    """A normalised text, with where its labels and numbers stand."""

    __slots__ = ("_number_windows", "blobs", "labels", "lower", "string")

    def __init__(self, string: str, blobs: Sequence[Run] = ()) -> None:
        self.string = string
        self.blobs = blobs
        self.lower = lower(string)
        self.labels: list[Label] = find_labels(string, self.lower)
        self._number_windows: list[Range] | None = None

    def with_digits_as_zeros(self) -> bytes:
        return self.string.encode("ascii", "replace").translate(_AS_ZERO)

    @property
    def number_windows(self) -> list[Range]:
        """The stretches around four or more close digits."""
        if self._number_windows is None:
            rest = self.with_digits_as_zeros()
            if b".00000" in rest or b"00:00:00" in rest:
                rest = _DECIMAL_OR_TIME.sub(lambda match: b" " * len(match[0]), rest)
            windows = [
                (max(0, match.start() - _CLUSTER_MARGIN), match.end() + _CLUSTER_MARGIN)
                for match in _DIGIT_CLUSTER.finditer(rest)
            ]
            # Reading a gap is cheaper than a call.
            self._number_windows = united(windows, gap=2 * _CLUSTER_MARGIN) if len(windows) > 1 else windows
        return self._number_windows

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
