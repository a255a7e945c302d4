"""What a worker process does: whole requests, from the bytes of an envelope to the bytes of its reply."""

from collections.abc import Iterable
from functools import partial

import msgspec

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
from nymgate.core.engine import Draft, Engine
from nymgate.core.placeholders.mapping import Entry, Mapping
from nymgate.core.policy.resolve import Scope
from nymgate.core.policy.tools import restored_tool_types
from nymgate.core.refusals import Refusal
from nymgate.core.restore.content import restore_content
from nymgate.core.sanitized import Sanitized
from nymgate.core.scanning import Batch, Scanned
from nymgate.core.setup import Setup
from nymgate.sanitizer.activity import rows
from nymgate.sanitizer.activity.model_names import ModelNames
from nymgate.sanitizer.activity.new_text import count_new
from nymgate.sanitizer.config import ServiceSettings
from nymgate.sanitizer.console.activity import activity_reply
from nymgate.sanitizer.console.reply import begin_preview
from nymgate.sanitizer.peers.analyzer import begin_analysis
from nymgate.sanitizer.peers.anonymizer import anonymize, deanonymize
from nymgate.sanitizer.peers.pystino import begin_detection
from nymgate.sanitizer.replies import Reply, opens_as_answer, refused, unknown_token
from nymgate.sanitizer.storage.state import State
from nymgate.sanitizer.storage.vault import Lineage

from .process import Pause
from .reading import Done, Errand, Round, run_errand
from .runner import Errands, finish_or_pause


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

    @property
    def is_answer(self) -> bool:
        return self.direction == "response"


_ENVELOPE = msgspec.json.Decoder(Envelope)
_RESTORE = msgspec.json.Decoder(RestoreRequest)
_ANY = msgspec.json.Decoder()
_encode = msgspec.json.encode
_SHOWN_PLACEHOLDERS = 5
_SAMPLE = "Ms Ann Marie Lee, ann@example.org, +44 20 7946 0000, passport no. 533380006. Ask Ann, or Mr Lee."

Outcome = Reply | Errands | Pause[Batch, Scanned, Reply | Errands]


