"""Tells a secret that is written out from code and prose that only refer to one."""

import re
from collections.abc import Iterator

from nymgate.sanitizer.detect.patterns import scores
from nymgate.sanitizer.detect.patterns.labels import Label
from nymgate.sanitizer.detect.patterns.shapes import is_date_or_amount, is_uuid
from nymgate.sanitizer.detect.patterns.vocabulary import LINKS, Kind
from nymgate.sanitizer.detect.span import Span

_SECRET_WORD = r"(?:pass(?:w(?:or)?d|phrase)?|pwd?|secret|token|key|credentials?)"
_STAND_IN = re.compile(
    # A variable, a template slot, a format field, a path or a URL
    r"\$[({].*|\$(?-i:[A-Z_][A-Z0-9_]*|[a-z_][A-Za-z_]*|[0-9])(?:[-.:/\[].*)?|[#%]?\{.*[}]?|%\(.*|%\w+%|%[sdrvq]"
    r"|<.*>|<[a-z_-]+|\[[a-z _-]*\]|!(?:ref|secret|vault|sub|env)|(?:~|\.\.?)/.*|(?-i:/[a-z]+/[\w./-]*)|\w+://.*|[a-z]:\\.*"
    r"|(?:env|os\.environ|vault|arn|file)[:/].*"
    # Masked, or to be filled in
    rf"|[\W_]*|x{{3,}}|.*(?:\.\.\.|…|\*\*\*|xxxxx).*|(?:your|insert|enter|replace|put)[ _-].*|.*[ _-]here"
    rf"|(?:your|my|the|some|a|new|old|user|db|api|access|test|dummy|fake|example)?[ _-]?(?:api[ _-]?)?{_SECRET_WORD}"
    r"|redacted|placeholder|todo|tbd|n/a|none|null|nil|undefined|true|false|yes|no|on|off|str|string|text",
    re.IGNORECASE | re.DOTALL,
)
_NAME = r"[A-Za-z_$@][\w$]*"
_EXPRESSION = re.compile(
    rf"[&*!(]*{_NAME}(?:(?:\??\.|->|::){_NAME})*!?(?:[(\[<](?:$|[\"'\w$*&]*[)\]>,.(\[\"']|[A-Za-z_.]+$).*)"
    rf"|[&*!]*[A-Za-z_$@][A-Za-z_]*[0-9]?(?:(?:\??\.|->|::)[A-Za-z_]+[0-9]{{0,3}})+|[(\[{{].*|[&*:@$!][A-Za-z_]+"
)
_WORDS = re.compile(
    r"_*(?:[A-Z]?[a-z]{2,}|[A-Z]{2,}(?![a-z])|[._/ :-]+|(?<=[a-z])[A-Z]$|(?<![A-Za-z])[A-Za-z](?![A-Za-z]))++"
)
_TECHNICAL = re.compile(
    r"(?:.*[_.-])?(?:sha|md|aes|rsa|hs|rs|es|utf|base|u?int|float|[uif]|oauth|argon|pbkdf|pkcs|x|ed|ipv|tls|v|rfc|win)"
    r"-?[0-9]{1,5}(?:[_.-].*|[a-z]*)|[0-9]+-[a-z-]+|2fa",
    re.IGNORECASE,
)
_ABOUT_A_SECRET = re.compile(
    rf"{_SECRET_WORD}s?(?![a-z])|passw|wachtwoord|contrase|senha|mot de passe|hasło|kennwort", re.IGNORECASE
)
_ORDINARY = re.compile(
    r".*(?:ed|ing|ly|able|ible|ive|ous|ent|ant|less|ful|tion|ory)"
    r"|bool|boolean|int|integer|number|bytes|char|varchar|any|object|unknown|optional|default|empty|blank|hidden"
    r"|invalid|valid|incorrect|correct|wrong|weak|strong|secure|insecure|safe|unsafe|short|long|simple|complex|easy"
    r"|hard|good|bad|fine|okay|same|right|set|unset|sent|reset|lost|stolen|known|forgotten|written|given|shown|that"
    r"|this|here|there|below|above|what|not|now|too|also|still|case|unique|random|public|private|ready|value|input"
    r"|temporary|necessary|new|old|gone|done|use|change|work|login|log|access|continue|hash|self|type|field"
    r"|falsch|richtig|korrekt|sicher|abgelaufen|ungültig|erforderlich|leer|requis|invalide|obligatoire|faible|expiré"
    r"|incorrect[ao]|correct[ao]|obligatori[ao]|segur[ao]|errata|sbagliata|scaduta|errada|inválid[ao]|incorreta"
    r"|onjuist|verlopen|verplicht|fout|nieprawidłowe|błędne|wymagane",
    re.IGNORECASE,
)

