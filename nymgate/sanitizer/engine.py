"""What a worker process does: whole requests, from the bytes of an envelope to the bytes of its reply."""

import pickle
import re

import msgspec

from nymgate.common.config import nearest
from nymgate.contract.envelopes import (
    Direction,
    RestoreReply,
    RestoreRequest,
    SanitizeReply,
    SanitizeRequest,
    Tenant,
)
from nymgate.contract.wire import TooDeepError, decode
from nymgate.core import refusals
from nymgate.core.document.content import read_content
from nymgate.core.placeholders.mapping import Mapping
from nymgate.core.policy.resolve import EffectivePolicy, Scope
from nymgate.core.refusals import Refusal
from nymgate.core.restore.content import restore_content
from nymgate.core.restore.restorer import Restorer
from nymgate.core.sanitize import Masked, mask
from nymgate.core.scanning import Scanner, TooMuchForOne
from nymgate.core.setup import Setup

from .console.work import ConsoleWork
from .replies import Answer, opens_as_answer, refused, unknown_token
from .sharing import Share, joined
from .storage.state import State


class Envelope(SanitizeRequest, kw_only=True):
    """Only `content` is needed, so that a line of curl is enough."""

    direction: Direction = "request"
    model: str = ""
    route: str = ""
    trace_id: str = ""
    tenant: Tenant = Tenant()
    reversible: bool = True

    @property
    def scope(self) -> Scope:
        return Scope(self.tenant, self.model, self.route, self.provider, self.entities)

    def refuse(self, refusal: Refusal) -> Answer:
        answer = refused(refusal, is_answer=self.direction == "response")
        answer.trace_id = self.trace_id
        return answer


ENVELOPE = msgspec.json.Decoder(Envelope)
_RESTORE = msgspec.json.Decoder(RestoreRequest)
_ANY = msgspec.json.Decoder()
_is_type_name = re.compile(r"[A-Za-z][A-Za-z_]{0,63}").fullmatch
_encode = msgspec.json.encode


class Engine:
    def __init__(self, setup: Setup, state: State) -> None:
        self.setup = setup
        self.state = state
        self.console = ConsoleWork(setup, state.keys)
        self._scanner = Scanner(setup.detector, state.spans)

    def sanitize(self, body: bytes, scanned: list[bytes] | None = None) -> Answer | Share:
        """Each batch of a Share goes to `scan`, and `scanned` holds the results."""
        try:
            envelope = decode(body, ENVELOPE)
        except TooDeepError:
            return refused(refusals.too_deep(), is_answer=opens_as_answer(body))
        try:
            return self._sanitize(envelope, scanned)
        except Refusal as refusal:
            return envelope.refuse(refusal)
        except TooMuchForOne as work:
            fingerprint = self._scanner.fingerprint(self.setup.policy.resolve(envelope.scope))
            return Share([pickle.dumps((envelope.scope, fingerprint, batch)) for batch in work.batches])

    def scan(self, batch: bytes) -> tuple[bytes, int]:
        scope, fingerprint, pieces = pickle.loads(batch)
        policy = self.setup.policy.resolve(scope)
        # After a reload, what the new policy finds must not be cached under the old one's ids.
        scanned = (
            self._scanner.scan(pieces, policy) if fingerprint == self._scanner.fingerprint(policy) else {}
        )
        return pickle.dumps(scanned), self._scanner.take_counts()[0]

    def restore(self, body: bytes) -> Answer:
        request = decode(body, _RESTORE)
        restorer = Restorer(
            self.mapping(request.restoration_token, request.tenant), self.setup.policy.label_shapes
        )
        try:
            content = restore_content(decode(request.content, _ANY), restorer)
        except RecursionError:
            raise TooDeepError("the JSON is nested too deeply") from None
        reply = RestoreReply(msgspec.Raw(_encode(content)), restorer.restored, restorer.unresolved)
        return Answer(
            _encode(reply),
            trace_id=request.trace_id,
            restored=restorer.restored,
            unresolved=restorer.unresolved,
        )

    def mapping(self, token: str, tenant: Tenant) -> Mapping:
        mapping = self.state.vault.redeem(token, tenant)
        if mapping is None:
            raise unknown_token()
        return mapping

    def check(self) -> None:
        self.state.vault.check()

    def sweep(self) -> None:
        self.state.vault.sweep()
        self.state.spans.sweep()

    def _policy_for(self, scope: Scope) -> EffectivePolicy:
        policy = self.setup.policy
        for name in scope.entities:
            if name not in policy.entity_types:
                shown = f'"{name}"' if _is_type_name(name) else "named"
                raise refusals.unknown_entity_type(shown, nearest(name[:64], policy.entity_types))
        return policy.resolve(scope)

    def _sanitize(self, envelope: Envelope, results: list[bytes] | None) -> Answer:
        if envelope.truncated:
            raise refusals.truncated()
        tenant, is_answer = envelope.tenant, envelope.direction == "response"
        policy = self._policy_for(envelope.scope)
        parent = self.state.vault.redeem(envelope.parent_token, tenant) if envelope.parent_token else None
        scanned = joined(results)
        masked = mask(
            read_content(envelope.content),
            policy,
            lambda texts: self._scanner.spans(texts, policy, tenant, scanned),
            key=self.state.keys.placeholders,
            tenant=tenant,
            is_answer=is_answer,
            parent=parent,
        )
        if masked.refusal:
            raise masked.refusal
        reply = SanitizeReply(
            msgspec.Raw(_encode(masked.content)), masked.findings, inherited=parent is not None
        )
        if not is_answer:
            reply.note = policy.notes[envelope.reversible]
            reply.restoration_token = self._deposit(masked, tenant) if envelope.reversible else None
        new, cached = self._scanner.take_counts()
        return Answer(
            _encode(reply),
            trace_id=envelope.trace_id,
            findings=[
                (each.entity_type, each.mode or "", each.rule or "", each.count) for each in masked.findings
            ],
            withheld_media=masked.withheld_media,
            scanned_characters=new,
            cached_characters=cached,
        )

    def _deposit(self, masked: Masked, tenant: Tenant) -> str | None:
        if not masked.mapping.entries:
            return None
        settings = self.setup.settings
        ttl = settings.stateful_token_ttl_secs if masked.provider_keeps_history else settings.token_ttl_secs
        return self.state.vault.deposit(masked.mapping, tenant, ttl)
