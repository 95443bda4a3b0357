import random
from collections import Counter

import pytest

from problems import FINITE, FIRST_ORDER, NAMES, Said, best, braces, draw

SEEDS = range(100, 115)


def declarations(family):
    """Each function's values, over all of its cells."""
    functions = {}
    for cell, values in family.cells.items():
        functions.setdefault(cell.split("(")[0], {}).update(dict.fromkeys(values))
    return {name: tuple(values) for name, values in functions.items()}


def narrowings(family):
    """Assumptions for the cells that have fewer values than their function."""
    declared = declarations(family)
    narrow = {cell: values for cell, values in family.cells.items() if values != declared[cell.split("(")[0]]}
    return [f"{cell} in {braces(values)}" for cell, values in narrow.items()]


def contract(problem, preferences=(), **more):
    variables = {
        f"{name}({braces(NAMES)})": "bool" if values[0] is False else values
        for name, values in declarations(problem.family).items()
    }
    rules = [(str(index), said, None) for index, said in enumerate(problem.formulas)]
    rules += [(f"wish-{index}", said, weight) for index, (said, weight) in enumerate(preferences)]
    constraints = [
        {"id": name, "source_span": said.text, "formula": said.text, "weight": weight} for name, said, weight in rules
    ]
    return {"variables": variables, "constraints": constraints, "assumptions": narrowings(problem.family), **more}


def cited(solution):
    return [int(name) for name in solution.core if name.isdigit()]


@pytest.mark.parametrize("family", FINITE, ids=repr)
def test_status_witness_uniqueness_and_core(ledger, family):
    for problem in (draw(family, seed, most=8) for seed in SEEDS):
        solution, worlds = ledger.solve(contract(problem)), problem.solutions()
        assert solution.status == ("SAT" if worlds else "UNSAT"), (problem, solution)
        if worlds:
            assert solution.witness in worlds, (problem, solution)
            assert solution.unique is (len(worlds) == 1), (problem, solution)
            assert solution.unique or solution.counterexample in [each for each in worlds if each != solution.witness]
        else:
            assert not problem.solutions(cited(solution)), (problem, solution)
            # A core that does without an assumption may hold constraints that the assumption would make needless.
            assert narrowings(family) or problem.is_minimal_conflict(cited(solution)), (problem, solution)


@pytest.mark.parametrize("family", [*FINITE, FIRST_ORDER], ids=repr)
def test_queries(ledger, family):
    statuses = {(): "UNSAT", (True,): "ENTAILED", (False,): "CONTRADICTED", (False, True): "UNDERDETERMINED"}
    seen = Counter()
    for problem in (draw(family, seed) for seed in SEEDS):
        query = family.formula(random.Random(problem.seed))
        truths = tuple(sorted({query.means(world) for world in problem.solutions()}))
        solution = ledger.solve(contract(problem, query=query.text))
        seen[solution.status] += 1
        assert solution.status == statuses[truths], (problem, query, solution)
        if len(truths) == 1:
            assert {query.means(world) for world in problem.solutions(cited(solution))} == set(truths), (problem, query)
        elif truths and family is not FIRST_ORDER:
            assert query.means(solution.witness), (problem, query, solution)
            assert not query.means(solution.counterexample), (problem, query, solution)
    assert len(seen) >= 3


@pytest.mark.parametrize("family", FINITE, ids=repr)
def test_an_objective_and_then_preferences(ledger, family):
    for problem in (draw(family, seed, most=2) for seed in SEEDS):
        rng = random.Random(problem.seed)
        wishes = [(family.formula(rng), rng.choice([0.5, 1, 3])) for _ in range(rng.randint(1, 6))]
        goals = [(family.objective(rng), rng.random() < 0.5) for _ in range(rng.randint(0, 1))]
        objectives = [{"maximize" if up else "minimize": term.text} for term, up in goals]
        solution, worlds = ledger.solve(contract(problem, wishes, objectives=objectives)), problem.solutions()
        assert solution.status == ("OPTIMUM_FOUND" if worlds else "UNSAT"), (problem, solution)
        if worlds:
            goals.append((cost_of(wishes), False))
            optimum = best(worlds, goals)
            optimal = [world for world in worlds if best([world], goals) == optimum]
            assert solution.witness in optimal, (problem, goals, wishes, solution)
            assert solution.unique is (len(optimal) == 1), (problem, goals, wishes, solution)
            unmet = [f"wish-{index}" for index, (said, _) in enumerate(wishes) if not said.means(solution.witness)]
            assert [breach.id for breach in solution.unmet_preferences] == unmet


def cost_of(wishes):
    return Said("preferences", lambda world: sum(weight for said, weight in wishes if not said.means(world)))
