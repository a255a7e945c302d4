"""DOCX: the body with its tables and text boxes, then headers, footers, notes and comments."""

from collections.abc import Iterator

from nymgate.core.attachments.limits import Budget
from nymgate.core.attachments.model import Part

from .office import Package


def read(data: bytes, media_type: str, budget: Budget) -> Iterator[Part]:
    package = Package(data, budget)
    body = package.main_part
    yield from package.parts(body)
    yield from package.titled("Headers and footers", package.related(body, "header", "footer"))
    yield from package.titled("Notes", package.related(body, "footnotes", "endnotes"))
    yield from package.titled("Comments", package.related(body, "comments"))
