"""Email addresses, URLs, the user names in home directories, and contact cards."""

import re
from collections.abc import Iterator

from nymgate.core.detect.span import Span

from . import scores
from .rule import Rule, Text, words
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

_HOME = re.compile(
    r"(?:/home/|/Users/|\\Users\\|:\\users\\|:/[Uu]sers/|\\Documents and Settings\\)"
    r"(\w[\w.'-]{0,31}+(?: [A-Z][\w.'-]{0,31}+(?=[\\/]))?)"
)
_WEB_PATH = re.compile(r"(?:https?://\S*|[\w}@.~]|href=.)\Z")
# In capitals only: `head /home/…` reads a file.
_HTTP_METHODS = ("GET ", "POST ", "PUT ", "PATCH ", "DELETE ", "HEAD ")
_MOUNT = re.compile(r"(?:/(?:mnt/)?[a-z]|/var|/usr|/export|/data|/host|[ '\"]-[a-z])\Z")
_SHARED_ACCOUNTS = words(
    """admin administrator all alice api app appuser azureuser bin bob build builder centos ci circleci code coder
    codespace daemon data debian default demo deploy dev developer docker ec2-user example foo git
    gitlab-runner gitpod gradle guest home hadoop index jenkins jovyan kali linuxbrew me my myname myuser
    myusername name node nobody nonroot opc oracle owner pc pi postgres project projects public python root
    runner runneradmin sagemaker-user sandbox shared site someone someuser test tester tmp travis ubuntu
    user username users usr vagrant vscode web work worker workspace www www-data xxx you your your_name
    your_user your_username your-username yourname youruser yourusername"""
)

_CONTACT_CARD = re.compile(
    r"^(?:N(?:;[^:\n]{1,60})?:(?P<PERSON>(?:[^;\n]{0,60};){3})[^;\n]{0,20};"
    r"|ADR(?:;[^:\n]{1,60})?:(?P<STREET_ADDRESS>(?:[^;\n]{0,80};){3}))",
    re.MULTILINE,
)
_CARD_PART = re.compile(r"[^;\s][^;]*")

_COMMON_ENDINGS = (
    "com|org|net|edu|gov|io|ai|co|dev|info|biz|eu|uk|de|fr|es|nl|ch|ca|au|br|ru|jp|cn|se|dk|fi|cz|pt"
)
# Also attributes in code, so they need a path after them.
_WORD_ENDINGS = "app|cloud|shop|store|site|online|tech|xyz|blog|page"
_URL = re.compile(
    r"(?<![a-z0-9@.+_-])(?:(?:[a-z][a-z0-9+]{1,15}://|www\.)[^\s<>\"'`|\\^]++"
    rf"|(?:[a-z0-9][a-z0-9-]{{0,62}}+\.){{1,6}}(?:(?:{_COMMON_ENDINGS})(?![\w(@-]|\.\w| ?=)"
    rf"|(?:[a-z]{{2}}|{_WORD_ENDINGS})(?=/\w))"
    r"(?:(?::[0-9]{2,5})?[/?][^\s<>\"'`|\\^]*+)?)"
)
_CODE_OBJECT = re.compile(r"(?:self|this|cls|log|logger|logging|console|java|system|os|np|pd)\.")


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


def find_home_directories(text: Text) -> Iterator[Span]:
    for match in _HOME.finditer(text.string):
        name = match[1].rstrip(".'-")
        before = text.before(match.start(), 80)
        if match[0][0] == "/" and _WEB_PATH.search(before) and not _MOUNT.search(before):
            continue
        if match[0].startswith("/home/") and text.string.endswith(_HTTP_METHODS, 0, match.start()):
            continue
        is_file = re.search(r"\.(?:html?|php|aspx?|[jt]sx?|py|vue|css|md|txt|json)$", name)
        if len(name) > 2 and not is_file and name.lower().rstrip("0123456789") not in {"", *_SHARED_ACCOUNTS}:
            yield Span(match.start(1), match.start(1) + len(name), "PERSON", scores.LIKELY)


def find_contact_card_fields(text: Text) -> Iterator[Span]:
    """A vCard gives the parts of a name or an address between semicolons."""
    for match in _CONTACT_CARD.finditer(text.string):
        field = str(match.lastgroup)
        for part in _CARD_PART.finditer(text.string, *match.span(field)):
            yield Span(*part.span(), field, scores.LABELLED)


def find_urls(text: Text) -> Iterator[Span]:
    for match in _URL.finditer(text.lower):
        url = match[0].rstrip(".,;:!?*")
        for opening, closing in ("()", "[]", "{}"):
            if url.count(closing) > url.count(opening):
                url = url[: url.rindex(closing)].rstrip(".,;:!?*")
        if "://" in url or not _CODE_OBJECT.match(url):
            yield Span(match.start(), match.start() + len(url), "URL", scores.DISTINCTIVE)


RULES = [
    Rule(("EMAIL_ADDRESS",), r"\S@[^\s@]", find_emails),
    Rule(
        ("EMAIL_ADDRESS",),
        r"[\[({](?:at|dot)[\])}]|\w dot \w|\w @ [\w-]+\.[a-z]",
        find_spelled_out_emails,
    ),
    Rule(("PERSON",), r"/home/|[\\/]users[\\/]|and settings\\", find_home_directories),
    Rule(("PERSON", "STREET_ADDRESS"), r"(?:^|\n)(?:n|adr)[:;]", find_contact_card_fields),
    Rule(("URL",), r"://|[a-z0-9]\.[a-z]{2}", find_urls),
]
