"""Text of any kind: CSV, JSON, Markdown, source code. It is scanned exactly as if it had been pasted."""

import json
import re
from collections.abc import Iterator

from nymgate.core.attachments.limits import Budget
from nymgate.core.attachments.model import Part, Unreadable

_charset = re.compile(r"charset=\"?([\w-]+)").search
_has_wide_characters = re.compile(r"(?:[\x00-\x07]{1,3}[^\x00-\x07]){4}").search


def is_binary(text: str) -> bool:
    """UTF-16 without a BOM is valid UTF-8 in which nothing would be found. A stray NUL, as in a log, does no harm."""
    return "\0" in text and bool(_has_wide_characters(text))


def read(data: bytes, media_type: str, budget: Budget) -> Iterator[Part]:
    declared = _charset(media_type)
    try:
        text = data.decode(declared[1] if declared else json.detect_encoding(data))
        # A declared encoding can produce a lone surrogate, which no detector takes.
        text.encode()
    except (UnicodeError, LookupError):
        raise Unreadable("it is neither a kind of file that can be read, nor text in UTF-8") from None
    if is_binary(text):
        raise Unreadable("it is not a kind of file that can be read")
    yield text.removeprefix("\ufeff")
