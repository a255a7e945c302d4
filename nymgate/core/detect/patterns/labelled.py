"""Values that the words before them identify: `customer_no: 5512098`, "mon numéro de compte est ..."."""

import re
from collections.abc import Iterator

from nymgate.core.detect.span import Span

from . import scores
from .births import find_birth_date
from .fields import FIELD_KINDS, find_field
from .labels import Label
from .phones import EXTENSION
from .rule import Text
from .secrets.labels import find_secret
from .secrets.values import looks_random
from .shapes import is_date_or_amount, is_timestamp, is_uuid
from .vocabulary import LETTER, LINKS, NUMBER_BEFORE, SECRET_KINDS, UNSPACED_COPULAS, Kind

_PUNCTUATION = r"""(?:[\s"'`*:=#>()\[\]|,.№°_—-]|</?\w{1,8}>)"""
# Punctuation, markup and one linking word; else a few words of the same sentence that end in a link.
_LINK = rf"(?<!\w)(?i:{LINKS}|value)(?![\w-]){_PUNCTUATION}{{0,6}}?|(?:{UNSPACED_COPULAS}):? ?"
_DIRECT = rf"{_PUNCTUATION}{{0,40}}?(?:{_LINK})??"
_DISTANT = rf"""(?:,? [^\s\d:=]{{1,20}}(?<![.!?;])){{1,7}}?(?: (?i:{LINKS}):?|:|,) ["'*(]{{0,2}}"""
_CODE = (
    r"(?<![A-Za-z0-9])(?:(?!IS |NO |ID )[A-Z]{1,4} (?=[0-9]))?(?=[A-Za-z_/-]{0,16}[0-9])"
    r"[A-Za-z0-9]{1,40}+(?:[-/._][A-Za-z0-9]{1,24}+){0,7}+"
    # More groups after a space, unless they begin a word, a time or an amount
    r"(?: (?:[0-9]{2,}+|[A-Z]+[0-9]|[0-9][A-Z])[A-Z0-9]{0,12}+(?:[-/][A-Z0-9]{1,12}+){0,3}+(?![a-z%]|[:.,][0-9])"
    r"| (?:[0-9]|[A-Z](?= [0-9]{2}|[.,;\x22\n]|\Z))(?![\w%]|[:.,/-][0-9]| [a-z])){0,7}+"
    r"(?![A-Za-z0-9(@%]|(?<![0-9]{4})[,:][0-9]{2,3}\b)"
)
_NUMBER = (
    r"\(?\+?[0-9](?:(?:[ ./-]|\) ?-?|[ -]?\("
    r"|(?<![0-9] [0-9]{3})(?<![0-9]{6}) [/-] )?[0-9]){5,16}(?![0-9]|[:.][0-9])" + EXTENSION
)
_DIRECT_CODE, _DISTANT_CODE = (re.compile(f"{gap}({_CODE})") for gap in (_DIRECT, _DISTANT))
_DIRECT_NUMBER, _DISTANT_NUMBER = (
    re.compile(f"{gap}(?<![0-9A-Za-z])({_NUMBER})") for gap in (_DIRECT, _DISTANT)
)
_GLUED_NUMBER = re.compile(rf"(?=(?:[0-9][ ./-]?){{9}})({_NUMBER})(?![A-Za-z]*[0-9])")
_GLUED_CODE = re.compile(r"[0-9](?:[.-]?[0-9]){6,19}+(?![A-Za-z0-9])")
# A Chinese plate begins with its province, and a Korean one has a syllable after its first digits.
_PLATE = re.compile(
    r"[\u4e00-\u9fff][A-Z][ ·]?[A-Z0-9]{5,6}|[0-9]{2,3}[\uac00-\ud7af] ?[0-9]{4}"
    r"|[A-ZÄÖÜА-Я0-9]{1,10}+(?:[ .-][A-Z0-9]{1,5}+(?![a-zß-ÿ])){0,3}(?![a-zß-ÿа-я])"
)
_LABELLED_PLATE = re.compile(rf"{_DIRECT}(?<![A-Za-z0-9])(?!{UNSPACED_COPULAS})({_PLATE.pattern})")
_NEXT_CODE = re.compile(rf"""["']?(?:,| and| or| und| et| y) ["']?({_CODE})""")
_NEXT_NUMBER = re.compile(rf"""["']?(?:,|;| /| and| or| und| oder| ou| o| y) ["']?({_NUMBER})""")
# In "MRN-0048213" the label is a part of the number.
_CAPITAL_PREFIX = re.compile(r"(?<![A-Za-z])[A-Z]{2,8}-?\Z")
_DIGIT = re.compile("[0-9]")
_NUMBER_BEFORE = re.compile(
    rf"(?<!{LETTER})(?:{NUMBER_BEFORE})\.?[ _]?(?:(?:de la|del|de|di|du|da|do|ya|ng)[ _]?|d')?\Z"
)
_SENTENCE_BREAK = re.compile(r"\n\s*\n|\.\s*\n|[\"'],\s*[\"']|,\s*\n")
_QUANTITY = re.compile(
    r" ?(?:[€$£%]|(?:usd|eur|gbp|euros?|dollars|bytes|rows|times|users|items|tokens|records|ms)\b)"
)
# Common in code, where a short number after them is a row's key and nobody's number.
_PROGRAMMERS_WORDS = re.compile(
    "user|record|case|client|document|chart|tenant|driver|acc(?!ou|t)|fall|personal|social|national|dl|sin"
)

