"""The formula language: its text, its JSON trees and its structure. The node classes are in `syntax`."""

from ledger.formula.parser import parse, parse_pattern, parse_query
from ledger.formula.printer import show
from ledger.formula.structure import atom_of, free_variables, is_fact, is_literal, negate, substitute
from ledger.formula.trees import Tree, from_tree, term_from_tree, to_tree
from ledger.formula.values import parse_time

__all__ = [
    "Tree",
    "atom_of",
    "free_variables",
    "from_tree",
    "is_fact",
    "is_literal",
    "negate",
    "parse",
    "parse_pattern",
    "parse_query",
    "parse_time",
    "show",
    "substitute",
    "term_from_tree",
    "to_tree",
]
