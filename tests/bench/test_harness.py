import sys

import pytest

from bench.calls import check_answer
from bench.dialects import EMAIL
from bench.processes import BenchmarkError, Server, free_port
from bench.report import fill_in
from bench.stand_ins import answer_to

# One child burns CPU and ends, and another burns as much and stays.
_FAMILY = """
import os, socket, sys, time
def burn():
    while time.process_time() < 0.2: pass
if not os.fork():
    burn(); os._exit(0)
os.wait()
if not os.fork():
    burn(); listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
time.sleep(60)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the benchmark runs on Linux")
async def test_cpu_time_covers_living_and_ended_children(tmp_path):
    port = free_port()
    server = Server([sys.executable, "-c", _FAMILY, port], tmp_path, port)
    try:
        await server.wait_for()
        assert server.cpu_seconds() >= 0.37
    finally:
        server.stop()


def test_an_answer_counts_only_if_it_was_sanitized_and_restored():
    sanitized = "".join(answer_to("<EMAIL_ADDRESS_1>", 100))
    check_answer(sanitized.replace("<EMAIL_ADDRESS_1>", EMAIL))
    with pytest.raises(BenchmarkError, match="not restored"):
        check_answer(sanitized.replace("<EMAIL_ADDRESS_1>", EMAIL, 1))
    with pytest.raises(BenchmarkError, match="wrong text"):
        check_answer("".join(answer_to(EMAIL, 100)))


def test_a_second_run_replaces_the_first_and_keeps_the_prose():
    page = "before\n<!-- a -->\n<!-- end -->\nbetween\n<!-- b -->\n<!-- end -->\n"
    first = fill_in(page, {"a": "old", "b": "kept"})
    assert fill_in(first, {"a": "new"}) == first.replace("old", "new")
    assert fill_in(first, {"a": "", "b": ""}).split() == page.split()
