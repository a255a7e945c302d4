"""Pystino's `/detect`, and the fields that it reads from `/healthz`."""

from collections.abc import Callable, Iterable
from importlib.metadata import version

from msgspec import Struct

from nymgate.core.config import CoreSettings
from nymgate.core.engine import Engine
from nymgate.core.policy.resolve import FOUND_BY_NER, Policy
from nymgate.core.scanning import Batch, Scanned
from nymgate.sanitizer.replies import Reply

from .ad_hoc import Score
from .messages import read
from .search import Search, default_types, types_named

_ENGINE = {"engine": "nymgate", "engine_version": version("nymgate")}
# Those with a full vocabulary of labels. A text in any other is read all the same.
_LANGUAGES = ("de", "en", "es", "fr", "it", "nl", "pl", "pt")


class _Label(Struct):
    entity: str


class _Question(Struct):
    texts: list[str]
    score_threshold: Score | None = None
    entity_types: list[str] | None = None
    presidio_pattern_matching: bool | None = None
    presidio_ner: bool | None = None
    custom_labels: list[_Label] | None = None


def begin_detection(engine: Engine, body: bytes) -> tuple[list[Batch], Callable[[Iterable[Scanned]], Reply]]:
    question, policy = read(body, _Question), engine.policy
    asked = [*(question.entity_types or ()), *(label.entity for label in question.custom_labels or ())]
    names, unknown = types_named(map(str.upper, asked), policy)
    if question.entity_types is None:
        names = default_types(policy) | names
    names = {
        ours: theirs
        for ours, theirs in names.items()
        if (question.presidio_ner if ours in FOUND_BY_NER else question.presidio_pattern_matching)
        is not False
    }
    search = Search(engine, question.texts, names)

    def finish(scanned: Iterable[Scanned]) -> Reply:
        findings = [
            {"index": index, "spans": [span._asdict() for span in spans]}
            for index, spans in enumerate(search.spans(scanned, question.score_threshold or 0))
        ]
        return search.reply({"findings": findings, **_ENGINE, "unsupported_types": unknown})

    return search.batches, finish


def health_fields(settings: CoreSettings, policy: Policy) -> dict[str, object]:
    model = {"bundled": "bundled", "none": None}.get(str(settings.detector.ner), "configured")
    return {
        **_ENGINE,
        "languages": _LANGUAGES,
        "models": dict.fromkeys(_LANGUAGES if model else (), model),
        "degraded_languages": () if model else _LANGUAGES,
        "pattern_entities": sorted(policy.entity_types - FOUND_BY_NER),
        "model_entities": sorted(policy.entity_types & FOUND_BY_NER),
        "family_partition": True,
    }
