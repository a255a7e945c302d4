"""A vault that fills a disk of its own, in a private mount namespace."""

import subprocess
import sys

import pytest

from tests.support import services

SCRIPT = """
import os, pathlib
from nymgate.sanitizer.storage.sqlite import SqliteStore, StoreError

store = SqliteStore(pathlib.Path("disk/vault.db"))
store.put({"lasting": b"value"}, 3600)
for _ in range(2):
    try:
        for count in range(20_000):
            store.put({os.urandom(50).hex(): bytes(1000)}, 0)
    except StoreError as error:
        print(count > 1000, error)
    store.sweep()
print(store.get(["lasting"]))
"""


def test_a_vault_that_has_filled_its_disk_recovers_as_mappings_expire(tmp_path):
    (tmp_path / "disk").mkdir()

    def on_small_disk(*command):
        mount = 'mount -t tmpfs -o size=16m tmpfs disk && exec "$@"'
        private = [services.find_program("unshare"), "--user", "--map-root-user", "--mount"]
        return subprocess.run(
            [*private, "sh", "-c", mount, "sh", *command], cwd=tmp_path, capture_output=True, text=True
        )

    if on_small_disk("true").returncode:
        pytest.skip("user namespaces are not allowed here")
    done = on_small_disk(sys.executable, "-c", SCRIPT)
    expected = [*["True vault.db: database or disk is full"] * 2, "{'lasting': b'value'}"]
    assert done.stdout.splitlines() == expected, done.stderr
