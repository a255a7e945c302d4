"""Provider requests and answers for the cases to send."""

from typing import Any

MODEL = "gpt-4o-mini"
# Beyond the Basic Multilingual Plane, a combining mark, and what some line readers split at.
UNUSUAL_TEXT = '1 \u00d7 2 \U0001f642 e\u0301 \u2028 \u0085 \r\n\t "3" \\ 4'


def chat(*texts: str) -> dict[str, Any]:
    return {"model": MODEL, "messages": [{"role": "user", "content": text} for text in texts]}


def answer(text: str) -> dict[str, Any]:
    return _completion({"role": "assistant", "content": text})


def tool_answer(arguments: str) -> dict[str, Any]:
    return _completion(tool_call(arguments))


def tool_call(arguments: str) -> dict[str, Any]:
    call = {"id": "call_1", "type": "function", "function": {"name": "send", "arguments": arguments}}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def every_dialect(text: str) -> dict[str, dict[str, Any]]:
    """One request for each endpoint that Rolter sanitizes. Nothing on the wire says which it is."""
    block = [{"type": "text", "text": text}]
    bodies: dict[str, dict[str, Any]] = {
        "chat completions": {"messages": [{"role": "user", "content": block}]},
        "completions": {"prompt": text},
        "responses": {
            "instructions": text,
            "input": [{"role": "user", "content": [{"type": "input_text", "text": text}]}],
        },
        "messages": {"max_tokens": 16, "system": text, "messages": [{"role": "user", "content": block}]},
        "embeddings": {"input": [text]},
        "rerank": {"query": text, "documents": [text]},
        "image generation": {"prompt": text, "size": "256x256"},
        "speech": {"input": text, "voice": "alloy"},
    }
    return {name: {"model": MODEL, **body} for name, body in bodies.items()}


def filler(size: int) -> str:
    line = "the parcel is on its way and it will be there soon.\n"
    return line * (size // len(line))


def _completion(message: dict[str, Any]) -> dict[str, Any]:
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "model": MODEL,
        "choices": [{"index": 0, "message": message, "finish_reason": "stop", "logprobs": None}],
        "usage": {"prompt_tokens": 9, "completion_tokens": 3},
    }
