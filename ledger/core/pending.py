"""Shows formal steps to each verifier in turn. The database keeps whose turn it is, so a crash loses nothing."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime

from ledger.core import checkers, verdicts
from ledger.core.checkers import Doubt, Verifier
from ledger.core.verdicts import log_calls
from ledger.core.verification import SolverCall, StepToCheck, Verdict
from ledger.db.session import Session

# A worker records what it has found this often, so slow steps neither hold back the rest nor keep it from stopping.
_BATCH_SECONDS = 1


def verdicts_on(session: Session, node_ids: Sequence[int]) -> list[Verdict]:
    """Check those of some nodes that await a verdict. The caller records the verdicts."""
    found: list[Verdict] = []
    for turn in range(len(checkers.VERIFIERS)):
        steps, now = _awaiting(session, turn, among=node_ids)
        if now and not session.out_of_time():
            decided = _ask(session, turn, iter(steps), now, seconds=None)[0]
            found += decided
            if len(decided) == len(steps):
                break
    return found


def verify_formal(session: Session, should_stop: Callable[[], bool]) -> int:
    """Check the formal steps that await a verdict, and return how many got one."""
    judged = 0
    # A count waits for the verdicts on what it counts, so one round may not be all.
    while more := _round(session, should_stop):
        judged += more
    return judged


def _round(session: Session, should_stop: Callable[[], bool]) -> int:
    judged = 0
    for turn in range(len(checkers.VERIFIERS)):
        after = 0
        while not should_stop():
            steps, now = _awaiting(session, turn, after=after)
            if not now:
                break
            left = iter(steps)
            while after < steps[-1].node_id and not should_stop():
                found, after = _ask(session, turn, left, now, _BATCH_SECONDS)
                if found:
                    verdicts.judge(session, found)
                judged += len(found)
    return judged


def _awaiting(
    session: Session, turn: int, *, among: Sequence[int] | None = None, after: int = 0
) -> tuple[list[StepToCheck], datetime | None]:
    """The steps at which it is this verifier's turn. A later one's version is read only once a step has reached it."""
    chain = checkers.VERIFIERS[: turn + 1]
    if turn:
        unread = [(checkers.NAME, checkers.VERSION), *((each.name, None) for each in chain[1:])]
        if not any(verdicts.pending_steps(session, unread[: n + 2], among=among, after=after)[0] for n in range(turn)):
            return [], None
    return verdicts.pending_steps(session, [(each.name, each.version()) for each in chain], among=among, after=after)


def _ask(
    session: Session, turn: int, steps: Iterator[StepToCheck], now: datetime, seconds: float | None
) -> tuple[list[Verdict], int]:
    """Check steps until the time is up, and record the abstentions. Return the verdicts, and the last step's id."""
    verifier = checkers.VERIFIERS[turn]
    found: list[Verdict] = []
    calls: list[SolverCall] = []
    abstentions: dict[tuple[str, str], list[int]] = defaultdict(list)
    began, last = time.monotonic(), 0
    for step in steps:
        opinion = verifier.check(step, now)
        calls += opinion.calls
        last = step.node_id
        if isinstance(opinion.answer, Verdict):
            found.append(opinion.answer)
        else:
            for who in _spared(verifier, opinion.answer, checkers.VERIFIERS[turn + 1 :]):
                abstentions[who].append(step.node_id)
        if session.out_of_time() or (seconds is not None and time.monotonic() - began > seconds):
            break
    for (name, version), node_ids in abstentions.items():
        verdicts.abstain(session, name, version, node_ids)
    log_calls(session, calls)
    return found, last


def _spared(verifier: Verifier, doubt: Doubt, later: Sequence[Verifier]) -> Iterator[tuple[str, str]]:
    """The names and versions of those that need not be shown a step again."""
    if doubt is Doubt.NEEDS_PROSE:
        yield verdicts.EXACT_TIER, verdicts.ANY_VERSION
        yield from ((each.name, verdicts.ANY_VERSION) for each in later if not each.reads_prose)
    if doubt is not Doubt.TOO_EARLY:
        yield verifier.name, verifier.version()
