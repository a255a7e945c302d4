"""The console while its sanitizer stalls, restarts or gets another config."""

import signal

import pytest
from playwright.sync_api import expect

from tests.console.pages import enter
from tests.sanitizer.harness import EMAIL
from tests.support import services

RULE = '[[rules]]\nname = "no-cards"\nscope = { org = "bank" }\nentities = { CREDIT_CARD = "block" }\n'


@pytest.fixture
def server(tmp_path):
    config = f'ner = "none"\nworkers = 1\n# auth\n{RULE}'
    with services.sanitizer(tmp_path, config, {"CREDENTIAL": "open sesame"}) as process:
        yield process


def edit(server, old, new):
    server.config.write_text(server.config.read_text().replace(old, new))


def test_a_paused_sanitizer_leaves_nothing_old_to_copy(console, server):
    enter(console, EMAIL)
    server.process.send_signal(signal.SIGSTOP)
    try:
        console.locator("#input").fill(f"{EMAIL} again")
        assert console.locator("#copy").is_disabled()
        expect(console.locator("#notices")).to_contain_text("did not answer in time")
        expect(console.locator("#output")).to_be_empty()
    finally:
        server.process.send_signal(signal.SIGCONT)
    expect(console.locator("#output")).to_contain_text("> again")


def test_it_recovers_from_a_restart_with_another_kind_of_auth(console, server):
    enter(console, EMAIL)
    server.stop()
    console.get_by_label("Org", exact=True).fill("bank")
    expect(console.get_by_role("button", name="Try again")).to_be_visible()
    expect(console.locator("#policy-stale")).to_be_visible()
    edit(server, "# auth", 'auth.bearer.token_env = "CREDENTIAL"')
    server.start()
    console.get_by_label("Bearer token").fill("open sesame")
    expect(console.locator("#auth-hint")).not_to_contain_text("wrong")
    console.get_by_role("button", name="Unlock").click()
    expect(console.locator("#output")).to_contain_text("<EMAIL_ADDRESS_")
    expect(console.locator("#layers")).to_contain_text("no-cards")
    expect(console.locator("#policy-stale")).to_be_hidden()


def test_it_follows_the_config_file(console, server):
    enter(console, EMAIL)
    console.get_by_role("combobox").select_option(label="Rule: no-cards")
    edit(server, '"block"', '"blokc"')
    expect(console.locator("#alerts")).to_contain_text("The config file was rejected")
    expect(console.locator("#alerts")).to_contain_text('the nearest is "block"')
    edit(server, '"blokc" }', '"block" }\n[policy]\nobserve_only = true')
    edit(server, "no-cards", "cards")
    expect(console.get_by_role("combobox")).to_have_value("Rule: cards")
    expect(console.locator("#scope-news")).to_contain_text('no longer has the rule "no-cards"')
    expect(console.locator("#alerts strong")).to_have_text("Observing only")
    expect(console.locator("#status")).to_have_text("1 value observed, and sent unchanged.")
    expect(console.locator("#output")).to_have_text(EMAIL)
