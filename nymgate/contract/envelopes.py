"""The messages of the contract. Unknown fields are ignored, and unset optional ones are not sent.

`content` stays raw JSON, so that a party that only passes it on never parses it.
"""

from typing import Literal

from msgspec import UNSET, Raw, Struct, UnsetType, field

TRACE_HEADER = "x-rolter-trace-id"
SECRET_HEADER = "x-rolter-guardrail-secret"
NDJSON = "application/x-ndjson"

MAX_HELD = 1024
WINDOW_LINES = 256
WINDOW_BYTES = 256 * 1024
MAX_LINE_BYTES = 4 * 1024 * 1024
# Both ends give their time limit per this much content, so that the sanitizer's stays below the gateway's.
ALLOWANCE_BYTES = 256 * 1024

# The `blocked.code` of a policy decision. Every other code is about the form of the request.
BLOCKED_BY_RULE = "pii_blocked"

Direction = Literal["request", "response"]
ToolTypes = dict[str, tuple[str, ...]]


class Tenant(Struct, frozen=True, omit_defaults=True):
    org: str | None = None
    team: str | None = None
    project: str | None = None
    key: str | None = None


class SanitizeRequest(Struct, kw_only=True, omit_defaults=True):
    direction: Direction
    model: str
    route: str
    trace_id: str
    tenant: Tenant
    reversible: bool
    entities: tuple[str, ...] = ()
    truncated: bool = False
    # Extensions: the provider that gets the content, and the token of the previous turn.
    provider: str | None = None
    parent_token: str | None = None
    # Extension: the tokens of further turns that the request refers to.
    other_parent_tokens: tuple[str, ...] = ()
    # Extensions: restore placeholders that the model has altered too, and the content is to be embedded.
    restore_altered: bool = False
    for_embedding: bool = False
    # Extension, for a piece of a streamed answer: the start and end of what is new in each choice's text.
    new_text: tuple[tuple[int, int], ...] | None = None
    content: Raw


class Finding(Struct, omit_defaults=True):
    entity_type: str
    count: int = 0
    placeholders: tuple[str, ...] = ()
    # Extensions: what was done, and the rule that decided it.
    mode: str | None = None
    rule: str | None = None
    # Extension: how many of the values are in the request's `new_text`.
    new: int | None = None


class Blocked(Struct, omit_defaults=True):
    code: str
    message: str
    entity_type: str | None = None
    rule: str | None = None


class Attachments(Struct, omit_defaults=True):
    """How many went as text, went as a picture painted over, and were left out whole or in part."""

    converted: int = 0
    redacted: int = 0
    withheld: int = 0

    def __bool__(self) -> bool:
        return bool(self.converted or self.redacted or self.withheld)


class SanitizeReply(Struct, omit_defaults=True):
    content: Raw
    findings: list[Finding] = field(default_factory=list)
    restoration_token: str | None = None
    # Extensions: a refusal, text for the system prompt, and whether `parent_token` was honoured.
    blocked: Blocked | None = None
    note: str | None = None
    inherited: bool = False
    # Extension: what became of the request's attachments.
    attachments: Attachments | None = None
    # Extensions: a parent's mapping is gone, and how long the new token lives.
    parent_lost: bool = False
    token_ttl_secs: int | None = None
    # Extension: by a glob for a tool's name, the entity types that are restored into its calls.
    tool_types: ToolTypes | None = None
    # Extension: the policy changes nothing, so the content may hold any value.
    observe_only: bool = False


class RestoreRequest(Struct, kw_only=True):
    trace_id: str = ""
    tenant: Tenant = Tenant()
    restoration_token: str
    # Extension: let the token live for this long from now, since its call is still under way.
    renew_secs: int | UnsetType = UNSET
    content: Raw


class RestoreReply(Struct):
    content: Raw
    restored: int = 0
    # Extension: text that looks like a placeholder and was left as it is.
    unresolved: int = 0
    # Extension: placeholders that were left in a link, because its host must not get their values.
    withheld: tuple[str, ...] | UnsetType = UNSET


class StreamOpen(Struct, kw_only=True):
    """The first line of a restore stream. It gets no answer."""

    trace_id: str = ""
    tenant: Tenant = Tenant()
    restoration_token: str


class StreamLine(Struct, omit_defaults=True):
    """Every later line: a delta (`channel` and `text`), a `close` or the `end`."""

    seq: int
    channel: str | None = None
    text: str | None = None
    format: str | None = None
    close: str | None = None
    end: bool = False
    # Extension: the tool whose input the channel carries, for policies that go by tool name.
    tool: str | None = None


class StreamReply(Struct):
    seq: int
    text: str = ""
    held: int = 0
    # Extension: as in RestoreReply, for the text of this reply.
    withheld: tuple[str, ...] | UnsetType = UNSET
