import os
import re
import signal
import socket
import subprocess

import openai
import psutil
import pytest

from tests.support import services
from tests.support.services import BIN, ROOT, Process, free_port, wait_until


def up(folder, config=None, gateway_port=None):
    """The example config, or one with nothing but ports."""
    port = gateway_port or free_port()
    config = config or "[server]\nport = 4000\n[sanitizer]\nport = 4100"
    (folder / "up.toml").write_text(config.replace("4000", str(port)).replace("4100", str(free_port())))
    command = [BIN / "nymgate", "up", "--config", "up.toml"]
    return Process(command, folder, port, {"XDG_STATE_HOME": str(folder)}, ready="Nymgate is up")


def all_ended(processes):
    def ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return wait_until(lambda: all(map(ended, processes)), 20)


def test_the_example_config_runs_and_so_does_the_printed_command(tmp_path):
    with up(tmp_path, (ROOT / "config.example.toml").read_text()) as running:
        answer = subprocess.check_output(re.search("curl .*", running.log)[0] + " -sS", shell=True, text=True)
        assert "maria.keller@example.org" in answer and "EMAIL_ADDRESS_" in answer and "PERSON_" in answer
        client = openai.OpenAI(base_url=running.url + "/v1", api_key="none")
        messages = [{"role": "user", "content": "Please call Henrik Dahlgren."}]
        chunks = client.chat.completions.create(model="demo", messages=messages, stream=True)
        text = "".join(chunk.choices[0].delta.content or "" for chunk in chunks if chunk.choices)
        assert text.count("Henrik Dahlgren") == 1 and "PERSON_" in text

        family = psutil.Process(running.process.pid).children(recursive=True)
        assert running.stop(signal.SIGINT) == 0 and all_ended(family)
        assert "Traceback" not in running.log and "Dahlgren" not in running.log


@pytest.mark.parametrize("victim", ["gateway", "sanitizer", "up"])
def test_nothing_outlives_a_process_that_dies(tmp_path, victim):
    with up(tmp_path) as running:
        parent = psutil.Process(running.process.pid)
        family = parent.children(recursive=True)
        os.kill(
            next(each for each in (*parent.children(), parent) if victim in each.cmdline()).pid,
            signal.SIGKILL,
        )
        assert running.process.wait(40) != 0 and all_ended(family)
        assert victim == "up" or f"the {victim} ended" in running.log


def test_a_port_in_use_is_one_line(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        clashes = {
            "server": up(tmp_path, gateway_port=port),
            "sanitizer": services.sanitizer(tmp_path, port=port),
        }
        for table, process in clashes.items():
            result = subprocess.run(
                process.command, cwd=tmp_path, env=process.env, capture_output=True, text=True
            )
            assert result.returncode == 2
            assert result.stderr == (
                f"nymgate: cannot listen on 127.0.0.1:{port}: address already in use; "
                f"the config's [{table}] sets host and port\n"
            )
