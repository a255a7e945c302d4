"""Spans that the policy acts on: what is exempt, and how overlaps become one."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from nymgate.core.detect.terms import Terms
from nymgate.core.detect.view import normalise
from nymgate.core.document.leaf import Leaf
from nymgate.core.policy.layers import CompiledBase
from nymgate.core.policy.resolve import Treatment
from nymgate.core.policy.settings import Mode

MASK_KEEPS = 4

_MASK = Mode.MASK
_start = attrgetter("start")
_trimmed = re.compile(r"[^\W_](?:.*[^\W_])?", re.DOTALL).search


class Hit(Struct, gc=False):
    start: int
    end: int
    entity_type: str
    score: float
    # Found here by a detector, rather than known from elsewhere.
    detected: bool = True
    is_sure: bool = False


Located = list[tuple[Leaf, list[Hit]]]
"""The leaves that have hits, in the document's order."""


class Union(Struct, gc=False):
    """Overlapping hits as one finding."""

    start: int
    end: int
    entity_type: str
    score: float
    is_sure: bool
    # How many of the last characters a mask may show.
    may_show: int


class _Regions:
    def __init__(self, regions: Iterable[tuple[int, int]]) -> None:
        ordered = sorted(regions)
        self.starts = [start for start, _ in ordered]
        self.reach = list(accumulate((end for _, end in ordered), max))

    def contain(self, hit: Hit) -> bool:
        index = bisect_right(self.starts, hit.start)
        return index > 0 and self.reach[index - 1] >= hit.end


def without_exempt(
    text: str, hits: list[Hit], base: CompiledBase, placeholders: re.Pattern[str]
) -> list[Hit]:
    """Leaves alone the placeholders that are in the text already, and what the operator allows."""
    if existing := [found.span() for found in placeholders.finditer(text)]:
        regions = _Regions(existing)
        hits = [part for hit in hits for part in _outside(text, hit, regions)]
    if allowed := _occurrences(base.allowed, text):
        hits = [hit for hit in hits if not allowed.contain(hit)]
    if base.allowed_patterns:
        matching = _Regions(
            (hit.start, hit.end) for hit in hits if _fits_allowed_pattern(text[hit.start : hit.end], base)
        )
        hits = [hit for hit in hits if not matching.contain(hit)]
    return hits


def _fits_allowed_pattern(value: str, base: CompiledBase) -> bool:
    """The whole value must match, so that a loose pattern cannot spare the text around a value too."""
    plain = normalise(value).text
    return any(pattern.fullmatch(plain) for pattern in base.allowed_patterns)


def _occurrences(terms: Terms, text: str) -> _Regions | None:
    found = terms.find(text)
    return _Regions((start, end) for _, start, end in found) if found else None


def _outside(text: str, hit: Hit, regions: _Regions) -> Iterator[Hit]:
    index = bisect_right(regions.reach, hit.start)
    if index == len(regions.starts) or regions.starts[index] >= hit.end:
        yield hit
        return
    position = hit.start
    while position < hit.end:
        last = index == len(regions.starts)
        if rest := _trimmed(text, position, hit.end if last else min(regions.starts[index], hit.end)):
            yield replace(hit, start=rest.start(), end=rest.end())
        position = hit.end if last else regions.reach[index]
        index += 1


def merge(hits: list[Hit], treatments: dict[str, Treatment]) -> list[Union]:
    """Overlapping hits become their union, under the strictest mode."""
    unions = []
    group: list[Hit] = []
    end = 0
    for hit in sorted(hits, key=_start):
        if group and hit.start >= end:
            unions.append(_union(group, end, treatments))
            group = []
        group.append(hit)
        if hit.end > end:
            end = hit.end
    if group:
        unions.append(_union(group, end, treatments))
    return unions


def _union(group: list[Hit], end: int, treatments: dict[str, Treatment]) -> Union:
    start, best, is_sure = group[0].start, group[0], False
    best_rank = None
    for hit in group:
        is_sure |= hit.is_sure
        length = hit.end - hit.start
        # A name inside an address must not name the whole. In a tie the first wins, so later turns change nothing.
        rank = treatments[hit.entity_type].mode, 2 * length > end - start, hit.detected, hit.score, length
        if best_rank is None or rank > best_rank:
            best, best_rank = hit, rank
    entity_type, score = best.entity_type, best.score
    if treatments[entity_type].mode is not _MASK:
        return Union(start, end, entity_type, score, is_sure, 0)
    # The last four characters of a short value are most of it.
    hidden = (hit.end - MASK_KEEPS if hit.end - hit.start >= 2 * MASK_KEEPS else hit.end for hit in group)
    return Union(start, end, entity_type, score, is_sure, end - max(hidden))
