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
from typing import Any

from nymgate.core import refusals
from nymgate.core.attachments.model import File
from nymgate.core.attachments.tasks import spaced
from nymgate.core.refusals import MAX_DEPTH

from . import media
from .columns import column_labels
from .dialects import (
    TABLE,
    common,
    is_body,
    is_from_model,
    is_sealed,
    is_signed,
    is_tool_call,
    is_tool_result,
    type_of,
)
from .leaf import Kind, Leaf
from .media import Attachment, Giver
from .places import Place
from .schemas import Schema, schema_in
from .table import Role, at
from .turns import Turns

# Settings are small numbers. Phone, card and id numbers are not.
_SMALLEST_TELLING_NUMBER = 1_000_000
_HISTORY = (*TABLE.preamble, *TABLE.conversation)
_REQUEST_KEYS = TABLE.body.keys() - {"id", "status"}
_MAX_CONTEXT = 64
_VAGUE_KEYS = frozenset(("value", "values", "number", "no", "id", "text", "code", "first", "last", "full"))
_TOOL_RESULT_ENDINGS = ("_result", "_output", "_call")
_ROLES_WITH_NUMBERS = (
    Role.DATA,
    Role.JSON,
    Role.INPUT,
    Role.VARIABLES,
    Role.RETURNED,
    Role.CLIENT_ID,
    Role.METADATA,
    Role.VERBATIM,
)

_words = re.compile("[a-z]+").findall
_is_field_name = re.compile(r"[a-z_$][A-Za-z_]{0,40}\d{0,3}").fullmatch
_is_more_than_an_id = re.compile(r"[\s@]").search
_has_space = re.compile(r"\s").search
_is_address_or_number = re.compile(r".*@.*|[^A-Za-z]+").fullmatch
# Most of a body's protocol is plain words, and ids that start with their kind: `call_…`, `toolu_…`.
_is_plain_setting = re.compile(r"[A-Za-z_.]*|.{0,5}").fullmatch
_is_plain_id = re.compile(r"[A-Za-z][\w.-]*|.{0,5}").fullmatch
_replace_random_ids = re.compile(
    r"(?<![0-9A-Za-z])(?:[0-9A-Fa-f]{8}(?:-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}|[0-9A-Fa-f]{32,128})(?![0-9A-Za-z])"
).sub
_is_billing_header = re.compile(r"x-anthropic-billing-header:(?: ?\w+=[\w.-]{0,64};?){1,16}").fullmatch


class Texts(list[str]):
    """Content that is only to be searched: each string is prose, whatever it looks like."""


