"""Runs cases, and says what came of each."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from enum import StrEnum
from unittest import SkipTest

from . import bodies
from .case import Case
from .expectations import CannotRunError, NotApplicableError, RuleError, show
from .settings import HttpVersion, Settings, SetupError
from .stream import encode
from .target import Target


class Outcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    WARNED = "warned"
    SKIPPED = "skipped"
    COULD_NOT_RUN = "could not run"
    KNOWN_FAILURE = "known failure"
    UNEXPECTED_PASS = "unexpected pass"


@dataclass(frozen=True)
class Result:
    case: Case
    http: HttpVersion
    outcome: Outcome
    seconds: float = 0.0
    detail: str = ""
    """What was compared, or why the case did not run."""
    expected: str | None = None
    actual: str | None = None

    @property
    def is_bad(self) -> bool:
        return self.outcome in (Outcome.FAILED, Outcome.COULD_NOT_RUN, Outcome.UNEXPECTED_PASS)

    def explain(self) -> str:
        rule = f"{self.case.level}: {self.case.rule}"
        if self.expected is None:
            return f"{rule}\n{self.detail}"
        return f"{rule}\n{self.detail}\n  expected: {self.expected}\n  actual:   {self.actual}"


async def run_case(
    case: Case, settings: Settings, http: HttpVersion = "1.1", *, strict: bool = False
) -> Result:
    """A broken SHOULD is a warning, unless `strict`."""
    outcome, details, start = Outcome.PASSED, list[str](), time.perf_counter()
    # New connections for each case, so that one case's damage is not blamed on the next.
    async with aclosing(Target(settings, http)) as target:
        try:
            await case.check(target)
        except RuleError as error:
            outcome = Outcome.FAILED if strict or case.level == "MUST" else Outcome.WARNED
            details = [error.subject, error.expected, error.actual]
        except NotApplicableError as error:
            outcome, details = Outcome.SKIPPED, [str(error)]
        except CannotRunError as error:
            outcome, details = Outcome.COULD_NOT_RUN, [str(error)]
    return Result(case, http, outcome, time.perf_counter() - start, *details)


async def run(
    cases: Sequence[Case], settings: Settings, versions: Iterable[HttpVersion] = (), *, strict: bool = False
) -> AsyncIterator[Result]:
    """Without `versions`, a protocol that the sanitizer does not offer is skipped."""
    required = list(dict.fromkeys(versions))
    tried: list[HttpVersion] = required or ["1.1", "2"]
    obstacles = {http: await _obstacle(settings, http) for http in tried}
    if (any if required else all)(obstacles.values()):
        raise SetupError(next(filter(None, obstacles.values())))
    for http, obstacle in obstacles.items():
        for case in cases:
            if obstacle:
                yield Result(case, http, Outcome.SKIPPED, detail=f"HTTP/{http} is not offered")
            else:
                yield await run_case(case, settings, http, strict=strict)


def assert_conforms(
    case: Case, settings: Settings, http: HttpVersion = "1.1", *, strict: bool = False
) -> None:
    """Run one case as a pytest or unittest test."""
    __tracebackhide__ = True
    result = asyncio.run(run_case(case, settings, http, strict=strict))
    if result.is_bad:
        raise AssertionError(f"{result.outcome}: {case.id}\n{result.explain()}")
    if result.outcome != Outcome.PASSED:
        raise SkipTest(result.explain())


async def _obstacle(settings: Settings, http: HttpVersion) -> str | None:
    """Why no case can be tried over this protocol, if so."""
    url = settings.url_of("sanitize").with_user(None).with_query(None)
    async with aclosing(Target(settings, http)) as target:
        try:
            response = await target.post("sanitize", encode(target.envelope(bodies.chat("hello"))))
        except RuleError as error:
            return f"cannot reach {url} over HTTP/{http}: expected {error.expected}, got {error.actual}"
    hint = {401: "the credentials", 403: "the credentials", 404: "the URL"}.get(response.status_code)
    return hint and f"{url} answered {response.status_code} {show(response.text)}: check {hint}"
