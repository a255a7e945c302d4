"""A gateway's three HTTP calls and nothing else: the least that one built on aiohttp can cost.

Run as `python -m bench.bare_relay PORT STAND_INS_URL`.
"""

import asyncio
import sys

import aiohttp
import uvloop
from aiohttp import web
from yarl import URL

_OPENING = b'{"content":'


async def serve(port: int, stand_ins: URL) -> None:
    session = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(None), cookie_jar=aiohttp.DummyCookieJar())
    sanitize, provider, restore = (
        stand_ins / path for path in ("sanitize", "v1/chat/completions", "restore")
    )

    async def post(url: URL, body: bytes) -> bytes:
        async with session.post(url, data=body) as response:
            return await response.read()

    async def handle(request: web.BaseRequest) -> web.Response:
        sanitized = await post(sanitize, _OPENING + await request.content.read() + b"}")
        answer = await post(provider, sanitized)
        return web.Response(body=await post(restore, _OPENING + answer + b"}"))

    server = await asyncio.get_running_loop().create_server(
        web.Server(handle, access_log=None), "127.0.0.1", port
    )
    await server.serve_forever()


if __name__ == "__main__":
    uvloop.run(serve(int(sys.argv[1]), URL(sys.argv[2])))
