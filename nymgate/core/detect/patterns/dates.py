"""Calendar dates and times of day, in figures or with a month's name."""

import re
from collections.abc import Iterator

from nymgate.core.detect.span import Span

from . import scores
from .rule import Rule, Text

_NAMES_BY_MONTH = """
    january jan januar jänner janvier enero gennaio janeiro januari stycznia января
    february feb februar février febrero febbraio fevereiro februari lutego февраля
    march mar märz mars marzo março maart marca марта
    april apr avril abril aprile kwietnia апреля
    may mai mayo maggio maio mei maja мая
    june jun juni juin junio giugno junho czerwca июня
    july jul juli juillet julio luglio julho lipca июля
    august aug août agosto augustus sierpnia августа
    september sep sept septembre septiembre settembre setembro września сентября
    october oct oktober okt octobre octubre ottobre outubro października октября
    november nov novembre noviembre novembro listopada ноября
    december dec dezember dez décembre diciembre dicembre dezembro grudnia декабря
"""
MONTH_NUMBERS = {
    name: number
    for number, names in enumerate(_NAMES_BY_MONTH.strip().splitlines(), 1)
    for name in names.split()
}
MONTH_NAME = f"(?:{'|'.join(MONTH_NUMBERS)})(?![^\\W\\d])"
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
