"""Runs Presidio's recognizers for national identifiers, in any language, where they can match."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from typing import Any

import regex
from ahocorasick_rs import AhoCorasick, Implementation

from nymgate.core.detect.span import Span
from nymgate.core.detect.view import united

from . import scores
from .labels import lower, starts_word
from .prefilter import Prefilter, relax
from .rule import Rule, Text, words
from .shapes import is_date_or_amount, is_timestamp
from .vocabulary import spellings

TIMEOUT_SECONDS = 2.0

# Types with a real check digit. The others' `validate_result` checks a format that many numbers have.
_CHECKSUMMED = words(
    """AU_ABN AU_MEDICARE AU_TFN DE_HEALTH_INSURANCE DE_ID_CARD DE_PASSPORT DE_SOCIAL_SECURITY DE_TAX_ID DE_VAT_ID
    ES_NIE ES_NIF FI_PERSONAL_IDENTITY_CODE IN_AADHAAR IT_FISCAL_CODE KR_BRN KR_FRN KR_RRN MEDICAL_LICENSE
    PL_PESEL SE_ORGANISATIONSNUMMER SE_PERSONNUMMER SG_UEN TH_TNIN TR_NATIONAL_ID UK_NHS US_NPI ZA_ID_NUMBER"""
)
# Types whose stronger patterns are unlike anything else.
_DISTINCTIVE = words(
    """CA_SIN IN_GSTIN IN_PAN IT_FISCAL_CODE KR_FRN KR_RRN PH_UMID SG_NRIC_FIN UK_DRIVING_LICENCE UK_NINO US_ITIN
    US_MBI US_SSN ZA_COMPANY_REGISTRATION"""
)
_STRONG_PRESIDIO_SCORE = 0.4
# Types whose every pattern is unlike anything else. They have too few digits for a number window.
_DISTINCTIVE_ANYWHERE = words("CA_POSTAL_CODE DE_HANDELSREGISTER UK_POSTCODE UUID")
# Presidio's context words that say too little in prompts full of code, or in another language.
_EVERYDAY = words(
    """ag approval association auth authorization auto billing bir canada car carta certificate cf check cie cms
    dak dfa dls document documento drv elettronica elettronico epic estero fin firma gesellschaft id
    identity individual invoice italiano kg mot nas ort pass pi provider rechnung reg rente save security
    specialty ssid states taxonomy travel ug united us viaggio"""
)
# These name an identifier, but not the country that issued it.
_ANY_COUNTRY = words(
    """account account# acct bank claim debit driver driving identification insurance licence lic license medical
    member permit policy subscriber tax"""
)
_MORE_CONTEXT = {"US_SSN": ["social security", "ss#"], "US_PRESCRIPTION_NUMBER": ["rx"]}
_REACH_AFTER, _REACH_BEFORE, _LONGEST = 48, 20, 40
# Five digits close together, or two with a capital beside them, in a text whose digits are all "0"
_DIGITS_OF_CODE = re.compile(
    rb"0(?:(?:[^0\n]{0,3}+0){4,}+"
    rb"|(?:(?<=[A-Z]0)|(?<=[A-Z][ -]0)|(?=0*+(?:[A-Z]|[ -][A-Z]{1,4}\b)))(?:[^0]{0,8}+0)++)"
)
_PARTS_WORD_FROM_VALUE = re.compile(r"[.!?;] +[A-Z][a-z]+ |\n\s*\n|\n.*[:=].*[:=]|[0-9]{4}")
_FOLLOWS_CLOSELY = re.compile(r" ?\(| (?:is|as|ist|est|es) (?:\w+ ){0,2}")
_SEPARATED = re.compile(r"[0-9][ +/-][0-9]")
_IN_NUMBER_LIST = re.compile(r"(?<=[0-9] )[0-9]+ |[0-9]+(?: [0-9]+){5}")
_AMERICAN_PHONE = re.compile(r"[0-9]{3}[ -][0-9]{3}-[0-9]{4}")
_BARE_DIGITS = 11
_FOUR_DIGITS = r"\d(?:[ ./-]?\d){3}"


class _Pattern:
    def __init__(self, recognizer: Any, pattern: Any) -> None:
        self.recognizer = recognizer
        self.entity_type: str = recognizer.supported_entities[0]
        self.source: str = pattern.regex
        self.distinctive: bool = self.entity_type in _DISTINCTIVE and (
            pattern.score >= _STRONG_PRESIDIO_SCORE or len(recognizer.patterns) == 1
        )
        self.checksummed = self.entity_type in _CHECKSUMMED
        self.strength: float = pattern.score

    @cached_property
    def _compiled(self) -> regex.Pattern[str]:
        # ASCII word boundaries, because Chinese, Korean and Thai put no space before a number.
        return regex.compile(self.source, self.recognizer.global_regex_flags | regex.ASCII)

    def matches(self, text: Text, start: int, end: int) -> Iterator[tuple[int, int, bool]]:
        """Each match that is not ruled out, and whether a check digit confirms it."""
        window = text.string[start:end]
        for match in self._compiled.finditer(window, timeout=TIMEOUT_SECONDS):
            value = match[0].rstrip(" _")
            first = start + match.start()
            if not value.isprintable() or not text.stands_alone(first, first + len(value)):
                continue
            valid = self.recognizer.validate_result(value)
            if (valid is None or valid) and not self.recognizer.invalidate_result(value):
                yield first, first + len(value), bool(valid) and self.checksummed


class NationalIds:
    def __init__(self, recognizers: Iterable[Any]) -> None:
        recognizers = list(recognizers)
        self._patterns = [_Pattern(r, pattern) for r in recognizers for pattern in r.patterns]
        self._standalone = [p for p in self._patterns if p.distinctive or p.checksummed]
        self._of_types = cache(self._patterns_of)
        self._any_standalone = Prefilter(relax(p.source) for p in self._standalone)
        types_of: dict[str, set[str]] = defaultdict(set)
        for recognizer in recognizers:
            entity_type = recognizer.supported_entities[0]
            for word in [*(recognizer.context or ()), *_MORE_CONTEXT.get(entity_type, ())]:
                if lower(word) not in _EVERYDAY:
                    for spelling in spellings(lower(word).strip()):
                        types_of[spelling].add(entity_type)
        self._context = [(frozenset(types), _is_specific(word, types)) for word, types in types_of.items()]
        self._find_context = AhoCorasick(types_of, implementation=Implementation.ContiguousNFA)

    def rules(self) -> list[Rule]:
        rules = [
            Rule(
                tuple({p.entity_type for p in self._patterns}),
                rf"{_FOUR_DIGITS}|(?-i:[A-Z][ -]?\d|\d[ -]?[A-Z])",
                self._with_context,
            )
        ]
        rules += [_anywhere(p) for p in self._patterns if p.entity_type in _DISTINCTIVE_ANYWHERE]
        numbers = tuple({p.entity_type for p in self._standalone})
        return [*rules, Rule(numbers, r"\d\d\d|\d\d\D\D?\d", self._without_context)]

    def _without_context(self, text: Text) -> Iterator[Span]:
        for window_start, window_end in text.number_windows:
            for index in self._any_standalone.candidates(text.string[window_start:window_end]):
                pattern = self._standalone[index]
                for start, end, confirmed in pattern.matches(text, window_start, window_end):
                    if score := _score_without_context(pattern, text.string, start, end, confirmed):
                        yield Span(start, end, pattern.entity_type, score)

    def _with_context(self, text: Text) -> Iterator[Span]:
        string = text.string
        for word, word_start, word_end in self._context_words(text):
            left, right = max(0, word_start - _REACH_BEFORE - _LONGEST), word_end + _REACH_AFTER + _LONGEST
            entity_types, specific = self._context[word]
            patterns, prefilter = self._of_types(entity_types)
            for index in prefilter.candidates(string[left:right]):
                pattern = patterns[index]
                for start, end, confirmed in pattern.matches(text, left, right):
                    if start >= word_end:
                        gap = string[word_end:start]
                        near = (
                            len(gap) <= _REACH_AFTER
                            and len(gap.split()) <= 6
                            and not _PARTS_WORD_FROM_VALUE.search(gap)
                        )
                    else:
                        near = start == word_start or bool(
                            _FOLLOWS_CLOSELY.fullmatch(string, end, word_start)
                        )
                    if near and _plausible(pattern, string[start:end], confirmed):
                        unconfirmed = scores.NAMED if specific else scores.LIKELY
                        yield Span(
                            start, end, pattern.entity_type, scores.CERTAIN if confirmed else unconfirmed
                        )

    def _patterns_of(self, entity_types: frozenset[str]) -> tuple[list[_Pattern], Prefilter]:
        patterns = [pattern for pattern in self._patterns if pattern.entity_type in entity_types]
        return patterns, Prefilter(relax(pattern.source) for pattern in patterns)

    def _context_words(self, text: Text) -> Iterator[tuple[int, int, int]]:
        """Only those near something that could be an id are looked for."""
        candidates = [
            (max(0, match.start() - _REACH_AFTER - 2 * _LONGEST), match.end() + _REACH_BEFORE + _LONGEST)
            for match in _DIGITS_OF_CODE.finditer(text.with_digits_as_zeros())
        ]
        for left, right in united(candidates):
            for word, start, end in self._find_context.find_matches_as_indexes(text.lower[left:right], True):
                if starts_word(text.string, left + start) and starts_word(text.string, left + end):
                    yield word, left + start, left + end


def _is_specific(word: str, entity_types: set[str]) -> bool:
    return word == "ssn" or (len(entity_types) == 1 and word not in _ANY_COUNTRY)


def _anywhere(pattern: _Pattern) -> Rule:
    def find(text: Text) -> Iterator[Span]:
        for start, end, _ in pattern.matches(text, 0, len(text.string)):
            if pattern.entity_type == "UUID" or text.string[start:end].isupper():
                yield Span(start, end, pattern.entity_type, scores.DISTINCTIVE)

    return Rule((pattern.entity_type,), relax(pattern.source), find)


def _score_without_context(pattern: _Pattern, text: str, start: int, end: int, confirmed: bool) -> float:
    value = text[start:end]
    if value != value.upper() and not (confirmed and len(value) > 12):
        return scores.DOUBTFUL if confirmed else 0
    if _IN_NUMBER_LIST.match(text, start) or (value[-1].isdigit() and " " in value and _continues(text, end)):
        return 0
    if not confirmed:
        return scores.DISTINCTIVE if pattern.distinctive and not value.isdigit() else 0
    if value.isdigit():
        # One number in ten passes a check digit by chance.
        if is_timestamp(value):
            return 0
        return scores.LIKELY if len(value) >= _BARE_DIGITS and pattern.strength >= 0.2 else scores.DOUBTFUL
    if not value.isupper() and _SEPARATED.search(value):
        return scores.DOUBTFUL if _AMERICAN_PHONE.fullmatch(value) else scores.LIKELY
    return scores.VALIDATED


def _continues(text: str, end: int) -> bool:
    return text[end : end + 1] == " " and text[end + 1 : end + 2].isdigit()


def _plausible(pattern: _Pattern, value: str, confirmed: bool) -> bool:
    if confirmed:
        return True
    digit_count = sum(map(str.isdigit, value))
    if value != value.upper() and (digit_count < 6 or " " in value) and not pattern.distinctive:
        return False  # "in 10 min" has the shape of a number plate
    if pattern.entity_type.startswith("US_") and digit_count < 5:
        return False
    return (
        digit_count >= 2
        and len(value) >= 5
        and not is_date_or_amount(value)
        and not (is_timestamp(value) and pattern.entity_type in ("US_BANK_NUMBER", "US_DRIVER_LICENSE"))
    )
