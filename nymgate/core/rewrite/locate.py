"""Decides which stretches of each leaf the policy acts on."""

import re
from collections.abc import Iterable
from collections.abc import Mapping as Lookup

from nymgate.core.detect.span import Span
from nymgate.core.document.leaf import Kind, Leaf
from nymgate.core.document.walk import Document
from nymgate.core.placeholders.mapping import Entry
from nymgate.core.policy.resolve import EffectivePolicy

from .hits import Hit, without_exempt
from .spread import KnownValues


def locate(
    document: Document,
    spans: Lookup[str, list[Span]],
    policy: EffectivePolicy,
    inherited: Iterable[Entry],
    placeholders: re.Pattern[str],
) -> list[tuple[Leaf, list[Hit]]]:
    """The leaves that have hits, in order. `spans` is by scanned text. `placeholders` matches existing ones."""
    treatments = policy.treatments
    known = KnownValues()
    for entry in inherited:
        if entry.entity_type in treatments:
            known.add(entry.value, entry.entity_type, 0)

    detected: dict[int, list[Hit]] = {}
    for index, leaf in enumerate(document.leaves):
        if (found := spans.get(leaf.scanned)) and (hits := _on_in_policy(leaf, found, policy)):
            detected[index] = without_exempt(leaf.text, hits, policy.base, placeholders)
            epoch = document.known_since(index)
            for hit in detected[index]:
                known.add(leaf.text[hit.start : hit.end], hit.entity_type, epoch)

    located = []
    elsewhere: dict[tuple[str, int], list[Hit]] = {}
    for index, leaf in enumerate(document.leaves):
        hits = detected.get(index, [])
        if known:
            place = (leaf.text, document.epoch(index))
            if (spread := elsewhere.get(place)) is None:
                spread = known.find(*place)
                spread = elsewhere[place] = spread and without_exempt(
                    leaf.text, spread, policy.base, placeholders
                )
            hits = hits + spread
        person = treatments.get("PERSON") if leaf.kind is Kind.USER_NAME else None
        if person and all(treatments[hit.entity_type].mode < person.mode for hit in hits):
            # Not spread: it is often a role, such as "customer".
            whole = Hit(0, len(leaf.text), "PERSON", 1.0)
            hits = hits + without_exempt(leaf.text, [whole], policy.base, placeholders)
        if hits:
            located.append((leaf, hits))
    return located


def _on_in_policy(leaf: Leaf, spans: list[Span], policy: EffectivePolicy) -> list[Hit]:
    context = len(leaf.scanned) - len(leaf.text)
    return [
        Hit(max(start - context, 0), end - context, entity_type, score)
        for start, end, entity_type, score in spans
        if end > context
        and (treatment := policy.treatments.get(entity_type))
        and score >= treatment.threshold
    ]
