"""Labels travel inside generated strings as private-use characters, so that any layout can carry them."""

import re

from ..examples import Example

_OPEN = 0xE000
_CLOSE = "\ue400"
MARKED = re.compile("([\ue000-\ue3ff])([^\ue000-\ue400]*)\ue400")
_MARKS = re.compile("[\ue000-\ue400]")


def mark(classes: int, value: str) -> str:
    return f"{chr(_OPEN + classes)}{unmarked(value)}{_CLOSE}"


def unmarked(text: str) -> str:
    return _MARKS.sub("", text)


def to_example(text: str) -> Example:
    labels = []
    for index, match in enumerate(MARKED.finditer(text)):
        start = match.start() - 2 * index
        if match[2]:
            labels.append((start, start + len(match[2]), ord(match[1]) - _OPEN))
    return Example(MARKED.sub(r"\2", text), labels)
