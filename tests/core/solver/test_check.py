import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from itertools import combinations

import pytest

from ledger.core.formula import parse, parse_term
from ledger.core.solver import Answer, Limits, Objective, check, evaluate_term
from ledger.errors import BadInput
from puzzles import jobs, rota, sudoku, zebra


def solve(text, **options):
    return check([parse(part) for part in text.split(";")], **options)


def value(text, result):
    return evaluate_term(parse_term(text), result.model)


@pytest.mark.parametrize(
    "text",
    [
        "not 1 / 0 > 1; not 1 / 0 <= 1; not a < b; not p(1 / 0)",
        "1 != 1s; 1 != '1'; 60s = 1m; 1 / 3 * 3 = 1; 1h / 30m = 2",
        "not x() > 5; not x() <= 5",
        "x() > 0; x() < 0.001",
        "p(a); not p(c())",
        "p(a); p(b); not p(c()); not p(f(d()))",
        "t() - 2026-03-01T02:00:00Z = 90s",
        "p(x()); not p(a); f(x()) = f(a) + 1",
        "x() in 1..9; y() in 1..1000000; x() * y() = 999999",
        "p(a); not p(b); not p(_) -> q",
        "forall x exists y (r(x, y) and x != y)",
        "p(a); p(?x) and p(?y) -> ?x = ?y",
        "p(2); p(?x) and ?y = ?x * 3 -> q(?y + 1)",
        "sum(n in 1..3: n * 4000000000 * count(m in {0}: p(n))) = 16000000000",
        "sum(n in 1..3: n * 1m) = 6m",
    ],
)
def test_what_can_hold_has_a_replayed_witness(text):
    result = solve(text)
    assert (result.answer, result.replayed) == (Answer.SAT, True), result


@pytest.mark.parametrize(
    "text",
    [
        "1 / 0 != 1",
        "a < b",
        "1 < 2s",
        "not p(b); not p(_) -> q; not q",
        "p(1 / 0)",
        "?x = a or ?x = b",
        "?x >= 0 or ?x < 0",
        "x() > 5; x() < 3",
        "x() in 1..3; x() in {4, a}",
        "x() in 1..1000000; 2 * x() = 7",
        "x() in 0..1; y() / x() = 3; x() != 1",
        "x() = 1 + 1; p(x()); not p(2)",
        "p(2); p(?x) -> q(?x + 1); not q(3)",
        "p(?x) -> ?x > 5; p(c()); c() < 3",
        "forall n in 1..12 (f(n) in 1..11); all_different(n in 1..12: f(n))",
    ],
)
def test_what_cannot_hold_needs_every_formula_given(text):
    result = solve(text, want_core=True)
    assert (result.answer, result.core_is_minimal) == (Answer.UNSAT, True), result
    assert result.core == tuple(range(text.count(";") + 1))


def test_a_model_that_is_no_table_is_said_not_to_be_replayed():
    result = solve("big(?x) <-> ?x > 5")
    assert (result.answer, result.replayed, result.model) == (Answer.SAT, False, None)
    assert "could not be replayed" in result.reason


@pytest.mark.parametrize("text", ["x() * x() = 2", "not ?x * ?x = 2"])
def test_an_irrational_number_neither_satisfies_nor_refutes(text):
    assert solve(text).answer is Answer.UNKNOWN


def test_the_background_is_never_in_a_core():
    result = solve("c; a; not b", background=[parse("a -> b")], want_core=True)
    assert (result.core, result.core_is_minimal) == ((1, 2), True)
    assert solve("c", background=[parse("a and not a")], want_core=True).core == ()


def test_a_sudoku():
    result = check(**sudoku())
    assert [value(f"cell(1, {column})", result) for column in range(1, 10)] == [8, 1, 2, 7, 5, 3, 6, 4, 9]


def test_who_owns_the_zebra():
    result = check(**zebra())
    assert value("at(zebra)", result) == value("at(japanese)", result) == 5


def test_a_rota_with_the_fewest_shifts():
    assert check(**rota(objectives=["count(p in Staff, d in Days: shift(p, d) != off)"])).optimum == (35,)


def test_a_rota_that_is_short_of_staff():
    result = check(**rota(most_shifts=4), want_core=True)
    assert (result.core, result.core_is_minimal) == ((0, 1, 2, 3), True)


def test_rules_over_times():
    formulas = jobs(4)["formulas"]
    assert check(formulas).replayed
    assert check([*formulas, parse("not limited(j2)")], want_core=True).core == (2, 6, 8, 11)


@pytest.mark.parametrize(
    ("text", "optimum", "reason"),
    [
        ("x() >= 0.5", (Fraction(1, 2),), None),
        ("x() in 1..100000; 3 * x() > 1000", (334,), None),
        ("x() >= 2m", (120,), None),
        ("x() < 0", None, "unbounded"),
        ("x() > 0", None, "never attains"),
        ("x() = a", None, "never a number"),
    ],
)
def test_only_a_least_value_that_is_attained_is_an_optimum(text, optimum, reason):
    result = solve(text, objectives=[Objective(parse_term("x()"))])
    assert (result.answer, result.optimum) == (Answer.SAT, optimum)
    assert reason in result.reason if reason else result.reason is None


def test_a_hard_problem_ends_at_its_limit_and_the_next_is_answered():
    pigeons = [" or ".join(f"sits({bird}, {hole})" for hole in range(15)) for bird in range(16)]
    pigeons += [f"forall h in 0..14 (not sits({a}, h) or not sits({b}, h))" for a, b in combinations(range(16), 2)]
    for text in (";".join(pigeons), "count(n in 1..90000: p(n)) = 3"):
        assert solve(text, limits=Limits(timeout_ms=300)).answer is Answer.TIMEOUT
    assert solve("p").answer is Answer.SAT


def test_threads_get_the_same_witness():
    with ThreadPoolExecutor(2) as pool:
        first, *others = pool.map(lambda _: check(**rota()), range(4))
    assert first.replayed
    assert others == [first] * 3


def test_premises_about_evidence_are_refused():
    with pytest.raises(BadInput, match="speaks of evidence"):
        solve("at_least(2, p(_)) -> q")


def test_the_caller_never_loads_z3():
    code = "import sys, ledger.core.solver as s; assert s.check([]).replayed; assert 'z3' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
