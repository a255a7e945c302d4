"""Results for people, for programs and for CI."""

import json
import textwrap
from collections import Counter
from collections.abc import Sequence
from xml.etree import ElementTree

from rich.console import Console
from rich.text import Text

from .runner import Outcome, Result

JSON_VERSION = 1

_COLOURS = {Outcome.PASSED: "green", Outcome.SKIPPED: "dim"}
_JUNIT_TAGS = {Outcome.FAILED: "failure", Outcome.UNEXPECTED_PASS: "failure", Outcome.COULD_NOT_RUN: "error"}


def exit_code(results: Sequence[Result]) -> int:
    return int(any(result.is_bad for result in results))


def print_result(console: Console, result: Result) -> None:
    """Skips wait for the summary, where one line covers all with the same reason."""
    if result.outcome == Outcome.SKIPPED:
        return
    mark = Text(
        f"{result.outcome:<16}", "bold red" if result.is_bad else _COLOURS.get(result.outcome, "yellow")
    )
    console.print(mark + Text(f"HTTP/{result.http:<4}{result.case.level:<7}{result.case.id}", "default"))
    if result.outcome not in (Outcome.PASSED, Outcome.KNOWN_FAILURE):
        console.print(Text(textwrap.indent(result.explain(), "    ")))


def print_summary(console: Console, results: Sequence[Result]) -> None:
    console.print()
    for reason, count in Counter(each.detail for each in results if each.outcome == Outcome.SKIPPED).items():
        console.print(Text(f"{count} skipped: {reason}", "dim"))
    for level, counts in _summary(results).items():
        console.print(Text(f"{level:<7}" + ", ".join(f"{count} {name}" for name, count in counts.items())))


def as_json(results: Sequence[Result]) -> bytes:
    rows = [
        {
            "id": result.case.id,
            "level": result.case.level,
            "rule": result.case.rule,
            "http": result.http,
            "outcome": result.outcome,
            "seconds": round(result.seconds, 4),
            "detail": result.detail,
            "expected": result.expected,
            "actual": result.actual,
        }
        for result in results
    ]
    report = {
        "version": JSON_VERSION,
        "ok": not exit_code(results),
        "summary": _summary(results),
        "results": rows,
    }
    return json.dumps(report, indent=2).encode() + b"\n"


def as_junit(results: Sequence[Result]) -> bytes:
    root = ElementTree.Element("testsuites", name="nymgate conformance")
    for http in dict.fromkeys(result.http for result in results):
        suite = ElementTree.SubElement(root, "testsuite", name=f"HTTP/{http}")
        for result in (each for each in results if each.http == http):
            # A dot in a class name reads as a package.
            group = f"http{http[0]}.{result.case.level}"
            test = ElementTree.SubElement(
                suite, "testcase", classname=group, name=result.case.id, time=f"{result.seconds:.3f}"
            )
            if result.outcome != Outcome.PASSED:
                tag, message = (
                    _JUNIT_TAGS.get(result.outcome, "skipped"),
                    f"{result.outcome}: {result.detail}",
                )
                ElementTree.SubElement(test, tag, message=message).text = result.explain()
        suite.set("tests", str(len(suite)))
        for total, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
            suite.set(total, str(len(suite.findall(f"testcase/{tag}"))))
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True)) + b"\n"


def _summary(results: Sequence[Result]) -> dict[str, dict[str, int]]:
    counts = Counter((result.case.level, result.outcome) for result in results)
    return {
        level: {outcome.value: counts[level, outcome] for outcome in Outcome if counts[level, outcome]}
        for level in sorted({level for level, _ in counts})
    }