_FIELD_SIGN = re.compile(r"""["'*]{0,2} ?[:=#]""")
_ROUND_NUMBER = re.compile(r"[0-9]{6,}|[0-9]{3,}\.[0-9]{4,}")
# An address in memory, a hash, a file, a standard or something with a version
_NOT_A_CODE = re.compile(
    r"0x.*|[0-9a-f]{32,}|.*\.[a-z]{2,4}|(?:ISO|RFC|CVE|SHA|UTF|PEP)(?:\b|[0-9]).*|0+"
    r"|[A-Za-z-]+[ -]v?[0-9]\.[0-9]\b.*|BSD-.*|session_.*"
)

_CODES = frozenset({Kind.DOCUMENT, Kind.HOLDER, Kind.CARD, Kind.IBAN})
ENTITY_TYPES = (
    "ID_NUMBER", "PHONE_NUMBER", "CREDIT_CARD", "IBAN_CODE", "SECRET", "PERSON", "STREET_ADDRESS", "DATE_OF_BIRTH"
)  # fmt: skip
_REACH = 100
# How many values one label can announce, as in "phones: A, B or C"
_LONGEST_LIST = 8


def find_labelled(text: Text) -> Iterator[Span]:
    string = text.string
    secret_end = 0
    for index, label in enumerate(text.labels):
        kind = label.kind
        if kind in SECRET_KINDS:
            # A label inside a long secret would read it all again.
            if label.start >= secret_end and (secret := find_secret(string, label)):
                secret_end = secret.end
                yield secret
        elif kind in FIELD_KINDS:
            if field := find_field(text, index):
                yield field
        elif kind is Kind.BORN or kind is Kind.BIRTH_DATE:
            yield from find_birth_date(text, label)
        elif kind is Kind.EMAIL or not _DIGIT.search(string, label.end, label.end + _REACH):
            continue
        elif kind in _CODES:
            yield from _codes(text, label)
        elif kind is Kind.PHONE or kind is Kind.CALL:
            yield from _phones(string, label)
        elif (
            kind is Kind.PLATE and (match := _LABELLED_PLATE.match(string, label.end)) and is_plate(match[1])
        ):
            yield Span(*match.span(1), "ID_NUMBER", scores.LABELLED)


def is_numbered(lowered: str, label: Label) -> bool:
    return label.numbered or _NUMBER_BEFORE.search(lowered, max(0, label.start - 20), label.start) is not None


def count_digits(value: str) -> int:
    return len(_DIGIT.findall(value))


