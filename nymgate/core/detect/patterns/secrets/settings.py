"""Secrets assigned to a key: env files, configuration, code and forms."""

import re

from nymgate.core.detect.patterns.labels import Label
from nymgate.core.detect.patterns.shapes import is_uuid
from nymgate.core.detect.patterns.vocabulary import Kind

from .reading import (
    AMBIGUOUS_LABELS,
    MESSAGE,
    Value,
    value_at,
    whole_key,
)
from .values import (
    is_expression,
    is_literal,
    is_numbered_name,
    is_ordinary,
    looks_chosen,
    looks_generated,
    looks_random,
    mentions_secret,
)

_ASSIGNMENT = re.compile(
    r"(?P<suffix>(?:[_-][A-Za-z0-9]{1,16}+|[A-Z][a-z]{1,16}+){1,2})?"
    r"""(?:["'`]\]?|\*\*|\))?(?: \([^()\n]{1,24}\))?(?:"""
    r"(?P<sign>: ?&?[A-Za-z\[\]]{3,16} =|[ \t]{0,24}(?::=|:-(?! )|=>|={1,3}|!==?|:(?!:))|>(?=[^<\n]{1,4000}</))"
    r"(?:\*\*)?(?P<gap>[ \t]{0,24})"
    r"(?P<below>(?<!=)[|>]?-?\r?\n[ \t]{0,16}(?![\w.-]{1,64}[=:])(?=\S{1,256}+[ \t]*(?:\r?\n|\Z)))?"
    r"""|(?P<entry>,?\s{1,24}["']?[Vv]alue["']? ?[:=] ?)"""
    r"""|(?P<loose>, ?(?=["'])|\((?=["'])| *\| *| - |\t|</t[dh]>\s{0,16}<td>))"""
)
# `TOKEN_STAGING` holds a token; `TOKEN_URL` says something about one.
_ABOUT = re.compile(
    r"file|path|dir|ur[il]|endpoint|name|type|len|size|id|arn|ref|env|header|field|label|polic|count|limit|ttl"
    r"|expir|time|date|alg|version|prefix|suffix|format|pattern|regex|char|hint|err|msg|message|method|scope"
    r"|mode|param|class|digest|sha|finger|store|manager|index|usage|start|end|min|max|server|host",
    re.IGNORECASE,
)
_PASSPHRASE = re.compile(r"[a-z]{4,12}(?: [a-z]{4,12}){3,7}(?=\r?\n|\Z)")
_LINE_START = re.compile(r"(?:\A|\n)[ \t]{0,24}(?:- )?\Z")
_SEVERAL_WORDS = re.compile(
    r"[\w@][\w@!#%^&*+?.-]{0,40}+(?: [\w@!%^&*+?][\w@!#%^&*+?-]{0,40}+){1,7}+(?=[ \t]*(?:\r?\n|\Z)| +# )"
)
_APP_PASSWORD = re.compile(r"[a-z]{4}(?: [a-z]{4}){3}")
_ENV_LINE = re.compile(r"^[ \t]*(?:- )?[A-Z][A-Z0-9_]*=", re.MULTILINE)
_DOTTED_WORDS = re.compile(
    r"(?!(?:self|this)\.)[A-Za-z]+(?:\.[A-Za-z]+)+[0-9]+|(?:[A-Z][a-z]+\.){2,}[A-Z][a-z]+"
)
_ENDS_LINE = re.compile(r"[ \t]*(?:\r?\n|\Z|#)")
_SPECIFIC_KEY = re.compile(r"secret|key|(?:api|auth|access|bot|refresh)[_-]?token", re.IGNORECASE)


