"""Base64 in a text: runs that decode to text, and runs that are opaque, such as pictures and checksums."""

import binascii
import re
import string
from collections.abc import Iterator
from contextlib import suppress
from operator import attrgetter
from typing import NamedTuple

from .span import Span
from .view import Range

# In a copy of the text where every letter and digit is "x", a plain search finds the long stretches of them.
_AS_X = bytes(ord("x" if chr(byte) in string.ascii_letters + string.digits else " ") for byte in range(256))
_LONG_STRETCH = b"x" * 13
_SIGNS = "+/_-"
_ALPHABET = string.ascii_letters + string.digits + _SIGNS
_TO_END = re.compile(r"[A-Za-z0-9+/_-]*+={0,2}")
_SHORTEST = 16
# A shorter run may be a key of an unknown format, so the detectors get to judge it.
_SHORTEST_BLOB = 160
_SAMPLE = 2000
_FROM_URL_SAFE = str.maketrans("-_", "+/")
# Of mail and `base64`, PEM, OpenSSH, RFC 4716 and Ruby
_LINE_WIDTHS = (76, 64, 70, 72, 60)
_NEXT_LINE = re.compile(
    r"""[ \t]{0,2}\r?\n[ \t]{0,24}([A-Za-z0-9+/]{1,76}+={0,2})(?=[ \t]{0,2}(?:[\r\n"'<]|\Z))"""
)
_SEGMENT = re.compile(r"[A-Za-z0-9+]{14,}={0,2}")
# Words in a name. No encoded text looks like this.
_PLAIN_NAME = re.compile(
    r"(?:[A-Z]?[a-z]{3,}+|[A-Z]{2,24}+(?![a-z])|[0-9]{0,4}+[/_-]|[A-Z]?[a-z]{1,2}(?=[A-Z][a-z]{3}|[/_-]|\Z)){1,24}+"
)
_UNPRINTABLE = re.compile("[\0-\x08\x0b\x0e-\x1a\x1c-\x1f\x7f-\x9f]")
_CHARSET = re.compile(r"""charset=["']?([\w-]{1,24})""", re.IGNORECASE)
_HEADERS_REACH = 400

_INTEGRITY = re.compile(r"sha(?:1|256|384|512)-[A-Za-z0-9+/]{27,86}={0,2}")
_BEFORE_OPAQUE = re.compile(
    r"(?:;base64,|\bh1:|\.tgz#|\.git#|(?:ssh-(?:rsa|dss|ed25519)|nistp[0-9]{3}) |BEGIN (?:CERTIFICATE|PUBLIC KEY)-+\s+"
    r"|\b(?:sha-?(?:1|256|384|512)?|checksum|shasum|digest)"
    r"""["']? ?[:= ] ?["']?)\Z""",
    re.IGNORECASE,
)
# These keys hold other things too, so only a hex digest counts after them.
_BEFORE_HEX_DIGEST = re.compile(r"""\b(?:content-hash|reference|rev|revision|commit)["']? ?[:= ] ?["']?\Z""")
_HEX_DIGEST = re.compile("[0-9a-f]{32}|[0-9a-f]{40}|[0-9a-f]{64}")
_CONTEXT = 40
_SHORTEST_DIGEST = 32


class Run(NamedTuple):
    start: int
    end: int
    decoded: str | None
    """None where the run is opaque."""


def find_runs(text: str) -> list[Run]:
    marked = text.encode("ascii", "replace").translate(_AS_X)
    return list(_runs(text, marked)) if _LONG_STRETCH in marked else []


