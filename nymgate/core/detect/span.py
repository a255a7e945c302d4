"""What every detector returns."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

# Scores are calibrated so that this one threshold is the right default for every type.
DEFAULT_THRESHOLD = 0.5
# Weaker spans are dropped by the detectors, so a policy cannot ask for less.
LOWEST_THRESHOLD = 0.2
# A PERSON whom the context shows to be famous or fictional. It is found along with PERSON, and no policy names it:
# `rewrite/public_names.py` makes it a PERSON or drops it.
PUBLIC_PERSON = "PERSON:public"


class Span(NamedTuple):
    """A run of code points, `end` exclusive. Spans may overlap."""

    start: int
    end: int
    entity_type: str
    score: float


Finder = Callable[[str], Iterable[Span]]
