"""The gate with no database."""

import tomllib
from types import SimpleNamespace

import pytest

from harness import ROOT
from ledger import BadInput, Contract, Script
from ledger.core import solver
from ledger.core.solver import Answer, Result
from ledger.logic import solve as logic_solve
from ledger.logic.search import Search

XY = {"x": "1..3", "y": "1..3"}


def rules(*formulas):
    """A rule is its formula, or its fields."""
    given = [{"formula": each} if isinstance(each, str) else each for each in formulas]
    return [{"id": f"c{n}", "source_span": f"Rule {n}.", **fields} for n, fields in enumerate(given, 1)]


def solve(*formulas, **fields):
    return logic_solve.solve(Contract(constraints=rules(*formulas), **fields)).solution


def example(name, **changed):
    document = tomllib.loads((ROOT / "examples" / f"{name}.toml").read_text())
    return logic_solve.solve(Contract.of(document | changed)).solution


@pytest.mark.parametrize(
    ("formulas", "query", "status", "core"),
    [
        (["a -> b", "c", "not b"], "not a", "ENTAILED", ("c1", "c3")),
        (["a -> b", "c", "not b"], "a", "CONTRADICTED", ("c1", "c3")),
        (["a -> b"], "b", "UNDERDETERMINED", ()),
        (["a", "b", "not a"], "b", "UNSAT", ("c1", "c3")),
        (["p(k)"], "p(?x)", "UNDERDETERMINED", ()),
        (["not p(k)"], "p(?x)", "CONTRADICTED", ("c1",)),
        ([{"formula": "a", "weight": 9}], "a", "UNDERDETERMINED", ()),
    ],
)
def test_a_query_is_judged_over_every_solution(formulas, query, status, core):
    solution = solve(*formulas, query=query)
    assert (solution.status, solution.core) == (status, core)


def test_an_open_query_comes_with_a_solution_for_each_side():
    solution = solve("a or b", query="a")
    assert (solution.witness["a"], solution.counterexample) == (True, {"a": False, "b": True})


def test_a_core_is_shown_in_the_words_of_the_source():
    solution = solve("x < y", "x != 2", "y < x", variables=XY)
    assert (solution.spans, solution.core_is_minimal) == ({"c1": "Rule 1.", "c3": "Rule 3."}, True)
    assert solution.text.splitlines()[-2:] == ["  c1: Rule 1.", "  c3: Rule 3."]


def test_a_second_solution_is_shown_where_the_first_is_not_unique():
    only, some = solve("x + 2 = y", variables=XY), solve("x + 1 = y", variables=XY)
    assert (only.witness, only.unique, only.replayed) == ({"x": 1, "y": 3}, True, True)
    assert (some.unique, {some.witness["x"], some.counterexample["x"]}) == (False, {1, 2})


def test_what_no_rule_mentions_is_still_part_of_a_solution():
    assert solve("a", variables={"a": "bool", "b": "bool"}).unique is False
    assert solve("a and (a or b)").unique is False
    assert solve("p(k)", "exists x (not p(x))").unique is not True


def test_objectives_are_met_in_their_order():
    first, second = {"maximize": "x"}, {"maximize": "y"}
    assert solve("x != y", variables=XY, objectives=[first, second]).witness == {"x": 3, "y": 2}
    solution = solve("x != y", variables=XY, objectives=[second, first])
    assert (solution.status, solution.witness, solution.unique) == ("OPTIMUM_FOUND", {"x": 2, "y": 3}, True)


def test_preferences_come_last_unless_they_are_given_a_place():
    wish, most = {"formula": "x = 1", "weight": 0.5}, {"maximize": "x"}
    last = solve(wish, variables=XY, objectives=[most])
    assert ([score.value for score in last.objectives], last.unmet_preferences[0].id) == ([3, "0.5"], "c1")
    assert solve(wish, variables=XY, objectives=[{"minimize": "preferences"}, most]).witness["x"] == 1


def test_a_duration_can_be_an_objective_and_a_name_cannot():
    longest = solve(variables={"wait": "{10m, 1h}"}, objectives=[{"maximize": "wait"}])
    assert (longest.status, longest.objectives[0].value, longest.unique) == ("OPTIMUM_FOUND", "1h", True)
    assert solve(variables={"who": ["a", "b"]}, objectives=[{"maximize": "who"}]).status == "FORMALIZATION_FAILED"


