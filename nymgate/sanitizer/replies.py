"""A finished reply, with what the log, the metrics and the record of activity may know about it."""

import re
from collections.abc import Sequence
from typing import Literal

import msgspec

from nymgate.contract.envelopes import Blocked, SanitizeReply, Tenant
from nymgate.core.refusals import Refusal

# A gateway that knows nothing of `blocked` forwards this, and the provider rejects it.
_REFUSED_CONTENT = msgspec.Raw(b'"The request was refused by the PII sanitizer."')
_says_response = re.compile(rb'"direction"\s*:\s*"response"').search


class Reply(msgspec.Struct):
    body: bytes
    status: int = 200
    trace_id: str = ""
    # What was scanned. "peer" is a text that came through another service's API.
    leg: Literal["request", "answer", "peer"] | None = None
    tenant: Tenant = Tenant()
    model: str = ""
    # Entity type, mode, rule, count and the first few placeholders.
    findings: Sequence[tuple[str, str, str, int, tuple[str, ...]]] = ()
    observe_only: bool = False
    blocked: Blocked | None = None
    converted_media: int = 0
    redacted_media: int = 0
    withheld_media: int = 0
    scanned_characters: int = 0
    cached_characters: int = 0
    restored: int = 0
    unresolved: int = 0


class HttpError(Exception):
    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(status, code, message)
        self.status, self.code, self.message = status, code, message

    @property
    def body(self) -> bytes:
        return msgspec.json.encode({"error": {"code": self.code, "message": self.message}})


def unknown_token() -> HttpError:
    return HttpError(404, "unknown_token", "The restoration token is unknown, expired or another tenant's.")


def refused(refusal: Refusal, *, is_answer: bool) -> Reply:
    blocked = refusal.blocked
    if is_answer:
        # A 200 would replace the provider's answer.
        status = 413 if blocked.code in ("truncated", "too_large") else 422
        return Reply(
            HttpError(status, blocked.code, blocked.message).body, status, leg="answer", blocked=blocked
        )
    return Reply(
        msgspec.json.encode(SanitizeReply(_REFUSED_CONTENT, blocked=blocked)), leg="request", blocked=blocked
    )


def opens_as_answer(body: bytes) -> bool:
    """The direction of an envelope that is too large or too deep to parse, as far as its start tells."""
    return bool(_says_response(body[:1024].partition(b'"content"')[0]))
