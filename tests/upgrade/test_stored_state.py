"""A state folder that release 0.1.0 wrote still opens. Its key and token protect nothing but these made-up values."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import httpx
import pytest

from tests.support import services
from tests.support.provider import Provider
from tests.upgrade.release import EMAIL, PASSWORD, TENANT, TEXT, running

STORED = Path(__file__).with_name("0.1.0")
FACTS = json.loads((STORED / "facts.json").read_text())


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("upgrade")
    state = shutil.copytree(STORED / "state", folder / "state")
    # The entries expired long ago, and nothing else about them may change.
    for name, table in (("vault.db", "entries"), ("spans.db", "entries"), ("chains.sqlite", "v1")):
        with closing(sqlite3.connect(state / name)) as db, db:
            db.execute(f"UPDATE {table} SET expires = strftime('%s', 'now') + 3600")
    with Provider() as provider, running(folder, provider) as (sanitizer, client):
        yield state, provider, sanitizer, client


def test_its_tokens_restore(upgraded):
    _, _, sanitizer, _ = upgraded
    body = {"restoration_token": FACTS["token"], "tenant": TENANT, "content": FACTS["sanitized"]}
    assert httpx.post(f"{sanitizer.url}/restore", json=body).json()["content"] == TEXT


def test_its_key_gives_the_same_placeholders(upgraded):
    _, _, sanitizer, _ = upgraded
    body = {"tenant": TENANT, "content": f"({EMAIL}) set DB_PASSWORD={PASSWORD}"}
    assert FACTS["sanitized"].endswith(httpx.post(f"{sanitizer.url}/sanitize", json=body).json()["content"])


def test_its_chains_go_on_and_its_capture_grows(upgraded):
    state, provider, _, client = upgraded
    provider._history[FACTS["response_id"]] = FACTS["provider_history"]
    answer = client.responses.create(
        model="m", input=f"Try {PASSWORD}.", previous_response_id=FACTS["response_id"]
    )
    assert answer.output_text == f"{TEXT} Thanks. Try {PASSWORD}."
    assert "Curlew" not in provider.seen

    old = (STORED / "state/capture.jsonl").read_text().splitlines()
    services.wait_until(lambda: (state / "capture.jsonl").read_text().count("\n") > len(old))
    *kept, new = (state / "capture.jsonl").read_text().splitlines()
    assert kept == old
    assert json.loads(old[0]).keys() <= json.loads(new).keys()
