"""Shapes of values that are not personal, whatever stands before them."""

import re

_DAY, _MONTH, _YEAR = "(?:0?[1-9]|[12][0-9]|3[01])", "(?:0?[1-9]|1[0-2])", "(?:19|20)[0-9]{2}"
_DATE_OR_AMOUNT = re.compile(
    rf"(?:{_YEAR}[-/.]{_MONTH}[-/.]{_DAY}|{_DAY}[-/.]{_DAY}[-/.]{_YEAR})(?![0-9]|[-/.][0-9]).*"
    rf"|{_DAY}[-/.]{_DAY}[-/.][0-9]{{2}}|{_YEAR}(?:[-/ ]{_YEAR})*|{_YEAR}[-/][0-9]{{2}}|{_MONTH}/{_YEAR}"
    r"|[0-9]+\.[0-9]+|v?[0-9]{1,2}(?:\.[0-9]{1,2}){2,3}(?:-.*)?|[0-9]{1,3}(?:[ .]?000)+"
    r"|[0-9]+(?:st|nd|rd|th|px|ms|[kmg]i?b|mg|ml|(?-i:-[a-z]{3,}))",
    re.IGNORECASE,
)
_TIMESTAMP = re.compile(
    r"1[2-9][0-9]{8}(?:[0-9]{3}){0,3}"
    rf"|{_YEAR}(?:0[1-9]|1[0-2])(?:0[1-9]|[12][0-9]|3[01])(?:[0-2][0-9](?:[0-5][0-9]){{2}})?"
)
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


def is_date_or_amount(value: str) -> bool:
    return _DATE_OR_AMOUNT.fullmatch(value) is not None


def is_timestamp(value: str) -> bool:
    return _TIMESTAMP.fullmatch(value) is not None


def is_uuid(value: str) -> bool:
    return _UUID.fullmatch(value) is not None
