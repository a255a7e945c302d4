"""The headline figures as one SVG: how far each is from its target, on a log scale."""

import math
from html import escape

from .report import Goal

_ROW, _TOP, _WIDTH = 26, 58, 900
_AXIS, _PIXELS_PER_DOUBLING, _MOST_DOUBLINGS = 560, 60, 2
_REACH = _PIXELS_PER_DOUBLING * _MOST_DOUBLINGS
_MET, _MISSED = "#1a7f64", "#c2410c"


def draw(goals: list[Goal]) -> str:
    bottom = _TOP + _ROW * len(goals)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {bottom + 12}" role="img" '
        'font-family="system-ui, sans-serif" font-size="13" fill="#1f2328">',
        "<title>Nymgate's speed against its targets</title>",
        '<rect width="100%" height="100%" fill="#fff"/>',
        '<text x="12" y="24" font-size="16" font-weight="600">Measured against the target</text>',
    ]
    for doublings, label in {-2: "4x short", -1: "2x", 0: "target", 1: "2x", 2: "4x better"}.items():
        x = _AXIS + doublings * _PIXELS_PER_DOUBLING
        colour = "#d8dee4" if doublings else "#1f2328"
        parts.append(f'<path d="M{x} {_TOP - 4}V{bottom}" stroke="{colour}"/>')
        parts.append(f'<text x="{x}" y="{_TOP - 10}" text-anchor="middle" font-size="11">{label}</text>')
    for index, goal in enumerate(goals):
        y = _TOP + _ROW * index
        length = max(-_REACH, min(_REACH, math.log2(goal.margin) * _PIXELS_PER_DOUBLING))
        colour = _MET if goal.margin >= 1 else _MISSED
        parts += [
            f'<text x="12" y="{y + 16}">{escape(goal.headline)}</text>',
            f'<rect x="{_AXIS + min(length, 0):.0f}" y="{y + 4}" width="{max(abs(length), 2):.0f}" '
            f'height="16" fill="{colour}"/>',
            f'<text x="{_AXIS + _REACH + 24}" y="{y + 16}" font-weight="600" fill="{colour}">{goal.figure}</text>',
            f'<text x="{_AXIS + _REACH + 100}" y="{y + 16}">target {goal.target}</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])
