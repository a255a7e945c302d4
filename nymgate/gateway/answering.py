"""The response leg: sanitizes and restores an answer on its way to the caller."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from functools import partial

from aiohttp import web

from nymgate.contract.envelopes import StreamOpen
from nymgate.contract.errors import ViolationError
from nymgate.contract.stream_sender import StreamSender

from .delivery import Delivery
from .documents import LARGE_BYTES, give_way, parse_fields
from .errors import GatewayError
from .exchange import Answer, Exchange
from .runtime import Runtime
from .streams.relay import RestoringRelay
from .streams.restorer import StreamRestorer

TRACE_HEADER = "x-nymgate-trace-id"
# The second tells nginx not to collect the stream.
_STREAM_HEADERS = {"cache-control": "no-cache", "x-accel-buffering": "no"}


@dataclass(frozen=True, slots=True)
class Restoration:
    token: str
    clues: list[bytes] | None


async def deliver(
    runtime: Runtime,
    request: web.BaseRequest,
    exchange: Exchange,
    answer: Answer,
    sanitize: bool,
    restoration: Restoration | None,
) -> web.StreamResponse:
    answer.headers[TRACE_HEADER] = exchange.trace_id
    if answer.chunks is None:
        body = await _buffered_leg(runtime, exchange, answer, sanitize, restoration)
        if len(body) <= LARGE_BYTES:
            return web.Response(status=answer.status, headers=answer.headers, body=body)
        response = web.StreamResponse(status=answer.status, headers=answer.headers)
        response.content_length = len(body)
        await (await _start(runtime, request, response)).send(body)
        return response
    if sanitize:
        raise GatewayError(
            "provider_unavailable", "The provider streamed an answer that must be sanitized whole."
        )
    if answer.is_events:
        answer.headers = {"content-type": "text/event-stream", **answer.headers, **_STREAM_HEADERS}
    response = web.StreamResponse(status=answer.status, headers=answer.headers)
    delivery = await _start(runtime, request, response)
    # SDKs hang up at the last event, which is no failed request.
    exchange.report["status"] = answer.status
    try:
        with runtime.metrics.open_streams.track_inprogress():
            await _stream(runtime, exchange, answer.chunks, delivery, restoration)
    except GatewayError as error:
        runtime.metrics.refusals.labels(error.label).inc()
        exchange.report["code"] = error.label
        if answer.is_events:
            await delivery.write(error.event(exchange.endpoint.anthropic))
        else:
            delivery.cut()
    return response


async def _start(runtime: Runtime, request: web.BaseRequest, response: web.StreamResponse) -> Delivery:
    delivery = Delivery(request, response, runtime.config.server.caller_timeout_secs)
    await delivery.start()
    return delivery


async def _buffered_leg(
    runtime: Runtime, exchange: Exchange, answer: Answer, sanitize: bool, restoration: Restoration | None
) -> bytes:
    screening, body = runtime.screening, answer.body
    if not answer.ok or not (sanitize or restoration):
        return body
    if exchange.streamed:
        screening.count_restore(exchange, "the provider answered a streamed request without a stream")
        return body
    try:
        await give_way(len(body))
        parse_fields(body)
    except ViolationError:
        return body
    body = body.lstrip()
    await give_way(len(body))
    if sanitize:
        body = await screening.sanitize_response(exchange, body)
    return await screening.restore(exchange, restoration.token, body) if restoration else body


async def _stream(
    runtime: Runtime,
    exchange: Exchange,
    chunks: AsyncIterator[bytes],
    delivery: Delivery,
    restoration: Restoration | None,
) -> None:
    screening, dialect = runtime.screening, exchange.endpoint.events
    url = screening.config.restore_stream_url
    if not (restoration and dialect and url and screening.config.streaming == "restore"):
        if restoration:
            screening.count_restore(
                exchange, "the provider streamed an answer that was not asked for as a stream"
            )
        async for chunk in chunks:
            await delivery.send(chunk)
        return
    opening = StreamOpen(
        trace_id=exchange.trace_id, tenant=exchange.caller.tenant, restoration_token=restoration.token
    )
    restorer = StreamRestorer(
        StreamSender(opening),
        dialect,
        signs_thinking=runtime.providers.signs_thinking(exchange.destination.provider),
        clues=restoration.clues,
    )
    relay = RestoringRelay(
        restorer,
        delivery,
        open_stream=partial(screening.client.open_stream, url, exchange.trace_id),
        restore=partial(screening.call_restore, exchange, restoration.token),
        timeout=screening.config.timeout_ms / 1000,
    )
    try:
        await relay.run(chunks)
    finally:
        screening.count_restore(exchange, relay.failure if restorer.degraded else None)
