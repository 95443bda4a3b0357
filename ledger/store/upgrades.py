"""The store's side of judging again what release 0.1.0 checked."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from ledger.records.verification import StepToCheck, Verdict
from ledger.store import verdicts
from ledger.store.connection import Driver
from ledger.store.session import Session
from ledger.store.tables import SCHEMA


def ledgers_to_judge_again(driver: Driver) -> Iterator[Session]:
    """Each within the transaction that is open."""
    names = driver.execute(
        f"SELECT l.name FROM {SCHEMA}.progress p JOIN {SCHEMA}.ledgers l USING (ledger_id) "
        "WHERE p.name = 'judged by 0.1.0' ORDER BY ledger_id"
    ).fetchall()
    ((role,),) = driver.execute("SELECT current_setting('role')")
    for (name,) in names:
        yield Session.within(driver, name)
    driver.execute("SELECT set_config('role', %s, true)", [role])


def begin(session: Session) -> int:
    """Apply the rules that need no verifier, and return the number of nodes."""
    ((nodes,),) = session.call("admin", "ledger_client.begin_judging_again")
    return int(nodes)


def steps(
    session: Session, verifiers: Sequence[str], after: int, through: int
) -> list[tuple[StepToCheck, str, datetime, bool]]:
    """Each with the verifier that decides it, when that did, and whether it passed."""
    rows = session.call("admin", "ledger_client.steps_to_judge_again", list(verifiers), after, through)
    return [(verdicts.step_from(step), verifier, given_at, passed) for step, verifier, given_at, passed in rows]


def judge(session: Session, found: Sequence[Verdict]) -> None:
    session.call("admin", "ledger_client.judge_again", verdicts.as_json(found))
