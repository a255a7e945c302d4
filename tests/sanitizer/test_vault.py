import sqlite3
import stat
import subprocess
import time
from contextlib import closing

import pytest

from nymgate.common.config import ConfigError
from nymgate.contract.envelopes import Tenant
from nymgate.sanitizer.replies import HttpError
from tests.sanitizer.harness import NAME, WORTH_CACHING, Local, chat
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
    assert local.hide(WORTH_CACHING) == local.hide(WORTH_CACHING) and local.detector.seen == [WORTH_CACHING]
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


def mail(number):
    return f"user.{''.join(chr(97 + int(digit)) for digit in f'{number:03}')}@example.org"


def chain(local, turns, token=None):
    tokens = []
    for number in range(turns):
        body = {"model": "m", "input": mail(number) if number % 4 != 3 else "Thanks"}
        tokens.append(token := local.sanitize(body, parent_token=token)["restoration_token"])
    return tokens


def values_of(local, token):
    mapping = local.jobs.state.vault.redeem(token, Tenant())
    return mapping and {entry.value for entry in mapping.entries if "@" in entry.value}


def test_a_chain_grows_with_its_turns_and_is_read_in_few_rounds(tmp_path, monkeypatch):
    local, sizes = Local(tmp_path), []
    for turns in (20, 200):
        last = chain(local, turns)[-1]
        with closing(sqlite3.connect(tmp_path / "vault.db")) as db:
            query = "SELECT sum(length(value)) FROM entries WHERE key GLOB 'nymgate:map1:*'"
            sizes.append(db.execute(query).fetchone()[0] - sum(sizes))
    assert sizes[1] < 12 * sizes[0]
    store, rounds = local.jobs.state.vault._store, []
    monkeypatch.setattr(store, "get", lambda keys, get=store.get: rounds.append(keys) or get(keys))
    assert len(values_of(local, last)) == 150
    assert len(rounds) < 16


def test_a_branch_knows_only_its_own_past(local):
    first, second, _ = chain(local, 3)
    branch = local.sanitize({"model": "m", "input": "odile@example.org"}, parent_token=first)
    assert values_of(local, branch["restoration_token"]) == {mail(0), "odile@example.org"}
    assert values_of(local, second) == {mail(0), mail(1)}


def test_a_chain_that_goes_on_outlives_its_first_tokens(local, monkeypatch):
    tokens, now = chain(local, 3), time.time()
    for days in (20, 40, 60):
        monkeypatch.setattr(time, "time", lambda days=days: now + days * 86400)
        local.jobs.sweep()
        tokens += chain(local, 1, tokens[-1])
    assert len(values_of(local, tokens[-1])) == 3
    assert values_of(local, tokens[1]) is None
    assert local.sanitize("Hi", parent_token=tokens[1])["parent_lost"]
    monkeypatch.setattr(time, "time", lambda: now + 92 * 86400)
    local.jobs.sweep()
    assert local.jobs.state.vault.purge(Tenant()) == 0


def test_a_chain_with_a_row_missing_is_lost_and_not_shortened(tmp_path):
    local = Local(tmp_path)
    last = chain(local, 3)[-1]
    with closing(sqlite3.connect(tmp_path / "vault.db")) as db, db:
        db.execute(
            "DELETE FROM entries WHERE rowid = (SELECT min(rowid) FROM entries WHERE key GLOB '*:map1:*')"
        )
    assert local.sanitize("Hi", parent_token=last)["parent_lost"]
