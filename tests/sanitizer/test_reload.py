"""Reloading in the running sanitizer: under load, and with files that have come to harm."""

import json
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from tests.sanitizer.harness import CARD, EMAIL, metric, post
from tests.support import services
from tests.support.services import wait_until

CONFIG = """ner = "none"
[[policy.deny_lists]]
file = "terms.txt"
[[rules]]
name = "no-cards"
entities.CREDIT_CARD = "block"
"""


@pytest.fixture
def server(tmp_path):
    (tmp_path / "terms.txt").write_text("Nightjar\n")
    with services.sanitizer(tmp_path, CONFIG) as process:
        yield process


def reload(server):
    """The line that the log has on it."""

    def lines():
        return [line for line in server.log.splitlines(keepends=True) if '"config_re' in line]

    earlier = len(lines())
    server.process.send_signal(signal.SIGHUP)
    return json.loads(wait_until(lambda: lines()[earlier:], 10)[0])


def test_an_emptied_or_deleted_file_changes_nothing(server):
    for path in (server.config, server.folder / "terms.txt"):
        good = path.read_text()
        for harm in (lambda path: path.write_text(""), lambda path: path.unlink()):
            harm(path)
            line = reload(server)
            assert line["event"] == "config_rejected" and path.name in line["problems"][0]
            assert "blocked" in post(server, "/sanitize", content=CARD).json()
            assert "Nightjar" not in post(server, "/sanitize", content="Nightjar").text
        path.write_text(good)
        wait_until(lambda: metric(server, "nymgate_config_reload_ok") == 1, 10)


def test_a_list_that_is_saved_after_the_config_that_names_it_is_picked_up(server):
    server.config.write_text(server.config.read_text().replace("terms.txt", "later.txt"))
    assert reload(server)["event"] == "config_rejected"
    (server.folder / "later.txt").write_text("Vexmoor\n")
    wait_until(lambda: "Vexmoor" not in post(server, "/sanitize", content="Vexmoor").text, 10)


@pytest.mark.parametrize("hangs_up", [False, True])
def test_an_edit_while_starting_is_not_lost(tmp_path, hangs_up):
    server = services.sanitizer(tmp_path, 'ner = "none"\n')
    # The port is taken after the file is read, and before the workers start.
    server._ready = None
    with server:
        server.config.write_text(server.config.read_text() + '[policy]\ndeny = ["Nightjar"]')
        if hangs_up:
            server.process.send_signal(signal.SIGHUP)
        wait_until(lambda: "config_reloaded" in server.log, 20)
        assert "Nightjar" not in post(server, "/sanitize", content="Nightjar").text


def test_no_request_is_dropped(server):
    done, numbers = threading.Event(), count()

    def keep_asking(padding):
        answered = 0
        while not done.is_set():
            texts = [f"Nightjar {EMAIL} turn {next(numbers)}" + " so it goes." * padding for _ in range(3)]
            reply = post(server, "/sanitize", content=texts).raise_for_status()
            assert EMAIL not in reply.text and "Nightjar" not in reply.text
            assert post(server, "/restore", **reply.json()).json()["content"] == texts
            answered += 1
        return answered

    with ThreadPoolExecutor() as pool:
        askers = [pool.submit(keep_asking, padding) for padding in (0, 0, 2000)]
        try:
            for turn in range(10):
                (server.folder / "next.txt").write_text(f"Nightjar\nHeron{turn}\n")
                (server.folder / "next.txt").replace(server.folder / "terms.txt")
                assert reload(server)["event"] == "config_reloaded"
        finally:
            done.set()
        assert all(asker.result() for asker in askers)
