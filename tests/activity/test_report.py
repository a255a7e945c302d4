"""From requests to `nymgate report`, through a real sanitizer."""

import csv
import io
import json
import subprocess

import httpx
import pytest

from tests.sanitizer.harness import CARD, EMAIL, chat, post
from tests.support import services

POLICY = """
[policy]
entities = { IP_ADDRESS = "observe" }
deny = ["nightjar"]
unscreened_media = "strip"

[[rules]]
name = "no-cards"
scope = { org = "bank" }
entities = { CREDIT_CARD = "block" }
"""
DESK, BANK = {"org": "acme", "team": "Desk"}, {"org": "bank"}
FORMULAS = {"org": "=1+1", "team": "(7)", "project": "a;=b\x1b[2J", "key": 'Mül"ler'}
AUDIO = {"type": "input_audio", "input_audio": {"data": "AAAA", "format": "wav"}}
PRIVATE_MODELS = [EMAIL, CARD, "Maren Tolvaas", "ft:nightjar:1", "x" * 5000]
MODELS = [
    "gpt-4o",
    "claude-opus-4-1[1m]",
    "mistralai/Mistral-7B-Instruct-v0.3",
    "llama3.1:8b",
    "gemini-2.5-pro",
]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Stopped, after two lives with traffic."""
    server = services.sanitizer(tmp_path_factory.mktemp("activity"), services.PATIENT + POLICY)
    with server:
        first = post(
            server, "/sanitize", content=f"{EMAIL} at 81.2.69.160", tenant=DESK, model="gpt-4o"
        ).json()
        server.token = first["restoration_token"]
        answer = "<EMAIL_ADDRESS_AAAAAAAA>"
        post(server, "/restore", restoration_token=server.token, content=answer, tenant=DESK)
        post(server, "/sanitize", content=f"{EMAIL} {CARD}", tenant=BANK)
    with server:
        post(server, "/sanitize", content=chat({"role": "user", "content": [AUDIO]}), tenant=DESK)
        post(server, "/sanitize", content=EMAIL, tenant=DESK, direction="response")
        opening = {"restoration_token": server.token, "tenant": DESK}
        lines = [opening, {"seq": 0, "channel": "c", "text": answer}, {"seq": 1, "end": True}]
        httpx.post(server.url + "/restore-stream", content="".join(json.dumps(line) + "\n" for line in lines))
        post(server, "/sanitize", content="Hello", tenant=FORMULAS)
        for model in (*PRIVATE_MODELS, *MODELS):
            post(server, "/sanitize", content="Hello", tenant={"org": "models"}, model=model)
        post(server, "/analyze", text=EMAIL, language="en")
        post(server, "/detect", texts=[CARD])
        post(server, "/console/preview", text=EMAIL)
        server.activity = post(server, "/console/activity").text
    return server


def nymgate(server, *words):
    command = [services.BIN / "nymgate", words[0], "--config", server.config, *words[1:]]
    return subprocess.run(command, capture_output=True, encoding="utf-8")


def counts(server, *options, by=("event", "entity_type")):
    found = {}
    for row in json.loads(nymgate(server, "report", "--json", *options).stdout)["rows"]:
        key = " ".join(row[name] for name in by if row[name])
        found[key] = found.get(key, 0) + row["count"]
    return found


def test_every_outcome_is_counted_across_a_restart(server):
    assert counts(server, "--team", "desk") == {
        "request": 2,
        "hidden EMAIL_ADDRESS": 1,
        "observed IP_ADDRESS": 1,
        "hidden_in_answer EMAIL_ADDRESS": 1,
        "withheld": 1,
        "unrestored": 2,
    }
    refused = counts(server, "--org", "bank", by=("event", "entity_type", "mode", "rule", "code"))
    assert refused == {"request": 1, "refused CREDIT_CARD block no-cards pii_blocked": 1}
    everything = counts(server)
    assert everything["reported EMAIL_ADDRESS"] == everything["reported CREDIT_CARD"] == 1
    assert everything["hidden EMAIL_ADDRESS"] == 1
    assert counts(server, "--since", "2001-01-01", "--until", "2h") == {}


def test_no_value_and_no_token_is_recorded(server):
    assert counts(server, "--org", "models", by=("model",)) == {"(other)": 5, **dict.fromkeys(MODELS, 1)}
    shown = server.activity + nymgate(server, "report", "--json").stdout
    assert "<EMAIL_ADDRESS_" in shown
    assert not [each for each in (*PRIVATE_MODELS, "81.2.69.160", server.token) if each in shown]


def test_the_tables_keep_observed_apart_and_names_harmless(server):
    text = nymgate(server, "report").stdout
    lines = [" ".join(line.split()) for line in text.splitlines()]
    assert "IP_ADDRESS observed observe policy 1" in lines
    assert "EMAIL_ADDRESS hidden anonymise_restore policy 1" in lines
    assert "pii_blocked CREDIT_CARD no-cards 1" in lines
    assert any(line.startswith("Tenant Requests Hidden Observed Refused") for line in lines)
    assert any(line.startswith("org acme, team Desk 2 1 1 0") for line in lines)
    assert r"\x1b[2J" in text


def test_names_stay_text_in_a_spreadsheet(server):
    text = nymgate(server, "report", "--csv", "--org", "=1+1").stdout
    assert text.startswith("\ufeff")
    (row,) = csv.DictReader(io.StringIO(text[1:]))
    assert [row[part] for part in FORMULAS] == ["'=1+1", "'(7)", r"a;'=b\x1b[2J", 'Mül"ler']


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--since", "lately"], "such as 12h"),
        (["--until", "30d"], "earlier than"),
        (["--json", "--csv"], "not both"),
    ],
)
def test_bad_options_name_their_cause(server, options, cause):
    done = nymgate(server, "report", *options)
    assert (done.returncode, cause in done.stderr) == (2, True)


def test_purge_erases_what_a_running_sanitizer_has_not_written_yet(tmp_path):
    with services.sanitizer(tmp_path, 'ner = "none"\nworkers = 1') as server:
        for tenant in (DESK, BANK):
            post(server, "/sanitize", content=EMAIL, tenant=tenant)
        post(server, "/console/activity")
        post(server, "/sanitize", content=EMAIL, tenant=DESK)
        assert "spelling differs: --org acme" in nymgate(server, "purge", "--org", "ACME").stderr
        assert "counts of activity: " in nymgate(server, "purge", "--org", "acme").stdout
        assert "acme" not in post(server, "/console/activity").text
    assert counts(server, by=("org",)) == {"bank": 2}


def test_without_the_key_it_says_so_and_makes_none(tmp_path):
    key = {"NYMGATE_PLACEHOLDER_KEY": "a key from the environment"}
    with services.sanitizer(tmp_path, 'ner = "none"\nworkers = 1', key) as server:
        post(server, "/sanitize", content=EMAIL, tenant=DESK)
    said = nymgate(server, "report").stderr
    assert "2 counts are left out" in said and "NYMGATE_PLACEHOLDER_KEY" in said and str(tmp_path) in said
    assert not (tmp_path / "state/placeholder.key").exists()


def test_it_can_be_turned_off(tmp_path):
    with services.sanitizer(tmp_path, 'ner = "none"\nworkers = 1\nactivity_retention_days = 0') as server:
        post(server, "/sanitize", content=EMAIL, tenant=DESK)
    done = nymgate(server, "report")
    assert "Nothing was recorded" in done.stdout and "activity_retention_days is 0" in done.stderr
