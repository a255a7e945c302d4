"""Reads one picture: its text in reading order, and where each character stands."""

import cmath
import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from PIL.Image import Image

from . import misread, ocr, patches
from .fragments import Fragment
from .layout import arrange
from .model import ILLEGIBLE, NO_TEXT, Line, Quad, Reading

UNKNOWN_SCRIPT = "its text is too blurred, or in a script that OCR does not read"

# Below this certainty, a line is guesswork: it would mislead the model, and show a value that no detector knows.
_LEGIBLE = 0.8
# In heights of a line. What is shorter and illegible is an icon.
_SHORTEST_ILLEGIBLE = 1.2
# Between the middles of two characters, in heights of the line. Beyond it they are in different cells.
_CELL_STEP = 1.35


def read(image: Image) -> Reading:
    pixels = np.frombuffer(image.tobytes("raw", "BGR"), np.uint8).reshape(image.height, image.width, 3)
    pieces = [piece for line in ocr.read_lines(pixels) for piece in _pieces(line)]
    # Laid out along the text's own direction, so that a skewed or turned page reads like an upright one.
    turn = _turn([quad for quad, _ in pieces])
    fragments = [_fragment(line.text, quad, turn) for quad, line in pieces]
    text = arrange(fragments)

    certainties = [1.0] * len(text)
    lines = []
    for fragment, (quad, line) in zip(fragments, pieces, strict=True):
        certainties[fragment.start : fragment.start + len(line.certainties)] = line.certainties
        lines.append(Line(fragment.start, quad, [round(each, 4) for each in line.middles]))
    mostly_illegible = sum(math.dist(*line.quad[:2]) * (-1 if line.middles else 1) for line in lines) > 0
    return Reading(
        text=text,
        problem=NO_TEXT if not lines else UNKNOWN_SCRIPT if mostly_illegible else None,
        suspects=list(misread.suspects(text, certainties)),
        size=image.size,
        lines=sorted(lines, key=lambda line: line.start),
    )


def _pieces(line: ocr.ReadLine) -> Iterator[tuple[Quad, ocr.ReadLine]]:
    """Cuts a line at its wide gaps. One with ink in it is a script that the recognizer passes over."""
    one, two, three, four = ((round(x, 1), round(y, 1)) for x, y in line.corners.tolist())
    quad = (one, two, three, four)
    # One height of the line, as a share of its length.
    unit = math.dist(one, four) / math.dist(one, two)
    middles = line.middles
    printed = [index for index, letter in enumerate(line.text) if not letter.isspace()]
    if line.certainty < _LEGIBLE:
        printed = []
    gaps = [(a, b) for a, b in pairwise(printed) if middles[b] - middles[a] > _CELL_STEP * unit]
    ends = [*printed[:1], *(index for gap in gaps for index in gap), *printed[-1:]]
    position = 0.0

    def illegible(left: float, right: float) -> Iterator[tuple[Quad, ocr.ReadLine]]:
        ink = line.ink[round(left * len(line.ink)) : round(right * len(line.ink))]
        if sum(ink) >= _SHORTEST_ILLEGIBLE * unit * len(line.ink):
            yield patches.stretch(quad, left, right), ocr.ReadLine(line.corners, ILLEGIBLE, [], [])

    for first, last in zip(ends[::2], ends[1::2], strict=True):
        left = middles[first] - 0.55 * unit if middles[first] > unit else 0.0
        right = middles[last] + 0.55 * unit if middles[last] < 1 - unit else 1.0
        yield from illegible(position, left)
        kept = slice(first, last + 1)
        within = [(each - left) / (right - left) for each in middles[kept]]
        piece = ocr.ReadLine(
            line.corners,
            misread.with_letters(line.text, line.certainties)[kept],
            within,
            line.certainties[kept],
        )
        yield patches.stretch(quad, left, right), piece
        position = right
    yield from illegible(position, 1.0)


def _turn(quads: list[Quad]) -> complex:
    """What makes the rows level. Short lines hardly show a skew, so it is refined by how well they then line up."""
    if not quads:
        return 1
    corners = np.array(quads) @ np.array([1, 1j])
    along, middles = corners[:, 1] - corners[:, 0], corners.mean(axis=1)
    tolerance = 0.1 * np.median(abs(corners[:, 3] - corners[:, 0]))
    rough = cmath.phase((along * abs(along)).sum())
    turns = [cmath.exp(-1j * (rough + math.radians(each / 5))) for each in sorted(range(-5, 6), key=abs)]
    return max(turns, key=lambda turn: int((np.diff(np.sort((middles * turn).imag)) < tolerance).sum()))


def _fragment(text: str, quad: Quad, turn: complex) -> Fragment:
    top_left, top_right, bottom_right, bottom_left = (complex(*point) * turn for point in quad)
    top, bottom = (top_left + top_right).imag / 2, (bottom_left + bottom_right).imag / 2
    # A line's box has a margin. Without it, a space between two boxes would not show.
    top, bottom = sorted((top, bottom))
    left, right = sorted((top_left.real, top_right.real))
    side, edge = min(0.25 * (bottom - top), (right - left) / 4), 0.08 * (bottom - top)
    return Fragment(text, left + side, top + edge, right - side, bottom - edge)
