"""Text of any kind: CSV, JSON, Markdown, source code. It is scanned exactly as if it had been pasted."""

import json
import re
from collections.abc import Iterator

from nymgate.core.attachments.limits import Budget
from nymgate.core.attachments.model import Part, Unreadable

_charset = re.compile(r"charset=\"?([\w-]+)").search
# No text has these in bulk. A stray one, as in a log, does no harm.
_is_binary = re.compile(r"(?:[\x00-\x07]{1,3}[^\x00-\x07]){4}|\x00{8}").search


def read(data: bytes, media_type: str, budget: Budget) -> Iterator[Part]:
    declared = _charset(media_type)
    try:
        text = data.decode(declared[1] if declared else json.detect_encoding(data))
        # A declared encoding can produce a lone surrogate, which no detector takes.
        text.encode()
    except (UnicodeError, LookupError):
        raise Unreadable("it is neither a kind of file that can be read, nor text in UTF-8") from None
    if "\0" in text and _is_binary(text):
        raise Unreadable("it is not a kind of file that can be read")
    yield text.removeprefix("\ufeff")
