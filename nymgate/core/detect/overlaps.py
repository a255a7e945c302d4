"""Settles between two readings of the same characters.

The policy acts on every span, so a card number that is also reported as a phone number would be blocked
wherever phone numbers are. Where it is plain what a value is, the weaker readings are dropped.
"""

import re
from bisect import bisect_left
from http import HTTPStatus
from operator import attrgetter

from .patterns import scores
from .span import Span

_GROUPED = frozenset({"CREDIT_CARD", "IBAN_CODE"})
SELF_EVIDENT = _GROUPED | {"CRYPTO", "EMAIL_ADDRESS", "IP_ADDRESS", "MAC_ADDRESS", "PHONE_NUMBER", "US_SSN"}
"""Types that a value shows by its own shape or checksum."""
_GUESSED = frozenset({"ID_NUMBER", "PHONE_NUMBER"})
_START = attrgetter("start")
_HTTP_STATUS = re.compile(
    "|".join(f"{each.value} {re.escape(each.phrase)}" for each in HTTPStatus), re.IGNORECASE
)
# Several of these are first names too, so only a product's name or a version after them tells.
_AI_MODEL = re.compile(
    r"\b(?:claude|gemini|gemma|llama|mistral|kimi|grok|qwen|nova)"
    r"(?:[ _-](?:code|agent|desktop|cli|opus|sonnet|haiku|pro|flash|large|[0-9]\.[0-9]+)\b)+"
    r"|\b(?:opus|sonnet|haiku) [0-9]",
    re.IGNORECASE,
)
# What a program numbers its own work by: a UUID or a SHA-256 digest under a key that says so
_TRACE_ID = (
    r"(?:(?:session|thread|turn|conversation|request|trace|installation|device|window|agent)[_-]?id"
    r"""|uuid|cache[_-]?key|safety[_-]?identifier)["']? ?[:=] ?["']?"""
    r"""(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{64})(?!\w)["']?"""
)
# Coordinates and measurements in a row, or an amount with its cents
_DECIMALS = (
    r"(?<![\w.,])(?:[0-9]{1,3}\.[0-9]{3,}(?:[ ,]{1,2}-?[0-9]{1,3}\.[0-9]{3,})+"
    r"|[0-9]{1,5},[0-9]{2})(?![\w/]|[.,][0-9])"
)
# Where Kubernetes wants the name of a Secret, and not its value
_NAME_OF_SECRET = (
    r"(?:\.io/[a-z-]{0,32}secret|secretName|existingSecret): ?"
    r"[a-z]+(?:-(?:[a-z]+|v?[0-9]{1,2}))*(?![\w-])"
)
_NO_CODE = re.compile(f"{_TRACE_ID}|{_DECIMALS}|{_NAME_OF_SECRET}", re.IGNORECASE)
# What has the shape of a type without being one: "502 Bad Gateway" is no address, and "Claude Opus" no person.
_LOOK_ALIKES = {"STREET_ADDRESS": _HTTP_STATUS, "PERSON": _AI_MODEL} | dict.fromkeys(
    (*_GUESSED, "SECRET"), _NO_CODE
)
_LONGEST_LOOK_ALIKE = 100


def plausible_guesses(guesses: list[Span], text: str) -> list[Span]:
    """What an NER model found, scored below every pattern, so that a pattern names a value that both find."""
    return [
        span if span.score <= scores.NER_CEILING else span._replace(score=scores.NER_CEILING)
        for span in guesses
        if not _is_look_alike(span, text)
    ]


def _is_look_alike(span: Span, text: str) -> bool:
    pattern = _LOOK_ALIKES.get(span.entity_type)
    return pattern is not None and any(
        match.start() <= span.start and span.end <= match.end()
        for match in pattern.finditer(text, span.end - _LONGEST_LOOK_ALIKE, span.start + _LONGEST_LOOK_ALIKE)
    )


def without_weaker_readings(spans: list[Span], text: str) -> list[Span]:
    if len(spans) < 2:
        return spans
    evident = sorted(s for s in spans if s.entity_type in SELF_EVIDENT and s.score >= scores.DISTINCTIVE)
    valid = [s for s in evident if s.entity_type in _GROUPED and s.score == scores.CERTAIN]
    if valid:
        spans = [span for span in spans if not _is_fragment(span, valid)]
    return [span for span in spans if not _is_guess(span, evident, text)] if evident else spans


def _is_fragment(span: Span, valid: list[Span]) -> bool:
    """A few groups of a card number or an IBAN can look like a phone number or an id."""
    return any(
        whole.start <= span.start and span.end <= whole.end and span[:2] != whole[:2]
        for whole in _overlapping(span, valid)
    )


def _is_guess(span: Span, evident: list[Span], text: str) -> bool:
    """Whether the tagger took a value of a known type, perhaps with a word beside it, for an id or a phone."""
    if span.entity_type not in _GUESSED or span.score > scores.NER_CEILING:
        return False
    for known in _overlapping(span, evident):
        outside = text[span.start : known.start] + text[known.end : span.end]
        is_separate_word = known.entity_type in _GROUPED and not any(map(str.isdigit, outside))
        if is_separate_word or not any(map(str.isalnum, outside)):
            return True
    return False


def _overlapping(span: Span, others: list[Span]) -> list[Span]:
    """Of the sorted `others`, the nearest few that overlap the span."""
    last = bisect_left(others, span.end, key=_START)
    return [other for other in others[max(0, last - 4) : last] if other.end > span.start]
