"""`solve` with a ledger: what it stores, what it logs, and the command."""

import json
import tomllib

import pytest

from harness import ROOT
from ledger import BadInput

GRID = tomllib.loads((ROOT / "examples/grid.toml").read_text())


def problem(*formulas, **fields):
    constraints = [{"id": f"c{n}", "source_span": f"Rule {n}.", "formula": f} for n, f in enumerate(formulas, 1)]
    return {"constraints": constraints, **fields}


def record(ledger, contract):
    return ledger.solve(contract, record=True, source="runbook")


def believed(ledger):
    return {belief.formula: belief.status for belief in ledger.beliefs(all=True)}


def test_a_result_rests_on_just_the_premises_that_it_needs_and_falls_with_them(ledger):
    outcome = record(ledger, problem("a or b", "c", "not a", query="b")).recorded
    assert (outcome.status, set(outcome.nodes)) == ("supported", {"c1", "c3", "conclusion"})
    assert {node.excerpt for node in ledger.why(outcome.belief_id).nodes} == {None, "Rule 1.", "Rule 3."}
    assert ledger.check().ok
    ledger.retract(outcome.nodes["c3"], reason="it was wrong")
    assert believed(ledger)["b"] == "undermined"


def test_a_query_that_is_ruled_out_is_stored_denied_as_a_whole(ledger):
    assert record(ledger, problem("not p(k)", query="p(?x)")).recorded.status == "supported"
    assert ledger.ask("p(other)").answer == "unknown"
    record(ledger, problem("a -> b", "not b", query="a"))
    assert ledger.ask("a").answer == "false"


def test_only_the_domains_that_are_needed_are_premises(ledger):
    outcome = record(ledger, GRID | {"query": "store(auth) = sqlite"}).recorded
    assert outcome.status == "supported"
    assert set(outcome.nodes) == {"variables.store", "stores", "clue-3", "clue-4", "conclusion"}


def test_the_only_solution_is_stored(ledger):
    outcome = record(ledger, GRID).recorded
    assert outcome.status == "supported"
    assert "rack(search) = 1 and " in ledger.why(outcome.belief_id).nodes[0].formula


def test_a_models_translation_is_a_condition_even_of_what_the_rules_derive_from_it(ledger):
    contract = problem("a", "a -> b", "b -> c", query="c", formalizer_model="m-1", formalization_confidence=0.8)
    outcome = record(ledger, contract).recorded
    ledger.reason()
    assert (outcome.status, outcome.confidence) == ("conditional", 0.8)
    assert set(ledger.why(outcome.belief_id).conditions) == {outcome.nodes[name] for name in ("c1", "c2", "c3")}
    assert believed(ledger)["b"] == "conditional"
    assert ledger.beliefs() == []


def test_an_assumption_is_a_condition_only_where_it_is_needed(ledger):
    assert record(ledger, problem("a -> b", assumptions=["a"], query="b")).recorded.status == "conditional"
    spare = problem("c", "c -> d", assumptions=["d and e"], query="d")
    assert record(ledger, spare).recorded.status == "supported"


def test_one_reading_of_an_ambiguous_rule_is_an_assumption(ledger):
    contract = problem("a", "a -> b", query="b")
    contract["constraints"][1]["readings"] = ["b -> a"]
    assert record(ledger, contract).recorded.status == "conditional"


def test_the_same_words_in_two_problems_are_one_witness(ledger):
    for name, query in (("one", "a"), ("two", "a")):
        outcome = record(ledger, problem("a and b", id=name, query=query)).recorded
    assert [b.independent_confirmations for b in ledger.beliefs() if b.belief_id == outcome.belief_id] == [1]


@pytest.mark.parametrize(
    ("contract", "why"),
    [
        (problem("a", "not a", query="b"), "conflict"),
        (problem("a or b", query="b"), "do not settle"),
        (problem("a or b"), "the only one"),
        (problem("a", query="b or not b"), "logic alone"),
        (problem("a", query="a"), "only repeats c1"),
        (problem("a xor b", proposed={"a": True}), "a proposal is a choice"),
        (problem("x > 0", variables={"x": "1..3"}, objectives=[{"minimize": "x"}]), "best solution is a choice"),
        (problem("a and", query="a"), "errors"),
    ],
)
def test_it_says_why_nothing_was_recorded(ledger, contract, why):
    solution = record(ledger, contract)
    assert (solution.recorded, believed(ledger)) == (None, {})
    assert why in solution.not_recorded


def test_formulas_that_fail_their_own_examples_are_not_recorded(ledger):
    contract = problem("a and b", query="a")
    contract["constraints"][0]["examples"] = [{"assignment": {"a": True, "b": False}, "holds": True}]
    solution = ledger.solve(contract, validate=True, record=True, source="runbook")
    assert (solution.status, solution.failed_validation, believed(ledger)) == ("ENTAILED", True, {})


def test_recording_needs_a_source(ledger):
    with pytest.raises(BadInput, match="source"):
        ledger.solve(problem("a"), record=True)


def test_every_call_is_logged(ledger):
    import z3

    ledger.solve(problem("a and"))
    stored = record(ledger, problem("a and b", query="a")).recorded.derivation_id
    calls = ledger.sql("SELECT result, parse_ok, derivation_id, solver_version FROM audit.solver_calls ORDER BY result")
    assert [tuple(call.values()) for call in calls] == [
        ("ENTAILED", True, stored, z3.get_version_string()),
        ("FORMALIZATION_FAILED", False, None, z3.get_version_string()),
    ]


def test_a_reader_may_solve(login):
    assert login("reader").ledger().solve(problem("a")).status == "SAT"


def test_an_error_in_one_problem_exits_2_and_none_is_recorded(cli, ledger):
    problems = [problem("a and b", query="a"), problem("a and")]
    done = cli.run("solve", "-", "--json", "--record", "--source", "runbook", stdin=json.dumps(problems))
    good, bad = map(json.loads, done.stdout.splitlines())
    assert (done.returncode, good["status"], believed(ledger)) == (2, "ENTAILED", {})
    assert (bad["status"], bad["diagnostics"][0]["where"]) == ("FORMALIZATION_FAILED", "c1")


def test_a_record_that_is_rejected_exits_1(cli):
    done = cli.run("solve", "-", "--record", "--source", "nobody", stdin=json.dumps(problem("a and b", query="a")))
    assert (done.returncode, "R-14" in done.stdout) == (1, True)


@pytest.mark.parametrize(
    ("text", "exit_status", "said"),
    [
        ("c two clauses\np cnf 1 2\n1 0\n-1 0\n", 0, "UNSAT"),
        ("(declare-const x Int) (assert (= (* 2 x) 6)) (check-sat)", 0, "x = 3"),
        ("p cnf 1 1\n1 x 0\n", 2, "standard input, line 2"),
        ('[[constraints]]\nid = "c"\nsource_span = "s"\nformla = "a"\n', 2, "line 4: constraints[0].formla"),
    ],
)
def test_the_language_of_standard_input_is_told_by_its_beginning(cli, text, exit_status, said):
    done = cli.run("solve", "-", stdin=text)
    assert done.returncode == exit_status
    assert said in done.stdout + done.stderr
