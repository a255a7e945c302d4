"""Every detector behind one call."""

import re
from collections.abc import Iterator, Sequence
from http import HTTPStatus
from typing import Protocol

from .fingerprint import fingerprint
from .nlp_engine import NlpEngine
from .overlaps import SELF_EVIDENT, without_second_guesses
from .patterns import scores
from .patterns.scanner import PatternScanner
from .recognizer_files import RecognizerFiles
from .settings import DetectorSettings, DetectorSetupError
from .span import LOWEST_THRESHOLD, Finder, Span
from .view import View, normalise

_NEEDED_FOR_ANSWERS = "LOCATION ORGANIZATION DATE_TIME URL NRP AGE CA_POSTAL_CODE DE_PLZ UK_POSTCODE"
_NOT_PERSONAL = """ABA_ROUTING_NUMBER AU_ABN AU_ACN DE_BSNR DE_HANDELSREGISTER KR_BRN SE_ORGANISATIONSNUMMER
    SG_UEN UUID ZA_COMPANY_REGISTRATION"""
_OFF_BY_DEFAULT = frozenset(_NEEDED_FOR_ANSWERS.split() + _NOT_PERSONAL.split())
# Patterns find these in labelled fields only. Offering them without NER would promise too much.
_NEED_NER = frozenset({"PERSON", "STREET_ADDRESS"})
_PERCENT_ESCAPE = re.compile("%(?=[0-9A-Fa-f]{2})")
# A short quoted value, after a key, that holds an escape and is not itself JSON.
_ESCAPED_VALUE = re.compile(r'[:=] ?"(?![{\[])([^"\\\n]{0,64}+(?:\\\S[^"\\\n]{0,64}+){1,8}+)"')
# A line of an env file that holds a backslash, and is neither a path nor a file with escaped line breaks.
_ENV_VALUE = re.compile(
    r"""=(?<=[A-Z]=)(?![A-Za-z]:|[.~%])([^\s"'\\=]{1,64}+(?:\\[^\s"'\\=]{2,64}+){1,8}+)"""
    r"(?<!\.[a-z]{3})(?<!\.json)\r?$",
    re.MULTILINE,
)
_ESCAPE = re.compile(r"\\.")
_LONGEST_KEY = 64
_HTTP_STATUS = re.compile(
    "|".join(f"{each.value} {re.escape(each.phrase)}" for each in HTTPStatus), re.IGNORECASE
)
_LONGEST_STATUS = 40
_SECRET = frozenset({"SECRET"})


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
        found: list[list[Span]] = [[] for _ in texts]
        # Looked for even when unwanted, so that no type depends on which others are wanted.
        pattern_types = (wanted | SELF_EVIDENT) & self._pattern_types
        if self._patterns and pattern_types:
            found = [self._patterns.scan(view.text, pattern_types) for view in views]
        if self._ner and (types := wanted & self._ner_types):
            seen = [view.text for view in views]
            for spans, text, tagged in zip(found, seen, self._ner.scan(seen), strict=True):
                spans += (
                    _below_patterns(span)
                    for span in tagged
                    if span.entity_type in types and not _is_http_status(span, text)
                )
        own: list[Finder] = [recognizer for recognizer in self._own if recognizer.entity_type in wanted]
        finders = [*own, *extra]
        for index, (text, view) in enumerate(zip(texts, views, strict=True)):
            spans = without_second_guesses(found[index], view.text)
            for finder in finders:
                spans += finder(view.text)
            spans = _in_original(spans, view)
            if "%" in text and "SECRET" in pattern_types:
                spans += self._percent_encoded_secrets(text)
            if "\\" in text and "SECRET" in pattern_types:
                spans += self._escaped_secrets(text)
            found[index] = _best_of(spans, wanted) if spans else spans
        return found

    def _percent_encoded_secrets(self, text: str) -> list[Span]:
        """Decoded, a space, "/" or "&" in a password would read as its end. So read it undecoded too."""
        undecodable, escapes = _PERCENT_ESCAPE.subn("~", text)
        if not escapes or not self._patterns:
            return []
        view = normalise(undecodable)
        return _in_original(self._patterns.scan(view.text, _SECRET), view)

    def _escaped_secrets(self, text: str) -> Iterator[Span]:
        """Decoded, an escaped quote or line break in a password would read as its end."""
        for match in _ESCAPED_VALUE.finditer(text):
            key = normalise(text[max(0, match.start() - _LONGEST_KEY) : match.start(1)]).text
            value = _ESCAPE.sub("~~", match[1])
            for span in self._patterns.scan(f'{key}{value}"', _SECRET) if self._patterns else ():
                if (span.start, span.end) == (len(key), len(key) + len(value)):
                    yield span._replace(start=match.start(1), end=match.end(1))
        for match in _ENV_VALUE.finditer(text):
            key = text[max(0, match.start() - _LONGEST_KEY) : match.start(1)].rpartition("\n")[2]
            if self._patterns and "\\" not in key:
                for span in self._patterns.scan(key + match[1].replace("\\", "~"), _SECRET):
                    if span.start == len(key):
                        yield span._replace(start=match.start(1), end=match.end(1))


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


def _is_http_status(span: Span, text: str) -> bool:
    """A code and its phrase, such as "502 Bad Gateway", have the shape of a street address."""
    return span.entity_type == "STREET_ADDRESS" and any(
        status.start() <= span.start and span.end <= status.end()
        for status in _HTTP_STATUS.finditer(text, span.end - _LONGEST_STATUS, span.start + _LONGEST_STATUS)
    )


def _below_patterns(span: Span) -> Span:
    return span if span.score <= scores.NER_CEILING else span._replace(score=scores.NER_CEILING)


def _in_original(spans: list[Span], view: View) -> list[Span]:
    if view.is_unchanged:
        return spans
    return [Span(*view.original(start, end), entity_type, score) for start, end, entity_type, score in spans]


def _best_of(spans: list[Span], wanted: frozenset[str]) -> list[Span]:
    """Sorted, with one span for each place and type."""
    kept = (s for s in spans if s.score >= LOWEST_THRESHOLD and s.start < s.end and s.entity_type in wanted)
    return list({span[:3]: span for span in sorted(kept)}.values())
