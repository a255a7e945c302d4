"""From offsets in a picture's text to places in the picture."""

from .model import Line, Point, Quad


def stretch(quad: Quad, left: float, right: float) -> Quad:
    """The part of a line between two shares of its length."""
    top, bottom = (quad[0], quad[1]), (quad[3], quad[2])
    return _between(*top, left), _between(*top, right), _between(*bottom, right), _between(*bottom, left)


def around(line: Line, text: str, start: int, end: int) -> Quad:
    """What covers `text[start:end]` on this line. It errs towards the neighbours."""
    middles = line.middles
    first, last = max(start - line.start, 0), min(end - line.start, len(middles)) - 1

    def edge(own: int, beside: int) -> float:
        reach = 1.0 if text[line.start + beside] == " " else 0.65
        return middles[own] + reach * (middles[beside] - middles[own])

    left = edge(first, first - 1) if first > 0 else 0.0
    right = edge(last, last + 1) if last < len(middles) - 1 else 1.0
    return stretch(line.quad, left, right)


def _between(one: Point, other: Point, share: float) -> Point:
    return round(one[0] + share * (other[0] - one[0]), 1), round(one[1] + share * (other[1] - one[1]), 1)
