"""Gemini's API for the loopback provider: it echoes, calls each tool on offer once, and checks its signatures."""

import base64
import hashlib
import json

from aiohttp import web


def request(text):
    return {"contents": [{"role": "user", "parts": [{"text": text}]}]}


def answer(parts, **candidate):
    return {
        "candidates": [{"content": {"role": "model", "parts": parts}, "index": 0, **candidate}],
        "modelVersion": "m",
    }


def last_text(body):
    parts = body["contents"][-1]["parts"]
    return "".join(part.get("text") or json.dumps(part["functionResponse"]["response"]) for part in parts)


def signature(call):
    return base64.b64encode(
        hashlib.sha256(json.dumps(call["args"], sort_keys=True).encode()).digest()
    ).decode()


def events(parts, piece=3):
    """The parts of an answer, with each text cut into pieces."""
    for part in parts:
        text = part.get("text", "")
        pieces = [part | {"text": text[start : start + piece]} for start in range(0, len(text), piece)]
        yield from (answer([each]) for each in pieces or [part])
    yield answer([{"text": "", "thoughtSignature": "c2VhbGVk"}], finishReason="STOP")


def respond(method, body):
    if method == "countTokens":
        return {"totalTokens": len(last_text(body))}
    if method == "batchEmbedContents":
        return {"embeddings": [{"values": [0.5]} for _ in body["requests"]]}
    calls = [part for turn in body["contents"] for part in turn["parts"] if "functionCall" in part]
    for part in calls:
        if base64.urlsafe_b64decode(part["thoughtSignature"]) != base64.b64decode(
            signature(part["functionCall"])
        ):
            error = {"code": 400, "message": "Corrupted thought signature.", "status": "INVALID_ARGUMENT"}
            return web.json_response({"error": error}, status=400)
    text, config = last_text(body), body.get("generationConfig", {})
    parts = [{"text": f"Thinking of {text}", "thought": True}] if config.get("thinkingConfig") else []
    tools = [each["name"] for tool in body.get("tools", ()) for each in tool["functionDeclarations"]]
    if tools and not calls:
        for name in tools:
            call = {"name": name, "args": {"text": text}}
            parts.append({"functionCall": call, "thoughtSignature": signature(call)})
    else:
        parts.append({"text": json.dumps({"text": text}) if config.get("responseMimeType") else text})
    return list(events(parts)) if method == "streamGenerateContent" else answer(parts, finishReason="STOP")
