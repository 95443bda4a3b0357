"""The kinds of premise, and the order in which a rule's premises are tried."""

from __future__ import annotations

import typing
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ledger.core.checkers.values import Calculation, Literal, Signed, Term, Var, variables
from ledger.core.checkers.work import Work

Relation = typing.Literal["=", "!=", "<", "<=", ">", ">="]


@dataclass(frozen=True, slots=True)
class Test:
    sign: Relation
    left: Term
    right: Term


@dataclass(frozen=True, slots=True, eq=False)
class Count:
    """`at_least`. The rule instance fixes `inputs`; the pattern's other variables vary.

    If it is `within` a duration, the instance fixes the pattern's last argument too, as the time of the latest event.
    """

    least: int
    pattern: Literal
    inputs: tuple[Var, ...]
    within: Term | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Window:
    """`absent`, or an aggregate of `of` that gives `result`. The rule instance fixes `inputs`, as in a `Count`."""

    function: str
    pattern: Literal
    source: Term
    start: Term
    end: Term
    of: Var | None = None
    result: Var | None = None
    inputs: tuple[Var, ...] = ()


@dataclass(frozen=True, slots=True)
class Opaque:
    """A part that the checker cannot read. No proof uses it, and no model relies on its truth or falsity."""

    why: str


@dataclass(frozen=True, slots=True)
class Each:
    """Try every known value for a variable that no premise binds."""

    variable: Var


Part = Literal | Test | Count | Window | Opaque
Conjunction = tuple[Part, ...]
Plan = tuple[Part | Each, ...]


def terms_of(part: Part) -> tuple[Term, ...]:
    match part:
        case Signed():
            return part.args
        case Test():
            return part.left, part.right
        case Count():
            return part.pattern.args
        case Window():
            return *part.pattern.args, part.source, part.start, part.end, *filter(None, [part.result])
        case Opaque():
            return ()


def variables_of(parts: Iterable[Part]) -> Iterator[Var]:
    for part in parts:
        yield from variables(*terms_of(part))


def plan(parts: Iterable[Part], work: Work, wanted: Iterable[Var] = ()) -> Plan:
    """Order premises: literals as written, tests as early as they can run, then counts and windows.

    Every variable of a test, and every `wanted` one, is bound by the end, by `Each` if by nothing else.
    """
    literals: list[Literal] = []
    tests: list[Part] = []
    late: list[Part] = []
    for part in parts:
        if isinstance(part, Signed):
            literals.append(_without_calculations(part, tests))
        else:
            (tests if isinstance(part, Test) else late).append(part)
    steps: list[Part | Each] = []
    bound: set[Var] = set()
    for literal in literals:
        tests = schedule(tests, bound, steps, work)
        steps.append(literal)
        bound.update(variables(*literal.args))
    waiting = schedule(tests + late, bound, steps, work)
    # Right to left, so that in `?y = ?x + 1` it is ?x that is tried, and ?y that is computed.
    tested = [each for part in waiting if isinstance(part, Test) for each in variables(part.right, part.left)]
    for variable in (*tested, *wanted):
        if variable not in bound:
            steps.append(Each(variable))
            bound.add(variable)
            waiting = schedule(waiting, bound, steps, work)
    return (*steps, *waiting)


def schedule(waiting: list[Part], bound: set[Var], steps: list[Part | Each], work: Work) -> list[Part]:
    """Move to `steps` each part that can run, adding to `bound` what it binds. Return the rest."""
    while waiting:
        work.spend(len(waiting))
        rest = []
        for part in waiting:
            binds = _binds(part, bound)
            if binds is None:
                rest.append(part)
            else:
                steps.append(part)
                bound.update(binds)
        if len(rest) == len(waiting):
            break
        waiting = rest
    return waiting


def _binds(part: Part, bound: set[Var]) -> tuple[Var, ...] | None:
    """What a part binds when it runs, or None if it cannot run yet."""
    if isinstance(part, Test):
        for target, other in ((part.left, part.right), (part.right, part.left)):
            if part.sign == "=" and isinstance(target, Var) and bound.issuperset(variables(other)):
                return (target,)
        return () if bound.issuperset(variables(part.left, part.right)) else None
    if isinstance(part, Count | Window) and not bound.issuperset(part.inputs):
        return None
    return (part.result,) if isinstance(part, Window) and part.result else ()


def _without_calculations(literal: Literal, tests: list[Part]) -> Literal:
    """Read `p(?x + 1)` as `p(?v) and ?v = ?x + 1`, so that matching a premise never has to calculate."""
    args: list[Term] = []
    for arg in literal.args:
        args.append(Var("") if isinstance(arg, Calculation) else arg)
        if isinstance(arg, Calculation):
            tests.append(Test("=", args[-1], arg))
    return Signed(literal.positive, literal.predicate, tuple(args))
