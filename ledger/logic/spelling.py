"""Holds formulas to a contract's declarations.

Any name is a value of the formula language, so `shift(anne, mon)` for `shift(ann, mon)` would constrain nothing, and
the solver would answer another problem without complaint.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from ledger.core.formula import show, values_of, walk
from ledger.core.formula.syntax import (
    Apply,
    Atom,
    Comparison,
    Connective,
    Domain,
    Formula,
    Member,
    Quantified,
    Range,
    Term,
    Text,
    Total,
    Value,
    Variable,
)
from ledger.ingest.problems import choices
from ledger.logic.declarations import Declared, holds
from ledger.logic.solutions import Code


@dataclass(frozen=True, slots=True)
class Slip:
    """`word` is what to point at in the formula's text."""

    code: Code
    word: str
    message: str


def slips(node: Formula | Term, variables: Mapping[str, Declared], sets: Mapping[str, Domain]) -> Iterator[Slip]:
    """A contract that declares no variables is open: it may use any name."""
    if not variables:
        return
    domains = [*sets.values(), *(d for v in variables.values() for d in (*v.args, v.values) if d is not None)]
    known = {value.value for d in domains if not isinstance(d, Range) for value in d if isinstance(value, Text)}
    parts = list(walk(node))
    ranges = _ranges(parts)
    for part in parts:
        match part:
            case Atom(name, args) | Apply(name, args):
                yield from _in_use(name, args, isinstance(part, Atom), variables, ranges, known)
            case Comparison("=" | "!=", Apply(name), Text() as text) | Comparison(
                "=" | "!=", Text() as text, Apply(name)
            ):
                values = variables[name].values if name in variables else None
                if values is not None and text.value in known and not holds(values, text):
                    yield Slip(Code.TYPE, text.value, f"{name} is never {show(text)}: {variables[name].wording}")
        over = part.of if isinstance(part, Member) else part.over if isinstance(part, Total) else ()
        for word in (part, *(() if isinstance(over, Range) else over)):
            if isinstance(word, Text) and word.value not in known:
                hint = choices(word.value, sorted(known | variables.keys()))
                yield Slip(Code.UNDECLARED, word.value, f"{show(word)} is in none of the declared sets; {hint}")


def _in_use(
    name: str,
    args: Sequence[Term],
    as_predicate: bool,
    variables: Mapping[str, Declared],
    ranges: Mapping[str, Sequence[Domain]],
    known: Collection[str],
) -> Iterator[Slip]:
    declared = variables.get(name)
    if declared is None:
        yield Slip(Code.UNDECLARED, name, f"{name} is not among the variables; {choices(name, variables)}")
    elif as_predicate != (declared.values is None):
        yield Slip(Code.TYPE, name, f"{name} is used as a {'formula' if as_predicate else 'value'}: {declared.wording}")
    elif len(args) != len(declared.args):
        yield Slip(
            Code.TYPE, name, f"{name} is given {len(args)} of {len(declared.args)} arguments: {declared.wording}"
        )
    else:
        for place, (arg, domain) in enumerate(zip(args, declared.args, strict=True), 1):
            if isinstance(arg, Text) and arg.value not in known:
                continue  # It is reported as undeclared.
            taken = [(arg,)] if isinstance(arg, Value) else ranges.get(arg.name) if isinstance(arg, Variable) else None
            if taken and not any(holds(over, value) for over in taken for value in values_of(domain)):
                problem = f"argument {place} of {name} cannot be {show(arg).removeprefix('?')}: {declared.wording}"
                yield Slip(Code.TYPE, name, problem)


def bounded(formula: Formula | Term) -> tuple[str, Domain, Formula] | None:
    """The variable, the set and the body of `forall x in S (f)` or `exists x in S (f)`."""
    match formula:
        case Quantified(quantifier, name, Connective(operator, (Member(Variable(member), domain), *rest))):
            if member == name and operator == ("->" if quantifier == "forall" else "and"):
                return name, domain, rest[0] if len(rest) == 1 else Connective("and", tuple(rest))
    return None


def _ranges(parts: Sequence[Formula | Term]) -> dict[str, list[Domain]]:
    """The sets over which each name is bound, anywhere in one formula."""
    ranges: dict[str, list[Domain]] = {}
    unbounded = set()
    for part in parts:
        if isinstance(part, Total):
            ranges.setdefault(part.variable, []).append(part.over)
        elif binder := bounded(part):
            ranges.setdefault(binder[0], []).append(binder[1])
        elif isinstance(part, Quantified):
            unbounded.add(part.variable)
    return {name: domains for name, domains in ranges.items() if name not in unbounded}
