"""The console in Chromium, against a running sanitizer."""

import json
import re
import sqlite3
from contextlib import closing

import httpx
import pytest
from playwright.sync_api import expect

from tests.sanitizer.harness import CARD, EMAIL, chat, metric, post
from tests.support import services

expect.set_options(timeout=30_000)


@pytest.fixture
def console(page, server):
    page.goto(server.url)
    settled(page)
    return page


def settled(page):
    expect(page.locator("#result")).to_have_attribute("aria-busy", "false")


def enter(page, text):
    page.get_by_role("textbox", name="Your text").fill(text)
    settled(page)


def marks(page, pane):
    return page.locator(f"#{pane} mark").all_text_contents()


def selection(page):
    return page.locator("#input").evaluate("it => it.value.slice(it.selectionStart, it.selectionEnd)")


def test_shows_what_sanitize_answers_and_the_round_trip(console, server):
    text = f"Write to {EMAIL} or help@example.org, call +1 415 555 0142, and ping 81.2.69.160."
    enter(console, text)
    real = post(server, "/sanitize", content=text).json()
    assert console.locator("#output").text_content() == real["content"] != text
    assert console.locator("#note p").text_content() == real["note"]
    assert [row.split() for row in console.locator("tbody tr").all_inner_texts()] == [
        [EMAIL, "EMAIL_ADDRESS", "anonymise_restore", "policy"],
        ["+1", "415", "555", "0142", "PHONE_NUMBER", "redact", "policy"],
        ["81.2.69.160", "IP_ADDRESS", "observe", "policy"],
    ]
    console.get_by_role("tab", name="Round trip").click()
    assert marks(console, "output") == [EMAIL, "<PHONE_NUMBER>", "81.2.69.160"]
    expect(console.locator("#status")).to_contain_text("differs")


@pytest.mark.parametrize(("button", "name"), [("Example", "Ingrid"), ("Request body", "Lindqvist")])
def test_the_examples_hide_their_names(console, button, name):
    console.get_by_role("button", name=button).click()
    settled(console)
    assert name in console.locator("#input").input_value()
    assert name not in console.locator("#output").text_content()
    assert len(marks(console, "output")) >= 5


def test_highlights_stay_in_place_after_emoji_and_while_typing(console):
    enter(console, f"👩‍👩‍👧 𝒳 é 🎉 {EMAIL} 🎉 {CARD}")
    assert marks(console, "backdrop") == [EMAIL, CARD]
    console.get_by_role("button", name=CARD).click()
    assert selection(console) == CARD
    expect(console.locator("#caret")).to_contain_text("CREDIT_CARD")
    # No reply can come, so the page itself must move the highlights.
    held = []
    console.route("**/preview", lambda route: held.append(route))
    console.keyboard.press("Home")
    console.keyboard.insert_text("🙂 so ")
    assert marks(console, "backdrop") == [EMAIL, CARD]


def test_picking_a_finding_brings_its_placeholder_into_view(console):
    enter(console, EMAIL.join(["\nNothing here.\n" * 100] * 2))
    expect(console.locator("#output mark")).not_to_be_in_viewport()
    console.get_by_role("button", name=EMAIL).click()
    expect(console.locator("#output mark")).to_be_in_viewport()
    expect(console.locator("#backdrop mark")).to_be_in_viewport()


def test_a_request_body_keeps_its_layout(console, server):
    body = chat(f'He said "😀",\n{EMAIL}', {"role": "tool", "content": '{"ssn": 536907821}'})
    text = json.dumps(body, indent=3)
    enter(console, text)
    output = console.locator("#output").text_content()
    assert json.loads(output) == post(server, "/sanitize", content=body).json()["content"]
    assert output.count("\n") == text.count("\n")
    assert marks(console, "backdrop") == [EMAIL, "536907821"]


def test_the_scope_chooses_the_policy(console):
    enter(console, f"Card {CARD}, host 81.2.69.160")
    console.get_by_role("combobox").select_option(label="Rule: no-cards")
    settled(console)
    expect(console.get_by_label("Org", exact=True)).to_have_value("bank")
    expect(console.locator("#notices")).to_contain_text('CREDIT_CARD, which rule "no-cards" blocks')
    expect(console.locator("#output")).to_be_empty()
    expect(console.locator(".group.block")).to_have_text(re.compile("CREDIT_CARD.*no-cards"))
    console.get_by_label("Org", exact=True).fill("")
    console.get_by_label("Project").fill("coding")
    settled(console)
    assert console.locator("#layers span").all_text_contents() == ["coding-agents"]
    assert marks(console, "backdrop") == [CARD]


def test_refusals_and_withheld_media_are_explained(console):
    enter(console, '{"model": "m", "input": [17, 42]}')
    expect(console.locator("#notices")).to_contain_text("Token ids cannot be screened")
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    enter(console, json.dumps(chat({"role": "user", "content": [image]})))
    expect(console.locator("#notices")).to_contain_text("1 attachment withheld")
    expect(console.locator("#output")).not_to_contain_text("AAAA")


