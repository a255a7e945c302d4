"""Helps a dialect to end a system prompt with the sanitizer's note, without parsing the prompt."""

import re

from msgspec import Raw

from nymgate.gateway.documents import Fields, encode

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


def add_as_first_turn(fields: Fields, name: str, note: str) -> None:
    """For a model whose own system prompt applies only to a request without one."""
    turns = bytes(fields.get(name, b""))
    if turns.startswith(b'"'):
        turns = encode([{"role": "user", "content": Raw(turns)}])
    if turns.startswith(b"[") and (rest := turns[1:].lstrip()) != b"]":
        fields[name] = Raw(b"[%b,%b" % (encode({"role": "user", "content": note}), rest))
