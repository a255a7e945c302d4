"""Works out where a sanitizer changed a text, from the text and the reply alone.

Words of the reply that the text lacks are replacements. What stands between them was kept, and must occur in the text
in that order. Each kept stretch is placed as early as it can be, and as late. Where the two agree, its place is
certain. An ordinary diff would guess instead, and a wrong guess could send on text that has not been sanitized.
"""

import re
from typing import NamedTuple

_words = re.compile(r"[^\s.!?,。！？।、，]+").finditer


class Change(NamedTuple):
    """A stretch of the text, and the stretch of the reply that stands for it. It may hold several values."""

    start: int
    end: int
    new_start: int
    new_end: int


def changes_between(old: str, new: str) -> list[Change]:
    if old == new:
        return []
    known = {word[0] for word in _words(old)}
    edges = [0, *(edge for word in _words(new) if word[0] not in known for edge in word.span()), len(new)]
    kept = [new[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    earliest = _earliest(old, kept)
    from_the_end = _earliest(old[::-1], [each[::-1] for each in reversed(kept)])
    if not earliest or not from_the_end:
        return [_all_that_differs(old, new)]
    changes = []
    start = new_start = len(kept[0])
    for index in range(1, len(kept)):
        place, new_place, length = earliest[index], edges[2 * index], len(kept[index])
        if place + length + from_the_end[-1 - index] == len(old):
            changes.append(Change(start, place, new_start, new_place))
            start, new_start = place + length, new_place + length
    return changes


def position_in_new(position: int, changes: list[Change]) -> int:
    """Inside a change, that is the change's start."""
    shift = 0
    for change in changes:
        if change.start >= position:
            break
        if change.end > position:
            return change.new_start
        shift = change.new_end - change.end
    return position + shift


def _earliest(text: str, kept: list[str]) -> list[int] | None:
    """The first and the last stretch are at the text's ends, and a character at least lies between any two."""
    if len(kept) < 2 or not text.startswith(kept[0]) or not text.endswith(kept[-1]):
        return None
    places, end, last = [0], len(kept[0]), len(text) - len(kept[-1])
    for each in kept[1:-1]:
        if (place := text.find(each, end + 1)) < 0:
            return None
        places.append(place)
        end = place + len(each)
    return [*places, last] if end < last else None


def _all_that_differs(old: str, new: str) -> Change:
    start = _same_start(old, new)
    same_end = _same_start(old[start:][::-1], new[start:][::-1])
    return Change(start, len(old) - same_end, start, len(new) - same_end)


def _same_start(one: str, other: str) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (ours, theirs) in pairs if ours != theirs), min(len(one), len(other)))
