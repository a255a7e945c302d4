"""Gives each value its placeholder, and keeps the way back."""

import hmac
from base64 import b32encode
from collections.abc import Container, Iterable, Iterator
from functools import lru_cache
from itertools import product
from typing import Any

import msgspec
from msgspec import Struct

from nymgate.contract.envelopes import Tenant

from .shapes import ANSWER_MARK, CODE_LENGTH, SAME_LENGTHS

_SCOPE_DEPTH = {"deployment": 0, "org": 1, "team": 2, "project": 3}
_BYTES_PER_CODE = CODE_LENGTH * 5 // 8
_PAIRS = list(map("".join, product("ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", repeat=2)))


class Entry(Struct, array_like=True, omit_defaults=True, gc=False):
    """Part of the vault's format 1: only add fields with defaults, at the end."""

    placeholder: str
    entity_type: str
    value: str
    # False for a value that is kept only so that later turns of a provider-held history hide it too.
    restore: bool = True
    # No detector was sure of it.
    is_doubtful: bool = False
    # The hosts of the links that the request had it in.
    hosts: tuple[str, ...] = ()
    # For a part of a value (see parts.py): the values that it is part of, and its escapes if it was written with any.
    wholes: tuple[str, ...] = ()
    spelling: str = ""
    # Set only on the way from restoring to the memory: the rest of the word that the value was restored in.
    glued_to: tuple[str, str] | None = None


class Outline(Struct, array_like=True):
    """The types and patterns of a schema. Part of the vault's format 1."""

    # None for the format of the answer.
    tool: str | None
    schema: dict[str, Any]


class Mapping(Struct):
    """What a token stands for. Part of the vault's format 1: only add fields with defaults."""

    entries: list[Entry]
    # The request asked for an answer in JSON, so values need escaping in the answer's text.
    json_answer: bool = False
    # Globs for the tools whose arguments are restored.
    tools: tuple[str, ...] = ("*",)
    # By glob, the types that other tools get.
    tool_types: dict[str, tuple[str, ...]] = {}
    # Globs for the hosts whose links any value is restored into.
    link_hosts: tuple[str, ...] = ("*",)
    # Placeholders are restored even where the model has altered them.
    restores_altered: bool = False
    # Empty unless a value may have to be restored as a number, or to fit a pattern.
    outlines: list[Outline] = []


@lru_cache(maxsize=4096)
def scoped_key(key: bytes, tenant: Tenant, scope: str) -> hmac.HMAC:
    """Keyed and empty, to be copied: setting a key up costs more than a digest."""
    shared_by = (tenant.org, tenant.team, tenant.project)[: _SCOPE_DEPTH[scope]]
    return hmac.new(hmac.digest(key, msgspec.json.encode(shared_by), "sha256"), digestmod="sha256")


class Minter:
    """One value gets one placeholder in an exchange, and no placeholder stands for two values."""

    def __init__(
        self,
        key: hmac.HMAC,
        *,
        inherited: Iterable[Entry] = (),
        is_answer: bool = False,
        numbered: bool = False,
        taken: Container[str] = (),
    ) -> None:
        self.key = key
        self._mark = ANSWER_MARK if is_answer else ""
        self._numbered = numbered
        self._taken = taken
        self._numbers: dict[str, int] = {}
        self.entries = {entry.placeholder: entry for entry in inherited}
        self._by_value: dict[tuple[str, bool], Entry] = {}
        # Whether a name with a mark (see marks.py) is still one person's is decided anew in each turn.
        for entry in (each for each in self.entries.values() if "." not in each.placeholder):
            self._by_value.setdefault((entry.value, entry.restore), entry)
            self._by_value.setdefault((entry.spelling or entry.value, entry.restore), entry)

    def entry(
        self,
        entity_type: str,
        value: str,
        restore: bool,
        same_length: bool,
        spelling: str = "",
        *,
        is_sure: bool,
    ) -> Entry:
        entry = self._entry(entity_type, value, value, restore, same_length and not spelling)
        if spelling:
            # A placeholder can give back one spelling, and only an angle bracket can be written as an escape.
            if entry.spelling not in ("", spelling) or entry.placeholder[0] != "<":
                entry = self._entry(entity_type, spelling, value, restore, False)
            entry.spelling = spelling
        if is_sure:
            entry.is_doubtful = False
        return entry

    def _entry(self, entity_type: str, identity: str, value: str, restore: bool, same_length: bool) -> Entry:
        entry = self._by_value.get((identity, restore))
        if entry is None:
            for placeholder in self._candidates(entity_type + self._mark, identity, same_length):
                if placeholder not in self.entries and placeholder not in self._taken:
                    break
            entry = Entry(placeholder, entity_type, value, restore, is_doubtful=True)
            self._by_value[identity, restore] = self.entries[placeholder] = entry
        return entry

    def _candidates(self, name: str, value: str, same_length: bool) -> Iterator[str]:
        keyed = self.key.copy()
        keyed.update(f"{name}\0{value}".encode())
        digest = keyed.digest()
        if same_length and len(value) in SAME_LENGTHS:
            yield f"#{(b32encode(digest[:30]).decode() * 6)[: len(value) - 2]}#"
        while self._numbered:
            self._numbers[name] = self._numbers.get(name, 0) + 1
            yield f"<{name}_{self._numbers[name]}>"
        code = ""
        for start in range(0, 30, _BYTES_PER_CODE):
            code += _base32(digest[start : start + _BYTES_PER_CODE])
            yield f"<{name}_{code}>"


def _base32(five_bytes: bytes) -> str:
    """As `b32encode`, which takes four times as long for so little."""
    bits = int.from_bytes(five_bytes)
    return _PAIRS[bits >> 30] + _PAIRS[bits >> 20 & 1023] + _PAIRS[bits >> 10 & 1023] + _PAIRS[bits & 1023]
