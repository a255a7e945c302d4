"""A request and its response, as the endpoints see them on either HTTP version."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from types import MappingProxyType

JSON_HEADERS = MappingProxyType({"content-type": "application/json"})


@dataclass(slots=True)
class Request:
    method: str
    path: str
    # By lower-case name, with `host` on HTTP/2 as well.
    headers: Mapping[str, str]
    # What has arrived of the body, or b"" at its end.
    read: Callable[[], Awaitable[bytes]]


@dataclass(slots=True)
class Response:
    status: int
    body: bytes | AsyncGenerator[bytes, None]
    headers: Mapping[str, str] = field(default_factory=lambda: JSON_HEADERS)


class AbortStream(Exception):
    """Raised by a streamed body to reset the exchange, so that the peer cannot take it for complete."""


Handler = Callable[[Request], Awaitable[Response]]