def _runs(text: str, marked: bytes) -> Iterator[Run]:
    end = 0
    while (stretch := marked.find(_LONG_STRETCH, end)) >= 0:
        start = (
            end + len(text[end:stretch].rstrip(_ALPHABET))
            if stretch and text[stretch - 1] in _SIGNS
            else stretch
        )
        end = _TO_END.match(text, stretch).end()  # type: ignore[union-attr]
        if end - start < _SHORTEST or _PLAIN_NAME.fullmatch(text, start, end):
            continue
        if end - start in _LINE_WIDTHS and (last := _end_of_lines(text, start, end)) > end:
            run = _classify(text, start, last)
            # Two full lines may be of a private key, and nothing else is written so.
            if run or last - start > 2 * (end - start):
                yield run or Run(start, last, None)
                end = last
                continue
        if run := _classify(text, start, end):
            yield run
        elif _SEGMENT.search(text, start + 1, end) and "/" in text[start:end]:  # a path may end in base64
            for segment in _SEGMENT.finditer(text, start, end):
                if decoded := _as_text(segment[0], ""):
                    yield Run(*segment.span(), decoded)


def hidden_whole(ranges: list[Range], inside: list[Span]) -> list[Span]:
    """A span over each range of base64, for each type that was found in its decoded text.

    No smaller span would do: the characters on either side of a value share bits with it.
    """
    best = {span.entity_type: span.score for span in sorted(inside, key=attrgetter("score"))}
    return [Span(*place, *kind) for place in ranges for kind in best.items()]


def is_integrity_hash(text: str, run: Run) -> bool:
    return _INTEGRITY.fullmatch(text, run.start, run.end) is not None


def decode(encoded: str) -> bytes:
    """Either alphabet, with or without padding. Empty if it is not base64."""
    try:
        return binascii.a2b_base64(encoded.translate(_FROM_URL_SAFE) + "==")
    except binascii.Error:
        return b""


def _end_of_lines(text: str, start: int, end: int) -> int:
    """Where the lines of the same width that follow end, with a shorter last one that completes them."""
    width = length = end - start
    if not _looks_binary(text[start:end], least_capitals=0.1):
        return end
    while text[end - 1] != "=" and (line := _NEXT_LINE.match(text, end)):
        length += len(line[1])
        if len(line[1]) != width:
            return line.end() if len(line[1]) < width and length % 4 == 0 else end
        end = line.end()
    return end


def _classify(text: str, start: int, end: int) -> Run | None:
    encoded = text[start:end]
    if decoded := _as_text(encoded, text[max(0, start - _HEADERS_REACH) : start]):
        return Run(start, end, decoded)
    if len(encoded) < _SHORTEST_DIGEST:
        return None
    before = text[max(0, start - _CONTEXT) : start]
    is_opaque = (
        (len(encoded) >= _SHORTEST_BLOB and _looks_binary("".join(encoded[:_SAMPLE].split())))
        or _INTEGRITY.fullmatch(encoded)
        or (_HEX_DIGEST.fullmatch(encoded) and _BEFORE_HEX_DIGEST.search(before))
        or ("-" not in encoded and _BEFORE_OPAQUE.search(before))
    )
    return Run(start, end, None) if is_opaque else None


def _as_text(encoded: str, headers: str) -> str | None:
    if encoded.islower() or (encoded.isupper() and "=" not in encoded):
        return None
    data = decode(encoded)
    charsets = ["utf-16-le" if data[1:8:2] == bytes(4) else "utf-8"]  # PowerShell encodes its commands so
    if "base64" in headers.lower():
        charsets += _CHARSET.findall(headers)[-1:]
    for charset in charsets:
        with suppress(UnicodeError, LookupError):
            if not _UNPRINTABLE.search(decoded := data.decode(charset)):
                return decoded
    return None


def _looks_binary(sample: str, least_capitals: float = 0.25) -> bool:
    """Not a path, a hex number, or words joined by "+" as in a query."""
    capitals, small = sum(map(str.isupper, sample)), sum(map(str.islower, sample))
    joints = sample.count("+") + sample.count("_") + sample.count("-") + sample.replace("//", "").count("/")
    if small == 0:
        return "AAAAAAAA" in sample or "////////" in sample
    return (
        capitals >= least_capitals * len(sample)
        and joints < 0.125 * len(sample)
        and small < 2 * capitals + 24
    )
