"""What protects a service that has no auth."""

import ipaddress
from collections.abc import Mapping
from functools import lru_cache
from urllib.parse import urlsplit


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
