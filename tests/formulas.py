"""Hypothesis strategies for well-formed formulas, well within the limits on depth and size."""

import unicodedata
from datetime import UTC
from decimal import Decimal

from hypothesis import strategies as st

from ledger import limits
from ledger.core.formula import atom_of, free_variables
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
    Duration,
    Member,
    Not,
    Number,
    Quantified,
    Range,
    Text,
    Time,
    Total,
    Variable,
    Wildcard,
    Window,
)

_PREDICATES = ["p", "q", "x", "http_error", "Hawk", "sum", "min", "_p", "2008Games", "1e5", "Świątek", "हिन्दी", "北京"]
_VARIABLES = ["x", "y", "t0", "X", "1", "10m", "_", "not", "é", "हिन्दी"]
_TEXTS = [
    *("", " ", "x", "db1", "_", "_a", "sum", "not", "at_least", "absent", "1", "10m", "?x", "J-41", "a\n", "é", "😀"),
    *("it's", '"', "\\", "\\n", "\\u0041", "\n\u0301", "\x01\x1f\x7f\x9f\xa0", "2026-03-01T02:03:00Z"),
]

# Unassigned characters are left out: Python and PostgreSQL may know different versions of Unicode.
_characters = st.characters(min_codepoint=1, exclude_categories=["Cs", "Cn"])
_texts = (st.sampled_from(_TEXTS) | st.text(_characters, max_size=8)).map(
    lambda text: Text(unicodedata.normalize("NFC", text))
)
_LARGEST = 10**limits.NUMBER_DIGITS - 1
_decimals = st.builds(
    lambda digits, places: Decimal(f"{digits}e-{places}"),
    st.integers(-1000, 1000) | st.integers(-_LARGEST, _LARGEST),
    st.sampled_from([0, 0, 1, 3, 30, limits.NUMBER_DIGITS - 1]),
)
_whole_units = st.builds(
    lambda count, unit: Decimal(count * unit), st.integers(-99, 99), st.sampled_from([60, 3600, 86_400])
)
_times = st.datetimes(timezones=st.just(UTC))
_values = st.one_of(
    _texts,
    st.builds(Number, _decimals),
    st.builds(Duration, _decimals | _whole_units),
    st.builds(Time, _times | _times.map(lambda time: time.replace(microsecond=0))),
)
_names = st.sampled_from(_VARIABLES)
_variables = st.builds(Variable, _names)
_wildcards = st.just(Wildcard())


def _either(*strategies):
    """Like `one_of`, but each branch is as likely as the next, however many branches it has itself."""
    return st.sampled_from(strategies).flatmap(lambda strategy: strategy)


def _nested(leaves, extend, depth):
    return leaves if depth == 0 else _either(leaves, extend(_nested(leaves, extend, depth - 1)))


def _connect(operator, operands):
    flat = []
    for operand in operands:
        merges = operator in ("and", "or") and isinstance(operand, Connective) and operand.operator == operator
        flat.extend(operand.operands if merges else [operand])
    return Connective(operator, tuple(flat))


def _junctions(operands, operators=("and", "or")):
    return st.builds(_connect, st.sampled_from(operators), st.lists(operands, min_size=2, max_size=3))


def _literals(args):
    atoms = st.builds(Atom, st.sampled_from(_PREDICATES), st.lists(args, max_size=3).map(tuple))
    return atoms | st.builds(Not, atoms)


def _compounds(operands):
    return st.one_of(
        _junctions(operands),
        st.builds(_connect, st.sampled_from(["xor", "->", "<->"]), st.tuples(operands, operands)),
        st.builds(Not, operands),
        st.builds(Quantified, st.sampled_from(["forall", "exists"]), _names, operands),
    )


def _arithmetic(terms):
    operands = terms.filter(lambda term: not isinstance(term, Text))
    return st.builds(Arithmetic, st.sampled_from("+-*/"), operands, operands)


