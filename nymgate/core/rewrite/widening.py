"""Widens a request's schemas, so that a placeholder fits wherever its value would.

A field that wants a number, a pattern or a format gets a second alternative: a string that holds a placeholder. The
first is the field as the caller wrote it, so any other value is checked as before. Schemas belong to the prefix that
providers cache, so one is widened only if the provider enforces it and a hidden value could go there. The alternative
names no placeholder, so that further values change nothing.
"""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from nymgate.core.document.leaf import Kind
from nymgate.core.document.schemas import (
    Schema,
    asks_for_a_form,
    forces_a_call,
    listed,
    nodes_of,
    outline_of,
    types_of,
)
from nymgate.core.document.table import Json
from nymgate.core.document.walk import Document
from nymgate.core.placeholders.mapping import Entry, Outline
from nymgate.core.placeholders.shapes import CODE_LENGTH, is_numeric
from nymgate.core.policy.resolve import EffectivePolicy
from nymgate.core.policy.settings import Mode

from .rewriter import Change

_NUMBERS = {"integer", "number"}
_ANNOTATIONS = ("title", "description", "default", "examples", "$defs", "definitions")
_TIME_FORMATS = ("date", "date-time", "time", "duration")
# No hidden number is smaller.
_SMALLEST_NUMBER = 100
# Within these lengths, any placeholder fits.
_SHORTEST, _LONGEST = 12, 100

_KEYED = rf"<[A-Z0-9_]+_[A-Z2-7]{{{CODE_LENGTH}}}>"
# Providers take only the simplest patterns: no lookaround, and no shorthand classes.
_ALONE = rf"^{_KEYED}('{_KEYED})*$"
_WITHIN = rf'^([A-Za-z]+[-_:][^<"]*|[+])?({_KEYED}[^<"]*)+$'
_ANY_REPLACEMENT = '^[<#*][^"]*$'
_names_a_time = re.compile("DATE|EXPIRY").search


class _Hidden(NamedTuple):
    """What kinds of value the request hides."""

    anything: bool
    number: bool
    time: bool


def widen_schemas(
    document: Document,
    changes: list[Change],
    inherited: list[Entry],
    policy: EffectivePolicy,
    *,
    reasons: bool,
) -> list[Outline]:
    """Call it after rewriting. Returns what restoring needs to give each value the form that the caller asked for."""
    if not document.schemas or all(each.mode <= Mode.OBSERVE for each in policy.treatments.values()):
        return []
    changes = [change for change in changes if change.replacement is not None]
    hidden = to_fit = _kinds(changes, inherited)
    if reasons:
        # A signed block may follow, and no schema can change after that.
        to_fit = _Hidden(True, True, True) if _may_be_signed(document.content) else hidden
    elif document.turns.signed:
        sent_before = set(document.leaves[: document.turns.signed[0]])
        to_fit = _kinds([change for change in changes if change.leaf in sent_before], [])
    if not (hidden.anything or to_fit.anything):
        return []
    is_forced = forces_a_call(document.content)
    widener = _Widener(changes, to_fit, only_keyed=_has_only_keyed_placeholders(policy))
    enforced = [is_forced or schema.is_strict for schema in document.schemas]
    outlines = (
        widener.outlines(document.schemas)
        if hidden.number or hidden.time or (hidden.anything and any(enforced))
        else []
    )
    for schema, is_enforced in zip(document.schemas, enforced, strict=True):
        widener.widen(schema.root, is_enforced=is_enforced)
    return outlines


