"""Where the value after a secret's label begins and ends."""

import re
from typing import NamedTuple

from nymgate.core.detect.patterns.labels import Label

_VALUE = re.compile(
    r"""[bru@]?(?:"([^"\n]{1,256}|[^"\s]++)(?:"|\Z)"""
    r"""|'([^'\n]{1,256}+(?:(?:'')++[^'\n]{1,256}+){0,4}(?='|\Z)|[^'\s]++)(?:'|\Z))"""
    # Only a JavaScript template may hold spaces. Elsewhere such backticks hold a command.
    r"|(?<= = )`((?:[^`\\\n]|\\.){1,256}+)`"
    r"|`([^`\s]{1,256})`|\*\*([^\s*]{1,256})\*\*"
    # A bare value ends where a tag, or the next field of a query or a connection string, begins.
    r"""|(?P<bare>[^\s"'`](?:[A-Za-z0-9]++|(?!</|[&;,][A-Za-z_][\w .-]{0,24}=)"""
    r"""[^\s"`'\u0e00-\u0e7f\u3000-\u9fff\uac00-\ud7af]"""
    r"""|(?<=\w)(?:''|["'`])(?=[A-Za-z0-9]))*+)"""
)
# A value is judged by its beginning, and read to its end only if it is a secret.
JUDGED_LENGTH = 320
_KEY_START_REVERSED = re.compile(r"[\w.-]*")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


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
    return Value(value, match.start(group), not match["bare"]) if len(value) >= 3 else None


def whole_key(text: str, label: Label) -> str:
    """The whole name that the label ends: `DB_PASSWORD`, `--api-key`."""
    start = _KEY_START_REVERSED.match(text[max(0, label.start - 40) : label.start][::-1])
    return text[label.start - (start.end() if start else 0) : label.end]


def words_of(key: str) -> list[str]:
    """In lower case, whether the key is `snake_case`, `camelCase` or `WITH-HYPHENS`."""
    return [word.lower() for word in _WORD.findall(key)]
