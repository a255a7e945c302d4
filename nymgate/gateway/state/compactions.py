"""Names for the sealed summaries that stand in for earlier turns, and that still hold their placeholders."""

import msgspec

from nymgate.gateway.documents import Fields, value_of
from nymgate.gateway.streams.frames import Json, objects, part

# Every request that asks for a summary or replays one, and every answer with one, has these bytes.
CLUE = b'"compact'
# Clients may drop the id, but must replay the others.
_NAMES = ("signature", "encrypted_content", "id")


class _Item(msgspec.Struct):
    type: str | None = None
    id: str | None = None
    encrypted_content: str | None = None


def in_answer(data: bytes | msgspec.Raw) -> list[str]:
    """`data` is a response, a message or one event."""
    try:
        holder = msgspec.json.decode(data, type=Json)
    except (ValueError, RecursionError):
        return []
    blocks = objects(holder.get("output")) + objects(holder.get("content"))
    blocks += [part(holder, key) for key in ("item", "content_block", "delta")]
    summaries = (block for block in blocks if block.get("type") in ("compaction", "compaction_delta"))
    return [name for block in summaries for key in _NAMES if type(name := block.get(key)) is str and name]


def opening_messages(fields: Fields) -> str | None:
    """Only a summary that comes first: after any other, the turns that it stands for are still in the request."""
    messages = value_of(fields, "messages", list[msgspec.Raw])
    return next(iter(in_answer(messages[0])), None) if messages else None


def among_items(fields: Fields) -> str | None:
    """The last summary, or else the last reference to an item that the provider holds."""
    items = value_of(fields, "input", list[_Item]) or []
    for kind in ("compaction", "item_reference"):
        for item in reversed(items):
            if item.type == kind:
                return item.encrypted_content or item.id or "unnamed"
    return None
