import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from formulas import formulas
from ledger.core.formula import parse, parse_pattern, parse_query, show, to_tree
from ledger.core.formula.syntax import Atom, Not, Quantified, Text, Variable, Wildcard
from ledger.errors import BadInput

ABSENT = "absent(q(_), log, ?a, ?b)"
SUM = "?n = sum(?v, q(?v, _), log, ?a, ?b)"


@pytest.mark.parametrize(
    ("written", "canonical"),
    [
        ("p( )", "p"),
        ("∀x∃y(¬P(x,y)→Q(y))", "forall ?x (exists ?y (not P(?x, ?y) -> Q(?y)))"),
        ("a ↔ b → c ∨ d ∧ ¬e", "a <-> b -> c or d and not e"),
        ("a <-> (b -> (c or (d and (not e))))", "a <-> b -> c or d and not e"),
        ("not ((((a <-> b) -> c) or d) and e)", "not ((((a <-> b) -> c) or d) and e)"),
        ("a -> (b -> c)", "a -> b -> c"),
        ("(a -> b) -> c", "(a -> b) -> c"),
        ("a <-> b <-> c", "(a <-> b) <-> c"),
        ("a ⊕ b ∨ c ⊕ d", "((a xor b) or c) xor d"),
        ("a xor b xor c", "(a xor b) xor c"),
        ("(a and b) and (c and d)", "a and b and c and d"),
        ("a or (b or c)", "a or b or c"),
        ("not (not a)", "not not a"),
        ("not ?a = 1", "not (?a = 1)"),
        ("not (forall x p(x))", "not forall ?x (p(?x))"),
        ("forall x p(x) and q(x)", "forall ?x (p(?x)) and q(x)"),
        ("?a≠1 ∧ ?a≤2 ∧ ?a≥3 ∧ ?a<-4", "?a != 1 and ?a <= 2 and ?a >= 3 and ?a < -4"),
        ("?a =\u0338b", "?a != b"),
        ("p(?a -5, ?a - -5, ?a*-5)", "p(?a - 5, ?a - -5, ?a * -5)"),
        ("p((1 - 2) - 3, 1 - (2 - 3), 1 + (2 + 3))", "p(1 - 2 - 3, 1 - (2 - 3), 1 + (2 + 3))"),
        ("p(1 + (2 * 3), (1 + 2) * 3, 1 / (2 * 3))", "p(1 + 2 * 3, (1 + 2) * 3, 1 / (2 * 3))"),
        ("sum(a) and\n\tmin and ?x = max", "sum(a) and min and ?x = max"),
        ("notable(android, ?not, ?1)", "notable(android, ?not, ?1)"),
        ("at_least(5.0, p(_)) -> q", "at_least(5, p(_)) -> q"),
    ],
)
def test_a_formula_has_one_spelling(written, canonical):
    assert show(parse(written)) == canonical
    assert parse(written) == parse(canonical)


def test_a_bare_name_is_a_variable_only_under_a_bare_quantifier():
    x, text = Variable("x"), Text("x")
    assert parse("forall x (x(x, ?x, 'x'))") == Quantified("forall", "x", Atom("x", (x, x, text)))
    assert parse("forall ?x (x(x, ?x, 'x'))") == Quantified("forall", "x", Atom("x", (text, x, text)))


@pytest.mark.parametrize(
    "text",
    [
        "p(_) and (not q(_) or r(_, ?x + 1)) -> s",
        "forall ?x (forall ?y (p(_) -> q(_) -> r))",
        "at_least(1, not p(?x, _, 1)) -> q",
        f"{ABSENT} -> r",
        f"forall ?a ({SUM} -> r(?n))",
        f"p(?a, ?b) and {ABSENT} and {SUM} and ?n > 5 -> r",
        "absent(not q, ?source, ?a - 1h, ?a + 1h) -> r",
    ],
)
def test_a_rule_may_use_wildcards_counts_and_windows_in_its_premises(text):
    assert show(parse(text)) == text


