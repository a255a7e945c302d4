"""The real Claude Code and Codex, through `nymgate run`, beside the same session without it."""

import json
import re
from itertools import pairwise

import pytest

from .clients import CLIENTS
from .repository import BLOBS, FILES, PLANTED
from .session import run_offline

PLACEHOLDER = re.compile(r"<[A-Z_]+_[A-Z2-7]{8}>")
UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


@pytest.fixture(scope="module", params=CLIENTS)
def client(request):
    return request.param


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("agents")


@pytest.fixture(scope="module")
def direct(folder, client):
    return run_offline(folder, client, "work")


@pytest.fixture(scope="module")
def guarded(folder, client):
    return run_offline(folder, client, "work", config="")


def roles(run):
    return [request["role"] for request in run.requests]


def test_the_session_runs_to_its_end_and_is_summed_up(direct, guarded):
    for run in (direct, guarded):
        assert run.status == 0, run.screen
        assert roles(run).count("turn") > 20 and {"summary", "compacted", "sub-agent"} < set(roles(run))
    assert re.search(r"^nymgate: Hidden: .*SECRET \d+", guarded.screen, re.MULTILINE)
    assert "Problems" not in guarded.screen and "trace_id" not in guarded.screen


def test_no_planted_value_reaches_the_provider(direct, guarded):
    assert [value for value in PLANTED if value in direct.seen] == PLANTED
    assert [value for value in PLANTED if value in guarded.seen] == []
    assert all(blob in guarded.seen for blob in BLOBS)


def test_every_file_and_commit_equals_that_of_a_run_without_the_gateway(direct, guarded):
    assert guarded.files == direct.files
    assert guarded.commits == direct.commits and len(direct.commits) == 2
    # Two runs that both did nothing would be equal too.
    assert {name: direct.files[f"copy-{name}"] for name in FILES} == FILES
    assert direct.files["after-compaction.txt"] == direct.files["from-sub-agent.txt"] == "blue-heron-42\n"
    assert direct.files["matches.txt"] == "1\n" and direct.files["printed.env"] == FILES[".env"]
    assert "DB_POOL" in direct.files[".env"] and {"active", "locked"} < set(
        json.loads(direct.files["account.json"])
    )


def cached_parts(client, body):
    """As text, but for what the client itself moves on each turn: its cache marker, and the block that carries it."""

    def plain(item):
        content = item.get("content")
        if isinstance(content, str):
            return item | {"content": [{"type": "text", "text": content}]}
        blocks = [
            {key: value for key, value in block.items() if key != "cache_control"} for block in content or ()
        ]
        return item | {"content": blocks}

    preamble = [body.get(key) for key in ("tools", "system", "instructions")]
    return [json.dumps(part) for part in (preamble, *map(plain, CLIENTS[client].history(body)))]


def test_each_turn_starts_with_the_bytes_of_the_one_before(client, guarded):
    for role in ("turn", "compacted"):
        turns = [cached_parts(client, each["body"]) for each in guarded.requests if each["role"] == role]
        for earlier, later in pairwise(turns):
            assert later[: len(earlier)] == earlier


def test_the_client_s_own_prompt_tools_and_ids_arrive_unchanged(client, direct, guarded):
    def by_role(run):
        return sorted(run.requests, key=lambda request: request["role"])

    for plain, sanitized in zip(by_role(direct), by_role(guarded), strict=True):
        body, headers = sanitized["body"], sanitized["headers"]
        prompt, tools = CLIENTS[client].own_text(body)
        assert ([text for text in prompt if not text.startswith("Some private values")], tools) == (
            CLIENTS[client].own_text(plain["body"])
        )
        ids = json.dumps([body.get(key) for key in ("metadata", "client_metadata", "prompt_cache_key")])
        session = headers.get("x-claude-code-session-id") or headers["session-id"]
        assert UUID.fullmatch(session) and session in ids and not PLACEHOLDER.search(ids)
        assert {name for name in plain["headers"] if name.endswith("-id")} <= set(headers)
        assert not re.search(rf'{PLACEHOLDER.pattern}\w*": ', json.dumps(body)), "a key was changed"


def test_a_greeting_passes_where_secrets_are_blocked(folder, client):
    run = run_offline(folder, client, "greet", config='[policy.entities]\nSECRET = "block"')
    assert (run.status, roles(run)) == (0, ["turn"]), run.screen


def test_an_unknown_placeholder_is_not_written_and_the_user_is_told_why(folder, client):
    run = run_offline(folder, client, "invent", config="")
    assert run.files == FILES
    assert "Nymgate stopped a call to" in run.screen and "Problems: tool_call_stopped" in run.screen
