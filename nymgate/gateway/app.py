"""The front door: operations endpoints, access checks, errors, and each request's log line."""

import asyncio
import logging
import os
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import cast

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from nymgate.common.access import is_foreign
from nymgate.common.logs import log, loggable_id

from .delivery import TRACE_HEADER
from .dialects import dialect_of, find_call
from .documents import encode
from .errors import GatewayError
from .pipeline import proxy
from .runtime import Runtime

# As nginx logs a caller that left.
_CALLER_LEFT = 499


class App:
    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        runtime = self.runtime
        runtime.open_requests += 1
        try:
            if not runtime.config.virtual_keys and is_foreign(request.headers):
                return await _logged(runtime, request, foreign=True)
            if request.method in ("GET", "HEAD") and (response := await _operations(runtime, request.path)):
                return response
            return await _logged(runtime, request)
        finally:
            runtime.open_requests -= 1


async def _operations(runtime: Runtime, path: str) -> web.Response | None:
    if path == "/healthz":
        return _json({"status": "ok"})
    if path == "/readyz":
        if not await runtime.sanitizing.is_ready():
            return _json({"status": "the sanitizer is unavailable"}, 503)
        if not await runtime.chains.is_ready():
            return _json({"status": "chains cannot be stored"}, 503)
        return _json({"status": "ok"})
    if path == runtime.config.server.metrics_path:
        body = generate_latest(runtime.metrics.registry)
        return web.Response(body=body, headers={"content-type": CONTENT_TYPE_LATEST})
    return None


async def _logged(runtime: Runtime, request: web.BaseRequest, *, foreign: bool = False) -> web.StreamResponse:
    started = time.perf_counter()
    trace_id = loggable_id(request.headers.get("x-request-id", "")) or os.urandom(16).hex()
    report: dict[str, object] = {"trace_id": trace_id, "endpoint": "unknown", "status": _CALLER_LEFT}
    try:
        try:
            if foreign:
                message = "Without virtual keys, the gateway answers only this machine, and no web page."
                raise GatewayError("foreign_origin", message)
            response = await _api(runtime, request, report)
        except GatewayError as error:
            response = _refuse(runtime, request, error, report)
        except ConnectionError:
            raise asyncio.CancelledError from None
        except Exception as error:
            log(logging.ERROR, "request_crashed", trace_id=trace_id, error=error)
            if request.writer.output_size and request.transport:
                request.transport.close()
            response = _refuse(
                runtime, request, GatewayError("internal_error", "The gateway failed."), report
            )
        report["status"] = response.status
        return response
    finally:
        seconds = time.perf_counter() - started
        runtime.metrics.count_request(str(report["endpoint"]), cast(int, report["status"]), seconds)
        log(logging.INFO, "request", **report, ms=round(seconds * 1000, 1))


async def _api(runtime: Runtime, request: web.BaseRequest, report: dict[str, object]) -> web.StreamResponse:
    caller = runtime.callers.authenticate(
        _with_key_from_query(request) if request.query_string else request.headers
    )
    if caller.key:
        report["tenant"] = caller.tenant
    relay, path = runtime.router.find_relay(request.path.rstrip("/"), request.headers)
    if request.headers.get("upgrade", "").lower() == "websocket" and not path.startswith("/v1/realtime"):
        raise GatewayError("websocket_unsupported", "A WebSocket cannot be sanitized. Use plain HTTP.")
    call = find_call(request.method, path)
    if relay:
        call = replace(call, relay=relay)
    report["endpoint"] = call.endpoint.name
    router, lists_models = runtime.router, call.endpoint.lists_models
    if (lists_models or router.passes_through) and (
        spoken := dialect_of(request, call.dialect)
    ) is not call.dialect:
        # Whatever the path, a key that is meant for one provider must not be passed on to another.
        call = replace(call, dialect=spoken)
    if lists_models:
        wanted, known = call.parts.get("model"), router.models(caller)
        if wanted in known or not (relay or (router.passes_through and caller.own_keys)):
            if wanted and wanted not in known:
                raise GatewayError("model_not_found", "No route has this name.", "model")
            return _json(call.dialect.model_entry(wanted) if wanted else call.dialect.model_list(known))
    return await proxy(runtime, request, caller, call, report)


def _with_key_from_query(request: web.BaseRequest) -> Mapping[str, str]:
    dialect, headers = dialect_of(request), request.headers.copy()
    if dialect.key_parameter and (key := request.query.get(dialect.key_parameter)):
        if not key.isprintable():
            raise GatewayError("invalid_api_key", "The API key holds control characters.")
        headers.setdefault(dialect.key_headers[0], key)
    return headers


def _refuse(
    runtime: Runtime, request: web.BaseRequest, error: GatewayError, report: dict[str, object]
) -> web.Response:
    runtime.metrics.refusals.labels(error.counted_as).inc()
    report["code"] = error.counted_as
    response = _json(dialect_of(request).error_body(error), error.status)
    response.headers[TRACE_HEADER] = str(report["trace_id"])
    return response


def _json(value: object, status: int = 200) -> web.Response:
    return web.Response(status=status, body=encode(value), content_type="application/json")
