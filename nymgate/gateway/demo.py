"""The built-in provider. It needs no key, and echoes the last message so that the user sees the masking."""

import re
import secrets
import time
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any

import msgspec

from .config.tables import DEMO
from .documents import encode
from .errors import GatewayError
from .exchange import Answer, Exchange

Json = dict[str, Any]
Reply = tuple[Json, Iterator[Json]]

_PLACEHOLDER = re.compile(r"<([A-Z][A-Z0-9_]*)>|#([A-Z0-9]{6,})#")
# Short enough to cut placeholders apart, as a model's tokens do.
_TOKEN_CHARACTERS = 6


def answer(exchange: Exchange, body: bytes) -> Answer:
    name = exchange.endpoint.name
    if name not in _DIALECTS and name not in ("count_tokens", "input_tokens"):
        message = f'The model "{DEMO}" answers chat completions, completions, messages and responses only.'
        raise GatewayError("invalid_request", message, "model")
    request = msgspec.json.decode(body)
    seen = _last_text(request.get("messages") or request.get("input") or request.get("prompt"))
    if name not in _DIALECTS:
        return Answer(200, {"content-type": "application/json"}, encode({"input_tokens": _tokens(seen)}))
    shown = _PLACEHOLDER.sub(lambda found: f"[{found[1] or found[2]}]", seen)
    text = f"The provider saw: {shown}\nYou get back: {seen}"
    whole, events = _DIALECTS[name](text, _tokens(seen), _tokens(text))
    if exchange.streamed:
        return Answer(200, {"content-type": "text/event-stream"}, chunks=_stream(events), is_events=True)
    return Answer(200, {"content-type": "application/json"}, encode(whole))


def _last_text(value: object) -> str:
    last = value[-1] if isinstance(value, list) and value else value
    content = last.get("content", last.get("output")) if isinstance(last, dict) else last
    if isinstance(content, list):
        texts = (piece.get("text", piece.get("content")) for piece in content if isinstance(piece, dict))
        return "\n".join(text for text in texts if isinstance(text, str))
    return content if isinstance(content, str) else ""


def _tokens(text: str) -> int:
    return -(-len(text) // _TOKEN_CHARACTERS)


def _pieces(text: str) -> Iterator[str]:
    return (text[start : start + _TOKEN_CHARACTERS] for start in range(0, len(text), _TOKEN_CHARACTERS))


async def _stream(events: Iterator[Json]) -> AsyncIterator[bytes]:
    typed = False
    for event in events:
        typed = "type" in event
        yield (b"event: %b\n" % event["type"].encode() if typed else b"") + b"data: %b\n\n" % encode(event)
    if not typed:
        yield b"data: [DONE]\n\n"


def _completion(kind: str, choice: Json, finish: str | None = None) -> Json:
    choices = [{"index": 0, **choice, "finish_reason": finish}]
    return {"id": DEMO, "object": kind, "created": int(time.time()), "model": DEMO, "choices": choices}


def _usage(read: int, written: int) -> Json:
    return {"usage": {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}}


def _chat(text: str, read: int, written: int) -> Reply:
    def events() -> Iterator[Json]:
        yield _completion("chat.completion.chunk", {"delta": {"role": "assistant", "content": ""}})
        for piece in _pieces(text):
            yield _completion("chat.completion.chunk", {"delta": {"content": piece}})
        yield _completion("chat.completion.chunk", {"delta": {}}, "stop")

    message = {"message": {"role": "assistant", "content": text}}
    return _completion("chat.completion", message, "stop") | _usage(read, written), events()


def _completions(text: str, read: int, written: int) -> Reply:
    def events() -> Iterator[Json]:
        for piece in _pieces(text):
            yield _completion("text_completion", {"text": piece})
        yield _completion("text_completion", {"text": ""}, "stop")

    return _completion("text_completion", {"text": text}, "stop") | _usage(read, written), events()


def _messages(text: str, read: int, written: int) -> Reply:
    stop = {"stop_reason": "end_turn", "stop_sequence": None}
    usage = {"input_tokens": read, "output_tokens": written}
    head = {"id": f"msg_{secrets.token_hex(12)}", "type": "message", "role": "assistant", "model": DEMO}

    def events() -> Iterator[Json]:
        yield {
            "type": "message_start",
            "message": {**head, "content": [], "usage": usage, **dict.fromkeys(stop)},
        }
        yield {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}
        for piece in _pieces(text):
            yield {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": piece}}
        yield {"type": "content_block_stop", "index": 0}
        yield {"type": "message_delta", "delta": stop, "usage": usage}
        yield {"type": "message_stop"}

    return {**head, "content": [{"type": "text", "text": text}], "usage": usage, **stop}, events()


def _responses(text: str, read: int, written: int) -> Reply:
    part = {"type": "output_text", "text": text, "annotations": []}
    item = {
        "id": "msg_demo",
        "type": "message",
        "role": "assistant",
        "status": "completed",
        "content": [part],
    }
    response = {
        "id": f"resp_{secrets.token_hex(12)}",
        "object": "response",
        "created_at": int(time.time()),
        "model": DEMO,
        "status": "completed",
        "output": [item],
        "tools": [],
        "tool_choice": "auto",
        "parallel_tool_calls": True,
        "usage": {"input_tokens": read, "output_tokens": written, "total_tokens": read + written},
    }
    place = {"item_id": item["id"], "output_index": 0, "content_index": 0}

    def steps() -> Iterator[tuple[str, Json]]:
        yield "created", {"response": {**response, "status": "in_progress", "output": [], "usage": None}}
        yield (
            "output_item.added",
            {"output_index": 0, "item": {**item, "status": "in_progress", "content": []}},
        )
        yield "content_part.added", {**place, "part": {**part, "text": ""}}
        for piece in _pieces(text):
            yield "output_text.delta", {**place, "delta": piece, "logprobs": []}
        yield "output_text.done", {**place, "text": text, "logprobs": []}
        yield "content_part.done", {**place, "part": part}
        yield "output_item.done", {"output_index": 0, "item": item}
        yield "completed", {"response": response}

    numbered = enumerate(steps())
    return response, (
        {"type": f"response.{kind}", "sequence_number": n, **rest} for n, (kind, rest) in numbered
    )


_DIALECTS: dict[str, Callable[[str, int, int], Reply]] = {
    "chat": _chat,
    "completions": _completions,
    "messages": _messages,
    "responses": _responses,
}
