"""The suite: each family at each value of its parameter, as twins, in every variant and form."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import product
from random import Random

from ledger import progress
from ledger.core import solver
from ledger.errors import LedgerError, Unavailable
from ledger.evaluate.two_sat.families import SWEEPS, Clauses, Family, build, variables_of
from ledger.evaluate.two_sat.texts import Form, Rendered, render
from ledger.evaluate.two_sat.variants import Variant, vary
from ledger.logic.files.checks import check_dimacs


@dataclass(frozen=True, slots=True)
class Origin:
    """One formula as it was built. Its variants and forms share this."""

    family: Family
    parameter: float
    pair: int
    satisfiable: bool


@dataclass(frozen=True, slots=True)
class Case:
    origin: Origin
    variant: Variant
    clauses: Clauses
    shown: Rendered


def suite(seed: int, pairs: int, families: Iterable[Family] = Family) -> list[Case]:
    """A case is the same whatever else is asked for. Neither its id nor its place tells its label."""
    cases = (
        case
        for family in set(families)
        for parameter, pair in product(SWEEPS[family], range(pairs))
        for case in _cases(seed, family, parameter, pair)
    )
    return sorted(cases, key=lambda case: case.shown.id)


def certify(cases: Iterable[Case]) -> None:
    """Has the solver confirm the label that each formula was built to have. No run goes on without that."""
    for clauses, case in progress.each("certifying", {case.clauses: case for case in cases}.items()):
        lines = [f"p cnf {variables_of(clauses)[-1]} {len(clauses)}", *(f"{a} {b} 0" for a, b in clauses)]
        found = check_dimacs("\n".join(lines))
        built = solver.Answer.SAT if case.origin.satisfiable else solver.Answer.UNSAT
        if found.answer not in (solver.Answer.SAT, solver.Answer.UNSAT):
            raise Unavailable(f"the solver could not certify case {case.shown.id}: {found.reason}")
        if found.answer is not built:
            raise LedgerError(f"case {case.shown.id} was built {built.name}, but the solver finds {found.answer.name}")


def _cases(seed: int, family: Family, parameter: float, pair: int) -> Iterator[Case]:
    key = f"two-sat {seed} {family} {parameter} {pair}"
    built = build(family, parameter, Random(key))
    for variant in Variant:
        twins = vary(built, variant, Random(f"{key} {variant}"))
        # Every variant draws the same names, so that only renaming changes them.
        for form, (satisfiable, clauses) in product(Form, ((True, twins.sat), (False, twins.unsat))):
            name = hashlib.sha256(f"{key} {variant} {form} {satisfiable}".encode()).hexdigest()[:12]
            shown = render(name, clauses, form, Random(f"{key} words"))
            yield Case(Origin(family, parameter, pair, satisfiable), variant, clauses, shown)
