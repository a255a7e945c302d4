"""Decides whether the names that the tagger marked as public stay visible."""

from bisect import bisect_left

from nymgate.core.detect.span import DEFAULT_THRESHOLD, PUBLIC_PERSON, Span

_CONTACT_DETAILS = frozenset(
    {
        "CREDIT_CARD",
        "DATE_OF_BIRTH",
        "EMAIL_ADDRESS",
        "IBAN_CODE",
        "ID_NUMBER",
        "PHONE_NUMBER",
        "STREET_ADDRESS",
        "US_SSN",
    }
)
_NEARBY = 120


def settle_public_names(spans: list[Span], *, hide: bool) -> list[Span]:
    """Each becomes a PERSON, or is dropped. One that has contact details near it is a namesake's.

    A name that is dropped here is still hidden if it is private elsewhere in the request, since that one spreads.
    """
    if all(span.entity_type != PUBLIC_PERSON for span in spans):
        return spans
    details = (
        span for span in spans if span.entity_type in _CONTACT_DETAILS and span.score >= DEFAULT_THRESHOLD
    )
    edges = sorted(edge for span in details for edge in (span.start, span.end))

    def is_private(name: Span) -> bool:
        return hide or bisect_left(edges, name.start - _NEARBY) < bisect_left(edges, name.end + _NEARBY)

    return [
        span._replace(entity_type="PERSON") if span.entity_type == PUBLIC_PERSON else span
        for span in spans
        if span.entity_type != PUBLIC_PERSON or is_private(span)
    ]
