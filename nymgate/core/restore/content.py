"""Restores a body or a stream event. Whether a value needs JSON escaping follows from its field."""

from typing import Any

import msgspec

from nymgate.core.document.dialects import TABLE, is_sealed, is_tool_call, type_of
from nymgate.core.document.table import Role

from .restorer import Restorer

_ROLES = TABLE.tool | TABLE.body | TABLE.block
_FREE_FORM_FIELDS = frozenset(key for key, role in _ROLES.items() if role in (Role.DATA, Role.SCHEMA))
_JSON_FIELDS = frozenset(key for key, role in _ROLES.items() if role is Role.JSON)
_ANSWER_FIELDS = frozenset(("content", "text", "output_text", "delta"))


def restore_content(content: Any, restorer: Restorer) -> Any:
    return _protocol(content, "", restorer, restorer.json_answer, None)


def _protocol(node: Any, field: str, restorer: Restorer, json_answer: bool, tool: str | None) -> Any:
    """`tool` is the name of the tool whose call the node is part of."""
    if isinstance(node, str):
        in_json = field in _JSON_FIELDS or (json_answer and field in _ANSWER_FIELDS)
        return restorer.restore(node, in_json=in_json, tool=tool)
    if isinstance(node, list):
        return [_protocol(item, field, restorer, json_answer, tool) for item in node]
    if not isinstance(node, dict) or is_sealed(node):
        return node
    kind = type_of(node)
    calls_tool = is_tool_call(node, field) or any(part in kind for part in TABLE.tool_input_events)
    if calls_tool:
        tool = str(node.get("name") or kind.removesuffix("_call"))
        if not restorer.types_for(tool):
            return node
    # An event holds the answer without being it. Any other typed block, and any other speaker, is not the answer.
    holds_answer = kind in TABLE.answer_types or kind.startswith(TABLE.answer_wrappers)
    json_answer = json_answer and holds_answer and node.get("role", "assistant") in TABLE.model_roles
    restored = {}
    for key, value in node.items():
        is_input = calls_tool and _ROLES.get(key) in (Role.JSON, Role.INPUT)
        if is_input and isinstance(value, dict):
            # As JSON's source, so that its types and its links are read as they are on a stream.
            source = msgspec.json.encode(value).decode()
            if (changed := restorer.restore(source, in_json=True, tool=tool)) != source:
                value = msgspec.json.decode(changed)
        elif key in _FREE_FORM_FIELDS or (is_input and not isinstance(value, str)):
            value = _free_form(value, restorer, tool)
        elif key != "logprobs":
            is_answer = json_answer and (kind in TABLE.answer_types or not isinstance(value, str))
            value = _protocol(value, key, restorer, is_answer, tool)
        restored[restorer.restore(key, in_json=False, tool=tool)] = value
    return restored


def _free_form(node: Any, restorer: Restorer, tool: str | None) -> Any:
    if isinstance(node, str):
        return restorer.restore(node, in_json=False, tool=tool)
    if isinstance(node, list):
        return [_free_form(item, restorer, tool) for item in node]
    if isinstance(node, dict):
        return {
            _free_form(key, restorer, tool): _free_form(value, restorer, tool) for key, value in node.items()
        }
    return node
