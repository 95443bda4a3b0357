"""Headless Chromium on a real `ledger serve`. Tests share both, each with its own ledger and cookies."""

import shutil

import pytest
from playwright.sync_api import sync_playwright


# Not for the session: while Playwright runs, no other test in the process can start an event loop.
@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("there is no chromium on PATH")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=program, args=["--disable-background-networking"])
        yield launched
        launched.close()


@pytest.fixture
def page(browser, service, ledger):
    """A tab signed in to the `ledger` fixture's ledger as an auditor."""
    with browser.new_context(base_url=service.url) as context:
        context.set_default_timeout(30_000)
        tab = context.new_page()
        tab.goto("/ui")
        tab.get_by_label("token").fill(service.token(ledger.name, "auditor").token)
        tab.keyboard.press("Enter")
        tab.wait_for_url("/ui")
        yield tab