def test_an_objective_with_no_bound_has_no_optimum():
    solution = solve("cost() > 0", objectives=[{"maximize": "cost()"}])
    assert solution.status == "SAT"
    assert "not proved to be the best" in solution.text


def test_a_witness_can_be_proposed_again():
    variables = {"who": ["Ann Lee", "J-41", "'7'"], "wait": "{10m, 1h}", "share": [0.25, 0.5], "on": "bool"}
    found = solve("who = '7' and wait > 10m and share < 0.5 and not on", variables=variables)
    assert found.witness == {"who": "'7'", "wait": "1h", "share": "0.25", "on": False}
    again = solve("who = '7' and wait > 10m and share < 0.5 and not on", variables=variables, proposed=found.witness)
    assert again.text.startswith("SAT: the proposal meets every rule.")


def test_a_proposal_is_told_all_that_it_breaks_and_where():
    proposed = {"shift(bob, 2)": "late", "shift(bob, 3)": "early", "shift(dev, 1)": "night"}
    solution = example("rota", proposed=proposed)
    assert solution.status == "UNSAT"
    assert {breach.id: breach.cases for breach in solution.breaks} == {
        "variables.shift": ("x1 = dev, x2 = 1",),
        "rest": ("p = bob, d = 2",),
        "bob-earlies": ("d = 2",),
    }


def test_a_partial_proposal_is_completed_or_shown_to_lead_nowhere():
    assert solve("x < y", variables=XY, proposed={"x": 2}).witness == {"x": 2, "y": 3}
    stuck = solve("x < y", "y != 3", variables=XY, proposed={"x": 2})
    assert (stuck.status, stuck.breaks, stuck.core) == ("UNSAT", (), ("c1", "c2"))


def test_a_proposal_that_can_be_bettered_is_not_called_optimal():
    assert solve("x < y", variables=XY, objectives=[{"minimize": "x"}], proposed={"x": 2}).status == "SAT"


@pytest.mark.parametrize(
    ("reading", "fields", "changes"),
    [
        ("x <= y", {"query": "x < 3"}, True),
        ("x + 1 = y", {"query": "x < 3"}, False),
        ("x <= y", {}, False),
        ("x > y", {}, True),
        ({"weight": 1}, {}, False),
        ("x <= y", {"objectives": [{"maximize": "x"}]}, True),
    ],
)
def test_it_says_whether_another_reading_changes_the_answer(reading, fields, changes):
    assert solve({"formula": "x < y", "readings": [reading]}, variables=XY, **fields).answer_changes is changes


def test_readings_that_are_each_harmless_are_tried_together():
    solution = solve(*[{"formula": "a", "readings": ["a or b"]}] * 2, query="a")
    assert [other.readings for other in solution.alternatives if other.changes_answer] == [{"c1": 1, "c2": 1}]


@pytest.mark.parametrize(
    ("formula", "code", "column"),
    [
        ("shift(ann, 1) = = off", "parse", 17),
        ("shift(anne, 1) = off", "undeclared", 7),
        ("shift(ann, 1) = off or shfit(ann, 2) = off", "undeclared", 24),
        ("shift(ann, 1) in {off, of}", "undeclared", 24),
        ("shift(ann) = off", "type", 1),
        ("shift(ann, 8) = off", "type", 1),
        ("shift(ann, 1) = bob", "type", 17),
        ("forall p in Staff, d in Days (shift(d, p) = off)", "type", 31),
        ("1 < 2 and shift(ann, 1) + 1 = 2", "type", 11),
        ("at_least(2, p(_)) -> q", "unsupported", 1),
    ],
)
def test_a_formula_with_an_error_is_named_and_nothing_is_solved(formula, code, column):
    solution = example("rota", constraints=rules("shift(bob, 1) = off", formula))
    first = solution.diagnostics[0]
    assert (solution.status, solution.witness) == ("FORMALIZATION_FAILED", None)
    assert (first.severity, first.code, first.where, first.column) == ("error", code, "c2", column)


