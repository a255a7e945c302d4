"""A picture file. It is only measured here: OCR is a task of its own."""

import io
from collections.abc import Iterator

from PIL import ImageSequence

from nymgate.core.attachments import pixels
from nymgate.core.attachments.limits import Budget
from nymgate.core.attachments.model import Part, Picture


def read(data: bytes, media_type: str, budget: Budget) -> Iterator[Part]:
    image = pixels.opened(data)
    # Of an animation, providers look at the first frame alone. A TIFF's frames are the pages of a scan or a fax.
    if image.format != "TIFF" or not getattr(image, "is_animated", False):
        yield Picture(data)
        return
    for number, frame in enumerate(ImageSequence.Iterator(image), 1):
        pixels.check_size(frame)
        page = io.BytesIO()
        pixels.flattened(frame).save(page, "PNG", compress_level=1)
        budget.unpacked.spend(page.tell())
        yield f"\n[Page {number}]\n"
        yield Picture(page.getvalue(), is_scan=True)
