"""Email addresses, also those that are spelled out."""

import re
from collections.abc import Iterator

from nymgate.core.detect.span import Span

from . import scores
from .rule import Rule, Text
from .secrets.values import looks_random

# Scripts without spaces are left out: their sentences would become part of the address.
_ALNUM = r"A-Za-z0-9\u00c0-\u024f\u0370-\u052f\u1e00-\u1eff"
_DOMAIN = (
    rf"(?:[{_ALNUM}][{_ALNUM}_-]{{0,62}}+\.){{1,8}}(?:xn--[a-z0-9-]{{2,59}}|(?:(?![0-9])[{_ALNUM}]){{2,24}}+)"
)
_AT_DOMAIN = re.compile(rf"@({_DOMAIN}|[A-Za-z][A-Za-z0-9-]{{1,62}}|\[[0-9.]{{7,15}}\])")
# Matched against the reversed text, so that the search starts from each "@".
_LOCAL_REVERSED = re.compile(
    rf"(?:[{_ALNUM}_+%-]|\.(?!\.)|(?<=[A-Za-z])'(?=[A-Za-z](?![A-Za-z0-9=(])(?<![bfru])|[oOdD]\b))+"
)
_LONGEST_LOCAL = 128
_NOT_A_DOMAIN = re.compile(
    r".*\.(?:png|jpe?g|gif|svg|webp|js|ts|css|json|ya?ml|txt|html|service|socket|timer|target|t|x|patch|transpose)"
    r"|(?:openssh\.com|libssh\.org)|v?[0-9]+\..*\.(?:beta|alpha|rc|dev)",
    re.IGNORECASE,
)
_URL_PASSWORD = re.compile(r"""://[^\s/:@"']*:(?![0-9]{1,5}[^\w@])[^\s"<>]*\Z""")
_URL_TOKEN = re.compile(r"[\w-]{20,}")
_EMAIL_BEFORE = re.compile(r"mail\W{0,4}(?:address\W{0,4})?(?:is )?\Z")
_AT, _DOT = r" ?[\[({]at[\])}] ?", r" ?[\[({]dot[\])}] ?"
_SPELLED_OUT = re.compile(
    rf"(?<![\w.+-])[\w+-]{{1,64}}+(?:(?:\.|{_DOT}| dot )[\w+-]{{1,64}}+){{0,4}}"
    rf"(?:{_AT}(?:[\w-]{{1,63}}+(?:\.|{_DOT}| dot )){{1,4}}[a-z]{{2,24}}"
    rf"|(?: at |@)(?:[\w-]{{1,63}}+(?:{_DOT}| dot )){{1,4}}(?:com|org|net|edu|gov|io|uk|de|fr|nl|es|pl)"
    r"| @ (?:[\w-]{1,63}+\.){1,4}(?:com|org|net|edu|gov))\b"
)


def find_emails(text: Text) -> Iterator[Span]:
    string = text.string
    for match in _AT_DOMAIN.finditer(string):
        at, end = match.span()
        local = _LOCAL_REVERSED.match(string[max(0, at - _LONGEST_LOCAL) : at][::-1])
        if not local or not (name := local[0][::-1].lstrip(".-+%")):
            continue
        start = at - len(name)
        if (
            name == "git"
            or _NOT_A_DOMAIN.fullmatch(match[1])
            or (string.startswith("(", end) and "." not in name)
        ):
            continue
        if "." not in match[1] and not _EMAIL_BEFORE.search(text.before(start, 24)):
            continue
        if text.before(start, 3) == "://" and _URL_TOKEN.fullmatch(name) and looks_random(name):
            continue  # a secret before a host
        if not _URL_PASSWORD.search(string, max(0, at - 160), at):
            yield Span(start, end, "EMAIL_ADDRESS", scores.CERTAIN)


def find_spelled_out_emails(text: Text) -> Iterator[Span]:
    for match in _SPELLED_OUT.finditer(text.lower):
        yield Span(*match.span(), "EMAIL_ADDRESS", scores.DISTINCTIVE)


RULES = [
    Rule(("EMAIL_ADDRESS",), r"\S@[^\s@]", find_emails),
    Rule(
        ("EMAIL_ADDRESS",),
        r"[\[({](?:at|dot)[\])}]|\w dot \w|\w @ [\w-]+\.[a-z]",
        find_spelled_out_emails,
    ),
]
