"""The /sanitize calls for a request and for its answer."""

from collections.abc import Sequence

from msgspec import Raw

from nymgate.contract.client import SanitizerClient
from nymgate.contract.envelopes import Direction, Finding, SanitizeReply, SanitizeRequest
from nymgate.contract.errors import ContractError, OverloadedError, ViolationError
from nymgate.contract.wire import TooDeepError
from nymgate.gateway.config.sanitizer import PiiSanitizer
from nymgate.gateway.documents import Document, Fields, encode, give_way, parse_fields
from nymgate.gateway.errors import GatewayError, chain_lost
from nymgate.gateway.exchange import Exchange, SanitizedRequest
from nymgate.gateway.metrics import Metrics

from .tool_calls import StrayFinders


class SanitizeCalls:
    def __init__(self, config: PiiSanitizer, client: SanitizerClient, metrics: Metrics) -> None:
        self._config, self._client, self._metrics = config, client, metrics
        self.strays = StrayFinders(config)

    async def sanitize_request(
        self, exchange: Exchange, document: Document, reversible: bool, parent_tokens: Sequence[str]
    ) -> SanitizedRequest:
        if not self._config.sanitizes_requests:
            return SanitizedRequest(_addressed(document.fields, document, exchange))
        content, alias = document.source, exchange.endpoint.input_field
        if alias:
            others = {name: value for name, value in document.fields.items() if name != alias}
            content = encode({**others, "input": document.fields.get(alias, [])})
        try:
            reply = await self._sanitize(exchange, "request", content, reversible, parent_tokens)
            if reply.blocked:
                exchange.report["rule"] = reply.blocked.rule
                raise GatewayError.from_blocked(reply.blocked)
            if reply.parent_lost:
                raise chain_lost()
            await give_way(len(reply.content))
            fields = parse_fields(reply.content)
        except TooDeepError:
            # The caller's content did this, so it is no outage.
            raise GatewayError("too_deep", "The request body is nested too deeply.") from None
        except OverloadedError:
            # Under fail_open too: another tenant's load must not send this one's data out.
            raise GatewayError(
                "pii_sanitizer_overloaded",
                "The request was not sent, because the sanitizer is busy. Try again.",
            ) from None
        except ContractError as error:
            self._outage(exchange, error)
            return SanitizedRequest(_addressed(document.fields, document, exchange), failed_open=True)
        if alias and (items := fields.pop("input", None)) and alias in document.fields:
            fields[alias] = items
        if reply.note and exchange.endpoint.add_note:
            await give_way(len(reply.content))
            exchange.endpoint.add_note(fields, reply.note, exchange.destination.has_own_system_prompt)
        await give_way(len(reply.content))
        exchange.report.update(self._metrics.count_findings("request", reply.findings))
        if reply.observe_only:
            exchange.report["observe_only"] = True
        if reply.attachments:
            exchange.attachments = exchange.report["attachments"] = reply.attachments
        token = (reply.restoration_token or None) if reversible else None
        body = _addressed(fields, document, exchange)
        if reversible:
            exchange.strays = self.strays.after(reply, exchange, content)
        return SanitizedRequest(
            body,
            token,
            reply.findings,
            reply.token_ttl_secs,
            reply.inherited,
            observed=_leaves_values(reply),
        )

    async def sanitize_answer(self, exchange: Exchange, body: bytes) -> bytes:
        try:
            reply = await self.call_for_answer(exchange, body)
        except ContractError as error:
            self.answer_not_sanitized(exchange, str(error))
            return body
        self.count_answer_findings(exchange, reply.findings)
        return bytes(reply.content)

    async def call_for_answer(
        self, exchange: Exchange, body: bytes, new_text: tuple[tuple[int, int], ...] | None = None
    ) -> SanitizeReply:
        """One call for an answer, or for a part of a streamed one. Raises ContractError."""
        if len(body) > self._config.max_body_bytes:
            raise ViolationError("the answer is larger than pii_sanitizer.max_body_bytes")
        reply = await self._sanitize(exchange, "response", body, False, (), new_text)
        if reply.blocked:
            raise ViolationError("the sanitizer refused the answer")
        exchange.answer_had_findings |= bool(reply.findings)
        exchange.answer_is_raw |= _leaves_values(reply)
        if exchange.strays:
            exchange.strays.kept.update(each for finding in reply.findings for each in finding.placeholders)
        return reply

    def count_answer_findings(self, exchange: Exchange, findings: Sequence[Finding]) -> None:
        exchange.report.update(self._metrics.count_findings("response", findings))

    def answer_not_sanitized(self, exchange: Exchange, reason: str) -> None:
        """By the contract, a buffered answer is still delivered, since it has been paid for. A stream may end."""
        self._metrics.sanitizer_errors.inc()
        if exchange.streamed and self._config.failure_mode == "fail_closed":
            self._metrics.blocks.inc()
            exchange.warn("sanitizer_failed", reason)
            raise GatewayError(
                "pii_sanitizer_unavailable",
                f"The answer was stopped, because sanitizing it failed: {reason}.",
            )
        exchange.answer_is_raw = True
        exchange.warn("response_unsanitized", reason)

    async def is_ready(self) -> bool:
        """Whether requests would be served now."""
        config = self._config
        if not config.sanitizes_requests or config.failure_mode == "fail_open" or not config.url:
            return True
        return await self._client.is_ready(config.url.parent / "readyz")

    async def _sanitize(
        self,
        exchange: Exchange,
        direction: Direction,
        body: bytes,
        reversible: bool,
        parent_tokens: Sequence[str],
        new_text: tuple[tuple[int, int], ...] | None = None,
    ) -> SanitizeReply:
        assert self._config.url
        request = SanitizeRequest(
            direction=direction,
            model=exchange.model,
            route=exchange.destination.route,
            trace_id=exchange.trace_id,
            tenant=exchange.caller.tenant,
            reversible=reversible,
            entities=self._config.entities,
            provider=exchange.destination.provider,
            parent_token=parent_tokens[0] if parent_tokens else None,
            other_parent_tokens=tuple(parent_tokens[1:]),
            restore_altered=reversible,
            for_embedding=exchange.endpoint.embeds,
            new_text=new_text,
            content=Raw(body),
        )
        with self._metrics.call_seconds[direction].time():
            return await self._client.sanitize(self._config.url, request)

    def _outage(self, exchange: Exchange, error: ContractError) -> None:
        self._metrics.sanitizer_errors.inc()
        exchange.warn("sanitizer_failed", str(error))
        if self._config.failure_mode == "fail_closed":
            self._metrics.blocks.inc()
            raise GatewayError(
                "pii_sanitizer_unavailable", f"The request was not sent, because sanitizing failed: {error}."
            )
        self._metrics.unsanitized.inc()
        exchange.report["unsanitized"] = True


def _leaves_values(reply: SanitizeReply) -> bool:
    return reply.observe_only or any(finding.mode == "observe" for finding in reply.findings)


def _addressed(fields: Fields, original: Document, exchange: Exchange) -> bytes:
    exchange.dialect.address_body(fields, original.fields, exchange.destination.model)
    return encode(fields)
