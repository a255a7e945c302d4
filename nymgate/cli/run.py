import asyncio
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import click

from nymgate.common.config import ConfigFile

from .clients import Launch, prepare
from .consoles import listed
from .options import config_option
from .private_gateway import PrivateGateway
from .run_summary import RunSummary
from .terminal import one_line

_FROM_KEYBOARD = (signal.SIGINT, signal.SIGQUIT)
_ENDING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_PASSED_ON = {*_FROM_KEYBOARD, *_ENDING, signal.SIGUSR1, signal.SIGUSR2}
# As shells report a command that cannot be run, and one that is missing.
_CANNOT_RUN, _NOT_FOUND = 126, 127


@click.command("run", context_settings={"allow_interspersed_args": False})
@config_option
@click.argument("words", nargs=-1, required=True, type=click.UNPROCESSED, metavar="-- COMMAND...")
def command(config_path: Path | None, words: tuple[str, ...]) -> None:
    """Run a client behind a private gateway: claude, codex, opencode, aider, or any command."""
    file = ConfigFile.read(config_path)
    if not shutil.which(words[0], os.F_OK):
        _say(f"{words[0]}: command not found")
        sys.exit(_NOT_FOUND)
    with tempfile.TemporaryDirectory(prefix="nymgate-run-") as folder:
        status = asyncio.run(_run(file, list(words), Path(folder)))
    if -status in _ENDING:
        # A script stops at Ctrl-C only if its command died of the signal.
        signal.signal(-status, signal.SIG_DFL)
        signal.raise_signal(-status)
    sys.exit(status if status >= 0 else 128 - status)


async def _run(file: ConfigFile, words: list[str], folder: Path) -> int:
    """Returns the client's exit code, or minus the number of the signal that ended it."""
    log_path = folder / "log"
    gateway = PrivateGateway(file, log_path)
    launch = prepare(words, folder, gateway.url, relayed=not gateway.has_providers)
    client = _Client()
    try:
        await gateway.start(launch.relays)
        if warning := RunSummary(log_path).observing:
            _say(warning)
        if gateway.activity_url:
            _say(f"Watch the requests at {gateway.activity_url}")
        with listed(gateway.activity_url):
            status = await client.run(launch)
    finally:
        dead = await gateway.stop()
    summary = RunSummary(log_path)
    for line in (*summary.lines(), *(f"The {name} ended before the client did." for name in dead)):
        _say(line)
    if dead or summary.has_troubles:
        with tempfile.NamedTemporaryFile(prefix="nymgate-run-", suffix=".log", delete=False) as kept:
            kept.write(log_path.read_bytes())
        _say(f"The log is in {kept.name}")
    return status


class _Client:
    """The user's command. It shares our terminal and process group, and gets the signals that we get."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._early_signal = 0
        for number in _PASSED_ON:
            # One that is ignored, as under nohup, stays so for the client.
            if signal.getsignal(number) != signal.SIG_IGN:
                asyncio.get_running_loop().add_signal_handler(number, self._pass_on, number)

    async def run(self, launch: Launch) -> int:
        if self._early_signal:
            return -self._early_signal
        try:
            self._start(launch)
        except OSError as error:
            _say(f"{launch.program[0]}: {error.strerror}")
            return _CANNOT_RUN
        return await asyncio.to_thread(self._wait)

    def _start(self, launch: Launch) -> None:
        self._process = subprocess.Popen(launch.program + launch.arguments, env=launch.env, close_fds=False)

    def _wait(self) -> int:
        assert self._process
        pid = self._process.pid
        # A full-screen client reads Ctrl-Z itself and stops. The shell takes over only once we stop too.
        while os.WIFSTOPPED(status := os.waitpid(pid, os.WUNTRACED)[1]):
            if _holds_terminal():
                signal.raise_signal(signal.SIGTSTP)
                os.kill(pid, signal.SIGCONT)
        self._process.returncode = os.waitstatus_to_exitcode(status)
        return self._process.returncode

    def _pass_on(self, number: int) -> None:
        if not self._process:
            self._early_signal = number
        # The terminal has sent it to the client too, and a second Ctrl-C makes most clients quit.
        elif self._process.returncode is None and not (number in _FROM_KEYBOARD and _holds_terminal()):
            with suppress(ProcessLookupError):
                os.kill(self._process.pid, number)


def _holds_terminal() -> bool:
    try:
        with Path("/dev/tty").open("rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


def _say(line: str) -> None:
    # The terminal may be gone.
    with suppress(OSError):
        click.echo(f"nymgate: {one_line(line)}", err=True)
