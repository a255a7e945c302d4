import re

import pytest
from click.testing import CliRunner

from nymgate.cli.main import main
from tests.support.services import ROOT

CONFIG = """\
# Für alle
[sanitizer]
ner = "none"
state_dir = "state"

[policy]
allow = ["help@example.org"]
deny_lists = [{ name = "CUSTOMER", file = "customers.txt" }]
entities = { PHONE_NUMBER = { mode = "redact", threshold = 0.3 } }

[[profiles]]
name = "coding-agents"
projects = ["coding"]
entities = { IP_ADDRESS = "off" }
unscreened_media = "allow"

[[rules]]
name = "no-cards"
scope = { org = "bank", model = ["gpt-*", "o3"] }
entities = { CREDIT_CARD = { mode = "block" }, EMAIL_ADDRESS = "observe" }
"""


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "customers.txt").write_bytes("Nightjar Ltd\r\nOrrery AB\r\n\r\n".encode("utf-8-sig"))

    def check(config, *options):
        (tmp_path / "nymgate.toml").write_bytes(config if isinstance(config, bytes) else config.encode())
        return CliRunner().invoke(
            main, ["check", "--config", "nymgate.toml", *options], catch_exceptions=False
        )

    return check


def sections(result):
    assert result.exit_code == 0, result.output
    blocks = (block.partition("\n") for block in result.stdout.split("\n\n"))
    return {title: " ".join(body.split()) for title, _, body in blocks}


def test_it_prints_the_policy_in_force(check, tmp_path):
    result = check(CONFIG)
    shown = sections(result)
    assert "127.0.0.1:4000" in shown["Gateway"]
    assert "127.0.0.1:4100" in shown["Sanitizer"]
    assert shown["Policy"].startswith("redact PHONE_NUMBER (threshold 0.3) anonymise_restore CREDIT_CARD,")
    assert "CUSTOMER (2 terms)" in shown["Policy"]
    assert (
        shown["Profile coding-agents, for project coding"]
        == "off IP_ADDRESS Attachments sent unread Unreadable files sent unread"
    )
    rule = shown["Rule no-cards, for org bank and model gpt-*, o3"]
    assert rule.startswith("block CREDIT_CARD")
    assert "Overruled EMAIL_ADDRESS = observe" in rule
    assert not re.search("help@|nightjar", result.output, re.IGNORECASE)
    assert not (tmp_path / "state").exists()


def test_it_points_out_what_the_gateway_keeps_from_applying(check):
    gateway = """
        [[providers]]
        name = "local"
        api_base = "http://127.0.0.1:9"
        [[routes]]
        model = "smart"
        targets = [{ provider = "local", model = "gpt-5" }]
        [[virtual_keys]]
        key = "vk"
        org = "banks"
        [pii_sanitizer]
        url = "http://127.0.0.1:4100/sanitize"
        entities = ["EMAIL_ADDRESS"]"""
    shown = sections(check(CONFIG + gateway))
    assert "Asks only for EMAIL_ADDRESS" in shown["Gateway"]
    rule = shown["Rule no-cards, for org bank and model gpt-*, o3"]
    assert 'no org "bank"; the nearest is "banks"' in rule and 'route "smart" reaches gpt-5' in rule
    matching = gateway.replace("banks", "Bank").replace("smart", "gpt-5")
    assert "Does not apply" not in check(CONFIG + matching).stdout + check(CONFIG).stdout


def test_national_ids_are_folded_until_asked_for(check):
    assert re.search(r"\d\d national types", sections(check(CONFIG))["Policy"])
    assert "US_SSN" not in check(CONFIG).stdout
    assert "US_SSN" in check(CONFIG, "--all").stdout
    assert "US_SSN" in check(CONFIG.replace("CREDIT_CARD", "US_SSN")).stdout


def test_the_defaults_are_valid():
    assert "PERSON" in sections(CliRunner().invoke(main, ["check"]))["Policy"]


def test_every_problem_of_both_services_is_reported_once(check):
    result = check(
        """
        [polcy]
        [server]
        prot = 1
        [sanitizer]
        ner = "none"
        tls = { cert_file = "customers.txt", key_file = "customers.txt" }
        [policy]
        entities = { EMAIL = "redact", SECRET = "hide" }
        patterns = [{ name = "T", regex = "(?=a)" }]
        [[rules]]
        scope = { organisation = "bank" }
        """
    )
    assert (result.exit_code, result.stdout) == (2, "")
    keys = [
        line.removeprefix("nymgate: nymgate.toml: ").partition(":")[0] for line in result.stderr.splitlines()
    ]
    assert sorted(keys) == [
        "polcy",
        "policy.entities.EMAIL",
        "policy.entities.SECRET.mode",
        "policy.patterns[0].regex",
        "rules[0].name",
        "rules[0].scope.organisation",
        "sanitizer.tls",
        "server.prot",
    ]


def test_the_certificate_is_checked_when_the_gateway_does_not_use_it(check):
    tls = 'sanitizer.tls = { cert_file = "customers.txt", key_file = "customers.txt" }'
    assert "nymgate.toml: sanitizer.tls: " in check(f"{tls}\npii_sanitizer.enabled = false").stderr


def test_a_broken_detector_hides_no_other_problem(check):
    result = check('sanitizer.recognizers = ["customers.txt"]\npolicy.alow = []')
    assert "customers.txt" in result.stderr
    assert "policy.alow" in result.stderr


@pytest.mark.parametrize(
    "saved",
    [
        CONFIG.encode("utf-8-sig"),
        CONFIG.replace("\n", "\r\n"),
        CONFIG.replace("\n", " \t\n").rstrip(),
        CONFIG.replace('"redact"', '"Redact"').replace('"block"', '"BLOCK"'),
    ],
    ids=["bom", "crlf", "spaces", "case"],
)
def test_a_config_as_people_save_it_means_the_same(check, saved):
    assert sections(check(saved)) == sections(check(CONFIG))


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (CONFIG.encode("utf-16"), "not UTF-8"),
        (CONFIG.encode("cp1252"), "not UTF-8"),
        (CONFIG.replace("[policy]", "[Policy]"), 'the nearest is "policy"'),
        (CONFIG.replace("PHONE_NUMBER", "phone_number"), 'the nearest is "PHONE_NUMBER"'),
        (CONFIG.replace('"bank"', "“bank”"), "line 19"),
    ],
    ids=["utf-16", "cp1252", "table", "type", "quotes"],
)
def test_or_the_cause_is_named(check, saved, cause):
    result = check(saved)
    assert result.exit_code == 2
    assert cause in result.stderr


@pytest.mark.parametrize(
    ("targets", "problem"),
    [('["openai"]', "targets[0]: should be a table"), ("[]", "targets: should not be empty")],
)
def test_a_bad_list_is_one_problem(check, targets, problem):
    result = check(f'[[routes]]\nmodel = "m"\ntargets = {targets}')
    assert (result.exit_code, result.stderr) == (2, f"nymgate: nymgate.toml: routes[0].{problem}\n")


def test_the_example_gateway_follows_its_sanitizer_to_another_port(check):
    example = (ROOT / "config.example.toml").read_text()
    assert "127.0.0.1:4177/sanitize" in check(example.replace("port = 4100", "port = 4177")).stdout