class _Widener:
    def __init__(self, changes: list[Change], hidden: _Hidden, *, only_keyed: bool) -> None:
        self._hidden, self._only_keyed = hidden, only_keyed
        self._changed = {(id(change.leaf.holder), change.leaf.slot): change.leaf.kind for change in changes}

    def outlines(self, schemas: list[Schema]) -> list[Outline]:
        nodes = [node for schema in schemas for node in nodes_of(schema.root)]
        numeric = {id(node) for node in nodes if Kind.NUMBER in self._hidden_choices(node).values()}
        if not numeric and not any(map(asks_for_a_form, nodes)):
            return []
        closed = {
            id(node)
            for node in nodes
            if ("enum" in node or "const" in node) and not self._hidden_choices(node)
        }
        return [Outline(schema.tool, outline_of(schema.root, numeric, closed) or {}) for schema in schemas]

    def widen(self, root: Json, *, is_enforced: bool) -> None:
        widened: set[int] = set()
        for node in list(nodes_of(root)):
            if sum(id(each) in widened for each in listed(node.get("oneOf"))) > 1 and "anyOf" not in node:
                # A placeholder would fit them all.
                node["anyOf"] = node.pop("oneOf")
            if "enum" in node or "const" in node:
                self._widen_choices(node)
            elif is_enforced and node is not root and (pattern := self._pattern_for(node)):
                _split(node, {"pattern": pattern if self._only_keyed else _ANY_REPLACEMENT})
                widened.add(id(node))

    def _widen_choices(self, node: Json) -> None:
        hidden = self._hidden_choices(node)
        takes_any_string = types_of(node) in ({"string"}, set()) and not _restricts_strings(node)
        if not hidden or takes_any_string:
            return
        choices = [node.pop("const")] if "const" in node else node["enum"]
        node["enum"] = [choice for index, choice in enumerate(choices) if index not in hidden]
        _split(node, {"enum": [choices[index] for index in hidden]}, keeps_first=bool(node["enum"]))

    def _hidden_choices(self, node: Json) -> dict[int, Kind]:
        """By their place in the `enum`. A `const` is an `enum` of one."""
        choices = node.get("enum")
        if "const" in node:
            places: list[tuple[int, Any]] = [(id(node), "const")]
        else:
            places = (
                [(id(choices), index) for index in range(len(choices))] if isinstance(choices, list) else []
            )
        return {index: self._changed[place] for index, place in enumerate(places) if place in self._changed}

    def _pattern_for(self, node: Json) -> str | None:
        """None if the field can stay as it is."""
        types, hidden = types_of(node), self._hidden
        if "string" not in types:
            largest = node.get("maximum", node.get("exclusiveMaximum"))
            is_small = isinstance(largest, int | float) and largest <= _SMALLEST_NUMBER
            return _ALONE if hidden.number and types & _NUMBERS and not is_small else None
        if not _restricts_strings(node) or not (
            hidden.time if node.get("format") in _TIME_FORMATS else hidden.anything
        ):
            return None
        return _ALONE if "pattern" not in node and node.get("format") == "email" else _WITHIN


def _restricts_strings(node: Json) -> bool:
    shortest, longest = node.get("minLength"), node.get("maxLength")
    return (
        "pattern" in node
        or node.get("format") not in (None, "enum")
        or (isinstance(shortest, int) and shortest > _SHORTEST)
        or (isinstance(longest, int) and longest < _LONGEST)
    )


def _split(node: Json, for_placeholders: Json, *, keeps_first: bool = True) -> None:
    """Makes the node a choice between itself and a string with the given keywords."""
    in_capitals = str(node.get("type")).isupper()
    second = {"type": "STRING" if in_capitals else "string", **for_placeholders}
    first = {key: node.pop(key) for key in list(node) if key not in _ANNOTATIONS}
    node.update({"anyOf": [first, second]} if keeps_first else second)


def _kinds(changes: Iterable[Change], inherited: Iterable[Entry]) -> _Hidden:
    values = {(each.leaf.text[each.start : each.end], each.entity_type) for each in changes}
    values.update((entry.value, entry.entity_type) for entry in inherited)
    return _Hidden(
        bool(values),
        any(is_numeric(value) for value, _ in values),
        any(map(_names_a_time, {entity_type for _, entity_type in values})),
    )


def _may_be_signed(body: Any) -> bool:
    """Only Anthropic's signatures cover the tools. Its API asks for them by `thinking`, and others by `reasoning`."""
    return "messages" in body and ("thinking" in body or "reasoning" in body)


def _has_only_keyed_placeholders(policy: EffectivePolicy) -> bool:
    others = policy.types_by_mode[Mode.MASK] or policy.types_by_mode[Mode.REDACT] or policy.same_length
    return not others and policy.base.settings.placeholders == "keyed"
