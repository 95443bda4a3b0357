"""Finds the rules of a pack that can never fire, by running them on the shapes of facts instead of on facts.

A shape knows of each argument either its value or the types that it may have. Shapes only ever allow too much, so a
rule that is reported cannot fire on this pack's facts, while one that is not reported still may never.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from ledger.core.formula import atom_of, show
from ledger.core.formula.syntax import Aggregate, Atom, Comparison, Not, Term, Text, Value, Variable, Wildcard, Window
from ledger.ingest.pack import Pack
from ledger.ingest.results import PackWarning
from ledger.rules.clauses import Clause, Pattern, clauses_of
from ledger.rules.comparisons import Types, can_compare, contradictory, named, types_of


@dataclass(frozen=True, slots=True)
class _Shape:
    predicate: str
    negated: bool
    args: tuple[Value | Types, ...]


class _NeverMet(Exception):
    """Why a clause cannot fire."""


def rule_warnings(pack: Pack) -> Iterator[PackWarning]:
    extracted = {
        _Shape(
            extract.predicate.name,
            extract.negated,
            tuple(
                frozenset({kind}) if isinstance(arg, Variable) else arg
                for arg, (_, kind) in zip(extract.args, extract.predicate.args, strict=True)
            ),
        )
        for extract in pack.extractor.extracts
    }
    rules = {name: clauses_of(0, rule) for name, rule in pack.declarations.rules}
    everything = [clause for clauses in rules.values() for clause in clauses]
    concluded = {atom_of(clause.head).predicate for clause in everything}
    failures = _failures(everything, extracted, concluded)
    for name, clauses in rules.items():
        field = f"rules.{name}"
        reasons = [failures[clause] for clause in clauses if clause in failures]
        if not clauses:
            why = "its form is not one that is run forwards, or its conclusion has a variable that no premise binds"
            yield PackWarning(field, f"can never fire: {why}")
        verdict = "can never fire" if len(reasons) == len(clauses) else "can fire only in part"
        for reason in dict.fromkeys(reasons):
            yield PackWarning(field, f"{verdict}: {reason}")
        windows = (premise.window for clause in clauses if clause not in failures for premise in clause.windows)
        for window in dict.fromkeys(windows):
            if window.source == Text(pack.declarations.source):
                try:
                    _meet(window.pattern, extracted, set(), {})
                except _NeverMet as reason:
                    yield PackWarning(field, f"will always find its window empty: {reason}")


def _failures(clauses: Sequence[Clause], extracted: set[_Shape], concluded: set[str]) -> dict[Clause, str]:
    """Fire the clauses until no shape is new, and say why each of the rest has not fired."""
    shapes = set(extracted)
    while True:
        before, failures = len(shapes), {}
        for clause in clauses:
            try:
                shapes.add(_fire(clause, shapes, concluded))
            except _NeverMet as reason:
                failures[clause] = str(reason)
        if len(shapes) == before:
            return failures


def _fire(clause: Clause, shapes: set[_Shape], concluded: set[str]) -> _Shape:
    types: dict[str, Types] = {}
    for literal in clause.literals:
        _meet(literal, shapes, concluded, types)
    for premise in clause.windows:
        _require_coverage(premise.window, shapes, "a total" if isinstance(premise, Aggregate) else "absent")
    for condition in clause.conditions:
        _compare(condition, types)
    if clash := contradictory(clause.conditions):
        raise _NeverMet(f"{' and '.join(map(_written, clash))} cannot hold")
    head = atom_of(clause.head)
    args = tuple(arg if isinstance(arg, Value) else types_of(arg, types) for arg in head.args)
    return _Shape(head.predicate, isinstance(clause.head, Not), args)


def _meet(literal: Pattern, shapes: set[_Shape], concluded: set[str], types: dict[str, Types]) -> None:
    """Narrow the `types` of the literal's variables to those of the shapes that it matches."""
    atom, negated = atom_of(literal), isinstance(literal, Not)
    name = atom.predicate
    if not (found := [shape for shape in shapes if shape.predicate == name]):
        if name in concluded:
            raise _NeverMet(f"{name} comes only from rules that can never fire")
        close = get_close_matches(name, {shape.predicate for shape in shapes} | concluded, n=1)
        hint = f"did you mean {close[0]}?" if close else "another source would have to"
        raise _NeverMet(f"no extract or rule of this pack gives {name}; {hint}")
    arities = sorted({len(shape.args) for shape in found})
    if not (found := [shape for shape in found if len(shape.args) == len(atom.args)]):
        takes = f"{' or '.join(map(str, arities))} argument{'' if arities == [1] else 's'}"
        raise _NeverMet(f"{name} has {takes}, not {len(atom.args)}")
    if not (found := [shape for shape in found if shape.negated == negated]):
        hint = "; `not` needs a stated denial, and `absent` is for what was not recorded" if negated else ""
        raise _NeverMet(f"this pack gives only {'' if negated else 'not '}{name}(...){hint}")
    for place, term in enumerate(atom.args):
        given = frozenset[str]().union(*(_types(shape.args[place]) for shape in found))
        wanted = types_of(term, types)
        where = f"argument {place + 1} of {name}"
        if not given & wanted:
            raise _NeverMet(f"{where} is {named(given)}, but {show(term)} is {named(wanted)}")
        if isinstance(term, Variable):
            types[term.name] = given & wanted
        if not (found := [shape for shape in found if _admits(shape.args[place], term, wanted)]):
            raise _NeverMet(f"this pack never gives {show(term)} as {where}")


def _types(arg: Value | Types) -> Types:
    return arg if isinstance(arg, frozenset) else types_of(arg, {})


def _admits(arg: Value | Types, term: Term, wanted: Types) -> bool:
    return arg == term if isinstance(arg, Value) and isinstance(term, Value) else bool(_types(arg) & wanted)


def _require_coverage(window: Window, shapes: set[_Shape], what: str) -> None:
    source = window.source if isinstance(window.source, Text) else Wildcard()
    time = frozenset({"time"})
    try:
        _meet(Atom("covered", (source, Variable("from"), Variable("to"))), shapes, set(), {"from": time, "to": time})
    except _NeverMet:
        needed = f"covered({show(window.source)}, FROM, TO)"
        raise _NeverMet(f"{what} needs {needed}, which this pack does not give; another source would have to") from None


def _compare(condition: Comparison, types: dict[str, Types]) -> None:
    left, right = types_of(condition.left, types), types_of(condition.right, types)
    for term, possible in ((condition.left, left), (condition.right, right)):
        if not possible:
            raise _NeverMet(f"{show(term)} has no value for these types")
    if not can_compare(condition.operator, left, right):
        why = "text has no order" if left & right else f"it compares {named(left)} with {named(right)}"
        raise _NeverMet(f"{_written(condition)} cannot hold: {why}")
    if condition.operator == "=":
        for term in (condition.left, condition.right):
            if isinstance(term, Variable):
                types[term.name] = left & right


def _written(condition: Comparison) -> str:
    """A clause stands a variable of its own, which the author never wrote, for arithmetic in an argument."""
    is_own = isinstance(condition.left, Variable) and condition.left.name.startswith("#")
    return f"the argument {show(condition.right)}" if is_own else show(condition)
