"""A solver's model, read as an assignment to the problem's variables."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from itertools import islice

from ledger.core.formula import show, substitute, values_of, walk
from ledger.core.formula.syntax import (
    Apply,
    Arithmetic,
    Atom,
    Comparison,
    Connective,
    Formula,
    Not,
    Number,
    Quantified,
    Term,
    Text,
    Total,
    Value,
)
from ledger.core.solver import Model, evaluate, evaluate_term
from ledger.core.solver.model import Element, Unnamed, element_of, exact_decimal, show_element
from ledger.logic.compiler import Compiled
from ledger.logic.declarations import Cell
from ledger.logic.solutions import Witness
from ledger.logic.spelling import bounded

_MOST_CASES = 10
_MOST_CASES_TRIED = 2_000


class Assignment:
    """`cells` are the declared variables or, where none is declared, whatever the formulas and the model name.

    It is `whole` if nothing else is part of a solution, and a formula can say all of it.
    """

    def __init__(self, compiled: Compiled, model: Model) -> None:
        self.model = model
        self._is_open = not compiled.variables
        cells, self.whole = _cells(compiled, model)
        self.cells: dict[Cell, bool | Element] = {}
        for cell in cells:
            # A predicate on which the model is silent makes no difference to any formula.
            value = bool(evaluate(cell, model)) if isinstance(cell, Atom) else evaluate_term(cell, model)
            if value is not None:
                self.cells[cell] = value
            self.whole &= value is not None and not isinstance(value, Unnamed)

    @property
    def formulas(self) -> list[Formula]:
        return [
            (cell if value else Not(cell)) if isinstance(cell, Atom) else Comparison("=", cell, term_of(value))
            for cell, value in self.cells.items()
            if not isinstance(value, Unnamed)
        ]

    @property
    def witness(self) -> Witness:
        shown = {show(cell): plain(value) for cell, value in self.cells.items()}
        if not self._is_open:  # A declared constant goes by its bare name, as in the contract.
            return {key.removesuffix("()"): value for key, value in shown.items()}
        if self.whole:
            return shown
        model = self.model
        for table in (model.atoms, model.values):
            shown |= {_written(name, map(show_element, args)): plain(v) for (name, args), v in table.items() if args}
        for defaults in (model.default_atoms, model.default_values):
            shown |= {_written(name, ["_"] * arity): plain(value) for (name, arity), value in defaults.items() if arity}
        return shown


def model_of(facts: Sequence[Formula]) -> Model:
    """A model that says what these literals and equations say, and nothing else."""
    atoms, values = {}, {}
    for fact in facts:
        match fact:
            case Atom(name, args) | Not(Atom(name, args)):
                atoms[name, _elements(args)] = isinstance(fact, Atom)
            case Comparison("=", Apply(name, args), term) if (value := evaluate_term(term, Model())) is not None:
                values[name, _elements(args)] = value
    return Model(atoms, values)


def failing_cases(formula: Formula, model: Model) -> tuple[str, ...]:
    """The first few values for which a rule that begins with `forall ... in` is false."""
    if not bounded(formula):
        return ()
    failing = (case for case, body in islice(_cases(formula, {}), _MOST_CASES_TRIED) if evaluate(body, model) is False)
    return tuple(filter(None, islice(failing, _MOST_CASES)))


def all_of(formulas: Sequence[Formula]) -> Formula:
    return formulas[0] if len(formulas) == 1 else Connective("and", tuple(formulas))


def term_of(element: bool | Element) -> Term:
    if isinstance(element, Fraction):
        if (decimal := exact_decimal(element)) is not None:
            return Number(decimal)
        return Arithmetic("/", Number(Decimal(element.numerator)), Number(Decimal(element.denominator)))
    assert not isinstance(element, bool | Unnamed)
    return Text(element) if isinstance(element, str) else element


def plain(value: bool | Element) -> bool | int | str:
    """As JSON has it. What is not a truth value or a whole number is written as a formula would, and so is exact."""
    if isinstance(value, bool):
        return value
    return int(value) if isinstance(value, Fraction) and value.denominator == 1 else show_element(value)


def _cells(compiled: Compiled, model: Model) -> tuple[list[Cell], bool]:
    if compiled.variables:
        return [cell for variable in compiled.variables for cell in variable.cells()], True
    roots = [
        *(formula for _, formula in (*compiled.constraints, *compiled.assumptions)),
        *(aim.term for aim in compiled.objectives if aim.term),
        *(compiled.proposed or ()),
        *([compiled.query] if compiled.query else []),
    ]
    parts = [part for root in roots for part in walk(root)]
    named = [part for part in parts if isinstance(part, Cell)]
    ground = [cell for cell in named if all(isinstance(arg, Value) for arg in cell.args)]
    whole = len(ground) == len(named) and not any(isinstance(part, Quantified | Total) for part in parts)
    if not whole:
        for kind, table in ((Atom, model.atoms), (Apply, model.values)):
            sayable = [key for key in table if not any(isinstance(arg, Unnamed) for arg in key[1])]
            ground += [kind(name, tuple(map(term_of, args))) for name, args in sayable]
    return list(dict.fromkeys(ground)), whole


def _cases(formula: Formula, bound: Mapping[str, Value]) -> Iterator[tuple[str, Formula]]:
    if isinstance(formula, Quantified) and formula.quantifier == "forall" and (binder := bounded(formula)):
        name, domain, body = binder
        for value in values_of(domain):
            yield from _cases(body, {**bound, name: value})
    else:
        yield ", ".join(f"{name} = {show(value)}" for name, value in bound.items()), substitute(formula, bound)


def _elements(args: Sequence[Term]) -> tuple[Element, ...]:
    return tuple(element_of(arg) for arg in args if isinstance(arg, Value))


def _written(name: str, args: Iterable[str]) -> str:
    return f"{name}({', '.join(args)})"
