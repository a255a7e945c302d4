"""Secrets that hold an escape.

Detectors read a text with its escapes decoded, where the space of `two%20words`, the quote of `ot\\"ter` or
the line break of `ot\\nter` would end a password early. So where a value may begin, this module works out
which escapes belong to it, puts a plain sign in their place, and lets the patterns read that line again.
"""

import re
from collections.abc import Iterator
from itertools import islice

from .patterns.labels import Label
from .patterns.rule import Text
from .patterns.scanner import PatternScanner
from .patterns.vocabulary import SECRET_KINDS
from .reading import Reading
from .span import Span
from .view import Range, normalise

_SECRET = frozenset({"SECRET"})
_REACH = 200
_ESCAPE_AHEAD = re.compile(r"[^\n\\%]{0,400}+[\\%]")
_URL_PASSWORD = re.compile(
    r"""://[^\s/:"']{0,128}+:(?=(?:[^\s@"\\%]|\b"\b){0,128}+[\\%](?:[^\s@"]|\b"\b){1,256}+@)"""
)
# From the end of a label to its value
_SIGN = re.compile(r"""\w{0,32}+(?:\\*+["']\]?)?(?:[ \t]*+(?:=>|:=|[:=])[ \t]*+| is | |>)""")
_WORDS_BEFORE_PERCENT = re.compile(r" (?:[^\s%\\]{1,24}+ ){1,10}+(?=[^\s%\\]{0,64}+%)")
_OPENING_QUOTE = re.compile(r"""(\\{0,3})(["'])(?![\s),;+{\[])""")
_QUOTE_BEFORE = re.compile(r"""\\{0,3}["']\Z""")
_QUOTE_OR_LINE_END = re.compile(r"""(?<!\\)(\\*+)(["'\n])""")
_LONGEST_QUOTED = 1000
_MOST_QUOTES = 8
_BARE_PART = re.compile(r"""[^\s"'\\]++|\\++[^\s"'\\]|\\ (?=\w)|(?<=\w)\\*+(?:''|["'])(?=\w)""")
_PATH = re.compile(r"(?:[A-Za-z]:\\|[.~]|%[A-Za-z]+%).*|.*\\.*\.(?:[a-z]{3}|json)")
_LINE_BREAK = re.compile(r"(?<!\\)(\\++)[nrt]")
# What follows a real line break: nothing, another break, a comment or the next setting
_NEW_LINE = re.compile(r"""[\s"'#\[]|\Z|\\+[nrt]|[A-Za-z_][\w.-]{0,80}+(?:=|: |:\\| =)|export """)
_OPEN_SINGLE_QUOTE = re.compile(r"(?<![^\W_bf])'[^']*\Z")
_ESCAPE = re.compile(r"\\++.?|%(?=[0-9A-Fa-f]{2})")


def find_escaped_secrets(
    reading: Reading, labels: list[Label], found: list[Span], patterns: PatternScanner
) -> Iterator[Span]:
    """`labels` and `found` are of the text that was read. The result is of the text that was sent."""
    text, original = reading.sent, reading.view.original
    if "\\" not in text and "%" not in text:
        return
    label_ends = [original(label.start, label.end)[1] for label in labels if label.kind in SECRET_KINDS]
    secret_starts = (original(span.start, span.end)[0] for span in found if span.entity_type == "SECRET")
    starts = {sign.end() for end in label_ends if (sign := _SIGN.match(text, end))}
    starts.update(word.end() for end in label_ends if (word := _WORDS_BEFORE_PERCENT.match(text, end)))
    starts.update(password.end() for password in _URL_PASSWORD.finditer(text))
    for start in secret_starts:
        if text[start - 3 : start - 2] != "%":  # else the sign before the value is encoded too
            quote = _QUOTE_BEFORE.search(text, max(0, start - 4), start)
            starts.add(quote.start() if quote else start)
    done = 0
    for start in sorted(starts):
        if start < done or not _ESCAPE_AHEAD.match(text, start):
            continue
        first, done = _quoted(text, start) or _bare(text, start)
        plain = _ESCAPE.sub(lambda escape: "~" * len(escape[0]), text[first:done])
        if plain == text[first:done]:
            done = start
            continue
        left = max(0, start - _REACH)
        view = normalise(text[left:first] + plain + text[done : done + _REACH])
        for span in view.spans_in_original(patterns.scan(Text(view.text), _SECRET)):
            if first <= left + span.start < done and left + span.end <= done:
                yield span._replace(start=left + span.start, end=left + span.end)


def _quoted(text: str, start: int) -> Range | None:
    """In a string within a string, the quote that closes a value is escaped as deeply as the one that opens it."""
    opening = _OPENING_QUOTE.match(text, start)
    if not opening:
        return None
    depth = len(opening[1])
    for mark in islice(
        _QUOTE_OR_LINE_END.finditer(text, opening.end(), opening.end() + _LONGEST_QUOTED), _MOST_QUOTES
    ):
        if mark[2] == opening[2] and len(mark[1]) % (2 * depth + 2) == depth:
            return opening.end(), mark.end() - 1 - depth
        if mark[2] == "\n" or (mark[2] == opening[2] and len(mark[1]) < depth):
            break
    return start, start


def _bare(text: str, start: int) -> Range:
    """Up to the first escape that is a real line break."""
    depth = _depth_of_line_breaks(text, start)
    end = start
    while part := _BARE_PART.match(text, end):
        escape = _LINE_BREAK.match(part[0])
        if escape and ((depth and len(escape[1]) % (2 * depth)) or _NEW_LINE.match(text, part.end())):
            break
        end = part.end()
    return (start, start) if _PATH.fullmatch(text, start, end) else (start, end)


def _depth_of_line_breaks(text: str, position: int) -> int:
    """How many backslashes a line break has here: none in a plain file, one in a string, two in a string's string."""
    before = text[max(0, position - 2 * _REACH) : position]
    line = before.rpartition("\n")[2]
    if breaks := re.findall(r"(?<!\\)(\\++)n", line):
        return len(breaks[-1])
    if line.count('\\"') % 2:
        return 2
    return int(line.count('"') % 2 == 1 or len(line) == 2 * _REACH or bool(_OPEN_SINGLE_QUOTE.search(line)))
