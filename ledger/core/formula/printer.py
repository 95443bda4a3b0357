"""Canonical text. PostgreSQL prints the same text from a tree, so the two change together."""

from ledger.core.formula import values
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
    Variable,
    Wildcard,
    Window,
)

_LEVELS = {"<->": 1, "->": 2, "or": 3, "xor": 3, "and": 4, "+": 7, "-": 7, "*": 8, "/": 8}


def show(node: Formula | Term) -> str:
    """Return the canonical text, which parses back to an equal formula."""
    match node:
        case Text(text):
            return values.write_text(text)
        case Atom(predicate, args):
            return f"{predicate}({', '.join(map(show, args))})" if args else predicate
        case Variable(name):
            return f"?{name}"
        case Number(number):
            return values.write_decimal(number)
        case Time(instant):
            return values.write_time(instant)
        case Duration(seconds):
            return values.write_duration(seconds)
        case Wildcard():
            return "_"
        case Arithmetic(operator, left, right):
            level = _LEVELS[operator]
            return f"{_operand(left, level)} {operator} {_operand(right, level + 1)}"
        case Comparison(operator, left, right):
            return f"{show(left)} {operator} {show(right)}"
        case Not(operand):
            loose = isinstance(operand, Connective | Comparison | Member)
            return f"not ({show(operand)})" if loose else f"not {show(operand)}"
        case Connective("->", (premise, conclusion)):
            level = _LEVELS["->"]
            return f"{_operand(premise, level + 1)} -> {_operand(conclusion, level)}"
        case Connective(operator, operands):
            return f" {operator} ".join(_operand(each, _LEVELS[operator] + 1) for each in operands)
        case Quantified(quantifier, variable, body):
            return f"{quantifier} ?{variable} ({show(body)})"
        case Apply(name, args):
            return f"{name}({', '.join(map(show, args))})"
        case Member(term, domain):
            return f"{show(term)} in {show_domain(domain)}"
        case Total(variable, domain, summand):
            word = "count" if isinstance(summand, Formula) else "sum"
            return f"{word}(?{variable} in {show_domain(domain)}: {show(summand)})"
        case AllDifferent(terms):
            return f"all_different({_braced(terms)})"
        case AtLeast(count, pattern, within):
            return f"at_least({count}, {show(pattern)}{f', {show(within)}' if within else ''})"
        case Absent(window):
            return f"absent({_window(window)})"
        case Aggregate(function, result, of, window):
            return f"{show(result)} = {function}({show(of)}, {_window(window)})"


def show_domain(domain: Domain) -> str:
    return f"{domain.low}..{domain.high}" if isinstance(domain, Range) else _braced(domain)


def _braced(terms: tuple[Term, ...]) -> str:
    return "{" + ", ".join(map(show, terms)) + "}"


def _operand(node: Formula | Term, loosest: int) -> str:
    """Show an operand, in parentheses if its level is below `loosest`. Only these two kinds can bind so loosely."""
    if isinstance(node, Connective | Arithmetic) and _LEVELS[node.operator] < loosest:
        return f"({show(node)})"
    return show(node)


def _window(window: Window) -> str:
    return ", ".join(map(show, (window.pattern, window.source, window.start, window.end)))
