"""The quick reader reads a text as the grammar does, or leaves it alone."""

import random

import pytest
from hypothesis import given

from formulas import formulas
from ledger.core.formula import FormulaError, everyday, parse, show

NAMES = ["p", "http_error", "Hawk", "x", "d", "Z", "sum", "count", "nothing", "android", "in_", "a" * 100]
VALUES = [*NAMES, "?x", "?not", "0", "-0", "429", "007", "1.50", "-2.5h", "10m", "2026-03-01T02:03:00.250Z", "''"]
QUOTED = ["'J-41'", "'a, b) and c -> d'", "'_'", "'\n\t\x7f'", "'\"'"]
ODD = [
    *("not", "and", "in", "forall", "absent", "at_least", "exactly", "at_most", "all_different", "_", "_a", "?", "?1"),
    *("1e5", "1.", ".5", "10ms", "9" * 101, "a" * 257, "2026-02-30T00:00:00Z", "2026-03-01T02Z", "2026-03-01T1:2Z"),
    *("2026-03-01", "'a\\'", "'\\n'", "'\0'", "'", '"a"', "é", "f(x)", "p()", "{a}", "", " ", "\n", "-", "(", ")", ","),
]


def text(draw):
    def one(usual):
        return draw.choice(ODD if draw.random() < 0.04 else usual)

    def term():
        return one(VALUES + QUOTED) + (f" {one('+-*/')} {one(VALUES)}" if draw.random() < 0.3 else "")

    def part():
        if draw.random() < 0.25:
            return f"{term()} {one(['=', '!=', '<', '<=', '>', '>='])} {term()}"
        args = one([", ", ","]).join(one([*VALUES, *QUOTED, "_"]) for _ in range(draw.randrange(4)))
        return one(["", "", "not "]) + one(NAMES) + (args and f"({args})")

    return part() + "".join(one([" and ", " and ", " -> "]) + part() for _ in range(draw.randrange(4)))


def by_grammar(written):
    """The quick reader takes no space at the start."""
    try:
        return parse(f" {written}")
    except FormulaError:
        return None


def test_what_it_reads_the_grammar_reads_alike():
    draw = random.Random(1)
    read = {written: formula for _ in range(3000) if (formula := everyday.read(written := text(draw)))}
    assert 1000 < len(read) < 2500
    assert [written for written, formula in read.items() if repr(formula) != repr(by_grammar(written))] == []


@given(formula=formulas())
def test_it_misreads_no_canonical_text(formula):
    assert everyday.read(show(formula)) in (formula, None)


@pytest.mark.parametrize(
    "written",
    [
        "http_error('J-41', 429, 2026-03-01T02:03:00Z)",
        "not reachable(db1) and load(db1, 0.5)",
        "started(?j, ?t0) and http_error(?j, _, ?t) and ?t - ?t0 < 10m -> rate_limited(?j)",
    ],
)
def test_it_reads_the_usual_formulas(written):
    assert everyday.read(f" {written}") is None
    assert everyday.read(written) == by_grammar(written) is not None
