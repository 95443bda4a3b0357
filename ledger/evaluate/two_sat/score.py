"""Marks decisions against the labels, and witnesses against the clauses. No solver takes part."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from ledger.audit.blind.rates import Rate
from ledger.evaluate.results import Basis, Cell, Figure, Plot, Result, Table
from ledger.evaluate.two_sat import comparisons
from ledger.evaluate.two_sat.cases import Case, Origin
from ledger.evaluate.two_sat.families import SWEEPS, Family, variables_of
from ledger.evaluate.two_sat.systems import Responses
from ledger.evaluate.two_sat.texts import Form
from ledger.evaluate.two_sat.variants import Variant


@dataclass(frozen=True, slots=True)
class _Mark:
    case: Case
    said: bool | None
    witnessed: bool

    @property
    def right(self) -> bool:
        return self.said is self.case.origin.satisfiable


def satisfies(case: Case, witness: Mapping[str, object] | None) -> bool:
    """Whether the witness gives each variable true or false, and makes a literal of each clause true."""
    values = [(witness or {}).get(name) for name in case.shown.variables]
    if not all(isinstance(value, bool) for value in values):
        return False
    true = {number if value else -number for number, value in zip(variables_of(case.clauses), values, strict=True)}
    return all(first in true or second in true for first, second in case.clauses)


def score(
    seed: int, system: str, cases: Sequence[Case], responses: Responses, others: Mapping[str, Responses] | None = None
) -> Result:
    asked = [case for case in cases if case.shown.id in responses]
    marks = [
        _Mark(case, response.satisfiable, response.satisfiable is True and satisfies(case, response.witness))
        for case in asked
        if (response := responses[case.shown.id]) is not None
    ]
    by_form = {form: [mark for mark in marks if mark.case.shown.form is form] for form in Form}
    figures = [
        Figure("Cases put to the system", Basis.MEASURED, len(asked), note=f"of {len(cases):,}, all labels certified"),
        Figure("Provider's errors", Basis.MEASURED, len(asked) - len(marks), note="not scored"),
    ]
    for form in Form:
        figures += _figures(form, by_form[form], sum(case.shown.form is form for case in asked))
    headline = {
        "cases": len(cases),
        "scored": len(marks),
        "provider_errors": len(asked) - len(marks),
        "decision_accuracy": {form.value: _decisions(each).value for form, each in by_form.items()},
        "witness_validity": {form.value: _witnesses(each).value for form, each in by_form.items()},
    }
    tables = (
        *_tables({form: each for form, each in by_form.items() if each}),
        comparisons.table(cases, responses, others or {}),
    )
    return Result("two-sat", seed, system, headline, tuple(figures), tables if marks else ())


def _decisions(marks: Iterable[_Mark]) -> Rate:
    return Rate.of(mark.right for mark in marks)


def _witnesses(marks: Iterable[_Mark]) -> Rate:
    return Rate.of(mark.witnessed for mark in marks if mark.case.origin.satisfiable)


def _figures(form: Form, marks: Sequence[_Mark], asked: int) -> Iterator[Figure]:
    if not marks:
        why = "no reply came" if asked else "not put to this system: see --model and --answers"
        for name in ("Decision accuracy", "Witness validity"):
            yield Figure(f"{name}, {form}", Basis.NOT_MEASURED, note=why)
        return

    def figure(name: str, rate: Rate, denominator: str) -> Figure:
        return Figure(f"{name}, {form}", Basis.MEASURED, rate, note=f"of {denominator}")

    variants: dict[Origin, list[bool]] = {}
    for mark in marks:
        variants.setdefault(mark.case.origin, []).append(mark.right)
    steady = Rate.of(all(rights) for rights in variants.values() if len(rights) == len(Variant))
    gullible = Rate.of(mark.said is True for mark in marks if not mark.case.origin.satisfiable)
    yield figure("Decision accuracy", _decisions(marks), "cases scored")
    yield figure("Witness validity", _witnesses(marks), "SAT cases scored")
    yield figure("SAT said of UNSAT", gullible, "UNSAT cases scored")
    yield figure("No decision", Rate.of(mark.said is None for mark in marks), "cases scored")
    yield figure("Right in every variant", steady, "formulas scored in all four")
    if asked > len(marks):  # A model that is cut off on the hard cases would otherwise look better for it.
        yield figure("Replied", Rate(len(marks), asked), "cases put to the system")


def _tables(by_form: Mapping[Form, Sequence[_Mark]]) -> Iterator[Table]:
    columns = [f"{what}, {form}" for form in by_form for what in ("decision", "witness")]
    marks = [mark for each in by_form.values() for mark in each]

    def rates(chosen: Sequence[_Mark]) -> list[Rate]:
        parts = ([mark for mark in chosen if mark.case.shown.form is form] for form in by_form)
        return [rate(part) for part in parts for rate in (_decisions, _witnesses)]

    yield Table(
        "By variant",
        Basis.MEASURED,
        ("variant", *columns),
        tuple((each.replace("_", " "), *rates([m for m in marks if m.case.variant is each])) for each in Variant),
        Plot.BARS,
        "Each row has the same formulas. Figures that pool the rows have intervals that are too narrow.",
    )
    for family in Family:
        # Reordering and filler move the bridge and add variables, so only a formula as built has its parameter.
        built = [m for m in marks if m.case.origin.family is family and m.case.variant is Variant.AS_BUILT]
        rows: list[tuple[Cell, ...]] = [
            (value, *rates([m for m in built if m.case.origin.parameter == value])) for value in SWEEPS[family]
        ]
        if built:
            name = family.replace("_", " ")
            yield Table(f"By {name}, as built", Basis.MEASURED, (name, *columns), tuple(rows), Plot.LINES)
