"""The way of one request through the gateway."""

from functools import partial

from aiohttp import web

from .attempts import Attempt, first_answer
from .callers import Caller
from .delivery import Restoration, deliver
from .dialects import Call, Endpoint
from .documents import Document
from .errors import GatewayError
from .exchange import Destination, Exchange, Outbound, SanitizedRequest
from .reading import BodyReader
from .runtime import Runtime
from .sanitizing.answer import sanitize_answer
from .sanitizing.plan import RESTORE_HEADER, plan_answer
from .state.chains import History
from .streams.restorer import clues_to
from .upstream.headers import request_headers, request_query


async def proxy(
    runtime: Runtime, request: web.BaseRequest, caller: Caller, call: Call, report: dict[str, object]
) -> web.StreamResponse:
    """Route, stream check, sanitize, cache, provider, sanitize the answer, cache it, capture, restore, check calls."""
    document = await _read(runtime, request, call.endpoint)
    async with runtime.chains.history(caller, call, document) as history:
        model, (destination, *others) = _route(runtime, caller, call, document, history)
        prepare = partial(_prepare, runtime, request, caller, call, document, history, model, report)
        attempt = await prepare(destination)
        await runtime.chains.record_turn(caller, history, attempt.link, attempt.sanitized)
    if history.continues:
        # Only the provider that holds a conversation can continue it.
        others = []
    if not others:
        document.forget()
    attempt, answer = await first_answer(runtime, attempt, others, prepare)
    document.forget()
    exchange, plan, sanitized, link = attempt.exchange, attempt.plan, attempt.sanitized, attempt.link
    stop_renewing = attempt.stop_renewing
    try:
        if answer.ok:
            await runtime.chains.record_answer(exchange, history, link, answer)
        if plan.sanitize:
            signs_thinking = runtime.providers.signs_thinking(exchange.destination.provider)
            await sanitize_answer(runtime.sanitizing, exchange, answer, signs_thinking=signs_thinking)
        if attempt.empty_slot:
            await runtime.cache.keep(exchange, attempt.empty_slot, answer)
        capture = runtime.config.logging.payload_capture
        if capture.enabled and call.endpoint.body and not link.has_raw_values:
            runtime.capture.watch(capture, runtime.config.capture_path, exchange, attempt.outbound, answer)

        restoration = None
        if plan.restore and link.token:
            clues = clues_to(sanitized.findings) if exchange.streamed and not history.tokens else None
            restoration = Restoration(link.token, clues)
        elif plan.restore and sanitized.token:
            runtime.restoring.count(exchange, "earlier turns may have used the same placeholders")
        # A stream can last for minutes, and needs at most the sanitized body, for its tool calls.
        del sanitized, attempt
        return await deliver(runtime, request, exchange, answer, restoration)
    finally:
        if stop_renewing:
            stop_renewing()
        answer.close()


async def _prepare(
    runtime: Runtime,
    request: web.BaseRequest,
    caller: Caller,
    call: Call,
    document: Document,
    history: History,
    model: str,
    report: dict[str, object],
    destination: Destination,
) -> Attempt:
    dialect, endpoint = call.dialect, call.endpoint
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
    is_cacheable = not (sanitized.is_raw or history.continues or history.references.stores_answer)
    link = history.link_after(sanitized, destination.provider)
    return Attempt(exchange, plan, sanitized, link, outbound, is_cacheable)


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
) -> tuple[str, list[Destination]]:
    if call.endpoint.model and (model := call.dialect.model_of(call, document.fields)):
        return model, runtime.router.route(caller, call, model, history.provider)
    return "", [runtime.router.route_without_model(caller, call, history.provider)]
