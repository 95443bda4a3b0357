"""Formulas as JSON arrays, the form in which PostgreSQL takes and keeps them."""

from datetime import datetime
from decimal import Decimal
from typing import Any, cast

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
    Time,
    Total,
    Value,
    Variable,
    Wildcard,
    Window,
)
from ledger.core.formula.values import write_decimal, write_time
from ledger.errors import BadInput

Tree = list[Any]


def to_tree(node: Formula | Term) -> Tree:
    match node:
        # Facts come by the million, and a pattern that captures takes twice as long as one that does not.
        case Text():
            return ["text", node.value]
        case Atom():
            return ["atom", node.predicate, *map(to_tree, node.args)]
        case Time():
            return ["time", write_time(node.value)]
        case Number():
            return ["number", write_decimal(node.value)]
        case Variable(name):
            return ["var", name]
        case Duration(seconds):
            return ["duration", write_decimal(seconds)]
        case Wildcard():
            return ["any"]
        case Arithmetic(operator, left, right) | Comparison(operator, left, right):
            return [operator, to_tree(left), to_tree(right)]
        case Not(operand):
            return ["not", to_tree(operand)]
        case Connective(operator, operands):
            return [operator, *map(to_tree, operands)]
        case Quantified(quantifier, variable, body):
            return [quantifier, variable, to_tree(body)]
        case Apply(name, args):
            return ["apply", name, *map(to_tree, args)]
        case Member(term, domain):
            return ["in", to_tree(term), _domain_to_tree(domain)]
        case Total(variable, domain, summand):
            tag = "count" if isinstance(summand, Formula) else "total"
            return [tag, variable, _domain_to_tree(domain), to_tree(summand)]
        case AllDifferent(terms):
            return ["all_different", *map(to_tree, terms)]
        case AtLeast(count, pattern, within):
            return ["at_least", ["number", str(count)], to_tree(pattern), *([to_tree(within)] if within else [])]
        case Absent(window):
            return ["absent", *_window_to_trees(window)]
        case Aggregate(function, result, of, window):
            return [function, to_tree(result), to_tree(of), *_window_to_trees(window)]


def from_tree(tree: Tree) -> Formula:
    """Read a tree that PostgreSQL has validated. It is not validated again."""
    tag = tree[0]
    match tag:
        case "atom":
            return _atom(tree)
        case "not":
            return Not(from_tree(tree[1]))
        case "and" | "or" | "xor" | "->" | "<->":
            return Connective(tag, tuple(map(from_tree, tree[1:])))
        case "=" | "!=" | "<" | "<=" | ">" | ">=":
            return Comparison(tag, term_from_tree(tree[1]), term_from_tree(tree[2]))
        case "forall" | "exists":
            return Quantified(tag, tree[1], from_tree(tree[2]))
        case "in":
            return Member(term_from_tree(tree[1]), _domain(tree[2]))
        case "all_different":
            return AllDifferent(tuple(map(term_from_tree, tree[1:])))
        case "at_least":
            return AtLeast(
                int(tree[1][1]), _pattern(tree[2]), *(cast("Duration", term_from_tree(each)) for each in tree[3:])
            )
        case "absent":
            return Absent(_window(*tree[1:]))
        case "sum" | "min" | "max":
            return Aggregate(tag, Variable(tree[1][1]), Variable(tree[2][1]), _window(*tree[3:]))
    raise BadInput(f"no formula's tree begins with {tag!r}")


def term_from_tree(tree: Tree) -> Term:
    """Read a term of a tree that PostgreSQL has validated."""
    tag = tree[0]
    match tag:
        case "text":
            return Text(tree[1])
        case "number":
            return Number(Decimal(tree[1]))
        case "time":
            return Time(datetime.fromisoformat(tree[1]))
        case "var":
            return Variable(tree[1])
        case "duration":
            return Duration(Decimal(tree[1]))
        case "any":
            return Wildcard()
        case "+" | "-" | "*" | "/":
            return Arithmetic(tag, term_from_tree(tree[1]), term_from_tree(tree[2]))
        case "apply":
            return Apply(tree[1], tuple(map(term_from_tree, tree[2:])))
        case "count":
            return Total(tree[1], _domain(tree[2]), from_tree(tree[3]))
        case "total":
            return Total(tree[1], _domain(tree[2]), term_from_tree(tree[3]))
    raise BadInput(f"no term's tree begins with {tag!r}")


def _atom(tree: Tree) -> Atom:
    return Atom(tree[1], tuple(map(term_from_tree, tree[2:])))


def _domain(tree: Tree) -> Domain:
    if tree[0] == "range":
        return Range(int(tree[1][1]), int(tree[2][1]))
    return tuple(cast("Value", term_from_tree(value)) for value in tree[1:])


def _domain_to_tree(domain: Domain) -> Tree:
    if isinstance(domain, Range):
        return ["range", ["number", str(domain.low)], ["number", str(domain.high)]]
    return ["set", *map(to_tree, domain)]


def _pattern(tree: Tree) -> Atom | Not:
    return Not(_atom(tree[1])) if tree[0] == "not" else _atom(tree)


def _window(pattern: Tree, source: Tree, start: Tree, end: Tree) -> Window:
    return Window(_pattern(pattern), term_from_tree(source), term_from_tree(start), term_from_tree(end))


def _window_to_trees(window: Window) -> list[Tree]:
    return [to_tree(part) for part in (window.pattern, window.source, window.start, window.end)]
