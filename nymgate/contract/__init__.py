"""Rolter's external sanitizer contract: wire types, the restore stream and its transports."""

from importlib import import_module
from typing import TYPE_CHECKING

from .envelopes import (
    Blocked,
    Finding,
    RestoreReply,
    RestoreRequest,
    SanitizeReply,
    SanitizeRequest,
    StreamLine,
    StreamOpen,
    StreamReply,
    Tenant,
)
from .errors import ContractError, StatusError, TransportError, ViolationError
from .stream_responder import ChannelRestorer, StreamResponder
from .stream_sender import Delta, StreamSender

if TYPE_CHECKING:
    from .client import SanitizerClient

__all__ = [
    "Blocked",
    "ChannelRestorer",
    "ContractError",
    "Delta",
    "Finding",
    "RestoreReply",
    "RestoreRequest",
    "SanitizeReply",
    "SanitizeRequest",
    "SanitizerClient",
    "StatusError",
    "StreamLine",
    "StreamOpen",
    "StreamReply",
    "StreamResponder",
    "StreamSender",
    "Tenant",
    "TransportError",
    "ViolationError",
]


def __getattr__(name: str) -> object:
    # The client loads aiohttp, which a user of the wire types alone should not wait for.
    if name == "SanitizerClient":
        return import_module(".client", __name__).SanitizerClient
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