def is_code(value: str, least_digits: int) -> bool:
    """Letters make a code more telling, so one with letters needs fewer digits."""
    value = value.removesuffix(".0")  # as spreadsheets export a whole number
    digit_count = count_digits(value)
    if digit_count < least_digits and not (len(value) <= 24 and looks_random(value)):
        capitals = sum(map(str.isupper, value))
        too_plain = digit_count + capitals < max(least_digits, 5) + (3 if digit_count < 3 else 0)
        if not digit_count or too_plain or "_" in value or (" " in value and digit_count < 4):
            return False
    if is_date_or_amount(value) and not _ROUND_NUMBER.fullmatch(value):
        return False
    return not is_uuid(value) and not _NOT_A_CODE.fullmatch(value)


def is_phone(value: str, least_digits: int) -> bool:
    number = re.split("[A-Za-z]", value, maxsplit=1)[0].strip(" ,").removesuffix(".0")
    is_address = re.fullmatch(r"[0-9]{1,3}(?:\.[0-9]{1,3}){3}", number) and count_digits(number) != 9
    is_date = is_date_or_amount(number) and not re.fullmatch(
        r"[0-9]{3}[0-9 .]*000|[0-9]{3}\.[0-9]{4,7}", number
    )
    return least_digits <= count_digits(number) <= 17 and not is_address and not is_date


def is_plate(value: str) -> bool:
    return (
        len(value) >= 5
        and bool(_PLATE.fullmatch(value) and _DIGIT.search(value))
        and not is_date_or_amount(value)
    )


def code_type(kind: Kind, value: str) -> str:
    if kind is Kind.CARD and re.fullmatch(r"(?:[0-9][ .-]?){12,19}", value):
        return "CREDIT_CARD"
    return "IBAN_CODE" if kind is Kind.IBAN else "ID_NUMBER"


def _codes(text: Text, label: Label) -> Iterator[Span]:
    string = text.string
    named = label.kind in (Kind.DOCUMENT, Kind.IBAN) or is_numbered(text.lower, label)
    in_code = label.kind is Kind.HOLDER and _PROGRAMMERS_WORDS.match(text.lower, label.start)
    if in_code and not named and not _FIELD_SIGN.match(string, label.end):
        return
    if label.kind is Kind.DOCUMENT and (glued := _GLUED_CODE.match(string, label.end)):
        if not is_date_or_amount(glued[0]) and not is_timestamp(glued[0]):
            yield Span(*glued.span(), "ID_NUMBER", scores.LABELLED)
        return
    match = _DIRECT_CODE.match(string, label.end)
    if match:
        least_digits = (6 if in_code else 4) if named else (8 if in_code else 6)
        if _SENTENCE_BREAK.search(string, label.end, match.start(1)):
            return
        if not named and (
            is_timestamp(match[1]) or is_date_or_amount(match[1]) or count_digits(match[1]) < 5
        ):
            return
    elif named and not in_code:
        match, least_digits = _DISTANT_CODE.match(string, label.end), 6
    if not match:
        return
    if label.kind is Kind.IBAN or (label.kind is Kind.CARD and not named):
        least_digits = 10
    for _ in range(_LONGEST_LIST):
        if not match or not is_code(match[1], least_digits) or _QUANTITY.match(text.lower, match.end()):
            return
        prefix = _CAPITAL_PREFIX.search(string, max(label.start, match.start(1) - 9), match.start(1))
        start = prefix.start() if prefix else match.start(1)
        yield Span(start, match.end(1), code_type(label.kind, match[1]), scores.LABELLED)
        following = _NEXT_CODE.match(string, match.end())
        match = following if following and len(following[1]) == len(match[1]) else None


def _phones(text: str, label: Label) -> Iterator[Span]:
    match = (
        _DIRECT_NUMBER.match(text, label.end)
        or _GLUED_NUMBER.match(text, label.end)
        or _DISTANT_NUMBER.match(text, label.end)
    )
    if not match or _SENTENCE_BREAK.search(text, label.end, match.start(1)):
        return
    least_digits = 7
    if label.kind is Kind.CALL and match[1].isdigit():
        # "Call" is a programmer's word too.
        if is_timestamp(match[1]):
            return
        least_digits = 9
    for _ in range(_LONGEST_LIST):
        if not match or not is_phone(match[1], least_digits):
            return
        start = match.start(1) + (match[1][0] == "(" and ")" not in match[1])
        yield Span(start, match.end(1), "PHONE_NUMBER", scores.NAMED)
        match = _NEXT_NUMBER.match(text, match.end())
