"""Steps on the console's page."""

from playwright.sync_api import expect

expect.set_options(timeout=30_000)


def settled(page):
    expect(page.locator("#result")).to_have_attribute("aria-busy", "false")


def enter(page, text):
    page.get_by_role("textbox", name="Your text").fill(text)
    settled(page)


def marks(page, pane):
    return page.locator(f"#{pane} mark").all_text_contents()


def selection(page):
    return page.locator("#input").evaluate("it => it.value.slice(it.selectionStart, it.selectionEnd)")
