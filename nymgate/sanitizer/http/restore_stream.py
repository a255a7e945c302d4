"""The `/restore-stream` endpoint."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator

import msgspec

from nymgate.common.logs import log, loggable_id
from nymgate.contract.envelopes import NDJSON, StreamOpen
from nymgate.contract.errors import ViolationError
from nymgate.contract.stream_responder import StreamResponder
from nymgate.contract.wire import LineSplitter, decode
from nymgate.core.restore.restorer import Restorer
from nymgate.sanitizer.metrics import Metrics
from nymgate.sanitizer.replies import Reply
from nymgate.sanitizer.workers.dispatch import Dispatcher

from .exchange import AbortStream, Request, Response
from .reading import READ_SECONDS

_OPEN = msgspec.json.Decoder(StreamOpen)
# The second header keeps nginx from buffering the replies.
_HEADERS = {"content-type": NDJSON, "x-accel-buffering": "no"}


class _IdleLimit:
    """Cancels this task when a peer has neither sent nor read for too long. A timer for each line would cost more."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._task = seconds, asyncio.current_task()
        self.last_active, self.has_passed = time.monotonic(), False
        self._check()

    def stop(self) -> None:
        self._timer.cancel()

    def _check(self) -> None:
        left = self.last_active + self._seconds - time.monotonic()
        self._timer = asyncio.get_running_loop().call_later(max(left, 0.01), self._check)
        if left <= 0 and self._task:
            self.has_passed = True
            self.stop()
            self._task.cancel()


async def restore_stream(request: Request, dispatcher: Dispatcher, metrics: Metrics) -> Response:
    splitter = LineSplitter()
    lines: list[bytes] = []
    async with asyncio.timeout(READ_SECONDS):
        while not lines and (data := await request.read()):
            lines = splitter.feed(data)
    lines = lines or splitter.feed(b"\n")
    if not lines:
        raise ViolationError("the stream has no opening line")
    opening = decode(lines.pop(0), _OPEN)
    restorer = await dispatcher.restorer(opening.restoration_token, opening.tenant)
    return Response(200, _replies(request, splitter, lines, restorer, dispatcher, metrics, opening), _HEADERS)


async def _replies(
    request: Request,
    splitter: LineSplitter,
    lines: list[bytes],
    restorer: Restorer,
    dispatcher: Dispatcher,
    metrics: Metrics,
    opening: StreamOpen,
) -> AsyncGenerator[bytes, None]:
    responder = StreamResponder(restorer.channel, restorer.take_withheld)
    replies: list[bytes] = []
    more, violation = True, None

    async def deliverable() -> bytes:
        if restored := restorer.take_newly_restored():
            try:
                await dispatcher.remember(restored, opening.tenant)
            except Exception as error:
                # A value that we could not hide again is not given out. The gateway delivers its placeholder.
                metrics.vault_errors.inc()
                log(logging.ERROR, "remembering_failed", trace_id=loggable_id(opening.trace_id), error=error)
                raise AbortStream from None
        return b"".join(replies)

    idle = _IdleLimit(dispatcher.jobs.setup.settings.stream_idle_secs)
    metrics.open_streams.inc()
    try:
        while True:
            for line in lines:
                replies.append(responder.answer(line))
                if responder.ended:
                    break
            if replies:
                yield await deliverable()
                replies.clear()
            if responder.ended or not more:
                return
            more = bool(data := await request.read())
            idle.last_active = time.monotonic()
            # The last line may lack its newline.
            lines = splitter.feed(data or b"\n")
    except ViolationError as error:
        violation = str(error)
        metrics.stream_errors.inc()
        if replies:
            yield await deliverable()
        raise AbortStream from None
    finally:
        idle.stop()
        if idle.has_passed:
            violation = "the stream was idle for sanitizer.stream_idle_secs"
            metrics.stream_errors.inc()
        metrics.open_streams.dec()
        dispatcher.count(
            Reply(b"", tenant=opening.tenant, restored=restorer.restored, unresolved=restorer.unresolved)
        )
        log(
            logging.WARNING if violation else logging.INFO,
            "stream_closed",
            trace_id=loggable_id(opening.trace_id),
            restored=restorer.restored,
            unresolved=restorer.unresolved,
            **({"violation": violation} if violation else {}),
        )
