"""Every detector behind one call."""

from collections.abc import Sequence
from typing import Protocol

from .escaped_secrets import find_escaped_secrets
from .fingerprint import fingerprint
from .nlp_engine import NlpEngine
from .overlaps import SELF_EVIDENT, plausible_guesses, without_weaker_readings
from .patterns.scanner import PatternScanner
from .recognizer_files import RecognizerFiles
from .settings import DetectorSettings, DetectorSetupError
from .span import LOWEST_THRESHOLD, Finder, Span
from .view import normalise

_NEEDED_FOR_ANSWERS = "LOCATION ORGANIZATION DATE_TIME URL NRP AGE CA_POSTAL_CODE DE_PLZ UK_POSTCODE"
_NOT_PERSONAL = """ABA_ROUTING_NUMBER AU_ABN AU_ACN DE_BSNR DE_HANDELSREGISTER KR_BRN SE_ORGANISATIONSNUMMER
    SG_UEN UUID ZA_COMPANY_REGISTRATION"""
_OFF_BY_DEFAULT = frozenset(_NEEDED_FOR_ANSWERS.split() + _NOT_PERSONAL.split())
# Patterns find these in labelled fields only. Offering them without NER would promise too much.
_NEED_NER = frozenset({"PERSON", "STREET_ADDRESS"})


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
        self._own_recognizers = files.recognizers
        self._ner = _load_ner(settings)
        self._ner_types = frozenset(self._ner.entity_types) if self._ner else frozenset()
        self._patterns = (
            PatternScanner(files.with_more_context) if settings.patterns or files.built_in_types else None
        )
        self._pattern_types = frozenset(files.built_in_types)
        if self._patterns and settings.patterns:
            self._pattern_types = self._patterns.entity_types - (frozenset() if self._ner else _NEED_NER)
        built_in = self._pattern_types | self._ner_types
        own = frozenset(recognizer.entity_type for recognizer in self._own_recognizers)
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
        found: list[list[Span]] = [[] for _ in texts]
        # Looked for even when unwanted, so that no type depends on which others are wanted.
        pattern_types = (wanted | SELF_EVIDENT) & self._pattern_types
        if self._patterns and pattern_types:
            found = [self._patterns.scan(view.text, pattern_types) for view in views]
        if self._ner and (types := wanted & self._ner_types):
            seen = [view.text for view in views]
            for spans, text, tagged in zip(found, seen, self._ner.scan(seen), strict=True):
                spans += plausible_guesses([span for span in tagged if span.entity_type in types], text)
        own: list[Finder] = [
            recognizer for recognizer in self._own_recognizers if recognizer.entity_type in wanted
        ]
        finders = [*own, *extra]
        for index, (text, view) in enumerate(zip(texts, views, strict=True)):
            spans = without_weaker_readings(found[index], view.text)
            for finder in finders:
                spans += finder(view.text)
            spans = view.spans_in_original(spans)
            if self._patterns and "SECRET" in pattern_types:
                spans += find_escaped_secrets(text, self._patterns)
            found[index] = _best_of(spans, wanted) if spans else spans
        return found


def _load_ner(settings: DetectorSettings) -> _Ner | None:
    if settings.ner == "none":
        return None
    if settings.ner != "bundled":
        return NlpEngine(settings.ner)
    try:
        from .tagger.network import Tagger

        return Tagger()
    except DetectorSetupError:
        raise
    except Exception as error:  # the runtime's errors have no common base
        raise DetectorSetupError(f"the bundled tagger cannot be loaded: {error}") from error


def _best_of(spans: list[Span], wanted: frozenset[str]) -> list[Span]:
    """Sorted, with one span for each place and type."""
    kept = (s for s in spans if s.score >= LOWEST_THRESHOLD and s.start < s.end and s.entity_type in wanted)
    return list({span[:3]: span for span in sorted(kept)}.values())
