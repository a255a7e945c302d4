"""One module for each kind of file. A reader yields the file's parts in reading order: text, and the files inside it.

Each is imported when its first file arrives, so that its library costs nothing until then.
"""

import mimetypes
import re
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import NamedTuple

from nymgate.core.attachments.limits import Budget
from nymgate.core.attachments.model import File, Part, Unreadable

Reader = Callable[[bytes, str, Budget], Iterator[Part]]
"""Takes the file's bytes and its media type."""


class Format(NamedTuple):
    kind: str
    module: str
    # How such a file begins, and for a ZIP file, a name that it holds.
    signature: bytes = b""
    member: bytes = b""

    @property
    def read(self) -> Reader:
        reader: Reader = import_module(f"{__name__}.{self.module}").read
        return reader


_ZIP = rb"PK\x03\x04"
PICTURE = Format(
    "a picture",
    "picture",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|II\*\0|MM\0\*|BM....\0\0\0\0|....ftypavif",
)
MAIL = Format("a mail", "mail")
TEXT = Format("text", "plain")
_SIGNED = (
    Format("a PDF", "pdf", rb"(?:\xef\xbb\xbf)?[\s\0]{0,1024}%PDF-"),
    PICTURE,
    Format("a Word document", "word", _ZIP, b"word/document"),
    Format("a workbook", "sheets", _ZIP, b"xl/workbook.xml"),
    Format("a presentation", "slides", _ZIP, b"ppt/presentation.xml"),
)
_NO_READER = {
    rb"\xd0\xcf\x11\xe0": "it is an Office file that is locked with a password, or in a format from before 2007",
    rb"\{\\rtf": "it is in RTF, which is not read",
    rb"....ftyp(?:hei[cx]|mif1)": "it is a picture in HEIC, which is not read",
    _ZIP + rb"|\x1f\x8b": "it is an archive, or a broken or unknown kind of document",
}
SOUND = "it is audio or video"
_is_sound = re.compile(
    rb"RIFF....(?:WAVE|AVI )|ID3[\x02-\x04]|OggS\0|fLaC\0|....ftyp|\x1aE\xdf\xa3", re.S
).match
_opens_with_headers = re.compile(
    rb"(?:\xef\xbb\xbf)?(?:From .*\n)?(?:[!-9;-~]+:.*\n(?:[ \t].*\n)*+){2,}+"
).match
_has_mime_header = re.compile(rb"^(?:mime-version|content-type):", re.I | re.M).search


def media_type_of(file: File) -> str:
    """As declared, or else by the file's name. Only text, which has no signature, depends on it."""
    declared = file.media_type.strip().lower()
    if declared in ("", "application/octet-stream"):
        return mimetypes.types_map.get(f".{file.name.rpartition('.')[2].lower()}", "")
    return declared


def signed_format(data: bytes) -> Format | None:
    """The format that the file's first bytes show, whatever it is called."""
    for each in _SIGNED:
        if re.match(each.signature, data, re.S) and each.member in data:
            return each
    return None


def format_of(data: bytes, media_type: str) -> Format:
    if signed := signed_format(data):
        return signed
    if not data:
        raise Unreadable("it is empty")
    for signature, cause in _NO_READER.items():
        if re.match(signature, data, re.S):
            raise Unreadable(cause)
    # Not by the media type alone: TypeScript's files go by video/mp2t.
    if _is_sound(data) or (media_type.startswith("audio/") and b"\0" in data):
        raise Unreadable(SOUND)
    if media_type == "application/pdf" or (media_type.startswith("image/") and "svg" not in media_type):
        raise Unreadable("it is broken, or not what its media type says")
    headers = _opens_with_headers(data)
    if media_type == "message/rfc822" or (headers and _has_mime_header(headers[0])):
        return MAIL
    return TEXT
