"""Runs the rule worker, the arms and the trials on each case."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ledger import progress
from ledger.core.vocabulary import Failure, Status
from ledger.db.session import Session
from ledger.evaluate.ablations.arms import PATHS, Played, Proposal, play
from ledger.evaluate.ablations.bench import Bench
from ledger.evaluate.ablations.drafts import sound
from ledger.evaluate.ablations.faults import Proposer
from ledger.evaluate.ablations.seat import Seat
from ledger.evaluate.ablations.trials import Trial, is_blocked, trials
from ledger.evaluate.reasoning.cases import Case, Response
from ledger.evaluate.reasoning.scorer import Marks, score
from ledger.evaluate.reasoning.scratch import scratch_session

TRIALS_A_FAULT = 20


@dataclass(frozen=True, slots=True)
class CaseRun:
    """`seat` is None with no model, or if its provider failed."""

    worker: Marks
    worker_seconds: float
    worker_refusals: int
    sound_blocked: bool
    trials: tuple[Trial, ...]
    simulated: Played
    seat: Played | None


def run(
    session: Session,
    cases: Sequence[Case],
    seed: int,
    fault_rate: float,
    seat: Seat | None = None,
    trials_a_fault: int = TRIALS_A_FAULT,
) -> list[CaseRun]:
    left = Counter(dict.fromkeys(Failure, trials_a_fault))
    with scratch_session(session) as scratch:
        return [
            _run(Bench(scratch, case), Proposer(case, seed), fault_rate, left, seat)
            for case in progress.each("trying", cases)
        ]


def _run(bench: Bench, proposer: Proposer, fault_rate: float, left: Counter[Failure], seat: Seat | None) -> CaseRun:
    case = bench.case
    with bench.opened() as graph:
        began = time.perf_counter()
        worked, refusals = bench.rule_worker()
        seconds = time.perf_counter() - began
        paths = tuple(proposer.draft(path, fault_rate) for path in range(PATHS))
        bare = Response(paths[0].answer, paths[0].status)
        gold = bench.alone(sound(case))
        return CaseRun(
            score(case, worked),
            seconds,
            refusals,
            is_blocked(case, gold),
            tuple(trials(bench, proposer, gold, left)),
            play(bench, Proposal(bare, worked.status is not Status.INSUFFICIENT, paths)),
            seat.play(bench, graph) if seat else None,
        )
