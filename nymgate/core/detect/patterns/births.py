"""Dates of birth, after a label or beside a word for "born". A month's name may be of any language."""

import re
from collections.abc import Iterator
from functools import cache

from nymgate.core.detect.span import Span

from . import scores
from .dates import DAY, MONTH, MONTH_NAME
from .labels import Label
from .rule import Text
from .vocabulary import MARKS, Kind

# Of people who may be alive, in the Gregorian, Persian, Islamic and Thai calendars
_YEAR = "(?:19|20|13|14(?=[0-4])|2[45])[0-9]{2}"
_ANY_MONTH = rf"(?:[^\W\d_]|[{MARKS}]|\.(?=\S)){{3,14}}\.?"
_NTH = rf"{DAY}(?:st|nd|rd|th|er|[º°.]|-?го|ই|শে)?"
_NTH_IN_WORDS = r"(?:(?:twenty|thirty)[ -])?(?:first|second|third|[a-z]{3,9}th)"
_FULL_DATE = "|".join(
    [
        rf"{_YEAR}(?:[-/.] ?){MONTH}(?:[-/.] ?){DAY}",
        rf"{DAY}(?:[-/.] ?| / ){DAY}(?:[-/.] ?| / )(?:{_YEAR}|[0-9]{{2}})|{DAY} {DAY} {_YEAR}",
        rf"(?:{_YEAR}|(?:明治|大正|昭和|平成|令和|民國|民国) ?(?:[0-9]{{1,3}}|元))"
        rf" ?[年년] ?{MONTH} ?[月월](?: ?{DAY} ?[日号號일]?)?",
        rf"{DAY} (?:tháng|thang) {MONTH},? (?:năm |nam )?{_YEAR}",
        rf"(?:{_NTH}|{_NTH_IN_WORDS})(?: of | de | |[-/]|){_ANY_MONTH}(?:,? | del? | พ\.ศ\. ?|[-/]|){_YEAR}",
        rf"{DAY}[-/ ]?{MONTH_NAME}[-/ ]?'?[0-9]{{2}}",
        rf"{_ANY_MONTH} (?:the )?{_NTH},? {_YEAR}|{_YEAR}\.?[ -]{_ANY_MONTH}[ -]{DAY}",
    ]
)
# Too little to go by, unless the label says that it is a date of birth
_PARTIAL_DATE = "|".join(
    [
        rf"{_YEAR}[01][0-9][0-3][0-9]|[0-3][0-9][0-3][0-9]{_YEAR}|[0-9]{{2}}[0-3][0-9]{{3}}",
        rf"{_NTH}(?: of | de | ){MONTH_NAME}|{MONTH_NAME}\.? {_NTH}|{MONTH} ?[月월] ?{DAY} ?[日号號일]",
    ]
)
_ENDS = r"(?![0-9]|[-/.][0-9])"
# Within one sentence, and past no other number: "born in Leeds on", "nata a Napoli il"
_FEW_WORDS = (
    r"""[\s"'`*:=>()\[\]|,.-]{0,24}+(?:(?!\. [a-z]{3,} [a-z]|\n)[^0-9:;=!?。"]){0,48}?[:=]?[\s"'*]{0,4}"""
)
_OTHER_EVENT = re.compile(
    r"\b(?:died|dies|until|since|hired|joined|admitted|seen|party|date|gestorben|starb)\b"
)
_FORMAT_HINT = r"(?: ?\([a-z/.\- ]{4,16}\))?"
_DIGIT = re.compile("[0-9]")
_REACH = 100


@cache
def _patterns() -> tuple[re.Pattern[str], re.Pattern[str], re.Pattern[str]]:
    """After the label, before it, and alone. Few texts need them, so they are compiled on first use."""
    start = r"(?<![a-z0-9])(?<![0-9][-/.])"
    return (
        re.compile(
            rf"{_FORMAT_HINT}({_FEW_WORDS}){start}(?:({_FULL_DATE})|({_PARTIAL_DATE})(?!,? (?:de )?[0-9]{{4}})){_ENDS}"
        ),
        re.compile(
            rf"{start}({_FULL_DATE}){_ENDS}(?:[^\s0-9.,;:]{{0,3}}(?: [^\s0-9.,;:]{{1,20}}){{0,3}} ?)\Z"
        ),
        re.compile(rf"(?:{_FULL_DATE}|{_PARTIAL_DATE})(?:[t ][0-9:.+z-]{{5,20}})?"),
    )


def find_birth_date(text: Text, label: Label) -> Iterator[Span]:
    if not _DIGIT.search(text.string, max(0, label.start - _REACH), label.end + _REACH):
        return
    after, before, _ = _patterns()
    match = after.match(text.lower, label.end)
    if match and not _OTHER_EVENT.search(match[1]):
        is_close = len(match[1].split()) <= 2
        if match[2] or (is_close and (label.kind is Kind.BIRTH_DATE or not match[3].isdigit())):
            yield Span(*match.span(match.lastindex or 0), "DATE_OF_BIRTH", scores.LABELLED)
            if is_close:
                return
    # In Korean the word for "born" begins with the date's last syllable.
    end = label.start + text.lower.startswith(("일", "년"), label.start)
    if label.kind is Kind.BORN and (match := before.search(text.lower, max(0, end - _REACH), end)):
        yield Span(*match.span(1), "DATE_OF_BIRTH", scores.LABELLED)


def is_birth_date(cell: str) -> bool:
    return _patterns()[2].fullmatch(cell.lower()) is not None
