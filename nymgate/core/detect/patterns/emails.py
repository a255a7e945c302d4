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
    r"|(?:openssh\.com|libssh\.org)|odata\..*|v?[0-9]+\..*\.(?:beta|alpha|rc|dev)",
    re.IGNORECASE,
)
_URL_PASSWORD = re.compile(r"""://[^\s/:@"']*:(?![0-9]{1,5}[^\w@])[^\s"<>]*\Z""")
_URL_TOKEN = re.compile(r"[\w-]{20,}")
_EMAIL_BEFORE = re.compile(r"mail\W{0,4}(?:address\W{0,4})?(?:is )?\Z")
# A host without a domain counts after a person's name, but not in a product of matrices or after a package.
_PERSON_AT_HOST = re.compile(
    r"(?!(?:self|this|np|torch)\.)[A-Za-z]+\.[A-Za-z]{3,}[0-9]*@(?!latest|next|beta|main|master|stable)[A-Za-z]{4,}[A-Za-z0-9-]*+"
    r"(?![\w(\[]|\.\w)"
)
_BREAK = r" ?\r?\n[ \t]{0,8}"
_COMMON_DOMAIN = (
    r"(?:[a-z0-9-]{1,63}+\.){0,3}(?:com|org|net|edu|gov|io|uk|de|fr|nl|es|it|pl|eu|ch|ca|au|br)\b(?![.@(]\w)"
)
_WHOLE_DOMAIN = re.compile(rf"@(?=[a-z0-9-]++\.){_COMMON_DOMAIN}")
# The break is at the "@" or in the domain, which the first line leaves unfinished.
_CUT_DOMAIN = re.compile(
    rf"@(?:[a-z0-9-]{{0,63}}+{_BREAK}\.?(?=[a-z0-9-]*+\.|(?<=\.))|[a-z0-9-]{{1,63}}+\.{_BREAK}){_COMMON_DOMAIN}"
)
# The break is before the "@", or in a name that shows itself unfinished or ends a full line. Both are reversed.
_CUT_LOCAL_REVERSED = re.compile(
    r"(?:[ \t]{0,8}\n\r? ?[\w.+-]{2,64}+|[\w.+-]{1,64}+\n\r?(?:[_+][\w.+-]{1,64}+|-[a-z][\w.+-]{1,64}+"
    r"|(?![a-z]{2,4}\.)[a-z0-9]{1,32}+[._][a-z0-9._]{1,32}+"
    r"|[a-z0-9]{1,32}+[._][a-z0-9._]{1,32}+(?= [^\n]{56})))(?![@/])"
)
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
        is_on_intranet = _PERSON_AT_HOST.match(string, start)
        if "." not in match[1] and not is_on_intranet and not _EMAIL_BEFORE.search(text.before(start, 24)):
            continue
        if text.before(start, 3) == "://" and _URL_TOKEN.fullmatch(name) and looks_random(name):
            continue  # a secret before a host
        if not _URL_PASSWORD.search(string, max(0, at - 160), at):
            yield Span(start, end, "EMAIL_ADDRESS", scores.CERTAIN)


def find_cut_emails(text: Text) -> Iterator[Span]:
    """Addresses that a line break cuts, as in wrapped mail or text from a PDF."""
    string = text.string
    at = 0
    if "\n" not in string:
        return
    while (at := string.find("@", at + 1)) > 0:
        before = string[max(0, at - _LONGEST_LOCAL) : at][::-1]
        if domain := _CUT_DOMAIN.match(string, at):
            local = _LOCAL_REVERSED.match(before)
        else:
            local = _CUT_LOCAL_REVERSED.match(before)
            domain = _WHOLE_DOMAIN.match(string, at) if local else None
        if local and domain:
            yield Span(at - local.end(), domain.end(), "EMAIL_ADDRESS", scores.LIKELY)


def find_spelled_out_emails(text: Text) -> Iterator[Span]:
    for match in _SPELLED_OUT.finditer(text.lower):
        yield Span(*match.span(), "EMAIL_ADDRESS", scores.DISTINCTIVE)


RULES = [
    Rule(("EMAIL_ADDRESS",), r"\S@[^\s@]", find_emails),
    Rule(("EMAIL_ADDRESS",), "@", find_cut_emails),
    Rule(
        ("EMAIL_ADDRESS",),
        r"[\[({](?:at|dot)[\])}]|\w dot \w|\w @ [\w-]+\.[a-z]",
        find_spelled_out_emails,
    ),
]
