import random
from collections import Counter

import pytest

from ledger.core.formula import Names, parse, parse_term
from ledger.core.solver import Answer, Objective, check, evaluate, evaluate_term
from problems import FINITE, FIRST_ORDER, PARTIAL, best, draw

SEEDS = range(25)


def solve(problem, **options):
    background = [parse(text) for text in problem.family.background]
    return check([parse(said.text, Names()) for said in problem.formulas], background=background, **options)


def agrees(world, model):
    """Whether the model gives each cell the world's value, wherever it gives one."""
    for cell, value in world.items():
        found = evaluate(parse(cell), model) if isinstance(value, bool) else evaluate_term(parse_term(cell), model)
        if found not in (value, None):
            return False
    return True


@pytest.mark.parametrize("family", [*FINITE, PARTIAL, FIRST_ORDER], ids=repr)
def test_answers_witnesses_and_cores(family):
    answers = Counter()
    for problem in (draw(family, seed) for seed in SEEDS):
        result, solutions = solve(problem, want_core=True), problem.solutions()
        answers[result.answer] += 1
        assert result.answer is (Answer.SAT if solutions else Answer.UNSAT), (problem, result)
        if solutions:
            assert result.replayed, (problem, result)
            assert family is FIRST_ORDER or any(agrees(world, result.model) for world in solutions), (problem, result)
        else:
            assert result.core_is_minimal, (problem, result)
            assert problem.is_minimal_conflict(result.core), (problem, result)
    assert min(answers[Answer.SAT], answers[Answer.UNSAT]) >= 3


@pytest.mark.parametrize("family", [*FINITE, PARTIAL], ids=repr)
def test_lexicographic_optima(family):
    for problem in (draw(family, seed, most=3) for seed in SEEDS):
        rng = random.Random(problem.seed)
        goals = [(family.objective(rng), rng.random() < 0.5) for _ in range(rng.randint(1, 3))]
        objectives = [Objective(parse_term(term.text), maximize) for term, maximize in goals]
        result = solve(problem, objectives=objectives)
        if solutions := problem.solutions():
            assert result.optimum == best(solutions, goals), (problem, goals, result)
            assert tuple(evaluate_term(each.term, result.model) for each in objectives) == result.optimum
        else:
            assert (result.answer, result.optimum) == (Answer.UNSAT, None), (problem, result)
