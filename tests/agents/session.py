"""One run of a real client against the scripted model, which `run_offline` starts as a program of its own."""

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.provider import Provider
from tests.support.services import BIN, PATIENT, ROOT, find_program

from . import model, repository
from .clients import ALL_CLIENTS, PROGRAMS, Step, texts_in

_GIT = {
    f"GIT_{who}_{field}": value
    for who in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "ci"), ("EMAIL", "ci@example.org"), ("DATE", "2026-01-01T00:00:00Z"))
}


def run_offline(folder, client, script, config=None):
    """With a `config`, the client runs through `nymgate run`.

    Clients call other hosts whatever their settings say. So this one is headless, has an empty environment and a fresh
    home, and shares a network namespace that has only loopback with its provider.
    """
    unshare = [find_program("unshare"), "--net", *(["--map-root-user"] if os.geteuid() else [])]
    loopback = f'{find_program("ip")} link set lo up && exec "$@"'
    if not (PROGRAMS / client).exists() or subprocess.run([*unshare, "true"]).returncode:
        reason = f"this needs network namespaces, and the {client} that .ci/run installs"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    # Every run has the same paths, since they are in the prompt.
    place = folder / "run"
    shutil.rmtree(place, ignore_errors=True)
    for name in ("home", "tmp"):
        (place / name).mkdir(parents=True)
    if config is not None:
        (place / "nymgate.toml").write_text(f"[sanitizer]\n{PATIENT}{config}")
    path = f"{Path(find_program('node')).parent}:/usr/bin:/bin"
    env = {"HOME": place / "home", "TMPDIR": place / "tmp", "PATH": path, **_GIT}
    command = [
        *unshare,
        "sh",
        "-c",
        loopback,
        "sh",
        "env",
        "-i",
        *(f"{key}={value}" for key, value in env.items()),
    ]
    subprocess.run([*command, sys.executable, "-m", __name__, place, client, script], cwd=ROOT, check=True)
    return SimpleNamespace(**json.loads((place / "outcome.json").read_text()))


class ScriptedModel(Provider):
    def __init__(self, client, script):
        super().__init__()
        self.log = []
        self._client, self._main, self._sub_agent = client, script(client), None
        self._started = set()
        self._summary = None
        self._is_compacted = False

    def _answer(self, received):
        if received.method != "POST":
            return {"models": []}
        body = received.json
        role, step = self._next(received, body)
        headers = {name.lower(): value for name, value in received.headers.items()}
        self.log.append({"role": role, "headers": headers, "body": body})
        return self._client.answer(step, f"msg_{len(self.log)}", body)

    def _next(self, received, body):
        context = texts_in(self._client.history(body))
        if self._client.is_sub_agent(received):
            self._sub_agent = self._sub_agent or model.sub_task(self._client, context)
            return "sub-agent", self._advance(self._sub_agent, "")
        if summary := self._summary:
            self._summary, self._is_compacted = None, True
            return "summary", Step(text=summary)
        step = self._advance(self._main, context if self._is_compacted else self._client.last_output(body))
        self._summary = step.summary
        return "compacted" if self._is_compacted else "turn", step

    def _advance(self, steps, output):
        try:
            return steps.send(output if steps in self._started else None)
        except StopIteration:
            return Step(text="All done.")
        finally:
            self._started.add(steps)


def main(place, client_name, script):
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    work, config = place / "work", place / "nymgate.toml"
    repository.create(work)
    client = ALL_CLIENTS[client_name](work)
    with ScriptedModel(client, getattr(model, script)) as provider:
        command, env = client.command(place / "home", provider.url)
        if config.exists():
            command = [BIN / "nymgate", "run", "--config", config, "--", *command]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        ended = subprocess.run(command, cwd=work, env=os.environ | env, text=True, timeout=600, **pipes)
    outcome = {
        "status": ended.returncode,
        "screen": ended.stdout,
        "requests": provider.log,
        "seen": provider.seen,
        "files": repository.files_in(work),
        "commits": subprocess.check_output(["git", "log", "--format=%H"], cwd=work, text=True).split(),
    }
    (place / "outcome.json").write_text(json.dumps(outcome))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
