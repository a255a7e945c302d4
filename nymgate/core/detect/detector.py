"""Every detector behind one call."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, Protocol

from .escaped_secrets import find_escaped_secrets
from .fingerprint import fingerprint
from .nlp_engine import NlpEngine
from .overlaps import SELF_EVIDENT, plausible_guesses, without_weaker_readings
from .patterns.rule import Text
from .patterns.scanner import PatternScanner
from .reading import Reading
from .recognizer_files import RecognizerFiles
from .settings import DetectorSettings, DetectorSetupError
from .span import LOWEST_THRESHOLD, PUBLIC_PERSON, Finder, Span

_NEEDED_FOR_ANSWERS = "LOCATION ORGANIZATION DATE_TIME URL NRP AGE CA_POSTAL_CODE DE_PLZ UK_POSTCODE"
_NOT_PERSONAL = """ABA_ROUTING_NUMBER AU_ABN AU_ACN DE_BSNR DE_HANDELSREGISTER KR_BRN SE_ORGANISATIONSNUMMER
    SG_UEN UUID ZA_COMPANY_REGISTRATION"""
_OFF_BY_DEFAULT = frozenset(_NEEDED_FOR_ANSWERS.split() + _NOT_PERSONAL.split())
# Patterns find these in labelled fields only. Offering them without NER would promise too much.
_NEED_NER = frozenset({"PERSON", "STREET_ADDRESS"})
_SECRET = frozenset({"SECRET"})
# Base64 within base64 is common: a registry login in a Kubernetes Secret, in a mail.
_DEEPEST_INSET = 3


class _Plan(NamedTuple):
    """What each family of detectors has to look for."""

    wanted: frozenset[str]
    pattern_types: frozenset[str]
    ner_types: frozenset[str]
    own_recognizers: list[Finder]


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
        self._plan = lru_cache(maxsize=256)(self._make_plan)
        self.entity_types = built_in | own
        self.default_types = (built_in - _OFF_BY_DEFAULT) | own
        self.fingerprint = fingerprint(
            settings, self._ner.identity if isinstance(self._ner, NlpEngine) else ()
        )

    def scan(
        self, texts: Sequence[str], wanted: frozenset[str], extra: Sequence[Finder] = ()
    ) -> list[list[Span]]:
        """The spans of the wanted types in each text, sorted; they may overlap. Any failure raises."""
        return self._scan(texts, self._plan(wanted), extra, _DEEPEST_INSET)

    def _make_plan(self, wanted: frozenset[str]) -> _Plan:
        public = frozenset({PUBLIC_PERSON} if "PERSON" in wanted else ())
        return _Plan(
            wanted | public,
            # Self-evident types are looked for even when unwanted, so that no type depends on which others are.
            (wanted | SELF_EVIDENT) & self._pattern_types,
            wanted & self._ner_types | public,
            [recognizer for recognizer in self._own_recognizers if recognizer.entity_type in wanted],
        )

    def _scan(
        self, texts: Sequence[str], plan: _Plan, extra: Sequence[Finder], depth: int
    ) -> list[list[Span]]:
        readings = [Reading(text) for text in texts]
        found = self._guesses(readings, plan.ner_types)
        has_insets = False
        for index, reading in enumerate(readings):
            found[index] = self._in_one(reading, found[index], plan, extra)
            has_insets |= bool(reading.insets)
        if depth and has_insets:
            insets = list({inset.text for reading in readings for inset in reading.insets})
            within = dict(zip(insets, self._scan(insets, plan, extra, depth - 1), strict=True))
            for spans, reading in zip(found, readings, strict=True):
                for inset in reading.insets:
                    spans += inset.place(within[inset.text])
        return [_best_of(spans, plan.wanted) if spans else spans for spans in found]

    def _guesses(self, readings: list[Reading], types: frozenset[str]) -> list[list[Span]]:
        found: list[list[Span]] = [[] for _ in readings]
        if not self._ner or not types:
            return found
        parts = [(index, part) for index, reading in enumerate(readings) for part in reading.for_ner()]
        for (index, part), tagged in zip(
            parts, self._ner.scan([part.text for _, part in parts]), strict=True
        ):
            if guesses := [span for span in tagged if span.entity_type in types]:
                found[index] += part.place(plausible_guesses(guesses, part.text))
        return found

    def _in_one(
        self, reading: Reading, guesses: list[Span], plan: _Plan, extra: Sequence[Finder]
    ) -> list[Span]:
        """The spans of one text, apart from its insets, in the offsets that were sent."""
        spans, escaped = guesses, []
        if self._patterns and plan.pattern_types:
            text = Text(reading.for_patterns(), reading.blobs)
            if matched := self._patterns.scan(text, plan.pattern_types):
                matched = reading.outside_blobs(matched, _SECRET)
                spans = without_weaker_readings(matched + guesses, reading.text)
            if not reading.view.is_unchanged and "SECRET" in plan.pattern_types:
                escaped = list(find_escaped_secrets(reading, text.labels, matched, self._patterns))
        for finder in (*plan.own_recognizers, *extra):
            spans += reading.outside_blobs(list(finder(reading.text)), plan.wanted)
        return reading.view.spans_in_original(spans) + escaped if spans else escaped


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
