"""The encodings of mail: quoted-printable passages, and encoded words in headers."""

import quopri
import re
from collections.abc import Iterator
from email.errors import HeaderParseError
from email.header import decode_header
from functools import lru_cache
from typing import NamedTuple

from .view import Range, View

_MORE = "(?:(?:=\r?\n)?=[89AB][0-9A-F])"
_UTF8 = f"[CD][0-9A-F]{_MORE}|E[0-9A-F]{_MORE}{{2}}|F[0-4]{_MORE}{{3}}"
_UNITS = re.compile(f"(=(?:\r?\n|{_UTF8}|[2-9A-F][0-9A-F]|0[9AD]))")
# A passage is often pasted without the header that names its encoding, so it has to show the encoding itself:
# by a letter beyond ASCII, an escaped "=" or space, or a full line of words that ends in a soft line break.
_SIGN_OF_ENCODING = re.compile(
    rf"=(?:{_UTF8}|3D(?![0-9A-F])|20\r?\n|(?<=[A-Za-z]=)[C-F][0-9A-F](?![0-9A-Z])|(?<=[^\n]{{68}}[^\n=]=)\r?\n(?=.))"
)
_REST_OF_LINE = re.compile(r"(?:[^\n]{0,1000}(?:(?<==)|(?<==\r))\n)*+[^\n]{0,1000}")
_LONGEST_LINE = 1000
_CONTEXT = 200
_WORD = r"=\?[\w*-]{1,32}\?[BbQq]\?([^\s?]{1,2000})\?="
_ENCODED_WORD = re.compile(_WORD)
_ENCODED_WORDS = re.compile(rf"{_WORD}(?:\s{{1,10}}{_WORD})*")


class Passage(NamedTuple):
    start: int
    end: int
    decoded: View
    """Of the passage and the line before it, which may hold a label."""
    offset: int
    """Where the original of `decoded` begins."""


class Header(NamedTuple):
    start: int
    end: int
    decoded: str
    payloads: list[Range]


def may_be_mail(text: str) -> bool:
    return "=?" in text or _SIGN_OF_ENCODING.search(text) is not None


def find_quoted_printable(text: str) -> Iterator[Passage]:
    start = end = -1
    while sign := _SIGN_OF_ENCODING.search(text, max(end, 0)):
        line_start = _line_start(text, sign.start())
        line_end = _REST_OF_LINE.match(text, sign.start()).end()  # type: ignore[union-attr]
        if start >= 0 and line_start > end + _CONTEXT:
            yield _passage(text, start, end)
            start = -1
        start, end = (max(line_start, end) if start < 0 else start), line_end
    if start >= 0:
        yield _passage(text, start, end)


def find_encoded_headers(text: str) -> Iterator[Header]:
    for words in _ENCODED_WORDS.finditer(text):
        try:
            decoded = "".join(_in_charset(*part) for part in decode_header(words[0]))
        except HeaderParseError:
            continue
        payloads = [word.span(1) for word in _ENCODED_WORD.finditer(text, *words.span())]
        yield Header(*words.span(), decoded, payloads)


def _line_start(text: str, position: int) -> int:
    left = max(0, position - _LONGEST_LINE)
    return max(left, text.rfind("\n", left, position) + 1)


def _passage(text: str, start: int, end: int) -> Passage:
    offset = _line_start(text, max(0, start - 1))
    sent = _UNITS.split(text[offset:end])
    seen = sent.copy()
    seen[1::2] = map(_unquote, sent[1::2])
    return Passage(start, end, View("".join(seen), sent, seen), offset)


@lru_cache(maxsize=4096)
def _unquote(unit: str) -> str:
    data = quopri.decodestring(unit.encode())
    return data.decode("cp1252" if len(data) == 1 else "utf-8", "replace")


def _in_charset(data: bytes | str, charset: str | None) -> str:
    if isinstance(data, str):
        return data
    try:
        return data.decode((charset or "utf-8").partition("*")[0], "replace")
    except (LookupError, UnicodeError):
        return data.decode("utf-8", "replace")
