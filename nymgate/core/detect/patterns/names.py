"""Names that their place gives away: in a home directory or on a contact card."""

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


def find_contact_card_fields(text: Text) -> Iterator[Span]:
    """A vCard gives the parts of a name or an address between semicolons."""
    for match in _CONTACT_CARD.finditer(text.string):
        field = str(match.lastgroup)
        for part in _CARD_PART.finditer(text.string, *match.span(field)):
            yield Span(*part.span(), field, scores.LABELLED)


RULES = [
    Rule(("PERSON",), r"/home/|[\\/]users[\\/]|and settings\\", find_home_directories),
    Rule(("PERSON", "STREET_ADDRESS"), r"(?:^|\n)(?:n|adr)[:;]", find_contact_card_fields),
]