class Document:
    """Raises Refusal for what cannot be scanned. Each attachment gets a leaf, which is empty until it is read."""

    def __init__(
        self,
        content: Any,
        *,
        is_answer: bool,
        from_gateway: bool,
        allows_token_ids: bool = False,
    ) -> None:
        self.leaves: list[Leaf] = []
        self.attachments: list[Attachment] = []
        self.property_names: set[str] = set()
        """Those that the request's schemas declare, which the provider gets as they are."""
        self.own_names: set[str] = set()
        """The words of the model's name and the names of its tools, in lower case."""
        self._root = [content]
        self._is_answer = is_answer
        self._allows_token_ids = allows_token_ids or is_answer
        self._giver = Giver.USER
        self._logprobs: list[tuple[dict[str, Any], str]] = []
        self._message_start = 0
        # By the index of a leaf that must be as the provider wrote it: the last leaf before its message.
        self._written_after: dict[int, int] = {}
        self.turns = Turns()
        self.schemas: list[Schema] = []
        if isinstance(content, Texts):
            self.leaves = [Leaf(content, slot, Kind.PROSE, text, text) for slot, text in enumerate(content)]
            self.turns.end = len(self.leaves)
        elif isinstance(content, File):
            self._attach(self._root, 0, media.IN_TEXT)
            self.turns.end = len(self.leaves)
        elif isinstance(content, dict) and (is_body(content) or (is_answer and "model" in content)):
            self.own_names.update(_words(str(content.get("model", ""))[:_MAX_CONTEXT].lower()))
            self._body(content, from_gateway)
        else:
            self._walk(self._root, 0, Role.CONTENT if isinstance(content, str) else Role.DATA, "", 0)
            self.turns.end = len(self.leaves)
        for attachment in self.attachments:
            attachment.put_back()

    @property
    def content(self) -> Any:
        return self._root[0]

    def position(self, index: int) -> int:
        """Where a leaf counts as standing, for the question of which values are known in it."""
        return self._written_after.get(index, index)

    def drop_logprobs(self) -> None:
        """They spell the text token by token, where no detector would see it."""
        for holder, key in self._logprobs:
            holder[key] = [] if isinstance(holder[key], list) else None

    def _body(self, body: dict[str, Any], from_gateway: bool) -> None:
        has_token_ids = _holds_token_ids(body.get("input")) or _holds_token_ids(body.get("prompt"))
        if has_token_ids and not self._allows_token_ids:
            # A gateway sends nothing but requests. From anyone else, these may be the numbers of a record.
            if from_gateway or ("model" in body and body.keys() <= _REQUEST_KEYS):
                raise refusals.token_ids()
            self._data(body, "", 1)
            return
        for key in TABLE.preamble:
            if key in body:
                self._walk(body, key, TABLE.body[key], key, 1)
        self.turns.start = len(self.leaves)
        for key in TABLE.conversation:
            if isinstance(body.get(key), list):
                self._conversation(body[key], key)
            elif key in body:
                self._walk(body, key, TABLE.body[key], key, 1)
        self.turns.end = len(self.leaves)
        if self.turns.answers[-1:] == [self._message_start] and any(
            at(body, *each) for each in TABLE.resumption_paths
        ):
            self._keep_as_written()
        for key in sorted(body.keys() - _HISTORY):
            first = len(self.leaves)
            if key == "data" and self._is_answer:
                self._walk(body, key, Role.GENERATED, key, 1)
            elif key == "model" and from_gateway:
                # It chose the route, so it names a model whatever it looks like.
                self._walk(body, key, Role.OPAQUE, key, 1)
            else:
                self._field(body, key, TABLE.body.get(key), 1)
            for leaf in self.leaves[first:] if key in TABLE.longest else ():
                leaf.longest = TABLE.longest[key]

    def _conversation(self, items: list[Any], field: str) -> None:
        in_preamble, in_answer = True, False
        for index, item in enumerate(items):
            message = item if type(item) is dict else {}
            self._message_start = len(self.leaves)
            was_answer, in_answer = in_answer, is_from_model(message)
            if in_answer and not was_answer:
                self.turns.answers.append(self._message_start)
            self._giver = Giver.MODEL if in_answer else Giver.USER
            self._walk(items, index, TABLE.body[field], field, 2)
            self._giver = Giver.USER
            if in_answer:
                self.turns.by_model.append(range(self._message_start, len(self.leaves)))
            in_preamble = in_preamble and message.get("role") in TABLE.system_roles
            if in_preamble:
                self.turns.start = len(self.leaves)

    def _keep_as_written(self) -> None:
        """The current message, as far as it has been walked, must go back as the provider wrote it.

        The only real values in it are those that we restored. So no detector reads it, and only the values that were
        known before it are hidden, which gives each its placeholder back.
        """
        for index in reversed(range(self._message_start, len(self.leaves))):
            if index in self._written_after:
                return
            self.leaves[index].scanned = ""
            self._written_after[index] = self._message_start - 1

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
            elif kind is list and role is Role.DATA and value and type(value[0]) is list:
                self._table(value, column_labels(holder, value), field, depth + 1)
            elif kind is list:
                for index in range(len(value)):
                    self._walk(value, index, role, field, depth + 1)
            else:
                self._object(holder, slot, role, field, depth + 1)
        elif role in _ROLES_WITH_NUMBERS and (kind is int or kind is float):
            self._add(holder, slot, Kind.NUMBER, str(value), field)

    def _string(self, holder: Any, slot: str | int, role: Role, field: str) -> None:
        text = holder[slot]
        if (role is Role.ID or role is Role.SETTING) and not _is_more_than_an_id(text):
            if not (_is_plain_id if role is Role.ID else _is_plain_setting)(text):
                self._add(holder, slot, Kind.ID if role is Role.ID else Kind.SETTING, text)
        elif role is Role.VERBATIM:
            if _has_space(text):
                self._add(holder, slot, Kind.DATA, text, field)
            elif _is_address_or_number(text):
                self._add(holder, slot, Kind.ID, text)
        elif text.startswith(media.OPENINGS) and media.is_file(text):
            only_pictures = (
                field in TABLE.picture_fields and self._giver is Giver.USER and role is Role.CONTENT
            )
            self._attach(holder, slot, media.IN_PICTURE_FIELD if only_pictures else media.IN_TEXT)
        elif role is Role.DATA or role is Role.VARIABLES or role is Role.METADATA:
            self._add(holder, slot, Kind.DATA, text, field)
        elif role is Role.CLIENT_ID:
            self._client_id(holder, slot, field)
        elif role is Role.JSON:
            self._add(holder, slot, Kind.JSON, text)
        elif role is Role.INPUT or role is Role.OUTPUT or role is Role.RETURNED:
            self._add(holder, slot, Kind.DATA, text)
        elif not _is_billing_header(text):
            self._add(holder, slot, Kind.PROSE, text)

    def _object(self, holder: Any, slot: str | int, role: Role, field: str, depth: int) -> None:
        node = holder[slot]
        if role is Role.RETURNED and type_of(node) in TABLE.tool_result_parts:
            role = Role.OUTPUT
        if place := media.place_in(node, field, role):
            self._attach_block(holder, slot, place, role, field, depth)
        else:
            self._fields(node, role, field, depth)

    def _fields(self, node: dict[str, Any], role: Role, field: str, depth: int) -> None:
        if role is Role.SETTING and field == "format":
            # A word names a format, but an object defines one.
            role = Role.TOOL
        if role is Role.CONTENT or role is Role.OUTPUT:
            # Only protocol objects have a type, and only theirs may keep an `id` or a `name`.
            if (
                field in ("content", "output", "result", "data")
                and "type" not in node
                and "role" not in node
                and (role is Role.OUTPUT or node.keys().isdisjoint(TABLE.message_keys))
            ):
                self._data(node, field, depth)
            else:
                self._block(node, role, field, depth)
        elif role in (Role.DATA, Role.JSON, Role.INPUT, Role.RETURNED, Role.VERBATIM):
            self._data(node, field, depth)
        elif role is Role.CLIENT_ID or role is Role.METADATA:
            for key in node:
                self._key(node, key)
                inner = role if role is Role.CLIENT_ID else TABLE.metadata.get(key, Role.DATA)
                self._walk(node, key, inner, key, depth)
        elif role is Role.TOOL or role is Role.GENERATED:
            table = TABLE.tool if role is Role.TOOL else common.GENERATED
            if table.get("name") is Role.ID and isinstance(name := node.get("name"), str) and name.isalpha():
                self.own_names.add(name.lower())
            for key in node:
                if table.get(key) is Role.SCHEMA and not self._is_answer:
                    self.schemas += filter(None, [schema_in(node, key, field)])
                # As text, a definition is a grammar.
                if key != "definition" or not isinstance(node[key], str) or role is Role.GENERATED:
                    self._field(node, key, table.get(key), depth)
        elif role is Role.BODY:
            for key in node:
                self._field(node, key, TABLE.body.get(key), depth)
        elif role is Role.SCHEMA:
            for key in node:
                self._walk(node, key, TABLE.schema.get(key, Role.SCHEMA), field, depth)
        else:
            if role is Role.NAMED_SCHEMAS:
                self.property_names.update(node)
            for key, value in node.items():
                if role is Role.VARIABLES:
                    inner = Role.CONTENT if isinstance(value, dict) and "type" in value else Role.DATA
                else:
                    inner = Role.SCHEMA if role is Role.NAMED_SCHEMAS else role
                self._walk(node, key, inner, key, depth)

    def _block(self, block: dict[str, Any], role: Role, field: str, depth: int) -> None:
        if is_sealed(block):
            _check_depth(block, depth - 1)
            if is_signed(block) and not self._is_answer:
                self._keep_as_written()
                if self.turns.signed[-1:] != [self._message_start]:
                    self.turns.signed.append(self._message_start)
            return
        own_roles = TABLE.block_by_type.get(type_of(block), {})
        returns = is_tool_result(block) or field in TABLE.tool_result_keys
        from_tool = returns or role is Role.OUTPUT or type_of(block).endswith(_TOOL_RESULT_ENDINGS)
        giver = self._giver
        if returns or (from_tool and giver is Giver.USER):
            self._giver = Giver.TOOL
        for key in block:
            inner = own_roles.get(key) or TABLE.block.get(key)
            if key == "name":
                self._name(block, field, depth)
            elif returns and key in ("content", "output"):
                self._walk(block, key, Role.RETURNED, key, depth)
            elif key in TABLE.beside_content and "role" in block:
                self._attach_beside(block, key, depth)
            elif key in TABLE.logprobs_keys:
                self._logprobs.append((block, key))
                self._walk(block, key, Role.OPAQUE, key, depth)
            else:
                self._field(block, key, Role.OUTPUT if from_tool and inner is Role.CONTENT else inner, depth)
        self._giver = giver

    def _name(self, block: dict[str, Any], field: str, depth: int) -> None:
        name, speaker = block["name"], block.get("role")
        if speaker in ("tool", "function") or is_tool_call(block, field) or _names_a_tool(block, field):
            self._walk(block, "name", Role.ID, "name", depth)
        elif speaker and name and isinstance(name, str):
            kind = Kind.USER_NAME if speaker == "user" else Kind.NAME
            self.leaves.append(Leaf(block, "name", kind, name, f"name: {name.replace('_', ' ')}"))
        else:
            self._walk(block, "name", Role.DATA, "name", depth)

    def _client_id(self, holder: Any, slot: str | int, field: str) -> None:
        """Detectors do not see its UUIDs and digests, which they would take for secrets."""
        text = holder[slot]
        read = _replace_random_ids(lambda found: " " * len(found[0]), text)
        # Such a key says "id" or "key" whatever it holds, so only `user` is given as context.
        self.leaves.append(Leaf(holder, slot, Kind.DATA, text, f"user: {read}" if "user" in field else read))

    def _data(self, node: dict[str, Any], field: str, depth: int) -> None:
        for key in node:
            self._key(node, key)
            self._walk(node, key, Role.DATA, f"{field} {key}" if field and key in _VAGUE_KEYS else key, depth)

    def _table(self, rows: list[Any], labels: dict[int, str], field: str, depth: int) -> None:
        for number, row in enumerate(rows):
            if labels and type(row) is list and depth < MAX_DEPTH:
                for index, cell in enumerate(row):
                    label = labels.get(index, field)
                    self._walk(row, index, Role.DATA, field if cell == label else label, depth + 1)
            else:
                self._walk(rows, number, Role.DATA, field, depth)

    def _key(self, holder: dict[str, Any], key: str) -> None:
        self.leaves.append(Leaf(holder, key, Kind.KEY, key, "" if _is_field_name(key) else key))

    def _add(self, holder: Any, slot: str | int, kind: Kind, text: str, key: str = "") -> None:
        self.leaves.append(Leaf(holder, slot, kind, text, f"{key[-_MAX_CONTEXT:]}: {text}" if key else text))

    def _attach(self, holder: Any, slot: str | int, place: Place) -> Attachment:
        attachment = Attachment(holder, slot, place, self._giver)
        self.attachments.append(attachment)
        self.leaves.append(attachment.leaf)
        return attachment

    def _attach_block(
        self, holder: Any, slot: str | int, place: Place, role: Role, field: str, depth: int
    ) -> Attachment:
        """Titles, file names and transcripts are text, although the file beside them is not."""
        _check_depth(holder[slot], depth - 1)
        attachment = self._attach(holder, slot, place)
        first = len(self.leaves)
        self._fields(holder[slot], role, field, depth)
        attachment.leaves += self.leaves[first:]
        for leaf in self.leaves[first:]:
            if leaf.kind is not Kind.KEY and attachment.is_name(leaf):
                leaf.scanned = spaced(leaf.text)
        return attachment

    def _attach_beside(self, message: dict[str, Any], key: str, depth: int) -> None:
        """Whatever stands there is a file, though it may be bare base64 that nothing else would take for one."""
        value = message[key]
        spots: list[tuple[Any, Any]] = (
            [(value, index) for index in range(len(value))] if isinstance(value, list) else [(message, key)]
        )
        for holder, slot in spots:
            item = holder[slot]
            if isinstance(item, dict) and (place := media.place_in(item, "content", Role.CONTENT)):
                self._attach_block(holder, slot, place, Role.CONTENT, "content", depth + 2).message = message
            elif item:
                _check_depth([item], depth)
                self._attach(holder, slot, media.IN_TEXT).message = message


def _names_a_tool(block: dict[str, Any], field: str) -> bool:
    return field in TABLE.tool_result_keys or type_of(block).endswith(("_call_output", "tool_reference"))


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
