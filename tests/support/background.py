"""Servers inside the test process, on one background event loop."""

import asyncio
import socket
import threading
from functools import cache

import uvloop

from nymgate.common.serving import Http1Server


@cache
def _loop():
    loop = uvloop.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


def run(coroutine):
    return asyncio.run_coroutine_threadsafe(coroutine, _loop()).result(60)


class BackgroundServer:
    """Subclasses define `async handle(request)`. Use as a context manager."""

    def __init__(self, tls=None):
        self._tls = tls
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=4096)
        self.port = self._listener.getsockname()[1]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"

    async def start(self):
        self._server = Http1Server(self.handle)
        self._acceptor = await asyncio.get_running_loop().create_server(
            self._server, sock=self._listener, ssl=self._tls, backlog=4096
        )

    async def stop(self):
        self._acceptor.close()
        await self._server.close()

    @property
    def open_requests(self):
        return self._server.open_requests

    def __enter__(self):
        run(self.start())
        return self

    def __exit__(self, *_):
        run(self.stop())
