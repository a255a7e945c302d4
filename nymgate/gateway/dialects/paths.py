"""Finds a request's dialect and endpoint. Any other path is refused, since nothing would sanitize it."""

import re

from aiohttp import web

from nymgate.gateway.errors import GatewayError

from .anthropic import Anthropic
from .azure import Azure
from .base import Call, Dialect
from .gemini import Gemini
from .openai import OpenAI
from .responses import Responses

DIALECTS: tuple[Dialect, ...] = (OpenAI(), Responses(), Azure(), Anthropic(), Gemini())
DEFAULT_PROVIDERS = {dialect.provider: dialect.api_base for dialect in DIALECTS}
PROVIDER_KINDS = {name: kind for dialect in DIALECTS for name, kind in dialect.provider_kinds.items()}

# These reach the provider unscanned, so they must look like ids.
_PARTS = {
    "id": r"(?P<id>[\w=-]{1,1024})",
    "item": r"(?P<item>[\w=-]{1,1024})",
    "deployment": r"(?P<deployment>\w[\w.-]{0,255})",
    "model": r"(?P<model>\w[\w.:@+-]*(?:/\w[\w.:@+-]*)*)",
}
_PATHS = [(path, dialect, methods) for dialect in DIALECTS for path, methods in dialect.paths.items()]
_FIXED = {
    path: {method: Call(dialect, endpoint, path, {}) for method, endpoint in methods.items()}
    for path, dialect, methods in _PATHS
    if "{" not in path
}
_TEMPLATES = [
    (re.compile(path.format_map(_PARTS), re.ASCII), dialect, methods)
    for path, dialect, methods in _PATHS
    if "{" in path
]


def dialect_of(request: web.BaseRequest, default: Dialect = DIALECTS[0]) -> Dialect:
    """The dialect that the client speaks, whatever it asks for."""
    return next((dialect for dialect in DIALECTS if dialect.recognizes(request)), default)


def find_call(method: str, path: str) -> Call:
    calls = _FIXED.get(path) or {
        name: Call(dialect, endpoint, path, found.groupdict())
        for template, dialect, methods in _TEMPLATES
        if (found := template.fullmatch(path))
        for name, endpoint in methods.items()
    }
    if not calls:
        raise _unknown(path)
    if method not in calls:
        raise GatewayError("method_not_allowed", f"This path takes {' or '.join(calls)}.")
    return calls[method]


def _unknown(path: str) -> GatewayError:
    if path == "/v1/realtime" or path.startswith("/v1/realtime/"):
        return GatewayError(
            "sanitizer_unsupported_on_realtime", "A realtime session cannot be sanitized, so none is opened."
        )
    if path in ("", "/v1"):
        message = "This is Nymgate's gateway, a base URL for clients. The sanitizer has the console."
    elif f"/v1{path}" in _FIXED:
        message = "This path lacks /v1. Add /v1 to the client's base URL."
    elif path.removeprefix("/v1") in _FIXED:
        message = "This path has /v1 twice. Remove it from the client's base URL."
    else:
        message = "The gateway does not know this path, and relays only what it can sanitize."
    return GatewayError("unknown_path", message)
