"""What the scheduled jobs do, and how their work stands."""

from collections.abc import Callable
from dataclasses import replace

from ledger.core import checkers, pending
from ledger.db.session import Session
from ledger.jobs import leases
from ledger.jobs.reports import WorkReport
from ledger.prose import grades
from ledger.rules.passes import apply_rules
from ledger.rules.results import Pass


def verify_pending(session: Session, should_stop: Callable[[], bool] = lambda: False) -> int:
    """Check the steps that await a verdict, and return how many got one. A model's fault is not raised."""
    judged = pending.verify_formal(session, should_stop)
    for graded in grades.grade_pending(session, should_stop):
        # Models are slow, so formal steps that have come meanwhile do not wait for the rest of the prose.
        judged += graded + (pending.verify_formal(session, should_stop) if graded else 0)
    return judged


def reason(session: Session, *, prose: bool = True) -> Pass:
    """One pass. Pending steps come first, since rules may apply to them. Without `prose`, no model is asked."""
    check = verify_pending if prose else pending.verify_formal
    verified = check(session, session.out_of_time) if "verifier" in session.roles else 0
    done = replace(apply_rules(session, session.out_of_time), verified=verified)
    # The engine can reach the end of the history although steps were left unchecked.
    return replace(done, complete=False, reason="the request's time ran out") if session.out_of_time() else done


def status(session: Session) -> WorkReport:
    report = _report(session)
    problem = grades.setup_problem()
    return replace(report, stuck=True, problems=(*report.problems, problem)) if problem else report


def _report(session: Session) -> WorkReport:
    """The later verifiers' versions are read only if some step may be waiting for them."""
    later = checkers.VERIFIERS[1:]
    report = leases.report(session, checkers.NAME, checkers.VERSION, [(each.name, None) for each in later])
    if not report.backlog.awaiting_checker:
        return report
    return leases.report(session, checkers.NAME, checkers.VERSION, [(each.name, each.version()) for each in later])
