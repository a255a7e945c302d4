"""What a case is."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal

from .target import Target

Check = Callable[[Target], Awaitable[None]]


@dataclass(frozen=True)
class Case:
    id: str
    level: Literal["MUST", "SHOULD"]
    rule: str
    check: Check

    def __str__(self) -> str:
        return self.id


def case(name: str, *, must: str = "", should: str = "") -> Callable[[Check], Case]:
    return lambda check: Case(name, "MUST" if must else "SHOULD", must or should, check)
