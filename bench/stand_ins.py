"""A provider and a sanitizer that answer at once, so that a gateway can be timed alone. Never counted.

Run as `python -m bench.stand_ins PORT`.
"""

import asyncio
import re
import sys
import time
from collections.abc import Iterable
from itertools import count

import msgspec
import uvloop
from aiohttp import web

from nymgate.contract.envelopes import Finding, RestoreReply, SanitizeReply

from . import dialects
from .dialects import EMAIL
from .inputs import Json

TOKENS_PER_SECOND = 20
SANITIZED, PLAIN = "It came sanitized.", "It came plain."
_PLACEHOLDER = "<EMAIL_ADDRESS_1>"
# Nymgate adds this to the system prompt, as it does the real note. Rolter ignores it.
_NOTE = "Copy every label in angle brackets exactly as it stands. " * 6
_ADDRESSEE = re.compile(rb"Send the reply to (\S+) only")
_SENTENCE = (
    "I have read what you sent, and the main points hold up well. Two of the figures need a second look before "
    "anyone signs, so I will write to {} with the details, and we can settle the rest at the next meeting. "
)
_DIALECTS = {path: dialect for dialect, path in dialects.PATHS.items()} | {
    "/v1/responses/compact": "responses"
}
_serial = count()


class _Envelope(msgspec.Struct):
    content: msgspec.Raw
    parent_token: str | None = None


def answer_to(addressee: str, tokens: int) -> list[str]:
    """Tokens of four characters. The addressee comes about once in 55, cut up like any other text."""
    text = f"{PLAIN if addressee == EMAIL else SANITIZED} Dear {addressee}, "
    text += _SENTENCE.format(addressee) * (tokens // 50 + 1)
    return [text[start : start + 4] for start in range(0, tokens * 4, 4)]


async def _provider(request: web.Request) -> web.StreamResponse:
    body, name = await request.read(), f"id_{next(_serial)}"
    found = _ADDRESSEE.match(body, max(0, body.rfind(b"Send the reply to ")))
    addressee = found[1].decode() if found else _PLACEHOLDER
    dialect = _DIALECTS.get(request.path, "responses" if request.method == "GET" else None)
    if request.path_qs == dialects.STREAM_PATHS["gemini"]:
        tokens = msgspec.json.decode(body)["generationConfig"]["maxOutputTokens"]
        return await _stream(request, "gemini", name, answer_to(addressee, tokens), False)
    if dialect and re.search(rb'"stream": ?true', body):
        options = msgspec.json.decode(body)
        # The caller steers the stream with fields that every gateway passes on.
        tokens, stamped = options["max_tokens"], options.get("seed") == 1
        # No two answers start alike, so that the span cache cannot take one for another.
        opening = [f"{name}: "] if options.get("seed") == 2 else []
        return await _stream(request, dialect, name, opening + answer_to(addressee, tokens), stamped)
    text = "".join(answer_to(addressee, 100))
    if request.path == "/v1/audio/speech":
        return web.Response(body=text.encode() * 100, content_type="audio/mpeg")
    if request.path == "/v1/embeddings":
        return _json({"model": text[:20], "data": [{"index": 0, "embedding": [-0.012345678] * 1536}]})
    return _json(dialects.whole(dialect, name, text) if dialect else {"id": name, "data": [{"text": text}]})


async def _stream(
    request: web.Request, dialect: str, name: str, tokens: list[str], stamped: bool
) -> web.StreamResponse:
    response = web.StreamResponse(headers={"content-type": "text/event-stream"})
    await response.prepare(request)
    await response.write(_events(dialects.opening_events(dialect, name)))
    for token in tokens:
        await asyncio.sleep(1 / TOKENS_PER_SECOND)
        sent = f"{time.monotonic()} " if stamped else token
        await response.write(_events([dialects.token_event(dialect, name, sent)]))
    await response.write(_events(dialects.closing_events(dialect, name, "".join(tokens))))
    return response


def _events(events: Iterable[Json | None]) -> bytes:
    return b"".join(
        (b"event: %b\n" % event["type"].encode() if event and "type" in event else b"")
        + b"data: %b\n\n" % (msgspec.json.encode(event) if event else b"[DONE]")
        for event in events
    )


async def _sanitize(request: web.Request) -> web.Response:
    sent = msgspec.json.decode(await request.read(), type=_Envelope)
    sanitized, finding = _swapped(sent, EMAIL, _PLACEHOLDER), Finding("EMAIL_ADDRESS", 1, (_PLACEHOLDER,))
    return _json(SanitizeReply(sanitized, [finding], "t" * 43, note=_NOTE, inherited=bool(sent.parent_token)))


async def _restore(request: web.Request) -> web.Response:
    sent = msgspec.json.decode(await request.read(), type=_Envelope)
    return _json(RestoreReply(_swapped(sent, _PLACEHOLDER, EMAIL), 1))


def _swapped(sent: _Envelope, old: str, new: str) -> msgspec.Raw:
    return msgspec.Raw(bytes(sent.content).replace(old.encode(), new.encode()))


def _json(value: object) -> web.Response:
    return web.Response(body=msgspec.json.encode(value), content_type="application/json")


if __name__ == "__main__":
    app = web.Application(client_max_size=64 << 20)
    app.add_routes([web.post("/sanitize", _sanitize), web.post("/restore", _restore)])
    app.add_routes([web.route("*", "/v1{rest:.*}", _provider)])
    web.run_app(
        app,
        host="127.0.0.1",
        port=int(sys.argv[1]),
        backlog=1024,
        handler_cancellation=True,
        loop=uvloop.new_event_loop(),
    )
