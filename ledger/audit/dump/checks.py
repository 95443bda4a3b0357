"""What a loaded ledger must pass before it is kept: `ledger check`, the write rules, and every exact pass again."""

from ledger.audit.check import check
from ledger.audit.dump import queries
from ledger.audit.results import Fault, Head, Problem
from ledger.audit.snapshot import Case, GivenVerdict, snapshot
from ledger.core import checkers
from ledger.core.verification import Verdict
from ledger.db.session import Session
from ledger.errors import Unavailable


def examine(session: Session, head: Head) -> tuple[list[Problem], int]:
    """Returns the problems, and how many verdicts were replayed."""
    report = check(session, str(head))
    if problems := [*queries.broken_rules(session), *report.problems]:
        return problems, 0
    if undecided := report.verdicts.undecided:
        raise Unavailable(f"the solver gave up on {undecided:,} of the file's verdicts. Nothing was loaded. Try again.")
    problems, confirmed = _confirm_other_passes(session)
    return problems, report.verdicts.replayed + confirmed


def _confirm_other_passes(session: Session) -> tuple[list[Problem], int]:
    """`ledger check` only counts another verifier's verdicts. In a file, a new name would then pass any step."""
    versions = {verifier.name: verifier.version for verifier in checkers.REPLAYED}
    others = {
        (name, version)
        for name, version in queries.exact_verifiers(session)
        if name not in versions or version != versions[name]()
    }
    problems: list[Problem] = []
    confirmed = 0
    if not others:
        return problems, confirmed
    with snapshot(session) as moment:
        for given in moment.verdicts([name for name, _ in others]):
            if not (isinstance(given, GivenVerdict) and given.passed and (given.verifier, given.version) in others):
                continue
            if given.case and _passes(given.case):
                confirmed += 1
                continue
            detail = (
                f"{given.verifier} {given.version} passed node {given.node_id} as exact, and this release's checkers "
                "do not. Revoke that verifier where the ledger comes from, and dump it again"
            )
            problems.append(Problem(given.name, Fault.INCONSISTENT, detail))
    return problems, confirmed


def _passes(case: Case) -> bool:
    is_formal = case.step.formula is not None
    chain = [verifier for verifier in checkers.REPLAYED if (verifier in checkers.VERIFIERS) == is_formal]
    again = checkers.check(case.step, case.given_at, chain)
    if not isinstance(again, Verdict) or not again.passed:
        return False
    return frozenset(again.watches) == case.watches and again.warrant.agrees_with(case.warrant)
