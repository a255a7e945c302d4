"""Collects every piece of text in a body that is not protocol.

The walk goes down from the top of the body, and carries a role that says what the current value holds: content,
a tool's definition, free-form data and so on. In an object of the protocol, the dialects' tables give each key's role.
A key that they do not know is data, and in data everything counts, whatever its key: strings, numbers and the keys
themselves. So a field that an API adds tomorrow is scanned, and so is an `id` in a tool's result.

Each text becomes a Leaf, which knows where to write it back. Leaves are listed in the order in which the model reads
them (tools, system prompt, conversation), whatever order the keys arrived in. Signed blocks give no leaves, since they
must go back to the provider byte for byte.
"""

import re
from bisect import bisect_right
from typing import Any, Literal

from nymgate.core import refusals
from nymgate.core.refusals import MAX_DEPTH

from . import media
from .dialects import TABLE, common, is_signed, is_tool_call, is_tool_result, type_of
from .leaf import Kind, Leaf
from .table import Role

# Settings are small numbers. Phone, card and id numbers are not.
_SMALLEST_TELLING_NUMBER = 1_000_000
_HISTORY = (*TABLE.preamble, *TABLE.conversation)
_MAX_CONTEXT = 64
_VAGUE_KEYS = frozenset(("value", "values", "number", "no", "id", "text", "code", "first", "last", "full"))
_TOOL_RESULT_ENDINGS = ("_result", "_output", "_call")
_ROLES_WITH_NUMBERS = (Role.DATA, Role.JSON, Role.INPUT, Role.VARIABLES, Role.RETURNED)

_is_field_name = re.compile(r"[a-z_$][A-Za-z_]{0,40}\d{0,3}").fullmatch
_is_more_than_an_id = re.compile(r"[\s@]").search
_is_billing_header = re.compile(r"x-anthropic-billing-header:(?: ?\w+=[\w.-]{0,64};?){1,16}").fullmatch


