"""Tells a secret that is written out from code and prose that only refer to one."""

import re

from nymgate.core.detect.patterns.shapes import is_date_or_amount

# Enough to judge a value by, so that a check takes the same time for a value of any length.
_SAMPLE = 256

# Also ordinary words or names, so they count only before a value that looks like a password.
AMBIGUOUS_LABELS = ("pass", "clave", "parola", "sandi")

_MESSAGE = re.compile(r"^[A-Z][a-z]+ [a-z]|^\W| $|,|\b(?:the|and|for|are|was|with|your|from|should|which)\b")
_SECRET_WORD = r"(?:pass(?:w(?:or)?d|phrase)?|pwd?|secret|token|key|credentials?)"
_STAND_IN = re.compile(
    # A variable, a template slot or a format field
    r"\$[({].*|\$(?-i:[A-Z_][A-Z0-9_]*|[a-z_][A-Za-z_]*|[0-9])(?:[-.:/\[].*)?|[#%]?\{[\w{ .$].*"
    r"|%\(.*|%\w+%|%[sdrvq]|<.*>|<[a-z_-]+|\[[a-z _-]*\]+|!(?:ref|secret|vault|sub|env)|__\w+__|@\w+@"
    # The place where a secret is kept
    r"|(?:~|\.\.?)/.*|(?-i:/[a-z]+/[\w./-]*)|\w+://.*|[a-z]:\\.*|(?:env|os\.environ|vault|arn|file)[:/].*"
    r"|[\w.-]+[\\/][\w.\\/-]+\.(?:pem|key|json|p8|p12|pfx|jks|txt)"
    # Starred out, or to be filled in
    r"|[\W_]*|x{3,}|.*(?:\.\.\.|…|\*\*\*|xxxxx).*|(?:your|insert|enter|replace|put)[ _-].*|.*[ _-]here"
    r"|(?:your|my|the|some|a|new|old|user|db|api|access|test|dummy|fake|example)?[ _-]?(?:api[ _-]?)?"
    rf"{_SECRET_WORD}|redacted|placeholder|todo|tbd|n/a|none|null|nil|undefined|true|false|yes|no|on|off"
    r"|str|string|text|[~^][0-9]+\.[0-9]+\.[0-9x]+(?:-[\w.]+)?",
    re.IGNORECASE | re.DOTALL,
)
_NAME = r"[A-Za-z_$@][\w$]*+"
_MEMBER = r"(?:\??\.|->|::)"
_ARGUMENTS = r"""[(\[<](?:$|["'$*&{(]|[)\]](?!\w)|[A-Za-z_][\w.]*+(?:[,(\[=:]|[)\]>](?!\w))|[A-Za-z_.]+$"""
_EXPRESSION = re.compile(
    rf"[&*!(]*{_NAME}(?:{_MEMBER}{_NAME})*!?{_ARGUMENTS}|-?[0-9]*(?:[,:]|[)\]](?!\w))).*"
    rf"|[&*!]*[A-Za-z_$@][A-Za-z_]*[0-9]?(?:{_MEMBER}[A-Za-z_]+[0-9]{{0,3}})+"
    r"|[(\[{](?:[A-Za-z_.]*+[0-9]?(?:[,:()\[\]{}].*)?|[\d,]*)|[&*:@$!][A-Za-z_]+|[&*][uif][0-9]+"
)
_NOT_CODE = re.compile(r"(?<![\w.])[0-9]+[A-Za-z](?![0-9a-fA-F]{2})|\w[#^%@~$]|\w![\w!]|[()][#^%@~]|\)\w")
_WORDS = re.compile(
    r"(?:[A-Z]?[a-z]{2,}|[A-Z]{2,}(?![a-z])|[._/ :*'-]+|(?<=[a-z])[A-Z]$|(?<![A-Za-z])[A-Za-z](?![A-Za-z])"
    r"|(?:As|At|By|Id|If|In|Is|Of|On|Or|To)(?![a-z]))++"
)
_TECHNICAL = re.compile(
    r"(?:.*[_.-])?(?:sha|md|aes|rsa|hs|rs|es|utf|base|u?int|float|[uif]|oauth|argon|pbkdf|pkcs|x|ed|ipv|tls|v"
    r"|rfc|win)-?[0-9]{1,5}(?:[_.-][\w.-]*|[a-z]*)|[0-9]+-[a-z-]+|2fa",
    re.IGNORECASE,
)
_NUMBERED_NAME = re.compile(r"(?:[a-z]+_)+[a-z]*[0-9]{1,2}|(?:[A-Z]+_)+[A-Z]*[0-9]{1,2}|[a-z]{1,5}[0-9]")
_DIGIT_OR_SYMBOL = re.compile(r"[0-9]|[A-Za-z][!@#$%^&*+?~][A-Za-z!@#$%^&]")
_SHUFFLE = re.compile(r"[0-9][A-Za-z]|[A-Za-z][0-9]|[a-z][A-Z](?![a-z]{2})")
_TOKEN_CHARACTERS = re.compile(r"[\w+/=.:~%|-]+")
# A whole word, or a whole part of a name: `apiKey` and `SecretStr`, but not Turkey or compass
_MENTION = re.compile(
    rf"(?:(?<![a-z])(?:api|db|my|auth|access)?|(?-i:(?<=[a-z])(?=[A-Z]))){_SECRET_WORD}s?(?![a-z])|secret(?-i:[A-Z])"
    r"|passw|wachtwoord|contrase|senha|mot de passe|hasło|kennwort",
    re.IGNORECASE,
)
_ORDINARY = re.compile(
    r".*(?:ed|ing|ly|able|ible|ive|ous|less|tion|ory)|different|important|present|absent|sufficient"
    r"|bool|boolean|int|integer|number|bytes|char|varchar|any|object|unknown|optional|default|empty|blank"
    r"|hidden|invalid|valid|incorrect|correct|wrong|weak|strong|secure|insecure|safe|unsafe|short|long|simple"
    r"|complex|easy|hard|good|bad|fine|okay|same|right|set|unset|sent|reset|lost|stolen|known|forgotten"
    r"|written|given|shown|that|this|here|there|below|above|what|not|now|too|also|still|case|unique|random"
    r"|public|private|ready|value|input|temporary|necessary|new|old|gone|done|use|change|work|login|log"
    r"|access|continue|hash|self|type|field|files|compat|include|omit|same-origin|plaintext|sensitive|enough"
    r"|falsch|richtig|korrekt|sicher|abgelaufen|ungültig|erforderlich|leer|requis|invalide|obligatoire|faible"
    r"|expiré|(?:in)?correc?t[ao]|obligatori[ao]|segur[ao]|errata|sbagliata|scaduta|errada|inválid[ao]"
    r"|onjuist|verlopen|verplicht|fout|nieprawidłowe|błędne|wymagane",
    re.IGNORECASE,
)


