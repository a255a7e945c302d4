"""Runs the built-in rules.

There are hundreds of patterns, and a text can match few of them. So each rule has a short trigger, one RE2
pass finds which triggers the text holds, and only those rules run. Labelled values and tables need no trigger:
they are looked for wherever a label stands.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from nymgate.core.detect.span import Span

from . import (
    dates,
    emails,
    id_shapes,
    labelled,
    names,
    network,
    payments,
    phones,
    streets,
    tables,
    urls,
)
from .national import NationalIds
from .prefilter import Prefilter
from .presidio_classes import presidio
from .rule import Rule, Text
from .secrets import formats, key_blocks, kubernetes, vendors

# Presidio's recognizers that a rule of ours stands in for, and their types.
REPLACED = {
    "CreditCardRecognizer": "CREDIT_CARD",
    "CryptoRecognizer": "CRYPTO",
    "DateRecognizer": "DATE_TIME",
    "EmailRecognizer": "EMAIL_ADDRESS",
    "IbanRecognizer": "IBAN_CODE",
    "IpRecognizer": "IP_ADDRESS",
    "MacAddressRecognizer": "MAC_ADDRESS",
    "PhoneRecognizer": "PHONE_NUMBER",
    "UrlRecognizer": "URL",
    "ZaMobileNumberRecognizer": "PHONE_NUMBER",
    "ZaTelephoneNumberRecognizer": "PHONE_NUMBER",
}


class PatternScanner:
    def __init__(self, more_recognizers: Iterable[Any] = ()) -> None:
        recognizers = [build() for name, build in presidio().predefined.items() if name not in REPLACED]
        self._rules = [
            *emails.RULES,
            *names.RULES,
            *urls.RULES,
            *id_shapes.RULES,
            *streets.RULES,
            *dates.RULES,
            *network.RULES,
            *payments.RULES,
            *phones.RULES,
            *vendors.RULES,
            *formats.RULES,
            *key_blocks.RULES,
            *kubernetes.RULES,
            *NationalIds([*recognizers, *more_recognizers]).rules(),
        ]
        self._plan = lru_cache(maxsize=8)(self._plan_for)
        self.entity_types = frozenset(name for rule in self._rules for name in rule.entity_types) | frozenset(
            labelled.ENTITY_TYPES
        )

    def _plan_for(self, wanted: frozenset[str]) -> tuple[list[Rule], Prefilter]:
        rules = [rule for rule in self._rules if not wanted.isdisjoint(rule.entity_types)]
        return rules, Prefilter(rule.trigger for rule in rules)

    def scan(self, text: Text, wanted: frozenset[str]) -> list[Span]:
        rules, prefilter = self._plan(wanted)
        spans: list[Span] = []
        for index in prefilter.candidates(text.string):
            spans += rules[index].find(text)
        if text.labels:
            spans += labelled.find_labelled(text)
            spans += tables.find_in_tables(text)
        if text.blobs:
            spans += key_blocks.find_middle_lines(text)
        return [span for span in spans if span.entity_type in wanted] if spans else spans
