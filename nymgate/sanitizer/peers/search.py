"""Finds the values in some texts, under the type names and on the scale of scores that Presidio's callers know."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from nymgate.core.detect.patterns.scores import NER_CEILING
from nymgate.core.detect.span import Span
from nymgate.core.document.walk import Texts
from nymgate.core.engine import Engine
from nymgate.core.policy.resolve import Policy, Scope
from nymgate.core.policy.settings import Mode
from nymgate.core.scanning import Batch, Scanned
from nymgate.sanitizer.replies import Reply

from .messages import write

# Names that Presidio and its usual models give to what we call something else.
_OTHER_NAMES = {
    "LOCATION": ("LOCATION", "STREET_ADDRESS"),
    "ADDRESS": ("STREET_ADDRESS",),
    "DOMAIN_NAME": ("URL",),
    "EMAIL": ("EMAIL_ADDRESS",),
    "ID": ("ID_NUMBER",),
    "ORG": ("ORGANIZATION",),
    "ZA_MOBILE_NUMBER": ("PHONE_NUMBER",),
    "ZA_TELEPHONE_NUMBER": ("PHONE_NUMBER",),
}


class Types(NamedTuple):
    names: dict[str, str]
    """The caller's name for each of our types that it wants."""
    unknown: list[str]


def types_named(asked: Iterable[str], policy: Policy) -> Types:
    types = Types({}, [])
    for name in dict.fromkeys(asked):
        ours = [each for each in (name, *_OTHER_NAMES.get(name, ())) if each in policy.entity_types]
        if not ours:
            types.unknown.append(name)
        for each in ours:
            if each == name or each not in types.names:
                types.names[each] = name
    return types


def default_types(policy: Policy) -> dict[str, str]:
    return {name: name for name in policy.resolve(Scope()).treatments}


def supported_names(policy: Policy) -> list[str]:
    return sorted({*policy.entity_types, *_OTHER_NAMES} - {*types_named(_OTHER_NAMES, policy).unknown})


class Search:
    """`batches` is what remains to be scanned. The policy's own thresholds and allow-list apply."""

    def __init__(self, engine: Engine, texts: Sequence[str], names: dict[str, str]) -> None:
        self._names = names
        self._counts: Counter[str] = Counter()
        scope = Scope(entities=tuple(sorted(names)))
        # To the engine, no names would mean its default types.
        self._draft = engine.begin(Texts(texts if names else [""] * len(texts)), scope)
        self.batches: list[Batch] = self._draft.scan.batches

    def spans(self, scanned: Iterable[Scanned], threshold: float) -> list[list[Span]]:
        """For each text, in order and without overlaps.

        Presidio gives every name the same score, and its callers have set their thresholds by that. A value that
        the policy would hide scores no lower here, or those thresholds would drop it.
        """
        found = self._draft.spans(scanned, self._names)
        self._counts.update(span.entity_type for spans in found for span in spans)
        return [
            [
                Span(start, end, self._names[entity_type], lifted)
                for start, end, entity_type, score in spans
                if (lifted := max(score, NER_CEILING)) >= threshold
            ]
            for spans in found
        ]

    def reply(self, content: object) -> Reply:
        """What is found counts as observed, since the caller decides what becomes of it."""
        scan = self._draft.scan
        return Reply(
            write(content),
            findings=[(name, str(Mode.OBSERVE), "", count, ()) for name, count in self._counts.items()],
            scanned_characters=scan.new_characters,
            cached_characters=scan.cached_characters,
        )


def without_overlaps(spans: Collection[Span]) -> list[Span]:
    """Overlapping spans become one, named by the highest score. LiteLLM garbles a text whose spans overlap."""
    merged: list[Span] = []
    for span in sorted(spans):
        if merged and span.start < (last := merged[-1]).end:
            best = span if span.score > last.score else last
            merged[-1] = best._replace(start=last.start, end=max(last.end, span.end))
        else:
            merged.append(span)
    return merged
