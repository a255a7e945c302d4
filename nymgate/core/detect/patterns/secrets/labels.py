"""Secrets that a label announces: in a setting, as an option's argument or in a sentence."""

import re
from collections.abc import Iterator

from nymgate.core.detect.patterns import scores
from nymgate.core.detect.patterns.labels import Label
from nymgate.core.detect.patterns.shapes import is_uuid
from nymgate.core.detect.patterns.vocabulary import LINKS, Kind
from nymgate.core.detect.span import Span

from .reading import (
    AMBIGUOUS_LABELS,
    JUDGED_LENGTH,
    MESSAGE,
    Value,
    value_at,
    whole_key,
)
from .settings import assigned_secret
from .values import (
    is_expression,
    is_numbered_name,
    is_ordinary,
    looks_chosen,
    looks_random,
    mentions_secret,
)

_NEXT_WORD = re.compile(r"(?:\*\*)?,? \(?")
_LINK = re.compile(rf"(?: (?:{LINKS})(?: now)?:?|:)(?:\*\*)?(?: |\n{{1,2}})| ?[是为は] ?:? ?", re.IGNORECASE)
_NAME_GOES_ON = re.compile(r'[A-Z_."-]')
_SENTENCE_END = re.compile(r"[.!?;] |\n|=")
_SENTENCE_REACH = 72
_ENDS_CLAUSE = re.compile(r"[.,;!)]|[ \t]*(?:\r?\n|\Z)| (?:and|but|und|et|y|e|en|i) ")
_ENDS_ARGUMENT = re.compile(r" -| \\|[ \t]*(?:\r?\n|\Z)")
_OWNER = re.compile(r"\b(?:my|our|his|her|wi-?fi|admin|root|mein|mon|mi|mia|minha|mijn|moje) (?:\w+ )?\Z")
_COPULA = re.compile(r" (?:is|was|ist|lautet|est|es|[èé]|jest|är|er)(?: now)?:? ")
_NOT_SECRET = re.compile(
    r"(?:public|pub|primary|foreign|partition|sort|cache|idempotency|object|s3|row|page|next|continuation"
    r"|sync|eos|bos|pad|unk|gpg|site|publishable|gpio|led|analog|digital|sensor|button)[ _.-]?\Z"
)
_ADDRESS_OR_FILE = re.compile(r"@[\w-]+\.[a-z]{2,}\Z|\.[a-z]{2,4}\Z")
_NEXT_FIELD = re.compile(r"[A-Za-z_]+=[^=]")
_PIN = re.compile(
    r"""(?:[\s"'`*:=#>()|,-]{0,12}|[是为は]:? ?"""
    rf"""|(?: [^\s\d]{{1,16}}(?<![.!?])){{0,6}}?(?: (?:{LINKS}):? |: )["'*]{{0,2}})"""
    r"([0-9]{3,4}[ -][0-9]{3,4}(?![0-9]|[ -][0-9])|[0-9]{3,10})"
    r"(?![A-Za-z0-9_%]|[.,:/-][0-9]| (?:digits|characters|times|seconds|minutes)\b)",
    re.IGNORECASE,
)
_SEED_PHRASE = re.compile(
    rf"""(?: (?:{LINKS}))?[\s"'`*:=]{{1,8}}([a-z]{{3,8}}(?: [a-z]{{3,8}}){{11,23}})(?![a-z])"""
)


def find_secret(text: str, label: Label) -> Iterator[Span]:
    word = text[label.start : label.end].lower()
    if label.kind is Kind.SEED_PHRASE:
        match = _SEED_PHRASE.match(text, label.end)
        value = Value(match[1], match.start(1), False) if match and not MESSAGE.search(match[1]) else None
    elif label.kind is Kind.PIN:
        value = _pin(text, label, word) or assigned_secret(text, label)
    elif label.numbered and not word.startswith(("pass", "secret c")):
        value = None  # "key id" and "token number" name a secret without being one
    else:
        value = assigned_secret(text, label) or _spoken(text, label, word)
    if not value or _NOT_SECRET.search(text[max(0, label.start - 16) : label.start].lower()):
        return
    if word.startswith("session") and is_uuid(value.text):
        return  # names a run of a program; as a cookie it is found by the rule for cookies
    if len(value.text) > JUDGED_LENGTH - 32:
        value = value_at(text, value.start, ",;", len(text)) or value
    yield Span(value.start, value.end, "SECRET", scores.LABELLED if label.kind is Kind.KEY else scores.NAMED)


