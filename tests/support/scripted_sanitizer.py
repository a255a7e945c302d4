"""A sanitizer that numbers email addresses, knows no extension, and fails when told to."""

import asyncio
import json
import re
from collections import defaultdict, deque

from aiohttp import web

from .background import BackgroundServer

EMAIL = re.compile(r"[a-z.]+@[a-z]+\.[a-z]+")


class Holdback:
    """Answers the lines of one restore stream."""

    def __init__(self, mapping):
        self._mapping, self._held = mapping, {}

    def answer(self, line):
        if "channel" not in line:
            return {"seq": line["seq"], "text": self._held.pop(line.get("close"), ""), "held": 0}
        text = self._held.get(line["channel"], "") + line["text"]
        start = text.rfind("<")
        holds = start >= 0 and any(label[:-1].startswith(text[start:]) for label in self._mapping)
        text, self._held[line["channel"]] = (text[:start], text[start:]) if holds else (text, "")
        for label, value in self._mapping.items():
            text = text.replace(
                label, json.dumps(value, ensure_ascii=False)[1:-1] if line.get("format") else value
            )
        return {"seq": line["seq"], "text": text, "held": len(self._held[line["channel"]])}


class ScriptedSanitizer(BackgroundServer):
    def __init__(self, tls=None):
        super().__init__(tls)
        self.calls = defaultdict(list)
        self.headers = None
        self.lines = []
        self.on_line = lambda line, reply: reply
        """Returns the reply, raw bytes, None to stay silent, or "cut"."""
        self._scripts = defaultdict(deque)
        self._mappings = {}

    def script(self, path, *answers):
        """Each takes one call: a web.Response, a dict, "cut", "stall", or None for the usual answer."""
        self._scripts[path].extend(answers)

    async def handle(self, request):
        self.headers = request.headers
        if request.method == "GET":
            return web.Response(status=404)
        streams = request.path == "/restore-stream"
        envelope = json.loads(await (request.content.readline() if streams else request.content.read()))
        self.calls[request.path].append(envelope)
        answer = self._scripts[request.path].popleft() if self._scripts[request.path] else None
        if answer == "cut":
            request.transport.close()
        if answer in ("cut", "stall"):
            await asyncio.sleep(60)
        if answer is None and streams:
            return await self._stream(request, self._mappings[envelope["restoration_token"]])
        if answer is None:
            answer = self._sanitize(envelope) if request.path == "/sanitize" else self._restore(envelope)
        return web.json_response(answer) if isinstance(answer, dict) else answer

    def _sanitize(self, envelope):
        labels, kind = {}, "EMAIL_ADDRESS" if envelope["direction"] == "request" else "NEW_EMAIL"
        text = EMAIL.sub(
            lambda found: labels.setdefault(found[0], f"<{kind}_{len(labels) + 1}>"),
            json.dumps(envelope["content"]),
        )
        reply = {"content": json.loads(text), "findings": []}
        if labels:
            reply["findings"] = [
                {"entity_type": "EMAIL_ADDRESS", "count": len(labels), "placeholders": [*labels.values()]}
            ]
            if envelope["reversible"]:
                reply["restoration_token"] = token = f"opaque-handle-{len(self._mappings)}"
                self._mappings[token] = {label: value for value, label in labels.items()}
        return reply

    def _restore(self, envelope):
        text = json.dumps(envelope["content"])
        for label, value in self._mappings[envelope["restoration_token"]].items():
            text = text.replace(label, value)
        return {"content": json.loads(text), "restored": 1}

    async def _stream(self, request, mapping):
        holdback, response = Holdback(mapping), web.StreamResponse()
        while raw := await request.content.readline():
            self.lines.append(line := json.loads(raw))
            reply = self.on_line(line, holdback.answer(line))
            if reply == "cut":
                request.transport.close()
                break
            if reply is not None:
                await response.prepare(request)
                await response.write(
                    reply if isinstance(reply, bytes) else json.dumps(reply).encode() + b"\n"
                )
        return response
