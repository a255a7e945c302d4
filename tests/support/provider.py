"""A loopback provider for every dialect that records what it got.

    with Provider() as provider:
        ... provider.url, provider.last.json, provider.seen ...

It echoes the last user text (along a chain, all of it). It echoes into `{"text": ...}` in JSON mode and in a
call to each tool on offer. It signs thinking, and rejects a signed block or prefix that has changed.
`provider.script(handler)` takes over the next request.
"""

import asyncio
import hashlib
import itertools
import json
from collections import deque
from dataclasses import dataclass

from aiohttp import web

from . import gemini
from . import provider_dialects as dialects
from .background import BackgroundServer


@dataclass
class Received:
    method: str
    path: str
    query: str
    headers: object
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def prompt(self):
        body = self.json
        return user_text(body.get("messages") or body.get("input") or body.get("prompt") or "")


def user_text(value):
    if isinstance(value, str):
        return value
    for item in reversed(value):
        if isinstance(item, str):
            return item
        if item.get("role") == "user":
            content = item["content"]
            if isinstance(content, str):
                return content
            return "".join(part.get("text") or str(part.get("content", "")) for part in content)
    return ""


def sse(event):
    if isinstance(event, bytes):
        return event
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()


async def stream(request, events):
    """An event is a dict, raw bytes, seconds to wait, a threading.Event to wait for, or "cut"."""
    response = web.StreamResponse(headers={"content-type": "text/event-stream"})
    await response.prepare(request)
    for event in events:
        if event == "cut":
            request.transport.close()
            break
        if isinstance(event, int | float):
            await asyncio.sleep(event)
        elif hasattr(event, "is_set"):
            while not event.is_set():  # noqa: ASYNC110
                await asyncio.sleep(0.1)
        else:
            await response.write(sse(event))
    return response


def signature(thinking, earlier_messages):
    return hashlib.sha256(json.dumps([thinking, earlier_messages], sort_keys=True).encode()).hexdigest()


