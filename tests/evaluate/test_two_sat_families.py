"""Each generator has the parameter that it claims, as measured on the implication graph."""

import re
from collections import Counter
from dataclasses import replace
from functools import cache
from random import Random

import networkx as nx
import pytest

from ledger.errors import LedgerError
from ledger.evaluate.two_sat.cases import certify, suite
from ledger.evaluate.two_sat.families import CLAUSES, SWEEPS, Family, build, variables_of
from ledger.evaluate.two_sat.texts import Form
from ledger.evaluate.two_sat.variants import Variant, vary


def implications(clauses):
    return nx.DiGraph(edge for a, b in clauses for edge in ((-a, b), (-b, a)))


def contradictory(clauses):
    """The variables that imply their own negation, and are implied by it."""
    parts = nx.strongly_connected_components(implications(clauses))
    return {abs(literal) for part in parts for literal in part if -literal in part}


def drawn(family, parameter):
    return [build(family, parameter, Random(seed)) for seed in range(8)]


def components(clauses):
    return sorted(map(sorted, nx.connected_components(nx.Graph((abs(a), abs(b)) for a, b in clauses))))


@cache
def cases():
    return suite(3, 1)


@pytest.mark.parametrize("length", SWEEPS[Family.CYCLE])
def test_the_shortest_contradiction_has_the_cycles_length(length):
    for twins in drawn(Family.CYCLE, length):
        graph = implications(twins.unsat)
        trips = (
            nx.shortest_path_length(graph, v, -v) + nx.shortest_path_length(graph, -v, v)
            for v in contradictory(twins.unsat)
        )
        assert min(trips) == length


@pytest.mark.parametrize("free", SWEEPS[Family.FREE])
def test_the_free_variables_can_be_chosen_at_will_and_fix_the_rest(free):
    for twins in drawn(Family.FREE, free):
        classes = nx.condensation(implications(twins.sat))
        assert (classes.number_of_nodes(), classes.number_of_edges()) == (2 * free, 0)


@pytest.mark.parametrize("share", SWEEPS[Family.BACKBONE])
def test_the_backbone_is_that_share_of_the_variables(share):
    for twins in drawn(Family.BACKBONE, share):
        graph, variables = implications(twins.sat), variables_of(twins.sat)
        forced = [v for v in variables if nx.has_path(graph, v, -v) or nx.has_path(graph, -v, v)]
        assert len(forced) / len(variables) == share


@pytest.mark.parametrize("position", SWEEPS[Family.BRIDGE])
def test_the_one_mixed_clause_is_at_the_bridges_position_and_decides_the_label(position):
    for twins in drawn(Family.BRIDGE, position):
        for clauses in (twins.sat, twins.unsat):
            assert [place for place, (a, b) in enumerate(clauses, 1) if a * b < 0] == [position]
            assert not contradictory(clauses[: position - 1] + clauses[position:])


@pytest.mark.parametrize("copies", SWEEPS[Family.COPIES])
def test_a_formula_falls_into_that_many_copies_of_one_part(copies):
    for twins in drawn(Family.COPIES, copies):
        for clauses in (twins.sat, twins.unsat):
            parts = [
                tuple((part.index(abs(a)), a > 0, part.index(abs(b)), b > 0) for a, b in clauses if abs(a) in part)
                for part in components(clauses)
            ]
            assert (len(parts), len(set(parts))) == (copies, 1)


@pytest.mark.parametrize("family", Family)
def test_every_variant_keeps_its_label_and_twins_keep_the_same_literals(family):
    for parameter in SWEEPS[family]:
        for seed, built in enumerate(drawn(family, parameter)[:4]):
            for variant in Variant:
                twins = vary(built, variant, Random(seed))
                assert (twins == built) == (variant is Variant.AS_BUILT)
                assert not contradictory(twins.sat)
                assert contradictory(twins.unsat)
                assert Counter(sum(twins.sat, ())) == Counter(sum(twins.unsat, ()))
                size = CLAUSES * 3 // 2 if variant is Variant.FILLER else CLAUSES
                assert len(set(map(frozenset, twins.sat))) == len(set(map(frozenset, twins.unsat))) == size


def test_renaming_mixes_the_names_of_the_copies():
    built = build(Family.COPIES, 4, Random(0))
    renamed = vary(built, Variant.RENAMED, Random(0))
    assert variables_of(renamed.sat) == variables_of(built.sat)
    assert not any(part in components(built.sat) for part in components(renamed.sat))


def test_at_every_size_half_the_cases_are_satisfiable():
    sizes = {True: Counter(), False: Counter()}
    for case in cases():
        shown = case.shown
        sizes[case.origin.satisfiable][
            shown.question, shown.variables, len(shown.rules), len("".join(shown.rules))
        ] += 1
    assert sizes[True] == sizes[False]
    assert sizes[True].total() == 160


def test_each_sentence_says_what_its_clause_says():
    senses = {
        "# or #, or both.": (1, 1),
        "If #, then #.": (-1, 1),
        "# whenever #.": (1, -1),
        "It cannot be that # while #.": (-1, -1),
    }
    statement = re.compile(r"(\w+) (?:is|must be) (open|shut)")
    for case in (case for case in cases() if case.shown.form is Form.WORDS):
        numbers = dict(zip(case.shown.variables, variables_of(case.clauses), strict=True))
        for rule, clause in zip(case.shown.rules, case.clauses, strict=True):
            stated = [numbers[name] * (1 if state == "open" else -1) for name, state in statement.findall(rule)]
            first, second = senses[statement.sub("#", rule)]
            assert (stated[0] * first, stated[1] * second) == clause


def test_a_case_depends_on_the_seed_and_not_on_what_else_is_asked_for():
    few = suite(3, 1, [Family.COPIES])
    assert few == [case for case in cases() if case.origin.family is Family.COPIES]
    assert {case.clauses for case in few}.isdisjoint(case.clauses for case in suite(4, 1, [Family.COPIES]))


@pytest.mark.parametrize("satisfiable", [True, False])
def test_the_solver_refuses_to_certify_a_wrong_label(satisfiable):
    case = next(case for case in cases() if case.origin.satisfiable is satisfiable)
    certify([case])
    with pytest.raises(LedgerError, match="but the solver finds"):
        certify([replace(case, origin=replace(case.origin, satisfiable=not satisfiable))])
