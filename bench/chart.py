"""The headline figures as one SVG, on a log scale."""

import math
from html import escape

from .report import Headline

_ROW, _TOP, _WIDTH = 26, 62, 900
_AXIS, _PIXELS_PER_TENFOLD = 540, 150


def _x(ratio: float) -> float:
    return _AXIS + math.log10(ratio) * _PIXELS_PER_TENFOLD


def draw(headlines: list[Headline]) -> str:
    bottom = _TOP + _ROW * len(headlines)
    title = "What the peer needs, as a multiple of what Nymgate needs"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {bottom + 12}" role="img" '
        'font-family="system-ui, sans-serif" font-size="13" fill="#1f2328">',
        f"<title>{title}</title>",
        '<rect width="100%" height="100%" fill="#fff"/>',
        f'<text x="12" y="24" font-size="16" font-weight="600">{title}</text>',
    ]
    for ratio in (0.3, 1, 3, 10, 30, 100):
        x, colour = _x(ratio), "#1f2328" if ratio == 1 else "#d8dee4"
        parts.append(f'<path d="M{x:.0f} {_TOP - 4}V{bottom}" stroke="{colour}"/>')
        parts.append(f'<text x="{x:.0f}" y="{_TOP - 10}" text-anchor="middle" font-size="11">{ratio}x</text>')
    for index, headline in enumerate(headlines):
        y, (left, right) = _TOP + _ROW * index, sorted((_AXIS, _x(headline.lead)))
        colour = "#1a7f64" if headline.lead >= 1 else "#c2410c"
        parts += [
            f'<text x="12" y="{y + 16}">{escape(headline.name)}</text>',
            f'<rect x="{left:.0f}" y="{y + 4}" width="{max(right - left, 2):.0f}" height="16" fill="{colour}"/>',
            f'<text x="{right + 6:.0f}" y="{y + 16}" font-weight="600">{headline.lead:.2g}x</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])
