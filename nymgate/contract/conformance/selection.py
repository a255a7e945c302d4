"""Naming cases by pattern: to run some only, or to list known failures."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path

from .case import Case
from .cases import CASES
from .runner import Outcome, Result
from .settings import SetupError

_PROTOCOLS = {"": ("1.1", "2"), "HTTP/1.1": ("1.1",), "HTTP/2": ("2",)}


def select(patterns: Sequence[str]) -> list[Case]:
    """Every case, without patterns."""
    chosen = {case.id for pattern in patterns for case in _matching(pattern)}
    return [case for case in CASES if case.id in chosen or not patterns]


class KnownFailures:
    """Lines of `PATTERN [HTTP/1.1 | HTTP/2]`, with `#` comments."""

    def __init__(self, path: Path | None = None) -> None:
        self._known: set[tuple[str, str]] = set()
        try:
            lines = path.read_text(encoding="utf-8-sig").splitlines() if path else []
        except UnicodeDecodeError:
            raise SetupError(f"{path} is not UTF-8") from None
        for number, line in enumerate(lines, 1):
            if words := line.partition("#")[0].split():
                try:
                    self._add(words[0], " ".join(words[1:]).upper())
                except SetupError as error:
                    raise SetupError(f"{path}, line {number}: {error}") from None

    def apply(self, result: Result) -> Result:
        if (result.case.id, result.http) not in self._known or result.outcome == Outcome.SKIPPED:
            return result
        if result.outcome == Outcome.PASSED:
            detail = "this passes now: take it off the known failures"
            return replace(result, outcome=Outcome.UNEXPECTED_PASS, detail=detail)
        return replace(result, outcome=Outcome.KNOWN_FAILURE)

    def _add(self, pattern: str, protocol: str) -> None:
        if protocol not in _PROTOCOLS:
            raise SetupError("only HTTP/1.1 or HTTP/2 may follow the case")
        self._known |= {(case.id, http) for case in _matching(pattern) for http in _PROTOCOLS[protocol]}


def _matching(pattern: str) -> list[Case]:
    if found := [case for case in CASES if fnmatchcase(case.id, pattern)]:
        return found
    [nearest] = get_close_matches(pattern, [case.id for case in CASES], 1, cutoff=0)
    raise SetupError(f"no case matches {pattern}; the nearest is {nearest}")
