"""One abduction, from a contract to its result, after ARGOS (arXiv:2601.18595).

The search only chooses rules. The answer is whatever the Logic Gate makes of the contract with those rules assumed.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ledger.core.formula.syntax import Formula
from ledger.core.record import Record
from ledger.core.verification import SolverCall
from ledger.core.vocabulary import Label
from ledger.errors import BadInput
from ledger.llm import Model
from ledger.llm.calls import Usage
from ledger.logic import solve
from ledger.logic.abduction.library import FromLibrary, Shelf
from ledger.logic.abduction.prompts import FromModel
from ledger.logic.abduction.results import (
    AbducedRule,
    Abduction,
    AbductionOptions,
    AbductionStatus,
    Guess,
    Library,
    Stop,
)
from ledger.logic.abduction.search import RuleSearch
from ledger.logic.abduction.theory import OutOfReach
from ledger.logic.compiler import compile
from ledger.logic.problems import Constraint, Contract
from ledger.logic.solutions import SolverStatus

_ANSWERS = {SolverStatus.ENTAILED: True, SolverStatus.CONTRADICTED: False}


@dataclass(frozen=True, slots=True)
class Abduced:
    """The result, the entry for the log of solver calls and, where a source was named, the record to submit."""

    abduction: Abduction
    call: SolverCall
    record: Record | None = None


def abduce(problem: Contract, rules: Library | Model, options: AbductionOptions, source: str | None = None) -> Abduced:
    if not problem.query:
        raise BadInput(f"{problem.id}: abduction needs a contract with a query")
    solved = solve.solve(problem, source=source)
    if solved.solution.status is not SolverStatus.UNDERDETERMINED:
        return _result(solved, Stop.DECIDED if solved.solution.status in _ANSWERS else Stop.NOT_STARTED)
    compiled = compile(problem)
    assert compiled.query
    queries = [compiled.query]
    earlier_calls = len(rules.calls) if isinstance(rules, Model) else 0
    supply = (
        FromModel(rules, compiled, queries, options.max_tries)
        if isinstance(rules, Model)
        else FromLibrary(Shelf(rules))
    )
    try:
        search = RuleSearch(compiled, queries, supply, options)
    except OutOfReach:
        return _result(solved, Stop.SOLVER_LIMIT)
    stopped, guess = _run(search, compiled.query, supply if isinstance(supply, FromModel) else None, options)
    if search.kept:
        assumptions = (*problem.assumptions, *map(_assumption, search.kept))
        solved = solve.solve(problem.model_copy(update={"assumptions": assumptions}), source=source)
    found = _result(solved, stopped, search.kept, guess)
    usage = Usage.of(rules.calls[earlier_calls:]) if isinstance(rules, Model) else None
    record = found.record
    if record and isinstance(rules, Model):
        record = Record.of(
            dict(record) | {"usage": usage, "model_provider": rules.provider, "model_version": rules.name}
        )
    return Abduced(replace(found.abduction, set_aside=tuple(search.set_aside), usage=usage), found.call, record)


def _run(
    search: RuleSearch, query: Formula, voter: FromModel | None, options: AbductionOptions
) -> tuple[Stop, Guess | None]:
    """With each rule that fails to settle the query, a vote needs less agreement to end the search."""
    while True:
        guess, voted = None, False
        try:
            if search.theory.decides(query) is not None:
                return Stop.DECIDED, None
            bar = round(1 - options.decay * len(search.kept), 9)
            if voter and bar < 1:  # No share is above 1, so the calls would be wasted.
                guess, voted = voter.vote(search.kept, options.votes), True
                if guess and round(guess.share, 9) > bar:
                    return Stop.VOTE, guess
            stopped = search.step()
        except OutOfReach:
            stopped = Stop.SOLVER_LIMIT
        if stopped:
            return stopped, voter.vote(search.kept, options.votes) if voter and not voted else guess


def _assumption(rule: AbducedRule) -> Constraint:
    return Constraint(id=rule.id, formula=rule.formula, source_span=rule.source_span or rule.formula)


def _result(
    solved: solve.Solved, stopped: Stop, kept: Sequence[AbducedRule] = (), guess: Guess | None = None
) -> Abduced:
    solution, record = solved.solution, solved.record
    answer = _ANSWERS.get(solution.status)
    # Where several sets of premises would do, the one that is reported must be the one that is stored.
    cited = [node.evidence_id for node in record.evidence_nodes] if record else solution.core
    needed = tuple(rule for rule in kept if rule.id in cited) if answer is not None else ()
    if answer is None:
        status = AbductionStatus.GUESS if guess else AbductionStatus.UNDECIDED
    else:
        status, guess = AbductionStatus.CONDITIONAL if needed else AbductionStatus.SETTLED, None
    abduction = Abduction(
        solution.id,
        status,
        answer,
        stopped,
        solution,
        needed=needed,
        unused=tuple(rule for rule in kept if rule not in needed),
        guess=guess,
        not_recorded="a vote is only a guess" if guess and solution.not_recorded else solution.not_recorded,
    )
    return Abduced(abduction, solved.call, record and _speculative(record, needed))


def _speculative(record: Record, needed: Sequence[AbducedRule]) -> Record:
    """However far the source is trusted, it never said these rules."""
    rules = {rule.id: rule for rule in needed}
    inputs = tuple(
        node.model_copy(
            update={
                "epistemic_label": Label.SPECULATIVE,
                "source_ref": f"abduced from {rule.origin}",
                "confidence": rule.commonsense,
            }
        )
        if (rule := rules.get(node.evidence_id))
        else node
        for node in record.evidence_nodes
    )
    return record.model_copy(update={"producer": "abduction", "evidence_nodes": inputs})
