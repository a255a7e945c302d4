"""When the value that is assigned to a secret's key is a secret. The first rule that applies decides."""

import re

from nymgate.core.detect.patterns.labels import kind_named
from nymgate.core.detect.patterns.rule import words
from nymgate.core.detect.patterns.shapes import is_uuid
from nymgate.core.detect.patterns.vocabulary import SECRET_KINDS, Kind

from .assigned_value import Assignment, Form
from .bounds import words_of
from .values import (
    AMBIGUOUS_LABELS,
    is_expression,
    is_literal,
    is_numbered_name,
    is_ordinary,
    looks_chosen,
    looks_generated,
    looks_random,
    mentions_secret,
    reads_as_message,
)
from .verdicts import Rules

# `TOKEN_URL` only says something about a token.
_PROPERTY = re.compile(
    r"(?:file|filename|path|dir|directory|ur[il]|endpoint|name|type|len|length|size|id|arn|ref|env|header|field"
    r"|label|policy|count|limit|ttl|expir.*|time.*|date|alg.*|version|prefix|suffix|format|pattern|regexp?|char.*"
    r"|hint|err|error|msg|message|method|scope|mode|param.*|class|digest|sha[0-9]*|fingerprint|store|manager|index"
    r"|usage|start|end|min.*|max.*|server|host.*)s?"
)
_ACTIONS = words("confirm forgot forgotten show hide enter change reset repeat retype update invalid wrong")
_DEFAULT_PASSWORDS = words("password secret pass passwd")

RULES = Rules[Assignment]()


@RULES.keep
def property_of_secret(it: Assignment) -> object:
    """`TOKEN_URL=…`, `password_min_length = …`"""
    return any(map(_PROPERTY.fullmatch, it.qualifiers))


@RULES.hide
def default_password(it: Assignment) -> object:
    """`POSTGRES_PASSWORD=password` reads like a stand-in, but it opens the database."""
    is_env = it.key.isupper() and it.form in (Form.SETTING, Form.DATA) and not it.qualifiers
    return it.kind is Kind.PASSWORD and is_env and it.value in _DEFAULT_PASSWORDS


@RULES.hide
def password_that_reads_as_code(it: Assignment) -> object:
    """`$unshine`, `Two.Words` or `two_words`, where no code can stand and no such variable is in sight."""
    is_place = it.form is Form.SETTING or (it.form is Form.DATA and it.sign in (":", ">")) or it.quoted
    return (
        it.kind is Kind.PASSWORD
        and is_place
        and not it.qualifiers
        and it.key.lower() not in AMBIGUOUS_LABELS
        and re.fullmatch(r"\$[A-Za-z][a-z]{4,}|[A-Za-z][a-z]+(?:[._][A-Za-z][a-z]+)+[0-9]*", it.value)
        and (it.value[0] == "$" or is_literal(it.value))
        and not re.search(r"\.(?:txt|pem|key|json|ya?ml|env|value|result)\Z", it.value)
        and not it.names_a_variable()
    )


@RULES.keep
def stand_in(it: Assignment) -> object:
    """`${PASSWORD}`, `your-key-here`, `********`, or the key once more."""
    return not is_literal(it.value) or it.value.lower() == it.key.lower()


@RULES.keep
def working_directory(it: Assignment) -> object:
    return it.key in ("PWD", "OLDPWD") and "/" in it.value


@RULES.keep
def name_of_stored_secret(it: Assignment) -> object:
    """Kubernetes annotations and Helm values name the Secret object that holds the value."""
    key = words_of(it.key)
    refers = it.text.endswith(".io/", 0, it.key_start) or not {"existing", "pull", "tls"}.isdisjoint(key)
    return (
        refers
        and key[-1:] == ["secret"]
        and re.fullmatch(r"[a-z]+(?:[-.](?:[a-z]+|v?[0-9]{1,2}))*", it.value)
    )


