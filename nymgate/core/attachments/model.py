"""What goes into a reader, and what comes out."""

from msgspec import Struct

from nymgate.core.detect.span import Span

Point = tuple[float, float]
Quad = tuple[Point, Point, Point, Point]
"""The corners of a stretch of text, clockwise from its own top left."""

NO_TEXT = "no text was found in it"
ILLEGIBLE = "[illegible]"


class Unreadable(Exception):
    """The message names the cause as a clause, such as "it is locked with a password", and holds no content."""


class File(Struct, frozen=True, tag=True):
    # A str is base64. It stays so until it is read, which a replayed file never is.
    data: bytes | str
    media_type: str = ""
    name: str = ""


class Picture(Struct, frozen=True, tag=True):
    """What OCR reads in one go: a picture file, or a PDF of one page."""

    data: bytes
    is_pdf: bool = False
    # A scanned page, and not a picture on one.
    is_scan: bool = False


class Gap(Struct, frozen=True, tag=True):
    """Stands for a part of a file that could not be read."""

    cause: str
    # An attached file or a page, and not something like a logo.
    matters: bool = False


Part = str | File | Picture | Gap
"""Readers yield these in reading order. Strings bring their own line ends."""


class Line(Struct, array_like=True):
    """Where a stretch of a picture's text stands."""

    start: int
    quad: Quad
    # The middle of each character, from 0 at the left edge to 1 at the right. Empty if it could not be read.
    middles: list[float]

    @property
    def end(self) -> int:
        return self.start + len(self.middles)


class Reading(Struct, omit_defaults=True):
    # Such as "a PDF".
    kind: str = ""
    text: str = ""
    # Why there is no text.
    problem: str | None = None
    # The text marks their places.
    gaps: list[Gap] = []
    # Ids that a detector may miss, because OCR may have misread them.
    suspects: list[Span] = []
    # Only for a file that is one picture.
    size: tuple[int, int] | None = None
    lines: list[Line] = []