@pytest.mark.parametrize(
    "text",
    [
        "p(_)",
        "p -> q(_)",
        "p(_ + 1) -> q",
        "_ = 1 -> q",
        "not not p(_) -> q",
        "not (p(_) and q) -> r",
        "p(_) xor q -> r",
        "exists x (p(_)) -> q",
        "(p(_) -> q) -> r",
        "p -> forall x (q(_) -> r)",
        "exists x (p(_) -> q)",
        "(p(_) -> q) and r",
        "p(_) <-> q",
        "absent(p, log, _, ?b) -> q",
    ],
)
def test_a_wildcard_stands_only_among_premises(text):
    with pytest.raises(BadInput, match=f"column {text.index('_') + 1}: '_' may only be"):
        parse(text)


@pytest.mark.parametrize("special", [ABSENT, SUM, "at_least(2, q(_))"])
@pytest.mark.parametrize(
    "place", ["{}", "p -> {}", "p or {} -> r", "not {} -> r", "p -> {} -> r", "exists x ({} -> r)"]
)
def test_counts_and_windows_stand_only_on_the_left_of_a_rule(special, place):
    with pytest.raises(BadInput, match="may only be"):
        parse(place.format(special))


@pytest.mark.parametrize(
    ("text", "column", "cause"),
    [
        ("", 1, "expected a formula or a term, found the end"),
        ("p(a", 4, "expected an operator, ',' or ')', found the end"),
        ("p(a) q", 6, "expected an operator or the end, found 'q'"),
        ("(a, b)", 3, "expected an operator or ')', found ','"),
        ("a == b", 4, "expected a term, found '='"),
        ("a & b", 3, "unknown character '&'"),
        ("p(ab€)", 5, "unknown character '€'"),
        ("p(\ud800)", 3, r"unknown character '\ud800'"),
        ("p(10.0.0.1)", 7, "put that text in quotes"),
        ("p('a)", 3, "never closed"),
        ("p(? x)", 3, "expected a variable's name"),
        ("p(and)", 3, "needs quotes"),
        ("p(absent)", 9, "need quotes"),
        ("p(1.5e3)", 3, "no exponent"),
        ("p(1e-3)", 3, "no exponent"),
        ("p(-?x)", 4, "expected a number or a duration"),
        ("p(2026-03-01T02:03:00-10m)", 3, "expected an ISO 8601 time"),
        ("p(2026-03-01T02:03:00UTC)", 3, "expected an ISO 8601 time"),
        ("1 < 2 < 3", 7, "comparisons do not chain"),
        ("forall _ (p)", 8, "expected a variable"),
        ("p and 10m", 7, "expected a formula, found '10m'"),
        ("'p'", 1, "expected a formula"),
        ("p(max(a, b))", 3, "expected a term (max cannot name a function), found 'max(...)'"),
        ("p(a or b)", 5, "expected a term"),
        ("at_least(2, p) and q -> r", 1, "whole left side"),
        ("at_least(0, p) -> q", 10, "whole count"),
        ("at_least(1.5, p) -> q", 10, "whole count"),
        ("at_least(?n, p) -> q", 10, "whole count"),
        ("at_least(2, p(?x + 1)) -> q", 18, "in a pattern"),
        ("at_least(2, p and q) -> r", 15, "expected a pattern"),
        ("absent(p, log) -> q", 1, "the 4 arguments of absent(pattern, source, from, to), found 2"),
        ("absent(p, 5, ?a, ?b) -> q", 11, "expected a source"),
        ("5 = sum(?v, p(?v), log, ?a, ?b) -> q", 1, "expected a variable"),
        ("?n = min(?v, p(_), log, ?a, ?b) -> q", 10, "must occur in its pattern"),
        ("?n = max(?v, p(?v, ?n), log, ?a, ?b) -> q", 1, "must not occur in its pattern"),
        ("?n < sum(?v, p(?v), log, ?a, ?b) -> q", 6, "expected a term"),
        (f"p({'9' * 101})", 3, "at most 100 digits"),
        (f"p(0.{'0' * 99}1)", 3, "at most 100 digits"),
        (f"p({'9' * 99}d)", 3, "at most 100 digits"),
        ("é" * 129, 1, "at most 256 bytes"),
        (f"p(?{'x' * 257})", 3, "at most 256 bytes"),
        (f"forall {'x' * 257} (p)", 8, "at most 256 bytes"),
    ],
    ids=lambda part: ascii(part)[:30],
)
def test_an_error_gives_the_column_and_the_cause(text, column, cause):
    with pytest.raises(BadInput, match=f"column {column}: ") as error:
        parse(text)
    assert cause in str(error.value)


