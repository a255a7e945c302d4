"""What the stages of one request hand to each other."""

from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field

from nymgate.contract.envelopes import Finding

from .callers import Caller
from .documents import Upload
from .endpoints import Endpoint
from .routing import Destination


@dataclass(slots=True)
class Exchange:
    trace_id: str
    caller: Caller
    endpoint: Endpoint
    model: str
    """As the caller wrote it."""
    destination: Destination
    streamed: bool
    report: dict[str, object]
    """The fields of the request's log line. Never content."""


@dataclass(slots=True)
class Outbound:
    """A request as the provider gets it, but for the key."""

    method: str
    path: str
    query: list[tuple[str, str]]
    headers: dict[str, str]
    body: bytes
    uploads: list[Upload]
    own_key: bool


@dataclass(slots=True)
class Screened:
    """The outcome of the request leg."""

    body: bytes = b""
    token: str | None = None
    findings: list[Finding] = field(default_factory=list)
    inherited: bool = False
    raw: bool = False
    """Forwarded unsanitized under fail_open, and so neither cached nor captured."""


@dataclass(slots=True)
class Answer:
    """A provider's answer, whole in `body` or still arriving in `chunks`."""

    status: int
    headers: dict[str, str]
    body: bytes = b""
    chunks: AsyncIterator[bytes] | None = None
    """Raises GatewayError if the provider stalls or cuts the connection."""
    is_events: bool = False
    """Whether each chunk is a run of whole server-sent events."""
    closers: list[Callable[[], object]] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    def close(self) -> None:
        for closer in self.closers:
            closer()
