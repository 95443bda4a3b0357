"""Sorts an expression into terms and formulas, and refuses whatever stands out of its place."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from ledger import limits
from ledger.errors import BadInput
from ledger.formula import values
from ledger.formula.expression import AGGREGATES, Expression, Kind, malformed
from ledger.formula.structure import atom_of
from ledger.formula.syntax import (
    Absent,
    Aggregate,
    Arithmetic,
    AtLeast,
    Atom,
    Comparison,
    Connective,
    Formula,
    Not,
    Number,
    Quantified,
    Term,
    Text,
    Value,
    Variable,
    Wildcard,
    Window,
)

_READERS: dict[Kind, Callable[[str], Value]] = {
    Kind.NAME: Text,
    Kind.QUOTED: values.read_quoted,
    Kind.NUMBER: values.read_number,
    Kind.DURATION: values.read_duration,
    Kind.TIME: values.parse_time,
}
_WINDOW = ("pattern", "source", "from", "to")


@dataclass(frozen=True, slots=True)
class Builder:
    """`bound` holds the bare names that enclosing quantifiers made variables. In a `query`, any atom may hold `_`."""

    bound: frozenset[str] = frozenset()
    query: bool = False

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
        if node.function == "at_least":
            raise malformed(node.column, "at_least may only be the whole left side of a rule")
        if node.function == "absent" or node.is_aggregate:
            name = node.function or node.operands[1].text
            raise malformed(node.column, f"{name} may only be a rule's left side, or be joined to it by 'and'")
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
                return Comparison(comparison, *map(self._term, node.operands))
        if not _is_atom(node):
            raise _expected("a formula", node)
        return self._atom(node, wildcards=premise or self.query)

    def pattern(self, node: Expression) -> Atom | Not:
        negated = node.operator == "not"
        if negated:
            [node] = node.operands
        if not _is_atom(node):
            raise _expected("a pattern (one atom, with or without 'not')", node)
        for arg in node.operands:
            if arg.operator:
                raise _expected("a value, a variable or '_' in a pattern", arg)
        atom = self._atom(node, wildcards=True)
        return Not(atom) if negated else atom

    def _premises(self, node: Expression) -> Formula:
        if node.function == "at_least":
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
        count, pattern = _arguments(call, "count", "pattern")
        match self._term(count):
            case Number(value) if value >= 1 and value == int(value):
                return AtLeast(int(value), self.pattern(pattern))
        raise _expected("a whole count of 1 or more", count)

    def _aggregate(self, left: Expression, call: Expression) -> Aggregate:
        argument, *rest = _arguments(call, "variable", *_WINDOW)
        result, of, window = self._variable(left), self._variable(argument), self._window(*rest)
        matched = atom_of(window.pattern).args
        if of not in matched:
            raise malformed(argument.column, f"the variable that {call.text} ranges over must occur in its pattern")
        if result in matched:
            raise malformed(left.column, f"the result of {call.text} must not occur in its pattern")
        return Aggregate(AGGREGATES[call.text], result, of, window)

    def _window(self, pattern: Expression, source: Expression, start: Expression, end: Expression) -> Window:
        if source.kind not in (Kind.NAME, Kind.QUOTED, Kind.VARIABLE):
            raise _expected("a source (text or a variable)", source)
        return Window(self.pattern(pattern), self._term(source), self._term(start), self._term(end))

    def _atom(self, node: Expression, *, wildcards: bool) -> Atom:
        args = (Wildcard() if wildcards and arg.kind is Kind.WILDCARD else self._term(arg) for arg in node.operands)
        return Atom(_name(node), tuple(args))

    def _term(self, node: Expression) -> Term:
        if node.kind is Kind.VARIABLE or (node.kind is Kind.NAME and node.text in self.bound):
            return Variable(_name(node))
        if node.kind is Kind.WILDCARD:
            atom = "an atom" if self.query else "a pattern, or of an atom among a rule's premises"
            raise malformed(node.column, f"'_' may only be an argument of {atom}")
        if reader := _READERS.get(node.kind):
            try:
                return reader(node.text)
            except BadInput as error:
                raise malformed(node.column, str(error)) from None
        match node.operator:
            case "+" | "-" | "*" | "/" as operator:
                left, right = map(self._term, node.operands)
                if isinstance(left, Text) or isinstance(right, Text):
                    raise malformed(node.column, f"text takes no arithmetic; quote a name that holds '{operator}'")
                return Arithmetic(operator, left, right)
        raise _expected("a term (a value, a variable or arithmetic)", node)

    def _variable(self, node: Expression) -> Variable:
        term = self._term(node)
        if not isinstance(term, Variable):
            raise _expected("a variable", node)
        return term

    def _bind(self, binder: Expression) -> tuple[str, Builder]:
        # `forall ?x` leaves a bare `x` as text. Canonical text relies on that: it prints the text `x` bare anywhere.
        name = _name(binder)
        return name, replace(self, bound=self.bound | {name}) if binder.kind is Kind.NAME else self


def _is_atom(node: Expression) -> bool:
    return node.kind in (Kind.NAME, Kind.CALL) and node.text not in values.KEYWORDS


def _name(node: Expression) -> str:
    name = node.text.removeprefix("?")
    if len(name.encode()) > limits.NAME_BYTES:
        raise malformed(node.column, f"the name of a predicate or a variable has at most {limits.NAME_BYTES} bytes")
    return name


def _arguments(call: Expression, *names: str) -> tuple[Expression, ...]:
    if len(call.operands) != len(names):
        usage = f"{call.text}({', '.join(names)})"
        raise malformed(call.column, f"expected the {len(names)} arguments of {usage}, found {len(call.operands)}")
    return call.operands


def _expected(wanted: str, node: Expression) -> BadInput:
    found = f"{node.text}(...)" if node.kind is Kind.CALL else node.text
    return malformed(node.column, f"expected {wanted}, found {values.cite(found)}")
