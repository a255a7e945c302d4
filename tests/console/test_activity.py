"""The Activity view in Chromium."""

import httpx
import pytest
from playwright.sync_api import expect

from tests.sanitizer.harness import CARD, EMAIL
from tests.support import services

CONFIG = """
ner = "none"
auth.bearer.token_env = "CREDENTIAL"
[policy.entities]
IP_ADDRESS = "observe"
CREDIT_CARD = "block"
"""
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with services.sanitizer(tmp_path_factory.mktemp("activity"), CONFIG, {"CREDENTIAL": "sesame"}) as process:
        yield process


def send(server, text, org):
    body = {"content": text, "tenant": {"org": org}, "model": "gpt-4o"}
    return httpx.post(f"{server.url}/sanitize", json=body, headers={"authorization": "Bearer sesame"}).json()


def cells(page, table):
    return [row.locator("td").all_text_contents() for row in page.locator(f"#{table} tbody tr").all()]


def test_it_needs_the_credential(server):
    for path in ("activity", "status"):
        assert httpx.post(f"{server.url}/console/{path}", json={}).status_code == 401
        assert httpx.get(f"{server.url}/console/{path}").status_code == 405


def test_requests_appear_live_with_no_value(page, server):
    page.goto(f"{server.url}/#activity")
    page.get_by_label("Bearer token").fill("sesame")
    page.keyboard.press("Enter")
    expect(page.locator("#latest")).to_contain_text("No request yet")

    reply = send(server, f"{EMAIL} and {EMAIL} at 81.2.69.160", "acme")
    send(server, CARD, MARKUP)
    rows = page.locator("#latest li")
    expect(rows).to_have_count(2)
    expect(rows.first.locator(".kind")).to_have_text("refused")
    assert set(rows.last.locator(".kind").all_text_contents()) == {"2 hidden", "1 observed"}
    assert rows.last.locator("mark").text_content() in reply["content"]
    assert cells(page, "by-tenant") == [
        ["org acme", "1", "2", "1", "0"],
        [f"org {MARKUP}", "1", "0", "0", "1"],
    ]
    assert ["IP_ADDRESS", "0", "1", "0"] in cells(page, "by-type")
    expect(page.locator("#chart .part.observed")).to_have_count(1)
    assert not [value for value in (EMAIL, CARD, "81.2.69.160") if value in page.content()]

    page.get_by_role("button", name="org acme").click()
    expect(rows).to_have_count(1)
    page.get_by_label("Time", exact=True).select_option(label="Last 90 days")
    expect(page.locator("#chart .bar").nth(89)).to_be_attached()
    page.set_viewport_size({"width": 340, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    page.route("**/activity", lambda route: route.abort())
    expect(page.locator("#live")).to_have_text("Not current")
