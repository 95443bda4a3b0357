"""Whole contracts, against enumeration in plain Python. Each rule here is both a formula and a Python expression."""

import random
from itertools import product

import pytest

from ledger import Contract
from ledger.logic.solve import solve

WORLDS = [dict(zip("xyz", values, strict=True)) for values in product((1, 2, 3), repeat=3)]


def rule(chance):
    def comparison():
        left, right = chance.sample(["x", "y", "z", "2", "x + y", "z + 1"], 2)
        return f"{left} {chance.choice(['<', '<=', '!=', '='])} {right}"

    return chance.choice([comparison(), f"not ({comparison()})", f"{comparison()} or {comparison()}"])


def true(formula, world):
    return eval(formula.replace(" = ", " == "), {}, world)


def worlds(formulas):
    return [world for world in WORLDS if all(true(formula, world) for formula in formulas)]


@pytest.mark.parametrize("seed", range(60))
def test_solve_agrees_with_enumeration(seed):
    chance = random.Random(seed)
    hard = {f"c{number}": rule(chance) for number in range(chance.randint(1, 5))}
    soft = {f"s{number}": (rule(chance), chance.randint(1, 4)) for number in range(3 * (seed % 3 == 1))}
    query = rule(chance) if seed % 3 == 2 else None
    constraints = [{"id": name, "source_span": name, "formula": formula} for name, formula in hard.items()]
    constraints += [{"id": name, "source_span": name, "formula": f, "weight": w} for name, (f, w) in soft.items()]
    found = solve(Contract(variables=dict.fromkeys("xyz", "1..3"), constraints=constraints, query=query)).solution

    solutions = worlds(hard.values())
    if not solutions:
        assert found.status == "UNSAT"
        assert not worlds([hard[name] for name in found.core])
        assert all(worlds([hard[name] for name in found.core if name != spared]) for spared in found.core)
    elif query:
        truths = {true(query, world) for world in solutions}
        assert found.status == (
            "UNDERDETERMINED" if len(truths) == 2 else "ENTAILED" if True in truths else "CONTRADICTED"
        )
    else:
        costs = [sum(weight for formula, weight in soft.values() if not true(formula, world)) for world in solutions]
        best = [world for world, cost in zip(solutions, costs, strict=True) if cost == min(costs)]
        assert (found.status, found.unique) == ("OPTIMUM_FOUND" if soft else "SAT", len(best) == 1)
        assert found.witness in best
