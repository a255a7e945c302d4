import pytest
from playwright.sync_api import sync_playwright

from tests.console.pages import settled
from tests.support import services

POLICY = """
[policy]
allow = ["help@example.org"]
deny = ["Project Nightjar"]
entities = { IP_ADDRESS = "observe", PHONE_NUMBER = "redact" }

[[profiles]]
name = "coding-agents"
projects = ["coding"]
entities = { IP_ADDRESS = "off" }

[[rules]]
name = "no-cards"
scope = { org = "bank" }
entities = { CREDIT_CARD = "block" }

[[rules]]
name = "european-customer-support-desk-strict-handling-of-contract-numbers"
scope = { org = "long" }
patterns = [{ name = "INTERNAL_CUSTOMER_CONTRACT_REFERENCE_NUMBER_EUROPE", regex = "CT-[0-9]{9}" }]
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with services.sanitizer(tmp_path_factory.mktemp("console"), POLICY) as process:
        yield process


# By module, because Playwright holds an event loop that asynchronous tests would run into.
@pytest.fixture(scope="module")
def browser():
    program = services.find_program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    """A test fails if the page throws, or breaks its content security policy."""
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        page = context.new_page()
        faults = []
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Failed to load resource" in line.text or faults.append(line.text))
        yield page
        assert not faults


@pytest.fixture
def console(page, server):
    page.goto(server.url)
    settled(page)
    return page
