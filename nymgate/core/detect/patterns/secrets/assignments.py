"""Reads what is assigned to a secret's key in env files, configuration, code and forms, for the rules to judge."""

import re
from collections.abc import Iterator

from nymgate.core.detect.patterns.labels import Label
from nymgate.core.detect.patterns.rule import words
from nymgate.core.detect.patterns.vocabulary import Kind

from .assigned_value import NEARBY, Assignment, Form
from .assignment_rules import RULES
from .bounds import value_at, whole_key, words_of
from .phrase_rules import PHRASE_RULES
from .values import is_literal, mentions_secret
from .verdicts import Verdict

_ASSIGNMENT = re.compile(
    r"(?P<suffix>(?:[_-][A-Za-z0-9]{1,16}+|[A-Z][a-z]{1,16}+){1,2})?"
    r"""(?:["'`]\]?|\*\*|\))?(?: \([^()\n]{1,24}\))?(?:"""
    r"(?P<sign>: ?&?[A-Za-z\[\]]{3,16} =|[ \t]{0,24}(?::{1,2}=|[?+]=|:-(?! )|=>|={1,3}|!==?|:(?!:))"
    r"|>(?=[^<\n]{1,4000}</))"
    r"(?:\*\*)?(?P<gap>[ \t]{0,24})"
    r"(?P<below>(?<!=)[|>]?-?\r?\n[ \t]{0,16}(?![\w.-]{1,64}[=:])(?=\S{1,256}+[ \t]*(?:\r?\n|\Z)))?"
    r"""|(?P<entry>,?\s{1,24}["']?[Vv]alue["']? ?[:=] ?)"""
    r"""|(?P<beside>, ?(?=["'])|\((?=["'])| *\| *| - |\t|</t[dh]>\s{0,16}<td>))"""
)
_SEVERAL_WORDS = re.compile(
    r"[\w@][\w@!#%^&*+?.-]{0,40}+(?: [\w@!%^&*+?][\w@!#%^&*+?-]{0,40}+){1,7}+(?=[ \t]*(?:\r?\n|\Z)| +# )"
)
_ENDS_LINE = re.compile(r"[ \t]*(?:\r?\n|\Z|#)")

# `DB_PASSWORD_PROD` is as much a password as `DB_PASSWORD`.
_WHICH_ONE = words("prod production live stage staging dev test qa uat local admin root old new plain value")


def judge_assignment(text: str, label: Label) -> Iterator[Verdict | None]:
    """A verdict on the rest of the line as one value, then one on the first word. None where no rule applies."""
    match = _ASSIGNMENT.match(text, label.end)
    if not match:
        return
    key, sign, start = whole_key(text, label), (match["sign"] or "").strip(), match.end()
    key_start = label.end - len(key)
    is_setting = match["entry"] or (
        match["sign"] == "=" and not match["gap"] and (key.isupper() or key[0] == "-")
    )
    value = value_at(text, start, ",;" if is_setting else ".,;:")
    form = Form.SETTING if is_setting else Form.CODE
    if match["beside"] or match["below"]:
        form = Form.BESIDE
    elif value and not is_setting and _is_data(match, key, key_start, value.end):
        form = Form.DATA
    qualifiers = [word for word in words_of(match["suffix"] or "") if word not in _WHICH_ONE]
    parts = text, label.kind, key, key_start, qualifiers, sign, form
    if label.kind is Kind.PASSWORD and sign in (":", "=") and not qualifiers:
        phrase = _SEVERAL_WORDS.match(text, start)
        if phrase and is_literal(phrase[0]):
            yield PHRASE_RULES.judge(Assignment(*parts, phrase[0], False), start, phrase[0])
    if value:
        yield RULES.judge(Assignment(*parts, value.text, value.quoted), value.start, value.text)


def _is_data(match: re.Match[str], key: str, key_start: int, value_end: int) -> bool:
    text, sign = match.string, match["sign"]
    ends_line = _ENDS_LINE.match(text, value_end) is not None
    if sign.strip() != "=":
        return sign == ">" or (sign.strip() == ":" and ends_line)
    if sign == "=" and not match["gap"]:
        return ends_line or key.istitle()  # a properties file, or a connection string
    # `password = word` at the margin is INI, unless the word is used nearby as a variable would be.
    value = text[match.end() : value_end]
    return (
        ends_line
        and text[key_start - 1 : key_start] in ("", "\n")
        and value.isalpha()
        and not mentions_secret(value)
        and text.count(value, max(0, key_start - NEARBY), value_end + NEARBY) == 1
    )
