"""The console in Chromium, against a running sanitizer."""

import json
import re
import sqlite3
from contextlib import closing

import httpx
import pytest
from playwright.sync_api import expect

from nymgate.core.policy.settings import Mode
from tests.console.pages import enter, marks, selection, settled
from tests.sanitizer.harness import CARD, EMAIL, chat, metric, post
from tests.support import services


def test_shows_what_sanitize_answers_and_the_round_trip(console, server):
    text = f"Write to {EMAIL} or help@example.org, call +1 415 555 0142, and ping 81.2.69.160."
    enter(console, text)
    real = post(server, "/sanitize", content=text, restore_altered=True).json()
    assert console.locator("#output").text_content() == real["content"] != text
    assert console.locator("#note p").text_content() == real["note"]
    assert [row.split() for row in console.locator("#findings tbody tr").all_inner_texts()] == [
        [EMAIL, "1", "EMAIL_ADDRESS", "anonymise_restore", "policy"],
        ["+1", "415", "555", "0142", "1", "PHONE_NUMBER", "redact", "policy"],
        ["81.2.69.160", "1", "IP_ADDRESS", "observe", "policy"],
    ]
    console.get_by_role("tab", name="Round trip").click()
    assert marks(console, "output") == [EMAIL, "<PHONE_NUMBER>", "81.2.69.160"]
    expect(console.locator("#status")).to_contain_text("in line 1: redact does not put PHONE_NUMBER back")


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
    console.get_by_label("Project").fill("Coding")
    settled(console)
    assert console.locator("#layers span").all_text_contents() == ["coding-agents"]
    assert marks(console, "backdrop") == [CARD]


def test_refusals_and_withheld_media_are_explained(console):
    enter(console, '{"model": "m", "input": [17, 42]}')
    expect(console.locator("#notices")).to_contain_text("Token ids cannot be scanned")
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    enter(console, json.dumps(chat({"role": "tool", "content": [image]})))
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


def test_a_first_visit_says_what_this_is_and_what_the_modes_mean(console):
    expect(console.get_by_role("banner")).to_contain_text("LLM providers")
    expect(console.locator("#modes dt")).to_have_text([str(mode) for mode in reversed(Mode)])
    expect(console.get_by_text("put back in the answer")).to_be_visible()


def test_a_blocking_value_comes_first_and_every_value_can_be_listed(console):
    console.get_by_label("Org", exact=True).fill("bank")
    enter(console, "".join(f"user{number}@example.org\n" for number in range(240)) + CARD)
    rows = console.locator("#findings tbody tr")
    assert rows.first.locator("td").all_text_contents() == [CARD, "241", "CREDIT_CARD", "block", "no-cards"]
    expect(console.locator("#notices")).to_contain_text("line 241")
    console.get_by_role("button", name="41 values left").click()
    expect(rows).to_have_count(241)


def test_broken_json_is_called_so(console):
    notices = console.locator("#notices")
    for text, cause in [
        ('{"a": 1,\n}', "Line 2"),
        ('\ufeff{"a": 1}', "byte order mark"),
        ('{"a": 1, "a": 2}', "repeats"),
    ]:
        enter(console, text)
        expect(notices).to_contain_text(re.compile(f"Not valid JSON; read as text.*{cause}"))
    for text in ('{"a": 1}', "[INFO] started", "{name} is late"):
        enter(console, text)
        expect(notices).to_be_empty()


@pytest.mark.parametrize("button", ["Example", "Clear"])
def test_undo_brings_a_paste_back(console, button):
    console.keyboard.insert_text(f"Mine:\n{EMAIL}")
    console.get_by_role("button", name=button).click()
    expect(console.locator("#input")).not_to_have_value(re.compile("Mine"))
    console.keyboard.press("Control+z")
    expect(console.locator("#input")).to_have_value(f"Mine:\n{EMAIL}")
    expect(console.locator("#output")).to_contain_text("Mine:")


def test_long_names_leave_values_readable(console):
    console.get_by_label("Org", exact=True).fill("long")
    enter(console, "Contract CT-123456789")
    for width in (340, 1024, 1280, 1500):
        console.set_viewport_size({"width": width, "height": 800})
        assert console.locator("button.value").evaluate("it => it.scrollWidth <= it.clientWidth")
        assert console.locator(".group > .chips").first.bounding_box()["width"] > 150
        assert console.evaluate("document.documentElement.scrollWidth") == width


def test_highlights_and_notices_stay_in_sight_in_a_long_body(console):
    audio = {"type": "input_audio", "input_audio": {"data": "AAAA" * 75_000, "format": "wav"}}
    enter(console, json.dumps(chat({"role": "tool", "content": [audio]}, "Fine. " * 3000 + EMAIL), indent=1))
    console.get_by_role("button", name=EMAIL).click()
    for seen in ("#backdrop mark", "#output mark", "#notices >> text=1 attachment withheld"):
        expect(console.locator(seen)).to_be_in_viewport()


def test_it_says_where_highlights_stop(console):
    console.locator("#input").evaluate(
        "(it, text) => { it.value = text; it.dispatchEvent(new Event('input')); }", "a@example.org\n" * 5010
    )
    expect(console.locator("#caret")).to_contain_text("Highlights stop in line 5,001")


def test_the_example_body_comes_back_as_it_was(console):
    console.get_by_role("button", name="Request body").click()
    settled(console)
    console.get_by_role("tab", name="Round trip").click()
    expect(console.locator("#status")).to_contain_text("exactly your text")
