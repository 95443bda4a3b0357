"""Assignments that a constraint allows and forbids: the author's, which are checked, and new ones, which are found."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import chain, islice, product, repeat

from ledger.core.formula import substitute, values_of, walk
from ledger.core.formula.structure import parts_of
from ledger.core.formula.syntax import (
    Apply,
    Arithmetic,
    Atom,
    Comparison,
    Connective,
    Domain,
    Formula,
    Not,
    Number,
    Quantified,
    Term,
    Text,
    Total,
    Variable,
)
from ledger.core.solver import evaluate, evaluate_term
from ledger.core.solver.model import Application, Element, Model, Unnamed, show_element
from ledger.errors import BadInput
from ledger.logic.compiler import Compiled
from ledger.logic.declarations import Cell, read_assignment
from ledger.logic.probes import Prober, Unsettled
from ledger.logic.problems import Assignment
from ledger.logic.solutions import Witness
from ledger.logic.spelling import bounded, slips
from ledger.logic.witnesses import all_of, plain

EXAMPLES_OF_EACH = 2
MOST_ENTRIES = 50  # Nobody compares a longer assignment with a sentence.
_MOST_CELLS = 5_000

_Entries = dict[Application, bool | Element]


@dataclass(frozen=True, slots=True)
class Trial:
    """An assignment, as formulas for the solver and as a partial model for the evaluator."""

    facts: tuple[Formula, ...]
    model: Model

    def allowed_by(self, formula: Formula, prober: Prober) -> bool:
        """The solver is asked only where the answer depends on values that the assignment leaves out."""
        prober.allowance()
        truth = evaluate(formula, self.model)
        return prober.possible(formula, *self.facts) if truth is None else truth


def trial(assignment: Assignment, compiled: Compiled) -> Trial:
    facts = tuple(read_assignment(key, value, compiled.names) for key, value in assignment.items())
    declared = {variable.name: variable for variable in compiled.variables}
    entries: _Entries = {}
    for key, fact in zip(assignment, facts, strict=True):
        for slip in slips(fact, declared, compiled.names.sets):
            raise BadInput(slip.message)
        cell = next(node for node in walk(fact) if isinstance(node, Cell))
        value = evaluate_term(fact.right, Model()) if isinstance(fact, Comparison) else isinstance(fact, Atom)
        application = _application(cell, Model())
        if value is None or application is None or entries.setdefault(application, value) != value:
            raise BadInput(f"{key} must have one value")
    return Trial(facts, _model(entries))


def illustrate(formula: Formula, compiled: Compiled, prober: Prober) -> tuple[tuple[Witness, ...], tuple[Witness, ...]]:
    """What a closed formula allows, and what it forbids. A rule about everyone is shown for one case of it."""
    case = _case(formula, compiled, prober)
    allows = _examples(case, True, formula, compiled, prober)
    forbids = _examples(case, False, Not(case), compiled, prober)
    return tuple(islice(allows, EXAMPLES_OF_EACH)), tuple(islice(forbids, EXAMPLES_OF_EACH))


def _case(formula: Formula, compiled: Compiled, prober: Prober) -> Formula:
    """Give the leading universal variables values, for which the formula can fail if it ever can."""
    choices: dict[str, Domain] = {}
    body = formula
    while isinstance(body, Quantified) and body.quantifier == "forall" and body.variable not in choices:
        name, domain, body = bounded(body) or (body.variable, _range_of(body, compiled), body.body)
        choices[name] = domain
    chosen = product(*(islice(values_of(domain), _MOST_CELLS) for domain in choices.values()))
    cases = (substitute(body, dict(zip(choices, values, strict=True))) for values in chosen)
    first = next(cases)
    if not choices or prober.possible(Not(first)) or (model := prober.ask(Not(formula)).model) is None:
        return first
    for case in cases:
        prober.allowance()
        if evaluate(case, model) is False:
            return case
    return first


def _range_of(formula: Quantified, compiled: Compiled) -> Domain:
    """For a variable with no set: the set declared for an argument that it fills, or else a made-up name."""
    declared = {variable.name: variable.args for variable in compiled.variables}
    for node in walk(formula):
        match node:
            case Atom(name, args) | Apply(name, args) if name in declared and Variable(formula.variable) in args:
                return declared[name][args.index(Variable(formula.variable))]
    return (Text(f"some_{formula.variable}"),)


def _telling(case: Formula) -> list[Formula]:
    """Where an example shows the most: a rule whose condition is met, and a count at or beside its bound."""
    match case:
        case Connective("->", (condition, _)):
            return [condition]
        case Comparison(_, left, right) if any(isinstance(node, Total) for node in walk(left)):
            one = Number(Decimal(1))
            bounds = (right, Arithmetic("+", right, one), Arithmetic("-", right, one))
            return [Comparison("=", left, bound) for bound in bounds]
    return []


def _examples(case: Formula, truth: bool, wanted: Formula, compiled: Compiled, prober: Prober) -> Iterator[Witness]:
    seen: list[Formula] = []
    for hint in chain(([telling] for telling in _telling(case)), repeat([])):
        if (model := prober.ask(wanted, *seen, *hint).model) is None:
            if hint:
                continue
            return
        entries = _entries(case, model)
        if len(entries) > MOST_ENTRIES:
            raise Unsettled(f"an example would need more than {MOST_ENTRIES} values")
        if not entries or evaluate(case, _model(entries)) is not truth:
            return  # No list of values settles it, as none can refute "something is red".
        for key in () if truth else list(entries):
            prober.allowance()
            fewer = {other: value for other, value in entries.items() if other != key}
            if fewer and evaluate(case, _model(fewer)) is False:
                entries = fewer
        witness = {_key(key, value, compiled): plain(value) for key, value in entries.items()}
        yield witness
        facts = tuple(read_assignment(key, value, compiled.names) for key, value in witness.items())
        seen.append(Not(all_of(facts)))


def _entries(case: Formula, model: Model) -> _Entries:
    """The model's values for what a formula mentions, where an assignment could write them."""
    entries: _Entries = {}
    for cell in islice(_cells(case), _MOST_CELLS):
        if (application := _application(cell, model)) and application not in entries:
            value = evaluate(cell, model) if isinstance(cell, Atom) else evaluate_term(cell, model)
            if value is not None and not any(isinstance(each, Unnamed) for each in (value, *application[1])):
                entries[application] = value
        if len(entries) > MOST_ENTRIES:
            break
    return entries


def _cells(node: Formula | Term) -> Iterator[Cell]:
    if binder := (node.variable, node.over, node.body) if isinstance(node, Total) else bounded(node):
        for value in islice(values_of(binder[1]), _MOST_CELLS):
            yield from _cells(substitute(binder[2], {binder[0]: value}))
    elif not isinstance(node, Quantified):
        for part in parts_of(node):
            yield from _cells(part)
        if isinstance(node, Cell):
            yield node


def _application(cell: Cell, model: Model) -> Application | None:
    args = tuple(element for arg in cell.args if (element := evaluate_term(arg, model)) is not None)
    name = cell.predicate if isinstance(cell, Atom) else cell.function
    return (name, args) if len(args) == len(cell.args) else None


def _model(entries: _Entries) -> Model:
    atoms = {key: value for key, value in entries.items() if isinstance(value, bool)}
    return Model(atoms, {key: value for key, value in entries.items() if not isinstance(value, bool)})


def _key(application: Application, value: bool | Element, compiled: Compiled) -> str:
    name, args = application
    bare = not args and (isinstance(value, bool) or name in compiled.names.constants)
    return name if bare else f"{name}({', '.join(map(show_element, args))})"
