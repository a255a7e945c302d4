"""Text as a reader would see it, with the way back to the characters that were sent."""

import html
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate, chain, pairwise

from .span import Span

Range = tuple[int, int]

_INVISIBLE = (
    "\u00ad\u034f\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2064\u2066-\u2069\ufe00-\ufe0f\ufeff"
    "\U000e0000-\U000e007f"
)
_SPACES = "\u00a0\u1680\u2000-\u200a\u202f\u205f\u3000"
# The zero of each script from Arabic to Mongolian. Its other digits follow it.
_ZEROS = (0x660, 0x6F0, 0x7C0, *range(0x966, 0xDE7, 0x80), 0xE50, 0xED0, 0xF20, 0x1040, 0x17E0, 0x1810)
_OTHER_DIGITS = "".join(f"{chr(zero)}-{chr(zero + 9)}" for zero in _ZEROS)
_COMPATIBLE = "\u2024\ufb00-\ufb06\ufe50-\ufe6b\uff01-\uff5e\U0001d400-\U0001d7ff"
_SURROGATES = "\ud800-\udfff"
_PUNCTUATION = {
    **dict.fromkeys("\u2010\u2011\u2012\u2013\u2212", "-"),
    **dict.fromkeys("\u2018\u2019\u02bc", "'"),
    **dict.fromkeys("\u201c\u201d\u201e", '"'),
    **dict.fromkeys("┃┆║", "│"),
    **dict.fromkeys("\u0085\u2028\u2029", "\n"),
}
_ODD = _INVISIBLE + _SPACES + _OTHER_DIGITS + _COMPATIBLE + _SURROGATES + "".join(_PUNCTUATION)
_ACCENTS = "\u0300-\u034e"
_CONTROL_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "b": " ", "f": " "}

_HEX = "[0-9A-Fa-f]"
_COLOUR = r"\[[0-9;]{0,24}[mK]"


def _utf8_character(mark: str) -> str:
    """One character's bytes in hex, with `mark` before each but the first."""
    tail = f"(?:{mark}[89ABab]{_HEX})"
    return f"(?:[2-7]{_HEX}|0[9ADad]|[CDcd]{_HEX}{tail}|[Ee]{_HEX}{tail}{{2}}|[Ff][0-4]{tail}{{3}})"


def _windows_path(depth: int) -> str:
    """What follows a path's first backslash, where `depth` backslashes make a separator."""
    rest, separator = rf"\\{{{depth - 1}}}(?!\\)", rf"\\{{{depth}}}(?![\\\"])"
    # "A:\nYes" is a label and a line break, "C:\new" is a path.
    drive = (
        rf"(?:(?<=\b[A-Za-z]:\\)|(?<=\\[nrt][A-Z]:\\)){rest}"
        rf"(?:(?![nrt\"]|u{_HEX}{{4}})|(?<=[C-Hc-h]:\\{{{depth}}})(?=[nrt][a-z]))"
    )
    return rf"(?:{drive}|{rest}[Uu]sers{separator})(?:[A-Za-z0-9_ .$~()-]{{1,64}}+{separator}){{0,24}}"


_AFTER_BACKSLASH = "|".join(
    [
        *map(_windows_path, (1, 2, 4)),
        rf"\\{{0,7}}+(?:[nrtbf/']|(?:u001[Bb]|x1[Bb]|033){_COLOUR}"
        rf"|u[Dd][89ABab]{_HEX}{{2}}\\{{1,8}}u[Dd][C-Fc-f]{_HEX}{{2}}|u{_HEX}{{4}}"
        + "|x" + _utf8_character(r"\\{1,8}x") + ")",
        # An even run before a quote is escaped backslashes, and the quote ends the string.
        r'(?:\\\\){0,3}"',
        r"\\{1,7}",
    ]
)  # fmt: skip
_AFTER_FIRST = (
    rf"(?:(?<=\\)(?:{_AFTER_BACKSLASH})"
    rf"|(?<=%)(?:25)?{_utf8_character('%(?:25)?')}"
    rf"|(?<=&)(?:amp;)?(?:#[0-9]{{1,7}}|#[Xx]{_HEX}{{1,6}}|[A-Za-z]{{2,8}});"
    rf"|(?<=\x1b){_COLOUR}|(?<=[0-9]\u2014)(?=[0-9])|(?<![\\%&\x1b\u2014]))"
)
# Every alternative hangs on one leading class, which `re` skips to quickly: the shorter, the faster.
_UNIT = rf"[\\%&\x1b\u2014{_ODD}]{_AFTER_FIRST}"
_ASCII_UNITS = re.compile(rf"([\\%&\x1b]{_AFTER_FIRST})")
_UNITS = re.compile(f"({_UNIT})")
_UNITS_AND_ACCENTS = re.compile(
    rf"([\\%&\x1b\u2014{_ODD}{_ACCENTS}]"
    rf"(?:(?<=[^\W\d][{_ACCENTS}])[{_ACCENTS}]{{0,2}}|(?<![{_ACCENTS}]){_AFTER_FIRST}))"
)
_ACCENT = re.compile(f"[{_ACCENTS}]")
_MAY_BE_REWRITTEN = re.compile(f"[\u2014{_ODD}{_ACCENTS}]")
_ASCII = bytes(range(128))
_IS_ODD = re.compile(f"[{_ODD}]").match
_IS_INVISIBLE = re.compile(f"[{_INVISIBLE}]").match
_LONE_RETURN = re.compile("\r(?!\n)")
_PATH_SEPARATOR = re.compile(r"(\\+)")
_ESCAPE = re.compile(rf"\\+(?:[nrtbf/'\"]|u{_HEX}{{4}}.*|x{_HEX}{{2}}.*|033.*)(?<!\\)")


