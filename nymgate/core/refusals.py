"""Reasons not to let content through."""

import re
from collections.abc import Iterable

from nymgate.common.config import nearest
from nymgate.contract.envelopes import BLOCKED_BY_RULE, Blocked

MAX_DEPTH = 100

CODES = (
    BLOCKED_BY_RULE,
    "unscreened_media",
    "truncated",
    "token_ids",
    "too_deep",
    "too_large",
    "unreadable_content",
    "unknown_entity_type",
    "scan_deadline",
    "scan_memory",
    "scan_failed",
)


class Refusal(Exception):
    """Answered with 200 and `blocked`, since an error status makes a fail-open gateway forward the raw body."""

    def __init__(
        self, code: str, message: str, entity_type: str | None = None, rule: str | None = None
    ) -> None:
        super().__init__(code)
        self.blocked = Blocked(code, message, entity_type, rule)


def by_rule(entity_type: str, rule: str) -> Refusal:
    message = f'The request holds a value of type {entity_type}, which rule "{rule}" blocks.'
    return Refusal(BLOCKED_BY_RULE, message, entity_type, rule)


def unscreened_media(what: str, cause: str, setting: str) -> Refusal:
    remedy = (
        'policy.unscreened_media is "block".'
        if setting == "block"
        else 'Leave it out, or set policy.unscreened_media to "strip" to send a notice in its place.'
    )
    return Refusal("unscreened_media", f"{what} cannot be sanitized: {cause}. {remedy}")


def unreadable_file(cause: str) -> Refusal:
    """For a file that is given alone, and not in a request."""
    return Refusal("unscreened_media", f"The file cannot be sanitized: {cause}.")


def truncated() -> Refusal:
    message = "The gateway sent only a preview of the body. Raise its pii_sanitizer.max_body_bytes."
    return Refusal("truncated", message)


def token_ids() -> Refusal:
    return Refusal(
        "token_ids",
        "Token ids cannot be scanned; send text. "
        "In LangChain's OpenAIEmbeddings, set check_embedding_ctx_length=False.",
    )


def too_deep() -> Refusal:
    return Refusal("too_deep", f"The content is nested more than {MAX_DEPTH} levels deep.")


def unreadable(cause: str) -> Refusal:
    return Refusal("unreadable_content", f"The content cannot be read: {cause}.")


def unknown_entity_type(name: str, known: Iterable[str]) -> Refusal:
    """The name is the caller's text, so it is repeated only if it looks like a type's."""
    shown = f'"{name}"' if re.fullmatch(r"[A-Za-z][A-Za-z_]{0,63}", name) else "named"
    hint = nearest(name[:64], known)
    return Refusal("unknown_entity_type", f"No detector finds the type {shown} in entities{hint}.")


def scan_deadline() -> Refusal:
    return Refusal("scan_deadline", "The scan did not finish within sanitizer.scan_timeout_ms.")


def scan_memory() -> Refusal:
    return Refusal("scan_memory", "The scan needs more memory than sanitizer.worker_memory_bytes.")


def scan_failed() -> Refusal:
    return Refusal("scan_failed", "The sanitizer failed on this content. Its log says where.")
