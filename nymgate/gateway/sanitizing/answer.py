"""Hides an answer's own values. The cache and the capture come after this, so they get none of them."""

from nymgate.gateway.documents import give_way
from nymgate.gateway.errors import GatewayError
from nymgate.gateway.exchange import Answer, Exchange
from nymgate.gateway.odd_json import made_odd_again, made_strict
from nymgate.gateway.streams.sanitizer import StreamSanitizer

from .sanitize import SanitizeCalls
from .stream import StreamCalls


async def sanitize_answer(
    calls: SanitizeCalls, exchange: Exchange, answer: Answer, *, signs_thinking: bool
) -> None:
    """Changes `answer`. A stream is sanitized as it is read."""
    if answer.chunks is None:
        if answer.ok and answer.body:
            answer.body = await _sanitized_body(calls, exchange, answer.body)
    elif (reader := exchange.endpoint.events) and exchange.streamed:
        stream = StreamSanitizer(reader, signs_thinking=signs_thinking)
        answer.chunks = StreamCalls(calls, exchange, stream).run(answer.chunks)
    else:
        raise GatewayError(
            "provider_unavailable", "The provider streamed an answer that must be sanitized whole."
        )


async def _sanitized_body(calls: SanitizeCalls, exchange: Exchange, body: bytes) -> bytes:
    await give_way(len(body))
    if (strict := made_strict(body)) is None:
        calls.answer_not_sanitized(exchange, "the answer is not JSON")
        return body
    await give_way(len(body))
    sanitized = await calls.sanitize_answer(exchange, strict.lstrip())
    return sanitized if strict is body else made_odd_again(sanitized)
