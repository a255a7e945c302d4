"""Starts the gateway, reloads its config and stops it."""

import asyncio
import gc
import logging
import os
import socket
import ssl

from nymgate.common.access import is_loopback
from nymgate.common.config import OVERRIDES_ENV, ConfigError, ConfigFile
from nymgate.common.logs import log
from nymgate.common.reload import log_reloaded, watch_config
from nymgate.common.serving import Http1Server, bind, run_service, serve
from nymgate.common.tls import server_context

from .app import App
from .config import GatewayConfig, load_gateway_config, weakenings
from .metrics import RunTotals
from .runtime import ProcessState, Runtime
from .streams.relay import LINGER_SECONDS

_NEED_A_RESTART = (
    *(("server", key) for key in ("host", "port", "tls", "state_dir", "store_url", "store_password_env")),
    ("cache", "max_memory_bytes"),
)


def run(file: ConfigFile) -> None:
    config = load_gateway_config(file)
    tls = server_context(config.server.tls, "server") if config.server.tls else None
    listener = bind(config.server.host, config.server.port, "server")
    run_service(_serve(file, config, listener, tls))


async def _serve(
    file: ConfigFile, config: GatewayConfig, listener: socket.socket, tls: ssl.SSLContext | None
) -> None:
    process = ProcessState(config)
    if OVERRIDES_ENV in os.environ:
        process.metrics.run_totals = RunTotals()
    app = App(Runtime(config, process))
    reloader = _Reloader(app, process)
    watching = asyncio.create_task(
        watch_config(
            file, reloader.apply, process.metrics.registry, lambda: app.runtime.config.pii_sanitizer.tls.files
        )
    )
    if not config.pii_sanitizer.sanitizes_requests:
        log(logging.WARNING, "requests_unsanitized", reason="[pii_sanitizer] turns the request leg off")
    if not tls and not is_loopback(config.server.host):
        log(
            logging.WARNING,
            "plain_http",
            reason="callers' text arrives unencrypted; set server.tls, or put TLS in front",
        )
    # Full collections would otherwise walk every imported module while streams wait.
    gc.freeze()
    try:
        await serve(
            Http1Server(app.handle, lambda: app.runtime.config.server.caller_timeout_secs), listener, tls
        )
    finally:
        if totals := process.metrics.run_totals:
            log(logging.INFO, "run_totals", **totals.counts)
        watching.cancel()
        await reloader.close()
        await app.runtime.close()
        await process.close()


class _Reloader:
    def __init__(self, app: App, process: ProcessState) -> None:
        self._app, self._process = app, process
        self._at_start = app.runtime.config
        self._retiring: set[asyncio.Task[None]] = set()

    async def apply(self, file: ConfigFile) -> None:
        config = await asyncio.to_thread(load_gateway_config, file)
        if not config.virtual_keys and not is_loopback(self._at_start.server.host):
            raise ConfigError(file.problem("virtual_keys", "the gateway still listens beyond loopback"))
        old, self._app.runtime = self._app.runtime, Runtime(config, self._process)
        self._retiring.add(task := asyncio.create_task(_retire(old)))
        task.add_done_callback(self._retiring.discard)
        needs_restart = [
            f"{table}.{key}"
            for table, key in _NEED_A_RESTART
            if getattr(getattr(config, table), key) != getattr(getattr(self._at_start, table), key)
        ]
        log_reloaded(weakenings(old.config, config), needs_restart)

    async def close(self) -> None:
        for task in self._retiring:
            task.cancel()
        await asyncio.gather(*self._retiring, return_exceptions=True)


async def _retire(runtime: Runtime) -> None:
    try:
        idle = False
        while not idle:
            # One more sleep after the last request, whose restore stream lingers.
            idle = not runtime.open_requests
            await asyncio.sleep(LINGER_SECONDS)
    finally:
        await runtime.close()
