"""Secrets that a label announces, in a setting (`DB_PASSWORD=...`) or a sentence ("my PIN is ...")."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from nymgate.sanitizer.detect.patterns import scores
from nymgate.sanitizer.detect.patterns.labels import Label
from nymgate.sanitizer.detect.patterns.secret_values import (
    is_expression,
    is_literal,
    is_numbered_name,
    is_ordinary,
    looks_chosen,
    looks_generated,
    looks_random,
    mentions_secret,
)
from nymgate.sanitizer.detect.patterns.shapes import is_uuid
from nymgate.sanitizer.detect.patterns.vocabulary import LINKS, Kind
from nymgate.sanitizer.detect.span import Span

_VALUE = re.compile(
    r"""[bru@]?(?:"([^"\n]{1,256}|[^"\s]++)(?:"|\Z)|'([^'\n]{1,256}|[^'\s]++)(?:'|\Z))"""
    r"|`([^`\s]{1,256})`|\*\*([^\s*]{1,256})\*\*"
    # A bare value ends where a tag, or the next field of a query or a connection string, begins.
    r"""|(?P<bare>[^\s"'`](?:[A-Za-z0-9]++|(?!</|[&;,][A-Za-z_][\w .-]{0,24}=)[^\s"`'\u3000-\u9fff]"""
    r"|(?<=\w)'(?=\w))*+)"
)
_ASSIGNMENT = re.compile(
    r"""(?:["'`]\]?|\*\*|\))?(?: \([^()\n]{1,24}\))?(?:"""
    r"(?P<sign>: ?&?[A-Za-z\[\]]{3,16} =|[ \t]{0,24}(?::=|=>|={1,3}|!==?|:(?!:))|>(?=[^<\n]{1,4000}</))"
    r"(?:\*\*)?(?P<gap>[ \t]{0,24})"
    r"(?P<below>(?<!=)[|>]?-?\r?\n[ \t]{0,16}(?![\w.-]{1,64}[=:])(?=\S{1,256}+[ \t]*(?:\r?\n|\Z)))?"
    r"""|(?P<entry>,?\s{1,24}["']?[Vv]alue["']? ?[:=] ?)"""
    r"""|(?P<loose>, ?(?=["'])|\((?=["'])| *\| *| - |\t|</t[dh]>\s{0,16}<td>))"""
)
_NEXT_WORD = re.compile(r"(?:\*\*)?,? \(?")
_LINK = re.compile(rf"(?: (?:{LINKS})(?: now)?:?|:)(?:\*\*)?(?: |\n{{1,2}})| ?[是为は] ?:? ?", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[.!?;] |\n|=")
_SENTENCE_REACH = 72
# A value is judged by its beginning, and read to its end only if it is a secret.
_JUDGED_LENGTH = 320
_KEY_START_REVERSED = re.compile(r"[\w.-]*")
_ENDS_LINE = re.compile(r"[ \t]*(?:\r?\n|\Z|#)")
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
_SPECIFIC_KEY = re.compile(r"secret|key|(?:api|auth|access|bot|refresh)[_-]?token", re.IGNORECASE)
_MESSAGE = re.compile(r"^[A-Z][a-z]+ [a-z]|^\W| $|,|\b(?:the|and|for|are|was|with|your|from|should|which)\b")
# Also ordinary words, so they count only before a value that looks like a password.
_AMBIGUOUS = ("pass", "clave", "parola")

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


class _Value(NamedTuple):
    text: str
    start: int
    quoted: bool

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def find_secret(text: str, label: Label) -> Iterator[Span]:
    word = text[label.start : label.end].lower()
    if label.kind is Kind.SEED_PHRASE:
        match = _SEED_PHRASE.match(text, label.end)
        value = _Value(match[1], match.start(1), False) if match and not _MESSAGE.search(match[1]) else None
    elif label.kind is Kind.PIN:
        value = _pin(text, label, word) or _assigned(text, label)
    elif label.numbered and not word.startswith(("pass", "secret c")):
        value = None  # "key id" and "token number" name a secret without being one
    else:
        value = _assigned(text, label) or _spoken(text, label, word)
    if not value or _NOT_SECRET.search(text[max(0, label.start - 16) : label.start].lower()):
        return
    if len(value.text) > _JUDGED_LENGTH - 32:
        value = _value_at(text, value.start, ",;", len(text)) or value
    yield Span(value.start, value.end, "SECRET", scores.LABELLED if label.kind is Kind.KEY else scores.NAMED)


def _pin(text: str, label: Label, word: str) -> _Value | None:
    match = _PIN.match(text, label.end)
    if not match or (word == "pin" and len(match[1]) == 3):
        return None  # the pin of a chip
    return _Value(match[1], match.start(1), False)


def _value_at(text: str, position: int, trailing: str, longest: int = _JUDGED_LENGTH) -> _Value | None:
    """The value, without the `trailing` punctuation and the brackets that close around it."""
    match = _VALUE.match(text, position, position + longest)
    if not match:
        return None
    group = match.lastindex or 0
    value = match[group]
    if match["bare"]:
        trailing += "".join(closing for opening, closing in ("{}", "[]", "()") if opening not in value)
        value = value.rstrip(trailing).removesuffix("**")
    return (
        _Value(value, match.start(group), not match["bare"])
        if len(value) >= 3 and is_literal(value)
        else None
    )


def _key(text: str, label: Label) -> str:
    """The whole name that the label ends: `DB_PASSWORD`, `--api-key`."""
    start = _KEY_START_REVERSED.match(text[max(0, label.start - 40) : label.start][::-1])
    return text[label.start - (start.end() if start else 0) : label.end]


def _assigned(text: str, label: Label) -> _Value | None:
    match = _ASSIGNMENT.match(text, label.end)
    if not match:
        return None
    key = _key(text, label)
    sign = match["sign"] or ""
    # In an env file or an option there is no code: what follows "=" is the value, punctuation and all.
    is_setting = bool(match["entry"]) or (
        sign == "=" and not match["gap"] and (key.isupper() or key[0] == "-")
    )
    value = _value_at(text, match.end(), ",;" if is_setting else ".,;:")
    if not value or value.text.lower() == key.lower() or (key in ("PWD", "OLDPWD") and "/" in value.text):
        return None
    dotted_secret = is_setting and looks_generated(value.text) and not re.search(r"[(\[]", value.text)
    if not value.quoted and not dotted_secret and is_expression(value.text):
        return None
    if label.kind is Kind.KEY:
        in_env = key.isupper() and key.endswith("_KEY") and len(value.text) >= 12 and looks_chosen(value.text)
        accepted = in_env or (looks_random(value.text) and not is_uuid(value.text))
    elif label.kind is Kind.PIN:
        is_hardware = re.match("(?i)gpio|0x|[a-z]{1,2}[0-9]{1,2}$", value.text)
        accepted = 4 <= len(value.text) <= 16 and looks_chosen(value.text) and not is_hardware
    elif match["loose"] or match["below"]:
        accepted = len(value.text) >= 6 and looks_chosen(value.text) and not is_numbered_name(value.text)
    elif label.kind is Kind.TOKEN:
        accepted = _is_token(value.text, key, value.quoted or is_setting)
    else:
        ends_line = bool(_ENDS_LINE.match(text, value.end))
        # A bare word is a variable in code, but a value in YAML, XML, a properties file or a note.
        is_data = sign == ">" or (sign.strip() == ":" and ends_line)
        is_data |= sign == "=" and not match["gap"] and (ends_line or key.istitle())
        accepted = _is_password(value, key, is_setting, is_data)
    return value if accepted else None


def _is_token(value: str, key: str, written_out: bool) -> bool:
    if " " in value:
        return False
    if len(value) >= (6 if written_out else 8) and looks_chosen(value):
        return written_out or not is_numbered_name(value)
    is_name = (
        value.isupper() or value.replace("-", "_").lower() in key.lower() or re.search("[/:]|^[Xx]-", value)
    )
    if not written_out or len(value) < 8 or is_name:
        return len(value) >= 20 and value.isalpha() and looks_generated(value)
    if is_ordinary(value) or (value.isidentifier() and "_" in value and mentions_secret(value)):
        return False
    # Words can be a secret too, but a bare "token" is as often a lexer's.
    return bool(_SPECIFIC_KEY.search(key)) or (key.isupper() and "_" in key)


def _is_password(value: _Value, key: str, is_setting: bool, is_data: bool) -> bool:
    word = value.text
    if word.isdigit():
        return len(word) >= 4
    if looks_chosen(word):
        return value.quoted or is_setting or is_data or not is_numbered_name(word)
    if key.lower() in _AMBIGUOUS:
        return False
    if " " in word:
        return not mentions_secret(word) and not _MESSAGE.search(word)
    if is_setting:
        return not (word.isupper() and "_" in word)
    if is_ordinary(word):
        return False
    if value.quoted:
        return not (mentions_secret(word) and (word.istitle() or re.search("[_.]", word)))
    is_type = word[0].isupper() and mentions_secret(word)
    return is_data and len(word) >= 4 and "_" not in word and not is_type


def _spoken(text: str, label: Label, word: str) -> _Value | None:
    """The next word, or one that a linking word in the same sentence leads to."""
    next_word = _NEXT_WORD.match(text, label.end)
    if next_word and text[label.end] == " " and _key(text, label).startswith("--"):
        value = _value_at(text, next_word.end(), ".,;")
        return value if value and _is_argument(text, label.kind, value) else None
    if text.startswith(("_", "-", ".", '"'), label.end):
        return None  # the middle of a longer name
    stop = _SENTENCE_END.search(text, label.end, label.end + _SENTENCE_REACH)
    links = _LINK.finditer(text, label.end, stop.end() + 1 if stop else label.end + _SENTENCE_REACH)
    for lead in (*([next_word] if next_word else ()), *links):
        adjacent = text[label.end : lead.start()] in ("", "**")
        linked = lead is not next_word
        if (label.kind is Kind.KEY or word in _AMBIGUOUS) and not (
            adjacent and _COPULA.fullmatch(lead[0].lower())
        ):
            continue
        value = _value_at(text, lead.end(), ".,;:?")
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
            plain_allowed = label.kind is Kind.PASSWORD and linked and adjacent and word not in _AMBIGUOUS
            accepted = plain_allowed and _is_plain_password(text, label, lead[0], value)
        if accepted:
            return value
    return None


def _is_argument(text: str, kind: Kind, value: _Value) -> bool:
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


def _is_plain_password(text: str, label: Label, link: str, value: _Value) -> bool:
    if is_ordinary(value.text) or mentions_secret(value.text):
        return False
    if value.quoted:
        return True
    if not (_COPULA.fullmatch(link.lower()) and value.text.isalpha() and _ENDS_CLAUSE.match(text, value.end)):
        return False
    return len(value.text) >= 8 or bool(_OWNER.search(text[max(0, label.start - 24) : label.start].lower()))
