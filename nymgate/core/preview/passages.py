"""The source, or what became of it, cut into plain stretches and findings. The layout of JSON is kept."""

from collections import deque
from collections.abc import Iterator
from typing import Any

import msgspec

from nymgate.core.document.json_text import escape
from nymgate.core.policy.settings import Mode
from nymgate.core.rewrite.rewriter import Change

from .highlights import Highlight
from .source import Source

Segment = tuple[str, int | None]
"""Text, and the index of the highlight that it stands for."""


def as_written(source: Source, highlights: list[Highlight]) -> list[Segment]:
    segments: list[Segment] = []
    position = 0
    for index in _apart(highlights):
        start, end, _ = highlights[index]
        segments += [(source.text[position:start], None), (source.text[start:end], index)]
        position = end
    return [*segments, (source.text[position:], None)]


def as_changed(source: Source, highlights: list[Highlight], content: Any) -> list[Segment]:
    """The text comes from `content` alone. The highlights only say where to cut it."""
    segments: list[Segment] = []
    waiting = deque(_apart(highlights))
    position = 0
    for start, end, old, new, _ in source.slots(content):
        own: list[tuple[int, Change]] = []
        while waiting and highlights[waiting[0]].start < end:
            index = waiting.popleft()
            own.append((index, highlights[index].change))
        if not own and old == new:
            continue
        segments.append((source.text[position:start], None))
        position = end
        if not source.is_json:
            segments += _aligned(new, own)
        elif isinstance(new, str):
            segments += [('"', None), *((escape(text), at) for text, at in _aligned(new, own)), ('"', None)]
        else:
            segments.append((msgspec.json.encode(new).decode(), own[0][0] if own else None))
    return [*segments, (source.text[position:], None)]


def _apart(highlights: list[Highlight]) -> list[int]:
    """The highlights that can be drawn. Only an observed one can overlap another, and it gives way."""
    kept: list[int] = []
    for index, highlight in enumerate(highlights):
        if highlight.start == highlight.end:
            continue
        if not kept or highlights[kept[-1]].end <= highlight.start:
            kept.append(index)
        elif highlight.change.treatment.mode != Mode.OBSERVE:
            kept[-1] = index
    return kept


def _aligned(new: str, changes: list[tuple[int, Change]]) -> Iterator[Segment]:
    """The text between two findings is the same before and after, which tells where each now ends."""
    position = changes[0][1].start if changes else 0
    yield new[:position], None
    for following, (index, change) in enumerate(changes, 1):
        old = change.leaf.text
        gap = old[change.end : changes[following][1].start if following < len(changes) else None]
        for expected in (change.replacement, old[change.start : change.end]):
            if expected and new.startswith(expected + gap, position):
                end = position + len(expected)
                break
        else:
            # It was quoted or escaped to fit JSON inside the string.
            end = new.find(gap, position + 1) if gap else len(new)
            if end < 0 or (not gap and following < len(changes)):
                break
        yield new[position:end], index
        yield gap, None
        position = end + len(gap)
    yield new[position:], None
