"""The buffered calls to the sanitizer, and what each failure means."""

import logging
import ssl
from dataclasses import dataclass
from functools import partial

from aiohttp.abc import AbstractResolver
from msgspec import Raw

from nymgate.common.logs import log
from nymgate.contract.client import SanitizerClient
from nymgate.contract.envelopes import Direction, RestoreReply, RestoreRequest, SanitizeReply, SanitizeRequest
from nymgate.contract.errors import ContractError, ViolationError
from nymgate.contract.wire import TooDeepError

from .config.sanitizer import PiiSanitizer
from .documents import Document, Fields, encode, give_way, parse_fields, raw
from .errors import GatewayError
from .exchange import Exchange, Screened
from .metrics import Metrics

RESTORE_HEADER = "x-rolter-pii-restore"


@dataclass(frozen=True, slots=True)
class ResponseLeg:
    """What is to be done with the answer."""

    sanitize: bool
    restore: bool


class Screening:
    def __init__(self, config: PiiSanitizer, resolver: AbstractResolver | None, metrics: Metrics) -> None:
        self.config, self._metrics = config, metrics
        secure = any(url.scheme == "https" for url in config.urls.values())
        self.client = SanitizerClient(
            timeout=config.timeout_ms / 1000,
            max_retries=config.max_retries,
            headers=dict([config.auth.header()]) if config.auth else None,
            # Loading the system's CAs would stall live streams at each reload.
            make_tls=config.tls.context if secure else partial(ssl.SSLContext, ssl.PROTOCOL_TLS_CLIENT),
            resolver=resolver,
            stream_version=config.stream_http_version,
        )

    def plan(self, exchange: Exchange, restore_header: str) -> ResponseLeg:
        """Refuses a stream that the response leg cannot serve."""
        config, endpoint = self.config, exchange.endpoint
        if endpoint.answer != "text":
            return ResponseLeg(False, False)
        asked = restore_header.strip().lower() in ("1", "true", "yes")
        allowed = config.restoration == "trusted_downstream" or (config.restoration != "never" and asked)
        leg = ResponseLeg(config.screens_responses, allowed and config.screens_requests)
        if not exchange.streamed or not (leg.sanitize or leg.restore):
            return leg
        if config.streaming == "passthrough" or not (leg.sanitize or endpoint.events):
            return ResponseLeg(False, False)
        if config.streaming == "restore" and not leg.sanitize:
            return leg
        self._metrics.stream_rejections.inc()
        cause = "answers are sanitized whole" if leg.sanitize else 'pii_sanitizer.streaming is "reject"'
        raise GatewayError(
            "pii_streaming_unsupported", f"This request cannot be streamed, because {cause}.", "stream"
        )

    async def sanitize_request(
        self, exchange: Exchange, document: Document, reversible: bool, parent_token: str | None
    ) -> Screened:
        if not self.config.screens_requests:
            return Screened(_addressed(document.fields, document, exchange))
        content, alias = document.source, exchange.endpoint.input_field
        if alias:
            others = {name: value for name, value in document.fields.items() if name != alias}
            content = encode({**others, "input": document.fields.get(alias, [])})
        try:
            reply = await self._sanitize(exchange, "request", content, reversible, parent_token)
            if reply.blocked:
                exchange.report["rule"] = reply.blocked.rule
                raise GatewayError.from_blocked(reply.blocked)
            await give_way(len(reply.content))
            fields = parse_fields(reply.content)
        except TooDeepError:
            # The caller's content did this, so it is no outage.
            raise GatewayError("too_deep", "The request body is nested too deeply.") from None
        except ContractError as error:
            self._outage(exchange, error)
            return Screened(_addressed(document.fields, document, exchange), raw=True)
        if alias and (items := fields.pop("input", None)) and alias in document.fields:
            fields[alias] = items
        if reply.note and exchange.endpoint.add_note:
            await give_way(len(reply.content))
            exchange.endpoint.add_note(fields, reply.note)
        await give_way(len(reply.content))
        if counts := self._metrics.count_findings("request", reply.findings):
            exchange.report["findings"] = counts
        token = (reply.restoration_token or None) if reversible else None
        return Screened(_addressed(fields, document, exchange), token, reply.findings, reply.inherited)

    async def sanitize_response(self, exchange: Exchange, body: bytes) -> bytes:
        """A failure delivers the answer as it is, since it has been paid for."""
        try:
            if len(body) > self.config.max_body_bytes:
                raise ViolationError("the answer is larger than pii_sanitizer.max_body_bytes")
            reply = await self._sanitize(exchange, "response", body, False, None)
            if reply.blocked:
                raise ViolationError("the sanitizer refused the answer")
        except ContractError as error:
            self._metrics.sanitizer_errors.inc()
            _warn("response_unsanitized", exchange, str(error))
            return body
        if counts := self._metrics.count_findings("response", reply.findings):
            exchange.report["response_findings"] = counts
        return bytes(reply.content)

    async def restore(self, exchange: Exchange, token: str, body: bytes) -> bytes:
        """A failure delivers the placeholders."""
        try:
            reply = await self.call_restore(exchange, token, body)
        except ContractError as error:
            self.count_restore(exchange, str(error))
            return body
        self.count_restore(exchange, None)
        if 0 < reply.unresolved < 2**32:
            self._metrics.unresolved.inc(reply.unresolved)
            exchange.report["unresolved"] = reply.unresolved
        return bytes(reply.content)

    async def call_restore(self, exchange: Exchange, token: str, content: bytes) -> RestoreReply:
        assert self.config.restore_url
        request = RestoreRequest(
            trace_id=exchange.trace_id,
            tenant=exchange.caller.tenant,
            restoration_token=token,
            content=Raw(content),
        )
        with self._metrics.call_seconds["restore"].time():
            return await self.client.restore(self.config.restore_url, request)

    def count_restore(self, exchange: Exchange, failure: str | None) -> None:
        exchange.report["restored"] = failure is None
        if failure is None:
            self._metrics.restorations.inc()
        else:
            self._metrics.restore_errors.inc()
            _warn("restore_failed", exchange, failure)

    async def is_ready(self) -> bool:
        """Whether requests would be served now."""
        config = self.config
        if not config.screens_requests or config.failure_mode == "fail_open" or not config.url:
            return True
        return await self.client.is_ready(config.url.parent / "readyz")

    async def _sanitize(
        self,
        exchange: Exchange,
        direction: Direction,
        body: bytes,
        reversible: bool,
        parent_token: str | None,
    ) -> SanitizeReply:
        assert self.config.url
        request = SanitizeRequest(
            direction=direction,
            model=exchange.model,
            route=exchange.destination.route,
            trace_id=exchange.trace_id,
            tenant=exchange.caller.tenant,
            reversible=reversible,
            entities=self.config.entities,
            provider=exchange.destination.provider,
            parent_token=parent_token,
            content=Raw(body),
        )
        with self._metrics.call_seconds[direction].time():
            return await self.client.sanitize(self.config.url, request)

    def _outage(self, exchange: Exchange, error: ContractError) -> None:
        self._metrics.sanitizer_errors.inc()
        _warn("sanitizer_failed", exchange, str(error))
        if self.config.failure_mode == "fail_closed":
            self._metrics.blocks.inc()
            raise GatewayError(
                "pii_sanitizer_unavailable", f"The request was not sent, because sanitizing failed: {error}."
            )
        self._metrics.unsanitized.inc()
        exchange.report["unsanitized"] = True


def _addressed(fields: Fields, original: Document, exchange: Exchange) -> bytes:
    """Routing and the stream check have been done, so a sanitizer has no say in `model` or `stream`."""
    model = exchange.destination.model
    for name, value in (("model", raw(model) if model else None), ("stream", original.fields.get("stream"))):
        if value is None:
            fields.pop(name, None)
        else:
            fields[name] = value
    return encode(fields)


def _warn(event: str, exchange: Exchange, reason: str) -> None:
    log(logging.WARNING, event, trace_id=exchange.trace_id, reason=reason)
