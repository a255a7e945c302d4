"""Every detector behind one call."""

import re
from collections.abc import Sequence
from typing import Protocol

from nymgate.sanitizer.detect.fingerprint import fingerprint
from nymgate.sanitizer.detect.nlp_engine import NlpEngine
from nymgate.sanitizer.detect.patterns import scores
from nymgate.sanitizer.detect.patterns.scanner import PatternScanner
from nymgate.sanitizer.detect.recognizer_files import RecognizerFiles
from nymgate.sanitizer.detect.settings import DetectorSettings, DetectorSetupError
from nymgate.sanitizer.detect.span import LOWEST_THRESHOLD, Finder, Span
from nymgate.sanitizer.detect.view import View, normalise

_OFF_BY_DEFAULT = frozenset(
    # Hiding these ruins answers.
    "LOCATION ORGANIZATION DATE_TIME URL NRP AGE CA_POSTAL_CODE DE_PLZ UK_POSTCODE "
    # These identify a company, a bank or a thing.
    "ABA_ROUTING_NUMBER AU_ABN AU_ACN DE_BSNR DE_HANDELSREGISTER KR_BRN SE_ORGANISATIONSNUMMER SG_UEN UUID "
    "ZA_COMPANY_REGISTRATION".split()
)
# Patterns find these in labelled fields only. Offering them without NER would promise too much.
_NEED_NER = frozenset({"PERSON", "STREET_ADDRESS"})
_PERCENT_ENCODED_REST = re.compile(r"(?:%[0-9A-Fa-f]{2}[\w.~+-]*+)++")


class _Ner(Protocol):
    @property
    def entity_types(self) -> frozenset[str]: ...

    def scan(self, texts: Sequence[str]) -> list[list[Span]]: ...


class Detector:
    """Starts no thread, so that workers can be forked from the process that built it."""

    entity_types: frozenset[str]
    """Exactly the types that can be found."""
    default_types: frozenset[str]
    fingerprint: str
    """Changes whenever results could."""

    def __init__(self, settings: DetectorSettings) -> None:
        files = RecognizerFiles()
        for path in settings.recognizers:
            files.load(path)
        self._own = files.recognizers
        self._ner = _load_ner(settings)
        self._ner_types = frozenset(self._ner.entity_types) if self._ner else frozenset()
        self._patterns = PatternScanner(files.reworded) if settings.patterns or files.built_in_types else None
        self._pattern_types = frozenset(files.built_in_types)
        if self._patterns and settings.patterns:
            self._pattern_types = self._patterns.entity_types - (frozenset() if self._ner else _NEED_NER)
        built_in = self._pattern_types | self._ner_types
        own = frozenset(recognizer.entity_type for recognizer in self._own)
        self.entity_types = built_in | own
        self.default_types = (built_in - _OFF_BY_DEFAULT) | own
        self.fingerprint = fingerprint(
            settings, self._ner.identity if isinstance(self._ner, NlpEngine) else ()
        )

    def scan(
        self, texts: Sequence[str], wanted: frozenset[str], extra: Sequence[Finder] = ()
    ) -> list[list[Span]]:
        """The spans of the wanted types in each text, sorted; they may overlap. Any failure raises."""
        views = [normalise(text) for text in texts]
        found: list[list[Span]]
        if self._patterns and (types := wanted & self._pattern_types):
            found = [self._patterns.scan(view.text, types) for view in views]
        else:
            found = [[] for _ in views]
        for finder in (*(own for own in self._own if own.entity_type in wanted), *extra):
            for spans, view in zip(found, views, strict=True):
                spans += finder(view.text)
        if self._ner and (types := wanted & self._ner_types):
            for spans, tagged in zip(found, self._ner.scan([view.text for view in views]), strict=True):
                spans += (_below_patterns(span) for span in tagged if span.entity_type in types)
        return [
            _in_original(spans, wanted, view, text) if spans else spans
            for spans, view, text in zip(found, views, texts, strict=True)
        ]


def _load_ner(settings: DetectorSettings) -> _Ner | None:
    if settings.ner == "none":
        return None
    if settings.ner != "bundled":
        return NlpEngine(settings.ner)
    try:
        from nymgate.sanitizer.detect.tagger import Tagger

        return Tagger()
    except DetectorSetupError:
        raise
    except Exception as error:  # the runtime's errors have no common base
        raise DetectorSetupError(f"the bundled tagger cannot be loaded: {error}") from error


def _below_patterns(span: Span) -> Span:
    return span if span.score <= scores.NER_CEILING else span._replace(score=scores.NER_CEILING)


def _in_original(spans: list[Span], wanted: frozenset[str], view: View, text: str) -> list[Span]:
    best: dict[tuple[int, int, str], float] = {}
    for start, end, entity_type, score in spans:
        if score < LOWEST_THRESHOLD or start >= end or entity_type not in wanted:
            continue
        start, end = view.original(start, end)
        # An encoded space or "&" looked like the end of the secret, but is part of it.
        if entity_type == "SECRET" and (rest := _PERCENT_ENCODED_REST.match(text, end)):
            end = rest.end()
        key = start, end, entity_type
        best[key] = max(score, best.get(key, 0))
    return sorted(Span(*key, score) for key, score in best.items())