_VALUE = (
    r"""(?:[bru@]?(?:"(?P<double>[^"\n]{1,256}|[^"\s]++)(?:"|\Z)|'(?P<single>[^'\n]{1,256}|[^'\s]++)(?:'|\Z))"""
    r"""|`(?P<ticked>[^`\n]{1,256})`|\*\*(?P<bold>[^\s*]{1,256})\*\*"""
    r"""|(?P<bare>[^\s"'`](?:(?!</|[&;,][A-Za-z_][\w .-]{0,24}=)[^\s"`'\u3000-\u9fff]|(?<=\w)'(?=\w))*+))"""
)
_ASSIGNED = re.compile(
    r"""(?:["'`]\]?|\*\*|\))?(?: \([^()\n]{1,24}\))?(?:"""
    r"(?P<sign>(?:: ?&?[A-Za-z\[\]]{3,16} =|[ \t]{0,24}(?::=|=>|={1,3}|!==?|:(?!:)))(?:\*\*)?[ \t]{0,24}(?:\r?\n[ \t]{0,8}(?=\S+[ \t]*(?:\r?\n|\Z)))?|>(?=[^<\n]+</))"
    r"""|(?P<named>,?\s{1,24}["']?(?:value|Value)["']? ?[:=] ?)"""
    r"""|(?P<loose>, ?(?=["'])|\((?=["'])| ?\| ?| - |\t))""" + _VALUE
)
_IN_SENTENCE = re.compile(
    rf"(?:(?P<link>(?: [^\s:=]{{1,24}}(?<![.!?])){{0,6}}?(?: (?:{LINKS})(?: now)?:? |: )| ?[是为は] ?:? ?)|,? \(?)"
    + _VALUE,
    re.IGNORECASE,
)
_NEXT_WORD = re.compile(r",? \(?" + _VALUE)
_KEY_SO_FAR = re.compile(r"[\w.-]*\Z")
_ENDS_LINE = re.compile(r"[ \t]*(?:\r?\n|\Z|#)")
_ENDS_CLAUSE = re.compile(r"[.,;!)]|[ \t]*(?:\r?\n|\Z)| (?:and|but|und|et|y|e|en|i) ")
_POSSESSIVE = re.compile(
    r"\b(?:my|our|his|her|wi-?fi|admin|root|mein|mon|mi|mia|minha|mijn|moje) (?:\w+ )?\Z", re.IGNORECASE
)
_NOT_SECRET_KEY = re.compile(
    r"(?:public|pub|primary|foreign|partition|sort|cache|idempotency|object|s3|row|page|next|continuation|sync|eos|bos"
    r"|pad|unk|gpg|site|publishable)[ _.-]?\Z",
    re.IGNORECASE,
)
_PIN = re.compile(
    rf"""(?:[\s"'`*:=#>()|,-]{{0,12}}|(?: [^\s\d]{{1,16}}(?<![.!?])){{0,6}}?(?: (?:{LINKS}):? |: )["'*]{{0,2}}|[是为は]:? ?)"""
    r"([0-9]{3,4}[ -][0-9]{3,4}(?![0-9]|[ -][0-9])|[0-9]{3,10})(?![A-Za-z0-9_%]|[.,:/-][0-9]| (?:digits|characters|times|sec|min))",
    re.IGNORECASE,
)
_HARDWARE_PIN = re.compile(r"(?:gpio|led|analog|digital|input|output|sensor|button)[ _-]?\Z", re.IGNORECASE)
_SEED_PHRASE = re.compile(
    rf"""(?: (?:{LINKS}))?[\s"'`*:=]{{1,8}}([a-z]{{3,8}}(?: [a-z]{{3,8}}){{11,23}})(?![a-z])"""
)
_JOINING_WORD = re.compile(r"\b(?:the|and|for|are|was|with|your|from|should|which)\b")
# Enough to judge a value by, so that the checks take the same time for a value of any length.
_SAMPLE = 256


def is_literal(value: str) -> bool:
    return not _STAND_IN.fullmatch(value[:_SAMPLE])


def looks_generated(value: str) -> bool:
    """More than words: digits, symbols or a jumble of cases."""
    value = value[:_SAMPLE]
    return (
        not _WORDS.fullmatch(value)
        and not _TECHNICAL.fullmatch(value)
        and (value.isascii() or not value.isalpha())
    )


def looks_random(value: str) -> bool:
    """Long, with letters and digits shuffled as no name has them."""
    value = value[:_SAMPLE]
    changes = len(re.findall(r"[0-9][A-Za-z]|[A-Za-z][0-9]|[a-z][A-Z](?![a-z]{2})", value))
    return len(value) >= 16 and changes >= 4 and re.fullmatch(r"[\w+/=.:~%-]+", value) is not None


