"""The paths of Presidio's API and of Pystino's."""

import base64
from collections.abc import AsyncGenerator, Awaitable, Callable
from functools import partial
from typing import Any

from nymgate.sanitizer.peers.analyzer import RECOGNIZER, UNKNOWN_TYPE
from nymgate.sanitizer.peers.anonymizer import ANONYMIZERS, DEANONYMIZERS
from nymgate.sanitizer.peers.messages import write
from nymgate.sanitizer.peers.search import supported_names
from nymgate.sanitizer.replies import HttpError, Reply
from nymgate.sanitizer.workers.dispatch import Dispatcher
from nymgate.sanitizer.workers.jobs import Jobs

from .exchange import AbortStream, Handler, Request, Response
from .reading import read_body

# Replacing this much detects nothing, and costs less than handing it to a worker.
_DONE_HERE_BYTES = 8 * 1024
_JOBS: dict[str, Callable[[Jobs, bytes], Any]] = {
    "/analyze": Jobs.analyze,
    "/anonymize": Jobs.anonymize,
    "/deanonymize": Jobs.deanonymize,
    "/detect": Jobs.detect,
}


class PeerEndpoints:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self.posts: dict[str, Callable[[Request], Awaitable[Reply | Response]]] = dict.fromkeys(
            _JOBS, self._post
        )
        listings: dict[str, Callable[[], object]] = {
            "/supportedentities": lambda: supported_names(dispatcher.jobs.setup.policy),
            "/recognizers": lambda: [RECOGNIZER],
            "/anonymizers": lambda: ANONYMIZERS,
            "/deanonymizers": lambda: DEANONYMIZERS,
        }
        self.gets: dict[str, Handler] = {path: partial(_list, names) for path, names in listings.items()}
        self.gets["/health"] = _health

    def basic_password(self, request: Request) -> bytes | None:
        """These APIs' callers send no credential, but their HTTP libraries send one that stands in the URL."""
        scheme, _, encoded = request.headers.get("authorization", "").partition(" ")
        if request.path not in self.posts or scheme.lower() != "basic":
            return None
        try:
            return base64.b64decode(encoded).partition(b":")[2]
        except ValueError:
            return None

    def error(self, request: Request, failure: HttpError) -> Response | None:
        """In Presidio's shape, or None on a path that is not Presidio's."""
        # Also behind a mistaken prefix.
        analyzes = request.path.endswith("/analyze")
        if not (analyzes or request.path in ("/anonymize", "/deanonymize", *self.gets)):
            return None
        body = write({"error": failure.message})
        # LiteLLM, which calls with aiohttp, takes an error for a clean text unless it has asked for types. A reply
        # that breaks off fails its request under any settings.
        if analyzes and "aiohttp/" in request.headers.get("user-agent", "") and failure.code != UNKNOWN_TYPE:
            return Response(failure.status, _breaking_off(body))
        return Response(failure.status, body)

    async def _post(self, request: Request) -> Reply:
        body = await read_body(request, self._dispatcher.jobs.setup.settings.max_body_bytes)
        job = _JOBS[request.path]
        if job is Jobs.anonymize and len(body) <= _DONE_HERE_BYTES:
            reply = Jobs.anonymize(self._dispatcher.jobs, body)
        else:
            reply = await self._dispatcher.scan(job, body, "peers")
        # These callers name no model, so in the record of activity the path takes its place.
        reply.leg, reply.model = "peer", request.path
        return reply


async def _list(names: Callable[[], object], request: Request) -> Response:
    return Response(200, write(names()))


async def _health(request: Request) -> Response:
    return Response(200, b"Presidio Analyzer service is up", {"content-type": "text/plain; charset=utf-8"})


async def _breaking_off(body: bytes) -> AsyncGenerator[bytes, None]:
    yield body
    raise AbortStream
