"""A formula in plain words. They come from the formula alone, so they cannot repeat its author's misreading.

No grammar is guessed for a name, and brackets mark every scope that the words would leave open.
"""

from collections.abc import Iterable, Mapping

from ledger.core.formula import Names, free_variables, show, show_domain
from ledger.core.formula.syntax import (
    AllDifferent,
    Apply,
    Arithmetic,
    Atom,
    Comparison,
    Connective,
    Domain,
    Formula,
    Member,
    Not,
    Quantified,
    Range,
    Term,
    Total,
    Variable,
)
from ledger.core.solver.shapes import closed
from ledger.logic.spelling import bounded

_RELATIONS = {
    "=": "is",
    "!=": "is not",
    "<": "is less than",
    "<=": "is at most",
    ">": "is more than",
    ">=": "is at least",
}
_AMOUNTS = {"=": "exactly", "!=": "other than", "<": "fewer than", "<=": "at most", ">": "more than", ">=": "at least"}
_OPERATIONS = {"+": "plus", "-": "minus", "*": "times", "/": "divided by"}


def paraphrase(formula: Formula, names: Names | None = None) -> str:
    """A set that equals one of `names` goes by that name."""
    return _Words(names.sets if names else {}).formula(closed(formula))


class _Words:
    def __init__(self, sets: Mapping[str, Domain]) -> None:
        self._sets = sets

    def formula(self, formula: Formula) -> str:
        match formula:
            case Atom():
                return self._atom(formula, "true")
            case Not(Atom() as atom):
                return self._atom(atom, "false")
            case Not(Comparison("=", left, right)):
                return self.formula(Comparison("!=", left, right))
            case Member(term, domain):
                return f"{self._term(term)} is in {self._set(domain)}"
            case Not(Member(term, domain)):
                return f"{self._term(term)} is not in {self._set(domain)}"
            case Not(operand):
                return f"it is not the case that [{self.formula(operand)}]"
            case AllDifferent(terms):
                return f"these all differ: {', '.join(map(self._term, terms))}"
            case Comparison():
                return self._comparison(formula)
            case Connective():
                return self._connective(formula)
            case Quantified(quantifier, name, body):
                some = "every" if quantifier == "forall" else "at least one"
                if binder := bounded(formula):
                    return f"for {some} {name} in {self._set(binder[1])}, {self.formula(binder[2])}"
                return f"for {some} {name}, {self.formula(body)}"
        return show(formula)

    def _atom(self, atom: Atom, truth: str) -> str:
        return f'"{atom.predicate}" is {truth}' + (f" of {self._arguments(atom.args)}" if atom.args else "")

    def _comparison(self, comparison: Comparison) -> str:
        amount = f"{_AMOUNTS[comparison.operator]} {self._operand(comparison.right)}"
        if listed := _listed(comparison.left):
            return f"of these, {amount} must hold: {'; '.join(map(self._clause, listed))}"
        if isinstance(comparison.left, Total):
            binders, body = self._binders(comparison.left)
            if isinstance(body, Formula):
                return f"for {amount} of the {binders}, {self.formula(body)}"
        return f"{self._term(comparison.left)} {_RELATIONS[comparison.operator]} {self._term(comparison.right)}"

    def _connective(self, connective: Connective) -> str:
        parts = [self._clause(operand) for operand in connective.operands]
        match connective.operator:
            case "->":
                return f"if {parts[0]}, then {parts[1]}"
            case "<->":
                return f"{parts[0]} if, and only if, {parts[1]}"
            case "xor":
                return f"either {parts[0]} or {parts[1]}, but not both"
            case "or":
                return " or ".join(parts) + (", or both" if len(parts) == 2 else ", or several of these")
        return " and ".join(parts)

    def _clause(self, formula: Formula) -> str:
        inner = formula.operand if isinstance(formula, Not) else formula
        counts = isinstance(inner, Comparison) and (isinstance(inner.left, Total) or _listed(inner.left))
        plain = isinstance(inner, Atom | Member | Comparison) and not counts
        return self.formula(formula) if plain else f"[{self.formula(formula)}]"

    def _term(self, term: Term) -> str:
        if listed := _listed(term):
            return f"the number that hold of [{'; '.join(map(self._clause, listed))}]"
        match term:
            case Variable(name):
                return name
            case Apply(name, args):
                return f"the {name} of {self._arguments(args)}" if args else name
            case Arithmetic(operator, left, right):
                return f"{self._operand(left)} {_OPERATIONS[operator]} {self._operand(right)}"
            case Total():
                binders, body = self._binders(term)
                if isinstance(body, Formula):
                    return f"the number of {binders} for which [{self.formula(body)}]"
                return f"the sum over {binders} of [{self._term(body)}]"
        return show(term)

    def _operand(self, term: Term) -> str:
        return f"[{self._term(term)}]" if isinstance(term, Arithmetic) else self._term(term)

    def _arguments(self, args: tuple[Term, ...]) -> str:
        return self._operand(args[0]) if len(args) == 1 else _bracketed(map(self._term, args))

    def _binders(self, total: Total) -> tuple[str, Term | Formula]:
        binders = []
        body: Term | Formula = total
        while isinstance(body, Total):
            binders.append(f"{body.variable} in {self._set(body.over)}")
            body = body.body
        return binders[0] if len(binders) == 1 else f"combinations {_bracketed(binders)}", body

    def _set(self, domain: Domain) -> str:
        # Two sets with the same values cannot be told apart once parsed, and the wrong name would mislead.
        named = [name for name, values in self._sets.items() if values == domain]
        return named[0] if len(named) == 1 else show_domain(domain)


def _bracketed(parts: Iterable[str]) -> str:
    return f"({', '.join(parts)})"


def _listed(term: Term) -> list[Formula]:
    """The formulas of a listed count such as `exactly(1, a, b)`, or none if this is another term."""
    match term:
        case Total(name, Range(1, 1), body) if isinstance(body, Formula) and name not in free_variables(body):
            return [body]
        case Arithmetic("+", left, right) if (first := _listed(left)) and (rest := _listed(right)):
            return first + rest
    return []
