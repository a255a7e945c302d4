"""Tries a request on its route's targets in turn, until one gives an answer that is worth delivering.

Rules can differ by provider, so each attempt sanitizes the caller's own body again. Nothing has been sent to the caller
meanwhile: where another target remains, a stream counts as an answer only once its first event has come.
"""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from .errors import GatewayError
from .exchange import Answer, Destination, Exchange, Outbound, SanitizedRequest
from .runtime import Runtime
from .sanitizing.plan import AnswerPlan
from .state.cache import Slot
from .state.chains import Link
from .streams.sse import data_of, has_error, split_events

_BUSY = (408, 429)
# With the gateway's own key these are the provider's trouble, and with the caller's key, the caller's.
_KEY_REFUSED = (401, 402, 403)


@dataclass(slots=True)
class Attempt:
    """A request as it is ready for one provider."""

    exchange: Exchange
    plan: AnswerPlan
    sanitized: SanitizedRequest
    link: Link
    outbound: Outbound
    is_cacheable: bool
    empty_slot: Slot | None = None
    """Where the cache should keep the answer."""
    stop_renewing: Callable[[], object] | None = None

    def end(self) -> None:
        if self.stop_renewing:
            self.stop_renewing()


async def first_answer(
    runtime: Runtime,
    attempt: Attempt,
    others: list[Destination],
    prepare: Callable[[Destination], Awaitable[Attempt]],
) -> tuple[Attempt, Answer]:
    """The last target's failure is the caller's. The attempt that is returned must be ended."""
    remaining = iter(others)
    while True:
        answer = None
        try:
            try:
                answer = await _ask(runtime, attempt, wait_for_event=bool(others))
                if not others or not (reason := _failure_in(answer, attempt.outbound)):
                    return attempt, answer
                following = await _next_attempt(attempt, remaining, prepare)
                if following is None:
                    return attempt, answer
            except GatewayError as error:
                runtime.router.avoid(attempt.exchange.destination.provider)
                reason = error.code
                if (following := await _next_attempt(attempt, remaining, prepare)) is None:
                    raise
        except BaseException:
            _abandon(attempt, answer)
            raise
        _abandon(attempt, answer)
        provider = attempt.exchange.destination.provider
        runtime.metrics.failovers.labels(provider).inc()
        attempt.exchange.warn("failed_over", f"{provider}: {reason}")
        attempt = following


async def _ask(runtime: Runtime, attempt: Attempt, *, wait_for_event: bool) -> Answer:
    exchange, sanitized = attempt.exchange, attempt.sanitized
    slot = await runtime.cache.slot_for(exchange, attempt.outbound) if attempt.is_cacheable else None
    if sanitized.token and sanitized.token_seconds:
        attempt.stop_renewing = runtime.restoring.keep_alive(
            exchange, sanitized.token, sanitized.token_seconds
        )
    if slot and (cached := await runtime.cache.get(exchange, slot)):
        return cached
    attempt.empty_slot = slot
    answer = await runtime.providers.call(exchange, attempt.outbound)
    try:
        if wait_for_event and answer.is_events and answer.chunks:
            answer.opening = await _until_first_event(answer.chunks)
            answer.chunks = _joined(answer.opening, answer.chunks)
    except BaseException:
        answer.close()
        raise
    return answer


def _failure_in(answer: Answer, outbound: Outbound) -> str | None:
    status = answer.status
    if status >= 500 or status in _BUSY or (status in _KEY_REFUSED and not outbound.own_key):
        return f"HTTP {status}"
    if answer.opening is not None and (first := _first_data(answer.opening)) is not None:
        return "the stream opened with an error" if has_error(first) else None
    return None if answer.opening is None else "the stream ended without an event"


async def _next_attempt(
    failed: Attempt, remaining: Iterator[Destination], prepare: Callable[[Destination], Awaitable[Attempt]]
) -> Attempt | None:
    """A target whose own rules refuse the request is passed over."""
    report = failed.exchange.report
    as_it_was = dict(report)
    for destination in remaining:
        # This provider may get what was hidden from the last. What that one got raw stays in the log.
        for field in ("findings", "attachments", "cache"):
            report.pop(field, None)
        with suppress(GatewayError):
            return await prepare(destination)
        report.clear()
        report.update(as_it_was)
    return None


def _abandon(attempt: Attempt, answer: Answer | None) -> None:
    attempt.end()
    if answer:
        answer.close()


async def _until_first_event(chunks: AsyncIterator[bytes]) -> bytes:
    """Comments, which keep a connection alive, are no event."""
    runs = []
    async for run in chunks:
        runs.append(run)
        if _first_data(run) is not None:
            break
    return b"".join(runs)


def _first_data(run: bytes) -> bytes | None:
    return next(filter(None, map(data_of, split_events(run))), None)


async def _joined(opening: bytes, rest: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    if opening:
        yield opening
    async for run in rest:
        yield run
