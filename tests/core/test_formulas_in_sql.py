"""PostgreSQL validates, prints and keys formulas by itself. It must agree with the Python parser and printer."""

import psycopg
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from psycopg.types.json import Jsonb

from formulas import formulas, formulas_over_sets
from ledger.core.formula import is_fact, parse, show, to_tree
from ledger.core.formula.sets import cases_in
from records import derive, fact, prose

P = ["atom", "p"]
TIME = ["time", "2026-03-01T00:00:00Z"]
ABSENT = ["absent", P, ["text", "log"], TIME, TIME]
ONE, X, F = ["number", "1"], ["var", "x"], ["apply", "f"]
WIDE = ["range", ONE, ["number", "400"]]


@pytest.fixture
def canonical(owner):
    owner.execute("SET search_path = ledger_private")
    return lambda tree: owner.execute(
        "SELECT t, show_tree(t) FROM canonical_formula(%s, 'formula') t", [Jsonb(tree)]
    ).fetchone()


@settings(max_examples=300)
@given(formula=formulas())
def test_a_canonical_tree_is_kept_and_printed_as_python_prints_it(canonical, formula):
    assert canonical(to_tree(formula)) == (to_tree(formula), show(formula))


@settings(max_examples=200)
@given(formula=formulas_over_sets())
def test_functions_and_sets_are_kept_and_printed_as_python_prints_them(canonical, owner, formula):
    assert canonical(to_tree(formula)) == (to_tree(formula), show(formula))
    measured = owner.execute("SELECT is_fact(%(t)s), cases_in(%(t)s)", {"t": Jsonb(to_tree(formula))}).fetchone()
    assert measured == (is_fact(formula), cases_in(formula))


def test_values_are_made_canonical(canonical):
    args = [
        ["number", "-0.0"],
        ["number", "01.50"],
        ["time", "2026-03-01 03:00+01:00"],
        ["duration", "5400.0"],
        ["text", "e\u0301"],
    ]
    tree = ["and", ["and", [*P, *args], P], P]
    assert canonical(tree)[1] == "p(0, 1.5, 2026-03-01T02:00:00Z, 90m, 'é') and p and p"


def nested(levels):
    return P if levels == 1 else ["not", nested(levels - 1)]


@pytest.mark.parametrize(
    "tree",
    [
        [],
        {},
        [1],
        ["atom"],
        ["atom", "p) or q("],
        ["atom", "p∧q"],
        ["atom", "not"],
        ["atom", "10m"],
        ["atom", 1],
        [*P, ["any"]],
        [*P, P],
        [*P, ["number", 1]],
        [*P, ["number", "1e5"]],
        [*P, ["number", "NaN"]],
        [*P, ["number", "9" * 101]],
        [*P, ["time", "2026-03-01T02:03:00"]],
        [*P, ["time", "now"]],
        [*P, ["time", "0001-01-01T00:00:00+01:00"]],
        [*P, ["var", "a b"]],
        [*P, ["text", "a", "b"]],
        [*P, ["-", ["text", "J"], ["number", "41"]]],
        ["text", "p"],
        ["and", P],
        ["not", P, P],
        ["forall", ["var", "x"], P],
        ["->", P, [*P, ["any"]]],
        ABSENT,
        ["->", ["or", P, ABSENT], P],
        ["->", ["not", ABSENT], P],
        ["->", ["and", P, ["at_least", ["number", "2"], P]], P],
        ["->", ["at_least", ["number", "0"], P], P],
        ["->", ["at_least", ["number", "2"], ["and", P, P]], P],
        ["->", ["sum", ["var", "t"], ["var", "n"], *ABSENT[1:]], P],
        nested(101),
        F,
        [*P, ["apply"]],
        [*P, ["apply", "max", ONE]],
        [*P, ["apply", "not"]],
        [*P, ["apply", "f) or g("]],
        ["->", [*P, [*F, ["any"]]], P],
        ["->", ["at_least", ONE, [*P, F]], P],
        ["->", [*ABSENT[:4], ["+", TIME, F]], P],
        ["atom", "all_different", F],
        ["atom", "exactly", ONE, ["+", ONE, F]],
        ["atom", "all_different", X, ONE],
        ["atom", "at_most", ONE, X],
        ["all_different"],
        ["in", X],
        ["in", X, ONE],
        ["in", X, ["set"]],
        ["in", X, ["set", X]],
        ["in", X, ["set", ONE, ["number", "1.0"]]],
        ["in", X, ["range", ONE]],
        ["in", X, ["range", ONE, ["text", "2"]]],
        ["in", X, ["range", ONE, ["number", "2.5"]]],
        ["in", X, ["range", ONE, ["number", "0"]]],
        ["in", X, ["range", ONE, ["number", "1000002"]]],
        [*P, ["count", "x", WIDE, ONE]],
        [*P, ["total", "x", WIDE, P]],
        ["forall", "x", ["->", ["in", X, WIDE], [*P, ["count", "y", WIDE, P]]]],
    ],
    ids=lambda tree: str(tree)[:60],
)
def test_a_malformed_tree_is_refused(canonical, owner, tree):
    with pytest.raises(psycopg.errors.InvalidParameterValue, match=r"^formula: "):
        canonical(tree)
    assert shown_flat(owner, tree) is None


