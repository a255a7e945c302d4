"""Decodes a picture to what a person sees of it."""

import io

from PIL import Image, ImageOps, ImageStat

from .limits import MAX_PIXELS, OverLimit

# Pillow knows many more, and runs Ghostscript for one of them.
_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "TIFF", "BMP", "AVIF")


def opened(data: bytes) -> Image.Image:
    """Reads no more than the header."""
    try:
        image = Image.open(io.BytesIO(data), formats=_FORMATS)
    except Image.DecompressionBombError:
        raise OverLimit(MAX_PIXELS, "pixels in one picture") from None
    check_size(image)
    return image


def check_size(image: Image.Image) -> None:
    if image.width * image.height > MAX_PIXELS:
        raise OverLimit(MAX_PIXELS, "pixels in one picture")


def flattened(image: Image.Image) -> Image.Image:
    """Upright, in RGB, and with nothing left under transparent pixels or in metadata."""
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I"):
        # Converting would clip 16 bits of grey to white.
        image = image.convert("I").point(lambda value: value / 256).convert("L")
    if image.has_transparency_data:
        image = image.convert("RGBA")
        alpha = image.getchannel("A")
        seen = ImageStat.Stat(image.convert("L"), alpha)
        # Light text on nothing was made for a dark page.
        is_light = 0 < seen.count[0] < image.width * image.height / 2 and seen.mean[0] > 160
        flat = Image.new("RGB", image.size, "black" if is_light else "white")
        flat.paste(image, mask=alpha)
    else:
        flat = image if image.mode == "RGB" else image.convert("RGB")
    flat.info = {}
    return flat