class Provider(BackgroundServer):
    def __init__(self, tls=None, piece=3):
        super().__init__(tls)
        self.requests = []
        self.piece = piece
        self.signs = True
        self._scripts = deque()
        self._ids = itertools.count()
        self._stored = {}
        self._history = {}

    @property
    def last(self):
        return self.requests[-1]

    @property
    def seen(self):
        """Everything received, as text."""
        return "\n".join(
            f"{r.path}?{r.query} {list(r.headers.items())} {r.body.decode(errors='replace')}"
            for r in self.requests
        )

    def reset(self):
        self.requests.clear()
        self._scripts.clear()
        self.signs = True

    def script(self, handler):
        """`handler(received)` returns a dict, a list of events for `stream`, or a web.Response."""
        self._scripts.append(handler)

    async def handle(self, request):
        body = await request.content.read()
        received = Received(request.method, request.path, request.query_string, request.headers.copy(), body)
        self.requests.append(received)
        answer = (self._scripts.popleft() if self._scripts else self._answer)(received)
        if isinstance(answer, dict):
            return web.json_response(answer, headers={"x-request-id": "req_provider"})
        return await stream(request, answer) if isinstance(answer, list) else answer

    def _answer(self, received):
        if ":" in received.path:
            return gemini.respond(received.path.rpartition(":")[2], received.json)
        path = received.path.rpartition("/v1/")[2]
        if path.startswith(("audio/transcriptions", "audio/translations")):
            return {"text": "Good morning."}
        if path.startswith("conversations"):
            return self._conversation(path, received)
        if received.method != "POST" or path.endswith("/cancel"):
            return self._stored_response(path, received)
        body = received.json
        if path in ("chat/completions", "completions", "messages", "responses"):
            answer = getattr(self, f"_{path.partition('/')[0]}")(body, received.prompt)
            if isinstance(answer, web.Response):
                return answer
            return list(answer[1]) if body.get("stream") else answer[0]
        return self._other(path, body, received)

    def _reply(self, body, text):
        tools = [tool.get("function") or tool.get("custom") or tool for tool in body.get("tools", [])]
        wants_json = "json_" in json.dumps(
            [body.get(k) for k in ("response_format", "text", "output_config")]
        )
        names = [tool["name"] for tool in tools if "name" in tool]
        return dialects.Reply(json.dumps({"text": text}) if wants_json else text, text, names, self.piece)

    def _chat(self, body, text):
        return dialects.chat(self._reply(body, text), body.get("n", 1))

    def _completions(self, body, text):
        return dialects.completions(self._reply(body, text))

    def _messages(self, body, text):
        for place, message in enumerate(body["messages"]):
            for block in message["content"] if isinstance(message["content"], list) else ():
                signed = block.get("type") == "thinking" and block.get("signature")
                if signed and signed != signature(block["thinking"], body["messages"][:place]):
                    error = {
                        "type": "invalid_request_error",
                        "message": "Invalid signature in thinking block",
                    }
                    return web.json_response({"type": "error", "error": error}, status=400)
        thinking = None
        if body.get("thinking"):
            thought = f"Thinking of {text}"
            thinking = thought, signature(thought, body["messages"]) if self.signs else ""
        name = f"msg_{next(self._ids)}"
        earlier = self._history.get(body.get("thread", {}).get("previous_message_id"), "")
        self._history[name] = text = f"{earlier} {text}".strip() if earlier else text
        return dialects.messages(self._reply(body, text), name, thinking)

    def _responses(self, body, text):
        conversation = body.get("conversation")
        conversation = conversation["id"] if isinstance(conversation, dict) else conversation
        items = body["input"] if isinstance(body.get("input"), list) else []
        compacted = next((item["id"] for item in items if item.get("type") == "compaction"), None)
        if earlier := self._history.get(body.get("previous_response_id") or conversation or compacted):
            text = f"{earlier} {text}"
        name = f"resp_{next(self._ids)}"
        self._history[name] = text
        if conversation:
            self._history[conversation] = text
        whole, events = dialects.responses(self._reply(body, text), name, body)
        self._stored[name] = whole, list(events)
        return self._stored[name]

    def _stored_response(self, path, received):
        name = [*path.split("/"), ""][1]
        if name not in self._stored:
            return web.json_response({"error": {"message": "No such thing"}}, status=404)
        if received.method == "DELETE":
            return {"id": name, "object": "response", "deleted": True}
        if path.endswith("/input_items"):
            return dialects.item_list(self._history[name])
        return self._stored[name]["stream=true" in received.query]

    def _conversation(self, path, received):
        name = [*path.split("/"), f"conv_{next(self._ids)}"][1]
        if received.body:
            added = user_text(received.json.get("items") or "")
            self._history[name] = f"{self._history.get(name, '')} {added}".strip()
        if path.endswith("/items"):
            return dialects.item_list(self._history[name])
        return {"id": name, "object": "conversation", "created_at": 0, "metadata": {}}

    def _other(self, path, body, received):
        if path == "embeddings":
            texts = body["input"] if isinstance(body["input"], list) else [body["input"]]
            data = [
                {"object": "embedding", "index": n, "embedding": [0.5, len(t)]} for n, t in enumerate(texts)
            ]
            return {
                "object": "list",
                "data": data,
                "model": "m",
                "usage": {"prompt_tokens": 1, "total_tokens": 1},
            }
        if path == "rerank":
            documents = enumerate(body["documents"])
            return {
                "results": [
                    {"index": n, "relevance_score": 0.5, "document": {"text": d}} for n, d in documents
                ]
            }
        if path == "moderations":
            return {"id": "modr_0", "model": "m", "results": [{"flagged": False}]}
        if path == "images/generations":
            return {"created": 0, "data": [{"b64_json": "aGk=", "revised_prompt": body["prompt"]}]}
        if path == "audio/speech":
            return web.Response(body=bytes(range(256)) * 2048, content_type="audio/mpeg")
        if path == "responses/compact":
            item = {"type": "compaction", "id": f"cmp_{next(self._ids)}", "encrypted_content": "c2VhbGVk"}
            self._history[item["id"]] = received.prompt
            return {"id": f"resp_{next(self._ids)}", "object": "response.compaction", "output": [item]}
        if path in ("messages/count_tokens", "responses/input_tokens"):
            return {"input_tokens": len(received.prompt)}
        return web.json_response({"error": {"message": "No such path"}}, status=404)
