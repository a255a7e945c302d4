"""Serves aiohttp applications from a thread, one after another on the same port."""

import asyncio
import threading

from aiohttp import web

from tests.support.services import free_port


class Host:
    def __init__(self):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._loop = asyncio.new_event_loop()
        self._done = asyncio.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._runner = None

    def serve(self, app, tls=None):
        asyncio.run_coroutine_threadsafe(self._replace(app, tls), self._loop).result()
        return self.url

    def stop(self):
        self.serve(None)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.stop()
        self._loop.call_soon_threadsafe(self._done.set)
        self._thread.join()

    def _run(self):
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._done.wait())

    async def _replace(self, app, tls):
        if self._runner:
            await self._runner.cleanup()
            self._runner = None
        if app is not None:
            self._runner = web.AppRunner(app, shutdown_timeout=0.01, access_log=None)
            await self._runner.setup()
            await web.TCPSite(self._runner, "127.0.0.1", self.port, ssl_context=tls).start()
