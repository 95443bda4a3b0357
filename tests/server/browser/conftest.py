"""Headless Chromium on a real `ledger serve`. Tests share both, each with its own ledger and cookies."""

import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import sync_playwright

from browsing import sign_in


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
def tab(browser, service, ledger):
    """`tab("admin")` is a browser of its own, signed in to the `ledger` fixture's ledger. It also takes a token."""
    with ExitStack() as stack:

        def open_one(who, address=service.url):
            context = stack.enter_context(browser.new_context(base_url=address, ignore_https_errors=True))
            context.set_default_timeout(30_000)
            page = context.new_page()
            page.goto("/ui")
            sign_in(page, service.token(ledger.name, who) if isinstance(who, str) else who)
            return page

        yield open_one


@pytest.fixture
def page(tab):
    return tab("auditor")
