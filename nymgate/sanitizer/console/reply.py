"""What the page asks, and what it is told."""

import msgspec
from msgspec import Struct

from nymgate.contract.envelopes import Blocked, Tenant
from nymgate.core.policy.resolve import EffectivePolicy, Policy, Scope
from nymgate.core.policy.settings import Profile, Rule
from nymgate.core.preview.marks import Found
from nymgate.core.preview.passages import Segment
from nymgate.core.preview.policy_view import PolicyView, audience, policy_view
from nymgate.core.preview.previewer import Preview
from nymgate.core.preview.source import Source

# The reply holds the text three times, and a browser must lay it out.
MAX_PASTE_BYTES = 8 * 1024 * 1024


class Question(Struct):
    text: str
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


class Reply(Struct):
    """Passages come cut into segments, so that the page needs no offsets: JavaScript counts them otherwise."""

    is_json: bool
    scopes: list[NamedScope]
    policy: PolicyView
    blocked: Blocked | None = None
    note: str | None = None
    withheld_media: int = 0
    findings: list[Found] = []
    written: list[Segment] = []
    sent: list[Segment] = []
    returned: list[Segment] = []


def console_reply(
    source: Source, whole: Policy, policy: EffectivePolicy, outcome: Preview | Blocked
) -> bytes:
    tables = [each.settings for each in whole.bases] + [each.settings for each in whole.rules]
    scopes = [
        NamedScope("Rule" if isinstance(table, Rule) else "Profile", table.name, names)
        for table in tables
        if isinstance(table, Rule | Profile) and (names := audience(table))
    ]
    answer = Reply(source.is_json, scopes, policy_view(policy, whole.entity_types))
    if isinstance(outcome, Blocked):
        answer.blocked = outcome
    else:
        answer.findings, answer.written = outcome.findings(), outcome.written()
        answer.sent, answer.returned = outcome.sent(), outcome.returned()
        answer.withheld_media = outcome.masked.withheld_media
        if outcome.masked.refusal:
            answer.blocked = outcome.masked.refusal.blocked
        else:
            answer.note = outcome.policy.notes[True]
    return msgspec.json.encode(answer)
