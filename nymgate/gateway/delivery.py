"""Restores an answer on its way to the caller."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import dataclass
from functools import partial
from typing import cast

from aiohttp import web
from aiohttp.http import StreamWriter
from msgspec.structs import asdict

from nymgate.contract.envelopes import StreamOpen
from nymgate.contract.stream_sender import StreamSender

from .documents import LARGE_BYTES, give_way
from .errors import GatewayError
from .exchange import Answer, Exchange
from .odd_json import made_odd_again, made_strict
from .runtime import Runtime
from .streams.calls import CallGuard
from .streams.relay import RestoringRelay
from .streams.restorer import StreamRestorer

TRACE_HEADER = "x-nymgate-trace-id"
ATTACHMENTS_HEADER = "x-nymgate-attachments"
UNSANITIZED_HEADER = "x-nymgate-unsanitized"
# The second tells nginx not to collect the stream.
_STREAM_HEADERS = {"cache-control": "no-cache", "x-accel-buffering": "no"}
_BUFFER_BYTES = 64 * 1024


@dataclass(frozen=True, slots=True)
class Restoration:
    token: str
    clues: list[bytes] | None


class _Writer:
    """Writes piece by piece. Raises ConnectionResetError once the caller is gone or has stopped reading."""

    def __init__(self, request: web.BaseRequest, response: web.StreamResponse, patience: float) -> None:
        self._request, self._response, self._patience = request, response, patience
        self._stream = cast(StreamWriter, request.writer)
        self.guard: CallGuard | None = None
        """With one, every piece must be a run of whole events."""

    async def start(self) -> None:
        await self._response.prepare(self._request)

    async def write(self, data: bytes) -> None:
        """Never waits, so any task may write, and pieces stay in order."""
        if data := self.guard.events(data) if self.guard else data:
            await self._stream.write(data, drain=False)

    async def keep_pace(self) -> None:
        """Wait while the caller is behind. For one task only."""
        transport = self._request.transport
        if transport and transport.get_write_buffer_size() > _BUFFER_BYTES:
            try:
                await asyncio.wait_for(self._stream.drain(), self._patience)
            except TimeoutError:
                transport.abort()
                raise ConnectionResetError from None

    async def send(self, data: bytes) -> None:
        data = self.guard.events(data) if self.guard else data
        for start in range(0, len(data), 4 * _BUFFER_BYTES):
            await self._stream.write(data[start : start + 4 * _BUFFER_BYTES], drain=False)
            await self.keep_pace()

    def cut(self) -> None:
        """End without the last chunk, which tells the caller that the answer is incomplete."""
        if transport := self._request.transport:
            transport.close()


async def deliver(
    runtime: Runtime,
    request: web.BaseRequest,
    exchange: Exchange,
    answer: Answer,
    restoration: Restoration | None,
) -> web.StreamResponse:
    answer.headers[TRACE_HEADER] = exchange.trace_id
    if exchange.attachments:
        counts = asdict(exchange.attachments).items()
        answer.headers[ATTACHMENTS_HEADER] = ", ".join(f"{fate}={count}" for fate, count in counts)
    calls = exchange.endpoint.calls
    guard = calls(exchange.strays) if calls and exchange.strays and answer.ok else None
    if answer.chunks is None:
        body = await _whole_answer(runtime, exchange, answer, restoration)
        if exchange.answer_is_raw:
            answer.headers[UNSANITIZED_HEADER] = "answer"
        if guard:
            body = guard.whole(body)
            runtime.restoring.count_stopped(exchange, guard.stopped.values())
        if len(body) <= LARGE_BYTES:
            return web.Response(status=answer.status, headers=answer.headers, body=body)
        response = web.StreamResponse(status=answer.status, headers=answer.headers)
        response.content_length = len(body)
        await (await _start(runtime, request, response)).send(body)
        return response
    if answer.is_events:
        answer.headers = {"content-type": "text/event-stream", **answer.headers, **_STREAM_HEADERS}
    response = web.StreamResponse(status=answer.status, headers=answer.headers)
    writer = await _start(runtime, request, response)
    writer.guard = guard
    # SDKs hang up at the last event, which is no failed request.
    exchange.report["status"] = answer.status
    try:
        with runtime.metrics.open_streams.track_inprogress():
            await _stream(runtime, exchange, answer.chunks, writer, restoration)
    except GatewayError as error:
        runtime.metrics.refusals.labels(error.counted_as).inc()
        exchange.report["code"] = error.counted_as
        if not answer.is_events:
            writer.cut()
        elif not (guard and guard.stopped):
            await writer.write(exchange.dialect.error_event(error))
    finally:
        if guard:
            runtime.restoring.count_stopped(exchange, guard.stopped.values())
    if guard and (stop := guard.error):
        writer.guard = None
        await writer.write(exchange.dialect.error_event(stop))
    return response


async def _start(runtime: Runtime, request: web.BaseRequest, response: web.StreamResponse) -> _Writer:
    writer = _Writer(request, response, runtime.config.server.caller_timeout_secs)
    await writer.start()
    return writer


async def _whole_answer(
    runtime: Runtime, exchange: Exchange, answer: Answer, restoration: Restoration | None
) -> bytes:
    restoring, body = runtime.restoring, answer.body
    if not (answer.ok and body and restoration):
        return body
    await give_way(len(body))
    if (strict := made_strict(body)) is None:
        restoring.count(exchange, "the answer is not JSON")
        return body
    await give_way(len(body))
    restored = await restoring.restore_answer(exchange, restoration.token, strict.lstrip())
    return restored if strict is body else made_odd_again(restored)


async def _stream(
    runtime: Runtime,
    exchange: Exchange,
    chunks: AsyncIterator[bytes],
    writer: _Writer,
    restoration: Restoration | None,
) -> None:
    restoring, config, reader = runtime.restoring, runtime.config.pii_sanitizer, exchange.endpoint.events
    if not (restoration and reader and config.streaming in ("restore", "sanitize")):
        if restoration:
            restoring.count(exchange, "the provider streamed an answer that was not asked for as a stream")
        async for chunk in chunks:
            await writer.send(chunk)
        return
    opening = StreamOpen(
        trace_id=exchange.trace_id, tenant=exchange.caller.tenant, restoration_token=restoration.token
    )
    restorer = StreamRestorer(
        StreamSender(opening),
        reader,
        signs_thinking=runtime.providers.signs_thinking(exchange.destination.provider),
        clues=restoration.clues,
    )
    if exchange.strays:
        exchange.strays.withheld = restorer.sender.withheld
        exchange.strays.restoring_failed = lambda: restorer.degraded
    relay = RestoringRelay(
        restorer,
        writer,
        open_stream=partial(restoring.open_stream, exchange),
        restore=partial(restoring.call, exchange, restoration.token),
        timeout=config.timeout_ms / 1000,
    )
    try:
        await relay.run(chunks)
    finally:
        failure = relay.failure if restorer.degraded else None
        restoring.count(exchange, failure or ("an event is not JSON" if restorer.skipped_events else None))
