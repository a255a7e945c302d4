"""Keeps personal data and secrets away from LLM providers, and puts them back in the answer.

from nymgate import Sanitizer

result = Sanitizer().sanitize("Write to Maria Keller.")
result.restore(ask_a_model(result.content))
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .library import (
        BlockedError,
        ConfigError,
        DetectionError,
        Finding,
        NymgateError,
        RefusedError,
        Result,
        Sanitizer,
        Span,
        Tenant,
        ToolCallError,
    )

__all__ = [
    "BlockedError",
    "ConfigError",
    "DetectionError",
    "Finding",
    "NymgateError",
    "RefusedError",
    "Result",
    "Sanitizer",
    "Span",
    "Tenant",
    "ToolCallError",
]


def __getattr__(name: str) -> Any:
    # On first use, because the gateway imports this package too and is installed without the detectors.
    if name in __all__:
        return getattr(importlib.import_module("nymgate.library"), name)
    raise AttributeError(f"module 'nymgate' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
