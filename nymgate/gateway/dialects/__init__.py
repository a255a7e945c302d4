"""The APIs that the gateway speaks. A new one is a module here, listed in `DIALECTS` in paths.py."""

from .base import Call, Dialect, Endpoint
from .paths import DEFAULT_PROVIDERS, DIALECTS, PROVIDER_KINDS, dialect_of, find_call

__all__ = [
    "DEFAULT_PROVIDERS",
    "DIALECTS",
    "PROVIDER_KINDS",
    "Call",
    "Dialect",
    "Endpoint",
    "dialect_of",
    "find_call",
]
