"""Read any formula as rules that together say exactly what it says. Parents and claims are read alike."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, product

from ledger.core.checkers.premises import (
    Conjunction,
    Count,
    Opaque,
    Part,
    Plan,
    Relation,
    Test,
    Window,
    plan,
    schedule,
    variables_of,
)
from ledger.core.checkers.values import Calculation, Fact, Literal, Signed, Term, Var, value_of, variables
from ledger.core.checkers.work import Work
from ledger.core.formula import syntax
from ledger.core.formula.syntax import Atom, Connective, Formula, Not, Quantified

_Scope = Mapping[str, Var]
# Sound for undefined sides too: there, a comparison and its negation both fail to hold.
NEGATED: dict[Relation, Relation] = {"=": "!=", "!=": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}


@dataclass(frozen=True, slots=True, eq=False)
class Rule:
    """For all `universal`: if the premises hold, then for some `existential` one of the alternatives does.

    `head` is the only literal of the only alternative, where that is all that the rule concludes.
    """

    premises: Conjunction
    alternatives: tuple[Conjunction, ...]
    universal: tuple[Var, ...]
    existential: tuple[Var, ...]
    head: Literal | None
    plan: Plan
    eliminates: bool = False


def plain_fact(formula: Formula) -> Fact | None:
    """The fact that a formula is, if it is a literal of values alone. Most parents are, and need no more reading."""
    atom = formula.operand if isinstance(formula, Not) else formula
    if not isinstance(atom, Atom):
        return None
    values = tuple([value_of(arg) for arg in atom.args if isinstance(arg, syntax.Value)])
    return Signed(atom is formula, atom.predicate, values) if len(values) == len(atom.args) else None


def rules_of(formula: Formula, work: Work) -> tuple[Rule, ...]:
    # Reading is charged even when it is cached, so that no verdict depends on the steps checked before it.
    rules, cost = _read(formula)
    work.spend(cost)
    return rules


def eliminations(rule: Rule, work: Work) -> Iterator[Rule]:
    """If a rule concludes one of several literals: for each, the rule that gives it once the others are denied."""
    literals = [only for only, *rest in rule.alternatives if isinstance(only, Signed) and not rest]
    if 1 < len(literals) == len(rule.alternatives) and not rule.existential:
        for head in literals:
            premises = (*rule.premises, *(other.opposite() for other in literals if other != head))
            yield Rule(
                premises, ((head,),), rule.universal, (), head, plan(premises, work, variables(*head.args)), True
            )


@lru_cache(maxsize=256)
def _read(formula: Formula) -> tuple[tuple[Rule, ...], int]:
    work = Work()
    return tuple(_Reader(work).rules(formula, True, {}, ())), work.spent


class _Reader:
    def __init__(self, work: Work) -> None:
        self._work = work
        self._free: dict[str, Var] = {}
        self._introduced: list[Var] = []

    def rules(self, formula: Formula, positive: bool, scope: _Scope, premises: Conjunction) -> Iterator[Rule]:
        self._work.spend(1 + len(premises))
        match formula:
            case Not(operand) if not isinstance(operand, Atom):
                yield from self.rules(operand, not positive, scope, premises)
            case Quantified(quantifier, name, body) if (quantifier == "forall") == positive:
                yield from self.rules(body, positive, {**scope, name: Var(name)}, premises)
            case Connective(sign, operands) if sign == ("and" if positive else "or"):
                for operand in operands:
                    yield from self.rules(operand, positive, scope, premises)
            case Connective("->", (condition, consequence)) if positive:
                for way in self._ways(condition, True, scope, premise=True):
                    yield from self.rules(consequence, True, scope, premises + way)
            case Connective("->", (condition, consequence)):
                yield from self.rules(condition, True, scope, premises)
                yield from self.rules(consequence, False, scope, premises)
            case Connective("<->", (left, right)) if positive:
                yield from self.rules(Connective("->", (left, right)), True, scope, premises)
                yield from self.rules(Connective("->", (right, left)), True, scope, premises)
            case _:
                yield self._rule(formula, positive, scope, premises)

    def _rule(self, conclusion: Formula, positive: bool, scope: _Scope, premises: Conjunction) -> Rule:
        self._introduced = []
        alternatives = tuple(self._ways(conclusion, positive, scope, premise=False))
        existential = dict.fromkeys(self._introduced)
        wanted = [each for each in variables_of(chain(*alternatives)) if each not in existential]
        if any(isinstance(part, Window) for part in premises):
            premises = _scope_windows(premises, wanted, self._work)
        only = alternatives[0][0] if len(alternatives) == len(alternatives[0]) == 1 else None
        return Rule(
            premises,
            alternatives,
            universal=tuple(dict.fromkeys([*variables_of(premises), *wanted])),
            existential=tuple(existential),
            head=only if isinstance(only, Signed) and not existential else None,
            plan=plan(premises, self._work, wanted),
        )

    def _ways(self, formula: Formula, positive: bool, scope: _Scope, *, premise: bool) -> list[Conjunction]:
        """The ways in which a formula, or its negation, can hold: its disjunctive normal form."""
        self._work.spend()

        def ways(operand: Formula, sign: bool) -> list[Conjunction]:
            return self._ways(operand, sign, scope, premise=premise)

        match formula:
            case Atom() | Not(Atom()) | syntax.Comparison():
                return [(self._simple(formula, positive, scope),)]
            case Not(operand):
                return ways(operand, not positive)
            case Quantified(quantifier, name, body) if (quantifier == "exists") == positive:
                return self._ways(body, positive, {**scope, name: self._introduce(name)}, premise=premise)
            case Connective("and" | "or" as sign, operands):
                each = [ways(operand, positive) for operand in operands]
                return self._all(*each) if (sign == "and") == positive else list(chain(*each))
            case Connective("->", (left, right)) if positive:
                return ways(left, False) + ways(right, True)
            case Connective("->", (left, right)):
                return self._all(ways(left, True), ways(right, False))
            case Connective(sign, (left, right)):
                same = (sign == "<->") == positive
                with_left = self._all(ways(left, True), ways(right, same))
                return with_left + self._all(ways(left, False), ways(right, not same))
            case syntax.AtLeast(least, written, within) if positive and premise and least > 0:
                before = len(self._introduced)
                pattern = self._literal(written, scope)
                named = tuple(each for each in variables(*pattern.args) if each not in self._introduced[before:])
                # The pattern is a premise too: what is counted holds, and matching it binds the named variables.
                named += tuple(each for each in variables(*pattern.args[-1:]) if within and each not in named)
                return [(pattern, Count(least, pattern, named, self._term(within, scope) if within else None))]
            case syntax.Absent(window) if positive and premise:
                return [(self._window("absent", window, scope),)]
            case syntax.Aggregate(function, result, of, window) if positive and premise:
                own = Var(of.name)  # The aggregate binds it, whatever else in the rule has that name.
                pattern = self._literal(window.pattern, {**scope, of.name: own})
                read = self._window(function, window, scope)
                return [(replace(read, pattern=pattern, of=own, result=self._variable(result, scope)),)]
            case Quantified():
                return [(Opaque("a claim about every value, inside another formula, is beyond the exact checkers"),)]
            case _:
                return [(Opaque("at_least, absent and aggregates are met only as a rule's own premises"),)]

    def _all(self, *each: list[Conjunction]) -> list[Conjunction]:
        ways = []
        for choice in product(*each):
            ways.append(tuple(chain(*choice)))
            self._work.spend(len(ways[-1]))
        return ways

    def _simple(self, formula: Atom | Not | syntax.Comparison, positive: bool, scope: _Scope) -> Part:
        before = len(self._introduced)
        part: Part
        if isinstance(formula, syntax.Comparison):
            sign = formula.operator if positive else NEGATED[formula.operator]
            part = Test(sign, self._term(formula.left, scope), self._term(formula.right, scope))
        else:
            literal = self._literal(formula, scope)
            part = literal if positive else literal.opposite()
        if not positive and len(self._introduced) > before:
            return Opaque("`_` under a negation speaks of every value, which is beyond the exact checkers")
        return part

    def _window(self, function: str, window: syntax.Window, scope: _Scope) -> Window:
        source, start, end = (self._term(term, scope) for term in (window.source, window.start, window.end))
        return Window(function, self._literal(window.pattern, scope), source, start, end)

    def _literal(self, formula: Atom | Not, scope: _Scope) -> Literal:
        atom = formula.operand if isinstance(formula, Not) else formula
        assert isinstance(atom, Atom), "a pattern is a literal"
        return Signed(atom is formula, atom.predicate, tuple(self._term(arg, scope) for arg in atom.args))

    def _term(self, term: syntax.Term, scope: _Scope) -> Term:
        self._work.spend()
        match term:
            case syntax.Variable():
                return self._variable(term, scope)
            case syntax.Wildcard():
                return self._introduce("")
            case syntax.Arithmetic(sign, left, right):
                return Calculation(sign, self._term(left, scope), self._term(right, scope))
            case _:
                assert isinstance(term, syntax.Value), "a step with a function or a total is the solver's"
                return value_of(term)

    def _variable(self, variable: syntax.Variable, scope: _Scope) -> Var:
        return scope.get(variable.name) or self._free.setdefault(variable.name, Var(variable.name))

    def _introduce(self, name: str) -> Var:
        self._introduced.append(Var(name))
        return self._introduced[-1]


def _scope_windows(premises: Conjunction, wanted: list[Var], work: Work) -> Conjunction:
    """Settle which variables of each window the other premises fix. The rest are local to its pattern."""
    tests: list[Part] = [part for part in premises if isinstance(part, Test)]
    ordinary = {arg for part in premises if isinstance(part, Signed) for arg in part.args if isinstance(arg, Var)}
    schedule(tests, ordinary, [], work)

    def with_inputs(window: Window, fixed: set[Var]) -> Window:
        inputs = [each for each in variables(*window.pattern.args) if each in fixed]
        return replace(window, inputs=(*inputs, *variables(window.source, window.start, window.end)))

    bound = set(ordinary)
    windows: list[Part] = [with_inputs(part, ordinary) for part in premises if isinstance(part, Window)]
    schedule(tests + windows, bound, [], work)
    outside = {*wanted, *variables_of(part for part in premises if not isinstance(part, Window))}

    def scoped(window: Window) -> Part:
        window = with_inputs(window, ordinary if window.result else bound)
        local = [each for each in variables(*window.pattern.args) if each not in window.inputs]
        loose = [each for each in window.inputs if each not in bound]
        loose += [each for each in local if each in outside or each in bound]
        if loose:
            return Opaque(f"no ordinary premise binds ?{loose[0].name or '_'}, and {window.function}(...) cannot")
        if window.of and window.of not in window.pattern.args:
            return Opaque(f"?{window.of.name} is not an argument of the pattern of {window.function}(...)")
        return window

    return tuple(scoped(part) if isinstance(part, Window) else part for part in premises)