@RULES.keep
def name_of_run(it: Assignment) -> object:
    """Programs number their sessions with UUIDs. In a cookie, the rule for cookies finds one."""
    return words_of(it.key)[-2:] == ["session", "id"] and is_uuid(it.value)


@RULES.keep
def expression(it: Assignment) -> object:
    """`os.getenv("TOKEN")`, `settings.API_KEY`. A setting with dots and digits is a value, though."""
    is_value = it.form is Form.SETTING and looks_generated(it.value) and not re.search(r"[(\[]", it.value)
    return not it.quoted and not is_value and is_expression(it.value)


@RULES.keep
def interface_text(it: Assignment) -> object:
    """In a translation, `"password": "Mot de passe"` and `"confirmPassword": "Confirmer"`."""
    if it.form is Form.SETTING or not it.value.replace(" ", "").isalpha():
        return False
    if it.value[0].islower() or it.value.isupper():
        return False
    # Any word can be the caption of an action, so there a neighbour has to show that this is a translation.
    captions = [it.value]
    if not _ACTIONS.isdisjoint(words_of(it.key)):
        captions += re.findall(r""": ?["']?([^\W\d_a-z][^"'\n:]{1,30})""", it.nearby())
    return any(kind_named(caption) in SECRET_KINDS for caption in captions)


@RULES.hide
def chosen_under_longer_key(it: Assignment) -> object:
    """`passwordAgain: Otter-Vale-2209`"""
    return (
        it.qualifiers
        and it.sign
        and it.kind in (Kind.PASSWORD, Kind.TOKEN)
        and len(it.value) >= 8
        and looks_chosen(it.value)
        and not is_numbered_name(it.value)
        and not re.fullmatch(r"[0-9_.]+|[A-Z_0-9]+_.*", it.value)
    )


@RULES.keep
def other_value_under_longer_key(it: Assignment) -> object:
    """`PASSWORD_HASHER=bcrypt`"""
    return it.qualifiers


@RULES.hide
def random_key(it: Assignment) -> object:
    """Most keys are names in a mapping, so the value has to give itself away."""
    return it.kind is Kind.KEY and looks_random(it.value) and not is_uuid(it.value)


@RULES.hide
def key_in_env_file(it: Assignment) -> object:
    is_named = it.key.isupper() and it.key.endswith(("_KEY", "SALT", "PEPPER"))
    return it.kind is Kind.KEY and is_named and len(it.value) >= 12 and looks_chosen(it.value)


@RULES.hide
def pin_with_letters(it: Assignment) -> object:
    """But not a chip's pin, such as `GPIO17` or `PA10`."""
    is_hardware = re.match("(?i)gpio|0x|[a-z]{1,2}[0-9]{1,2}$", it.value)
    return it.kind is Kind.PIN and 4 <= len(it.value) <= 16 and looks_chosen(it.value) and not is_hardware


@RULES.hide
def chosen_beside_label(it: Assignment) -> object:
    """`define('DB_PASSWORD', 'Otter-2209')`, but not `["password", "email2"]`."""
    is_chosen = len(it.value) >= 6 and looks_chosen(it.value) and not is_numbered_name(it.value)
    return it.kind in (Kind.PASSWORD, Kind.TOKEN) and it.form is Form.BESIDE and is_chosen


def _is_assigned(it: Assignment, kind: Kind) -> bool:
    return it.kind is kind and it.form is not Form.BESIDE


def _is_written_out(it: Assignment) -> bool:
    return it.quoted or it.form is Form.SETTING


@RULES.hide
def chosen_token(it: Assignment) -> object:
    if not _is_assigned(it, Kind.TOKEN) or not looks_chosen(it.value):
        return False
    is_variable = is_numbered_name(it.value) or ("_" in it.value and mentions_secret(it.value))
    return len(it.value) >= 6 if _is_written_out(it) else len(it.value) >= 8 and not is_variable


