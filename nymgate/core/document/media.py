"""Recognises media, which no detector can read, and says what stands in its place."""

import re
from typing import Any

from .dialects import type_of

NOTICE = (
    "[An attachment was withheld because it cannot be scanned for personal data. "
    "The gateway's operator can change this with policy.unscreened_media.]"
)
# One grey pixel, for the field that takes nothing but an image.
_BLANK_IMAGE = (
    "data:image/png;base64,"
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR42mNoAAAAggCB2kUIOwAAAABJRU5ErkJggg=="
)
_PAYLOAD_FIELDS = frozenset(
    ("image_url", "audio_url", "video_url", "file_url", "file_data", "b64_json", "image")
)
PAYLOADS = _PAYLOAD_FIELDS | {"data", "result", "url"}
_HINTS = PAYLOADS | {"source", "file", "input_audio"}

is_data_url = re.compile(r"data:[\w.+/-]*(?:;[\w=.-]+)*;base64,[\w+/=\s-]*\Z").match


def stand_in(block: dict[str, Any], field: str, *, in_list: bool) -> dict[str, Any] | None:
    """What replaces a block of media, or None for any other. A file id is not media: the provider has the file."""
    if _HINTS.isdisjoint(block) or not _holds_media(block, field):
        return None
    kind = type_of(block)
    if kind == "image_generation_call":
        return block | {"result": None}
    if kind == "computer_screenshot":
        return {"type": kind, "image_url": _BLANK_IMAGE}
    if kind == "document" and not in_list:
        # The result of a web fetch takes nothing but a document.
        return block | {"source": {"type": "text", "media_type": "text/plain", "data": NOTICE}}
    if field == "audio":
        return {key: value for key, value in block.items() if key != "data"}
    if field == "documents":
        return {"text": f"{block['text']}\n{NOTICE}" if block.get("text") else NOTICE}
    responses_part = kind.startswith("input_") and "input_audio" not in block
    kept = {"cache_control": block["cache_control"]} if "cache_control" in block else {}
    return {"type": "input_text" if responses_part else "text", "text": NOTICE, **kept}


def _holds_media(block: dict[str, Any], field: str) -> bool:
    kind = type_of(block)
    if field == "documents":
        return "image" in block and block.keys() <= {"image", "text"}
    if "role" in block:
        return False
    if kind == "image_generation_call":
        return bool(block.get("result"))
    source, file = block.get("source"), block.get("file")
    return bool(
        any(block.get(key) for key in _PAYLOAD_FIELDS)
        or block.get("input_audio")
        or (isinstance(file, dict) and file.get("file_data"))
        or (isinstance(source, dict) and type_of(source) in ("base64", "url"))
        or (block.get("data") and (kind in ("image", "audio", "base64") or field == "audio"))
    )
