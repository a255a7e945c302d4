"""Helps a dialect to find the names under which a provider holds earlier turns."""

import msgspec

from nymgate.contract.errors import ViolationError
from nymgate.gateway.documents import parse_fields, value_of
from nymgate.gateway.json_values import Json, objects, part

# Every request that asks for a summary or replays one, and every answer with one, has these bytes.
SUMMARY_CLUE = b'"compact'
# Every event that announces an item has these.
ITEM_CLUE = b'"item"'
# Clients may drop a summary's id, but must replay the others.
_SUMMARY_NAMES = ("signature", "encrypted_content", "id")


class Named(msgspec.Struct):
    id: str | None = None


def id_in(data: bytes, wrapper: str) -> str | None:
    """The id of an answer, or of the one that a stream's first event holds under `wrapper`."""
    try:
        fields = parse_fields(data)
    except ViolationError:
        return None
    wrapped = value_of(fields, wrapper, Named)
    return wrapped.id if wrapped else value_of(fields, "id", str)


def summary_names(data: bytes | msgspec.Raw, *, listed_in: str, streamed_in: tuple[str, ...]) -> list[str]:
    """Names for the sealed summaries in an answer or an event. They still hold the earlier placeholders."""
    try:
        holder = msgspec.json.decode(data, type=Json)
    except (ValueError, RecursionError):
        return []
    blocks = objects(holder.get(listed_in)) + [part(holder, key) for key in streamed_in]
    summaries = (block for block in blocks if block.get("type") in ("compaction", "compaction_delta"))
    return [
        name for block in summaries for key in _SUMMARY_NAMES if type(name := block.get(key)) is str and name
    ]
