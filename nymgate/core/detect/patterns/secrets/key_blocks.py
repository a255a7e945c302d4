"""Private keys, whole or in part: a tool that reads some lines of a file may show neither end of one."""

import re
from collections.abc import Iterator

from nymgate.core.detect.base64_runs import decode
from nymgate.core.detect.patterns import scores
from nymgate.core.detect.patterns.rule import Rule, Text
from nymgate.core.detect.span import Span
from nymgate.core.detect.view import Range

_B64 = "[A-Za-z0-9+/=]"
_NAME = r"[A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)? ?-{4,5}"
# Between two lines of a key there may be headers, quotes and indentation.
_BETWEEN_LINES = r"(?:(?!-----)[\s\S])"
_FROM_BEGINNING = re.compile(
    rf"BEGIN {_NAME}(?:"
    rf"{_BETWEEN_LINES}{{0,200}}?{_B64}{{32,}}+(?:{_BETWEEN_LINES}{{0,48}}?{_B64}{{32,}}+)*+"
    rf"(?:[\s\S]{{0,120}}?END {_NAME}|\r?\n[ \t]*{_B64}++(?![^\r\n]))?"
    rf"|\s{{0,8}}{_B64}{{8}}[A-Za-z0-9+/=.\s]{{0,400}}-{{4,5}} ?END {_NAME})"
)
_END = re.compile(f"END {_NAME}")
# Matched against the reversed text before an END line: a short last line, a checksum, then full lines.
_GAP = "[^A-Za-z0-9-]{1,24}+"
_LINES_REVERSED = re.compile(
    rf" ?-{{4,5}}(?:(?:{_GAP}{_B64}{{1,23}}+){{0,2}}?(?:{_GAP}{_B64}{{24,}}+)++(?:\n\r?{_B64}++\Z)?"
    rf"|\n\r?{_B64}{{4,}}+(?![^\n]))"
)

# How DER begins a key in PKCS #1, PKCS #8 or SEC 1 (a sequence, then its version), and how OpenSSH does.
_KEY_HEAD = re.compile(rb"(?s)0(?:\x82..|\x81.|.)\x02\x01(?:\x00[\x020]|\x01\x04)|openssh-key-v1\0")
_MAY_BE_KEY_HEAD = re.compile(
    rf"(?<!{_B64})(?:M[CEFHI]|b3BlbnNz){_B64}{{56,}}+(?:\s{{1,24}}{_B64}{{60,}}+)*+"
)
# Full lines as wide as PEM's or OpenSSH's. A key of 8,192 bits has a hundred.
_MIDDLE_LINES = re.compile(r"(?:[A-Za-z0-9+/]{64}(?:\s++|\Z)){2,128}|(?:[A-Za-z0-9+/]{70}(?:\s++|\Z)){2,128}")
_ARMOUR = re.compile(r"-----(?:BEGIN|END) [A-Z0-9 ]{1,40}-----")
_ARMOUR_REACH = 80


def key_blocks(text: str) -> Iterator[Range]:
    """The keys that show their BEGIN line, their END line or both."""
    position = 0
    for block in _FROM_BEGINNING.finditer(text):
        yield from _tails(text, position, block.start())
        dashes = 5 if text.endswith(("-----", "---- "), 0, block.start()) else 0
        yield block.start() - dashes, block.end()
        position = block.end()
    yield from _tails(text, position, len(text))


def _tails(text: str, start: int, end: int) -> Iterator[Range]:
    for closing in _END.finditer(text, start, end):
        if lines := _LINES_REVERSED.match(text[start : closing.start()][::-1]):
            yield closing.start() - lines.end(), closing.end()
        start = closing.end()


def find_key_blocks(text: Text) -> Iterator[Span]:
    for start, end in key_blocks(text.string):
        yield Span(start, end, "SECRET", scores.CERTAIN)


def find_bare_keys(text: Text) -> Iterator[Span]:
    for match in _MAY_BE_KEY_HEAD.finditer(text.string):
        if _KEY_HEAD.match(decode(match[0][:24])):
            yield Span(*match.span(), "SECRET", scores.CERTAIN)


def find_middle_lines(text: Text) -> Iterator[Span]:
    """Nothing tells these from the middle of a certificate, so both are hidden. A whole blob ends in a short line."""
    string = text.string
    for start, end, _ in text.blobs:
        if _MIDDLE_LINES.fullmatch(string, start, end) and not (
            _ARMOUR.search(string, max(0, start - _ARMOUR_REACH), start)
            or _ARMOUR.search(string, end, end + _ARMOUR_REACH)
        ):
            yield Span(start, end, "SECRET", scores.LABELLED)


RULES = [
    Rule(("SECRET",), "private key(?: block)? ?----", find_key_blocks),
    Rule(("SECRET",), r"(?-i:\bM(?:I[GHIJ]|[CEFH].CAQ)|b3BlbnNz)", find_bare_keys),
]
