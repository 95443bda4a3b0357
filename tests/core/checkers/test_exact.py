"""Each case reads `parent; parent |- claim`."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest

from ledger.core.checkers import VERIFIERS, check
from ledger.core.checkers.exact import EXACT
from ledger.core.solver import Limits
from ledger.core.verification import Parent, StepToCheck, Verdict, Warrant
from ledger.core.vocabulary import Grader

PROSE = Parent(0, "j41 got a 429")
T = "2026-03-01T02:00:00Z"


@pytest.fixture
def judge(verdict):
    def judge(case, **options):
        parents, claim = case.split(" |- ")
        return verdict(claim, *parents.split("; "), **options)

    return judge


VALID = [
    "failed(disk) or failed(net); not failed(net) |- failed(disk)",
    "not (exists x (p(x) and q(x))); p(a) |- not q(a)",
    "error(j41, 429); error(?j, 429) -> limited(?j) |- limited(j41)",
    "p(a); z(1); z(?x) -> y(?x); p(?x) -> q(?x) |- q(a)",
    "p(a); q(?x) -> r(?x); p(?x) -> q(?x) |- r(a)",
    "e(a, b); e(b, c); e(c, d); e(?x, ?y) and e(?y, ?z) -> e(?x, ?z) |- e(a, d)",
    "hawk(a); forall x (hawk(x) -> not lands(x)) |- not lands(a)",
    "a and b; a and b -> c and d |- d",
    "b; a or b -> c |- c",
    "a; b; a -> b -> c |- c",
    "a; a <-> b |- b",
    "b; a <-> b |- a",
    "not p(a); not p(?x) -> q(?x) |- q(a)",
    "not (a or b); not a and not b -> c |- c",
    "p(a, b); p(_, _) -> q |- q",
    "not p(a); not p(_) -> q |- q",
    "p(a); (exists x p(x)) -> q |- q",
    f"s({T}); e({T} + 5m); s(?a) and e(?b) and ?d = ?b - ?a -> took(?d) |- took(300s)",
    "n(2); n(?x) -> m(?x * 3) |- m(2 + 4)",
    "n(3); k(2); n(?x + 1) and k(?x) -> q(?x) |- q(2)",
    "?x > 5 -> big(?x) |- big(7)",
    "n(6); n(?x) -> m(?x + 1); ?x > 6 -> big(?x); m(?x) and big(?x) -> q |- q",
    "a; b |- b and a",
    "a and b |- a",
    "(a or b) and c |- a or b",
    "a |- a or b",
    "a; a -> b |- c or b",
    "a; a -> b or c |- c or b",
    "p(a); q(a) |- exists x (p(x) and q(x))",
    "p(a); p(?x) -> exists y r(?x, y) |- exists z r(a, z)",
    "r(?x, ?x) |- forall x exists y r(x, y)",
    "a |- 0.1 + 0.2 = 0.3",
    "a |- 1 / 3 * 3 = 1",
    f"a |- {10**60} + 1 > {10**60}",
    "a |- 2026-03-01T10:00:00+02:00 < 2026-03-01T08:30:00Z",
    f"a |- {T} + 1s / 3000000 > {T}",
    "a |- 9999-12-31T00:00:00Z + 2d - 2d = 9999-12-31T00:00:00Z",
    f"a |- 1h / 30m = 2 and 2 * 1m = 4m / 2 and 1m * 2 = 3m - 1m and 1h + {T} = {T} + 30m + 30m",
    "a |- 1 != '1' and 1 != 1s and not 2 < 1",
    "p(a); q(a); p(?x) and q(?y) and ?x = ?y -> same |- same",
    "p(a); q(b); p(?x) and q(?y) and ?x != ?y -> two |- two",
    "p(?x) |- p(a)",
    "p(?x); p(?y) -> q |- q",
    "forall x (p(x) or q(x)) |- p(a) or q(a)",
    "hawk(?x) -> bird(?x); bird(?x) -> animal(?x) |- hawk(?x) -> animal(?x)",
    "p(?x, ?y) and ?y > 5 -> q(?x, ?y + 1) |- p(a, ?z) and ?z > 5 -> q(a, ?z + 1)",
    "at_least(3, t(?h, _)) -> f(?h) |- at_least(3, t(db1, _)) -> f(db1)",
    "a -> b; b -> a |- a <-> b",
    "n(0); n(?x) -> n(?x + 1) |- n(1)",
    "n(0); n(?x) -> n(?x + 1) |- n(40) and exists x (n(x) and x > 50)",
    "n(0); n(?x) -> n(?x + 1); 1 < 2; q(a); not q(b); r(a); r(?x) -> q(?x) |- n(1)",
    "n(0); n(?x) and ?x < 5000 -> n(?x + 1) |- n(5000)",
    "n(0); n(?x) and ?x < 5000 -> n(?x + 1); not n(5001) |- n(1)",
    "p(a); not q(b); p(?x) -> q(?x) |- q(a)",
    "a xor b; c |- c",
    "not a -> b; not b; c |- c",
    "not big(3); ?x > 5 -> big(?x) |- big(7)",
    "p(a); not p(?x) -> q(?x); q(?x) -> not r(?x); r(a) |- p(a) and r(a)",
    "p(7); p(?x) -> ?x > 0 |- p(7) and 7 > 0",
    "exists x p(x); not p(a); c |- c",
]

INVALID = [
    "error(j41, 429); error(?j, 429) -> limited(?j) |- limited(j14)",
    "limited(j7); error(?j, 429) -> limited(?j) |- error(j7, 429)",
    "full(a); full(?h) and not planned(?h) -> alert(?h) |- alert(a)",
    "p(a) |- not p(b)",
    "p(a) |- p(a, a)",
    "a or b |- a",
    "a -> b or c; a |- b",
    "a |- a and b",
    "p(a); q(b); p(?x) and q(?x) -> r |- r",
    "p(a, b); p(?x, ?x) -> r |- r",
    "p(a); q(b) |- exists x (p(x) and q(x))",
    "exists x p(x); exists x q(x) |- exists x (p(x) and q(x))",
    "exists x p(x) |- p(a)",
    "p(a) |- p(?x)",
    "r(?x, ?x) |- r(?x, ?y)",
    "p(a); (forall x p(x)) -> q |- q",
    "not p(a); not (exists x p(x)) -> q |- q",
    "bird(?x) -> animal(?x) |- animal(?x) -> bird(?x)",
    "p(?x) and ?x != a -> q(?x) |- p(?x) -> q(?x)",
    "p(?x) and p(?y) and ?x != ?y -> q |- p(?x) and p(?y) -> q",
    "p(?x) and not ?x = a -> q(?x) |- p(?x) -> q(?x)",
    "p(?x) and ?x <= ?x -> q(?x) |- p(?x) -> q(?x)",
    "p(?x) -> q(?x + 1); q(_) -> r |- p(?x) -> r",
    "a -> b |- (a -> b) and b",
    "a |- 1 / 0 = 1 / 0",
    "a |- 1 / 0 != 1",
    "a |- not 1 / 0 > 1",
    "a |- a < b",
    "a |- not 1 < 1s",
    f"a |- {T} + {T} != 1",
    "a |- 1s * 1s != 1",
    "a |- 1 / 3 = 0.33333333333333333333333333333333",
    "p(1 / ?x) |- p(1 / 0)",
    "n(0); n(?x) -> m(1 / ?x); m(_) -> q |- q",
    "n(0); n(?x) -> n(?x + 1) |- q",
    "?x > 5 -> big(?x) |- big(5)",
]

# Invalid too, but the solver may find no counterexample in time.
HARD = [
    "r(?x, ?x) |- exists y forall x r(x, y)",
    "forall x exists y r(x, y) |- exists z r(z, z)",
    "forall x exists y r(x, y) |- exists y r(y, y)",
]

INCONSISTENT = [
    "p; not p",
    "p(1 + 1); not p(2)",
    "p(a); p(?x) -> q(?x); not q(a)",
    "a = b",
    "2 < 1",
    "1 / 0 > 1",
    "p(-1); p(?x) -> ?x > 0",
    "a xor b; a <-> b",
    "p -> q; not p -> q; not q",
    "p -> not p; not p -> p",
    "a or b; not a; not b",
    "not (a and b); a; b",
    "p(?x); not p(a)",
    "p(?x); not p(?x)",
    "p(a, ?x); not p(?y, b)",
    "exists x p(x); not p(?x)",
    "?x > 5 -> big(?x); not big(7)",
    "n(0); n(?x) -> n(?x + 1); not n(30)",
]


@pytest.mark.parametrize("case", VALID)
def test_what_follows_passes(judge, case):
    assert replace(judge(case), warrant=Warrant()) == Verdict(0, "exact", "1", Grader.EXACT, passed=True)


@pytest.mark.parametrize("case", INVALID)
def test_what_does_not_follow_fails(judge, case):
    found = judge(case)
    assert (found.passed, found.failure) == (False, "R-3")


@pytest.mark.parametrize("verifier", VERIFIERS, ids=lambda verifier: verifier.name)
@pytest.mark.parametrize("case", INVALID + HARD)
def test_neither_verifier_alone_passes_any_of_it(judge, case, verifier, monkeypatch):
    monkeypatch.setattr("ledger.core.checkers.by_solver.LIMITS", Limits(timeout_ms=300))
    found = judge(case, verifiers=[verifier])
    assert found is None or not found.passed


@pytest.mark.parametrize("parents", INCONSISTENT)
def test_inconsistent_parents_pass_nothing(judge, parents):
    found = judge(f"{parents}; c |- c")
    assert (found.passed, found.failure) == (False, "R-10")


@pytest.mark.parametrize(
    "parents",
    [
        "p(?x) xor q(?x); p(?x) <-> q(?x)",
        "?x != ?y -> ?x < ?y",
        "exists x (x != x)",
        "(forall x p(x)) -> q; p(?x); not q",
        "exists y forall x (r(x, y) and not r(y, x))",
    ],
)
def test_consistency_is_never_assumed(judge, parents):
    assert judge(f"{parents}; c |- c").failure == "R-10"


@pytest.mark.parametrize("parents", ["exists x (x > 5)", "forall x exists y (r(x, y) and not r(y, x))"])
def test_a_model_that_is_not_found_is_not_called_impossible(judge, parents):
    assert judge(f"{parents}; c |- c", verifiers=[EXACT]) is None


@pytest.mark.parametrize(
    ("case", "named"),
    [
        ("full(a); full(?h) and not planned(?h) -> alert(?h) |- alert(a)", "no parent states not planned(a)"),
        ("p(a); z(?x) -> r(?x); p(?x) and q(?x, _) -> r(?x) |- r(a)", "no parent states q(a, _)"),
        ("took(a, 3); took(?j, ?n) and ?n > 21 -> slow(?j) |- slow(a)", "3 > 21 is false"),
        ("took(a, 3s); took(?j, ?n) and ?n > 21 -> slow(?j) |- slow(a)", "3s > 21 is undefined"),
        ("n(1); n(?x) -> m(?x / 3) |- m(0.33)", "gives m(1 / 3)"),
        ("p; p -> not q |- q", "they give not q"),
        ("p |- q", "no rule among them concludes it"),
        ("p; not p |- q", "both not p and p"),
    ],
)
def test_a_failure_names_what_to_repair(judge, case, named):
    assert named in judge(case).reason


def test_a_prose_step_stays_pending():
    assert check(StepToCheck(2, "j41 was throttled", None, (PROSE,)), datetime(2026, 1, 1, tzinfo=UTC)) is None


def test_prose_or_an_assumption_may_bridge_what_is_not_shown(verdict):
    assert verdict("q", "p", PROSE) is None
    assert verdict("q", "p", assumptions=("p means q",)) is None


def test_prose_neither_blocks_a_proof_nor_mends_an_inconsistency(verdict):
    assert verdict("q", "p", "p -> q", PROSE, assumptions=("the log is whole",)).passed
    assert verdict("q", "p", "not p", PROSE).failure == "R-10"


@pytest.mark.parametrize(
    "case",
    [
        "n(0); n(?x) -> n(?x + 1) |- n(-1)",
        "n(2); n(?x) -> n(?x * ?x) |- n(3)",
        " and ".join(f"(a{n} or b{n})" for n in range(40)) + " -> c; d |- d",
    ],
)
def test_reaching_a_bound_leaves_the_step_pending(judge, case):
    assert judge(case, verifiers=[EXACT]) is None


def test_a_rule_may_have_a_thousand_premises(verdict):
    facts = [f"p({n})" for n in range(1200)]
    rule = " and ".join(facts) + " -> q"
    assert verdict("q", rule, *facts).passed
    assert "p(1199)" in verdict("q", rule, *facts[:-1]).reason


def test_thousands_of_spare_facts_do_not_hide_a_join(verdict):
    facts = [f"{predicate}({n})" for predicate in "pq" for n in range(1000)]
    assert verdict("r(999, 998)", "p(?x) and q(?y) -> r(?x, ?y)", *facts).passed


def test_formulas_may_nest_to_the_limit(verdict):
    assert verdict("not " * 98 + "p", "p").passed
    assert verdict("q", " -> ".join(["p"] * 98 + ["q"]), "p").passed
