"""What a request's settings mean for its placeholders. The envelope names no endpoint, so the body must tell."""

from typing import Any, NamedTuple

from .dialects import TABLE
from .table import at

_JSON_FORMATS = ("json_object", "json_schema", "application/json")
_STATEFUL_ITEMS = ("item_reference", "reasoning", "compaction")


class Traits(NamedTuple):
    provider_keeps_history: bool = False
    needs_stable_placeholders: bool = False
    json_answer: bool = False
    reasons: bool = False
    has_tools: bool = False
    is_embedding: bool = False
    # The provider may put earlier turns before this one, which the body does not show.
    may_continue: bool = False
    # Other requests may be adding to the same history at this moment.
    shares_history: bool = False


def traits_of(body: Any) -> Traits:
    if not isinstance(body, dict):
        return Traits()
    # Responses are stored unless the caller says otherwise. Embeddings look the same, but for the model.
    stored = ("input" in body or isinstance(body.get("prompt"), dict)) and body.get("store") is not False
    state = any(body.get(field) for field in TABLE.state_keys) or _may_compact(body)
    reasoning = any(_is_enabled(body.get(field)) for field in TABLE.reasoning_keys)
    items = body.get("input")
    replays = any(at(item, "type") in _STATEFUL_ITEMS for item in _items(items))
    updates = (item for item in _items(items) if at(item, "type") == "configuration_update")
    # A format that is set in mid-conversation replaces the body's.
    latest = body | next(({"text": item["text"]} for item in reversed([*updates]) if item.get("text")), {})
    formats = [at(latest, *path) for path in TABLE.format_paths]
    embeds = "input" in body and "model" in body and _is_embedding(body)
    embeds = embeds or any(test(body) for test in TABLE.embedding_tests)
    return Traits(
        provider_keeps_history=state or (stored and not embeds),
        needs_stable_placeholders=stored or state or reasoning or replays,
        json_answer=any(each in _JSON_FORMATS for each in formats),
        reasons=reasoning,
        has_tools=bool(body.get("tools")),
        is_embedding=embeds,
        may_continue=state or any(map(_is_reference, _items(items))),
        shares_history=bool(body.get("conversation")),
    )


def _is_embedding(body: dict[str, Any]) -> bool:
    return "embed" in str(body["model"]).lower() or "encoding_format" in body or "dimensions" in body


def _is_reference(item: Any) -> bool:
    return at(item, "type") == "item_reference" or (isinstance(item, dict) and item.keys() == {"id"})


def _may_compact(body: dict[str, Any]) -> bool:
    """A sealed summary outlives the turns that it replaces, and keeps their placeholders."""
    management = body.get("context_management")
    lists = (management, at(management, "edits"), body.get("input"))
    kinds = (at(item, "type") for items in lists for item in _items(items))
    return body.get("compaction") is not None or any(str(kind).startswith("compact") for kind in kinds)


def _is_enabled(setting: Any) -> bool:
    return bool(setting) and setting != "none" and at(setting, "type") != "disabled"


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