def find_secret(text: str, label: Label) -> Iterator[Span]:
    if label.kind is Kind.PIN:
        bounds = _pin(text, label) or _assigned(text, label)
    elif label.kind is Kind.SEED_PHRASE:
        match = _SEED_PHRASE.match(text, label.end)
        bounds = match.span(1) if match and not _JOINING_WORD.search(match[1]) else None
    elif label.numbered and not text[label.start : label.end].lower().startswith(("pass", "secret c")):
        bounds = None  # "key id" and "token number" name a secret without being one
    else:
        bounds = _assigned(text, label) or _in_sentence(text, label)
    if bounds:
        yield Span(*bounds, "SECRET", scores.LABELLED if label.kind is Kind.KEY else scores.NAMED)


def _pin(text: str, label: Label) -> tuple[int, int] | None:
    match = _PIN.match(text, label.end)
    if not match or _HARDWARE_PIN.search(text, max(0, label.start - 10), label.start):
        return None
    if (
        len(match[1]) == 3
        and text[label.start : label.start + 3].lower() == "pin"
        and text[label.end : match.start(1)] == " "
    ):
        return None
    return match.span(1)


def _value(match: re.Match[str]) -> tuple[str, int, bool]:
    """The value, its start, and whether it is quoted."""
    group = match.lastgroup or ""
    value = match[group]
    if group == "bare":
        value = value.rstrip(".,;:")
        for opening, closing in ("{}", "[]", "()"):
            if opening not in value:
                value = value.rstrip(closing + ",")
    return value, match.start(group), group != "bare"


def _assigned(text: str, label: Label) -> tuple[int, int] | None:
    match = _ASSIGNED.match(text, label.end)
    if not match:
        return None
    value, start, quoted = _value(match)
    end = start + len(value)
    left = max(0, label.start - 40)
    key = _KEY_SO_FAR.search(text, left, label.start)[0] + text[label.start : label.end]  # type: ignore[index]
    sign = match["sign"] or ""
    is_setting = bool(match["named"]) or (sign == "=" and (key.isupper() or key.startswith("--")))
    if (
        sign == "="
        and not quoted
        and is_setting
        and _ENDS_LINE.match(text, match.end())
        and value != match["bare"][:-1]
    ):
        end = match.end()  # in an env file, punctuation is part of the value
    if len(value) < 3 or not is_literal(value) or value.lower() == key.lower():
        return None
    if (
        not quoted
        and _EXPRESSION.fullmatch(value[:_SAMPLE])
        and not (is_setting and _is_dotted_secret(value))
    ):
        return None
    if _NOT_SECRET_KEY.search(text, left, label.start) or (key in ("PWD", "OLDPWD") and "/" in value):
        return None
    if label.kind is Kind.KEY:
        named = key.isupper() and "_" in key and label.end - label.start == 3
        accepted = (looks_random(value) and not is_uuid(value)) or (
            named and len(value) >= 12 and _is_mixed(value)
        )
    elif label.kind is Kind.PIN:
        accepted = (
            bool(sign) and 4 <= len(value) <= 16 and _is_mixed(value) and not re.match("(?i)gpio|0x", value)
        )
    elif match["loose"] or "\n" in sign:
        accepted = len(value) >= 6 and _is_mixed(value) and not _is_variable(value)
    elif label.kind is Kind.TOKEN:
        accepted = _is_token(value, key, quoted or is_setting)
    else:
        accepted = _is_password(
            value,
            key,
            quoted,
            is_setting,
            sign,
            bool(_ENDS_LINE.match(text, match.end())) and end == match.end(),
        )
    return (start, end) if accepted else None


def _is_dotted_secret(value: str) -> bool:
    return looks_generated(value) and not re.search(r"[(\[]|->|::", value)


def _is_mixed(value: str) -> bool:
    value = value[:_SAMPLE]
    return (
        " " not in value
        and looks_generated(value)
        and not is_date_or_amount(value)
        and bool(re.search(r"[0-9]|[A-Za-z][!@#$%^&*+?~][A-Za-z!@#$%^&*]", value) or looks_random(value))
    )


def _is_variable(value: str) -> bool:
    return (
        re.fullmatch(r"(?:[a-z]+_)+[a-z]*[0-9]{1,2}|(?:[A-Z]+_)+[A-Z]*[0-9]{1,2}|[a-z]{1,5}[0-9]", value)
        is not None
    )


