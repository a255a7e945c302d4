"""Starts a service as a child process that ends when we do."""

import asyncio
import os
import socket
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from nymgate.common.supervised import LISTENER_ENV, SUPERVISED_ENV


@dataclass(frozen=True)
class Service:
    name: str
    process: asyncio.subprocess.Process
    channel: socket.socket

    @classmethod
    async def start(
        cls,
        name: str,
        options: Sequence[str],
        *,
        env: Mapping[str, str] | None = None,
        listener: socket.socket | None = None,
        output: IO[bytes] | None = None,
    ) -> "Service":
        ours, theirs = socket.socketpair()
        ours.setblocking(False)
        inherited = {LISTENER_ENV: listener.fileno()} if listener else {}
        variables = {SUPERVISED_ENV: "1", **{name: str(number) for name, number in inherited.items()}}
        with theirs:
            # In a session of its own, so that Ctrl-C reaches only us and we choose the order of stopping.
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "nymgate", name, *options),
                stdin=theirs.fileno(),
                stdout=output,
                stderr=output,
                pass_fds=tuple(inherited.values()),
                env={**os.environ, **(env or {}), **variables},
                start_new_session=True,
            )
        return cls(name, process, ours)

    def signal(self, number: int) -> None:
        with suppress(ProcessLookupError):
            self.process.send_signal(number)


def service_options(config_path: Path | None, log_level: str) -> list[str]:
    return ["--log-level", log_level, *(["--config", str(config_path)] if config_path else [])]


async def open_when_ready(services: Sequence[Service]) -> dict[str, str] | None:
    """Let the services accept requests once all can. Returns their URLs, or None if one has ended."""
    loop = asyncio.get_running_loop()
    urls = {}
    try:
        for service in services:
            if not (url := await loop.sock_recv(service.channel, 1024)):
                return None
            urls[service.name] = url.decode()
        for service in services:
            service.channel.send(b"g")
    except OSError:
        return None
    return urls
