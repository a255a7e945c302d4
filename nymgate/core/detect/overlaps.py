"""Settles between two readings of the same characters.

The policy acts on every span, so a card number that is also reported as a phone number would be blocked
wherever phone numbers are. Where it is plain what a value is, the weaker readings are dropped.
"""

from bisect import bisect_left
from operator import attrgetter

from .look_alikes import is_look_alike
from .patterns import scores
from .span import Span

_GROUPED = frozenset({"CREDIT_CARD", "IBAN_CODE"})
SELF_EVIDENT = _GROUPED | {"CRYPTO", "EMAIL_ADDRESS", "IP_ADDRESS", "MAC_ADDRESS", "PHONE_NUMBER", "US_SSN"}
"""Types that a value shows by its own shape or checksum."""
_GUESSED = frozenset({"ID_NUMBER", "PHONE_NUMBER"})
_START = attrgetter("start")


def plausible_guesses(guesses: list[Span], text: str) -> list[Span]:
    """What an NER model found, scored below every pattern, so that a pattern names a value that both find."""
    return [
        span if span.score <= scores.NER_CEILING else span._replace(score=scores.NER_CEILING)
        for span in guesses
        if not is_look_alike(span, text)
    ]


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
