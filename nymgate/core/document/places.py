"""The form in which a dialect says where its blocks keep attachments, and what may stand in for one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Writer = Callable[[dict[str, Any], str], Any]
"""From the block and a text to what replaces the block."""

REMOVED: Any = object()
MASK = "it is a mask"
_CACHE_MARKS = ("cache_control", "prompt_cache_breakpoint")


def text_part(kind: str) -> Writer:
    return lambda block, text: (
        {"type": kind, "text": text} | {k: block[k] for k in _CACHE_MARKS if k in block}
    )


TEXT_PART = text_part("text")


def removed(block: dict[str, Any], text: str) -> Any:
    return REMOVED


def text_itself(block: dict[str, Any], text: str) -> str:
    return text


@dataclass(frozen=True)
class Place:
    """Paths are keys with dots between them. Of the places that fit a block, the most particular one counts."""

    # The path to the file, which is base64, a data URL or a link.
    data: str
    # What the file's text goes into. None where the API takes no text.
    text: Writer | None
    # The same for a notice in a list of blocks, and for either in a tool's result, where they differ.
    notice: Writer | None = None
    returned: Writer | None = None
    # The paths to the file's media type and its name. Each may list several, with spaces between them.
    media_type: str = ""
    name: str = ""

    # The block must have one of these types, stand under one of these keys, and pass this test.
    types: tuple[str, ...] = ()
    under: tuple[str, ...] = ()
    only_if: Callable[[dict[str, Any]], object] | None = None
    # Its keys are so distinctive that it counts in free-form data too.
    anywhere: bool = False

    # Why the file is never read.
    cause: str | None = None
    # A link here is one that the provider gave, so it goes back as it is.
    is_providers_link: bool = False
    # Only a picture is valid here, so text is drawn into one.
    takes_only_pictures: bool = False
