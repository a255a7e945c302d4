"""Calendar dates and times of day, in figures or with a month's name."""

import re
from collections.abc import Iterator

from nymgate.core.detect.span import Span

from . import scores
from .rule import Rule, Text

_MONTH_NAMES = """
    january february march april may june july august september october november december
    jan feb mar apr jun jul aug sep sept oct nov dec
    januar jänner februar märz mai juni juli oktober dezember okt dez
    janvier février mars avril juin juillet août septembre octobre novembre décembre
    enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre
    gennaio febbraio aprile maggio giugno luglio settembre ottobre dicembre
    janeiro fevereiro março maio junho julho setembro outubro novembro dezembro
    januari februari maart mei augustus
    stycznia lutego marca kwietnia maja czerwca lipca sierpnia września października listopada grudnia
    января февраля марта апреля мая июня июля августа сентября октября ноября декабря
"""
MONTH_NAME = f"(?:{'|'.join(_MONTH_NAMES.split())})(?![^\\W\\d])"
DAY, MONTH, _YEAR = "(?:3[01]|[12][0-9]|0?[1-9])", "(?:1[0-2]|0?[1-9])", "(?:1[89]|20)[0-9]{2}"
_ORDINAL = rf"{DAY}(?:st|nd|rd|th|er|º|\.)?"
_CLOCK = r"(?:2[0-3]|[01]?[0-9]):[0-5][0-9](?::[0-5][0-9](?:[.,][0-9]{1,9})?)?"
_HALF_DAY = r" ?[ap](?:m|\.m\.)"
_TIME = rf"{_CLOCK}(?:{_HALF_DAY}|z|[+-][0-9]{{2}}:?[0-9]{{2}})?"
_DATE = "|".join(
    [
        rf"{_YEAR}(?P<a>[-/.]){MONTH}(?P=a){DAY}",
        rf"{DAY}(?P<b>[-/.]){DAY}(?P=b){_YEAR}|{DAY}/{DAY}/[0-9]{{2}}|[0-3][0-9](?P<c>[-.])[0-3][0-9](?P=c)[0-9]{{2}}",
        rf"{_ORDINAL}(?: of | de |[ /-]?){MONTH_NAME}(?:\.?(?:,? | del? |[/-]?){_YEAR}|[/-][0-9]{{2}})?",
        rf"{MONTH_NAME}\.?(?:(?: | de |-){_YEAR}| {DAY}(?:st|nd|rd|th)?(?:,? {_YEAR})?)",
        rf"{DAY}\. {MONTH}\. {_YEAR}|{_YEAR}[ -]{MONTH_NAME}[ -]{DAY}",
        rf"{_YEAR}[年년] ?{MONTH}[月월](?: ?{DAY}[日일])?|{MONTH}/{_YEAR}",
    ]
)
_DATE_TIME = (
    rf"(?<![a-z0-9])(?<![0-9][-./:])(?:(?:{_DATE})(?:(?:t|,? | at ){_TIME})?"
    rf"|(?<!\[)(?:{_TIME}|{MONTH}{_HALF_DAY})(?!\]))(?![a-z0-9]|[-./:][0-9])"
)


def find_dates(text: Text) -> Iterator[Span]:
    # Dates are off by default, so the pattern is compiled on first use.
    for match in re.finditer(_DATE_TIME, text.lower):
        yield Span(*match.span(), "DATE_TIME", scores.DISTINCTIVE)


RULES = [Rule(("DATE_TIME",), r"\d", find_dates)]
