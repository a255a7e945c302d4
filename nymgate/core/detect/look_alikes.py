"""Text that an NER model takes for personal data, and whose shape proves that it is none."""

import re
from http import HTTPStatus
from typing import NamedTuple

from .span import Span

_CODES = ("ID_NUMBER", "PHONE_NUMBER", "SECRET")


class _LookAlike(NamedTuple):
    entity_types: tuple[str, ...]
    hint: re.Pattern[str]
    """Something that the span itself must hold. Most spans do not, which saves the search around them."""
    whole: re.Pattern[str]
    longest: int


_LOOK_ALIKES = [
    # "502 Bad Gateway"
    _LookAlike(
        ("STREET_ADDRESS",),
        re.compile(""),
        re.compile("|".join(f"{each.value} {re.escape(each.phrase)}" for each in HTTPStatus), re.IGNORECASE),
        40,
    ),
    # An AI model. Claude is a first name too, so only a product's name or a version after it tells.
    _LookAlike(
        ("PERSON",),
        re.compile("(?i)claude|gemini|llama|mistral|grok|qwen|opus|sonnet|haiku|flash"),
        re.compile(
            r"(?i)\b(?:claude|gemini|llama|mistral|grok|qwen)"
            r"(?:[ _-](?:code|agent|desktop|cli|opus|sonnet|haiku|pro|flash|[0-9]\.[0-9]+)\b)+"
            r"|\b(?:opus|sonnet|haiku) [0-9]"
        ),
        32,
    ),
    # What a program numbers its own work by: a UUID or a SHA-256 digest under a key that says so
    _LookAlike(
        (*_CODES, "PERSON"),
        re.compile(r"[a-f][0-9]|[0-9][a-f]|\A[0-9a-f-]{3,36}\Z"),
        re.compile(
            r"(?i)(?:(?:session|thread|turn|conversation|request|trace|installation|device|window|agent)[_-]?id"
            r"""|uuid|cache[_-]?key|safety[_-]?identifier)["']? ?[:=] ?["']?"""
            r"""(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{64})(?!\w)["']?"""
        ),
        100,
    ),
    # Coordinates and measurements in a row, or an amount with its cents
    _LookAlike(
        _CODES,
        re.compile(r"[.,][0-9]|[0-9] [0-9]{1,3}\Z|\A[0-9]{1,8}\Z"),
        re.compile(
            r"(?<![\w.,])(?:[0-9]{1,3}\.[0-9]{3,}(?:[ ,]{1,2}-?[0-9]{1,3}\.[0-9]{3,})+"
            r"|[0-9]{1,5},[0-9]{2})(?![\w/]|[.,][0-9])"
        ),
        48,
    ),
    # A round quantity, or a range of them, with its unit
    _LookAlike(
        _CODES,
        re.compile("00"),
        re.compile(
            r"(?<![\w.+-])(?:[0-9]{1,9}-)?[1-9][0-9]{0,6}000? ?"
            r"(?:ms|(?:milli)?seconds|bytes|[KMG]i?B|tokens|characters|rows|px|k?Hz)\b"
        ),
        40,
    ),
    # Where Kubernetes wants the name of a Secret, and not its value
    _LookAlike(
        ("SECRET",),
        re.compile("[a-z]"),
        re.compile(
            r"(?:\.io/[a-z-]{0,32}secret|secretName|existingSecret): ?"
            r"[a-z]+(?:-(?:[a-z]+|v?[0-9]{1,2}))*(?![\w-])"
        ),
        100,
    ),
]


_BY_TYPE = {
    name: [each for each in _LOOK_ALIKES if name in each.entity_types]
    for name in {name for each in _LOOK_ALIKES for name in each.entity_types}
}


def is_look_alike(span: Span, text: str) -> bool:
    start, end, entity_type, _ = span
    for _, hint, whole, longest in _BY_TYPE.get(entity_type, ()):
        if hint.search(text[start:end]):
            for match in whole.finditer(text, end - longest, start + longest):
                if match.start() <= start and end <= match.end():
                    return True
    return False