def shown_flat(owner, tree):
    return owner.execute("SELECT show_flat(%s)", [Jsonb(tree)]).fetchone()[0]


WORDS = ["a", "a b", "it's", "not", "e\u0301", "\n", "", "0", "-0", "01", "1.0", "12", "9" * 200, 1, None]
WORDS += [f"2026-{rest}" for rest in ("03-01T00:00:00Z", "02-30T00:00:00Z", "03-01T00:00:00.0Z", "03-01T00:00:00Z\n")]
TERMS = st.lists(st.sampled_from(WORDS), max_size=2).flatmap(
    lambda words: st.sampled_from(["text", "number", "time", "duration", "var"]).map(lambda tag: [tag, *words])
)
NAMES = st.sampled_from(["p", "P_1", "and", "_", "5m", "exactly", "p\n", "a b", 1])
FLAT = st.builds(lambda name, terms: ["atom", name, *terms], NAMES, st.lists(TERMS, max_size=2))


@settings(max_examples=1500)
@given(tree=FLAT | st.lists(FLAT, max_size=2).map(lambda parts: ["and", [*P, ONE], *parts]))
def test_a_tree_that_is_printed_without_a_walk_is_canonical_and_prints_the_same(canonical, owner, tree):
    assert shown_flat(owner, ["and", [*P, ONE], [*P, TIME]]) == "p(1) and p(2026-03-01T00:00:00Z)"
    if (shown := shown_flat(owner, tree)) is not None:
        assert canonical(tree) == (tree, shown)


def test_a_formula_may_nest_to_the_limit(canonical):
    assert to_tree(parse(canonical(nested(100))[1])) == nested(100)


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("p(db1, 1.0, 60s)", 'p("db1", 1, 1m)', True),
        ("p(2026-03-01T04:00:00+02:00)", "p(2026-03-01T02:00:00Z)", True),
        ("p(?a, ?b) -> q(?b)", "p(?y, ?x) -> q(?x)", True),
        ("forall x (p(x)) and forall y (q(y))", "∀z (p(z)) ∧ ∀z (q(z))", True),
        ("p(1)", "p('1')", False),
        ("p(a)", "p(A)", False),
        ("p(?a, ?b) -> q(?b)", "p(?a, ?b) -> q(?a)", False),
        ("p(?a, '?b')", "p(?a, '?c')", False),
        ("forall x (exists y (r(x, y)))", "forall x (exists y (r(y, x)))", False),
        ("forall x (exists x (r(x)))", "forall x (exists y (r(x)))", False),
        ("count(x in 1..3: p(x, ?z)) = 1", "exactly(1, y in 1..3: p(y, ?x))", True),
        ("forall x in {a, b} (f(x) = 1)", "forall y (y in {a, b} -> f(y) = 1.0)", True),
        ("all_different(x in {a, b}: f(x))", "all_different(f(a), f(b))", True),
        ("sum(x in 1..2, y in 1..2: f(x, y)) = 1", "sum(x in 1..2, y in 1..2: f(y, x)) = 1", False),
        ("count(x in 1..3: p(x)) = 1", "count(x in 1..3: p(?y)) = 1", False),
        ("count(x in 1..3: p(x)) = 1", "sum(x in 1..3: p(x)) = 1", False),
        ("p(c)", "p(c())", False),
        ("p('a, b')", "p(a, b)", False),
    ],
)
def test_claims_are_the_same_once_literals_and_variable_names_are_normalised(ledger, one, other, same):
    derive(ledger, fact("A", one), fact("B", other))
    assert len(ledger.beliefs()) == (1 if same else 2)


def test_prose_is_the_same_claim_after_nfc_and_white_space_folding_only(ledger):
    texts = ["café  is\nopen", " cafe\u0301 is\u00a0open ", "Café is open"]
    derive(ledger, *(prose(f"E{n}", text) for n, text in enumerate(texts)))
    assert [belief.independent_confirmations for belief in ledger.beliefs()] == [2, 1]


def test_prose_that_reads_like_a_formula_is_another_claim(ledger):
    derive(ledger, fact("A", "down(db1)"), prose("B", "down(db1)"))
    assert [belief.formula for belief in ledger.beliefs()] == ["down(db1)", None]
