"""Decides which stretches of each leaf the policy acts on."""

import re
from collections.abc import Iterable
from collections.abc import Mapping as Lookup
from itertools import chain

from nymgate.core.detect.patterns import scores
from nymgate.core.detect.span import Span
from nymgate.core.detect.terms import fold
from nymgate.core.document.leaf import Kind, Leaf
from nymgate.core.document.turns import Reach
from nymgate.core.document.walk import Document
from nymgate.core.placeholders.mapping import Entry
from nymgate.core.policy.resolve import EffectivePolicy

from .hits import Hit, Located, without_exempt
from .memory import Recalled
from .progress import Progress
from .public_names import settle_public_names
from .spread import KnownValues

_PROTOCOL = (Kind.ID, Kind.SETTING)
# Their form alone is reason enough, and no id or setting has it by chance.
_NEVER_PROTOCOL = frozenset({"CREDIT_CARD", "EMAIL_ADDRESS", "IBAN_CODE", "US_SSN"})
_OFTEN_PROTOCOL = frozenset({"DATE_TIME", "URL"})
# Below this score a finding is doubtful: it is hidden, but changes nothing that was sent before.
_SURE = 0.7
_LONGEST_LABEL = 80
_FROM_THE_START = (0,) * len(Reach)
_words = re.compile(r"[^\W_]+").findall
_identifiers = re.compile(r"\w+").finditer


class ReachesBack(Exception):
    """This request may hide other things in the leaves that `Progress` counts as done."""


def locate(
    document: Document,
    spans: Lookup[str, list[Span]],
    policy: EffectivePolicy,
    inherited: Iterable[Entry],
    recalled: list[Recalled],
    placeholders: re.Pattern[str],
    progress: Progress,
) -> Located:
    """The hits in the leaves that `progress` has not done, which is brought up to date. Raises ReachesBack.

    `spans` is by scanned text, and `placeholders` matches those that the texts hold already.
    """
    treatments, leaves, done = policy.treatments, document.leaves, progress.leaves
    # First, collect the values to hide: those of the parent, those that detectors found, and the recalled ones.
    known = KnownValues(progress.found)
    for entry in inherited:
        if entry.entity_type in treatments:
            for value in entry.wholes or (entry.value,):
                known.add(value, entry.entity_type, True, _FROM_THE_START)

    found: dict[int, list[Hit]] = {}
    beside, end = [], document.turns.end
    # A term's first type wins a tie. The fields beside the history were there from the first turn, so they go first.
    for index in chain(range(end, len(leaves)), range(done, end)):
        leaf = leaves[index]
        if (detected := spans.get(leaf.scanned)) and (hits := _on_in_policy(leaf, detected, policy)):
            hits = _without_own_names(hits, document, index)
            found[index] = without_exempt(leaf.text, hits, policy.base, placeholders)
            since = document.turns.since(index)
            for hit in found[index]:
                if hit.entity_type != "SECRET" or not _is_in_its_label(leaf, hit):
                    value = leaf.text[hit.start : hit.end]
                    known.add(value, hit.entity_type, hit.is_sure, since)
                    if index >= end:
                        beside.append((value, hit.entity_type, hit.is_sure))

    returned = KnownValues(progress.returned)
    for each in recalled:
        if each.leaf >= done and each.entity_type in treatments:
            value = leaves[each.leaf].text[each.start : each.end]
            returned.add_term(fold(value), each.entity_type, each.is_sure, each.since)
            if each.leaf >= end:
                beside.append((value, each.entity_type, each.is_sure))
            hit = Hit(each.start, each.end, each.entity_type, 0.0, False, each.is_sure)
            hits = without_exempt(leaves[each.leaf].text, [hit], policy.base, placeholders)
            found.setdefault(each.leaf, []).extend(hits)

    if done and (
        beside != progress.beside
        or [each for each in recalled if each.leaf < done] != progress.recalled
        or any(_stands_in(document, done, each.news_for_leaves_before(done)) for each in (known, returned))
    ):
        raise ReachesBack
    progress.recalled, progress.beside = [each for each in recalled if each.leaf < end], beside

    # Then look for each of them in every leaf.
    located = []
    for index, leaf in enumerate(leaves[done:], done):
        hits = found.get(index, [])
        if leaf.kind is not Kind.ID and (known or returned):
            is_field_name = leaf.kind is Kind.KEY and not leaf.scanned
            spread = known.find(leaf.text, document.position(index), is_field_name=is_field_name)
            spread += returned.find(leaf.text, index, is_field_name=is_field_name)
            if spread and leaf.kind is Kind.SETTING:
                spread = [hit for hit in spread if not leaf.text[hit.start : hit.end].isalpha()]
            if spread and document.property_names:
                spread = [
                    hit for hit in spread if not _is_in_property_name(leaf, hit, document.property_names)
                ]
            if spread:
                hits = hits + without_exempt(leaf.text, spread, policy.base, placeholders)
        hits = _without_own_names(hits, document, index)
        person = treatments.get("PERSON") if leaf.kind is Kind.USER_NAME else None
        if person and all(treatments[hit.entity_type].mode < person.mode for hit in hits):
            # Not spread: it is often a role, such as "customer".
            whole = Hit(0, len(leaf.text), "PERSON", 1.0, is_sure=True)
            hits = hits + without_exempt(leaf.text, [whole], policy.base, placeholders)
        if hits:
            located.append((leaf, hits))
    return located


