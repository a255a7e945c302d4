"""The way of one request through the gateway."""

from aiohttp import web

from .callers import Caller
from .delivery import Restoration, deliver
from .dialects import Call, Endpoint
from .documents import Document
from .errors import GatewayError
from .exchange import Destination, Exchange, Outbound, SanitizedRequest
from .reading import BodyReader
from .runtime import Runtime
from .sanitizing.plan import RESTORE_HEADER, plan_answer
from .state.chains import History
from .streams.restorer import clues_to
from .upstream.headers import request_headers, request_query


async def proxy(
    runtime: Runtime, request: web.BaseRequest, caller: Caller, call: Call, report: dict[str, object]
) -> web.StreamResponse:
    """Route, stream check, sanitize, cache, provider, capture, sanitize the answer, restore, check calls."""
    dialect, endpoint = call.dialect, call.endpoint
    document = await _read(runtime, request, endpoint)
    async with runtime.chains.history(caller, call, document) as history:
        model, destination = _route(runtime, caller, call, document, history)
        own_key = runtime.router.uses_own_key(caller, destination.provider)
        if "id" in call.parts and not history.provider and not own_key:
            # Under the gateway's key, the provider would show one caller's responses to another.
            raise GatewayError("not_found", "This API key made nothing with this id through the gateway.")
        streamed = dialect.is_streamed(call, request, document.fields)
        exchange = Exchange(
            str(report["trace_id"]), caller, dialect, endpoint, model, destination, streamed, report
        )
        report.update(route=destination.route, provider=destination.provider, stream=streamed)

        plan = plan_answer(
            runtime.config.pii_sanitizer, runtime.metrics, exchange, request.headers.get(RESTORE_HEADER, "")
        )
        if endpoint.body:
            sanitized = await runtime.sanitizing.sanitize_request(
                exchange, document, plan.restore, history.tokens
            )
        else:
            sanitized = SanitizedRequest(inherited=True)
            exchange.strays = runtime.sanitizing.strays.for_stored(exchange) if plan.restore else None
        document.forget()
        link = history.link_after(sanitized, destination.provider)
        await runtime.chains.record_turn(caller, history, link, sanitized)

    outbound = Outbound(
        request.method,
        dialect.provider_path(call, destination.model),
        request_query(request.query) if request.query_string else [],
        request_headers(request.headers, own_key)
        | runtime.router.relayed_headers(destination.provider, request.headers),
        sanitized.body,
        document.uploads,
        own_key,
    )
    uncacheable = sanitized.failed_open or history.continues or history.references.stores_answer
    slot = None if uncacheable else await runtime.cache.slot_for(exchange, outbound)
    answer, stop_renewing = None, None
    if sanitized.token and sanitized.token_seconds:
        stop_renewing = runtime.restoring.keep_alive(exchange, sanitized.token, sanitized.token_seconds)
    try:
        answer = await runtime.cache.get(exchange, slot) if slot else None
        fresh = answer is None
        answer = answer or await runtime.providers.call(exchange, outbound)
        if slot and fresh:
            await runtime.cache.keep(exchange, slot, answer)
        if answer.ok:
            await runtime.chains.record_answer(exchange, history, link, answer)
        capture = runtime.config.logging.payload_capture
        if capture.enabled and endpoint.body and not sanitized.failed_open:
            runtime.capture.watch(capture, runtime.config.capture_path, exchange, outbound, answer)

        restoration = None
        if plan.restore and link.token:
            clues = clues_to(sanitized.findings) if streamed and not history.tokens else None
            restoration = Restoration(link.token, clues)
        elif plan.restore and sanitized.token:
            runtime.restoring.count(exchange, "earlier turns may have used the same placeholders")
        # A stream can last for minutes, and needs at most the sanitized body, for its tool calls.
        del sanitized, outbound
        return await deliver(runtime, request, exchange, answer, plan.sanitize, restoration)
    finally:
        if stop_renewing:
            stop_renewing()
        if answer:
            answer.close()


async def _read(runtime: Runtime, request: web.BaseRequest, endpoint: Endpoint) -> Document:
    if endpoint.body is None:
        return Document()
    server, pii = runtime.config.server, runtime.config.pii_sanitizer
    if endpoint.body == "form" and pii.sanitizes_requests and not pii.allow_audio_uploads:
        raise GatewayError(
            "audio_upload_not_allowed",
            "Audio cannot be sanitized. To send it unsanitized, set pii_sanitizer.allow_audio_uploads.",
        )
    limit = (
        min(server.max_body_bytes, pii.max_body_bytes) if pii.sanitizes_requests else server.max_body_bytes
    )
    reader = BodyReader(request, limit, server.caller_timeout_secs)
    return await (reader.form() if endpoint.body == "form" else reader.json())


def _route(
    runtime: Runtime, caller: Caller, call: Call, document: Document, history: History
) -> tuple[str, Destination]:
    if call.endpoint.model and (model := call.dialect.model_of(call, document.fields)):
        return model, runtime.router.route(caller, call, model, history.provider)
    return "", runtime.router.route_without_model(caller, call, history.provider)
