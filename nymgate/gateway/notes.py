"""Puts the sanitizer's note at the end of each dialect's system prompt. Malformed prompts are left alone."""

import re

from msgspec import Raw

from .documents import Fields, encode, raw, value_of

_NO_TEXT = re.compile(rb'null|"(?: |\\[nrt])*+"')


def add_to_chat(fields: Fields, note: str) -> None:
    messages = value_of(fields, "messages", list[Fields])
    if not messages:
        return
    # A system message that joins later would move the note, and with it the prefix that providers cache.
    for message in messages:
        role = value_of(message, "role", str)
        if role == "assistant":
            break
        if role in ("system", "developer") and (content := _extended(message.get("content"), note)):
            message["content"] = content
            fields["messages"] = raw(messages)
            return
    fields["messages"] = raw([{"role": "system", "content": note}, *messages])


def add_to_responses(fields: Fields, note: str) -> None:
    instructions = bytes(fields.get("instructions", b"null"))
    if _NO_TEXT.fullmatch(instructions):
        fields["instructions"] = raw(note)
    elif instructions.startswith(b'"') and (extended := _extended(Raw(instructions), note)):
        fields["instructions"] = extended


def add_to_messages(fields: Fields, note: str) -> None:
    """As a block of its own, so that blocks with `cache_control` stay as they are."""
    system = bytes(fields.get("system", b"null"))
    # Anthropic rejects a blank text block.
    if _NO_TEXT.fullmatch(system):
        system = b"[]"
    elif system.startswith(b'"'):
        system = encode([{"type": "text", "text": Raw(system)}])
    if extended := _extended(Raw(system), note):
        fields["system"] = extended


def _extended(content: Raw | None, note: str) -> Raw | None:
    """A string or a list of parts, with the note at its end."""
    source = bytes(content or b"")
    if source.startswith(b'"'):
        return Raw(source[:-1] + encode(f"\n\n{note}")[1:])
    if source.startswith(b"["):
        opening = source[:-1].rstrip()
        comma = b"" if opening == b"[" else b","
        return Raw(opening + comma + encode({"type": "text", "text": note}) + b"]")
    return None