def _is_token(value: str, key: str, written_out: bool) -> bool:
    if " " in value:
        return False
    if len(value) >= (6 if written_out else 8) and _is_mixed(value):
        return written_out or not _is_variable(value)
    # Words can be a secret too, but a bare "token" is as often a lexer's.
    specific = re.search(r"secret|key|(?:api|auth|access|bot|refresh)[_-]?token", key, re.IGNORECASE) or (
        key.isupper() and "_" in key
    )
    is_name = (
        value.isupper() or value.replace("-", "_").lower() in key.lower() or re.search("[/:]|^[Xx]-", value)
    )
    if not written_out or len(value) < 8 or is_name:
        return len(value) >= 20 and value.isalpha() and looks_generated(value)
    return (
        bool(specific)
        and not _ORDINARY.fullmatch(value)
        and not (value.isidentifier() and "_" in value and _ABOUT_A_SECRET.search(value))
    )


def _is_password(value: str, key: str, quoted: bool, is_setting: bool, sign: str, ends_line: bool) -> bool:
    if (key.lower() == "pass" and not _is_mixed(value)) or (
        key.lower().endswith("pass") and value.isdigit() and len(value) < 4
    ):
        return False
    if value.isdigit():
        return len(value) >= 4
    if " " in value:
        # A passphrase, unless it is the text of a prompt or an error.
        return (
            not _ABOUT_A_SECRET.search(value)
            and not _JOINING_WORD.search(value)
            and not re.match(r"[A-Z][a-z]+ [a-z]|\W|.* $", value)
            and "," not in value
        )
    if _is_mixed(value):
        return quoted or is_setting or not _is_variable(value) or (ends_line and ":" in sign)
    if is_setting:
        return not (value.isupper() and "_" in value)
    if (
        _ABOUT_A_SECRET.search(value) and (not quoted or re.search("[_. -]", value) or value.istitle())
    ) or _ORDINARY.fullmatch(value):
        return False
    if quoted:
        return True
    # A bare word is a variable in code, but a value in YAML, a properties file or a note.
    return (
        (
            (ends_line and sign.strip() in (":", ":**"))
            or sign == ">"
            or (sign == "=" and (ends_line or key.istitle()))
        )
        and "_" not in value
        and len(value) >= 4
    )


def _in_sentence(text: str, label: Label) -> tuple[int, int] | None:
    is_option = text[label.end : label.end + 1] == " " and re.search(
        r"(?<!\S)--[\w-]*\Z", text[max(0, label.start - 24) : label.start]
    )
    if _NOT_SECRET_KEY.search(text, max(0, label.start - 16), label.start):
        return None
    for match in (_NEXT_WORD.match(text, label.end), _IN_SENTENCE.match(text, label.end)):
        if not match:
            continue
        value, start, quoted = _value(match)
        if not quoted and not is_option:
            value = value.rstrip("?")
        if (
            len(value) < 4
            or not is_literal(value)
            or value[0] == "-"
            or _EXPRESSION.fullmatch(value[:_SAMPLE])
        ):
            continue
        link = match.groupdict().get("link")
        direct = link is not None and len(link.split()) == 1
        if label.kind is Kind.KEY:
            accepted = (
                looks_random(value)
                and not is_uuid(value)
                and (direct or bool(is_option))
                and len(value) >= 20
            )
        elif label.kind is Kind.TOKEN:
            accepted = looks_random(value) or (
                len(value) >= (8 if direct or is_option else 12)
                and _is_mixed(value)
                and not _is_variable(value)
            )
        else:
            accepted = _is_spoken_password(
                text, label, value, start, quoted, direct, link is not None, bool(is_option)
            )
        if accepted and not re.search(r"@[\w-]+\.[a-z]{2,}$|\.[a-z]{2,4}$", value[-80:]):
            return start, start + len(value)
    return None


def _is_spoken_password(
    text: str, label: Label, value: str, start: int, quoted: bool, direct: bool, linked: bool, is_option: bool
) -> bool:
    word = text[label.start : label.end].lower()
    if word in ("pass", "clave", "parola") and not (direct or is_option):
        return False
    if is_option and not linked:
        return not value.isupper() and (
            quoted
            or _is_mixed(value)
            or (
                not _ORDINARY.fullmatch(value)
                and bool(re.match(r" -|\s*$|\n", text[start + len(value) : start + len(value) + 2]))
            )
        )
    if _is_mixed(value):
        return (
            (len(value) >= 6 or direct)
            and not _is_variable(value)
            and (not value.isdigit() or linked or len(value) <= 8)
        )
    if (
        not direct
        or word in ("pass", "clave", "parola")
        or _ORDINARY.fullmatch(value)
        or _ABOUT_A_SECRET.search(value)
    ):
        return False
    if quoted:
        return True
    owned = _POSSESSIVE.search(text, max(0, label.start - 24), label.start)
    return (
        bool(owned or len(value) >= 8)
        and value.isalpha()
        and bool(_ENDS_CLAUSE.match(text, start + len(value)))
        and text[start - 4 : start] not in (" to ", " of ", " as ", " at ", " on ")
    )
