"""Puts a slide's text boxes into rows, so that a label stays beside its value whichever was drawn first."""

from typing import NamedTuple
from xml.etree.ElementTree import Element


class _Box(NamedTuple):
    shape: Element
    left: float
    middle: float
    height: float


def in_rows(shapes: Element) -> list[list[Element]]:
    """In the order drawn, except that boxes of one paragraph join the first that is level with them."""
    rows: list[list[_Box]] = []
    for box in sorted(filter(None, map(_box, shapes)), key=lambda each: each.middle):
        first = rows[-1][0] if rows else None
        if first and box.middle - first.middle < min(box.height, first.height) / 3:
            rows[-1].append(box)
        else:
            rows.append([box])
    row_of: dict[Element, list[Element]] = {}
    for row in rows:
        from_left = [box.shape for box in sorted(row, key=lambda each: each.left)]
        row_of |= dict.fromkeys(from_left, from_left)
    drawn = (row_of.get(shape, [shape]) for shape in shapes)
    return list({row[0]: row for row in drawn}.values())


def _box(shape: Element) -> _Box | None:
    corner, size = shape.find("{*}spPr/{*}xfrm/{*}off"), shape.find("{*}spPr/{*}xfrm/{*}ext")
    paragraphs = sum(each.find(".//{*}t") is not None for each in shape.iterfind("{*}txBody/{*}p"))
    if corner is None or size is None or paragraphs != 1:
        return None
    height = float(size.attrib["cy"])
    return _Box(shape, float(corner.attrib["x"]), float(corner.attrib["y"]) + height / 2, height)
