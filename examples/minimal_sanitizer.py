"""A small, complete sanitizer for Rolter's contract. It hides email addresses, and needs only aiohttp.

    python examples/minimal_sanitizer.py 8000
    nymgate conformance http://127.0.0.1:8000 --http 1.1

With SANITIZER_TOKEN set, callers must send it as a bearer token.
"""

import hmac
import json
import os
import re
import secrets
import sys
import time
from contextlib import suppress

from aiohttp import web

EMAIL = re.compile(r'(?:"[\w .]{1,64}"|[\w.+-]{1,64})@[\w-]{1,63}(?:\.[\w-]{1,63})+')
LIFETIME_SECONDS = 3600
# Rolter cannot parse the reply to the deepest body that it accepts.
MAX_DEPTH = 100


def depth(value):
    if isinstance(value, dict):
        value = list(value.values())
    return 1 + max(map(depth, value), default=0) if isinstance(value, list) else 0


def map_strings(value, change, in_json=False):
    """Apply `change(text, in_json)` to every string. Tool arguments are JSON inside a string."""
    if isinstance(value, str):
        return change(value, in_json)
    if isinstance(value, list):
        return [map_strings(item, change) for item in value]
    if isinstance(value, dict):
        return {key: map_strings(item, change, key == "arguments") for key, item in value.items()}
    return value


class Hider:
    """Numbers the addresses of one body."""

    def __init__(self, content, direction):
        self.labels = {}
        self.count = 0
        self._number = 0
        self._source = json.dumps(content, ensure_ascii=False)
        # An answer is restored after it is sanitized, so its labels must differ from the request's.
        self._kind = "EMAIL_ADDRESS" if direction == "request" else "NEW_EMAIL_ADDRESS"

    def hide(self, text, in_json):
        if in_json and EMAIL.search(text.replace("\\", "")):
            with suppress(ValueError):
                return json.dumps(map_strings(json.loads(text), self.hide))
        return EMAIL.sub(self._label, text) if "@" in text else text

    def _label(self, match):
        value = match[0]
        while value not in self.labels:
            self._number += 1
            label = f"<{self._kind}_{self._number}>"
            # A label that the caller wrote would be restored along with ours.
            if label not in self._source:
                self.labels[value] = label
        self.count += 1
        return self.labels[value]


class Restorer:
    def __init__(self, originals):
        self.count = 0
        self._originals = originals
        self._pattern = re.compile("|".join(map(re.escape, originals)))
        self._prefixes = {label[:end] for label in originals for end in range(1, len(label))}
        self._longest = max(map(len, originals))

    def restore(self, text, in_json):
        def original(match):
            value = self._originals[match[0]]
            self.count += 1
            return json.dumps(value, ensure_ascii=False)[1:-1] if in_json else value

        return self._pattern.sub(original, text)

    def split(self, text):
        """Cut off the end of `text` that could still become a label."""
        for start in range(max(0, len(text) - self._longest), len(text)):
            if text[start:] in self._prefixes:
                return text[:start], text[start:]
        return text, ""


class Sanitizer:
    def __init__(self):
        self._exchanges = {}

    async def sanitize(self, request):
        call = await request.json()
        content, direction = call["content"], call["direction"]
        if call.get("truncated") or depth(content) > MAX_DEPTH:
            if direction == "response":
                # The content of a 200 would replace the answer.
                raise web.HTTPRequestEntityTooLarge(0, text="the answer is too large to scan")
            # After an error status, a fail-open gateway forwards the raw body.
            return web.json_response({"content": "the request is too large to scan"})
        hider = Hider(content, direction)
        if "EMAIL_ADDRESS" in call.get("entities", ["EMAIL_ADDRESS"]):
            content = map_strings(content, hider.hide)
        reply = {"content": content, "findings": []}
        if labels := list(hider.labels.values()):
            finding = {"entity_type": "EMAIL_ADDRESS", "count": hider.count, "placeholders": labels}
            reply["findings"].append(finding)
            if call["reversible"]:
                originals = {label: value for value, label in hider.labels.items()}
                reply["restoration_token"] = self._store(call, originals)
        return web.json_response(reply)

    async def restore(self, request):
        call = await request.json()
        restorer = self._redeem(call)
        restored = map_strings(call["content"], restorer.restore)
        return web.json_response({"content": restored, "restored": restorer.count})

    async def restore_stream(self, request):
        lines = read_lines(request)
        restorer = self._redeem(await anext(lines, {}))
        response = web.StreamResponse(headers={"content-type": "application/x-ndjson"})
        held = {}
        # The gateway hangs up without waiting for the last reply.
        with suppress(ConnectionError):
            await response.prepare(request)
            async for line in lines:
                text, rest = "", ""
                if "channel" in line:
                    channel = line["channel"]
                    ready, rest = restorer.split(held.get(channel, "") + line["text"])
                    text = restorer.restore(ready, line.get("format") == "json")
                    held[channel] = rest
                elif "close" in line:
                    text = held.pop(line["close"], "")
                answer = {"seq": line["seq"], "text": text, "held": len(rest)}
                await response.write(json.dumps(answer).encode() + b"\n")
                if line.get("end"):
                    break
        return response

    def _store(self, call, originals):
        now = time.monotonic()
        for token, (expiry, _, _) in list(self._exchanges.items()):
            if expiry > now:
                break
            del self._exchanges[token]
        token = secrets.token_urlsafe()
        self._exchanges[token] = (now + LIFETIME_SECONDS, call["tenant"], originals)
        return token

    def _redeem(self, call):
        expiry, tenant, originals = self._exchanges.get(call["restoration_token"], (0, None, None))
        if expiry < time.monotonic() or tenant != call["tenant"]:
            raise web.HTTPNotFound(text="unknown token")
        return Restorer(originals)


async def read_lines(request):
    pending = b""
    async for chunk in request.content.iter_any():
        *whole, pending = (pending + chunk).split(b"\n")
        for raw in whole:
            yield json.loads(raw)


def make_app(bearer=None):
    @web.middleware
    async def guard(request, handler):
        given = request.headers.get("authorization", "").encode(errors="replace")
        if bearer and not hmac.compare_digest(given, f"Bearer {bearer}".encode()):
            raise web.HTTPUnauthorized()
        try:
            return await handler(request)
        except (KeyError, TypeError, ValueError):
            raise web.HTTPBadRequest(text="not a valid envelope") from None

    sanitizer = Sanitizer()
    app = web.Application(middlewares=[guard], client_max_size=64 << 20)
    app.router.add_post("/sanitize", sanitizer.sanitize)
    app.router.add_post("/restore", sanitizer.restore)
    app.router.add_post("/restore-stream", sanitizer.restore_stream)
    return app


if __name__ == "__main__":
    port = int(sys.argv[1]) if len(sys.argv) > 1 else 8000
    web.run_app(make_app(os.environ.get("SANITIZER_TOKEN")), host="127.0.0.1", port=port)
