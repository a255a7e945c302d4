"""Test texts carry their expectation: ⟦what must be hidden⟧, and nothing else."""

import random
import string
from functools import cache

from nymgate.core.detect.detector import Detector
from nymgate.core.detect.patterns.rule import Text
from nymgate.core.detect.patterns.scanner import PatternScanner
from nymgate.core.detect.reading import Reading
from nymgate.core.detect.settings import DetectorSettings
from nymgate.core.detect.span import DEFAULT_THRESHOLD


@cache
def patterns_only():
    return Detector(DetectorSettings(ner="none"))


@cache
def bundled():
    return Detector(DetectorSettings())


@cache
def _scanner():
    return PatternScanner()


def unmarked(marked):
    return marked.replace("⟦", "").replace("⟧", "")


def merged(spans):
    """Overlapping spans as their union, named after the highest score."""
    unions = []
    for start, end, entity_type, score in sorted(s for s in spans if s.score >= DEFAULT_THRESHOLD):
        if unions and start < unions[-1][1]:
            first, last, best = unions.pop()
            unions.append((first, max(end, last), max(best, (score, entity_type))))
        else:
            unions.append((start, end, (score, entity_type)))
    return [(start, end, entity_type) for start, end, (_, entity_type) in unions]


def check(marked, entity_type=None, detector=None, also=()):
    detector = detector or patterns_only()
    text = unmarked(marked)
    _compare(marked, detector.scan([text], detector.default_types | frozenset(also))[0], entity_type)


def check_with_names(marked):
    """Includes the patterns for names and streets, which a detector runs only beside NER."""
    reading = Reading(unmarked(marked))
    spans = _scanner().scan(Text(reading.text), patterns_only().default_types | {"PERSON", "STREET_ADDRESS"})
    _compare(marked, reading.view.spans_in_original(spans), None)


def _compare(marked, spans, entity_type):
    shown = unmarked(marked)
    unions = merged(spans)
    for start, end, _ in reversed(unions):
        shown = f"{shown[:start]}⟦{shown[start:end]}⟧{shown[end:]}"
    assert shown == marked, f"got {shown!r}"
    assert not entity_type or {name for _, _, name in unions} == {entity_type}, unions


def jumble(length, alphabet=string.ascii_letters + string.digits):
    """A made-up secret, built here so that no scanner finds one in the repository."""
    return "".join(random.Random(length).choices(alphabet, k=length))


def key_block(lines=6, kind="RSA ", newline="\n"):
    body = [jumble(64 + line)[:64] for line in range(lines)]
    name = f"{kind}PRIVATE" + " KEY"
    return newline.join([f"-----BEGIN {name}-----", *body, "Qk9w==", f"-----END {name}-----"])
