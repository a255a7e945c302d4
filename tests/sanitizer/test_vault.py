import sqlite3
import stat
import subprocess
import time
from contextlib import closing

import pytest

from nymgate.common.config import ConfigError
from nymgate.sanitizer.replies import HttpError
from tests.sanitizer.harness import NAME, Local, chat
from tests.support.services import BIN

OWNER = {"org": "acme", "team": "t", "project": "p", "key": "k"}


def restores(local, reply, tenant):
    try:
        return local.restore(reply, reply["content"], tenant=tenant)["restored"] == 1
    except HttpError as error:
        assert (error.status, error.code) == (404, "unknown_token")
        return False


@pytest.mark.parametrize("field", OWNER)
def test_a_token_is_bound_to_the_whole_tenant(local, field):
    reply = local.sanitize(NAME, tenant=OWNER)
    assert restores(local, reply, OWNER)
    assert not restores(local, reply, {**OWNER, field: "other"})
    assert not restores(local, reply, {key: value for key, value in OWNER.items() if key != field})


def test_tokens_last_longer_where_the_provider_keeps_the_history(local, monkeypatch):
    bodies = [chat(NAME), {"model": "text-embedding-3", "input": NAME}, {"model": "m", "input": NAME}]
    replies, now = [local.sanitize(body) for body in bodies], time.time()
    for days, expected in [(0, [True] * 3), (1, [False, False, True]), (31, [False] * 3)]:
        monkeypatch.setattr(time, "time", lambda days=days: now + days * 86400)
        assert [restores(local, reply, {}) for reply in replies] == expected
    local.jobs.sweep()
    assert local.jobs.state.vault._store.delete("*") == 0


def test_tokens_last_as_long_as_a_summary_may(local, monkeypatch):
    unstored = {"model": "m", "input": [{"content": NAME}], "store": False}
    bodies = [
        chat(NAME, context_management={"edits": [{"type": "clear_thinking_20251015"}]}),
        chat(NAME, context_management={"edits": [{"type": "compact_20260112"}]}),
        chat(NAME, compaction={}),
        unstored | {"context_management": [{"type": "compaction"}]},
        unstored | {"input": [{"content": NAME}, {"type": "compaction_trigger"}]},
    ]
    replies, tomorrow = [local.sanitize(body) for body in bodies], time.time() + 86400
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    assert [restores(local, reply, {}) for reply in replies] == [False, True, True, True, True]


def test_the_files_are_private_and_reveal_nothing(tmp_path):
    reply = Local(tmp_path).sanitize(NAME, tenant=OWNER)
    for path in tmp_path.iterdir():
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        for secret in (NAME, "acme", reply["restoration_token"], reply["content"]):
            assert secret.encode() not in path.read_bytes()
    assert restores(Local(tmp_path), reply, OWNER)


def test_a_mapping_in_format_1_opens(tmp_path):
    local = Local(tmp_path)
    local.jobs.state.vault._store.put(
        {
            "nymgate:map1:" + "0000000000000000:" * 4 + "92e3066317c70a078db90c2f6ffcd813": bytes.fromhex(
                "01b7e2626c2f9cabda11e5b943ca53be44e7b0d59f493bbd542d596e6933f39979faac0d7122b655"
                "ec4f3ee917341105d97fa68e81a41704423449be6d9ea055071048cb6f9282124fdb9ff67e910c27"
                "1801afdd1638564bb19cfad874f31c"
            )
        },
        60,
    )
    assert (
        local.restore({"restoration_token": "U0sk0A41O5XFvMrVXnAQc88fmiep2ls6fk2XvYn8EHY"}, "<PERSON_1>")[
            "content"
        ]
        == NAME
    )


def test_a_newer_vault_is_refused_and_a_damaged_cache_is_replaced(tmp_path):
    (tmp_path / "spans.db").write_bytes(b"damaged" * 1000)
    local = Local(tmp_path)
    assert local.hide(NAME) == local.hide(NAME) and local.detector.seen == [NAME]
    with closing(sqlite3.connect(tmp_path / "vault.db")) as db:
        db.execute("PRAGMA user_version = 2")
    with pytest.raises(ConfigError, match="format 2"):
        Local(tmp_path)


def test_purge_erases_one_tenant(tmp_path):
    local = Local(tmp_path)
    tenants = [OWNER, {"org": "acme"}, {**OWNER, "org": "other"}, {}]
    replies = [local.sanitize(NAME, tenant=tenant) for tenant in tenants]
    config = tmp_path / "config.toml"
    config.write_text('[sanitizer]\nstate_dir = "."')
    command = [BIN / "nymgate", "purge", "--config", config]
    assert subprocess.run(command, capture_output=True).returncode == 2
    assert "Erased mappings: 2." in subprocess.check_output([*command, "--org", "acme"], text=True)
    assert [restores(local, *each) for each in zip(replies, tenants, strict=True)] == [
        False,
        False,
        True,
        True,
    ]
