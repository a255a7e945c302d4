"""Helps a dialect to end a system prompt with the sanitizer's note, without parsing the prompt."""

import re

from msgspec import Raw

from nymgate.gateway.documents import encode

NO_TEXT = re.compile(rb'null|"(?: |\\[nrt])*+"')


def with_note(content: Raw | None, note: str) -> Raw | None:
    """A string or a list of parts, with the note at its end. None for anything else."""
    source = bytes(content or b"")
    if source.startswith(b'"'):
        return Raw(source[:-1] + encode(f"\n\n{note}")[1:])
    if source.startswith(b"["):
        opening = source[:-1].rstrip()
        comma = b"" if opening == b"[" else b","
        return Raw(opening + comma + encode({"type": "text", "text": note}) + b"]")
    return None
