"""A pass works on while its steps are stored, in lots of a bounded size, and concludes the same."""

import pytest

from ledger.db.session import Session
from ledger.rules import engine, joins, queries
from ledger.rules.engine import Engine
from ledger.rules.passes import write_proposals
from records import believed, derive, fact


@pytest.fixture
def session(url, ledger):
    opened = Session(url, ledger.name)
    yield opened
    opened.close()


@pytest.fixture(autouse=True)
def _short_stretches(monkeypatch):
    monkeypatch.setattr(engine, "_CHANGES_AT_ONCE", 2)


def test_a_step_that_is_still_on_its_way_is_not_proposed_again(ledger, tell, session):
    tell("p(?x, _) -> q(?x)")
    derive(ledger, *(fact(f"line {n}", f"p({n % 3}, {n})") for n in range(9)))
    done = Engine(session, lambda batches: write_proposals(session, list(batches)), lambda: False).run()
    assert (done.derived, done.complete) == (3, True)


def test_the_bookmark_passes_no_step_that_was_not_stored(ledger, tell, reason, session):
    tell("p(?x) -> q(?x)")
    derive(ledger, *(fact(f"line {n}", f"p({n})") for n in range(9)))

    def store_two_and_fail(batches):
        yield from write_proposals(session, list(batches)[:2])
        raise ConnectionError

    with pytest.raises(ConnectionError):
        Engine(session, store_two_and_fail, lambda: False).run()
    assert queries.bookmark(session).change_id == 4
    assert reason() == 6


def test_a_new_rule_meets_many_facts_a_few_at_a_time(ledger, tell, reason, monkeypatch):
    derive(ledger, *(fact(f"line {n}", f"p({n})") for n in range(40)))
    reason()
    tell("p(?x) -> q(?x)")
    held = []

    def solve(*args):
        found = joins.solve(*args)
        held.append(len(found or ()))
        return found

    monkeypatch.setattr(engine, "_MATCHES_AT_ONCE", 4)
    monkeypatch.setattr(engine, "solve", solve)
    assert reason() == 40
    assert 0 < max(held) <= 4
    assert len(believed(ledger, "q(_)")) == 40
