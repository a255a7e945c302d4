"""PPTX: each slide with its tables and charts, then its notes and comments."""

from collections.abc import Iterator

from nymgate.core.attachments.limits import Budget
from nymgate.core.attachments.model import Part

from .office import Package


def read(data: bytes, media_type: str, budget: Budget) -> Iterator[Part]:
    package = Package(data, budget)
    for number, (_, slide) in enumerate(package.listed(package.main_part, "sldId"), 1):
        budget.pages.spend(1)
        yield f"\n[Slide {number}]\n"
        yield from package.parts(slide)
        yield from package.titled("Notes", package.related(slide, "notesSlide"))
        yield from package.titled("Comments", package.related(slide, "comments"))
