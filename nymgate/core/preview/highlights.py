"""Puts each finding in its place in the source."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import Any, NamedTuple

from msgspec import Struct

from nymgate.core.document.json_text import StringLiteral
from nymgate.core.document.leaf import Kind
from nymgate.core.policy.settings import Mode
from nymgate.core.rewrite.rewriter import Change
from nymgate.core.sanitized import Sanitized

from .source import Source

_line_breaks = re.compile(r"\r\n?|\n").finditer


class Highlight(NamedTuple):
    """Offsets in the source. They are equal for a finding in or beside an attachment, whose block was rebuilt."""

    start: int
    end: int
    change: Change


class Found(Struct, gc=False):
    """A finding as it may be shown anywhere: it holds no part of the value. Offsets count code points."""

    entity_type: str
    mode: str
    rule: str
    placeholder: str | None
    line: int
    column: int
    start: int
    end: int


def highlights_in(source: Source, sanitized: Sanitized) -> list[Highlight]:
    if source.is_json and sanitized.changes:
        highlights = list(_in_json(source, sanitized))
    else:
        highlights = [Highlight(change.start, change.end, change) for change in sanitized.changes]
    return sorted(highlights, key=lambda highlight: highlight.start)


def described(text: str, highlights: list[Highlight]) -> list[Found]:
    if not highlights:
        return []
    line_starts = [0, *(found.end() for found in _line_breaks(text))]
    findings = []
    for start, end, change in highlights:
        line = bisect_right(line_starts, start)
        column = start - line_starts[line - 1] + 1
        mode, rule = change.treatment.mode, change.treatment.rule
        # A mask shows the end of its value.
        placeholder = None if mode == Mode.MASK else change.replacement
        findings.append(Found(change.entity_type, str(mode), rule, placeholder, line, column, start, end))
    return findings


def _in_json(source: Source, sanitized: Sanitized) -> Iterator[Highlight]:
    unplaced: dict[tuple[int, str | int, bool], list[Change]] = {}
    for change in sanitized.changes:
        leaf = change.leaf
        unplaced.setdefault((id(leaf.holder), leaf.slot, leaf.kind is Kind.KEY), []).append(change)
    starts: dict[int, int] = {}
    for start, end, old, new, address in source.slots(sanitized.content):
        changes = unplaced.get(address)
        if changes and changes[0].leaf.kind is Kind.NUMBER:
            yield from (Highlight(start, end, change) for change in unplaced.pop(address))
        elif changes and changes[0].leaf.text == old:
            raw = StringLiteral(source.text, start + 1, end - 1).to_raw
            yield from (
                Highlight(raw(change.start), raw(change.end), change) for change in unplaced.pop(address)
            )
        elif old != new:
            starts |= dict.fromkeys((address[0], *_containers(new)), start)
    moved_to = {id(leaf.holder): id(each.container) for each in sanitized.files for leaf in each.leaves}
    for (holder, _, _), changes in unplaced.items():
        start = starts.get(moved_to.get(holder, holder), 0)
        yield from (Highlight(start, start, change) for change in changes)


def _containers(value: Any) -> Iterator[int]:
    if isinstance(value, dict | list):
        yield id(value)
        for item in value.values() if isinstance(value, dict) else value:
            yield from _containers(item)
