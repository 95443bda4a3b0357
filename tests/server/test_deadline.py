"""A token's or an agent's request checks steps for a bounded time."""

from contextlib import closing

import pytest

from ledger.access import session
from ledger.agent.pool import Pool
from records import believed, derive, fact, prose, prose_step, rule, step


@pytest.fixture
def hasty(url, ledger, monkeypatch):
    """An agent's ledger, whose time is already up."""
    monkeypatch.setattr(session, "CHECKING_SECONDS", -1)
    with closing(Pool(url, size=1)) as pool, pool.ledger(pool.agent(ledger.name, "hasty")) as lent:
        yield lent


def test_steps_left_when_time_is_up_are_pending_until_a_worker_checks_them(ledger, hasty):
    given = derive(ledger, fact("E", "slow(db1)"), rule("R", "slow(?h) -> down(?h)")).nodes
    assert derive(hasty, step("D", "down(db1)", *given.values())).status == "pending"
    assert not hasty.ask("down(db1)").complete
    assert ledger.reason().verified == 1
    assert believed(ledger, "down(_)") == ["down(db1)"]


def test_steps_in_words_are_left_too(ledger, hasty):
    given = derive(ledger, prose("E", "The disk is full.", excerpt="disk full")).nodes
    assert derive(hasty, prose_step("D", "log says 'disk full'", given["E"])).status == "pending"
    assert ledger.reason().verified == 1


def test_a_pass_that_ran_out_of_time_says_so_even_with_no_rule_to_apply(hasty):
    done = hasty.reason()
    assert (done.complete, done.reason) == (False, "the request's time ran out")
