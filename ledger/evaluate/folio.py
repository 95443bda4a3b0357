"""Scores a system against FOLIO's labels: the solver on the formulas, or a model or other system on the sentences."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from ledger.audit.blind.rates import Rate
from ledger.errors import BadInput
from ledger.evaluate.folio_files import Argument, Label, Malformed, Row
from ledger.evaluate.results import Basis, Figure, Plot, Result, Table
from ledger.evaluate.runs import Journal
from ledger.llm import Model, ModelError
from ledger.logic.formalizer.drafts import checked_text, formalize
from ledger.logic.problems import Contract
from ledger.logic.solutions import Severity, Solution, SolverStatus
from ledger.logic.solve import solve

SOLVER = "the solver, on the published formulas"

_LABELS = {
    SolverStatus.ENTAILED: Label.TRUE,
    SolverStatus.CONTRADICTED: Label.FALSE,
    SolverStatus.UNDERDETERMINED: Label.UNCERTAIN,
}
_WHY_NO_LABEL = {SolverStatus.UNSAT: "the premises conflict", SolverStatus.SAT: "the translation asks no question"}


class Outcome(StrEnum):
    RIGHT = "the label"
    WRONG = "another label"
    UNANSWERED = "no answer"
    MALFORMED = "malformed"
    PROVIDER_ERROR = "provider's error"


@dataclass(frozen=True, slots=True)
class Mark:
    row: Row
    outcome: Outcome
    why: str = ""


@dataclass(frozen=True, slots=True)
class Case:
    """All that another system sees of a row."""

    id: str
    premises: tuple[str, ...]
    conclusion: str


def cases(rows: Sequence[Row]) -> list[Case]:
    return [Case(row.id, row.words.premises, row.words.conclusion) for row in rows if isinstance(row.words, Argument)]


def require_some(rows: Sequence[Row], name: str, *, in_words: bool) -> None:
    """A file in which no row can be read is the wrong file, and not a score of 0."""
    forms = [row.words if in_words else row.formulas for row in rows]
    if isinstance(first := forms[0], Malformed) and all(isinstance(form, Malformed) for form in forms):
        needed = "sentences" if in_words else "formulas"
        raise BadInput(f"{name}, line {rows[0].line}: {first.why}. No row has FOLIO's {needed} and label.")


def by_solver(row: Row) -> Mark:
    if isinstance(row.formulas, Malformed):
        return Mark(row, Outcome.MALFORMED, row.formulas.why)
    try:
        solution = solve(_contract(row.formulas)).solution
    except BadInput as error:
        return Mark(row, Outcome.MALFORMED, str(error))
    if solution.status is SolverStatus.FORMALIZATION_FAILED:
        return Mark(row, Outcome.MALFORMED, _answer(solution))
    return _mark(row, _answer(solution))


def by_model(row: Row, model: Model, journal: Journal) -> Mark:
    if isinstance(row.words, Malformed):
        return Mark(row, Outcome.MALFORMED, row.words.why)
    text = "\n".join((*row.words.premises, f"Is this true: {row.words.conclusion.rstrip('.')}?"))
    try:
        checked_text(text)
    except BadInput as error:
        return Mark(row, Outcome.MALFORMED, str(error))
    answer = journal.answer(row.id, lambda: _translated(model, text), seen=text)
    return Mark(row, Outcome.PROVIDER_ERROR, journal.errors[row.id]) if answer is None else _mark(row, str(answer))


def by_answers(row: Row, answers: Mapping[str, Label]) -> Mark:
    if isinstance(row.words, Malformed):
        return Mark(row, Outcome.MALFORMED, row.words.why)
    return _mark(row, answers.get(row.id, "the file does not answer it"))


def _contract(argument: Argument) -> Contract:
    # One of FOLIO's two signs for "if and only if" is not the formula language's. Nothing else is mended.
    *premises, query = (text.replace("⟷", "↔") for text in (*argument.premises, argument.conclusion))
    rules = [{"id": f"premise-{n}", "formula": text, "source_span": text} for n, text in enumerate(premises, 1)]
    return Contract.of({"constraints": rules, "query": query})


def _translated(model: Model, text: str) -> str:
    try:
        solution = formalize(model, text).formalization.solution
    except ModelError as error:
        if error.bad_reply:  # The provider did its part, so this counts against the model.
            return "the reply is not a JSON object"
        raise
    assert solution is not None
    return _answer(solution)


def _answer(solution: Solution) -> str:
    """A label, or else why there is none."""
    if solution.status in _LABELS:
        return _LABELS[solution.status]
    for found in solution.diagnostics:
        if found.severity is Severity.ERROR:
            return f"{found.where or 'problem'}: {found.message}"
    return _WHY_NO_LABEL.get(solution.status, f"the solver said {solution.status}")


def _mark(row: Row, answer: str) -> Mark:
    if answer not in tuple(Label):
        return Mark(row, Outcome.UNANSWERED, answer)
    return Mark(row, Outcome.RIGHT) if answer == row.label else Mark(row, Outcome.WRONG, f"answered {answer}")


def result(marks: Sequence[Mark], system: str) -> Result:
    counts = Counter(mark.outcome for mark in marks)
    scored = len(marks) - counts[Outcome.PROVIDER_ERROR]
    well_formed = scored - counts[Outcome.MALFORMED]
    accuracy, of_well_formed = Rate(counts[Outcome.RIGHT], scored), Rate(counts[Outcome.RIGHT], well_formed)
    figures = [
        Figure("the label, of all rows", Basis.MEASURED, accuracy, note="a malformed row counts as a miss"),
        Figure("malformed rows", Basis.MEASURED, Rate(counts[Outcome.MALFORMED], len(marks))),
        Figure("the label, of well-formed rows", Basis.MEASURED, of_well_formed),
        Figure("another label, of well-formed rows", Basis.MEASURED, Rate(counts[Outcome.WRONG], well_formed)),
        Figure("no answer, of well-formed rows", Basis.MEASURED, Rate(counts[Outcome.UNANSWERED], well_formed)),
    ]
    if errors := counts[Outcome.PROVIDER_ERROR]:
        note = f"{errors:,} of {len(marks):,}, in no rate of answers"
        figures.append(Figure("rows lost to the provider's errors", Basis.NOT_MEASURED, note=note))
    if system == SOLVER:
        figures.append(Figure("a model's translation of the sentences", Basis.NOT_MEASURED, note="needs --model"))
    headline = {
        "cases": len(marks),
        "malformed": counts[Outcome.MALFORMED],
        "provider_errors": errors,
        "accuracy": accuracy.value,
        "accuracy_on_well_formed": of_well_formed.value,
    }
    return Result("folio", None, system, headline, tuple(figures), _tables(marks))


def _tables(marks: Sequence[Mark]) -> tuple[Table, ...]:
    asked = [mark for mark in marks if mark.outcome not in (Outcome.MALFORMED, Outcome.PROVIDER_ERROR)]
    by_label = Table(
        "Well-formed rows, by published label",
        Basis.MEASURED,
        ("label", "answered with it"),
        tuple(
            (label.value, Rate.of(mark.outcome is Outcome.RIGHT for mark in asked if mark.row.label is label))
            for label in Label
        ),
        Plot.BARS,
    )
    misses = Table(
        "Rows that did not get their label",
        Basis.MEASURED,
        ("line", "label", "outcome", "why"),
        tuple((m.row.line, m.row.label, m.outcome.value, m.why) for m in marks if m.outcome is not Outcome.RIGHT),
    )
    return (by_label, misses) if misses.rows else (by_label,)