class View:
    """`text` has escapes decoded, invisible characters dropped and look-alikes made plain."""

    def __init__(self, text: str, sent: list[str] | None = None, seen: list[str] | None = None) -> None:
        # Both lists alternate between a stretch that is unchanged and one that was rewritten.
        self.text = text
        self._sent = sent
        self._seen = seen

    @property
    def is_unchanged(self) -> bool:
        return self._sent is None

    @cached_property
    def _bounds(self) -> tuple[list[int], list[int]]:
        return (
            list(accumulate(map(len, self._sent or ()), initial=0)),
            list(accumulate(map(len, self._seen or ()), initial=0)),
        )

    def original(self, start: int, end: int) -> Range:
        """Where `text[start:end]` stands in the original. An escape is inside or outside as a whole."""
        if self._sent is None:
            return start, end
        sent, seen = self._bounds
        first = bisect_right(seen, start, 0, len(seen) - 1) - 1
        if not first % 2 and start <= end <= seen[first + 1]:
            shift = sent[first] - seen[first]
            return start + shift, end + shift
        start_sent = self._inside(first, start - seen[first], False) if first % 2 else start - seen[first]
        start_sent += sent[first]
        if end <= start:
            return start_sent, start_sent
        last = bisect_left(seen, end) - 1
        end_sent = self._inside(last, end - seen[last], True) if last % 2 else end - seen[last]
        return start_sent, sent[last] + end_sent

    def spans_in_original(self, spans: list[Span]) -> list[Span]:
        if self._sent is None:
            return spans
        return [
            Span(*self.original(start, end), entity_type, score) for start, end, entity_type, score in spans
        ]

    def with_escaped_breaks_as(self, once: str, deeper: str) -> str:
        """`text`, with a stand-in for each line break that was written with one backslash, or with more."""
        if self._sent is None or self._seen is None:
            return self.text
        seen = self._seen.copy()
        seen[1::2] = [
            read if read != "\n" else deeper if sent.startswith("\\\\") else once
            for sent, read in zip(self._sent[1::2], seen[1::2], strict=True)
        ]
        return "".join(seen)

    def without(self, ranges: Sequence[Range]) -> "View":
        """The text with these ranges taken out. They are in order and do not overlap."""
        return _Remainder(self, ranges) if ranges else self

    def _inside(self, part: int, offset: int, is_end: bool) -> int:
        """From an offset in a rewritten stretch as it is seen, to one in that stretch as it was sent."""
        assert self._sent is not None
        assert self._seen is not None
        sent, seen = self._sent[part], self._seen[part]
        if sent == seen:
            return offset
        if len(seen) > 1 and seen[0] == seen[-1] == "\\":  # a path: only its separators shrank
            return offset + seen.count("\\", 0, offset) * (len(sent) - len(seen)) // seen.count("\\")
        return len(sent) if is_end else 0


class _Remainder(View):
    """What is left of another view. No span covers what was taken out: it is split there."""

    def __init__(self, source: View, ranges: Sequence[Range]) -> None:
        sent = _split_at(source.text, ranges)
        seen = sent.copy()
        seen[1::2] = [""] * len(ranges)
        super().__init__("".join(seen), sent, seen)
        self._source = source

    def original(self, start: int, end: int) -> Range:
        return self._source.original(*super().original(start, end))

    def spans_in_original(self, spans: list[Span]) -> list[Span]:
        parts = [
            Span(*View.original(self, start, end), span.entity_type, span.score)
            for span in spans
            for start, end in self._parts(span)
        ]
        return self._source.spans_in_original(parts)

    def _parts(self, span: Span) -> Iterator[Range]:
        seen = self._bounds[1]
        cuts = sorted(set(seen[bisect_right(seen, span.start) : bisect_left(seen, span.end)]))
        for start, end in pairwise([span.start, *cuts, span.end]):
            part = self.text[start:end] if cuts else "x"
            if not part.isspace():
                yield start + len(part) - len(part.lstrip()), end - len(part) + len(part.rstrip())


