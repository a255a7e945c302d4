"""When several words without quotes after a password's key are the password. The first rule that applies decides."""

import re

from .assigned_value import Assignment, Form
from .values import AMBIGUOUS_LABELS, is_ordinary, looks_chosen, mentions_secret, reads_as_message
from .verdicts import Rules

_LINE_START = re.compile(r"(?:\A|\n)[ \t]{0,24}(?:- )?\Z")

PHRASE_RULES = Rules[Assignment]()


def _begins_line(it: Assignment) -> bool:
    return _LINE_START.search(it.text, max(0, it.key_start - 32), it.key_start) is not None


@PHRASE_RULES.hide
def app_password(it: Assignment) -> object:
    """Mail providers issue four groups of four letters."""
    return it.form is Form.SETTING and re.fullmatch(r"[a-z]{4}(?: [a-z]{4}){3}", it.value)


@PHRASE_RULES.hide
def phrase_in_env_file(it: Assignment) -> object:
    """Away from other settings, `PGPASSWORD=word psql shop` is a command."""
    around = it.text[max(0, it.key_start - 200) : it.key_start + len(it.value) + 100]
    settings = re.findall(r"(?m)^[ \t]*(?:- )?[A-Z][A-Z0-9_]*=", around)
    return it.form is Form.SETTING and it.key.isupper() and _begins_line(it) and len(settings) > 1


@PHRASE_RULES.hide
def phrase_ending_in_number(it: Assignment) -> object:
    """`password: Green Otter 41!`, but not `password: at least 8`."""
    first, *rest = it.value.split()
    return (
        it.form is not Form.SETTING
        and _begins_line(it)
        and len(rest) <= 3
        and it.key.lower() not in AMBIGUOUS_LABELS
        and (first[0].isupper() or looks_chosen(first))
        and any(map(str.isdigit, rest[-1]))
        and not (reads_as_message(it.value) or mentions_secret(it.value) or is_ordinary(first))
    )


@PHRASE_RULES.hide
def random_words(it: Assignment) -> object:
    """By chance, one of the words may be such as describes a password."""
    if it.sign != ":" or not re.fullmatch(r"[a-z]{4,12}(?: [a-z]{4,12}){3,7}", it.value):
        return False
    ordinary = sum(map(is_ordinary, it.value.split()))
    return ordinary <= 1 and not reads_as_message(it.value) and not mentions_secret(it.value)
