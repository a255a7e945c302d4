"""The values of a Kubernetes Secret, which are secret whatever their keys are called."""

import re
from collections.abc import Iterator

from nymgate.core.detect.patterns import scores
from nymgate.core.detect.patterns.rule import Rule, Text
from nymgate.core.detect.span import Span
from nymgate.core.detect.view import Range

from .values import is_literal

_DATA = re.compile(
    r"(?m)^(?P<indent> {0,16})(?:data|stringData):[ \t]*\r?\n(?:(?P=indent) .*+\n?)++"
    r'|"(?:data|stringData)": ?\{[^{}]*+'
)
_KIND = re.compile(r"""\bkind"?: ?["']?(\w+)""")
_NEXT_DOCUMENT = re.compile(r"""\n---|\bapiVersion\b""")
_REACH = 1500
_ENTRY = re.compile(
    r"""[\w.-]"?: *+(?:"([^"\n]++)"|'([^'\n]++)'|([^\s"'|>#{]\S*+)(?=[ \t]*(?:[\r\n#]|\Z)))"""
)


def secret_data(text: str) -> Iterator[Range]:
    for data in _DATA.finditer(text):
        # `kubectl` sorts the keys, so `kind` follows `data`. People write it first.
        before = _NEXT_DOCUMENT.split(text[max(0, data.start() - _REACH) : data.start()])[-1]
        after = _NEXT_DOCUMENT.split(text[max(0, data.end() - 1) : data.end() + _REACH], 1)[0]
        if (_KIND.findall(before)[-1:] or _KIND.findall(after)[:1]) == ["Secret"]:
            yield data.span()


def find_secret_data(text: Text) -> Iterator[Span]:
    for start, end in secret_data(text.string):
        for entry in _ENTRY.finditer(text.string, start, end):
            group = entry.lastindex or 0
            if is_literal(entry[group]):
                yield Span(*entry.span(group), "SECRET", scores.LABELLED)


RULES = [Rule(("SECRET",), r"""kind"?: ?["']?secret\b""", find_secret_data)]