def test_markup_stays_text(console, server):
    markup = '<img src=x onerror="document.title=1"><script>document.title=2</script></textarea>&amp;'
    enter(console, f"{markup} password=<b>Tr0ub4dor</b>&3 {EMAIL}")
    assert console.locator("#output").text_content().startswith(markup)
    assert console.locator("main :is(img, script, b)").count() == 0
    assert console.title() == "Nymgate console"
    policy = httpx.get(server.url).headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy


def test_the_keyboard_is_enough(console):
    console.keyboard.type(f"a/b {EMAIL}")
    settled(console)
    console.keyboard.press("Tab")
    console.keyboard.press("ArrowRight")
    expect(console.get_by_role("tab", name="Round trip")).to_be_focused()
    console.keyboard.press("Tab")
    console.keyboard.press("Enter")
    expect(console.locator("#copy")).to_have_text("Copied")
    assert console.evaluate("navigator.clipboard.readText()") == f"a/b {EMAIL}"
    console.keyboard.press("/")
    expect(console.locator("#input")).to_be_focused()


def test_a_large_paste_is_scanned_whole_and_nothing_is_kept(page, server):
    def rows():
        counts = []
        for name in ("vault.db", "spans.db"):
            with closing(sqlite3.connect(server.folder / "state" / name)) as store:
                tables = store.execute("select name from sqlite_master where type = 'table'").fetchall()
                counts += [
                    store.execute(f"select count(*) from {table}").fetchone()[0] for (table,) in tables
                ]
        return counts

    before = rows(), metric(server, "nymgate_sanitizer_findings_total")
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    page.goto(server.url)
    text = "The build finished without a warning. " * 4000 + "Ask last.line@example.org"
    enter(page, text)
    expect(page.locator("#notices")).to_contain_text("All of the text was scanned")
    page.get_by_role("button", name="last.line@example.org").click()
    assert selection(page) == "last.line@example.org"

    assert (rows(), metric(server, "nymgate_sanitizer_findings_total")) == before
    assert "last.line" not in server.log
    assert page.context.storage_state(indexed_db=True) == {"cookies": [], "origins": []}
    assert page.evaluate("sessionStorage.length") == 0
    assert all(url.startswith(server.url) for url in urls)
    page.reload()
    expect(page.locator("#input")).to_have_value("")
    # The same counts do move for a real request.
    post(server, "/sanitize", content=text)
    assert all(now > then for now, then in zip(rows(), before[0], strict=True))


def test_a_failure_leaves_no_old_result(console):
    enter(console, EMAIL)
    console.route("**/preview", lambda route: route.abort())
    enter(console, f"{EMAIL} again")
    expect(console.locator("#notices")).to_contain_text("did not answer")
    expect(console.locator("#output")).to_be_empty()
    console.unroute("**/preview")
    console.keyboard.press("Control+Enter")
    expect(console.locator("#output")).to_contain_text("> again")


def test_it_fits_a_phone_and_follows_the_theme(console):
    console.set_viewport_size({"width": 340, "height": 700})
    enter(console, f"{'x' * 200}@example.org {CARD}")
    assert console.evaluate("document.documentElement.scrollWidth") == 340
    colours = set()
    for scheme in ("light", "dark"):
        console.emulate_media(color_scheme=scheme)
        colours.add(console.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(colours) == 2


@pytest.mark.parametrize(
    ("auth", "label"), [("bearer.token_env", "Bearer token"), ("shared_secret.secret_env", "Shared secret")]
)
def test_it_follows_the_sanitizers_auth(page, tmp_path, auth, label):
    config = f'ner = "none"\nauth.{auth} = "CREDENTIAL"'
    with services.sanitizer(tmp_path, config, {"CREDENTIAL": "open sesame"}) as server:
        assert post(server, "/console/preview", text=EMAIL).status_code == 401
        page.goto(server.url)
        enter(page, EMAIL)
        expect(page.locator("#policy")).to_be_empty()
        field = page.get_by_label(label)
        field.fill("guess")
        field.press("Enter")
        expect(page.locator("#auth-hint")).to_contain_text("is wrong")
        field.fill("open sesame")
        field.press("Enter")
        expect(page.locator("#output")).to_contain_text("<EMAIL_ADDRESS_")
        assert page.context.storage_state() == {"cookies": [], "origins": []}
        page.reload()
        expect(field).to_be_visible()
        expect(field).to_have_value("")


def test_the_preview_endpoint_turns_away_what_it_should(server):
    url = f"{server.url}/console/preview"
    assert httpx.post(url, json={"text": ""}, headers={"origin": "https://example.org"}).status_code == 403
    assert httpx.post(url, json={"text": 1}).status_code == 400
    large = httpx.post(url, json={"text": "a" * (8 << 20)})
    assert (large.status_code, "nymgate scan" in large.text) == (413, True)
    shown = httpx.post(url, json={"text": ""}).text
    assert "DENIED_TERM (1 term)" in shown
    assert "nightjar" not in shown.lower()
    assert "help@" not in shown
