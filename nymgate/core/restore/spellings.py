"""Other ways to write a value, which a model that saw it would have chosen to fit a schema."""

import re
from collections.abc import Iterator
from datetime import date

from nymgate.core.detect.patterns.dates import MONTH_NUMBERS
from nymgate.core.placeholders.shapes import is_numeric

_replace_separators = re.compile(r"[\s().\-/]+").sub
_numbers = re.compile(r"[0-9]+").findall
_words = re.compile(r"[^\W\d_]+").findall
# Years outside this range belong to other calendars.
_is_year = re.compile(r"(?:19|20)[0-9]{2}").fullmatch


def without_separators(value: str) -> str:
    return _replace_separators("", value)


def spellings(value: str) -> Iterator[str]:
    """The value itself first. Only a number or a code in capitals means the same with other separators."""
    yield value
    if day := iso_date(value):
        yield day
    elif is_numeric(value) or (value.isupper() and " " in value and any(map(str.isdigit, value))):
        compact = without_separators(value)
        yield from (compact, compact.lstrip("+"))
        yield from (_replace_separators(separator, value).strip(separator) for separator in "- ")


def iso_date(value: str) -> str | None:
    """None unless the value is a whole date that can be read in only one way: 03/04/1984 is not."""
    numbers = _numbers(value)
    years = list(filter(_is_year, numbers))
    rest = [int(each) for each in numbers if len(each) <= 2]
    months = [MONTH_NUMBERS[word] for word in _words(value.lower()) if word in MONTH_NUMBERS]
    if len(years) != 1 or len(rest) != len(numbers) - 1 or len(months + rest) != 2 or not rest:
        return None
    first, second = months + rest
    if months or numbers[0] == years[0] or first == second or second > 12:
        month, day = first, second
    # With dots, the day comes first everywhere.
    elif first > 12 or "." in value:
        day, month = first, second
    else:
        return None
    try:
        return date(int(years[0]), month, day).isoformat()
    except ValueError:
        return None
