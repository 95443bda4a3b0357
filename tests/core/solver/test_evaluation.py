import random
from fractions import Fraction
from itertools import product

import pytest

from ledger.core.checkers import values as checkers_values
from ledger.core.formula import Names, parse, parse_term
from ledger.core.solver import evaluation
from ledger.core.solver.evaluation import evaluate, evaluate_term
from ledger.core.solver.model import Model, Unnamed, element_of, show_element
from problems import FINITE, FIRST_ORDER, PARTIAL, FirstOrder, Said, draw

OTHER = Unnamed(0)


def closed(*facts, also=(), **values):
    """A model in which these facts hold, and nothing else of their predicates or of those in `also`."""
    atoms = [parse(fact) for fact in facts]
    return Model(
        {(atom.predicate, tuple(map(element_of, atom.args))): True for atom in atoms},
        {(name, ()): element_of(parse_term(value)) for name, value in values.items()},
        default_atoms=dict.fromkeys([*((atom.predicate, len(atom.args)) for atom in atoms), *also], False),
    )


def truth(text, model=None):
    return evaluate(parse(text, Names()), model or Model())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0.1 + 0.2 = 0.3", True),
        ("1 / 3 * 3 = 1", True),
        ("1s / 3 * 3 = 1s", True),
        ("1s / 3 = 2s / 6", True),
        ("2026-03-01T03:00:00+01:00 + 1h = 2026-03-01T03:00:00Z", True),
        ("9999-12-31T00:00:00Z + 2d > 9999-12-31T00:00:00Z", True),
        ("1 = '1'", False),
        ("60 != 1m", True),
        ("1 / 0 = 1 / 0", False),
        ("not (1 / 0 = 1) and not (1 / 0 != 1)", True),
        ("1 < 1m or 1 >= 1m", False),
        ("1 / 0 > 1 -> 1 = 2", True),
        ("p(1 / 0)", False),
        ("3 / 2 in 1..2", False),
        ("4 / 2 in 1..999999", True),
        ("all_different(1, 2 / 2)", False),
        ("sum(?d in {1m, 30s}: ?d) = 90s", True),
        ("sum(?d in {1m, 30}: ?d) != 0", False),
        ("p", None),
        ("p or 1 < 2", True),
        ("p and 2 < 1", False),
        ("f(a) = 1", None),
        ("count(?x in {a, b}: p(?x)) = 0", None),
        ("at_least(2, p(_)) -> 1 = 2", None),
    ],
)
def test_what_holds_in_a_model_that_says_nothing(text, expected):
    assert truth(text) is expected


def test_arithmetic_and_order_agree_with_the_exact_checker():
    written = ["0", "3", "-0.5", "0s", "90s", "0.0000001s", "2026-03-01T02:03:00.5Z", "1969-01-01T00:00:00Z", "db1"]
    for left, sign, right in product(written, "+-*/", written):
        sides = [checkers_values.value_of(parse_term(side)) for side in (left, right)]
        result = checkers_values.evaluate(checkers_values.Calculation(sign, *sides), {})
        for relation in ("=", "!=", "<", ">="):
            text, model = f"x() {sign} y() {relation} x()", closed(x=left, y=right)
            assert truth(text, model) is checkers_values.compare(relation, result, sides[0]), (text, model)


@pytest.mark.parametrize(
    "text",
    [
        "forall x (x > 5 -> p(x))",
        "forall x (x > 5 and x < 6 -> p(x))",
        "forall x (x * x = 1369 -> p(x))",
        "forall x (x = 30 + 7 -> p(x))",
        "forall x (x - 1 != 36)",
        "forall x (x in 1..7 -> p(x))",
        "forall x (x = a or x = 1 or x = 6)",
        "forall x (forall y (x = y or p(x) or p(y)))",
        "exists x (forall y (y = x or y = 1 or y = 6 or y = a))",
        "p(?x) -> p(?x + 1)",
        "?t > 2026-03-01T00:00:00Z -> p(?t)",
    ],
)
def test_a_finite_universe_hides_no_counterexample(text):
    one, six = Fraction(1), Fraction(6)
    atoms = {("p", (thing,)): thing in (one, six) for thing in ("a", one, six)}
    assert truth(text, Model(atoms, universe=("a", one, six))) is not True


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("took(?j, ?n) and ?n > 21 -> slow(?j)", True),
        ("took(?j, ?n) and ?n > 2 -> slow(?j)", False),
        ("?m = ?n * 2 and took(?j, ?n) and slow(?j) -> twice(?m + 1)", True),
        ("took(?j, _) and not slow(?j) -> ?j = j1", True),
        ("not slow(_) -> twice(0)", False),
        ("slow(?j) <-> exists n (took(?j, n) and n > 21)", True),
        ("exists j (exists n (took(j, n) and n > 30))", False),
        ("slow(?j) or idle(?j) -> ?j != j1", True),
        ("took(?j, ?n) and twice(?n * 2 + 1) -> slow(?j)", True),
        ("exists x (x > 30 and x < 31)", True),
        ("forall x (exists y (y != x and not slow(y)))", True),
        ("forall x (x > 5 -> x > 3)", None),
        ("took(?j, ?n) -> unheard_of(?j)", None),
    ],
)
def test_rules_over_finitely_many_facts(text, expected):
    assert truth(text, closed("took(j1, 3)", "took(j2, 30)", "slow(j2)", "twice(61)", also=[("idle", 1)])) is expected