class Document:
    """Media is withheld as the walk meets it. Raises Refusal for what can be neither scanned nor withheld."""

    def __init__(
        self, content: Any, *, is_answer: bool, on_media: Literal["strip", "block", "allow"]
    ) -> None:
        self.leaves: list[Leaf] = []
        self.withheld = 0
        self._root = [content]
        self._is_answer = is_answer
        self._on_media = "allow" if is_answer else on_media
        self._logprobs: list[dict[str, Any]] = []
        self._message_start = 0
        self._signed_at: list[int] = []
        self._history_end = 0
        if isinstance(content, dict) and not content.keys().isdisjoint(TABLE.body_keys):
            self._body(content)
        else:
            self._walk(self._root, 0, Role.CONTENT if isinstance(content, str) else Role.DATA, "", 0)

    @property
    def content(self) -> Any:
        return self._root[0]

    @property
    def has_signed_blocks(self) -> bool:
        return bool(self._signed_at)

    def epoch(self, index: int) -> int:
        """How many signed turns precede a leaf. What was sent before a signed turn can no longer change."""
        return bisect_right(self._signed_at, index)

    def known_since(self, index: int) -> int:
        """The epoch from which a leaf's values are known. Fields beside the history were there all along."""
        return self.epoch(index) if index < self._history_end else 0

    def drop_logprobs(self) -> None:
        """They spell the text token by token, where no detector would see it."""
        for holder in self._logprobs:
            holder["logprobs"] = [] if isinstance(holder["logprobs"], list) else None

    def _body(self, body: dict[str, Any]) -> None:
        if not self._is_answer and (
            _holds_token_ids(body.get("input")) or _holds_token_ids(body.get("prompt"))
        ):
            raise refusals.token_ids()
        for key in _HISTORY:
            if key in body:
                self._walk(body, key, TABLE.body[key], key, 1)
        self._history_end = len(self.leaves)
        for key in sorted(body.keys() - _HISTORY):
            if key == "data" and self._is_answer:
                self._walk(body, key, Role.GENERATED, key, 1)
            else:
                self._field(body, key, TABLE.body.get(key), 1)

    def _field(self, holder: dict[str, Any], key: str, role: Role | None, depth: int) -> None:
        """A field of a protocol object. One that we do not know is data."""
        if role is None:
            self._key(holder, key)
            value = holder[key]
            if isinstance(value, float) or (isinstance(value, int) and abs(value) < _SMALLEST_TELLING_NUMBER):
                return
        self._walk(holder, key, role or Role.DATA, key, depth)

    def _walk(self, holder: Any, slot: str | int, role: Role, field: str, depth: int) -> None:
        """`field` is the nearest key above, and `depth` counts the containers around the value."""
        value = holder[slot]
        kind = type(value)
        if kind is str:
            if value and role is not Role.OPAQUE:
                self._string(holder, slot, role, field)
        elif kind is dict or kind is list:
            if depth >= MAX_DEPTH:
                raise refusals.too_deep()
            if role is Role.OPAQUE:
                _check_depth(value, depth)
            elif kind is list:
                for index in range(len(value)):
                    self._walk(value, index, role, field, depth + 1)
            else:
                self._object(holder, slot, role, field, depth + 1)
        elif role in _ROLES_WITH_NUMBERS and (kind is int or kind is float):
            self._add(holder, slot, Kind.NUMBER, str(value), field)

    def _string(self, holder: Any, slot: str | int, role: Role, field: str) -> None:
        text = holder[slot]
        if role is Role.PROTOCOL and not _is_more_than_an_id(text):
            return
        if text.startswith("data:") and media.is_data_url(text):
            self._withhold(holder, slot, media.NOTICE)
        elif role is Role.DATA or role is Role.VARIABLES:
            self._add(holder, slot, Kind.DATA, text, field)
        elif role is Role.JSON:
            self._add(holder, slot, Kind.JSON, text)
        elif role is Role.INPUT or role is Role.OUTPUT or role is Role.RETURNED:
            self._add(holder, slot, Kind.DATA, text)
        elif not _is_billing_header(text):
            self._add(holder, slot, Kind.PROSE, text)

    def _object(self, holder: Any, slot: str | int, role: Role, field: str, depth: int) -> None:
        node = holder[slot]
        if role is Role.PROTOCOL and field == "format":
            # A word names a format, but an object defines one.
            role = Role.TOOL
        if role is Role.CONTENT or role is Role.OUTPUT:
            if not self._is_media(holder, slot, field, depth):
                # Only protocol objects have a type, and only theirs may keep an `id` or a `name`.
                if (
                    field in ("content", "output", "result", "data")
                    and "type" not in node
                    and "role" not in node
                ):
                    self._data(node, field, depth)
                else:
                    self._block(node, role, field, depth)
        elif role is Role.RETURNED:
            if type_of(node) in TABLE.tool_result_parts:
                self._object(holder, slot, Role.OUTPUT, field, depth)
            elif not self._is_media(holder, slot, field, depth):
                self._data(node, field, depth)
        elif role is Role.DATA or role is Role.JSON or role is Role.INPUT:
            if field != "documents" or not self._is_media(holder, slot, field, depth):
                self._data(node, field, depth)
        elif role is Role.TOOL or role is Role.GENERATED:
            table = TABLE.tool if role is Role.TOOL else common.GENERATED
            for key in node:
                # As text, a definition is a grammar.
                if key != "definition" or not isinstance(node[key], str) or role is Role.GENERATED:
                    self._field(node, key, table.get(key), depth)
        elif role is Role.SCHEMA:
            for key in node:
                self._walk(node, key, common.SCHEMA.get(key, Role.SCHEMA), field, depth)
        else:
            for key, value in node.items():
                if role is Role.VARIABLES:
                    inner = Role.CONTENT if isinstance(value, dict) and "type" in value else Role.DATA
                else:
                    inner = Role.SCHEMA if role is Role.NAMED_SCHEMAS else role
                self._walk(node, key, inner, key, depth)

    def _block(self, block: dict[str, Any], role: Role, field: str, depth: int) -> None:
        if field == "messages":
            self._message_start = len(self.leaves)
        if is_signed(block):
            _check_depth(block, depth - 1)
            if not self._is_answer and self._signed_at[-1:] != [self._message_start]:
                self._signed_at.append(self._message_start)
            return
        returns = is_tool_result(block)
        from_tool = returns or role is Role.OUTPUT or type_of(block).endswith(_TOOL_RESULT_ENDINGS)
        for key in block:
            inner = TABLE.block.get(key)
            if key == "name":
                self._name(block, field, depth)
            elif returns and key in ("content", "output"):
                self._walk(block, key, Role.RETURNED, key, depth)
            elif key in ("from", "to") and type_of(block) == "fallback":
                self._walk(block, key, Role.PROTOCOL, key, depth)
            elif key == "logprobs":
                self._logprobs.append(block)
                self._walk(block, key, Role.OPAQUE, key, depth)
            elif key == "result" and type_of(block) == "image_generation_call":
                self._walk(block, key, Role.OPAQUE, key, depth)
            else:
                self._field(block, key, Role.OUTPUT if from_tool and inner is Role.CONTENT else inner, depth)

    def _name(self, block: dict[str, Any], field: str, depth: int) -> None:
        name, speaker = block["name"], block.get("role")
        if speaker in ("tool", "function") or is_tool_call(block, field) or _names_a_tool(block):
            self._walk(block, "name", Role.PROTOCOL, "name", depth)
        elif speaker and name and isinstance(name, str):
            kind = Kind.USER_NAME if speaker == "user" else Kind.NAME
            self.leaves.append(Leaf(block, "name", kind, name, f"name: {name.replace('_', ' ')}"))
        else:
            self._walk(block, "name", Role.DATA, "name", depth)

    def _data(self, node: dict[str, Any], field: str, depth: int) -> None:
        for key in node:
            self._key(node, key)
            self._walk(node, key, Role.DATA, f"{field} {key}" if field and key in _VAGUE_KEYS else key, depth)

    def _key(self, holder: dict[str, Any], key: str) -> None:
        self.leaves.append(Leaf(holder, key, Kind.KEY, key, "" if _is_field_name(key) else key))

    def _add(self, holder: Any, slot: str | int, kind: Kind, text: str, key: str = "") -> None:
        self.leaves.append(Leaf(holder, slot, kind, text, f"{key[-_MAX_CONTEXT:]}: {text}" if key else text))

    def _is_media(self, holder: Any, slot: str | int, field: str, depth: int) -> bool:
        """Withholds it too, and scans what is left of the block."""
        replacement = media.stand_in(holder[slot], field, in_list=isinstance(slot, int))
        if replacement is None:
            return False
        self._withhold(holder, slot, replacement)
        _check_depth(holder[slot], depth - 1)
        self._around_media(holder[slot], depth)
        return True

    def _around_media(self, node: dict[str, Any], depth: int) -> None:
        """Titles, file names and transcripts are text, although the payload beside them is not."""
        for key, value in node.items():
            if isinstance(value, dict):
                self._around_media(value, depth + 1)
            elif key not in media.PAYLOADS and value is not media.NOTICE:
                self._walk(node, key, TABLE.block.get(key, Role.CONTENT), key, depth)

    def _withhold(self, holder: Any, slot: str | int, replacement: Any) -> None:
        if self._on_media == "block":
            raise refusals.unscreened_media()
        if self._on_media == "strip":
            holder[slot] = replacement
            self.withheld += 1


def _names_a_tool(block: dict[str, Any]) -> bool:
    return type_of(block).endswith(("_call_output", "tool_reference"))


def _holds_token_ids(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, int) or _is_int_list(item) for item in value)


def _is_int_list(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, int) for item in value)


def _check_depth(container: Any, depth: int) -> None:
    """Also for what we do not scan: Rolter cannot read a reply that is nested 128 deep, and may fail open."""
    if depth >= MAX_DEPTH:
        raise refusals.too_deep()
    for value in container.values() if isinstance(container, dict) else container:
        if type(value) is dict or type(value) is list:
            _check_depth(value, depth + 1)
