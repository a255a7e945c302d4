"""Serves aiohttp applications in the background, one after another on the same port."""

from aiohttp import web

from tests.support.background import run
from tests.support.services import free_port


class Host:
    def __init__(self):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._runner = None

    def serve(self, app):
        self.stop()
        run(self._start(app))
        return self.url

    def stop(self):
        if self._runner:
            run(self._runner.cleanup())
            self._runner = None

    async def _start(self, app):
        self._runner = web.AppRunner(app, shutdown_timeout=0.01, lingering_time=0, access_log=None)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port).start()
