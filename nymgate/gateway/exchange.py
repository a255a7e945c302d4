"""What the stages of one request hand to each other."""

import logging
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field

from nymgate.common.logs import log
from nymgate.common.strays import Strays
from nymgate.contract.envelopes import Attachments, Finding

from .callers import Caller
from .config.tables import RouteCache
from .dialects import Dialect, Endpoint
from .documents import Upload


@dataclass(frozen=True, slots=True)
class Destination:
    route: str
    provider: str
    model: str | None = None
    cache: RouteCache | None = None
    has_own_system_prompt: bool = False
    """Whether the model may have a system prompt of its own, which one in the request would replace."""


@dataclass(slots=True)
class Exchange:
    trace_id: str
    caller: Caller
    dialect: Dialect
    endpoint: Endpoint
    model: str
    """As the caller wrote it."""
    destination: Destination
    streamed: bool
    report: dict[str, object]
    """The fields of the request's log line. Never content."""
    strays: Strays | None = None
    """Set where a tool call that holds an unrestored placeholder is to be stopped."""
    attachments: Attachments | None = None
    answer_had_findings: bool = False
    answer_is_raw: bool = False
    """Whether sanitizing the answer has failed, or has only observed. In a stream, both are known only at its end."""

    def warn(self, event: str, reason: str) -> None:
        log(logging.WARNING, event, trace_id=self.trace_id, reason=reason)


@dataclass(slots=True)
class Outbound:
    """A request as the provider gets it, but for the key."""

    method: str
    path: str
    """Below the provider's versioned base."""
    query: list[tuple[str, str]]
    headers: dict[str, str]
    body: bytes
    uploads: list[Upload]
    own_key: bool


@dataclass(slots=True)
class SanitizedRequest:
    """The outcome of the request leg."""

    body: bytes = b""
    token: str | None = None
    findings: list[Finding] = field(default_factory=list)
    token_seconds: int | None = None
    """How long the token lives, if the sanitizer says."""
    inherited: bool = False
    """Whether the sanitizer still had the earlier turns' mapping."""
    failed_open: bool = False
    """Forwarded unsanitized under fail_open."""
    observed: bool = False
    """The policy has left values in it, or would leave any."""

    @property
    def is_raw(self) -> bool:
        """If so, neither it nor its answer may be cached or captured."""
        return self.failed_open or self.observed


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
    opening: bytes | None = None
    """The start of `chunks`, up to the first event, if that was waited for."""
    closers: list[Callable[[], object]] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    def close(self) -> None:
        for closer in self.closers:
            closer()
