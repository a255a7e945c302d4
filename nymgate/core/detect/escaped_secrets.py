"""Secrets that hold an escape.

Detectors read a text with its escapes decoded, where the space of `two%20words` or the quote of `ot\\"ter`
would end a password early. So such values are read once more, with a plain sign in place of each escape.
"""

import re
from collections.abc import Iterator

from .patterns.scanner import PatternScanner
from .span import Span
from .view import normalise

_PERCENT_ESCAPE = re.compile("%(?=[0-9A-Fa-f]{2})")
# A short quoted value, after a key, that holds an escape and is not itself JSON.
_ESCAPED_VALUE = re.compile(r'[:=] ?"(?![{\[])([^"\\\n]{0,64}+(?:\\\S[^"\\\n]{0,64}+){1,8}+)"')
# A line of an env file that holds a backslash, and is neither a path nor a file with escaped line breaks.
_ENV_VALUE = re.compile(
    r"""=(?<=[A-Z]=)(?![A-Za-z]:|[.~%])([^\s"'\\=]{1,64}+(?:\\[^\s"'\\=]{2,64}+){1,8}+)"""
    r"(?<!\.[a-z]{3})(?<!\.json)\r?$",
    re.MULTILINE,
)
_ESCAPE = re.compile(r"\\.")
_LONGEST_KEY = 64
_SECRET = frozenset({"SECRET"})


def find_escaped_secrets(text: str, patterns: PatternScanner) -> Iterator[Span]:
    """`text` is as it was sent, and so are the offsets."""
    if "%" in text:
        yield from _percent_encoded(text, patterns)
    if "\\" in text:
        yield from _backslashed(text, patterns)


def _percent_encoded(text: str, patterns: PatternScanner) -> list[Span]:
    undecodable, escapes = _PERCENT_ESCAPE.subn("~", text)
    if not escapes:
        return []
    view = normalise(undecodable)
    return view.spans_in_original(patterns.scan(view.text, _SECRET))


def _backslashed(text: str, patterns: PatternScanner) -> Iterator[Span]:
    for match in _ESCAPED_VALUE.finditer(text):
        key = normalise(text[max(0, match.start() - _LONGEST_KEY) : match.start(1)]).text
        value = _ESCAPE.sub("~~", match[1])
        for span in patterns.scan(f'{key}{value}"', _SECRET):
            if (span.start, span.end) == (len(key), len(key) + len(value)):
                yield span._replace(start=match.start(1), end=match.end(1))
    for match in _ENV_VALUE.finditer(text):
        key = text[max(0, match.start() - _LONGEST_KEY) : match.start(1)].rpartition("\n")[2]
        if "\\" not in key:
            for span in patterns.scan(key + match[1].replace("\\", "~"), _SECRET):
                if span.start == len(key):
                    yield span._replace(start=match.start(1), end=match.end(1))