@RULES.hide
def token_of_jumbled_letters(it: Assignment) -> object:
    return (
        _is_assigned(it, Kind.TOKEN)
        and len(it.value) >= 20
        and it.value.isalpha()
        and looks_generated(it.value)
    )


@RULES.hide
def token_of_words(it: Assignment) -> object:
    """`JWT_SECRET=keyboardcat`. The key must be specific, since a bare "token" is as often a lexer's."""
    value = it.value
    is_specific = re.search(r"(?i)secret|key|(?:api|auth|access|bot|refresh)[_-]?token", it.key) or (
        it.key.isupper() and "_" in it.key
    )
    is_name = (
        value.isupper()
        or value.replace("-", "_").lower() in it.key.lower()
        or re.search("[/:]|^[Xx]-", value)
    )
    if " " in value:
        is_name = not value.islower() or re.search(r"\b(?:the|your|is|to|for|not|no)\b|[,.{%]", value)
    is_about = is_ordinary(value) or (re.search("[_ ]", value) and mentions_secret(value))
    return (
        _is_assigned(it, Kind.TOKEN)
        and _is_written_out(it)
        and len(value) >= 8
        and is_specific
        and not (is_name or is_about)
    )


@RULES.hide
def token_of_words_in_data(it: Assignment) -> object:
    """`client_secret: keyboardcat`. A bare `secret:` or `secretKey:` usually names where one is kept."""
    is_specific = re.search(
        r"(?i)(?:client|jwt|app|session|cookie|webhook|shared)[_-]?secret\Z|api[_-]?key\Z", it.key
    )
    is_words = re.fullmatch(r"[a-z][a-z0-9-]{7,}", it.value) and not is_ordinary(it.value)
    return (
        _is_assigned(it, Kind.TOKEN)
        and it.form is Form.DATA
        and is_specific
        and is_words
        and not it.names_a_variable()
    )


@RULES.hide
def password_of_digits(it: Assignment) -> object:
    return _is_assigned(it, Kind.PASSWORD) and it.value.isdigit() and len(it.value) >= 4


@RULES.hide
def chosen_password(it: Assignment) -> object:
    is_variable = it.form is Form.CODE and not it.quoted and is_numbered_name(it.value)
    return (
        _is_assigned(it, Kind.PASSWORD)
        and not it.value.isdigit()
        and looks_chosen(it.value)
        and not is_variable
    )


def _may_be_words(it: Assignment) -> bool:
    return (
        _is_assigned(it, Kind.PASSWORD) and it.key.lower() not in AMBIGUOUS_LABELS and not it.value.isdigit()
    )


@RULES.hide
def password_with_spaces(it: Assignment) -> object:
    """`"quiet green lantern fish"`, but not `"Enter it again"`."""
    is_message = reads_as_message(it.value) and not re.search(r"[0-9][!?#$*]?\Z", it.value)
    is_text = mentions_secret(it.value) or (is_message and it.form is not Form.SETTING)
    return _may_be_words(it) and " " in it.value and not is_text


@RULES.hide
def word_in_setting(it: Assignment) -> object:
    """Anything but the name of another setting."""
    is_name = it.value.isupper() and "_" in it.value
    return _may_be_words(it) and it.form is Form.SETTING and " " not in it.value and not is_name


@RULES.hide
def quoted_word(it: Assignment) -> object:
    """But not `"required"`, `"Password"` or `"db.password"`."""
    is_name = mentions_secret(it.value) and (it.value.istitle() or re.search("[_.]", it.value))
    return _may_be_words(it) and it.quoted and " " not in it.value and not (is_name or is_ordinary(it.value))


@RULES.hide
def word_in_data(it: Assignment) -> object:
    """But not `password: required`, or a type such as `SecretStr`."""
    is_type = it.value[0].isupper() and mentions_secret(it.value)
    is_word = len(it.value) >= 4 and "_" not in it.value and not is_type and not is_ordinary(it.value)
    return _may_be_words(it) and it.form is Form.DATA and not it.quoted and is_word