def _without_own_names(hits: list[Hit], document: Document, index: int) -> list[Hit]:
    """The system prompt and the tools speak of the model and of a tool such as Edit, which are people's names too."""
    if index >= document.turns.start or not hits:
        return hits
    text, words = document.leaves[index].text, document.own_names
    return [
        hit for hit in hits if hit.entity_type != "PERSON" or text[hit.start : hit.end].lower() not in words
    ]


def _stands_in(document: Document, leaves: int, values: KnownValues) -> bool:
    """Whether any of the values would be hidden in the first `leaves` leaves."""
    return bool(values) and any(
        values.find(leaf.text, index, is_field_name=False)
        for index, leaf in enumerate(document.leaves[:leaves])
    )


def _on_in_policy(leaf: Leaf, spans: list[Span], policy: EffectivePolicy) -> list[Hit]:
    context = len(leaf.scanned) - len(leaf.text)
    spans = settle_public_names(spans, hide=policy.hides_public_figures)
    if leaf.kind in _PROTOCOL:
        spans = [span for span in spans if _is_validated(span)]
    return [
        Hit(max(start - context, 0), end - context, entity_type, score, True, score >= _SURE)
        for start, end, entity_type, score in spans
        if end > context
        and (treatment := policy.treatments.get(entity_type))
        and score >= treatment.threshold
    ]


def _is_validated(span: Span) -> bool:
    name = span.entity_type
    return name in _NEVER_PROTOCOL or (span.score >= scores.DISTINCTIVE and name not in _OFTEN_PROTOCOL)


def _is_in_property_name(leaf: Leaf, hit: Hit, names: set[str]) -> bool:
    """As "subagent" is in `subagent_type`. The schema shows it anyway, and the model must spell it right."""
    if leaf.kind is Kind.KEY:
        return leaf.text in names
    start = max(0, hit.start - _LONGEST_LABEL)
    around = _identifiers(leaf.text, start, hit.end + _LONGEST_LABEL)
    return any(
        each[0] in names
        and each.start() <= hit.start
        and hit.end <= each.end()
        and len(each[0]) > hit.end - hit.start
        for each in around
    )


def _is_in_its_label(leaf: Leaf, hit: Hit) -> bool:
    """As in `RABBITMQ_DEFAULT_PASS: rabbitmq`. Such a password is in plain sight anyway, and names other things."""
    start = hit.start + len(leaf.scanned) - len(leaf.text)
    label = leaf.scanned[max(0, start - _LONGEST_LABEL) : start].rpartition("\n")[2].split()[-2:]
    value = leaf.text[hit.start : hit.end]
    return value.isalpha() and value.lower() in _words(" ".join(label).lower())
