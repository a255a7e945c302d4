"""Names that their place gives away: titles, home directories, profile URLs, contact cards and mail addresses."""

import re
from collections.abc import Iterator

from nymgate.core.detect.span import Span

from . import scores
from .rule import Rule, Text, words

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

_PROFILE = re.compile(
    r"(?<![\w-])(?:(?:linkedin\.com/(?:in|pub)|xing\.com/profile|researchgate\.net/profile|facebook\.com/people"
    r"|reddit\.com/u(?:ser)?|bsky\.app/profile|calendly\.com|about\.me|paypal\.me|t\.me|linktr\.ee)/"
    r"|(?:tiktok\.com|medium\.com|youtube\.com|threads\.net)/@"
    # Here a longer path is a project's or a page's.
    r"|(?:facebook|instagram|twitter|x|github|vk)\.com/(?=[\w.-]{1,64}+(?:/status/|/?(?![\w/.{$<-]))))"
    r"([\w.-]{2,100})(?<![.-])"
)
_DOMAIN_ENDING = re.compile(r"\.(?:com|net|app|me|ee)/")
_SITE_PAGES = words(
    "about explore features help home login marketplace pricing search settings share sharer signup"
)
_CAPITALISED = r"[^\W\d_a-z][^\W\d_A-Z]{1,24}+(?:[-'][^\W\d_]{2,24}+)?"
# Up to three capitalised words, then an address
_NAME_BEFORE_EMAIL = re.compile(
    rf"""(?<![\w.@])((?:{_CAPITALISED},? ){{1,2}}{_CAPITALISED})"?,? [<(]?([\w.+-]{{2,64}})\Z"""
)

_ROLES = _SHARED_ACCOUNTS | words(
    """accounts alerts billing bot careers contact desk developers devel group hello help info jobs legal list mail
    marketing news office orders press privacy reply sales security service services support team"""
)

# Only titles that are never an ordinary word or an abbreviation of one
_AFTER_TITLE = re.compile(
    rf"\b(?:M(?:rs?|x|me|lle)\.?|Ms\.|Sra\.|[Ss]ig\.ra|(?:[Gg]eehrter?|[Ll]ieber?) (?:Herr|Frau))"
    rf" (?:Dr\. )?({_CAPITALISED})\b"
)
_OFFICES = words(
    """ambassador chair chairman commissioner doktor justice mayor minister president prime prof professor
    secretary speaker"""
)

_CONTACT_CARD = re.compile(
    r"^(?:N(?:;[^:\n]{1,60})?:(?P<PERSON>(?:[^;\n]{0,60};){3})[^;\n]{0,20};"
    r"|ADR(?:;[^:\n]{1,60})?:(?P<STREET_ADDRESS>(?:[^;\n]{0,80};){3}))",
    re.MULTILINE,
)
_CARD_PART = re.compile(r"[^;\s][^;]*")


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


def find_profiles(text: Text) -> Iterator[Span]:
    for ending in _DOMAIN_ENDING.finditer(text.lower):
        match = _PROFILE.search(text.lower, max(0, ending.start() - 12), ending.end() + 128)
        if (
            match
            and match.start() < ending.start()
            and match[1] not in _SHARED_ACCOUNTS
            and match[1] not in _SITE_PAGES
        ):
            yield Span(*match.span(1), "PERSON", scores.LIKELY)


def find_names_before_emails(text: Text) -> Iterator[Span]:
    """The address vouches for the name: it holds one of its words, and that is no role such as "support"."""
    string = text.string
    at = 0
    while (at := string.find("@", at + 1)) > 0:
        gap = string.rfind(" ", max(0, at - 66), at)
        if gap < 0 or string[max(0, gap - 26) : gap].rpartition(" ")[2].islower():
            continue
        match = _NAME_BEFORE_EMAIL.search(string, max(0, gap - 64), at)
        if not match:
            continue
        local = match[2].lower()
        parts = list(re.finditer(r"[^\s,]+", match[1]))
        known = [part for part in parts if len(part[0]) > 2 and part[0].lower() in local]
        if not known or any(part[0].lower() in _ROLES for part in known):
            continue
        # A word before the name, such as "Contact", is left. One after it is the surname.
        index = parts.index(known[0])
        first = parts[index - 1] if index and parts[index - 1][0][0].lower() == local[0] else known[0]
        yield Span(match.start(1) + first.start(), match.end(1), "PERSON", scores.LIKELY)


def find_names_after_titles(text: Text) -> Iterator[Span]:
    for match in _AFTER_TITLE.finditer(text.string):
        if match[1].lower() not in _OFFICES:
            yield Span(*match.span(1), "PERSON", scores.LIKELY)


def find_contact_card_fields(text: Text) -> Iterator[Span]:
    """A vCard gives the parts of a name or an address between semicolons."""
    for match in _CONTACT_CARD.finditer(text.string):
        field = str(match.lastgroup)
        for part in _CARD_PART.finditer(text.string, *match.span(field)):
            yield Span(*part.span(), field, scores.LABELLED)


RULES = [
    Rule(("PERSON",), r"\b(?:m(?:rs?|s|x|me|lle)\.?|sra\.|sig\.ra|herr|frau) ", find_names_after_titles),
    Rule(
        ("PERSON",),
        r"(?:linkedin|xing|facebook|reddit|calendly|tiktok|medium|youtube|instagram|twitter|\bx|github|vk)\.com/"
        r"|(?:researchgate|threads)\.net/|bsky\.app/|\.me/|linktr\.ee/",
        find_profiles,
    ),
    Rule(("PERSON",), r"\w@\w", find_names_before_emails),
    Rule(("PERSON",), r"/home/|[\\/]users[\\/]|and settings\\", find_home_directories),
    Rule(("PERSON", "STREET_ADDRESS"), r"(?:^|\n)(?:n|adr)[:;]", find_contact_card_fields),
]
