"""The gateway and the sanitizer of one `nymgate run`, on ports of their own."""

import json
import signal
import socket
from pathlib import Path
from typing import Any

from nymgate.common.access import is_loopback
from nymgate.common.config import OVERRIDES_ENV, ConfigFile
from nymgate.common.errors import StartupError
from nymgate.gateway.config import load_gateway_config
from nymgate.gateway.config.sanitizer import LocalSanitizer, SanitizerTable

from .supervision import Service, open_when_ready, service_options

HOST = "127.0.0.1"


class PrivateGateway:
    def __init__(self, file: ConfigFile, log_path: Path) -> None:
        self._file, self._log_path = file, log_path
        self._config = load_gateway_config(file)
        self._services: list[Service] = []
        self._is_up = False
        self.activity_url: str | None = None
        # The services inherit these, so no other program can take a port in between.
        self._listeners = {"gateway": socket.create_server((HOST, 0))}
        if self._config.pii_sanitizer.enabled and self._calls_own_sanitizer():
            self._listeners["sanitizer"] = socket.create_server((HOST, 0))
        self._ports = {name: listener.getsockname()[1] for name, listener in self._listeners.items()}
        self.url = f"http://{HOST}:{self._ports['gateway']}"
        self.has_providers = bool(self._config.providers)

    async def start(self, relays: list[dict[str, Any]]) -> None:
        options = service_options(self._file.path, "info")
        env = {OVERRIDES_ENV: json.dumps({"relays": relays, **self._addresses()})}
        with self._log_path.open("ab") as log:
            for name, listener in self._listeners.items():
                with listener:
                    service = await Service.start(name, options, env=env, listener=listener, output=log)
                self._services.append(service)
        urls = await open_when_ready(self._services) or {}
        self._is_up = bool(urls)
        if "sanitizer" in urls:
            self.activity_url = f"{urls['sanitizer']}/#activity"
        if not self._is_up:
            lines = self._log_path.read_text(errors="replace").splitlines()
            causes = [line.removeprefix("nymgate: ") for line in lines if not line.startswith("{")]
            raise StartupError("\n".join(causes) or "a service ended while it was starting")

    async def stop(self) -> list[str]:
        """Returns the names of the services that had ended by themselves."""
        dead = [service.name for service in self._services if service.process.returncode is not None]
        # The gateway is first: its open streams need the sanitizer to finish.
        for service in self._services:
            service.signal(signal.SIGTERM if self._is_up else signal.SIGKILL)
            await service.process.wait()
        return dead

    def _calls_own_sanitizer(self) -> bool:
        """Whether `[pii_sanitizer]` is absent, or names the sanitizer that the same file sets up."""
        called = self._config.pii_sanitizer
        if isinstance(called, LocalSanitizer):
            return True
        assert called.url
        own_port = self._file.parse(SanitizerTable).sanitizer.port
        return is_loopback(called.url.host or "") and called.url.port == own_port

    def _addresses(self) -> dict[str, dict[str, object]]:
        tables: dict[str, dict[str, object]] = {
            "server": {"host": HOST, "port": self._ports["gateway"], "tls": None}
        }
        if port := self._ports.get("sanitizer"):
            tables["sanitizer"] = {"host": HOST, "port": port}
            if "pii_sanitizer" in self._file.tables:
                urls = self._config.pii_sanitizer.urls
                tables["pii_sanitizer"] = {key: str(url.with_port(port)) for key, url in urls.items()}
        return tables