_simple = _either(_values, _variables)
_terms = _nested(_simple, _arithmetic, 2)
_comparisons = st.builds(Comparison, st.sampled_from(["=", "!=", "<", "<=", ">", ">="]), _terms, _terms)
_plain = _nested(_literals(_terms) | _comparisons, _compounds, 3)
_premises = _nested(_either(_literals(_either(_terms, _wildcards)), _plain), _junctions, 2)
_patterns = _literals(_either(_values, _variables, _wildcards))


def _windows(patterns):
    return st.builds(Window, patterns, _texts | _variables, _terms, _terms)


@st.composite
def _aggregates(draw):
    pattern, of = draw(_patterns), draw(_variables)
    args = list(atom_of(pattern).args)
    args.insert(draw(st.integers(0, len(args))), of)
    atom = Atom(atom_of(pattern).predicate, tuple(args))
    result = draw(st.sampled_from([name for name in _VARIABLES if name not in free_variables(atom)]))
    window = draw(_windows(st.sampled_from([atom, Not(atom)])))
    return Aggregate(draw(st.sampled_from(["sum", "min", "max"])), Variable(result), of, window)


@st.composite
def _rules(draw):
    conjunct = _either(_premises, st.builds(Absent, _windows(_patterns)), _aggregates())
    left = draw(_either(conjunct, _junctions(conjunct, ["and"]), st.builds(AtLeast, st.integers(1, 1000), _patterns)))
    right = draw(_either(_plain, st.builds(_connect, st.just("->"), st.tuples(_premises, _plain))))
    rule = Connective("->", (left, right))
    for name in draw(st.lists(_names, max_size=2)):
        rule = Quantified("forall", name, rule)
    return rule


_SOFT_PREDICATES = ["in", "count", "total", "apply", "set", "range", "var"]
_SOFT_WORDS = [*_SOFT_PREDICATES, "exactly", "at_most", "all_different"]
_few_values = _either(_values, st.builds(Text, st.sampled_from(_SOFT_WORDS)))
_domains = st.lists(_few_values, min_size=1, max_size=3, unique=True).map(tuple) | st.builds(
    lambda low, span: Range(low, low + span), st.integers(-9, 9), st.integers(0, 4)
)


def _functions(terms):
    names = st.sampled_from(["f", "x", "1e5", "北京", *_SOFT_WORDS])
    return st.builds(Apply, names, st.lists(terms, max_size=2).map(tuple))


def _bounded(quantifier, variable, domain, body):
    joint = "->" if quantifier == "forall" else "and"
    return Quantified(quantifier, variable, _connect(joint, [Member(Variable(variable), domain), body]))


def _over_sets(depth):
    terms = _nested(_either(_few_values, _variables), lambda inner: _functions(inner) | _arithmetic(inner), 2)
    if depth:
        totals = st.builds(Total, _names, _domains, _either(terms, _over_sets(depth - 1)))
        terms = _either(terms, totals, _arithmetic(totals), st.builds(Total, _names, _domains, totals))
    leaves = _either(
        _literals(terms),
        st.builds(Atom, st.sampled_from(_SOFT_WORDS)),
        st.builds(Atom, st.sampled_from(_SOFT_PREDICATES), st.lists(_simple, max_size=3).map(tuple)),
        st.builds(Comparison, st.sampled_from(["=", "<"]), terms, terms),
        st.builds(Member, terms, _domains),
        st.builds(AllDifferent, st.lists(terms, min_size=1, max_size=3).map(tuple)),
    )
    bounded = st.builds(_bounded, st.sampled_from(["forall", "exists"]), _names, _domains, leaves)
    return _either(leaves, bounded, _compounds(leaves))


def formulas():
    """Facts, rules and formulas of logic, with every kind of value, and no function or finite set."""
    return _either(_literals(_values), _compounds(_plain), _plain, _rules(), _rules())


def formulas_over_sets():
    """Formulas with functions, memberships, totals and `all_different`, and with their words as ordinary names."""
    return _over_sets(1)
