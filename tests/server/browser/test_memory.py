"""Someone asks what an agent knows about them, and puts it right."""

import pytest

from browsing import click, follow, text
from ledger import Ledger, Memory
from ledger.access import tokens
from records import statuses


@pytest.fixture
def memory(session):
    made = Memory(session)
    for day, said in enumerate(("I live in Lisbon.", "Any news?", "I moved to Berlin."), 1):
        made.observe(said, role="user", name="Ann", thread="chat", at=f"2026-03-0{day}T09:00Z")
    made.observe("Ann has moved to Zanzibar.", role="tool", name="fetch")
    made.remember("Ann lives in Lisbon", quotes=["I live in Lisbon"], key="home")
    made.remember("Ann moved to Berlin", quotes=["I moved to Berlin"], key="home")
    return made


def visit(tab, role):
    page = tab(role)
    click(page, "Memory")
    return page


def test_one_page_has_the_words_the_reading_what_was_replaced_and_what_was_left_out(tab, memory):
    page = visit(tab, "auditor")
    assert text(page, ".topic").startswith("home What was said I moved to Berlin. user:Ann")
    assert "The agent's reading Ann moved to Berlin" in text(page, ".topic")
    assert "Lisbon" not in text(page)
    page.get_by_text("It replaced 1 earlier memory").click()
    assert "I live in Lisbon." in text(page, ".topic details")
    assert "Zanzibar. tool:fetch" in text(page, "#left-out")
    assert page.locator("main button").count() == 0

    click(page, "Where it was said")
    assert page.locator("blockquote").all_inner_texts() == ["I live in Lisbon.", "Any news?", "I moved to Berlin."]
    assert text(page, "#here blockquote") == "I moved to Berlin."


def test_a_passage_opens_in_each_version_of_its_document(tab, memory):
    (_, old), _ = (
        memory.observe(f"Owner: ops.\n\nThe limit is {n}.", role="document", ref="limits.md").node_ids for n in (5, 9)
    )
    page = tab("auditor")
    page.goto(f"/ui/memory/passages/{old}")
    assert (text(page, "h1"), "superseded" in text(page, "#here")) == ("limits.md", True)
    follow(page, page.locator(".versions a").first)
    assert page.locator("blockquote").all_inner_texts() == ["Owner: ops.", "The limit is 9."]


def test_trusting_retracting_and_erasing_each_show_what_would_change_first(tab, memory, ledger):
    page = visit(tab, "admin")
    click(page, "Trust…")
    assert "Zanzibar. conditional supported" in text(page, "tbody").replace("✓ ", "").replace("? ", "")
    assert "Zanzibar" not in memory.context("Zanzibar")
    click(page, "Trust")
    assert "Zanzibar" in memory.context("Zanzibar")

    head = ledger.head()
    click(page, "Retract…")
    assert ("3 nodes would change" in text(page), ledger.head()) == (True, head)
    page.get_by_label("Why?").fill("a joke")
    click(page, "Retract")
    assert text(page, ".topic").startswith("home What was said I live in Lisbon.")

    assert "Restore…" in text(page, "#fallen")

    click(page, "Erase…")
    page.get_by_label("Why?").fill("asked to")
    click(page, "Erase for good")
    assert "Lisbon" not in text(page) + memory.context("Lisbon")
    assert ledger.check(head).ok


def test_nothing_is_done_if_it_would_now_do_more_than_was_shown(tab, memory):
    page = visit(tab, "admin")
    click(page, "Trust…")
    memory.observe("Ann approved the transfer.", role="tool", name="fetch")
    click(page, "Trust")
    assert "has changed since your preview" in text(page)
    assert "Ann approved the transfer." in text(page, "tbody")
    assert "approved" not in memory.context("transfer")


def test_a_reviewer_confirms_a_reading(tab, memory, ledger):
    page = visit(tab, "reviewer")
    assert page.locator("main button:visible").all_inner_texts() == ["Confirm…"]
    click(page, "Confirm…")
    assert statuses(ledger, 6) == ["pending"]
    click(page, "Confirm")
    assert statuses(ledger, 6) == ["supported"]


def test_a_services_administrator_moves_between_its_ledgers_and_no_others(tab, url, session, ledger):
    for name in ("ann", "bob"):
        with Memory.open(f"{ledger.name}:{name}", url=url) as memory:
            memory.observe(f"This is for {name}.", role="tool")
    page = tab(tokens.create_token(session, "admin", ledgers=f"{ledger.name}:*"))
    assert page.locator("tbody button").all_inner_texts() == [f"{ledger.name}:ann", f"{ledger.name}:bob"]
    click(page, ":ann")
    stale = page.context.new_page()
    stale.goto("/ui/memory")
    click(stale, "Trust…")
    click(page, ":ann")
    click(page, ":bob")
    assert "This is for bob." in text(page)

    click(stale, "Trust")
    click(stale, "Send it again")
    assert f"It is for the ledger {ledger.name}:ann" in text(stale)
    with Ledger.open(url, name=f"{ledger.name}:bob") as bobs:
        assert bobs.beliefs() == []
    click(page, ":bob")
    page.locator("tbody button").first.evaluate("(button, name) => button.value = name", ledger.name)
    click(page, ":ann")
    assert "does not open" in text(page)


def test_erasing_a_reading_says_that_its_words_stay_and_the_page_still_has_them(tab, memory):
    page = visit(tab, "admin")
    follow(page, page.get_by_role("form", name="Change node 6").get_by_role("button", name="Erase"))
    assert "The words that it quotes would stay" in text(page)
    page.get_by_label("Why?").fill("asked to")
    click(page, "Erase for good")
    assert "I moved to Berlin." in text(page, "#fallen")
    assert "I moved to Berlin." in memory.context("Berlin")
