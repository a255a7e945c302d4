"""Phone numbers that their shape gives away. Plainer ones need a label, or the tagger."""

import re
from collections.abc import Iterator
from functools import cache

import phonenumbers

from nymgate.core.detect.span import Span

from . import scores
from .rule import Rule, Text, digits
from .shapes import is_date_or_amount

EXTENSION = r"(?:,? ?(?i:x|ext\.?|extension) ?[0-9]{1,6}(?![0-9]))?"
# A slash may stand between two whole numbers.
_END = r"(?![0-9]|[-.:][0-9]|/(?![0-9]{3}-[0-9]{3}-[0-9]{4})[0-9]|-[0-9a-f]{4}|[a-f]+[0-9])"
_INTERNATIONAL = (
    r"(?:\(?\+ ?|(?<![A-Za-z])(?<![0-9][.,])00(?=[1-9][0-9]{0,2}[ -]))"
    r"[1-9](?:(?:[ ./-]|\) ?-?|[ -]?\(| [/-] )?[0-9]){6,16}"
)
_NATIONAL = "|".join(
    [
        # North America
        r"(?:(?:00)?1[ .-]?)?\([0-9]{3}\)[ .-]?[0-9]{3}[ .-]?[0-9]{4}",
        r"(?:(?:00)?1[ .-])?[0-9]{3}(?:-[0-9]{3}-|\.[0-9]{3}\.|[ /][0-9]{3}-)[0-9]{4}",
        r"(?<![0-9] )(?:1 )?[2-9][0-9]{2} [0-9]{3} [0-9]{4}(?! [0-9])",
        # An area code in brackets
        r"(?:[78] ?)?\([0-9]{2,5}\) ?(?:9 ?)?[0-9]{3,5}[ -][0-9]{2,4}(?:[ -][0-9]{2}(?![0-9]))?",
        r"\(0[0-9]{1,4}\) ?[0-9]{2,8}(?:[ -][0-9]{2,4}){0,3}",
        # A leading trunk zero, as in most of Europe, Africa and Asia
        r"(?<![A-Za-z])(?P<trunk>0[1-9](?:\.[0-9]{2}){4}"
        r"|0[1-9][0-9]{0,3}(?:[ /-]| [/-] )[0-9]{2,8}(?:[ -][0-9]{2,5}){0,3}|0[1-9][0-9]{8,9}(?![A-Za-z]))",
        # China's mobiles
        r"1[3-9][0-9](?P<gap>[ -])[0-9]{4}(?P=gap)[0-9]{4}|(?<=[\u4e00-\u9fff])1[3-9][0-9]{9}",
    ]
)
_PHONE = re.compile(
    rf"(?=[0-9(+])(?:(?<![0-9)\]+])(?P<international>{_INTERNATIONAL}){_END}"
    rf"|(?<![0-9])(?:(?<![0-9][-./:])|(?<=[0-9]{{3}}-[0-9]{{3}}-[0-9]{{4}}/))"
    rf"(?<![0-9][a-f]-)(?<![0-9][a-f])(?:{_NATIONAL}){_END}){EXTENSION}"
)
_GROUP = re.compile(r"[0-9]+")
_NUMBER_LIST = re.compile(r"(?<=[0-9] )[0-9]{2} [0-9]{2} |[0-9]{2}(?: [0-9a-fA-F]{2}\b){5}")
_AMID_NUMBERS = re.compile(r"(?<=[0-9] )(?<![-:/][0-9]{2} )[0-9]{3,4} (?:[0-9]{1,4} ){2}[0-9]")
_NOT_A_PHONE = re.compile(
    r"(?:isbn(?:-1[03])?|order|invoice|sku|serial|part|tracking)\W{0,3}(?:no|number|id)?\W{0,4}\Z"
)


def find_phones(text: Text) -> Iterator[Span]:
    for window_start, window_end in text.number_windows:
        position = window_start
        while match := _PHONE.search(text.string, position, window_end + 8):
            start, end = match.span()
            if match["international"]:
                end = _international_end(match)
            elif match["trunk"]:
                end = _trunk_end(match)
            if end and not _NOT_A_PHONE.search(text.before(start, 20)):
                yield Span(start, end, "PHONE_NUMBER", scores.DISTINCTIVE)
            position = end or match.end()


def _international_end(match: re.Match[str]) -> int:
    """Where the number ends, since a count or a date may follow it; 0 if it is none."""
    value = match["international"]
    groups = list(_GROUP.finditer(match.string, *match.span("international")))
    number = "".join(group[0] for group in groups).removeprefix("00")
    if len(number) < (11 if value[0] == "0" else 8) or (
        is_date_or_amount(value.lstrip("+ ")) and not _is_registry_form(value)
    ):
        return 0
    if value[0] == "0" and all(len(group[0]) == 4 for group in groups):
        return 0  # code points
    if value.startswith("+ ") and not (len(groups) > 2 and _has_possible_length(number[:3], len(number))):
        return 0
    if len(groups) == 1:
        return match.end() if _has_possible_length(number[:3], len(number)) and len(number) >= 10 else 0
    if _has_possible_length(number[:3], len(number) - ("(0)" in value)):
        return match.end()
    length = len(number)
    for group, previous in zip(groups[:0:-1], groups[-2::-1], strict=True):
        length -= len(group[0])
        if (
            match.string[previous.end()] == " "
            and len(number) > 13
            and _has_possible_length(number[:3], length)
        ):
            return previous.end()
    return match.end() if 9 <= len(number) <= 15 else 0


def _is_registry_form(value: str) -> bool:
    """`+44.2079460000`, as domain registries write it, and no decimal fraction."""
    country, _, rest = value[1:].partition(".")
    known = country.isdigit() and int(country) in phonenumbers.COUNTRY_CODE_TO_REGION_CODE
    return known and len(rest) in (9, 10) and _has_possible_length((country + rest)[:3], len(country + rest))


@cache
def _has_possible_length(prefix: str, length: int) -> bool:
    """Whether the country that these digits begin with has numbers of this length."""
    return length >= 8 and phonenumbers.is_possible_number_string("+" + prefix.ljust(length, "5"), "ZZ")


def _trunk_end(match: re.Match[str]) -> int:
    value = match["trunk"]
    if is_date_or_amount(value) or value in "01234567890" or _NUMBER_LIST.match(match.string, match.start()):
        return 0
    if set(value) <= set("01 ") or re.fullmatch(r"0[0-9]{2}-[0-9]{2}-[0-9]{4}|[0-9]{5}-[0-9]{4}", value):
        return 0  # bits, a US social security number, a ZIP+4 code
    if _AMID_NUMBERS.match(match.string, match.start()):
        return 0
    count = end = 0
    for group in _GROUP.finditer(match.string, *match.span("trunk")):
        count += len(group[0])
        if 9 <= count <= 13:
            end = group.end()
    return match.end() if end == match.end("trunk") else end


RULES = [Rule(("PHONE_NUMBER",), digits(8), find_phones)]
