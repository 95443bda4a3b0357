"""Sorts an expression into terms and formulas, and refuses whatever stands out of its place."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, cast

from ledger import limits
from ledger.core.formula import sugar, values
from ledger.core.formula.expression import AGGREGATES, Expression, FormulaError, Kind, expected
from ledger.core.formula.sets import Names, uses_finite_sets
from ledger.core.formula.structure import atom_of
from ledger.core.formula.syntax import (
    Absent,
    Aggregate,
    AllDifferent,
    Apply,
    Arithmetic,
    AtLeast,
    Atom,
    Comparison,
    Connective,
    Domain,
    Duration,
    Formula,
    Member,
    Not,
    Number,
    Quantified,
    Range,
    Term,
    Text,
    Value,
    Variable,
    Wildcard,
    Window,
)
from ledger.errors import BadInput

_READERS: dict[Kind, Callable[[str], Value]] = {
    Kind.NAME: Text,
    Kind.QUOTED: values.read_quoted,
    Kind.NUMBER: values.read_number,
    Kind.DURATION: values.read_duration,
    Kind.TIME: values.parse_time,
}
_COUNTS: dict[str, Literal["=", "<=", ">="]] = {"exactly": "=", "at_most": "<=", "at_least": ">="}
_WINDOW = ("pattern", "source", "from", "to")


@dataclass(frozen=True, slots=True)
class Builder:
    """`bound` holds the bare names that enclosing quantifiers made variables. In a `query`, any atom may hold `_`."""

    bound: frozenset[str] = frozenset()
    query: bool = False
    names: Names | None = None

    def claim(self, node: Expression) -> Formula:
        """Build the top of a claim, the only place where `->` makes a rule."""
        match node.operator:
            case "forall":
                variable, inner = self._bind(node.operands[0])
                return Quantified("forall", variable, inner.claim(node.operands[1]))
            case "->":
                return Connective("->", (self._premises(node.operands[0]), self._conclusion(node.operands[1])))
        return self.formula(node)

    def formula(self, node: Expression, *, premise: bool = False) -> Formula:
        if self._is_constraint(node):
            return self._all_different(node) if node.text == "all_different" else self._count(node)
        if node.function == "at_least":
            raise FormulaError(node.column, "at_least may only be the whole left side of a rule")
        if node.function == "absent" or node.is_aggregate:
            name = node.function or node.operands[1].text
            raise FormulaError(node.column, f"{name} may only be a rule's left side, or be joined to it by 'and'")
        match node.operator:
            case "and" | "or" as junction:
                return Connective(junction, tuple(self.formula(each, premise=premise) for each in node.operands))
            case "xor" | "->" | "<->" as connective:
                return Connective(connective, tuple(map(self.formula, node.operands)))
            case "not":
                [operand] = node.operands
                return Not(self.formula(operand, premise=premise and _is_atom(operand)))
            case "forall" | "exists" as quantifier:
                variable, inner = self._bind(node.operands[0])
                return Quantified(quantifier, variable, inner.formula(node.operands[1]))
            case "=" | "!=" | "<" | "<=" | ">" | ">=" as comparison:
                return Comparison(comparison, *map(self.term, node.operands))
            case "in":
                return Member(self.term(node.operands[0]), self.domain(node.operands[1]))
        if not _is_atom(node):
            raise _misplaced("a formula", node)
        return self._atom(node, wildcards=premise or self.query)

    def pattern(self, node: Expression) -> Atom | Not:
        negated = node.operator == "not"
        if negated:
            [node] = node.operands
        if not _is_atom(node):
            raise expected("a pattern (one atom, with or without 'not')", node)
        for arg in node.operands:
            if not _is_leaf(arg):
                raise expected("a value, a variable or '_' in a pattern", arg)
        atom = self._atom(node, wildcards=True)
        return Not(atom) if negated else atom

    def term(self, node: Expression) -> Term:
        if node.kind is Kind.VARIABLE or (node.kind is Kind.NAME and node.text in self.bound):
            return Variable(_name(node))
        if node.kind is Kind.WILDCARD:
            atom = "an atom" if self.query else "a pattern, or of an atom among a rule's premises"
            raise FormulaError(node.column, f"'_' may only be an argument of {atom}")
        if node.kind is Kind.CALL or (node.kind is Kind.NAME and self.names and node.text in self.names.constants):
            # Read as a function that nothing defines, `max(a, b)` would mean less than it seems to.
            if node.text in AGGREGATES or node.text in values.KEYWORDS:
                raise expected(f"a term ({node.text} cannot name a function)", node)
            return Apply(_name(node), tuple(map(self.term, node.operands)))
        if node.kind is Kind.OVER and node.text in ("count", "sum"):
            *heads, body = node.operands
            binders, inner = self._binders(node, heads)
            return sugar.total(binders, inner.formula(body) if node.text == "count" else inner.term(body))
        if reader := _READERS.get(node.kind):
            try:
                return reader(node.text)
            except BadInput as error:
                raise FormulaError(node.column, str(error)) from None
        match node.operator:
            case "+" | "-" | "*" | "/" as operator:
                left, right = map(self.term, node.operands)
                if isinstance(left, Text) or isinstance(right, Text):
                    raise FormulaError(node.column, f"text takes no arithmetic; quote a name that holds '{operator}'")
                return Arithmetic(operator, left, right)
        raise _misplaced("a term (a value, a variable, a function or arithmetic)", node)

    def domain(self, node: Expression) -> Domain:
        if node.kind is Kind.RANGE:
            low, high = (self._whole(end) for end in node.operands)
            if not 0 <= high - low <= limits.RANGE_SPAN:
                raise expected(f"a range that ends at most {limits.RANGE_SPAN:,} above its start, and not below", node)
            return Range(low, high)
        if node.kind is Kind.NAME:
            if self.names is None or node.text not in self.names.sets:
                raise FormulaError(node.column, f"no set is named {values.cite(node.text)}")
            return self.names.sets[node.text]
        if node.kind is not Kind.SET:
            raise expected("a set, such as {a, b} or 1..7", node)
        members: dict[Value, None] = {}
        for each in _listed([node]):
            if not isinstance(value := self.term(each), Value):
                raise expected("a value in a set, not a variable, a function or arithmetic", each)
            if value in members:
                raise FormulaError(each.column, f"this set already holds {values.cite(each.text)}")
            members[value] = None
        return tuple(members)

    def _is_constraint(self, node: Expression) -> bool:
        """Whether this is `all_different` or a count. Outside a logic problem, a list of bare values needs braces."""
        if node.kind not in (Kind.CALL, Kind.OVER) or node.text not in (*_COUNTS, "all_different"):
            return False
        if node.kind is Kind.OVER:
            return True
        if len(node.operands) < 1 + (node.text in _COUNTS):
            return False
        if node.text == "at_least":
            is_timed = len(node.operands) == 3 and node.operands[2].kind is Kind.DURATION
            return (len(node.operands) > 2 and not is_timed) or node.operands[1].kind is Kind.SET
        if self.names is None and all(map(_is_plain, node.operands)):
            # It looks like an atom, and is a constraint in a logic problem. Either guess could pass a wrong step.
            braced = f"{node.text}({'1, ' * (node.text in _COUNTS)}{{a, b}})"
            raise FormulaError(node.column, f"{node.text} cannot name a predicate; for the constraint, write {braced}")
        return True

    def _all_different(self, call: Expression) -> AllDifferent:
        if call.kind is Kind.CALL:
            return AllDifferent(tuple(map(self.term, _listed(call.operands))))
        binders, inner = self._binders(call, call.operands[:-1])
        return AllDifferent(sugar.instances(binders, inner.term(call.operands[-1]), call.column))

    def _count(self, call: Expression) -> Comparison:
        first, *rest = call.operands
        if first.operator == "in":
            raise FormulaError(first.column, f"{call.text} takes a count first, as in {call.text}(2, x in S: p(x))")
        wanted = self.term(first)
        if isinstance(wanted, Value) and self._whole(first) < 0:
            raise expected("a count of 0 or more", first)
        if call.kind is Kind.CALL:
            return Comparison(_COUNTS[call.text], sugar.how_many([self.formula(f) for f in _listed(rest)]), wanted)
        binders, inner = self._binders(call, rest[:-1])
        return Comparison(_COUNTS[call.text], sugar.total(binders, inner.formula(rest[-1])), wanted)

    def _binders(self, call: Expression, nodes: Sequence[Expression]) -> tuple[list[sugar.Binder], Builder]:
        binders, inner = {}, self
        for node in nodes or [call]:
            if node.operator != "in" or node.operands[0].kind not in (Kind.NAME, Kind.VARIABLE):
                raise expected("a variable and its set before ':', such as x in 1..7", node)
            variable, inner = inner._bind(node.operands[0])
            if variable in binders:
                raise FormulaError(node.operands[0].column, f"{call.text} binds {values.cite(variable)} twice")
            binders[variable] = self.domain(node.operands[1])
        return list(binders.items()), inner

    def _whole(self, node: Expression) -> int:
        match self.term(node):
            case Number(value) if value == int(value):
                return int(value)
        raise expected("a whole number", node)

    def _premises(self, node: Expression) -> Formula:
        if node.function == "at_least" and not self._is_constraint(node):
            return self._at_least(node)
        if node.operator == "and":
            return Connective("and", tuple(map(self._premise, node.operands)))
        return self._premise(node)

    def _premise(self, node: Expression) -> Formula:
        if node.function == "absent":
            return Absent(self._window(*_arguments(node, *_WINDOW)))
        if node.is_aggregate:
            return self._aggregate(*node.operands)
        return self.formula(node, premise=True)

    def _conclusion(self, node: Expression) -> Formula:
        if node.operator == "->":
            left, right = node.operands
            return Connective("->", (self.formula(left, premise=True), self._conclusion(right)))
        return self.formula(node)

    def _at_least(self, call: Expression) -> AtLeast:
        count, written, *span = _arguments(call, "count", "pattern", *["duration"] * (len(call.operands) > 2))
        pattern, within = self.pattern(written), cast("Duration", self.term(span[0])) if span else None
        if within and (within.seconds < 0 or not atom_of(pattern).args):
            raise expected("a pattern whose last argument is a time, and a duration of 0s or more", written)
        match self.term(count):
            case Number(value) if value >= 1 and value == int(value):
                return AtLeast(int(value), pattern, within)
        raise expected("a whole count of 1 or more", count)

    def _aggregate(self, left: Expression, call: Expression) -> Aggregate:
        argument, *rest = _arguments(call, "variable", *_WINDOW)
        result, of, window = self._variable(left), self._variable(argument), self._window(*rest)
        matched = atom_of(window.pattern).args
        if of not in matched:
            raise FormulaError(argument.column, f"the variable that {call.text} ranges over must occur in its pattern")
        if result in matched:
            raise FormulaError(left.column, f"the result of {call.text} must not occur in its pattern")
        return Aggregate(AGGREGATES[call.text], result, of, window)

    def _window(self, pattern: Expression, source: Expression, start: Expression, end: Expression) -> Window:
        if source.kind not in (Kind.NAME, Kind.QUOTED, Kind.VARIABLE):
            raise expected("a source (text or a variable)", source)
        for bound in (start, end):
            if uses_finite_sets(self.term(bound)):
                raise expected("a value, a variable or arithmetic on them as a window's bound", bound)
        return Window(self.pattern(pattern), self.term(source), self.term(start), self.term(end))

    def _atom(self, node: Expression, *, wildcards: bool) -> Atom:
        args = (Wildcard() if wildcards and arg.kind is Kind.WILDCARD else self.term(arg) for arg in node.operands)
        return Atom(_name(node), tuple(args))

    def _variable(self, node: Expression) -> Variable:
        term = self.term(node)
        if not isinstance(term, Variable):
            raise expected("a variable", node)
        return term

    def _bind(self, binder: Expression) -> tuple[str, Builder]:
        # `forall ?x` leaves a bare `x` as text. Canonical text relies on that: it prints the text `x` bare anywhere.
        name = _name(binder)
        return name, replace(self, bound=self.bound | {name}) if binder.kind is Kind.NAME else self


def _is_atom(node: Expression) -> bool:
    return node.kind in (Kind.NAME, Kind.CALL) and node.text not in values.KEYWORDS


def _is_leaf(node: Expression) -> bool:
    return node.kind in (*_READERS, Kind.VARIABLE, Kind.WILDCARD)


def _is_plain(node: Expression) -> bool:
    return _is_leaf(node) or (node.operator in ("+", "-", "*", "/") and all(map(_is_plain, node.operands)))


def _listed(args: Sequence[Expression]) -> Sequence[Expression]:
    """The members of a list, with or without braces around it."""
    if len(args) > 1 or args[0].kind is not Kind.SET:
        return args
    if not args[0].operands:
        raise FormulaError(args[0].column, "a set holds at least one member")
    return args[0].operands


def _misplaced(wanted: str, node: Expression) -> FormulaError:
    if node.kind is Kind.OVER and node.text not in (*_COUNTS, "all_different", "count", "sum"):
        return FormulaError(node.column, f"{node.text} takes no ':'; if it is part of a text, put that text in quotes")
    return expected(wanted, node)


def _name(node: Expression) -> str:
    name = node.text.removeprefix("?")
    if len(name.encode()) > limits.NAME_BYTES:
        raise FormulaError(node.column, f"a name that is not text has at most {limits.NAME_BYTES} bytes")
    return name


def _arguments(call: Expression, *names: str) -> tuple[Expression, ...]:
    if len(call.operands) != len(names):
        usage = f"{call.text}({', '.join(names)})"
        raise FormulaError(call.column, f"expected the {len(names)} arguments of {usage}, found {len(call.operands)}")
    return call.operands
