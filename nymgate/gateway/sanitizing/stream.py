"""The /sanitize calls that hide a streamed answer's own values as it flows."""

from collections import Counter, defaultdict
from collections.abc import AsyncIterator

from nymgate.contract.envelopes import Finding
from nymgate.contract.errors import ContractError, ViolationError
from nymgate.contract.wire import decode
from nymgate.gateway.documents import encode
from nymgate.gateway.errors import GatewayError
from nymgate.gateway.exchange import Exchange
from nymgate.gateway.odd_json import DECODER
from nymgate.gateway.streams.sanitizer import StreamSanitizer

from .sanitize import SanitizeCalls


class StreamCalls:
    """One stream. The provider is not read during a call, so under load each call covers more text."""

    def __init__(self, calls: SanitizeCalls, exchange: Exchange, stream: StreamSanitizer) -> None:
        self._calls, self._exchange, self._stream = calls, exchange, stream
        self._failed_open = False
        # By type and mode.
        self._counts: Counter[tuple[str, str | None]] = Counter()
        self._placeholders: defaultdict[str, set[str]] = defaultdict(set)

    async def run(self, events: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        """A provider's failure is raised only after the text that came before it."""
        cut = None
        try:
            while True:
                try:
                    run = await anext(events, None)
                except GatewayError as error:
                    run, cut = None, error
                if run is None:
                    self._stream.finish()
                else:
                    self._stream.feed(run)
                if ready := await self._sanitized():
                    yield ready
                if run is None:
                    break
        finally:
            findings = [
                Finding(name, count, mode=mode) for (name, mode), count in self._counts.items() if count
            ]
            self._calls.count_answer_findings(self._exchange, findings)
        if cut:
            raise cut

    async def _sanitized(self) -> bytes:
        if self._stream.unreadable:
            self._fail(ViolationError("an event is not a JSON object"))
        for question in self._stream.questions():
            if not self._failed_open:
                try:
                    body = encode(question.answer)
                    reply = await self._calls.call_for_answer(self._exchange, body, question.new_text)
                    question.accept(decode(reply.content, DECODER))
                except ContractError as error:
                    self._fail(error)
                else:
                    self._note(reply.findings, is_all_new=question.new_text is None)
                    continue
            question.accept(question.answer)
        return self._stream.ready()

    def _fail(self, error: ContractError) -> None:
        if not self._failed_open:
            self._calls.answer_not_sanitized(self._exchange, str(error))
            self._failed_open = True

    def _note(self, findings: list[Finding], *, is_all_new: bool) -> None:
        for finding in findings:
            kind, seen = (finding.entity_type, finding.mode), self._placeholders[finding.entity_type]
            if finding.new is not None:
                self._counts[kind] += finding.new
            elif is_all_new and finding.mode:
                self._counts[kind] += finding.count
            else:
                # Another sanitizer counts the overlap of windows too. Its placeholders tell values apart.
                seen.update(finding.placeholders)
                self._counts[kind] = max(self._counts[kind], len(seen), finding.count)
