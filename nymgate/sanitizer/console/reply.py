"""What the page asks, and what it is told."""

import json
import re
from collections.abc import Callable, Iterable

import msgspec
from msgspec import Struct

from nymgate.contract.envelopes import Blocked, Tenant
from nymgate.contract.wire import decode
from nymgate.core.attachments.model import File
from nymgate.core.attachments.reader import Results
from nymgate.core.engine import Engine
from nymgate.core.policy.resolve import EffectivePolicy, Policy, Scope
from nymgate.core.policy.settings import Profile, Rule
from nymgate.core.preview.highlights import Found
from nymgate.core.preview.passages import Segment
from nymgate.core.preview.policy_view import PolicyView, audience, policy_view
from nymgate.core.preview.previewer import Preview
from nymgate.core.preview.source import Source
from nymgate.core.refusals import Refusal
from nymgate.core.scanning import Batch, Scanned

# The reply holds the text three times, and a browser must lay it out.
MAX_PASTE_BYTES = 8 * 1024 * 1024

_opens_like_json = re.compile(r"""[\s\ufeff]*+(?:\{\s*+["'“]|\[\s*+[{"])""").match


class Upload(Struct):
    name: str
    # In base64.
    data: str


class Question(Struct):
    text: str
    file: Upload | None = None
    tenant: Tenant = Tenant()
    model: str = ""
    route: str = ""
    provider: str | None = None

    def scope(self, source: Source) -> Scope:
        return source.completed(Scope(self.tenant, self.model, self.route, self.provider))


QUESTION = msgspec.json.Decoder(Question)


class NamedScope(Struct):
    kind: str
    name: str
    names: dict[str, tuple[str, ...]]


class PreviewReply(Struct):
    """Passages come cut into segments, so that the page needs no offsets: JavaScript counts them otherwise."""

    is_json: bool
    scopes: list[NamedScope]
    policy: PolicyView
    not_json: str | None = None
    blocked: Blocked | None = None
    note: str | None = None
    withheld_media: int = 0
    picture: bytes | None = None
    findings: list[Found] = []
    written: list[Segment] = []
    sent: list[Segment] = []
    returned: list[Segment] = []


def begin_preview(
    engine: Engine, body: bytes, done: Results
) -> tuple[list[Batch], Callable[[Iterable[Scanned]], bytes]]:
    """The batches that are to be scanned, and the function that turns their results into the reply."""
    question = decode(body, QUESTION)
    source = Source(File(question.file.data, name=question.file.name) if question.file else question.text)
    scope = question.scope(source)
    policy = engine.policy.resolve(scope)
    try:
        draft = engine.begin(source.content(), scope, done=done)
    except Refusal as refusal:
        blocked = refusal.blocked
        return [], lambda _: _reply(source, engine.policy, policy, blocked)
    return draft.scan.batches, lambda scanned: _reply(
        source, engine.policy, policy, Preview(source, policy, draft.finish(scanned))
    )


def _reply(source: Source, whole: Policy, policy: EffectivePolicy, outcome: Preview | Blocked) -> bytes:
    tables = [each.settings for each in whole.bases] + [each.settings for each in whole.rules]
    scopes = [
        NamedScope("Rule" if isinstance(table, Rule) else "Profile", table.name, names)
        for table in tables
        if isinstance(table, Rule | Profile) and (names := audience(table))
    ]
    reply = PreviewReply(source.is_json, scopes, policy_view(policy, whole.entity_types))
    if not source.is_json and _opens_like_json(source.text):
        reply.not_json = _why_not_json(source.text)
    if isinstance(outcome, Blocked):
        reply.blocked = outcome
    else:
        reply.findings, reply.written = outcome.findings(), outcome.written()
        reply.sent, reply.returned = outcome.sent(), outcome.returned()
        reply.withheld_media, reply.picture = (
            outcome.sanitized.attachments.withheld,
            outcome.sanitized.picture,
        )
        if outcome.sanitized.refusal:
            reply.blocked = outcome.sanitized.refusal.blocked
        else:
            reply.note = outcome.sanitized.notes[True]
    return msgspec.json.encode(reply)


def _why_not_json(text: str) -> str:
    if text.startswith("\ufeff"):
        return "It starts with a byte order mark."
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        return f"Line {error.lineno}, column {error.colno}: {error.msg}."
    except (ValueError, RecursionError):
        return "It is nested too deeply, or holds too long a number."
    return "It repeats a key, or holds something that JSON does not allow, such as NaN."