def test_a_join_costs_what_its_facts_do(monkeypatch):
    monkeypatch.setattr(evaluation, "OPERATIONS", 30_000)
    model = closed(*(f"edge({n}, {n + 1})" for n in range(200)))
    assert truth("edge(?a, ?b) and edge(?b, ?c) and edge(?c, ?d) -> ?d - ?a = 3", model) is True


def test_work_is_bounded(monkeypatch):
    monkeypatch.setattr(evaluation, "OPERATIONS", 1000)
    assert truth("forall x in 1..20 (x > 0)") is True
    assert truth("forall x in 1..20, y in 1..20, z in 1..20 (x + y + z > 0)") is None
    assert truth("sum(x in 1..2000: x) > 0") is None
    assert truth(" * ".join(["9" * 99] * 7) + " > 0") is None


def test_things_outside_the_universe_are_like_its_first():
    model = Model(
        {("p", (OTHER,)): True, ("p", ("a",)): False, ("p", ("b",)): False}, {("f", (OTHER,)): "a"}, (OTHER, "a")
    )
    assert truth("p(z) and p(7) and not p(b) and f(z) = a", model) is True
    assert truth("not p(?x) -> ?x in {a, b}", model) is True
    assert truth("not p(?x) -> ?x = a", model) is False
    assert truth("exists x (exists y (p(x) and p(y) and x != y))", model) is True


@pytest.mark.parametrize(
    "text", ["1/3", "-0.125", "100", "0", "'J-41'", "90s", "2026-03-01T02:03:00Z", "0." + "7" * 60]
)
def test_an_element_is_shown_as_it_is_written(text):
    assert show_element(evaluate_term(parse_term(text), Model())) == text


@pytest.mark.parametrize("text", ["1 / 0", "f(a)", "1s / 3", "?x"])
def test_a_term_may_have_no_element(text):
    assert evaluate_term(parse_term(text), Model()) is None


def tables(world):
    atoms, values = {}, {}
    for cell, value in world.items():
        name, arg = cell.rstrip(")").split("(")
        if isinstance(value, bool):
            atoms[name, (arg,)] = value
        else:
            values[name, (arg,)] = Fraction(value) if isinstance(value, int) else value
    return atoms, values


@pytest.mark.parametrize("family", [*FINITE, PARTIAL], ids=repr)
def test_random_formulas_mean_what_python_says_and_a_missing_entry_never_misleads(family):
    rng = random.Random(1)
    for said in (said for seed in range(40) for said in draw(family, seed).formulas):
        formula = parse(said.text, Names())
        for world in rng.sample(family.worlds, 3):
            assert evaluate(formula, Model(*tables(world))) is said.means(world), (said, world)
            partial = dict(rng.sample(list(world.items()), len(world) - 1))
            assert evaluate(formula, Model(*tables(partial))) in (said.means(world), None), (said, partial)


def test_first_order_formulas_are_always_decided():
    rng = random.Random(2)
    for said in (said for seed in range(60) for said in draw(FIRST_ORDER, seed).formulas):
        formula = parse(said.text, Names())
        for world in rng.sample(FIRST_ORDER.worlds, 5):
            things = {thing: thing if thing == "a" else Unnamed(thing) for thing in world["things"]}
            atoms = {(name, (things[thing],)): world[f"{name}({thing})"] for name in "pq" for thing in things}
            # The first thing of a kind that has two stands for all the others.
            endless = Unnamed(sum(world["sizes"][: world["sizes"].index(2)]))
            model = Model(atoms, universe=tuple(dict.fromkeys((endless, *things.values()))))
            assert evaluate(formula, model) is said.means(world), (said, world)


class Relational(FirstOrder):
    def leaf(self, rng, bound, depth):
        one, other = (self.name(rng, bound, ["a", "b"]) for _ in range(2))
        if rng.random() < 0.2:
            return Said(f"{one.text} = {other.text}", lambda world: one.means(world) == other.means(world))
        return Said(f"r({one.text}, {other.text})", lambda world: world["r"](one.means(world), other.means(world)))


def test_a_relation_is_read_from_its_own_entry_then_the_first_element_then_its_default():
    rng = random.Random(3)
    for _ in range(600):
        universe, default = tuple(rng.sample([OTHER, "a", "b"], rng.randint(0, 3))), rng.random() < 0.5
        rows = {row: rng.random() < 0.5 for row in product([OTHER, "a", "b"], repeat=2) if rng.random() < 0.5}

        def related(*row, universe=universe, rows=rows, default=default):
            like = tuple(thing if thing in universe or not universe else universe[0] for thing in row)
            return rows.get(row, rows.get(like, default))

        model = Model({("r", row): held for row, held in rows.items()}, {}, universe, {("r", 2): default})
        said = Relational().formula(rng)
        world = {"things": [OTHER, "a", "b", "stranger", "another"], "r": related}
        assert truth(said.text, model) is said.means(world), (said, model)
