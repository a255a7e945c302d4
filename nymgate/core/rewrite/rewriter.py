"""Applies each type's mode to its hits, and writes the document."""

import importlib
from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from nymgate.contract.envelopes import Finding
from nymgate.core import refusals
from nymgate.core.document.json_text import Cut, cuts_in_json, is_json, looks_like_json
from nymgate.core.document.leaf import Kind, Leaf, write_back
from nymgate.core.placeholders.mapping import Minter
from nymgate.core.policy.resolve import EffectivePolicy, Treatment
from nymgate.core.policy.settings import Mode

from .hits import MASK_KEEPS, Hit, Union, merge

_BARE = (Kind.NAME, Kind.USER_NAME)
_WHOLE = (Kind.NUMBER, *_BARE)


class Change(Struct, gc=False):
    """One finding, in offsets of its leaf's original text."""

    leaf: Leaf
    start: int
    end: int
    entity_type: str
    treatment: Treatment
    # None where the value stays: under `observe`, and under `block`, which lets nothing through.
    replacement: str | None


class Rewriter:
    def __init__(self, policy: EffectivePolicy, minter: Minter, *, is_answer: bool) -> None:
        self._treatments = policy.treatments
        self._minter = minter
        self._observed = policy.types_by_mode[Mode.OBSERVE]
        # A refusal of an answer would replace it, so there a block rule redacts.
        self._blocked = () if is_answer else policy.types_by_mode[Mode.BLOCK]
        self._placeholders: dict[tuple[str, str], str] = {}
        self.changes: list[Change] = []

    def rewrite(self, located: list[tuple[Leaf, list[Hit]]]) -> None:
        rewritten = []
        for leaf, hits in located:
            if hidden := self._without_observed(leaf, hits) if self._observed else hits:
                rewritten.append((leaf, self._rewritten(leaf, hidden)))
        write_back(rewritten)

    def findings(self) -> list[Finding]:
        placeholders: dict[str, dict[str, None]] = {}
        for (name, _), placeholder in self._placeholders.items():
            placeholders.setdefault(name, {})[placeholder] = None
        findings = []
        for name, count in Counter(change.entity_type for change in self.changes).items():
            treatment = self._treatments[name]
            findings.append(
                Finding(name, count, tuple(placeholders.get(name, ())), str(treatment.mode), treatment.rule)
            )
        return findings

    def refusal(self) -> refusals.Refusal | None:
        for change in self.changes if self._blocked else ():
            if change.entity_type in self._blocked:
                return refusals.by_rule(change.entity_type, change.treatment.rule)
        return None

    def _without_observed(self, leaf: Leaf, hits: list[Hit]) -> list[Hit]:
        """Observed hits are reported apart from the rest, so that a trial changes nothing that is sent."""
        for union in merge([hit for hit in hits if hit.entity_type in self._observed], self._treatments):
            treatment = self._treatments[union.entity_type]
            self.changes.append(Change(leaf, union.start, union.end, union.entity_type, treatment, None))
        return [hit for hit in hits if hit.entity_type not in self._observed]

    def _rewritten(self, leaf: Leaf, hits: list[Hit]) -> str:
        text = leaf.text
        if leaf.kind in _WHOLE:
            hits = [*hits, Hit(0, len(text), hits[0].entity_type, -1.0, detected=False)]
        unions = merge(hits, self._treatments)
        bare = leaf.kind in _BARE
        parts: list[str] = []
        position = 0
        for cut in _cuts(leaf, unions):
            union = unions[cut.span]
            name = union.entity_type
            replacement = self._placeholders.get((name, cut.value)) or self._replacement(cut, union)
            if bare:
                replacement = replacement.strip("<>#").replace("*", "_")
            shown = None if name in self._blocked else replacement
            self.changes.append(Change(leaf, cut.start, cut.end, name, self._treatments[name], shown))
            parts += (text[position : cut.start], cut.spell(replacement))
            position = cut.end
        return "".join(parts) + text[position:]

    def _replacement(self, cut: Cut, union: Union) -> str:
        name = union.entity_type
        mode, _, same_length, _ = self._treatments[name]
        if mode == Mode.MASK:
            shows_end = cut.end == union.end and len(cut.value) >= 2 * MASK_KEEPS
            return _masked(cut.value, union.may_show if shows_end else 0)
        if mode >= Mode.REDACT:
            placeholder = f"<{name}>"
        else:
            restore = mode == Mode.ANONYMISE_RESTORE
            placeholder = self._minter.entry(
                name, cut.value, restore=restore, same_length=same_length
            ).placeholder
        self._placeholders[name, cut.value] = placeholder
        return placeholder


def _masked(value: str, keep: int) -> str:
    # Imported by name because it loads spaCy, which only a policy with this mode should pay for.
    operator = importlib.import_module("presidio_anonymizer.operators").Mask()
    settings = {"masking_char": "*", "chars_to_mask": len(value) - keep, "from_end": False}
    return str(operator.operate(value, settings))


def _cuts(leaf: Leaf, unions: list[Union]) -> Iterator[Cut]:
    text = leaf.text
    if leaf.kind not in _WHOLE and (looks_like_json(text) if leaf.kind is Kind.JSON else is_json(text)):
        spans = [(union.start, union.end, index) for index, union in enumerate(unions)]
        # Restoring cannot take added quotes away again, and prose must come back as it was.
        return cuts_in_json(text, spans, quote_numbers=leaf.kind is not Kind.PROSE)
    return (
        Cut(union.start, union.end, text[union.start : union.end], index)
        for index, union in enumerate(unions)
    )
