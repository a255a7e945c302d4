"""Where the value after a secret's label begins and ends."""

import re
from typing import NamedTuple

from nymgate.core.detect.patterns.labels import Label

from .values import (
    is_literal,
)

_VALUE = re.compile(
    r"""[bru@]?(?:"([^"\n]{1,256}|[^"\s]++)(?:"|\Z)"""
    r"""|'([^'\n]{1,256}+(?:''\w[^'\n]{0,256}+){0,4}(?='|\Z)|[^'\s]++)(?:'|\Z))"""
    r"|`([^`\s]{1,256})`|\*\*([^\s*]{1,256})\*\*"
    # A bare value ends where a tag, or the next field of a query or a connection string, begins.
    r"""|(?P<bare>[^\s"'`](?:[A-Za-z0-9]++|(?!</|[&;,][A-Za-z_][\w .-]{0,24}=)[^\s"`'\u3000-\u9fff]"""
    r"""|(?<=\w)["'`](?=[A-Za-z0-9]))*+)"""
)
# A value is judged by its beginning, and read to its end only if it is a secret.
JUDGED_LENGTH = 320
_KEY_START_REVERSED = re.compile(r"[\w.-]*")
MESSAGE = re.compile(r"^[A-Z][a-z]+ [a-z]|^\W| $|,|\b(?:the|and|for|are|was|with|your|from|should|which)\b")
# Also ordinary words, so they count only before a value that looks like a password.
AMBIGUOUS_LABELS = ("pass", "clave", "parola")


class Value(NamedTuple):
    text: str
    start: int
    quoted: bool

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def value_at(text: str, position: int, trailing: str, longest: int = JUDGED_LENGTH) -> Value | None:
    """The value, without the `trailing` punctuation and the brackets that close around it."""
    match = _VALUE.match(text, position, position + longest)
    if not match:
        return None
    group = match.lastindex or 0
    value = match[group]
    if match["bare"]:
        trailing += "".join(closing for opening, closing in ("{}", "[]", "()") if opening not in value)
        value = value.rstrip(trailing).removesuffix("**")
    return (
        Value(value, match.start(group), not match["bare"]) if len(value) >= 3 and is_literal(value) else None
    )


def whole_key(text: str, label: Label) -> str:
    """The whole name that the label ends: `DB_PASSWORD`, `--api-key`."""
    start = _KEY_START_REVERSED.match(text[max(0, label.start - 40) : label.start][::-1])
    return text[label.start - (start.end() if start else 0) : label.end]
