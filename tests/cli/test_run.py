"""`nymgate run`, with small programs in the client's place."""

import json
import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import psutil
import pytest

from tests.support.provider import Provider
from tests.support.services import BIN, PATIENT, wait_until

ASK = """
import json, os, sys, urllib.request
def ask(variable, path, **headers):
    body = {"model": "m", "messages": [{"role": "user", "content": sys.argv[1]}]}
    request = urllib.request.Request(os.environ[variable] + path, json.dumps(body).encode(), headers)
    try:
        print(urllib.request.urlopen(request).read().decode())
    except urllib.error.HTTPError as error:
        print(error.status)
"""
EMAILS = "ada@example.org, bo@example.org"


def start(folder, provider, program, *words, config="", env=None, **options):
    (folder / "run.toml").write_text(f"[sanitizer]\n{PATIENT}{config}")
    urls = {"OPENAI_BASE_URL": f"{provider.url}/openai/api", "ANTHROPIC_BASE_URL": f"{provider.url}/claude/"}
    command = [BIN / "nymgate", "run", "--config", "run.toml", "--", sys.executable, "-c", program, *words]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    env = {"HOME": str(folder), "TMPDIR": str(folder), **urls, **(env or {})}
    return subprocess.Popen(command, cwd=folder, env=env, text=True, **pipes | options)


def test_two_runs_at_once_each_reach_the_provider_that_they_had(tmp_path, provider):
    calls = """
ask("ANTHROPIC_BASE_URL", "/v1/messages", Authorization="Bearer made-up", Team="Red Team", Other="x")
ask("ANTHROPIC_BASE_URL", "/v1/messages")
print(input(), file=sys.stderr)
sys.exit(7)
"""
    with Provider() as other:
        other.script(lambda received: {"echo": received.prompt})
        first = start(
            tmp_path, provider, ASK + calls, EMAILS, env={"ANTHROPIC_CUSTOM_HEADERS": "Team: Red Team"}
        )
        assert EMAILS in first.stdout.readline()
        second = start(tmp_path, other, ASK + 'ask("OPENAI_API_BASE", "/chat/completions")', EMAILS)
        assert json.loads(second.communicate()[0]) == {"echo": EMAILS} and second.returncode == 0
        family = psutil.Process(first.pid).children(recursive=True)
        report = subprocess.run(
            [BIN / "nymgate", "report"], env={"HOME": str(tmp_path)}, capture_output=True, text=True
        )
        console = report.stderr.split()[-1]
        shown = httpx.post(console.replace("#", "console/"), json={}).json()
        assert shown["summary"]["totals"]["request"] >= 2 and "<EMAIL_ADDRESS_" in str(shown["latest"])
        assert first.communicate("typed\n")[1].splitlines() == [
            f"nymgate: Watch the requests at {console}",
            "typed",
            "nymgate: 2 requests went through the gateway.",
            "nymgate: Hidden: EMAIL_ADDRESS 2",
        ]
    assert first.returncode == 7 and not psutil.wait_procs(family, 20)[1]
    assert [provider.last.path, other.last.path] == ["/claude/v1/messages", "/openai/api/chat/completions"]
    assert other.last.prompt == provider.last.prompt and "example.org" not in provider.seen + other.seen
    headers = provider.requests[0].headers
    assert (headers["authorization"], headers["team"], headers.get("other")) == (
        "Bearer made-up",
        "Red Team",
        None,
    )
    assert not list(tmp_path.glob("nymgate-run-*"))


def test_a_config_s_providers_and_policy_apply_and_a_signal_is_passed_on(tmp_path, provider):
    config = f"""
[policy.entities]
CREDIT_CARD = "block"
[[providers]]
name = "own"
api_base = "{provider.url}/own"
[[routes]]
model = "*"
targets = [{{ provider = "own" }}]
"""
    calls = """
ask("OPENAI_BASE_URL", "/chat/completions")
sys.argv[1] = "card 4111 1111 1111 1111"
ask("OPENAI_BASE_URL", "/chat/completions")
sys.stdout.flush()
input()
"""
    run = start(tmp_path, provider, ASK + calls, "hello", config=config)
    assert "hello" in run.stdout.readline() and run.stdout.readline() == "403\n"
    run.terminate()
    assert run.wait() == -signal.SIGTERM
    assert [received.path for received in provider.requests] == ["/own/v1/chat/completions"]
    *_, problems, log = run.communicate()[1].splitlines()
    assert problems == "nymgate: Problems: pii_blocked 1"
    assert "pii_blocked" in Path(log.removeprefix("nymgate: The log is in ")).read_text()


def test_observed_values_are_never_called_hidden(tmp_path, provider):
    program = ASK + 'ask("OPENAI_BASE_URL", "/chat/completions")'
    said = start(tmp_path, provider, program, EMAILS, config="[policy]\nobserve_only = true").communicate()[1]
    warning, _, _, *summary = said.splitlines()
    assert "observe_only is on" in warning and provider.last.prompt == EMAILS
    assert summary == [
        "nymgate: Nothing was hidden.",
        "nymgate: Observed, and sent as it was: EMAIL_ADDRESS 2",
    ]


JOB = """
import os, signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGUSR1])
print("terminal", os.isatty(0), os.isatty(1), flush=True)
signal.sigwait([signal.SIGINT])
os.kill(os.getppid(), signal.SIGUSR1)
signal.sigwait([signal.SIGUSR1])
print("twice", signal.SIGINT in signal.sigpending(), flush=True)
signal.raise_signal(signal.SIGTSTP)
sys.exit(3)
"""


def test_in_a_shell_ctrl_c_arrives_once_and_a_client_can_suspend_itself(tmp_path):
    (tmp_path / "job.py").write_text(JOB)
    ours, theirs = pty.openpty()
    login = "import os; os.login_tty(0); os.execv('/bin/bash', ['bash', '--norc', '-i'])"
    shell = subprocess.Popen(
        [sys.executable, "-c", login], stdin=theirs, cwd=tmp_path, env={"HOME": str(tmp_path)}
    )
    os.set_blocking(ours, False)
    with open(ours, "r+b", buffering=0) as terminal:
        screen = bytearray()

        def type_until(keys, expected):
            terminal.write(keys.encode())
            wait_until(lambda: screen.extend(terminal.read() or b"") or expected.encode() in screen)

        try:
            type_until(f"{BIN / 'nymgate'} run -- {sys.executable} job.py\n", "terminal True True")
            type_until("\x03", "Stopped")
            type_until("fg; echo status $?\n", "status 3")
        finally:
            shell.send_signal(signal.SIGHUP)
            shell.wait()
            os.close(theirs)
    assert b"twice False" in screen and b"No request went through" in screen and b'"event"' not in screen


@pytest.mark.parametrize(
    ("config", "env", "message"),
    [
        ("[policy]\npresett = 1", {}, "run.toml: policy.presett: unknown key"),
        ("", {"OPENAI_BASE_URL": "localhost:8000"}, "the client's base URL for openai should be a URL"),
        ("[egress]\nblock_loopback = true", {}, "the client's base URL for openai: egress.block_loopback"),
    ],
)
def test_a_gateway_that_cannot_start_says_why_and_the_client_never_runs(
    tmp_path, provider, config, env, message
):
    run = start(tmp_path, provider, "print('ran')", config=config, env=env)
    output, errors = run.communicate()
    assert (run.returncode, output) == (2, "") and message in errors and "Traceback" not in errors


def test_a_missing_command_is_127():
    result = subprocess.run([BIN / "nymgate", "run", "--", "no-such-client"], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (127, "nymgate: no-such-client: command not found\n")
