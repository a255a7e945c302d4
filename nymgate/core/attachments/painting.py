"""Writes text over places in a picture. The result is a new file, which holds pixels and nothing else."""

import io
import math
import textwrap
from functools import lru_cache

from PIL import Image, ImageDraw, ImageFont

from . import pixels
from .model import Quad

_PAPER, _INK = (255, 255, 255), (0, 0, 0)
_PATCH = (255, 236, 170)
_NOTICE_SIZE = (640, 160)


def painted_over(data: bytes, patches: list[tuple[Quad, str]]) -> bytes:
    original = pixels.opened(data)
    image = pixels.flattened(original)
    for quad, _ in patches:
        ImageDraw.Draw(image).polygon(quad, _PATCH, _PATCH)
    return _written(image, patches, "JPEG" if original.format in ("JPEG", "MPO") else "PNG")


def typeset(size: tuple[int, int], patches: list[tuple[Quad, str]]) -> bytes:
    """The texts in their places on a blank page."""
    return _written(Image.new("RGB", size, _PAPER), patches, "PNG")


def sign(text: str) -> bytes:
    image = Image.new("RGB", _NOTICE_SIZE, _PAPER)
    ImageDraw.Draw(image).multiline_text((12, 12), textwrap.fill(text, 72), _INK, _font(16))
    return _written(image, [], "PNG")


def _written(image: Image.Image, patches: list[tuple[Quad, str]], file_format: str) -> bytes:
    for quad, text in patches:
        if text:
            _write(image, quad, text)
    # A copy of the pixels alone: saving would carry over a comment or a colour profile.
    bare = Image.new("RGB", image.size, None)
    bare.paste(image)
    bare.save(saved := io.BytesIO(), file_format, quality=90, compress_level=3)
    return saved.getvalue()


def _write(image: Image.Image, quad: Quad, text: str) -> None:
    """The text is squeezed where its place is too short."""
    length, height = math.dist(quad[0], quad[1]), math.dist(quad[0], quad[3])
    size = max(6, min(round(0.7 * height), 200))
    natural = _font(size).getlength(text)
    if natural > 1.5 * length:
        size = max(6, round(0.8 * size))
    font = _font(size)
    ink = Image.new("L", (max(math.ceil(font.getlength(text)) + 2, round(length), 1), max(round(height), 1)))
    ImageDraw.Draw(ink).text((1, ink.height / 2), text, 255, font, "lm")
    ink = ink.resize((max(round(length), 1), ink.height), Image.Resampling.LANCZOS)
    angle = math.degrees(math.atan2(quad[0][1] - quad[1][1], quad[1][0] - quad[0][0]))
    if abs(angle) > 0.2:
        ink = ink.rotate(angle, Image.Resampling.BICUBIC, expand=True)
    middle = [(quad[0][axis] + quad[2][axis]) / 2 for axis in (0, 1)]
    image.paste(_INK, (round(middle[0] - ink.width / 2), round(middle[1] - ink.height / 2)), ink)


@lru_cache(maxsize=64)
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """Pillow's own, so that the result is the same on every machine."""
    return ImageFont.load_default(size)
