"""Who can reach a service: its address on this machine, and what protects one that has no auth."""

import ipaddress
from collections.abc import Mapping
from functools import lru_cache
from urllib.parse import urlsplit

from yarl import URL

_LOOPBACK_OF_WILDCARD = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}


def local_url(host: str, port: int, *, secure: bool) -> URL:
    """Where this machine reaches a service that listens on `host`."""
    scheme = "https" if secure else "http"
    return URL.build(scheme=scheme, host=_LOOPBACK_OF_WILDCARD.get(host, host), port=port)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower().rstrip(".") == "localhost"


def is_foreign(headers: Mapping[str, str]) -> bool:
    """Whether a web page could have sent this: by DNS rebinding (Host), or across origins (Origin)."""
    host, origin = headers.get("host", ""), headers.get("origin")
    return not _names_loopback(host) or (origin is not None and origin.partition("://")[2] != host)


@lru_cache(maxsize=64)
def _names_loopback(authority: str) -> bool:
    try:
        return is_loopback(urlsplit(f"//{authority}").hostname or "")
    except ValueError:
        return False