def depth(tree):
    return 1 + max(map(depth, tree)) if isinstance(tree, list) else 0


@pytest.mark.parametrize(
    "nest",
    [
        lambda levels: "not " * (levels - 2) + "p(a)",
        lambda levels: "∀x" * (levels - 1) + " p",
        lambda levels: "p->" * (levels - 1) + "p",
        lambda levels: "p xor " * (levels - 1) + "p",
        lambda levels: f"p(1{'+1' * (levels - 2)})",
        lambda levels: "p and (q and " + "not " * (levels - 2) + "r)",
        lambda levels: f"?n = sum(?v, p(?v), log, 1, 1{'+1' * (levels - 3)}) -> q",
    ],
)
def test_a_tree_may_be_100_deep_and_no_deeper(nest):
    deepest = parse(nest(100))
    assert depth(to_tree(deepest)) == 100
    assert parse(show(deepest)) == deepest
    for levels in (101, 2500):
        with pytest.raises(BadInput, match="at most 100 levels"):
            parse(nest(levels))


def test_parentheses_may_be_100_deep_and_no_deeper():
    assert parse("(" * 100 + "p" + ")" * 100) == Atom("p")
    with pytest.raises(BadInput, match=r"column 101: .*at most 100 levels"):
        parse("(" * 8000 + "p" + ")" * 8000)


def test_a_long_conjunction_is_not_deep():
    assert len(parse(" and ".join(["p"] * 2000)).operands) == 2000


def test_a_claim_is_at_most_16_kib_as_written_and_as_printed():
    assert parse(f"p({'a' * 16_381})") == Atom("p", (Text("a" * 16_381),))
    for text in (f"p({'a' * 16_382})", f"p({'é' * 8200})", "p('" + "\n" * 3000 + "')"):
        with pytest.raises(BadInput, match="16 KiB"):
            parse(text)


def test_a_pattern_is_one_literal():
    assert parse_pattern("not p(a, ?x, _)") == Not(Atom("p", (Text("a"), Variable("x"), Wildcard())))
    for text in ("p and q", "not not p", "p(1 + 1)", "?x = 1", "_", ABSENT):
        with pytest.raises(BadInput, match="pattern"):
            parse_pattern(text)


def test_a_query_may_hold_a_wildcard_in_any_atom():
    text = "not (p(_) xor exists ?x (q(?x, _))) -> r(_)"
    assert show(parse_query(text)) == text


@pytest.mark.parametrize("text", ["_ = 1", "p(_ + 1)", f"{ABSENT} -> r", f"{SUM} -> r", "at_least(2, p) -> r"])
def test_a_query_holds_no_count_window_or_stray_wildcard(text):
    with pytest.raises(BadInput, match="may only be"):
        parse_query(text)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(formulas())
def test_canonical_text_parses_back(formula):
    assert parse(show(formula)) == formula


PIECES = [
    *"()(),_-+*=<'\"\\?.¬∧∨→∀\u0301\x00",
    *["p", "x", "?x", "1", "5m", "sum(", "p(", "absent(", "at_least(", "2026-03-01", "T02:03Z"],
    " ",
]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_is_a_formula_or_bad_input(text):
    try:
        formula = parse(text)
    except BadInput:
        return
    assert parse(show(formula)) == formula


def test_threads_parse_independently():
    texts = [" and ".join(f"p({number}, {each})" for each in range(40)) for number in range(40)]
    with ThreadPoolExecutor(8) as pool:
        assert [show(formula) for formula in pool.map(parse, texts)] == texts


def test_lark_is_imported_only_for_a_formula_that_needs_it():
    code = (
        "import sys, ledger.core.formula as f\nfor text in 'p', 'p or q': f.parse(text); print('lark' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["False", "True"]
