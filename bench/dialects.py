"""What the stand-in provider is asked and what it answers, in each dialect."""

from collections.abc import Iterator

from .inputs import Json

EMAIL = "imke.brandvold@example.org"
# The provider quotes what it finds here, and says whether it was sanitized.
CLOSING = f"\nSend the reply to {EMAIL} only."
PATHS = {
    "chat": "/v1/chat/completions",
    "completions": "/v1/completions",
    "messages": "/v1/messages",
    "responses": "/v1/responses",
    "gemini": "/v1beta/models/g:generateContent",
}
STREAM_PATHS = PATHS | {"gemini": "/v1beta/models/g:streamGenerateContent?alt=sse"}
_USAGE = {"prompt_tokens": 500, "completion_tokens": 100, "total_tokens": 600}
_TOKENS = {"input_tokens": 500, "output_tokens": 100}


def request(dialect: str, text: str, **fields: object) -> Json:
    text += CLOSING
    if dialect == "gemini":
        limits = {"maxOutputTokens": fields["max_tokens"]} if "max_tokens" in fields else {}
        return {"contents": [{"role": "user", "parts": [{"text": text}]}], "generationConfig": limits}
    prompt = {"completions": {"prompt": text}, "responses": {"input": text}}
    return {"model": "m", **prompt.get(dialect, {"messages": [{"role": "user", "content": text}]}), **fields}


def with_closing(chat: Json) -> Json:
    return {**chat, "messages": [*chat["messages"], {"role": "user", "content": CLOSING}]}


def whole(dialect: str, name: str, text: str) -> Json:
    head = {"id": name, "model": "m"}
    if dialect == "gemini":
        return _candidate(name, text, finishReason="STOP")
    if dialect == "messages":
        content = [{"type": "text", "text": text}]
        message = {"type": "message", "role": "assistant", "content": content, "stop_reason": "end_turn"}
        return {**head, **message, "usage": _TOKENS}
    if dialect == "responses":
        return {
            **head,
            "object": "response",
            "status": "completed",
            "output": [_item(text)],
            "usage": _TOKENS,
        }
    if dialect == "completions":
        return {**_choice(name, "text_completion", {"text": text}, "stop"), "usage": _USAGE}
    message = {"message": {"role": "assistant", "content": text}}
    return {**_choice(name, "chat.completion", message, "stop"), "usage": _USAGE}


def opening_events(dialect: str, name: str) -> Iterator[Json]:
    if dialect == "chat":
        yield _choice(name, "chat.completion.chunk", {"delta": {"role": "assistant", "content": ""}})
    elif dialect == "messages":
        yield {"type": "message_start", "message": {**whole(dialect, name, ""), "content": []}}
        yield {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}
    elif dialect == "responses":
        yield {"type": "response.created", "response": {**whole(dialect, name, ""), "output": []}}
        yield {"type": "response.output_item.added", "output_index": 0, "item": {**_item(""), "content": []}}
        yield _in_part("content_part.added", part=_part(""))


def token_event(dialect: str, name: str, token: str) -> Json:
    if dialect == "gemini":
        return _candidate(name, token)
    if dialect == "messages":
        return {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": token}}
    if dialect == "responses":
        return _in_part("output_text.delta", delta=token, logprobs=[])
    if dialect == "completions":
        return _choice(name, "text_completion", {"text": token})
    return _choice(name, "chat.completion.chunk", {"delta": {"content": token}})


def closing_events(dialect: str, name: str, text: str) -> Iterator[Json | None]:
    """None stands for [DONE]."""
    if dialect == "gemini":
        yield whole(dialect, name, "")
    elif dialect == "messages":
        yield {"type": "content_block_stop", "index": 0}
        yield {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": _TOKENS}
        yield {"type": "message_stop"}
    elif dialect == "responses":
        yield _in_part("output_text.done", text=text, logprobs=[])
        yield _in_part("content_part.done", part=_part(text))
        yield {"type": "response.output_item.done", "output_index": 0, "item": _item(text)}
        yield {"type": "response.completed", "response": whole(dialect, name, text)}
    else:
        last = token_event(dialect, name, "")
        last["choices"][0]["finish_reason"] = "stop"
        yield from (last, None)


def token_in(event: Json) -> str:
    if candidates := event.get("candidates"):
        return "".join(part["text"] for part in candidates[0]["content"]["parts"])
    if choices := event.get("choices"):
        return choices[0].get("text") or choices[0].get("delta", {}).get("content") or ""
    if event.get("type") == "response.output_text.delta":
        return event["delta"]
    return event["delta"]["text"] if event.get("type") == "content_block_delta" else ""


def _choice(name: str, kind: str, fields: Json, finish: str | None = None) -> Json:
    choice = {"index": 0, **fields, "finish_reason": finish}
    return {"id": name, "object": kind, "created": 1_700_000_000, "model": "m", "choices": [choice]}


def _candidate(name: str, text: str, **fields: str) -> Json:
    content = {"role": "model", "parts": [{"text": text}]}
    return {
        "candidates": [{"index": 0, "content": content, **fields}],
        "modelVersion": "g",
        "responseId": name,
    }


def _part(text: str) -> Json:
    return {"type": "output_text", "text": text, "annotations": []}


def _item(text: str) -> Json:
    return {"id": "msg_0", "type": "message", "role": "assistant", "content": [_part(text)]}


def _in_part(kind: str, **fields: object) -> Json:
    return {"type": f"response.{kind}", "item_id": "msg_0", "output_index": 0, "content_index": 0, **fields}
