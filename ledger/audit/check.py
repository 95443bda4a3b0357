"""Checks a ledger: its chain, all that follows from its rows, and its exact verdicts."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from ledger import progress
from ledger.audit.chain import ChainWalk
from ledger.audit.results import CheckReport, Fault, Head, Problem, Replays
from ledger.audit.snapshot import Case, Computation, GivenVerdict, Hindrance, Malformed, Snapshot, head_row, snapshot
from ledger.core import checkers
from ledger.core.verification import Verdict
from ledger.db.session import Session
from ledger.errors import Unavailable


def head(session: Session) -> str:
    return str(head_row(session).head)


def check(session: Session, kept_head: str | None) -> CheckReport:
    kept = None if kept_head is None else Head.parse(kept_head)
    with snapshot(session) as moment:
        stored = head_row(session)
        walk = ChainWalk(moment, kept)
        walk.run(stored)
        problems = list(walk.problems)
        for computation in progress.each("computing it all again", Computation):
            with _reporting_malformed(computation.value, problems):
                problems += moment.inconsistencies(computation)
        replays = _replay_verdicts(moment, problems)
    return CheckReport(str(stored.head), str(kept) if kept else None, walk.writes, walk.rows, replays, tuple(problems))


@contextmanager
def _reporting_malformed(subject: str, problems: list[Problem]) -> Iterator[None]:
    try:
        yield
    except Malformed as error:
        problems.append(Problem(subject, Fault.INCONSISTENT, f"a malformed value stopped their check: {error}"))


def _replay_verdicts(moment: Snapshot, problems: list[Problem]) -> Replays:
    verifiers = {verifier.name: verifier for verifier in checkers.REPLAYED}
    replayed = 0
    hindered: Counter[Hindrance] = Counter()
    with _reporting_malformed("verdicts", problems):
        for given in progress.each("replaying verdicts", moment.verdicts(list(verifiers))):
            found = given if isinstance(given, Hindrance) else _replay(given, verifiers[given.verifier])
            if isinstance(found, Hindrance):
                hindered[found] += 1
                continue
            replayed += 1
            if found:
                problems.append(found)
    causes = (Hindrance.ERASED, Hindrance.REVOKED, Hindrance.OTHER_VERIFIER, Hindrance.UNDECIDED)
    return Replays(replayed, *(hindered[cause] for cause in causes))


def _replay(given: GivenVerdict, verifier: checkers.Verifier) -> Problem | Hindrance | None:
    """Ask the verifier that gave a verdict again, with its clock set to when that was recorded."""
    if given.version != verifier.version():
        return Hindrance.OTHER_VERIFIER
    said = f"it {'passed' if given.passed else 'failed'} node {given.node_id}"
    difference: str | None = f"{said}, but what it was given on cannot be read"
    if given.case:
        try:
            again = verifier.check(given.case.step, given.case.given_at).answer
        except Unavailable:
            raise
        except Exception as error:  # The checker takes trees to be valid, and a forged one can break it in any way.
            difference = f"{said}, on which the checker stops with {error!r}"
        else:
            if again is checkers.Doubt.GAVE_UP:
                return Hindrance.UNDECIDED
            difference = _difference(said, given, given.case, again)
    return Problem(given.name, Fault.INCONSISTENT, difference) if difference else None


def _difference(said: str, given: GivenVerdict, case: Case, again: Verdict | checkers.Doubt) -> str | None:
    if not isinstance(again, Verdict):
        return f"{said}, which the checker cannot decide"
    if again.passed != given.passed:
        return f"{said}, which the checker " + ("passes" if again.passed else f"fails. {again.reason}")
    if again.failure != given.failure:
        return f"{said} with {given.failure}, and the checker does with {again.failure}"
    if frozenset(again.watches) != case.watches:
        return f"{said}, but names other windows than the step relies on"
    if not again.warrant.agrees_with(case.warrant):
        return f"{said}, but gives it another support than its proof has"
    return None
