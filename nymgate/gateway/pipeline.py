"""The way of one request through the gateway."""

from aiohttp import web

from . import passing
from .answering import Restoration, deliver
from .callers import Caller
from .documents import Document, value_of
from .endpoints import Endpoint
from .errors import GatewayError
from .exchange import Exchange, Outbound, Screened
from .reading import BodyReader
from .routing import Destination
from .runtime import Runtime
from .screening import RESTORE_HEADER
from .state.chains import History
from .streams.restorer import clues_to


async def proxy(
    runtime: Runtime,
    request: web.BaseRequest,
    caller: Caller,
    endpoint: Endpoint,
    stored_id: str | None,
    report: dict[str, object],
) -> web.StreamResponse:
    """Route, stream check, sanitize, cache, provider, capture, response sanitize, restore."""
    document = await _read(runtime, request, endpoint)
    history = await runtime.chains.history(caller, endpoint, stored_id, document)
    model, destination = _route(runtime, caller, endpoint, document, history)
    own_key = runtime.router.uses_own_key(caller, destination.provider)
    if stored_id and not history.parent and not own_key:
        # Under the gateway's key, the provider would show one caller's responses to another.
        raise GatewayError("not_found", "This API key made nothing with this id through the gateway.")
    streamed = _is_streamed(request, endpoint, document)
    exchange = Exchange(str(report["trace_id"]), caller, endpoint, model, destination, streamed, report)
    report.update(route=destination.route, provider=destination.provider, stream=streamed)

    leg = runtime.screening.plan(exchange, request.headers.get(RESTORE_HEADER, ""))
    if endpoint.body:
        screened = await runtime.screening.sanitize_request(exchange, document, leg.restore, history.token)
    else:
        screened = Screened(inherited=True)
    document.forget()
    link = history.link_after(screened, destination.provider)

    outbound = Outbound(
        request.method,
        request.path.rstrip("/"),
        passing.query(request.query) if request.query_string else [],
        passing.request_headers(request.headers, own_key),
        screened.body,
        document.uploads,
        own_key,
    )
    uncacheable = screened.raw or history.continues or history.stores_answer
    slot = None if uncacheable else await runtime.cache.slot_for(exchange, outbound)
    answer = await runtime.cache.get(exchange, slot) if slot else None
    fresh = answer is None
    answer = answer or await runtime.providers.call(exchange, outbound)
    try:
        if slot and fresh:
            await runtime.cache.keep(exchange, slot, answer)
        if answer.ok:
            await runtime.chains.record(caller, history, link, answer)
        capture = runtime.config.logging.payload_capture
        if capture.enabled and endpoint.body and not screened.raw:
            runtime.capture.watch(capture, runtime.config.capture_path, exchange, outbound, answer)

        restoration = None
        if leg.restore and link.token:
            clues = clues_to(screened.findings) if streamed and not history.token else None
            restoration = Restoration(link.token, clues)
        elif leg.restore and screened.token:
            runtime.screening.count_restore(exchange, "earlier turns may have used the same placeholders")
        # A stream can last for minutes, and need not keep the request in memory.
        del screened, outbound
        return await deliver(runtime, request, exchange, answer, leg.sanitize, restoration)
    finally:
        answer.close()


async def _read(runtime: Runtime, request: web.BaseRequest, endpoint: Endpoint) -> Document:
    if endpoint.body is None:
        return Document()
    server, pii = runtime.config.server, runtime.config.pii_sanitizer
    if endpoint.body == "form" and pii.screens_requests and not pii.allow_audio_uploads:
        raise GatewayError(
            "audio_upload_not_allowed",
            "Audio cannot be sanitized. To send it unscreened, set pii_sanitizer.allow_audio_uploads.",
        )
    limit = min(server.max_body_bytes, pii.max_body_bytes) if pii.screens_requests else server.max_body_bytes
    reader = BodyReader(request, limit, server.caller_timeout_secs)
    return await (reader.form() if endpoint.body == "form" else reader.json())


def _route(
    runtime: Runtime, caller: Caller, endpoint: Endpoint, document: Document, history: History
) -> tuple[str, Destination]:
    if endpoint.model and (model := value_of(document.fields, "model", str)):
        return model, runtime.router.route(caller, endpoint, model, history.provider)
    if endpoint.model == "required" or (
        endpoint.model and bytes(document.fields.get("model", b"null")) != b"null"
    ):
        raise GatewayError("invalid_request", "The request must name a model, as a string.", "model")
    return "", runtime.router.route_without_model(caller, endpoint, history.provider)


def _is_streamed(request: web.BaseRequest, endpoint: Endpoint, document: Document) -> bool:
    if endpoint.body is None:
        return any(value.lower() not in ("false", "0") for value in request.query.getall("stream", ()))
    # A lenient provider would stream on "true" or 1, past the stream check.
    stream = bytes(document.fields.get("stream", b"null"))
    if stream not in (b"true", b"false", b"null"):
        raise GatewayError("invalid_request", "stream must be true or false.", "stream")
    return stream == b"true"
