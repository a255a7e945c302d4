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
        self._placeholders: defaultdict[str, set[str]] = defaultdict(set)
        self._most_at_once: Counter[str] = Counter()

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
            self._calls.count_answer_findings(self._exchange, self._findings())
        if cut:
            raise cut

    async def _sanitized(self) -> bytes:
        if self._stream.unreadable:
            self._fail(ViolationError("an event is not a JSON object"))
        for question in self._stream.questions():
            if not self._failed_open:
                try:
                    reply = await self._calls.call_for_answer(self._exchange, encode(question.answer))
                    question.accept(decode(reply.content, DECODER))
                except ContractError as error:
                    self._fail(error)
                else:
                    self._note(reply.findings)
                    continue
            question.accept(question.answer)
        return self._stream.ready()

    def _fail(self, error: ContractError) -> None:
        if not self._failed_open:
            self._calls.answer_not_sanitized(self._exchange, str(error))
            self._failed_open = True

    def _note(self, findings: list[Finding]) -> None:
        for finding in findings:
            self._placeholders[finding.entity_type].update(finding.placeholders)
            self._most_at_once |= {finding.entity_type: finding.count}

    def _findings(self) -> list[Finding]:
        """Windows overlap, so their counts cannot be added up. Distinct placeholders can."""
        return [
            Finding(name, len(placeholders) or self._most_at_once[name])
            for name, placeholders in self._placeholders.items()
        ]
