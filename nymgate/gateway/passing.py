"""The headers and query parameters that pass. They are not scanned, so only plain, known ones do."""

import re
from collections.abc import Mapping
from functools import lru_cache

_TO_PROVIDER = re.compile(
    r"(?!.*metadata)(anthropic-.*|x-codex-.*|openai-beta|originator|session[-_]id|thread-id|idempotency-key"
    r"|x-client-request-id|x-app|x-claude-code-session-id|x-openai-subagent|user-agent)"
)
# These name an account, so they belong with that account's key.
_ACCOUNT = {"openai-organization", "openai-project", "chatgpt-account-id", "anthropic-organization-id"}
_TO_CALLER = re.compile(
    r"content-type|(x-|apim-)?request-id|retry-after(-ms)?|x-should-retry|(x-ratelimit|anthropic|openai|x-codex)-.*"
)
_TOKENS = re.compile(r"[\w.:=+-][\w.:=+/-]*(, ?[\w.:=+-]+)*", re.ASCII)
_PRODUCTS = re.compile(r"[\w.-]+/[\w .,;:=+/()-]+", re.ASCII)
_QUERY_NAMES = {
    *("beta", "api-version", "client_version", "stream", "starting_after", "include_obfuscation"),
    *("include", "include[]", "lifecycle", "lifecycle[]", "workspace_id"),
    *("after", "after_id", "before_id", "limit", "order"),
}


def request_headers(headers: Mapping[str, str], own_key: bool) -> dict[str, str]:
    passed: dict[str, str] = {}
    for spelling, value in headers.items():
        name = _passing_name(spelling, own_key, True)
        if name and (_PRODUCTS if name == "user-agent" else _TOKENS).fullmatch(value):
            passed[name] = f"{passed[name]},{value}" if name in passed else value
    return passed


def response_headers(headers: Mapping[str, str], own_key: bool) -> dict[str, str]:
    return {
        name: value
        for spelling, value in headers.items()
        if (name := _passing_name(spelling, own_key, False)) and value.isascii()
    }


def query(parameters: Mapping[str, str]) -> list[tuple[str, str]]:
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
