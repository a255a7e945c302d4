"""Restores a body or a stream event. Whether a value needs JSON escaping follows from its field."""

from typing import Any

from nymgate.core.document.fields import is_signed, is_tool_call, type_of

from .restorer import Restorer

_FREE_FORM_FIELDS = frozenset(("metadata", "env", "attributes", "parameters", "input_schema", "schema"))
_JSON_FIELDS = frozenset(("arguments", "partial_json"))
_ANSWER_FIELDS = frozenset(("content", "text", "output_text", "delta"))
_ANSWER_TYPES = frozenset(
    (
        "",
        "message",
        "text",
        "text_delta",
        "output_text",
        "response.output_text.delta",
        "response.output_text.done",
    )
)
_TOOL_EVENTS = ("_call_arguments.", "_call_input.", "_call_code.", "_call_command.", "input_json_delta")


def restore_content(content: Any, restorer: Restorer) -> Any:
    return _protocol(content, "", restorer, restorer.json_answer)


def _protocol(node: Any, field: str, restorer: Restorer, json_answer: bool) -> Any:
    if isinstance(node, str):
        return restorer.restore(
            node, in_json=field in _JSON_FIELDS or (json_answer and field in _ANSWER_FIELDS)
        )
    if isinstance(node, list):
        return [_protocol(item, field, restorer, json_answer) for item in node]
    if not isinstance(node, dict) or is_signed(node):
        return node
    kind = type_of(node)
    calls_tool = is_tool_call(node, field) or any(part in kind for part in _TOOL_EVENTS)
    if calls_tool and not restorer.restores_tool(str(node.get("name") or kind.removesuffix("_call"))):
        return node
    # An event holds the answer without being it. Any other typed block, and any other speaker, is not the answer.
    holds_answer = kind in _ANSWER_TYPES or kind.startswith(("response.", "content_block_", "message_"))
    json_answer = json_answer and holds_answer and node.get("role", "assistant") == "assistant"
    restored = {}
    for key, value in node.items():
        if key in _FREE_FORM_FIELDS or (
            calls_tool and key in ("input", "arguments") and not isinstance(value, str)
        ):
            value = _free_form(value, restorer)
        elif key != "logprobs":
            is_answer = json_answer and (kind in _ANSWER_TYPES or not isinstance(value, str))
            value = _protocol(value, key, restorer, is_answer)
        restored[restorer.restore(key, in_json=False)] = value
    return restored


def _free_form(node: Any, restorer: Restorer) -> Any:
    if isinstance(node, str):
        return restorer.restore(node, in_json=False)
    if isinstance(node, list):
        return [_free_form(item, restorer) for item in node]
    if isinstance(node, dict):
        return {_free_form(key, restorer): _free_form(value, restorer) for key, value in node.items()}
    return node