def united(ranges: Iterable[Range], gap: int = 0) -> list[Range]:
    """In order, with ranges that overlap, or have at most `gap` between them, made one."""
    unions: list[Range] = []
    for start, end in sorted(ranges):
        if unions and start <= unions[-1][1] + gap:
            unions[-1] = unions[-1][0], max(end, unions[-1][1])
        else:
            unions.append((start, end))
    return unions


def replace_ranges(text: str, ranges: list[Range], replace: Callable[[str], str]) -> str:
    parts = _split_at(text, ranges)
    parts[1::2] = map(replace, parts[1::2])
    return "".join(parts)


def _split_at(text: str, ranges: Sequence[Range]) -> list[str]:
    """Alternately what lies before a range, and the range."""
    return [text[start:end] for start, end in pairwise([0, *chain.from_iterable(ranges), len(text)])]


def normalise(text: str) -> View:
    """Each rewrite depends on nearby characters only, so a part of a text reads as it does in the whole."""
    if "\r" in text:
        text = _LONE_RETURN.sub("\n", text)
    # Most texts have few characters beyond ASCII, and those are quick to pick out and look through.
    beyond_ascii = "" if text.isascii() else without_ascii(text)
    if not beyond_ascii or not _MAY_BE_REWRITTEN.search(beyond_ascii):
        if "\\" not in text and "%" not in text and "&" not in text and "\x1b" not in text:
            return View(text)
        sent = _ASCII_UNITS.split(text)
    elif _ACCENT.search(beyond_ascii):
        sent = _UNITS_AND_ACCENTS.split(text)
        for index in range(1, len(sent), 2):
            # An accent is composed with the letter before it.
            if _ACCENT.match(sent[index]):
                sent[index - 1 : index + 1] = sent[index - 1][:-1], sent[index - 1][-1:] + sent[index]
    else:
        sent = _UNITS.split(text)
    if len(sent) == 1:
        return View(text)
    seen = sent.copy()
    seen[1::2] = map(_read, sent[1::2])
    return View("".join(seen), sent, seen)


def without_ascii(text: str) -> str:
    return text.encode(errors="surrogatepass").translate(None, _ASCII).decode(errors="surrogatepass")


@lru_cache(maxsize=8192)
def _read(unit: str) -> str:
    if unit[0] == "\\":
        decoded = _unescape(unit)
    elif unit[0] == "%":
        decoded = _from_hex(unit, unit.replace("%25", "%") if len(unit) > 3 else unit, "%")
    elif unit[0] == "&":
        name = unit.replace("&amp;", "&") if unit != "&amp;" else unit
        decoded = html.unescape(name)
        if decoded.endswith(";") and len(decoded) > 1:
            return unit
    elif unit[0] == "\x1b":
        return ""
    elif unit == "\u2014":
        return "-"
    else:
        decoded = unicodedata.normalize("NFC", unit)
    return "".join(map(_plain, decoded))


def _unescape(unit: str) -> str:
    if not _ESCAPE.fullmatch(unit):
        return _PATH_SEPARATOR.sub(r"\\", unit)
    body = unit.lstrip("\\")
    if "[" in body:
        return ""
    if body[0] == "u":
        return bytes.fromhex(body.replace("\\", "").replace("u", "")).decode("utf-16-be", "replace")
    if body[0] == "x":
        return _from_hex(unit, body.replace("\\", ""), "x")
    return _CONTROL_ESCAPES.get(body, body)


def _from_hex(unit: str, marked: str, mark: str) -> str:
    try:
        return bytes.fromhex(marked.replace(mark, "")).decode()
    except UnicodeDecodeError:
        return unit


def _plain(character: str) -> str:
    if not _IS_ODD(character):
        return character
    if _IS_INVISIBLE(character):
        return ""
    if character in _PUNCTUATION:
        return _PUNCTUATION[character]
    if character.isspace():
        return " "
    if character.isdecimal():
        return str(int(character))
    if unicodedata.category(character) == "Cs":
        return "\ufffd"  # the native matchers take valid UTF-8 only
    return unicodedata.normalize("NFKC", character)
