"""Stands between the contenders and the model: it sees what the model is sent, and asks nothing twice."""

import hashlib
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import aiohttp
from aiohttp import web

from bench.inputs import Json
from bench.processes import free_port, require


class Relay:
    def __init__(self, session: aiohttp.ClientSession, model_url: str, key: str, cache: Path | None) -> None:
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.last_request: Json = {}
        self._session = session
        self._model_url = model_url.rstrip("/")
        self._headers = {"authorization": f"Bearer {key}"} if key else {}
        self._cache = cache
        lines = cache.read_text(encoding="utf-8").splitlines() if cache and cache.exists() else []
        self._answers = dict(map(json.loads, lines))

    async def ask(self, path: str, body: Json) -> Json:
        self.last_request = body
        digest = hashlib.sha256(json.dumps([path, sorted(body.items())]).encode()).hexdigest()
        if digest not in self._answers:
            async with self._session.post(self._model_url + path, json=body, headers=self._headers) as answer:
                require(answer.ok, f"the model gave {answer.status}: {(await answer.text())[:300]}")
                self._answers[digest] = await answer.json()
            if self._cache:
                with self._cache.open("a", encoding="utf-8") as file:
                    file.write(json.dumps([digest, self._answers[digest]]) + "\n")
        return self._answers[digest]

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        async def handle(request: web.Request) -> web.Response:
            return web.json_response(await self.ask(f"/{request.match_info['path']}", await request.json()))

        app = web.Application()
        app.router.add_post("/v1/{path:.+}", handle)
        runner = web.AppRunner(app)
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", self.port).start()
            yield
        finally:
            await runner.cleanup()