def test_a_rule_that_is_met_only_off_the_edge_of_a_variable_is_flagged():
    solution = solve("forall d in 1..2 (f(d + 1) > f(d))", variables={"f(1..2)": "1..2"})
    assert [(found.code, found.where) for found in solution.diagnostics] == [("outside_domain", "c1")]


@pytest.mark.parametrize(
    ("more", "fields", "where"),
    [
        ([{"formula": "exists d in 1..2 (f(d + 1) = 0)", "weight": 1}], {}, "c2"),
        ([], {"objectives": [{"maximize": "count(d in 1..2: f(d + 1) = 1)"}]}, "objectives[0]"),
        ([], {"query": "forall d in 1..2 (f(d + 1) = 1)"}, "query"),
        (["forall d in 1..2 (f(d + 1) = 1)"], {"query": "f(1) = 1"}, "c2"),
    ],
)
def test_an_optimum_or_a_verdict_that_looks_off_the_edge_is_flagged(more, fields, where):
    solution = solve("forall d in 1..2 (f(d) = 1)", *more, variables={"f(1..2)": "0..1"}, **fields)
    assert [(found.code, found.where) for found in solution.diagnostics] == [("outside_domain", where)]


def test_a_worse_solution_does_not_tie_with_an_optimum_that_cannot_be_written():
    solution = solve("x > 0", variables={"x": "1..2"}, objectives=[{"minimize": "x * 1s / 3"}])
    assert (solution.status, solution.witness, solution.unique) == ("OPTIMUM_FOUND", {"x": 1}, None)
    assert "None" not in solution.text


def test_failed_replays_are_counted_by_their_flag_and_not_their_words():
    search = Search(1000)
    search.note(Result(Answer.SAT, reason="the replay cannot evaluate fail"))
    search.note(Result(Answer.UNKNOWN, replay_failed=True))
    assert (search.witness_checks, search.witness_failures) == (1, 1)


@pytest.mark.parametrize(
    ("minutes", "given", "first", "other", "changes"),
    [
        (1, [1], "TIMEOUT", "TIMEOUT", None),
        (3, [3, 2, 1], "UNDERDETERMINED", "TIMEOUT", None),
        (4, [4, 3, 2, 1], "UNDERDETERMINED", "UNDERDETERMINED", False),
    ],
)
def test_one_time_limit_covers_every_reading(monkeypatch, minutes, given, first, other, changes):
    """By this clock each question takes a minute, and a reading needs two."""
    asked, check = [], solver.check

    def counted(formulas, limits, **options):
        asked.append(limits.timeout_ms / 60_000)
        return check(formulas, limits, **options)

    monkeypatch.setattr(solver, "check", counted)
    monkeypatch.setattr("ledger.logic.search.time", SimpleNamespace(monotonic=lambda: 60 * len(asked)))
    solution = solve({"formula": "a or b", "readings": ["a xor b"]}, query="a", timeout_ms=minutes * 60_000)
    assert (solution.status, solution.alternatives[0].status, solution.answer_changes) == (first, other, changes)
    assert asked == given


def test_more_pigeons_than_holes_is_unsat():
    pigeons = "all_different(p in 1..20: hole(p))"
    assert solve(pigeons, variables={"hole(1..20)": "1..19"}, timeout_ms=120_000).status == "UNSAT"


def test_a_script_gets_the_same_kind_of_answer():
    solution = logic_solve.solve(Script("s", "dimacs", "p cnf 2 2\n1 0\n-1 -2 0\n")).solution
    assert (solution.status, list(solution.witness.values()), solution.replayed) == ("SAT", [True, False], True)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"constraints": rules("a") * 2}, "the id 'c1' is used 2 times"),
        ({"constraints": [{"id": "c", "formula": "a"}]}, r"constraints\[0\].source_span: this field is required"),
        ({"constraints": rules({"formula": "a", "weight": 0})}, r"constraints\[0\].weight"),
        ({"constraints": [], "query": "a", "proposed": {"a": True}}, "cannot go with"),
        ({"constraints": rules(*[{"formula": "a", "readings": ["b"]}] * 7)}, "limit of 64"),
    ],
)
def test_a_malformed_contract_is_bad_input(fields, message):
    with pytest.raises(BadInput, match=message):
        Contract.of(fields)
