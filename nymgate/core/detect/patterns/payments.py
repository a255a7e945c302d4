"""Payment cards, IBANs and wallet addresses."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from nymgate.core.detect.span import Span

from . import scores
from .presidio_classes import presidio
from .rule import Rule, Text, digits
from .vocabulary import Kind

# A lookahead, so that a number in front of a card cannot use up the card's first groups.
_CARD = re.compile(
    r"(?<![0-9])(?=([0-9]{13,19}|[0-9]{4}(?P<gap>[ .-]|  | - )"
    r"(?:[0-9]{4}(?P=gap)[0-9]{4}(?P=gap)(?:[0-9]{3,4}|[0-9])|[0-9]{6}(?P=gap)[0-9]{4,5}))(?![0-9])"
    r"((?P=gap)[0-9]{3}(?![0-9]))?)"
)
_ISSUED = re.compile(
    r"4.{12}|3[0689].{12}|3[47].{13}|(?:2131|1800).{11}|(?:2[2-7]|3[0-9]|[456].|8[126]|9[78]).{14}|(?:4.|35|6.).{17}"
)
_GLUED_WORD = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z]*[g-zG-Z][A-Za-z]*\Z")
# Not hex digits, a unit or an integer literal's suffix
_WORD_AFTER = re.compile(r"(?![a-f]{3}|ull|llu|[iu]size|[nmu]sec)[a-z]{3}", re.IGNORECASE)
_LIST_OF_NUMBERS = re.compile(
    r"(?:20[0-9]{2}\W+){3}20|(?<=[0-9A-F]{4}\s)(?:[0-9]{4} ){4}[0-9]*[A-F][0-9A-F]*\s[0-9]"
)
_LAID_OUT_AS_CARD = re.compile(r"(?<![0-9A-F] )[3-6][0-9]{3}(?:[ -][0-9]{4}){3}(?![ -][0-9A-F]{4}\b)")

_CUT_CARD = re.compile(
    r"(?<![0-9][ .-])(?<![\w.])[2-6][0-9 -]{0,18}+\r?\n[ \t]{0,8}[0-9][0-9 -]{0,18}(?<=[0-9])(?![\w]|[ .-][0-9])"
)
_IN_FOURS = re.compile(r"[0-9]{4}(?:[ -][0-9]{4}){3}|[0-9]{4}[ -][0-9]{6}[ -][0-9]{5}")
# In a row without a header, the code stands on one side of the expiry date.
_EXPIRY = r"(?:0[1-9]|1[0-2])[/|-](?:20)?[0-9]{2}"
_SEPARATOR = r"""["']?(?: ?[,;|\t] ?| )["']?"""
_SECURITY_CODE = re.compile(
    rf"{_SEPARATOR}(?:([0-9]{{3,4}}){_SEPARATOR}{_EXPIRY}|{_EXPIRY}{_SEPARATOR}([0-9]{{3,4}}))(?![\w]|[./-][0-9])"
)

_IBAN = re.compile(
    r"(?:(?<![A-Za-z0-9])|(?<=(?i:iban)))(?=([A-Za-z]{2} ?[0-9]{2}(?:(?:[ .-]|  | ?\r?\n)?[A-Za-z0-9]){11,30}))"
)
# A word that is glued to the last digits is a group of its own.
_IBAN_GROUP = re.compile(r"[A-Za-z0-9]*[0-9](?=[A-Za-z]{3,}\b)|[A-Za-z0-9]+")
_IBAN_START = re.compile(r"[0-9](?<=[A-Za-z]{2}[0-9])[0-9]|[0-9](?<=[A-Z]{2} [0-9])[0-9]")
_GROUP = re.compile(r"[A-Za-z0-9]+")
_AS_NUMBER = {ord(letter): str(10 + index) for index, letter in enumerate("ABCDEFGHIJKLMNOPQRSTUVWXYZ")}

_WALLET = re.compile(
    r"(?<![A-Za-z0-9])(?:(0x[0-9a-fA-F]{40})|bc1[a-z0-9]{25,59}|[13][a-km-zA-HJ-NP-Z1-9]{25,34})(?![A-Za-z0-9])"
)


@cache
def _recognizer(name: str) -> Any:
    return presidio().predefined[name]()


@cache
def _iban_format(country: str) -> re.Pattern[str]:
    return re.compile(presidio().iban_formats[country])


def find_cards(text: Text) -> Iterator[Span]:
    for match in text.near_numbers(_CARD):
        start = match.start()
        for end in {match.end(1), max(match.end(1), match.end(3))}:
            number = "".join(_GROUP.findall(text.string, start, end))
            if not _ISSUED.fullmatch(number) or not _set_apart(text, start, end):
                continue
            if _recognizer("CreditCardRecognizer").validate_result(number):
                if not _LIST_OF_NUMBERS.match(text.string, start):
                    yield Span(start, end, "CREDIT_CARD", scores.CERTAIN)
                    if code := _SECURITY_CODE.match(text.string, end):
                        yield Span(*code.span(code.lastindex or 0), "SECRET", scores.LABELLED)
            elif _LAID_OUT_AS_CARD.match(text.string, start) and end == match.end(1):
                # A mistyped card still gives the rest of its digits away.
                yield Span(start, end, "CREDIT_CARD", scores.LIKELY)


def find_cut_cards(text: Text) -> Iterator[Span]:
    """One pair of lines in ten passes the check by chance, so the number must be grouped as a card's or labelled."""
    position = 0
    while match := _CUT_CARD.search(text.string, position):
        position = text.string.index("\n", match.start())
        number = "".join(_GROUP.findall(match[0]))
        if not _ISSUED.fullmatch(number) or not _recognizer("CreditCardRecognizer").validate_result(number):
            continue
        first, second = map(str.strip, match[0].split("\n"))
        is_grouped = any(_IN_FOURS.fullmatch(gap.join([first.rstrip("-"), second])) for gap in ("", " "))
        before = text.string[max(0, match.start() - 40) : match.start()]
        is_labelled = any(label.kind is Kind.CARD for label in Text(before).labels)
        if is_labelled or (is_grouped and not before[-2:].strip().isdigit()):
            yield Span(*match.span(), "CREDIT_CARD", scores.VALIDATED)


def _set_apart(text: Text, start: int, end: int) -> bool:
    word = _GLUED_WORD.search(text.string, max(0, start - 16), start)
    if _WORD_AFTER.match(text.string, end):
        end = len(text.string)
    return text.stands_alone(word.start() if word else start, end)


def find_ibans(text: Text) -> Iterator[Span]:
    string = text.string
    for check_digits in _IBAN_START.finditer(string):
        start = check_digits.start() - (3 if string[check_digits.start() - 1] == " " else 2)
        country = string[start : start + 2].upper()
        if not (match := _IBAN.match(string, start)):
            continue
        known = country in presidio().iban_formats
        compact = ""
        best = None
        for group in _IBAN_GROUP.finditer(string, start, match.end(1) + 3):
            compact += group[0].upper()
            if not 15 <= len(compact) <= 34:
                continue
            valid = int((compact[4:] + compact[:4]).translate(_AS_NUMBER)) % 97 == 1
            written = string[start : group.end()]
            upper = written.isupper() and "\n" not in written  # across lines, only the checksum tells
            if known and _iban_format(country).fullmatch(compact):
                if valid or upper:
                    best = Span(start, group.end(), "IBAN_CODE", scores.CERTAIN if valid else scores.NAMED)
                    break
            elif valid and upper and sum(map(str.isdigit, compact)) >= 14 and compact[0] + compact[1] > "AF":
                best = Span(start, group.end(), "IBAN_CODE", scores.LIKELY)
        if best:
            yield best


def find_wallets(text: Text) -> Iterator[Span]:
    for match in _WALLET.finditer(text.string):
        if len(set(match[1])) > 8 if match[1] else _recognizer("CryptoRecognizer").validate_result(match[0]):
            yield Span(*match.span(), "CRYPTO", scores.VALIDATED)


RULES = [
    Rule(("CREDIT_CARD", "SECRET"), digits(13), find_cards),
    Rule(("CREDIT_CARD",), r"\d\d[ -]?\r?\n\s*\d[ -]?\d", find_cut_cards),
    Rule(
        ("IBAN_CODE",),
        r"\b[a-z]{2} ?\d\d[ .-]? ?(?:\d{3}|[a-z0-9]{4}[ .-]? ?[a-z0-9]\d)|(?:_|iban)[a-z]{2}\d\d",
        find_ibans,
    ),
    Rule(("CRYPTO",), r"(?:\b|_)(?:0x|bc1|[13])[a-z0-9]{20}", find_wallets),
]
