"""Text to formulas. Every refusal is a `FormulaError`."""

from ledger import limits
from ledger.core.formula import everyday
from ledger.core.formula.builder import Builder
from ledger.core.formula.expression import TOO_DEEP, Expression, FormulaError
from ledger.core.formula.printer import show
from ledger.core.formula.sets import Names, cases_in, uses_finite_sets
from ledger.core.formula.syntax import Atom, Domain, Formula, Not, Term
from ledger.core.formula.trees import Tree, to_tree


def parse(text: str, names: Names | None = None) -> Formula:
    """Read a claim: a fact, a rule or any other well-formed formula.

    Without `names`, `all_different(a, b)` and `exactly(1, a, b)` are refused. `all_different({a, b})` and
    `exactly(1, {a, b})` are constraints everywhere, as is a list that holds a function or a compound formula.
    """
    if names is None and (usual := everyday.read(text)):
        return usual
    formula = Builder(names=names).claim(_read(text))
    _check_limits(formula)
    return formula


def parse_term(text: str, names: Names | None = None) -> Term:
    """Read a term, such as `sum(p in Staff: pay(p))`."""
    term = Builder(names=names).term(_read(text))
    _check_limits(term)
    return term


def parse_domain(text: str, names: Names | None = None) -> Domain:
    """Read a finite set: `{a, b}`, `1..7` or the name of one."""
    return Builder(names=names).domain(_read(text, "domain"))


def parse_pattern(text: str) -> Atom | Not:
    """Read one literal, whose arguments are values, variables or `_`."""
    return Builder().pattern(_read(text))


def parse_query(text: str) -> Formula:
    """Read a question. Any atom may hold `_`; `at_least`, `absent` and aggregates are refused."""
    query = Builder(query=True).formula(_read(text))
    if uses_finite_sets(query):
        _check_limits(query)
    return query


def _read(text: str, start: str = "start") -> Expression:
    # Importing lark and building its tables would slow every command, and most of them parse nothing.
    from ledger.core.formula.grammar import read

    _check_size(text, "a formula")
    return read(text, start)


def _check_limits(node: Formula | Term) -> None:
    # The canonical text is the claim that is stored, and it can be longer and deeper than what was written.
    _check_size(show(node), "a formula's canonical text")
    if not uses_finite_sets(node):
        return
    if _depth(to_tree(node)) > limits.FORMULA_DEPTH:
        raise FormulaError(1, TOO_DEEP)
    if cases_in(node) > limits.FORMULA_CASES:
        raise FormulaError(1, f"the sets that it ranges over make more than {limits.FORMULA_CASES:,} cases")


def _depth(tree: Tree) -> int:
    return 1 + max((_depth(part) for part in tree if isinstance(part, list)), default=0)


def _check_size(text: str, what: str) -> None:
    size = len(text.encode(errors="surrogatepass"))
    if size > limits.CLAIM_BYTES:
        limit = f"{limits.CLAIM_BYTES // 1024} KiB"
        raise FormulaError(1, f"{what} has {size:,} bytes, past the limit of {limit} on a claim")
