"""Text to formulas. Every refusal is a `BadInput`."""

from ledger import limits
from ledger.errors import BadInput
from ledger.formula.builder import Builder
from ledger.formula.expression import Expression
from ledger.formula.printer import show
from ledger.formula.syntax import Atom, Formula, Not


def parse(text: str) -> Formula:
    """Read a claim: a fact, a rule or any other well-formed formula."""
    formula = Builder().claim(_read(text))
    # The canonical text is the claim that is stored, and it can be longer than what was written.
    _check_size(show(formula), "a formula's canonical text")
    return formula


def parse_pattern(text: str) -> Atom | Not:
    """Read one literal, whose arguments are values, variables or `_`."""
    return Builder().pattern(_read(text))


def parse_query(text: str) -> Formula:
    """Read a question. Any atom may hold `_`; `at_least`, `absent` and aggregates are refused."""
    return Builder(query=True).formula(_read(text))


def _read(text: str) -> Expression:
    # Importing lark and building its tables would slow every command, and most of them parse nothing.
    from ledger.formula.grammar import read

    _check_size(text, "a formula")
    return read(text)


def _check_size(text: str, what: str) -> None:
    size = len(text.encode(errors="surrogatepass"))
    if size > limits.CLAIM_BYTES:
        raise BadInput(f"{what} has {size:,} bytes, past the limit of {limits.CLAIM_BYTES // 1024} KiB on a claim")
