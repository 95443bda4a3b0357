from datetime import UTC, datetime, timedelta
from itertools import count

import pytest

from records import derive, fact

REFUSED = """SELECT reason FROM audit.derivations
             WHERE producer = 'reason-worker' AND status IN ('rejected', 'verification_failed')"""


@pytest.fixture
def tell(ledger):
    """Stores one input, of an origin of its own, and returns its id. Rules come from `runbook` and facts from `log`."""
    numbers = count(1)

    def store(formula, source=None, **fields):
        name = f"line {next(numbers)}"
        outcome = derive(ledger, fact(name, formula, source or ("runbook" if "->" in formula else "log"), **fields))
        assert not outcome.refused, outcome.reason
        return outcome.nodes[name]

    return store


@pytest.fixture(scope="session")
def full_pass():
    """Makes a pass and returns how many steps it wrote. None may be refused, and a second pass may write nothing."""

    def run(ledger):
        done = ledger.reason()
        assert done.complete, done.reason
        assert ledger.sql(REFUSED) == []
        logged = ledger.sql("SELECT count(*) FROM audit.derivations")
        assert ledger.reason().derived == 0
        assert ledger.sql("SELECT count(*) FROM audit.derivations") == logged
        return done.derived

    return run


@pytest.fixture
def reason(ledger, full_pass):
    return lambda: full_pass(ledger)


@pytest.fixture
def soon(owner):
    return Soon(owner)


class Soon:
    """A moment that is still to come when it is first used."""

    def __init__(self, connection):
        self._connection = connection
        self._moment = None

    def __str__(self):
        self._moment = self._moment or datetime.now(UTC) + timedelta(seconds=2)
        return self._moment.isoformat()

    def wait(self):
        """Returns whether it was still to come. On a stalled machine it is not, and only the end state is known."""
        wait = "SELECT now() < %(moment)s, pg_sleep_until(%(moment)s + interval '1 millisecond')"
        return self._connection.execute(wait, {"moment": self._moment}).fetchone()[0]
