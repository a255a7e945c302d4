"""Servers as child processes, and what their whole process trees cost."""

import asyncio
import os
import socket
import subprocess
import threading
import time
from collections.abc import Awaitable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[1]
_START_SECONDS = 180
_STOP_SECONDS = 10


class BenchmarkError(Exception):
    """A contender could not start, or did not do the work that it was timed for."""


def require(condition: object, fault: str) -> None:
    if not condition:
        raise BenchmarkError(fault)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def clean_environment(folder: Path) -> dict[str, str]:
    """No provider key, proxy or state of the user's reaches a contender."""
    return {"PATH": os.environ["PATH"], "HOME": str(folder), "LANG": "C.UTF-8"}


class Server:
    def __init__(
        self, command: Sequence[object], folder: Path, port: int, env: Mapping[str, str] | None = None
    ) -> None:
        self.folder, self.port, self.url = folder, port, f"http://127.0.0.1:{port}"
        self._log = folder / "output.log"
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                [str(part) for part in command],
                cwd=folder,
                env={**clean_environment(folder), **(env or {})},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    async def wait_for(self, announcement: str = "") -> None:
        """Until the port is open and the output has the announcement."""
        deadline = time.monotonic() + _START_SECONDS
        while announcement not in self._log.read_text() or not self._is_listening():
            if self._process.poll() is not None or time.monotonic() > deadline:
                raise BenchmarkError(f"{self._process.args} did not start:\n{self.last_output()}")
            await asyncio.sleep(0.01)

    def last_output(self) -> str:
        return self._log.read_text()[-2000:]

    def stop(self) -> None:
        if self._process.poll() is not None:
            return
        tree = self._tree()
        self._process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_STOP_SECONDS)
        for process in tree:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self._process.wait()

    def cpu_seconds(self) -> float:
        """User and system time of every thread and descendant, the ended ones included."""
        total = 0.0
        for process in self._tree():
            with suppress(psutil.NoSuchProcess, OSError):
                times = process.cpu_times()
                total += _cpu_clock(process.pid) + times.children_user + times.children_system
        return total

    def pss_bytes(self) -> int:
        total = 0
        for process in self._tree():
            with suppress(psutil.NoSuchProcess):
                total += process.memory_full_info().pss
        return total

    @contextmanager
    def sampling_pss(self) -> Iterator[list[int]]:
        samples, done = [self.pss_bytes()], threading.Event()

        def sample() -> None:
            while not done.wait(0.01):
                samples.append(self.pss_bytes())

        thread = threading.Thread(target=sample)
        thread.start()
        try:
            yield samples
        finally:
            done.set()
            thread.join()

    def _tree(self) -> list[psutil.Process]:
        root = psutil.Process(self._process.pid)
        return [root, *root.children(recursive=True)]

    def _is_listening(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


def _cpu_clock(pid: int) -> float:
    # The id that clock_getcpuclockid(3) gives on Linux. /proc counts only hundredths of a second.
    return time.clock_gettime(~pid << 3 | 2)


def cpu_of_others() -> float:
    """The CPU seconds that the machine has spent on anything but this process and its ended children."""
    machine, ours = psutil.cpu_times(), os.times()
    return machine.user + machine.nice + machine.system - sum(ours[:4])


async def cpu_of(work: Awaitable[object], *servers: Server) -> list[float]:
    """The seconds of CPU time that each server spends on the work."""
    before = [server.cpu_seconds() for server in servers]
    await work
    # Logging and cleaning up go on after the answer.
    await asyncio.sleep(0.03)
    return [server.cpu_seconds() - start for server, start in zip(servers, before, strict=True)]
