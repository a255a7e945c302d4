"""Callers, the provider that echoes them, and the verdict on each answer."""

import asyncio
import itertools
import json
import re
import time
import uuid
from collections import Counter
from contextlib import asynccontextmanager

import aiohttp
from aiohttp import web

from tests.support.local_gateway import PATHS, delta_text, events_of, request_body
from tests.support.provider import sse
from tests.support.provider_dialects import DONE, Reply, chat, chunk

# Every planted value holds this word.
PLANTED = "quillwort"
CLIENTS = 16
HUNG_SECONDS = 60

RESTORED = "restored"
PLACEHOLDERS = "with placeholders"
REFUSED = "refused"
CUT = "ended by an error"
NOT_ACCEPTED = "not accepted"

_LABEL = re.compile(r"<EMAIL_ADDRESS_\w+>")
_PIECE = 7
_ENDLESS_EVENT = sse(chunk({"content": "and so on " * 1000}))


def prompt_of(number):
    """The text, and its values in order."""
    values = [f"{role}{number}@{PLANTED}.example.org" for role in ("to", "copy")]
    return f'write to {values[0]} if a < b, say "é😀" and copy {values[1]} <', values


class Provider:
    """A model is named MANNER/NUMBER. All manners but `echo` strike in the middle of the second placeholder."""

    def __init__(self):
        self.leaks = self.floods_ended = 0
        self.gate = asyncio.Event()
        self.sent = {}
        """By number: the prompt as it arrived, and how much of it was echoed."""

    async def handle(self, request):
        raw = await request.read()
        self.leaks += PLANTED.encode() in raw
        if request.path == PATHS["responses"]:
            # No echo, so that only the chain can tell the sanitizer about an earlier turn's values.
            return web.json_response({"id": f"resp_{uuid.uuid4().hex}", "output": []})
        body = json.loads(raw)
        manner, number = body["model"].split("/")
        text = body["messages"][-1]["content"]
        middle = text.rfind("<EMAIL") + 5
        self.sent[int(number)] = text, middle if manner in ("cut", "stall") else len(text)
        if body["stream"]:
            kind, first, rest = "text/event-stream", _events(text[:middle]), _events(text[middle:])
            rest += [sse(chunk({}, "stop")), DONE]
        else:
            whole = json.dumps(chat(Reply(text))[0]).encode()
            kind, first, rest = "application/json", [whole[:50]], [whole[50:]]
        response = web.StreamResponse(headers={"content-type": kind})
        await response.prepare(request)
        await _trickle(response, first)
        if manner == "cut":
            request.transport.close()
            return response
        if manner in ("hold", "stall"):
            await (self.gate.wait() if manner == "hold" else asyncio.Future())
        if manner == "endless":
            await self._flood(response)
        await _trickle(response, rest)
        return response

    async def _flood(self, response):
        try:
            while True:
                await _trickle(response, [_ENDLESS_EVENT * 10])
        finally:
            self.floods_ended += 1


def _events(text):
    return [sse(chunk({"content": piece})) for piece in Reply(text, piece=_PIECE).cut(text)]


async def _trickle(response, pieces):
    for piece in pieces:
        await response.write(piece)
        await asyncio.sleep(0.01)


class Callers:
    def __init__(self, http, gateway_url, provider):
        self.outcomes = Counter()
        self.longest = 0.0
        self.held = 0
        """Calls in the manner `hold` whose first words have arrived."""
        self._http, self._url, self._provider = http, gateway_url + PATHS["chat"], provider
        self._numbers = itertools.count()

    def post(self, manner, stream, number=None):
        number = next(self._numbers) if number is None else number
        body = request_body("chat", prompt_of(number)[0], model=f"{manner}/{number}", stream=stream)
        return self._http.post(self._url, json=body)

    async def call(self, manner="echo", stream=None):
        """Every other call is streamed, unless `stream` says."""
        number, started = next(self._numbers), time.monotonic()
        try:
            async with asyncio.timeout(HUNG_SECONDS):
                outcome = await self._outcome(manner, number % 2 == 0 if stream is None else stream, number)
        except TimeoutError:
            outcome = "HUNG"
        except aiohttp.ClientError:
            outcome = "BROKEN OFF" if number in self._provider.sent else NOT_ACCEPTED
        self._provider.sent.pop(number, None)
        self.outcomes[outcome] += 1
        self.longest = max(self.longest, time.monotonic() - started)
        return outcome

    @asynccontextmanager
    async def load(self):
        """Keeps the clients calling, from a second before the block to its end."""
        running = True

        async def client():
            while running:
                if await self.call() != RESTORED:
                    await asyncio.sleep(0.1)

        clients = asyncio.gather(*(client() for _ in range(CLIENTS)))
        try:
            await asyncio.sleep(1)
            yield
        finally:
            running = False
            await clients

    async def _outcome(self, manner, stream, number):
        async with self.post(manner, stream, number) as response:
            first = await response.content.readany()
            self.held += manner == "hold"
            body = (first + await response.content.read()).decode()
        if response.status != 200:
            clean = response.status in (502, 504) and "error" in json.loads(body) and PLANTED not in body
            return REFUSED if clean else f"STATUS {response.status}"
        if not stream:
            return judge(
                json.loads(body)["choices"][0]["message"]["content"], number, *self._provider.sent[number]
            )
        events = events_of(body)
        outcome = judge("".join(map(delta_text, events)), number, *self._provider.sent[number])
        if body.encode().endswith(DONE):
            return outcome
        return CUT if outcome == RESTORED and "error" in events[-1] else "WRONG ENDING"


def judge(answer, number, hidden, echoed):
    """An answer must be what the provider sent, with some or all placeholders swapped for this call's values."""
    labels, values = _LABEL.findall(hidden), prompt_of(number)[1]
    hidden_again = answer
    for label, value in zip(labels, values, strict=False):
        hidden_again = hidden_again.replace(value, label)
    if hidden_again != hidden[:echoed]:
        return "WRONG TEXT"
    return PLACEHOLDERS if _LABEL.search(answer) else RESTORED
