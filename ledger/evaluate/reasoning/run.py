"""Puts the cases of some seeds to a system, each once as it is and once perturbed, and marks the responses."""

import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

from ledger import progress
from ledger.audit.blind.rates import Rate
from ledger.db.session import Session
from ledger.evaluate.reasoning.cases import Case, Perturbation, Response
from ledger.evaluate.reasoning.files import render
from ledger.evaluate.reasoning.generator import suite
from ledger.evaluate.reasoning.perturbations import perturb
from ledger.evaluate.reasoning.score import Perturbed
from ledger.evaluate.reasoning.score_steps import judge
from ledger.evaluate.reasoning.scorer import Marks, score
from ledger.evaluate.reasoning.scratch import scratch_session
from ledger.evaluate.reasoning.systems import ask_model, rule_worker
from ledger.evaluate.reasoning.systems_file import as_shown, read_response
from ledger.evaluate.runs import Journal
from ledger.llm import Model

_MOST_CONNECTIONS = 4


@dataclass(frozen=True, slots=True)
class Trial:
    case: Case
    kind: Perturbation
    variant: Case


@dataclass(frozen=True, slots=True)
class Run:
    """`wrongly_supported` is out of every formal step that the scratch ledgers supported, in a proof or not.

    `errors` counts the packets that a provider failed on, which are in no rate.
    """

    marks: tuple[Marks, ...]
    perturbed: tuple[Perturbed, ...]
    prose: bool = False
    wrongly_supported: Rate | None = None
    errors: int = 0


def trials(seeds: Iterable[int]) -> list[Trial]:
    """The kinds of perturbation take turns, so a seed costs twice its cases and not six times."""
    kinds = tuple(Perturbation)
    turns = ((case, kinds[place % len(kinds)]) for seed in seeds for place, case in enumerate(suite(seed), seed))
    return [Trial(case, kind, perturb(case, kind)) for case, kind in turns]


def packets(some: Sequence[Trial]) -> list[Case]:
    return [case for trial in some for case in (trial.case, trial.variant)]


def of_rule_worker(session: Session, some: Sequence[Trial]) -> Run:
    local = threading.local()

    def work(case: Case) -> tuple[Marks, list[bool]]:
        if not hasattr(local, "scratch"):
            local.scratch = stack.enter_context(scratch_session(session))
        worked = rule_worker(local.scratch, render(case))
        return score(case, worked.response), [not step.firm for step in judge(case, worked.supported)]

    with ExitStack() as stack, ThreadPoolExecutor(min(_MOST_CONNECTIONS, os.cpu_count() or 1)) as pool:
        done = list(progress.each("answering", pool.map(work, packets(some)), 2 * len(some)))
    marks, perturbed = _paired(some, [each for each, _ in done])
    return Run(marks, perturbed, wrongly_supported=Rate.of(wrong for _, steps in done for wrong in steps))


def of_model(session: Session, some: Sequence[Trial], model: Model, journal: Journal) -> Run:
    marked = []
    with scratch_session(session) as scratch:
        for case in progress.each("asking the model", packets(some), 2 * len(some)):
            rendered = render(case, prose=True)
            saved = journal.answer(case.id, partial(ask_model, scratch, rendered, model), seen=as_shown(rendered))
            if saved is not None:
                marked.append(score(case, read_response(saved, any_status=True)))
    return Run(*_paired(some, marked), prose=True, errors=len(journal.errors))


def of_answers(some: Sequence[Trial], answers: Mapping[str, Response], *, prose: bool = False) -> Run:
    """A case that is left out is answered wrongly."""
    return Run(*_paired(some, [score(case, answers.get(case.id)) for case in packets(some)]), prose=prose)


def _paired(some: Sequence[Trial], marked: Iterable[Marks]) -> tuple[tuple[Marks, ...], tuple[Perturbed, ...]]:
    by_id = {each.case.id: each for each in marked}
    answered = [trial for trial in some if trial.case.id in by_id]
    return tuple(by_id[trial.case.id] for trial in answered), tuple(
        Perturbed(trial.kind, by_id[trial.case.id], by_id[trial.variant.id])
        for trial in answered
        if trial.variant.id in by_id
    )
