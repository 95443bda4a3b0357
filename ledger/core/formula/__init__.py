"""The formula language: its text, its JSON trees and its structure. The node classes are in `syntax`."""

from ledger.core.formula.expression import FormulaError
from ledger.core.formula.parser import parse, parse_domain, parse_pattern, parse_query, parse_term
from ledger.core.formula.printer import show, show_domain
from ledger.core.formula.sets import Names, uses_finite_sets, values_of
from ledger.core.formula.structure import atom_of, free_variables, is_fact, is_literal, negate, substitute, walk
from ledger.core.formula.trees import Tree, from_tree, term_from_tree, to_tree
from ledger.core.formula.values import parse_time

__all__ = [
    "FormulaError",
    "Names",
    "Tree",
    "atom_of",
    "free_variables",
    "from_tree",
    "is_fact",
    "is_literal",
    "negate",
    "parse",
    "parse_domain",
    "parse_pattern",
    "parse_query",
    "parse_term",
    "parse_time",
    "show",
    "show_domain",
    "substitute",
    "term_from_tree",
    "to_tree",
    "uses_finite_sets",
    "values_of",
    "walk",
]
