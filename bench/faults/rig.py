"""A gateway and a sanitizer as processes, between the drill's callers and its provider."""

import asyncio
import json
import re
import time
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import aiohttp
import psutil

from bench.processes import require
from nymgate.common.serving import Http1Server
from tests.support import services
from tests.support.local_gateway import routes_to, sanitizer_table

from .traffic import CLIENTS, HUNG_SECONDS, PLANTED, RESTORED, Callers, Provider

KEY = {"NYMGATE_PLACEHOLDER_KEY": "a key for the drill alone"}
_CRASH_EVENTS = ("request_crashed", "stream_failed", "library")


async def until(condition, what):
    """Returns the seconds that it took. `condition` may be async."""
    started = time.monotonic()
    while not (await met if asyncio.iscoroutine(met := condition()) else met):
        require(time.monotonic() - started < HUNG_SECONDS, f"gave up waiting until {what}")
        await asyncio.sleep(0.05)
    return time.monotonic() - started


def workers_of(server):
    return psutil.Process(server.process.pid).children()


def mebibytes(server):
    """Anonymous PSS of a service and its workers. The rest is library code, whose share moves with other programs."""
    total = 0
    for process in (server.process, *workers_of(server)):
        with suppress(OSError):
            total += sum(
                map(
                    int,
                    re.findall(r"Pss_Anon: +(\d+)", Path(f"/proc/{process.pid}/smaps_rollup").read_text()),
                )
            )
    require(total, "this system does not report Pss_Anon")
    return total / 1024


class Rig:
    """Everything that it starts ends with `stack`."""

    def __init__(self, stack, folder, ner):
        self.stack, self.folder, self._ner = stack, folder, ner
        self.provider = Provider()

    def new_sanitizer(self, config="", folder=None):
        return services.sanitizer(folder or self.folder, f'ner = "{self._ner}"\n{config}', KEY)

    async def start(self, sanitizer=None, server="", http_version="1.1"):
        """`server` continues the gateway's [server] table."""
        connector = aiohttp.TCPConnector(limit=0)
        self.http = await self.stack.enter_async_context(aiohttp.ClientSession(connector=connector))
        self._upstream = Http1Server(self.provider.handle)
        port = services.free_port()
        acceptor = await asyncio.get_running_loop().create_server(
            self._upstream, "127.0.0.1", port, backlog=4096
        )
        self.stack.push_async_callback(self._upstream.close)
        self.stack.callback(acceptor.close)
        self.sanitizer = await self.run(sanitizer or self.new_sanitizer())
        table = sanitizer_table(self.sanitizer.url, stream_http_version=http_version)
        config = f'state_dir = "gateway-state"\n{server}\n{routes_to(f"http://127.0.0.1:{port}")}{table}'
        self.gateway = await self.run(services.gateway(self.folder, config))
        self.callers = Callers(self.http, self.gateway.url, self.provider)

    async def run(self, server):
        await asyncio.to_thread(server.start)
        self.stack.push_async_callback(asyncio.to_thread, server.stop)
        return server

    async def post(self, path, server=None, **body):
        async with self.http.post((server or self.sanitizer).url + path, json=body) as response:
            return await response.json()

    async def metric(self, server, name):
        async with self.http.get(f"{server.url}/metrics") as response:
            lines = (await response.text()).splitlines()
        return sum(float(line.rpartition(" ")[2]) for line in lines if line.startswith(name))

    async def readiness(self):
        async with self.http.get(f"{self.sanitizer.url}/readyz") as response:
            return response.status

    async def recovery(self):
        """The seconds until a whole round of calls is served in full."""

        async def served():
            return set(await asyncio.gather(*(self.callers.call() for _ in range(CLIENTS)))) == {RESTORED}

        return await until(served, "calls are served again")

    @asynccontextmanager
    async def holding(self, count):
        """Streams that stand in the middle of a placeholder until the block ends."""
        self.provider.gate.clear()
        calls, self.callers.held = [], 0

        def all_open():
            return self.callers.held == len(calls)

        try:
            while len(calls) < count:
                wave = min(100, count - len(calls))
                calls += [asyncio.create_task(self.callers.call("hold", True)) for _ in range(wave)]
                await until(all_open, f"{len(calls)} streams are open")
            at_sanitizer = await self.metric(self.sanitizer, "nymgate_sanitizer_open_streams")
            require(
                at_sanitizer >= count, f"only {at_sanitizer:.0f} of {count} streams reached the sanitizer"
            )
            yield calls
        finally:
            self.provider.gate.set()
            await asyncio.gather(*calls)

    async def is_idle(self):
        running = [name for name in ("gateway", "sanitizer") if getattr(self, name).process.poll() is None]
        streams = [await self.metric(getattr(self, name), f"nymgate_{name}_open_streams") for name in running]
        return not self._upstream.open_requests and not any(streams)

    def check_traces(self):
        require(not self.provider.leaks, f"{self.provider.leaks} requests reached the provider with a value")
        for path in self.folder.rglob("*"):
            if path.is_file():
                require(PLANTED.encode() not in path.read_bytes(), f"{path.name} holds a planted value")
        for server in (self.gateway, self.sanitizer):
            for line in server.log.splitlines():
                require(
                    line.startswith("{") and json.loads(line)["event"] not in _CRASH_EVENTS, f"logged {line}"
                )
