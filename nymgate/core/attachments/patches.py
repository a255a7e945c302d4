"""From what changed in a picture's text to what must be painted, and where."""

from bisect import bisect_right
from collections.abc import Iterator

from .model import ILLEGIBLE, Line, Point, Quad, Reading

Replacement = tuple[int, int, str]
"""A stretch of the text, and what stands for it."""
Patch = tuple[Quad, str]

# In heights of the line. Narrower than this, a placeholder is hard to read.
_CHARACTER_WIDTH = 0.33


def over_findings(reading: Reading, replacements: list[Replacement]) -> list[Patch]:
    """A value that runs over several lines is named on the first. Lines that could not be read are covered too."""
    patches = [(line.quad, ILLEGIBLE) for line in reading.lines if not line.middles]
    for index, start, end, text in _by_line(reading, replacements):
        line = reading.lines[index]
        quad = _around(line, reading.text, start, end)
        patches.append((_with_room(quad, text, line, reading) if end == line.end else quad, text))
    return patches


def whole_lines(reading: Reading, replacements: list[Replacement]) -> list[Patch]:
    texts = [list(reading.text[line.start : line.end]) for line in reading.lines]
    for index, start, end, text in _by_line(reading, replacements):
        first = reading.lines[index].start
        texts[index][start - first : end - first] = [text, *[""] * (end - start - 1)]
    return [(line.quad, "".join(text) or ILLEGIBLE) for line, text in zip(reading.lines, texts, strict=True)]


def _by_line(reading: Reading, replacements: list[Replacement]) -> Iterator[tuple[int, int, int, str]]:
    ends = [line.end for line in reading.lines]
    for start, end, text in replacements:
        for index in range(bisect_right(ends, start), len(ends)):
            line = reading.lines[index]
            if line.start >= end:
                break
            if line.middles:
                yield index, max(start, line.start), min(end, line.end), text
                text = ""


def _around(line: Line, text: str, start: int, end: int) -> Quad:
    """It errs towards the neighbours."""
    middles = line.middles

    def edge(own: int, beside: int) -> float:
        reach = 1.0 if text[line.start + beside] == " " else 0.65
        return middles[own] + reach * (middles[beside] - middles[own])

    first, last = start - line.start, end - line.start - 1
    left = edge(first, first - 1) if first > 0 else 0.0
    right = edge(last, last + 1) if end < line.end else 1.0
    return stretch(line.quad, left, right)


def _with_room(quad: Quad, text: str, line: Line, reading: Reading) -> Quad:
    """A placeholder is often longer than its value. At the end of a level line, it may use the space that follows."""
    (left, top), (right, level), (_, bottom), _ = quad
    if not reading.size or right <= left or abs(level - top) > (bottom - top) / 4:
        return quad
    middle = (top + bottom) / 2
    in_the_way = (
        each.quad[0][0]
        for each in reading.lines
        if each is not line and each.quad[1][0] > right and each.quad[0][1] < middle < each.quad[3][1]
    )
    wanted = left + _CHARACTER_WIDTH * (bottom - top) * len(text)
    return stretch(quad, 0, max(1, (min(wanted, reading.size[0], *in_the_way) - left) / (right - left)))


def stretch(quad: Quad, left: float, right: float) -> Quad:
    """The part of a line between two shares of its length."""
    top, bottom = (quad[0], quad[1]), (quad[3], quad[2])
    return _between(*top, left), _between(*top, right), _between(*bottom, right), _between(*bottom, left)


def _between(one: Point, other: Point, share: float) -> Point:
    return round(one[0] + share * (other[0] - one[0]), 1), round(one[1] + share * (other[1] - one[1]), 1)
