"""National identity numbers that Presidio has no recognizer for, and whose shape nothing else has."""

import re
from collections.abc import Iterator

from nymgate.core.detect.span import Span

from . import scores
from .rule import Rule, Text

_MONTH_AND_DAY = "(?:0[1-9]|1[0-2])(?:0[1-9]|[12][0-9]|3[01])"
SHAPES = {
    "United Arab Emirates": "784-(?:19|20)[0-9]{2}-[0-9]{7}-[0-9]",
    "Brazil": r"[0-9]{3}\.[0-9]{3}\.[0-9]{3}-[0-9]{2}",
    "Chile": r"[0-9]{1,2}\.[0-9]{3}\.[0-9]{3}-[0-9Kk]",
    "China": f"[1-8][0-9]{{5}}(?:19|20)[0-9]{{2}}{_MONTH_AND_DAY}[0-9]{{3}}[0-9Xx]",
    "Hong Kong": r"[A-Z]{1,2}[0-9]{6}\([0-9A]\)",
    "Malaysia": f"[0-9]{{2}}{_MONTH_AND_DAY}-[0-9]{{2}}-[0-9]{{4}}",
    "Mexico": f"[A-Z]{{4}}[0-9]{{2}}{_MONTH_AND_DAY}[HMX][A-Z]{{5}}[A-Z0-9][0-9]",
    "Pakistan": "[1-7][0-9]{4}-[0-9]{7}-[0-9]",
    "Russia": "[0-9]{3}-[0-9]{3}-[0-9]{3} [0-9]{2}(?! ?[0-9:])",
    "Switzerland": r"756\.[0-9]{4}\.[0-9]{4}\.[0-9]{2}",
}
_ANY = re.compile(f"(?<![A-Za-z0-9])(?:{'|'.join(SHAPES.values())})")


def find_ids(text: Text) -> Iterator[Span]:
    for match in text.near_numbers(_ANY):
        if text.stands_alone(*match.span()) and (not match[0][:17].isdigit() or _is_valid_in_china(match[0])):
            yield Span(*match.span(), "ID_NUMBER", scores.LABELLED)


def _is_valid_in_china(number: str) -> bool:
    """ISO 7064, MOD 11-2"""
    values = (10 if digit in "Xx" else int(digit) for digit in reversed(number))
    return sum(value * 2**place for place, value in enumerate(values)) % 11 == 1


RULES = [Rule(("ID_NUMBER",), r"\d{6}[-(hmx]|\d{14}|\.\d{3}-[\dk]|\d-\d{3} \d|756\.", find_ids)]