def _pin(text: str, label: Label, word: str) -> Value | None:
    match = _PIN.match(text, label.end)
    if not match or (word == "pin" and len(match[1]) == 3):
        return None  # the pin of a chip
    return Value(match[1], match.start(1), False)


def _spoken(text: str, label: Label, word: str) -> Value | None:
    """The next word, or one that a linking word in the same sentence leads to."""
    next_word = _NEXT_WORD.match(text, label.end)
    if next_word and text[label.end] == " " and whole_key(text, label).startswith("--"):
        value = value_at(text, next_word.end(), ".,;")
        return value if value and _is_argument(text, label.kind, value) else None
    if _NAME_GOES_ON.match(text, label.end):
        return None  # the middle of a longer name
    stop = _SENTENCE_END.search(text, label.end, label.end + _SENTENCE_REACH)
    links = _LINK.finditer(text, label.end, stop.end() + 1 if stop else label.end + _SENTENCE_REACH)
    for lead in (*([next_word] if next_word else ()), *links):
        adjacent = text[label.end : lead.start()] in ("", "**")
        linked = lead is not next_word
        is_stated = adjacent and (_COPULA.fullmatch(lead[0].lower()) or _is_owned(text, label))
        if (label.kind is Kind.KEY or word in AMBIGUOUS_LABELS) and not is_stated:
            continue
        value = value_at(text, lead.end(), ".,;:?")
        if (
            not value
            or len(value.text) < 4
            or value.text[0] == "-"
            or _ADDRESS_OR_FILE.search(value.text[-80:])
        ):
            continue
        if not value.quoted and (is_expression(value.text) or _NEXT_FIELD.match(value.text)):
            continue
        if label.kind is Kind.KEY:
            accepted = len(value.text) >= 20 and looks_random(value.text) and not is_uuid(value.text)
        elif looks_chosen(value.text):
            shortest = (8 if linked else 12) if label.kind is Kind.TOKEN else (4 if linked else 6)
            shortest += 0 if adjacent else 3
            accepted = len(value.text) >= shortest and not is_numbered_name(value.text)
        else:
            plain_allowed = (
                label.kind is Kind.PASSWORD and linked and adjacent and word not in AMBIGUOUS_LABELS
            )
            accepted = plain_allowed and _is_plain_password(text, label, lead[0], value)
        if accepted:
            return value
    return None


def _is_argument(text: str, kind: Kind, value: Value) -> bool:
    if kind is Kind.KEY:
        return looks_random(value.text)
    if value.text[0] == "-" or (
        value.text.isupper() and value.text.isidentifier() and not looks_chosen(value.text)
    ):
        return False
    if looks_chosen(value.text):
        return True
    is_whole = value.quoted or bool(_ENDS_ARGUMENT.match(text, value.end))
    return kind is Kind.PASSWORD and is_whole and not is_ordinary(value.text)


def _is_plain_password(text: str, label: Label, link: str, value: Value) -> bool:
    if is_ordinary(value.text) or mentions_secret(value.text):
        return False
    if value.quoted:
        return True
    if not (_COPULA.fullmatch(link.lower()) and value.text.isalpha() and _ENDS_CLAUSE.match(text, value.end)):
        return False
    return len(value.text) >= 8 or _is_owned(text, label)


def _is_owned(text: str, label: Label) -> bool:
    return _OWNER.search(text[max(0, label.start - 24) : label.start].lower()) is not None
