"""How a value beside a secret's label is judged: by a list of rules, of which the first that applies decides."""

from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

Candidate = TypeVar("Candidate")


class Verdict(NamedTuple):
    rule: str
    hides: bool
    start: int
    end: int


class Rules(Generic[Candidate]):
    """Rules join the list in the order in which they are written. Where none applies, the value stays."""

    def __init__(self) -> None:
        self.listed: list[tuple[Callable[[Candidate], object], bool]] = []

    def hide(self, applies: Callable[[Candidate], object]) -> None:
        self.listed.append((applies, True))

    def keep(self, applies: Callable[[Candidate], object]) -> None:
        self.listed.append((applies, False))

    def judge(self, candidate: Candidate, start: int, value: str) -> Verdict | None:
        for applies, hides in self.listed:
            if applies(candidate):
                return Verdict(applies.__name__, hides, start, start + len(value))
        return None
