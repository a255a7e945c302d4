"""What a case can expect of a sanitizer, and the ways in which it ends."""

import json

_SHOWN = 240


class RuleError(Exception):
    """The sanitizer broke a rule."""

    def __init__(self, subject: str, *, expected: str, actual: str) -> None:
        super().__init__(f"{subject}: expected {expected}, got {actual}")
        self.subject, self.expected, self.actual = subject, expected, actual


class RejectedError(RuleError):
    """The sanitizer answered outside 2xx, or hung up. Some cases ask for just that."""


class NotApplicableError(Exception):
    """The case is about something optional that this sanitizer lacks."""


class CannotRunError(Exception):
    """A step before the rule under test failed."""


def show(value: object, around: int = 0) -> str:
    """One printable line, cut to the part around an offset."""
    text, start = _spell(value), max(0, around - _SHOWN // 2)
    return f"{'...' if start else ''}{text[start : start + _SHOWN]}{'...' if text[start + _SHOWN :] else ''}"


def expect(subject: str, *, actual: object, expected: object) -> None:
    # As JSON, because Python holds true equal to 1.
    got, wanted = _spell(actual), _spell(expected)
    if got != wanted:
        first = next((at for at, (a, b) in enumerate(zip(got, wanted, strict=False)) if a != b), None)
        around = min(len(got), len(wanted)) if first is None else first
        raise RuleError(subject, expected=show(expected, around), actual=show(actual, around))


def expect_that(subject: str, holds: bool, *, expected: str, actual: object) -> None:
    if not holds:
        raise RuleError(subject, expected=expected, actual=show(actual))


def expect_hidden(subject: str, value: str, *, actual: object) -> None:
    if (at := _spell(actual).find(_spell(value)[1:-1])) >= 0:
        raise RuleError(subject, expected=f"no {show(value)}", actual=show(actual, at))


def is_count(value: object) -> bool:
    return type(value) is int and value >= 0


def _spell(value: object) -> str:
    return json.dumps(value, sort_keys=True)
