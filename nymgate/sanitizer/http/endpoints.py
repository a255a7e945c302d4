"""One handler for each endpoint, and what all requests go through."""

import hmac
import logging
import time
from importlib.metadata import version

import msgspec
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from nymgate.common.access import is_foreign
from nymgate.common.logs import log, loggable_id
from nymgate.contract.envelopes import TRACE_HEADER
from nymgate.contract.errors import TransportError, ViolationError
from nymgate.core import refusals
from nymgate.sanitizer.metrics import ENDPOINTS, Metrics
from nymgate.sanitizer.peers.pystino import health_fields
from nymgate.sanitizer.replies import HttpError, Reply, opens_as_answer, refused
from nymgate.sanitizer.storage.store import StoreError
from nymgate.sanitizer.workers.dispatch import Dispatcher
from nymgate.sanitizer.workers.lanes import Overloaded
from nymgate.sanitizer.workers.process import WorkerFault

from .console_endpoints import ConsoleEndpoints
from .exchange import Handler, Request, Response
from .peer_endpoints import PeerEndpoints
from .reading import TooLarge, read_body
from .restore_stream import restore_stream


class Endpoints:
    def __init__(self, dispatcher: Dispatcher, metrics: Metrics) -> None:
        self._dispatcher = dispatcher
        self._metrics = metrics
        self._settings = settings = dispatcher.jobs.setup.settings
        self._credential = settings.auth.header() if settings.auth else None
        self._version = version("nymgate")
        self._peers = PeerEndpoints(dispatcher)
        self.console = ConsoleEndpoints(dispatcher, self._credential[0] if self._credential else "")
        # What is fetched with GET holds no content, and is open to probes. Every POST needs auth.
        self._gets: dict[str, Handler] = {
            "/healthz": self._healthz,
            "/readyz": self._readyz,
            "/metrics": self._scrape,
            **self._peers.gets,
            **self.console.gets,
        }
        self._posts = {
            "/sanitize": self._sanitize,
            "/restore": self._restore,
            "/restore-stream": self._stream,
            **self.console.posts,
            **self._peers.posts,
        }

    async def __call__(self, request: Request) -> Response:
        started = time.perf_counter()
        facts: dict[str, object] = {}
        try:
            result = await self._route(request)
        except (ConnectionError, TransportError):
            raise
        except Exception as error:
            failure = self._explain(error)
            facts["code"] = failure.code
            if failure.status >= 500:
                facts["cause"] = str(error) if isinstance(error, StoreError | WorkerFault) else error
            result = self._peers.error(request, failure) or Response(failure.status, failure.body)
        if isinstance(result, Reply):
            self._dispatcher.count(result)
            facts = _facts(result)
            result = Response(result.status, result.body)
        endpoint = request.path[1:]
        if endpoint in ENDPOINTS:
            seconds = time.perf_counter() - started
            self._metrics.record_request(endpoint, result.status, seconds)
            facts.setdefault("trace_id", loggable_id(request.headers.get(TRACE_HEADER, "")))
            level = logging.ERROR if result.status >= 500 else logging.INFO
            log(
                level,
                "request",
                endpoint=endpoint,
                status=result.status,
                ms=round(seconds * 1000, 1),
                **facts,
            )
        elif request.path in self.console.posts and result.status >= 500:
            log(logging.ERROR, "console_failed", path=request.path, **facts)
        return result

    async def _route(self, request: Request) -> Reply | Response:
        if not self._settings.authenticates and is_foreign(request.headers):
            raise HttpError(
                403, "foreign_host", "Without auth, Host and Origin must be this service on loopback."
            )
        if request.method == "POST" and (post := self._posts.get(request.path)):
            self._authenticate(request)
            return await post(request)
        if request.method in ("GET", "HEAD") and (get := self._gets.get(request.path)):
            return await get(request)
        if request.path in self._posts or request.path in self._gets:
            raise HttpError(
                405, "wrong_method", f"Use {'POST' if request.path in self._posts else 'GET'} here."
            )
        raise HttpError(404, "unknown_path", "The endpoints are /sanitize, /restore and /restore-stream.")

    def _authenticate(self, request: Request) -> None:
        if self._credential:
            header, expected = self._credential
            given = request.headers.get(header, "")
            if header == "authorization" and given[:7].lower() == "bearer ":
                given = f"Bearer {given[7:]}"
            if password := self._peers.basic_password(request):
                given = ("Bearer " if header == "authorization" else "") + password.decode(errors="replace")
            if not hmac.compare_digest(given.encode(errors="replace"), expected.encode(errors="replace")):
                raise HttpError(401, "unauthorized", f"The {header} header is missing or wrong.")

    def _explain(self, error: Exception) -> HttpError:
        match error:
            case HttpError():
                return error
            case ViolationError():
                return HttpError(400, "bad_envelope", f"The envelope cannot be read: {error}.")
            case Overloaded():
                self._metrics.overloads.inc()
                return HttpError(
                    503, "overloaded", "Other requests were in the way. Try again, or add workers."
                )
            case StoreError():
                self._metrics.vault_errors.inc()
                return HttpError(503, "vault_unavailable", f"The vault cannot be used ({error}).")
            case TimeoutError():
                return HttpError(503, "timeout", "The request did not finish in time.")
        return HttpError(503, "internal_fault", "The sanitizer failed. Its log says where.")

    async def _sanitize(self, request: Request) -> Reply | Response:
        limit = self._settings.max_body_bytes
        try:
            body = await read_body(request, limit)
        except TooLarge as error:
            return refused(refusals.Refusal(error.code, error.message), is_answer=opens_as_answer(error.head))
        return await self._dispatcher.sanitize(body)

    async def _restore(self, request: Request) -> Reply | Response:
        return await self._dispatcher.restore(await read_body(request, self._settings.max_body_bytes))

    async def _stream(self, request: Request) -> Reply | Response:
        return await restore_stream(request, self._dispatcher, self._metrics)

    async def _healthz(self, request: Request) -> Response:
        jobs = self._dispatcher.jobs
        health = {
            "status": "ok",
            "version": self._version,
            "key_fingerprint": jobs.state.keys.fingerprint,
            "entities": sorted(jobs.setup.policy.entity_types),
            **health_fields(jobs.setup.settings, jobs.setup.policy),
        }
        return Response(200, msgspec.json.encode(health))

    async def _readyz(self, request: Request) -> Response:
        await self._dispatcher.check()
        return Response(200, b'{"status":"ready"}')

    async def _scrape(self, request: Request) -> Response:
        return Response(
            200, generate_latest(self._metrics.registry), {"content-type": CONTENT_TYPE_PLAIN_0_0_4}
        )


def _facts(reply: Reply) -> dict[str, object]:
    blocked = reply.blocked
    facts = {
        "trace_id": loggable_id(reply.trace_id),
        "findings": [
            {"type": name, "mode": mode, "rule": rule, "count": count}
            for name, mode, rule, count, _ in reply.findings
        ],
        "observe_only": reply.observe_only,
        "blocked": blocked and {"code": blocked.code, "type": blocked.entity_type, "rule": blocked.rule},
        "converted_media": reply.converted_media,
        "redacted_media": reply.redacted_media,
        "withheld_media": reply.withheld_media,
        "restored": reply.restored,
        "unresolved": reply.unresolved,
    }
    return {name: value for name, value in facts.items() if value}
