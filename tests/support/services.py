"""Runs the real commands as processes on free ports."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

BIN = Path(sys.executable).parent
ROOT = Path(__file__).parents[2]
# For a shared sanitizer, so that a slow machine sheds none of a burst.
PATIENT = "scan_timeout_ms = 60000\n"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return result


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def find_program(*names):
    """Skips the test without the program, except in CI."""
    search = os.pathsep.join([str(ROOT / ".tools/bin"), os.environ["PATH"]])
    for name in names:
        if found := shutil.which(name, path=search):
            return found
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not installed")


class Process:
    """A server process with its output in a file."""

    def __init__(self, command, folder, port, env=None, ready=None):
        self.command, self.folder, self.port = [str(part) for part in command], folder, port
        self.env = {**os.environ, **(env or {})}
        self.url = f"http://127.0.0.1:{port}"
        self.log_path = folder / f"{port}.log"
        self._ready = ready

    @property
    def log(self):
        return self.log_path.read_text()

    def start(self):
        with self.log_path.open("a") as log:
            self.process = subprocess.Popen(
                self.command, cwd=self.folder, env=self.env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        earlier = len(self.log)

        def ready():
            assert self.process.poll() is None, self.log
            return self._ready in self.log[earlier:] if self._ready else is_listening(self.port)

        try:
            wait_until(ready)
        except BaseException:
            self.process.kill()
            raise
        return self

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        try:
            return self.process.wait(40)
        finally:
            self.process.kill()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()


def service(name, folder, config, port, env=None):
    """`nymgate NAME` at debug level. Its config file is `.config`."""
    path = folder / f"{name}-{port}.toml"
    path.write_text(config)
    command = [BIN / "nymgate", name, "--config", path]
    process = Process(command, folder, port, {"NYMGATE_LOG_LEVEL": "debug", **(env or {})}, '"listening"')
    process.config = path
    return process


def sanitizer(folder, config="", env=None, port=None):
    """`config` continues the [sanitizer] table, and may go on to others."""
    port = port or free_port()
    return service(
        "sanitizer", folder, f'[sanitizer]\nport = {port}\nstate_dir = "state"\n{config}', port, env
    )


def gateway(folder, config="", env=None, port=None):
    """`config` continues the [server] table, and may go on to others."""
    port = port or free_port()
    return service("gateway", folder, f"[server]\nport = {port}\n{config}", port, env)


@contextmanager
def valkey(folder):
    port = free_port()
    program = find_program("valkey-server", "redis-server")
    with Process([program, "--port", port, "--bind", "127.0.0.1", "--save", ""], folder, port) as server:
        server.url = f"redis://127.0.0.1:{port}"
        yield server
