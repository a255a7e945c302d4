"""The JSON Schemas that a request gives the model to write by: a tool's input, or the format of the answer."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from .table import Json, at

ALTERNATIVES = ("anyOf", "any_of", "oneOf", "allOf")
_ONE_SCHEMA = ("items", "additionalProperties", "prefixItems", *ALTERNATIVES)
_NAMED_SCHEMAS = ("properties", "patternProperties", "$defs", "defs", "definitions")
_FORCING = ("required", "any", "tool", "function", "validated")


class Schema(NamedTuple):
    root: Json
    # None for the format of the answer.
    tool: str | None
    # The provider lets the model write nothing else.
    is_strict: bool


def schema_in(definition: Json, key: str, field: str) -> Schema | None:
    """`definition` is a tool or a format, and stands under `field`. None for what a tool returns."""
    root, name = definition[key], definition.get("name")
    if not isinstance(root, dict):
        return None
    if not key.startswith(("parameters", "input")):
        return None if field == "tools" or "function" in field else Schema(root, None, True)
    # In the Responses API, where a function stands directly in the list of tools, it is strict by default.
    by_default = definition.get("type") == "function"
    strict = definition.get("strict")
    return (
        Schema(root, name, by_default if strict is None else bool(strict)) if isinstance(name, str) else None
    )


def forces_a_call(body: Any) -> bool:
    """Many providers then hold the model to a tool's schema, strict or not."""
    choice = at(body, "tool_choice")
    modes = (
        choice,
        at(choice, "type"),
        at(choice, "mode"),
        at(body, "toolConfig", "functionCallingConfig", "mode"),
        at(body, "tool_config", "function_calling_config", "mode"),
    )
    return bool(at(body, "function_call", "name")) or any(
        isinstance(mode, str) and mode.lower() in _FORCING for mode in modes
    )


def types_of(node: Json) -> set[str]:
    """In lower case: Gemini writes them in capitals."""
    return {name.lower() for name in listed(node.get("type")) if isinstance(name, str)}


def asks_for_a_form(node: Json) -> bool:
    """Whether a restored value may have to be written differently to fit."""
    return "pattern" in node or node.get("format") == "date" or bool(types_of(node) & {"integer", "number"})


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def nodes_of(node: Any) -> Iterator[Json]:
    """A schema and all that it holds, the inner ones first."""
    if isinstance(node, dict):
        for key, value in node.items():
            if key in _ONE_SCHEMA:
                for inner in listed(value):
                    yield from nodes_of(inner)
            elif key in _NAMED_SCHEMAS and isinstance(value, dict):
                for inner in value.values():
                    yield from nodes_of(inner)
        yield node


def outline_of(node: Any, numeric: set[int], closed: set[int]) -> Any:
    """Only the structure, types, formats and patterns.

    The nodes whose `id` is in `numeric` are given the type of number. Those in `closed` take no hidden value.
    """
    if isinstance(node, list):
        return [outline_of(each, numeric, closed) for each in node]
    if not isinstance(node, dict) or id(node) in closed:
        return None
    outline = {"type": "number"} if id(node) in numeric else {}
    for key, value in node.items():
        if key in ("type", "format", "pattern", "$ref", "ref"):
            outline[key] = value
        elif key in _ONE_SCHEMA:
            outline[key] = outline_of(value, numeric, closed)
        elif key in _NAMED_SCHEMAS and isinstance(value, dict):
            outline[key] = {name: outline_of(inner, numeric, closed) for name, inner in value.items()}  # type: ignore[assignment]
    return outline
