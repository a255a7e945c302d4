"""State that comes to harm under a running sanitizer."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.sanitizer.harness import EMAIL, metric, post
from tests.support import services

CONFIG = f'ner = "none"\nworkers = 3\n{services.PATIENT}'


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with services.sanitizer(tmp_path_factory.mktemp("healing"), CONFIG) as process:
        yield process


def readiness(server):
    return httpx.get(server.url + "/readyz", timeout=60).status_code


def round_trips(server):
    """Enough at once for every worker, so that one which still uses an old file loses a token."""

    def one(number):
        text = f"{os.urandom(4).hex()} {EMAIL}"
        reply = post(server, "/sanitize", content=text).json()
        assert post(server, "/restore", **reply).json().get("content") == text, reply
        return reply["content"].split()[-1]

    with ThreadPoolExecutor(8) as threads:
        [placeholder] = set(threads.map(one, range(40)))
    return placeholder


@pytest.mark.parametrize("deleted", ["vault.db", "vault.db*", "spans.db", "placeholder.key", "*"])
def test_deleted_files_come_back(server, deleted):
    state, before = server.folder / "state", round_trips(server)
    key = (state / "placeholder.key").read_text()
    for path in list(state.glob(deleted)):
        path.unlink()
    assert readiness(server) == 200 and round_trips(server) == before
    assert (state / "placeholder.key").read_text() == key
    assert (state / "vault.db").exists() and (state / "spans.db").exists()


def test_a_folder_that_cannot_be_made_is_not_ready_until_it_can(server):
    state, before = server.folder / "state", round_trips(server)
    shutil.rmtree(state)
    state.touch()
    assert readiness(server) == post(server, "/sanitize", content=EMAIL).status_code == 503
    state.unlink()
    assert readiness(server) == 200 and round_trips(server) == before


@pytest.mark.parametrize("name", ["vault.db", "spans.db", "placeholder.key"])
def test_a_damaged_file_is_set_aside(server, name):
    state, before = server.folder / "state", round_trips(server)
    earlier = metric(server, "nymgate_sanitizer_damaged_files")
    for path in state.glob(f"{name}*"):
        with path.open("r+b") as file:
            file.write(b"\xff" * path.stat().st_size)
    assert readiness(server) == 200 and round_trips(server) == before
    [aside] = state.glob(f"{name}.damaged-*[0-9]")
    assert aside.read_bytes().startswith(b"\xff" * 32)
    assert metric(server, "nymgate_sanitizer_damaged_files") == earlier + 1


def test_a_vault_that_was_read_only_at_the_start_and_a_key_that_was_lost(tmp_path):
    server, state = services.sanitizer(tmp_path, CONFIG), tmp_path / "state"
    if os.geteuid() == 0:
        # Root may write to anything.
        server.command[:0] = [services.find_program("setpriv"), "--bounding-set=-dac_override"]
    with server:
        before = round_trips(server)
        assert "placeholder_key_created" in server.log
        assert metric(server, "nymgate_sanitizer_placeholder_key_lost") == 0
        (state / "placeholder.key").unlink()
    # It was written back on the way out.
    (state / "placeholder.key").unlink()
    for path in state.glob("vault.db*"):
        path.chmod(0o400)
    with server:
        assert "placeholder_key_lost" in server.log
        assert metric(server, "nymgate_sanitizer_placeholder_key_lost") == 1
        assert readiness(server) == post(server, "/sanitize", content=EMAIL).status_code == 503
        (state / "vault.db").chmod(0o600)
        assert readiness(server) == 200 and round_trips(server) != before
