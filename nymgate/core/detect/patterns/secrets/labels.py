"""Secrets that a label announces."""

import re
from collections.abc import Iterator

from nymgate.core.detect.patterns import scores
from nymgate.core.detect.patterns.labels import Label
from nymgate.core.detect.patterns.rule import words
from nymgate.core.detect.patterns.vocabulary import LINKS, UNSPACED_COPULAS, Kind
from nymgate.core.detect.span import Span

from .assignments import judge_assignment
from .bounds import JUDGED_LENGTH, value_at, words_of
from .sentences import judge_sentence
from .values import reads_as_message
from .verdicts import Verdict

# The whole word before a label that makes it something else. Nothing makes a password harmless.
_HARMLESS_AFTER = {
    "key": words("public pub foreign partition sort cache idempotency object row site publishable"),
    "token": words("page next continuation sync eos bos pad unk public publishable"),
    "pin": words("gpio led analog digital sensor button"),
}
_PIN = re.compile(
    rf"""(?:[\s"'`*:=#>()|,-]{{0,12}}|(?:{UNSPACED_COPULAS}):? ?"""
    rf"""|(?: [^\s\d]{{1,16}}(?<![.!?])){{0,6}}?(?: (?:{LINKS}):? |: )["'*]{{0,2}})"""
    r"([0-9]{3,4}[ -][0-9]{3,4}(?![0-9]|[ -][0-9])|[0-9]{3,10})"
    r"(?![A-Za-z0-9_%]|[.,:/-][0-9]| (?:digits|characters|times|seconds|minutes)\b)",
    re.IGNORECASE,
)
_SEED_PHRASE = re.compile(
    rf"""(?: (?:{LINKS}))?[\s"'`*:=]{{1,8}}([a-z]{{3,8}}(?: [a-z]{{3,8}}){{11,23}})(?![a-z])"""
)


def find_secret(text: str, label: Label) -> Span | None:
    kept = set()
    for verdict in verdicts(text, label):
        if verdict is None or verdict.start in kept:
            continue
        if not verdict.hides:
            kept.add(verdict.start)
            continue
        if _is_harmless(text, label):
            return None
        start, end = verdict.start, verdict.end
        if end - start > JUDGED_LENGTH - 32 and (whole := value_at(text, start, ",;", len(text))):
            end = whole.end
        return Span(start, end, "SECRET", scores.LABELLED if label.kind is Kind.KEY else scores.NAMED)
    return None


def verdicts(text: str, label: Label) -> Iterator[Verdict | None]:
    """A verdict on each value that the label may announce, the likeliest first."""
    if label.kind is Kind.SEED_PHRASE:
        match = _SEED_PHRASE.match(text, label.end)
        if match and not reads_as_message(match[1]):
            yield Verdict("seed_phrase", True, *match.span(1))
    elif label.kind is Kind.PIN:
        match = _PIN.match(text, label.end)
        # A bare "pin" with three digits is a chip's.
        if match and not (len(match[1]) == 3 and text[label.start : label.end].lower() == "pin"):
            yield Verdict("pin", True, *match.span(1))
        yield from judge_assignment(text, label)
    # "Key id" and "token number" name a secret without being one, but a "pass code" is one.
    elif not label.numbered or text[label.start : label.end].lower().startswith(("pass", "secret c")):
        yield from judge_assignment(text, label)
        yield from judge_sentence(text, label)


def _is_harmless(text: str, label: Label) -> bool:
    before = words_of(text[max(0, label.start - 16) : label.start].rpartition("\n")[2])
    is_joined = text[label.start - 2 : label.start].strip(" _.-").isalnum()
    return is_joined and not _HARMLESS_AFTER.get(
        text[label.start : label.end].lower(), frozenset()
    ).isdisjoint(before[-1:])
