"""IP and MAC addresses that can belong to someone."""

import re
from collections.abc import Iterator
from ipaddress import IPv6Address

from nymgate.core.detect.span import Span

from . import scores
from .rule import Rule, Text

_OCTET = "(?:25[0-5]|2[0-4][0-9]|[01]?[0-9]?[0-9])"
# tcpdump and netstat append the port with a dot.
_IPV4 = re.compile(
    rf"(?<![A-Za-z0-9])(?<![0-9]\.){_OCTET}(?:\.{_OCTET}){{3}}(?![A-Za-z0-9]|\.[0-9](?![0-9]{{3,4}}[ :]))"
)
_NOBODYS = re.compile(
    r"(?:0|127|22[4-9]|2[3-5][0-9]|169\.254)\..*|.*\.0\.0|1\.1\.1\.1|1\.0\.0\.1|8\.8\.[48]\.[48]|9\.9\.9\.9"
)
_VERSION_BEFORE = re.compile(
    r"(?:(?:version|\bver|\brelease|\bbuild|\bfirmware|\bsection|\bchapter|\bclause|\boid|§"
    r"|\b(?:ziffer|abschnitt|kapitel|absatz|punkt|article|chapitre|paragraph|sección|apartado|seção|sezione|пункт))s?\W{0,5}"
    r"|[a-z0-9] ?[~<>]= ?|[a-z0-9]==|\bv[. ]|(?:chrome|safari|firefox|edge?|opr|java|jdk|lib[a-z0-9]+)[/ _-])\Z"
)
_VERSION_AFTER = re.compile(
    r"[-+~](?![0-9]{1,3}\.)[a-z0-9]|\.(?:jar|tar|zip|whl|dist|egg|post|dev|final|release)"
)
_ADDRESS_BEFORE = re.compile(
    r"(?<![a-z])(?:ip|ipv4|addr|address|host|server|client|from|ping|ssh)(?![a-z])|//\Z|@\Z"
)
_SHORT_OCTETS = re.compile(r"[0-9](?!(?:\.[0-9]{2}){3})\.[0-9]{1,2}\.[0-9]{1,2}\.[0-9]{1,2}")
_IPV6 = re.compile(
    r"(?<![A-Za-z0-9])(?<!::)(?<!\b[0-9A-Fa-f]{2}:)(?<!\b[0-9A-Fa-f]{4}:)"
    r"[0-9A-Fa-f]{1,4}+(?:::?[0-9A-Fa-f]{1,4}+){1,7}+(?:::|(?:\.[0-9]{1,3}){3})?(?![A-Za-z0-9_(])"
)
_MAC = re.compile(
    r"(?<![A-Za-z0-9])(?<!\b[0-9A-Fa-f]{2}[:-])"
    r"(?:[0-9A-Fa-f]{2}([:-])(?:[0-9A-Fa-f]{2}\1){4}[0-9A-Fa-f]{2}(?!\1[0-9A-Fa-f]{2}\b)"
    r"|(?<!\.)(?=[0-9.]{0,13}[A-Fa-f])[0-9A-Fa-f]{4}(?:\.[0-9A-Fa-f]{4}){2})(?![A-Za-z0-9])"
)
_MAC_LIKE_DATE = re.compile(r"[0-9]{2}-(?:0[1-9]|1[0-2])-[0-3][0-9]-[0-2][0-9](?:-[0-5][0-9]){2}")


def find_ipv4(text: Text) -> Iterator[Span]:
    for match in text.near_numbers(_IPV4):
        start, end = match.span()
        before = text.before(start, 24)
        if _NOBODYS.fullmatch(match[0]) or _VERSION_BEFORE.search(before):
            continue
        if match[0].endswith(".0") and text.string.startswith("/", end):
            continue  # a network
        doubtful = _SHORT_OCTETS.fullmatch(match[0]) or _VERSION_AFTER.match(text.lower, end)
        if doubtful and not _ADDRESS_BEFORE.search(before):
            yield Span(start, end, "IP_ADDRESS", scores.DOUBTFUL)
        else:
            yield Span(start, end, "IP_ADDRESS", scores.VALIDATED)


def find_ipv6(text: Text) -> Iterator[Span]:
    for match in _IPV6.finditer(text.string):
        value = match[0]
        groups = [group for group in value.split(":") if group]
        routable = len(groups[0]) == 4 and groups[0][0] in "23fF" and not groups[0].isalpha()
        if not (routable or (len(groups) >= 4 and max(map(len, groups)) > 2)):
            continue  # a slice, a C++ name, a time or a fingerprint
        if value.endswith("::") and text.string.startswith("/", match.end()):
            continue
        try:
            address = IPv6Address(value)
        except ValueError:
            continue
        if int(address) > 1 and not value.lower().startswith("ff0"):  # loopback, well-known multicast
            yield Span(*match.span(), "IP_ADDRESS", scores.VALIDATED)


def find_macs(text: Text) -> Iterator[Span]:
    for match in _MAC.finditer(text.string):
        if len(set(match[0])) > 2 and not _MAC_LIKE_DATE.fullmatch(match[0]):
            yield Span(*match.span(), "MAC_ADDRESS", scores.VALIDATED)


RULES = [
    Rule(("IP_ADDRESS",), r"\d\.\d{1,3}\.\d{1,3}\.\d", find_ipv4),
    Rule(("IP_ADDRESS",), r"\d[0-9a-f]{0,3}::|::[a-f]{0,3}\d|(?::[0-9a-f]{1,4}){6}", find_ipv6),
    Rule(("MAC_ADDRESS",), r"(?:[:-][0-9a-f]{2}){5}|[0-9a-f]{4}(?:\.[0-9a-f]{4}){2}", find_macs),
]