def is_literal(value: str) -> bool:
    """Not a variable, a path, a row of stars or a stand-in such as "your-key-here"."""
    return not _STAND_IN.fullmatch(value[:_SAMPLE])


def is_expression(value: str) -> bool:
    value = value[:_SAMPLE]
    if not _EXPRESSION.fullmatch(value) or _NOT_CODE.search(value):
        return False
    name = re.split(r"[.(\[]", value.lstrip("(["), maxsplit=1)[0]
    return len(_SHUFFLE.findall(name)) < 3


def is_numbered_name(value: str) -> bool:
    """A variable such as `new_value2`."""
    return _NUMBERED_NAME.fullmatch(value[:_SAMPLE]) is not None


def is_ordinary(value: str) -> bool:
    """A word that describes a secret: "required", "wrong", a type's name."""
    return _ORDINARY.fullmatch(value[:_SAMPLE]) is not None


def reads_as_message(value: str) -> bool:
    return _MESSAGE.search(value) is not None


def mentions_secret(value: str) -> bool:
    return _MENTION.search(value[:_SAMPLE]) is not None


def looks_generated(value: str) -> bool:
    """More than words: digits, symbols or a jumble of cases."""
    value = value[:_SAMPLE]
    if not value.isascii() and value.isalpha():
        return False
    return not _WORDS.fullmatch(value) and not _TECHNICAL.fullmatch(value)


def looks_random(value: str) -> bool:
    """Long, with letters and digits shuffled as no name has them."""
    value = value[:_SAMPLE]
    return len(value) >= 16 and bool(_TOKEN_CHARACTERS.fullmatch(value)) and len(_SHUFFLE.findall(value)) >= 4


def looks_chosen(value: str) -> bool:
    """One word with digits or symbols in it, as people are told to make their passwords."""
    value = value[:_SAMPLE]
    if " " in value or not (_DIGIT_OR_SYMBOL.search(value) or looks_random(value)):
        return False
    return looks_generated(value) and not is_date_or_amount(value)


def is_issued(key: str) -> bool:
    """Not `sk-your-key-goes-here`, `ghp_xxxxxxxx` or a long name in code."""
    body = key[4:_SAMPLE]
    if len(set(body)) < 6 or re.search("x{8}|X{8}", body):
        return False
    return (key.isupper() and "_" not in key) or looks_generated(body)
