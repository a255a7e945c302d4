"""Gives each value its placeholder."""

import hmac
import importlib
from base64 import b32encode
from collections.abc import Container, Iterable, Iterator
from functools import lru_cache

import msgspec

from nymgate.contract.envelopes import Tenant

from .mapping import Entry
from .shapes import ANSWER_MARK, CODE_LENGTH, SAME_LENGTHS

_SCOPE_DEPTH = {"deployment": 0, "org": 1, "team": 2, "project": 3}


@lru_cache(maxsize=4096)
def label_key(key: bytes, tenant: Tenant, scope: str) -> hmac.HMAC:
    """Keyed and empty, to be copied: setting a key up costs more than a digest."""
    shared_by = (tenant.org, tenant.team, tenant.project)[: _SCOPE_DEPTH[scope]]
    return hmac.new(hmac.digest(key, msgspec.json.encode(shared_by), "sha256"), digestmod="sha256")


class Labeller:
    """One value gets one label in an exchange, and no label stands for two values."""

    def __init__(
        self,
        key: hmac.HMAC,
        *,
        inherited: Iterable[Entry] = (),
        is_answer: bool = False,
        numbered: bool = False,
        in_the_text: Container[str] = (),
    ) -> None:
        self._key = key
        self._mark = ANSWER_MARK if is_answer else ""
        self._numbered = numbered
        self._in_the_text = in_the_text
        self._numbers: dict[str, int] = {}
        self.entries = {entry.label: entry for entry in inherited}
        self._labels = {(entry.value, entry.restore): entry.label for entry in self.entries.values()}

    def label(self, entity_type: str, value: str, *, restore: bool, same_length: bool) -> str:
        label = self._labels.get((value, restore))
        if label is None:
            label = next(
                each
                for each in self._candidates(entity_type + self._mark, value, same_length)
                if each not in self.entries and each not in self._in_the_text
            )
            self._labels[value, restore] = label
            self.entries[label] = Entry(label, entity_type, value, restore)
        return label

    def _candidates(self, name: str, value: str, same_length: bool) -> Iterator[str]:
        keyed = self._key.copy()
        keyed.update(f"{name}\0{value}".encode())
        digest = keyed.digest()
        if same_length and len(value) in SAME_LENGTHS:
            yield f"#{(b32encode(digest[:30]).decode() * 6)[: len(value) - 2]}#"
        while self._numbered:
            self._numbers[name] = self._numbers.get(name, 0) + 1
            yield f"<{name}_{self._numbers[name]}>"
        for length in range(CODE_LENGTH, 49, 8):
            yield f"<{name}_{b32encode(digest[: length * 5 // 8]).decode()}>"


def masked(value: str, keep: int) -> str:
    # Imported by name because it loads spaCy, which only a policy with this mode should pay for.
    operator = importlib.import_module("presidio_anonymizer.operators").Mask()
    settings = {"masking_char": "*", "chars_to_mask": len(value) - keep, "from_end": False}
    return str(operator.operate(value, settings))