def assigned_secret(text: str, label: Label) -> Value | None:
    match = _ASSIGNMENT.match(text, label.end)
    if not match:
        return None
    key = whole_key(text, label)
    sign = match["sign"] or ""
    # In an env file or an option there is no code: what follows "=" is the value, punctuation and all.
    is_setting = bool(match["entry"]) or (
        sign == "=" and not match["gap"] and (key.isupper() or key[0] == "-")
    )
    if label.kind is Kind.PASSWORD and sign.strip() in (":", "=") and not match["suffix"]:
        phrase_value = _rest_of_line(text, label.end - len(key), match.end(), key, is_setting)
        if phrase_value:
            return phrase_value
    value = value_at(text, match.end(), ",;" if is_setting else ".,;:")
    if not value or value.text.lower() == key.lower() or (key in ("PWD", "OLDPWD") and "/" in value.text):
        return None
    dotted_secret = is_setting and looks_generated(value.text) and not re.search(r"[(\[]", value.text)
    if sign == ":" and _DOTTED_WORDS.fullmatch(value.text) and _ENDS_LINE.match(text, value.end):
        dotted_secret = label.kind is Kind.PASSWORD and not mentions_secret(value.text)
    if not value.quoted and not dotted_secret and is_expression(value.text):
        return None
    if match["suffix"]:
        is_plain_value = (
            len(value.text) >= 8 and looks_chosen(value.text) and not is_numbered_name(value.text)
        )
        is_named = label.kind in (Kind.PASSWORD, Kind.TOKEN) and not _ABOUT.search(match["suffix"])
        accepted = (
            bool(sign)
            and is_named
            and is_plain_value
            and not re.fullmatch(r"[0-9_.]+|[A-Z_0-9]+_.*", value.text)
        )
    elif label.kind is Kind.KEY:
        in_env = key.isupper() and key.endswith(("_KEY", "SALT", "PEPPER"))
        in_env = in_env and len(value.text) >= 12 and looks_chosen(value.text)
        accepted = in_env or (looks_random(value.text) and not is_uuid(value.text))
    elif label.kind is Kind.PIN:
        is_hardware = re.match("(?i)gpio|0x|[a-z]{1,2}[0-9]{1,2}$", value.text)
        accepted = 4 <= len(value.text) <= 16 and looks_chosen(value.text) and not is_hardware
    elif match["loose"] or match["below"]:
        accepted = len(value.text) >= 6 and looks_chosen(value.text) and not is_numbered_name(value.text)
    elif label.kind is Kind.TOKEN:
        accepted = _is_token(value.text, key, value.quoted or is_setting)
    else:
        ends_line = bool(_ENDS_LINE.match(text, value.end))
        # A bare word is a variable in code, but a value in YAML, XML, a properties file or a note.
        is_data = sign == ">" or (sign.strip() == ":" and ends_line)
        is_data |= sign == "=" and not match["gap"] and (ends_line or key.istitle())
        is_data |= sign.strip() == "=" and ends_line and _is_ini_value(text, label.end - len(key), value)
        phrase = _PASSPHRASE.match(text, value.start) if sign == ":" else None
        if phrase and _is_passphrase(phrase[0]):
            value = Value(phrase[0], value.start, False)
        accepted = _is_password(value, key, is_setting, is_data)
    return value if accepted else None


def _rest_of_line(text: str, key_start: int, start: int, key: str, is_setting: bool) -> Value | None:
    """An unquoted password with spaces in it, on a line of its own."""
    words = _SEVERAL_WORDS.match(text, start)
    if not words or not _LINE_START.search(text, max(0, key_start - 32), key_start):
        return None
    phrase = words[0]
    parts = phrase.split()
    if not is_literal(phrase):
        return None
    if is_setting:
        # Away from other settings, `PGPASSWORD=word psql shop` is a command.
        nearby = _ENV_LINE.findall(text, max(0, key_start - 200), words.end() + 80)
        accepted = key.isupper() and (len(nearby) > 1 or bool(_APP_PASSWORD.fullmatch(phrase)))
    else:
        accepted = (
            len(parts) <= 4
            and key.lower() not in AMBIGUOUS_LABELS
            and (phrase[0].isupper() or looks_chosen(parts[0]))
            and any(map(str.isdigit, parts[-1]))
            and not (MESSAGE.search(phrase) or mentions_secret(phrase) or is_ordinary(parts[0]))
        )
    return Value(phrase, start, False) if accepted else None


def _is_passphrase(phrase: str) -> bool:
    """Random words may include one that could also describe a password."""
    ordinary = sum(map(is_ordinary, phrase.split()))
    return ordinary == 0 or (ordinary == 1 and not MESSAGE.search(phrase) and not mentions_secret(phrase))


def _is_ini_value(text: str, key_start: int, value: Value) -> bool:
    """`password = word` at the start of a line: a variable of that name would occur again nearby."""
    nearby = text[max(0, key_start - 600) : value.end + 600]
    at_margin = text[key_start - 1 : key_start] in ("", "\n")
    return (
        at_margin
        and value.text.isalpha()
        and not mentions_secret(value.text)
        and nearby.count(value.text) == 1
    )


def _is_token(value: str, key: str, written_out: bool) -> bool:
    if " " in value:
        return False
    if len(value) >= (6 if written_out else 8) and looks_chosen(value):
        return written_out or not (is_numbered_name(value) or ("_" in value and mentions_secret(value)))
    is_name = (
        value.isupper() or value.replace("-", "_").lower() in key.lower() or re.search("[/:]|^[Xx]-", value)
    )
    if not written_out or len(value) < 8 or is_name:
        return len(value) >= 20 and value.isalpha() and looks_generated(value)
    if is_ordinary(value) or (value.isidentifier() and "_" in value and mentions_secret(value)):
        return False
    # Words can be a secret too, but a bare "token" is as often a lexer's.
    return bool(_SPECIFIC_KEY.search(key)) or (key.isupper() and "_" in key)


def _is_password(value: Value, key: str, is_setting: bool, is_data: bool) -> bool:
    word = value.text
    if word.isdigit():
        return len(word) >= 4
    if looks_chosen(word):
        return value.quoted or is_setting or is_data or not is_numbered_name(word)
    if key.lower() in AMBIGUOUS_LABELS:
        return False
    if " " in word:
        reads_as_text = MESSAGE.search(word) and not re.search(r"[0-9][!?#$*]?\Z", word)
        return not mentions_secret(word) and (is_setting or not reads_as_text)
    if is_setting:
        return not (word.isupper() and "_" in word)
    if is_ordinary(word):
        return False
    if value.quoted:
        return not (mentions_secret(word) and (word.istitle() or re.search("[_.]", word)))
    is_type = word[0].isupper() and mentions_secret(word)
    return is_data and len(word) >= 4 and "_" not in word and not is_type
