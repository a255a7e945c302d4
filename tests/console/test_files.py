"""Files on the console, in Chromium."""

from playwright.sync_api import expect

from tests.attachments.files import encoded, pdf, png
from tests.console.pages import marks, settled
from tests.sanitizer.harness import CARD, EMAIL
from tests.support import services

DROP = """([name, data]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([Uint8Array.from(atob(data), (each) => each.charCodeAt())], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


def drop(page, name, data):
    page.evaluate(DROP, [name, encoded(data)])
    expect(page.locator("#file-name")).to_have_text(name)
    settled(page)


def test_a_dropped_file_shows_its_text_and_what_the_provider_gets(console):
    drop(console, "<b>bill.pdf", pdf(f"Bill to {EMAIL}"))
    assert console.locator("#input").input_value() == f"Bill to {EMAIL}\n"
    assert marks(console, "backdrop") == [EMAIL]
    expect(console.locator("#output")).to_contain_text("Bill to <EMAIL_ADDRESS_")
    drop(console, "a.csv", f"a,b\r\n1,{EMAIL}\r\n2,{CARD}\r\n".encode())
    assert marks(console, "backdrop") == [EMAIL, CARD]
    # Typing goes on from the file's text.
    console.locator("#input").press_sequentially("x")
    expect(console.locator("#file-name")).to_be_hidden()
    expect(console.locator("#output")).to_contain_text("x")


def test_a_file_that_cannot_be_read_says_why_and_can_be_cleared(console):
    drop(console, "a.pdf", pdf("Secret", encrypt="open sesame"))
    expect(console.locator("#notices")).to_contain_text("locked with a password")
    console.get_by_role("button", name="Clear").click()
    expect(console.locator("#notices")).to_contain_text("The sanitized text appears here")


def test_a_chosen_picture_is_shown_painted_over(page, tmp_path):
    config = f'{services.PATIENT}ner = "none"\n[policy]\nimages = "redact"'
    with services.sanitizer(tmp_path, config) as server:
        page.goto(server.url)
        with page.expect_file_chooser() as chooser:
            page.get_by_role("button", name="Open a file").click()
        chooser.value.set_files({"name": "a.png", "mimeType": "image/png", "buffer": png(f"Mail {EMAIL}")})
        expect(page.locator("#picture img")).to_have_js_property("naturalWidth", 460, timeout=60_000)
        assert marks(page, "backdrop") == [EMAIL]
        page.get_by_role("tab", name="Round trip").click()
        expect(page.locator("#picture")).to_be_hidden()
