"""A result as a Derivation Record. It is only a proposal: the verifier checks it like any other."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version

from ledger.core.formula import parse, show
from ledger.core.formula.syntax import Formula, Not
from ledger.core.record import Input, Record, Step
from ledger.core.solver import Answer
from ledger.core.solver.shapes import closed
from ledger.core.vocabulary import Label, Role, Transform
from ledger.errors import BadInput
from ledger.logic.compiler import Compiled
from ledger.logic.decisions import Decision
from ledger.logic.search import Search
from ledger.logic.solutions import SolverStatus
from ledger.logic.witnesses import all_of

_WHY_NOT = {
    SolverStatus.UNSAT: "nothing follows from constraints that conflict",
    SolverStatus.UNDERDETERMINED: "the constraints do not settle the query",
    SolverStatus.OPTIMUM_FOUND: "the best solution is a choice, and does not follow from the constraints",
    SolverStatus.UNKNOWN: "the solver did not decide the problem",
    SolverStatus.TIMEOUT: "the solver did not decide the problem",
    SolverStatus.FORMALIZATION_FAILED: "the problem has errors",
}


class NothingToRecord(Exception):
    """The result is no consequence that a record could state. The message says why."""


@dataclass(frozen=True, slots=True)
class _Premise:
    id: str
    words: str
    formula: Formula
    assumed: bool = False


def record(compiled: Compiled, decision: Decision, source: str, search: Search) -> Record:
    problem = compiled.problem
    claim = _claim(compiled, decision)
    needed = _needed(compiled, claim, search)
    if not needed:
        raise NothingToRecord("it is true by logic alone, and a belief must rest on something")
    try:
        stored = show(parse(show(claim)))
        if same := next((premise for premise in needed if show(premise.formula) == stored), None):
            raise NothingToRecord(f"it only repeats {same.id}")
        inputs = [
            Input(
                evidence_id=premise.id,
                source=source,
                formula=show(premise.formula),
                # With no origin given, it is the excerpt's hash: one sentence in two problems is not two witnesses.
                excerpt=premise.words,
                # The doubt lies on the premises and not on the step, so whatever else rests on them inherits it.
                epistemic_label=Label.SPECULATIVE if problem.formalizer_model else None,
                role=Role.ASSUMPTION if premise.assumed else None,
                confidence=problem.formalization_confidence,
            )
            for premise in needed
        ]
        names = tuple(premise.id for premise in needed)
        name = "conclusion"
        while name in names:
            name += "'"
        step = Step(node_id=name, formula=stored, parent_node_ids=names, transform_type=Transform.DIRECT_ENTAILMENT)
        return Record(
            producer="logic-gate",
            producer_version=version("belief-ledger"),
            model_version=problem.formalizer_model,
            question_or_trigger=f"problem {problem.id}",
            evidence_nodes=tuple(inputs),
            derived_nodes=(step,),
        )
    except BadInput as error:
        raise NothingToRecord(f"it does not fit in a record: {error}") from None


def _claim(compiled: Compiled, decision: Decision) -> Formula:
    solution = decision.solution
    if compiled.proposed:
        raise NothingToRecord("a proposal is a choice, and does not follow from the constraints")
    if solution.status in _WHY_NOT:
        raise NothingToRecord(_WHY_NOT[solution.status])
    if query := compiled.query:
        if solution.status is SolverStatus.ENTAILED:
            return query
        denied = closed(query)
        return denied.operand if isinstance(denied, Not) else Not(denied)
    if not solution.unique or decision.assignment is None:
        raise NothingToRecord("a solution follows from the constraints only if it is shown to be the only one")
    return all_of(decision.assignment.formulas)


def _needed(compiled: Compiled, claim: Formula, search: Search) -> Sequence[_Premise]:
    """A minimal set of premises, the domains among them. To take one reading of a rule is to assume it."""
    premises = [_Premise(v.id, v.wording, bounds) for v in compiled.variables if (bounds := v.bounds())]
    assumed = {*(rule.id for rule, _ in compiled.assumptions), *compiled.readings}
    premises += [_Premise(rule.id, rule.source_span, formula, rule.id in assumed) for rule, formula in compiled.hard]
    stated = [premise for premise in premises if not premise.assumed]
    # A proof that assumes nothing is the stronger, so it is looked for first.
    for among in [stated, premises] if assumed else [premises]:
        result = search.check([premise.formula for premise in among], [Not(closed(claim))], want_core=True)
        if result.answer is Answer.UNSAT and (result.core_is_minimal or not result.core):
            return [among[place] for place in sorted(result.core)]
    raise NothingToRecord("the premises that it needs were not singled out within the limits")
