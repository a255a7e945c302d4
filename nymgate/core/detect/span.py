"""What every detector returns."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

# Scores are calibrated so that this one threshold is the right default for every type.
DEFAULT_THRESHOLD = 0.5
# Weaker spans are dropped by the detectors, so a policy cannot ask for less.
LOWEST_THRESHOLD = 0.2


class Span(NamedTuple):
    """A run of code points, `end` exclusive. Spans may overlap."""

    start: int
    end: int
    entity_type: str
    score: float


Finder = Callable[[str], Iterable[Span]]
