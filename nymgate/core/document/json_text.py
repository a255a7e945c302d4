"""Fits spans to JSON that sits inside a string, so that it stays JSON and changes nowhere else."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate

import msgspec

_TOKEN = re.compile(r'"(?P<inside>[^"\\]*+(?:\\.?[^"\\]*+)*+)"?|[^\s"{}\[\],:]+', re.DOTALL)
# A lone surrogate is left as written, since no UTF-8 text can hold it.
_ESCAPE = re.compile(
    r'(\\(?:["\\/bfnrt]|u(?i:d[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(?!d[89a-f])[0-9a-f]{4})))'
)
_is_number = re.compile(r"-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?").fullmatch
_RAW = msgspec.json.Decoder(msgspec.Raw)

looks_like_json = re.compile(r'\s*[\[{"]').match


class Cut(msgspec.Struct, gc=False):
    """A stretch of the text to replace."""

    start: int
    end: int
    value: str
    # Which of the given spans it belongs to.
    span: int
    # How many string literals stand around it, and whether it is a number that must become a string.
    nesting: int = 0
    quoted: bool = False

    def spell(self, replacement: str) -> str:
        if self.quoted:
            replacement = f'"{replacement}"'
        for _ in range(self.nesting):
            replacement = escape(replacement)
        return replacement


def escape(text: str) -> str:
    """The text as it stands between quotes in JSON."""
    return msgspec.json.encode(text)[1:-1].decode()


def is_json(text: str) -> bool:
    if not looks_like_json(text):
        return False
    try:
        _RAW.decode(text)
    except (msgspec.DecodeError, RecursionError):
        return False
    return True


def cuts_in_json(text: str, spans: Sequence[tuple[int, int, int]], *, quote_numbers: bool) -> Iterator[Cut]:
    """`spans` are (start, end, index), in order and apart. One that crosses several tokens gives a cut in each."""
    first, total = 0, len(spans)
    for token in _TOKEN.finditer(text):
        start, end = token.span()
        if end <= spans[first][0]:
            continue
        last = first
        while last < total and spans[last][0] < end:
            last += 1
        if token.start("inside") >= 0:
            yield from _cuts_in_literal(text, *token.span("inside"), spans[first:last])
        elif _is_number(token[0]):
            if any(span_end > start for _, span_end, _ in spans[first:last]):
                yield Cut(start, end, token[0], spans[last - 1][2], quoted=quote_numbers)
        elif token[0] not in ("true", "false", "null"):
            yield from (
                Cut(a, b, text[a:b], index) for a, b, index in _clipped(spans[first:last], start, end)
            )
        while first < total and spans[first][1] <= end:
            first += 1
        if first == total:
            return


def _clipped(spans: Sequence[tuple[int, int, int]], start: int, end: int) -> list[tuple[int, int, int]]:
    return [(max(a, start), min(b, end), index) for a, b, index in spans if max(a, start) < min(b, end)]


def _cuts_in_literal(text: str, start: int, end: int, spans: Sequence[tuple[int, int, int]]) -> Iterator[Cut]:
    inside = _clipped(spans, start, end)
    if not inside or text.find("\\", start, end) < 0:
        yield from (Cut(a, b, text[a:b], index, 1) for a, b, index in inside)
        return
    literal = StringLiteral(text, start, end)
    decoded, reached = [], 0
    for a, b, index in inside:
        # Two spans that share an escape must not both replace it.
        a, b = max(literal.to_decoded(a), reached), literal.to_decoded(b - 1) + 1
        if a < b:
            decoded.append((a, b, index))
            reached = b
    if is_json(literal.text):
        cuts = cuts_in_json(literal.text, decoded, quote_numbers=False)
    else:
        cuts = (Cut(a, b, literal.text[a:b], index) for a, b, index in decoded)
    for cut in cuts:
        cut.start, cut.end = literal.to_raw(cut.start), literal.to_raw(cut.end)
        cut.nesting += 1
        yield cut


class StringLiteral:
    """The decoded inside of a string literal, with offsets both ways."""

    def __init__(self, source: str, start: int, end: int) -> None:
        parts = _ESCAPE.split(source[start:end])
        # Runs of plain text start at these offsets. One decoded escape follows every run but the last.
        self._raw = list(accumulate(map(len, parts), initial=start))[::2]
        parts[1::2] = msgspec.json.decode('"' + "".join(parts[1::2]) + '"')
        self._decoded = list(accumulate(map(len, parts), initial=0))[::2]
        self.text = "".join(parts)

    def to_decoded(self, raw: int) -> int:
        run = bisect_right(self._raw, raw) - 1
        position = self._decoded[run] + raw - self._raw[run]
        return min(position, self._decoded[run + 1] - 1) if run + 1 < len(self._raw) else position

    def to_raw(self, decoded: int) -> int:
        run = bisect_right(self._decoded, decoded) - 1
        return self._raw[run] + decoded - self._decoded[run]
