"""Reviewers and auditors, several at once."""

import pytest

from browsing import click, draw, label, text
from records import derive, prose, prose_step, statuses


@pytest.fixture
def guess(ledger):
    return derive(ledger, prose("E", "It timed out."), prose_step("D", "It is slow.", "E")).nodes["D"]


def fail(page, reason):
    page.get_by_label("say why").fill(reason)
    click(page, "Fail")


def test_a_verdict_from_an_old_page_is_held_back_and_any_can_be_corrected(tab, ledger, guess):
    first, second = tab("reviewer"), tab("reviewer")
    for page in (first, second):
        page.goto("/ui/review")
    fail(first, "once is not a habit")
    click(second, "Pass")
    assert "once is not a habit" in text(second, "[role=alert]")
    assert statuses(ledger, guess) == ["verification_failed"]

    click(second, "Pass")
    assert statuses(ledger, guess) == ["supported"]
    click(second, "Change the verdict")
    fail(second, "on second thoughts")
    verdicts = ledger.sql("SELECT result, verifier_version AS who FROM audit.verifier_results")
    assert sorted(each["result"] for each in verdicts) == ["fail", "fail", "pass"]
    assert {each["who"][:15] for each in verdicts} == {"token:reviewer-"}


def test_a_step_that_a_label_failed_is_in_the_queue_and_can_be_put_back(tab, ledger, guess):
    page = tab("reviewer")
    draw(page, "random")
    label(page, "Unsupported")
    page.goto("/ui/review")
    click(page, "an audit failed")
    assert "A blind audit's label failed this step" in text(page)
    click(page, "Pass")
    page.goto("/ui/audits/items/1")
    page.get_by_role("radio", name="Partly").check()
    label(page, "Unsupported")
    assert statuses(ledger, guess) == ["supported"]


def test_two_auditors_labels_are_both_kept_and_the_worse_one_counts(tab, ledger, guess):
    first, second = tab("auditor"), tab("auditor")
    draw(first, "random")
    label(first, "Overstated")
    click(second, "Audits")
    click(second, "second opinion")
    label(second, "Supported")
    assert "Overstated 100% · 1 of 1" in text(second)
    assert "Agreement 0% · 0 of 1" in text(second)
    assert len(ledger.sql("SELECT FROM audit.labels WHERE NOT corrected")) == 2


def test_changing_a_label_keeps_its_score_and_its_tag(page, ledger, guess):
    draw(page, "random")
    page.get_by_role("radio", name="Partly").check()
    page.get_by_role("combobox").select_option("R-5")
    label(page, "Overstated")
    click(page, "Change the label")
    label(page, "Cannot evaluate")
    counted = ledger.sql("SELECT finding, provenance, failure FROM audit.labels WHERE counted")
    assert counted == [{"finding": "cannot_evaluate", "provenance": 0.5, "failure": "R-5"}]


def test_a_form_that_is_sent_twice_draws_once_and_no_belief_is_offered_until_all_are_labelled(page, ledger, guess):
    derive(ledger, prose_step("D", "It is very slow.", guess))
    again = page.context.new_page()
    again.goto("/ui/audits")
    draw(page, "random")
    click(again, "Draw a sample")
    assert (again.url, len(ledger.samples())) == (page.url, 1)

    label(page, "Supported")
    again.goto("/ui/audits/1/results")
    assert [each.locator("a[href^='/ui/nodes']").count() for each in (page, again)] == [0, 0]
    label(page, "Supported")
    assert page.locator("tbody a[href^='/ui/nodes']").count() == 2


def test_a_revoked_token_is_told_so(tab, service, ledger):
    page = tab(token := service.token(ledger.name, "auditor"))
    service.revoke(ledger.name, token)
    click(page, "Review")
    assert "Your token was revoked" in text(page)