class Jobs:
    def __init__(self, setup: Setup[ServiceSettings], state: State) -> None:
        self.setup, self.state = setup, state
        self.engine = Engine(setup.detector, setup.policy, state.keys, state.spans, state.memory)
        # It stores nothing, and reads nothing either, so that its speed tells nobody what a tenant has sent.
        self._console_engine = Engine(setup.detector, setup.policy, state.keys)
        self._model_names = ModelNames(self._console_engine)

    def warm_up(self) -> None:
        """Builds what detectors make on first use, so that workers share it. Another NER engine may start threads."""
        if isinstance(self.setup.settings.ner, str):
            self._console_engine.begin(_SAMPLE, Scope()).finish()

    def sanitize(self, body: bytes, done: Done | None = None) -> Outcome:
        reading = Round(Jobs.read, done, self.setup.settings.attachment_timeout_ms)
        return reading.attempt(self._sanitize, body, reading)

    def read(self, errand: Errand) -> bytes:
        return run_errand(self.engine, errand)

    def _sanitize(self, body: bytes, reading: Round) -> Outcome:
        try:
            envelope = decode(body, _ENVELOPE)
        except TooDeepError:
            return refused(refusals.too_deep(), is_answer=opens_as_answer(body))
        if envelope.truncated:
            return self._refuse(envelope, refusals.truncated())
        tokens = [envelope.parent_token, *envelope.other_parent_tokens] if envelope.parent_token else []
        lineage = self.state.vault.trace(tokens, envelope.tenant) if tokens else None
        parent = lineage.copy_of_mapping() if lineage else None
        try:
            content = read_content(envelope.content)
            draft = self.engine.begin(
                content, envelope.scope, is_answer=envelope.is_answer, parent=parent, done=reading.results
            )
        except Refusal as refusal:
            return self._refuse(envelope, refusal)

        def finish(scanned: Iterable[Scanned]) -> Reply:
            sanitized = draft.finish(
                scanned, restore_altered=envelope.restore_altered, for_embedding=envelope.for_embedding
            )
            return self._reply(envelope, draft, sanitized, lineage)

        return finish_or_pause(draft.scan.batches, Jobs.scan, partial(reading.attempt, finish))

    def scan(self, batch: Batch) -> Scanned:
        return self.engine.scanner.scan(batch)

    def preview(self, body: bytes, done: Done | None = None) -> Outcome:
        reading = Round(Jobs.read_for_preview, done, self.setup.settings.attachment_timeout_ms)
        return reading.attempt(self._preview, body, reading)

    def _preview(self, body: bytes, reading: Round) -> Outcome:
        batches, finish = begin_preview(self._console_engine, body, reading.results)
        reply = partial(reading.attempt, lambda scanned: Reply(finish(scanned)))
        return finish_or_pause(batches, Jobs.scan_for_preview, reply)

    def read_for_preview(self, errand: Errand) -> bytes:
        return run_errand(self._console_engine, errand)

    def scan_for_preview(self, batch: Batch) -> Scanned:
        return self._console_engine.scanner.scan(batch)

    def analyze(self, body: bytes) -> Reply | Pause[Batch, Scanned, Reply]:
        batches, finish = begin_analysis(self.engine, body)
        return finish_or_pause(batches, Jobs.scan, finish)

    def detect(self, body: bytes) -> Reply | Pause[Batch, Scanned, Reply]:
        batches, finish = begin_detection(self.engine, body)
        return finish_or_pause(batches, Jobs.scan, finish)

    def anonymize(self, body: bytes) -> Reply:
        return Reply(anonymize(body))

    def deanonymize(self, body: bytes) -> Reply:
        return Reply(deanonymize(body))

    def restore(self, body: bytes) -> Reply:
        request = decode(body, _RESTORE)
        if request.renew_secs:
            longest = max(self._token_ttl(stateful=True), self._token_ttl(stateful=False))
            self.state.vault.renew(
                request.restoration_token, request.tenant, min(max(request.renew_secs, 1), longest)
            )
        restorer = self.engine.restorer(self.mapping(request.restoration_token, request.tenant))
        try:
            content = restore_content(decode(request.content, _ANY), restorer)
        except RecursionError:
            raise TooDeepError("the JSON is nested too deeply") from None
        self.remember(restorer.take_newly_restored(), request.tenant)
        message = RestoreReply(msgspec.Raw(_encode(content)), restorer.restored, restorer.unresolved)
        message.withheld = restorer.take_withheld() or msgspec.UNSET
        return Reply(
            _encode(message),
            trace_id=request.trace_id,
            tenant=request.tenant,
            restored=restorer.restored,
            unresolved=restorer.unresolved,
        )

    def mapping(self, token: str, tenant: Tenant) -> Mapping:
        mapping = self.state.vault.redeem(token, tenant)
        if mapping is None:
            raise unknown_token()
        return mapping

    def remember(self, restored: list[Entry], tenant: Tenant) -> None:
        self.engine.remember(restored, tenant)

    def write_activity(self, batch: rows.Batch) -> None:
        self.state.activity.write(batch)

    def activity(self, body: bytes) -> bytes:
        return activity_reply(self.state.activity, body)

    def check(self) -> None:
        self.state.check()

    def sweep(self) -> None:
        self.state.sweep()

    def _refuse(self, envelope: Envelope, refusal: Refusal) -> Reply:
        reply = refused(refusal, is_answer=envelope.is_answer)
        reply.model = self._model_names.recorded(envelope.scope)
        return reply

    def _reply(
        self, envelope: Envelope, draft: Draft, sanitized: Sanitized, lineage: Lineage | None
    ) -> Reply:
        if sanitized.refusal:
            return self._refuse(envelope, sanitized.refusal)
        findings, observing = sanitized.findings, draft.policy.base.settings.observe_only
        if envelope.new_text is not None:
            new = count_new(sanitized, envelope.new_text)
            for finding in findings:
                finding.new = new[finding.entity_type]
        content = envelope.content if observing else msgspec.Raw(_encode(sanitized.content))
        message = SanitizeReply(content, findings, inherited=lineage is not None, observe_only=observing)
        message.attachments = sanitized.attachments or None
        message.parent_lost = bool(envelope.parent_token) and lineage is None
        if not envelope.is_answer:
            message.note = sanitized.notes[envelope.reversible]
            message.tool_types = restored_tool_types(draft.policy) if envelope.reversible else None
            if envelope.reversible and sanitized.mapping.entries:
                ttl = message.token_ttl_secs = self._token_ttl(stateful=sanitized.provider_keeps_history)
                message.restoration_token = self.state.vault.deposit(
                    sanitized.mapping, envelope.tenant, ttl, lineage
                )
        return Reply(
            _encode(message),
            leg="answer" if envelope.is_answer else "request",
            model=self._model_names.recorded(envelope.scope),
            findings=[
                (
                    each.entity_type,
                    each.mode or "",
                    each.rule or "",
                    each.count if each.new is None else each.new,
                    each.placeholders[:_SHOWN_PLACEHOLDERS],
                )
                for each in findings
                if each.new != 0
            ],
            observe_only=observing,
            converted_media=sanitized.attachments.converted,
            redacted_media=sanitized.attachments.redacted,
            withheld_media=sanitized.attachments.withheld,
            scanned_characters=draft.scan.new_characters,
            cached_characters=draft.scan.cached_characters,
        )

    def _token_ttl(self, *, stateful: bool) -> int:
        settings = self.setup.settings
        return settings.stateful_token_ttl_secs if stateful else settings.token_ttl_secs
