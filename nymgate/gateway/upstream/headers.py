"""The headers and query parameters that pass. They are not scanned, so only plain, known ones do."""

import re
from collections.abc import Mapping
from functools import lru_cache

from nymgate.gateway.dialects import DIALECTS

# A client may call another dialect's paths, so each dialect's names pass on all of them.
_REQUEST_NAMES = ["idempotency-key", "x-client-request-id", "user-agent"]
_REQUEST_NAMES += [name for dialect in DIALECTS for name in dialect.request_headers]
_ANSWER_NAMES = ["content-type", "(x-)?request-id", "retry-after(-ms)?", "x-should-retry", "x-ratelimit-.*"]
_ANSWER_NAMES += [name for dialect in DIALECTS for name in dialect.answer_headers]
# Metadata headers hold free text, such as the path of the user's workspace.
_TO_PROVIDER = re.compile(f"(?!.*metadata)({'|'.join(_REQUEST_NAMES)})")
_TO_CALLER = re.compile("|".join(_ANSWER_NAMES))
_ACCOUNT = {name for dialect in DIALECTS for name in dialect.account_headers}
_TOKENS = re.compile(r"[\w.:=+-][\w.:=+/-]*(, ?[\w.:=+-]+)*", re.ASCII)
_PRODUCTS = re.compile(r"[\w.-]+/[\w .,;:=+/()-]+", re.ASCII)
_QUERY_NAMES = {name for dialect in DIALECTS for name in dialect.query_names}


def request_headers(headers: Mapping[str, str], own_key: bool) -> dict[str, str]:
    passed: dict[str, str] = {}
    for spelling, value in headers.items():
        name = _passing_name(spelling, own_key, True)
        if name and (_PRODUCTS if name == "user-agent" else _TOKENS).fullmatch(value):
            passed[name] = f"{passed[name]},{value}" if name in passed else value
    return passed


def answer_headers(headers: Mapping[str, str], own_key: bool) -> dict[str, str]:
    return {
        name: value
        for spelling, value in headers.items()
        if (name := _passing_name(spelling, own_key, False)) and value.isascii()
    }


def request_query(parameters: Mapping[str, str]) -> list[tuple[str, str]]:
    return [
        (name, value)
        for name, value in parameters.items()
        if name in _QUERY_NAMES and _TOKENS.fullmatch(value)
    ]


@lru_cache(maxsize=1024)
def _passing_name(spelling: str, own_key: bool, to_provider: bool) -> str | None:
    name = spelling.lower()
    if name in _ACCOUNT:
        return name if own_key else None
    return name if (_TO_PROVIDER if to_provider else _TO_CALLER).fullmatch(name) else None
