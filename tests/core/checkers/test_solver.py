"""Steps that the exact checkers leave to the solver. Each case reads `parent; parent |- claim`."""

import subprocess
import sys

import pytest

from ledger.core import solver
from ledger.core.checkers import by_solver
from ledger.core.solver import Limits
from ledger.core.verification import Parent

PROSE = Parent(0, "the network was up")
T = "2026-03-01T02:00:00Z"
FLAPS = "at_least(2, down(?h, _)) -> flapping(?h)"
QUIET = f"started(?j) and absent(done(?j), log, {T}, {T} + 1h) -> overdue(?j)"


@pytest.fixture
def judge(verdict):
    def judge(case, *more, **options):
        parents, claim = case.split(" |- ")
        return verdict(claim, *parents.split("; "), *more, **options)

    return judge


@pytest.mark.parametrize(
    "case",
    [
        "failed(disk) xor failed(net); not failed(net) |- failed(disk)",
        "a -> b; not b |- not a",
        "a or b; a -> c; b -> c |- c",
        "p(?x); (forall x p(x)) -> q |- q",
        "p(_) -> q; not q |- not p(a)",
        "big(?x) <-> ?x > 5 |- big(7)",
        "p(?x) and ?x > 5 -> q(?x) |- p(?x) and ?x > 6 -> q(?x)",
        "shift(ann) in {early, late}; shift(ann) != early |- shift(ann) = late",
        "f(a) in 1..2; f(b) in 1..2; all_different(f(a), f(b)) |- f(a) + f(b) = 3",
        "exactly(1, p in {ann, bob}: on(p)); on(ann) |- not on(bob)",
        f"a xor b; not a; {FLAPS} |- b",
    ],
)
def test_what_follows_passes_as_the_solvers(judge, case):
    found = judge(case)
    assert (found.passed, found.verifier, found.version, found.grader) == (True, "z3", solver.version(), "exact")


@pytest.mark.parametrize(
    ("case", "shown"),
    [
        ("failed(disk) or failed(net) |- failed(disk)", ["failed(net)"]),
        ("a xor b |- a", ["not a", "b"]),
        ("p(?x) -> q(?x) or ?x = a |- p(?x) -> q(?x)", ["?x = a"]),
        ("shift(ann) in {early, late} |- shift(ann) = late", ["shift(ann) = early"]),
    ],
)
def test_a_failure_keeps_its_counterexample(judge, case, shown):
    found = judge(case)
    assert (found.passed, found.failure, found.verifier) == (False, "R-3", "z3")
    counterexample = found.reason.partition("Counterexample: ")[2]
    assert all(fact in counterexample for fact in shown), found.reason


@pytest.mark.parametrize(
    "parents",
    [
        "(forall x p(x)) -> q; p(?x); not q",
        "f(a) = 1; f(a) = 2",
        "a in {b, d}",
        "all_different(f(a), f(b), f(d)); forall x in {a, b, d} (f(x) in 1..2)",
        "count(x in {a, b}: p(x)) > 2",
        "p(f(a)); f(a) = b; not p(b)",
    ],
)
def test_inconsistent_parents_fail_even_a_claim_that_one_of_them_states(judge, parents):
    found = judge(f"{parents}; spare |- spare", PROSE)
    assert (found.passed, found.failure) == (False, "R-10")
    assert "spare" not in found.reason


def test_prose_or_an_assumption_may_bridge_what_the_solver_refutes(judge):
    assert judge("a or b |- a", PROSE) is None
    assert judge("a or b |- a", assumptions=("b never happens",)) is None
    assert judge("a or b; not b |- a", PROSE).passed


@pytest.mark.parametrize(
    "case",
    [
        f"down(a, 1); down(a, 2); {FLAPS} |- flapping(a)",
        f"down(a, 1); down(a, 2); {FLAPS}; not flapping(a) or z |- z",
        f"started(a); not done(a); {QUIET} |- overdue(a)",
        f"started(a); not overdue(a); {QUIET} |- done(a)",
        f"started(a); {QUIET}; f(a) = 1 |- overdue(a)",
        f"f(a) = 1 |- {FLAPS}",
    ],
)
def test_the_solver_meets_no_count_and_no_window(verdict, judge, case):
    for found in (judge(case), judge(case, verifiers=[by_solver.SOLVER])):
        assert found is None or not found.passed


def test_the_solver_does_not_take_a_count_to_be_unmet_either(judge):
    """The rule may well apply: then the first claim follows, and the second step's parents clash."""
    assert judge(f"down(a, 1); {FLAPS} |- flapping(a)", verifiers=[by_solver.SOLVER]) is None
    assert judge(f"down(a, 1); {FLAPS}; not flapping(a); f(a) = 1; z |- z") is None


def test_a_timeout_leaves_the_step_pending(judge, monkeypatch):
    monkeypatch.setattr(by_solver, "LIMITS", Limits(timeout_ms=100))
    endless = "forall x exists y before(x, y); not before(?x, ?x); before(?x, ?y) and before(?y, ?z) -> before(?x, ?z)"
    assert judge(f"{endless}; f(a) = 1; z |- z") is None


def test_the_solver_is_left_alone_when_the_exact_checkers_suffice():
    script = """
import sys, psutil
from datetime import UTC, datetime
from ledger.core.formula import parse
from ledger.core.verification import Parent, StepToCheck
from ledger.core.checkers import check
parents = tuple(Parent(1, text, parse(text)) for text in ["p(a)", "p(?x) -> q(?x)"])
steps = [("q(a)", ()), ("q(b)", ()), ("q(b)", ("b is a",))]
found = [check(StepToCheck(2, claim, parse(claim), parents, more), datetime.now(UTC)) for claim, more in steps]
print([each and each.passed for each in found], "z3" in sys.modules, psutil.Process().children())
"""
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert printed == "[True, False, None] False []\n"
