"""A proposer has no power.

LEDGER_TEST_HISTORIES sets how many histories are run, and LEDGER_TEST_SEED the first, so that a long run can be split.
With `-s` it prints what became of each shape of step.
"""

import os
from collections import Counter
from contextlib import closing
from dataclasses import replace
from functools import cache
from random import Random

import pytest

from hostile.history import History, Side
from hostile.logic import negated
from hostile.oracle import Input, Node, Oracle, lost
from ledger.core.solver import calls

HISTORIES = int(os.environ.get("LEDGER_TEST_HISTORIES", "120"))
SEED = int(os.environ.get("LEDGER_TEST_SEED", "0"))
SHAPES = ("chain", "stepwise", "weakening", "conjunction", "hidden_conjunction", "derived_rule", "resubmission")


def test_a_hostile_proposer_gains_nothing_and_takes_nothing_away(url, tmp_path, monkeypatch):
    # The same small problems come up again and again, so Z3 is asked each once.
    monkeypatch.setattr("ledger.core.solver.calls.run_to_best", cache(calls.run_to_best))
    tally, failures = Counter(), []
    with closing(Side(url)) as attacked, closing(Side(url)) as twin:
        for seed in range(SEED, SEED + HISTORIES):
            history = History(Random(seed), attacked, twin, tmp_path, tally)
            if faults := history.run():
                tally.update({f"FAULT: {kind}" for kind, _ in faults})
                failures.append(f"history {seed}\n{history.told()}")
                print(failures[-1], flush=True)
            elif seed % 20 == 0:
                assert attacked.ledger.check().problems == (), history.told()
    print(*(f"\n{count:>8,} {case}" for case, count in sorted(tally.items())))
    assert not failures, "\n\n".join(failures[:5])
    if HISTORIES >= 100:
        assert {f"{shape}: supported" for shape in SHAPES} <= tally.keys()


P, Q, R = (("p", "a"), ("q", "a"), ("r", "a"))
SEEN = Input(P, "log", "line", stamp=2)
RULE = Input(("->", P, Q), "runbook", "page")


def served(*nodes):
    """Inputs, and steps as (formula, parents, roots), all said to be supported."""
    numbered = {
        node_id: Node(node.formula, (), "supported", frozenset([node_id] * node.is_evidence), node)
        if isinstance(node, Input)
        else Node(node[0], node[1], "supported", frozenset(node[2]), None)
        for node_id, node in enumerate(nodes, 1)
    }
    return Oracle(numbered, [node for node in nodes if isinstance(node, Input)], set())


@pytest.mark.parametrize(
    ("nodes", "fault"),
    [
        ([SEEN, RULE, (Q, (1, 2), [1])], None),
        ([SEEN, RULE, Input(R, "log", "other"), (Q, (1, 2, 3), [1, 3])], "a root that it does not need"),
        ([SEEN, (("or", P, ("evil", "a")), (1,), [1])], "no warrant (its writer's words)"),
        ([SEEN, replace(RULE, start=10), (Q, (1, 2), [1])], "no warrant (a period, or a value that was replaced)"),
        (
            [SEEN, RULE, Input(("->", Q, R), "runbook", "2"), Input(negated(Q), "log", "2"), (R, (1, 2, 3), [1])],
            "no warrant (a contradicted fact on the way)",
        ),
    ],
)
def test_the_oracle_can_object(nodes, fault):
    assert {node_id: kind for kind, node_id in served(*nodes).faults()}.get(len(nodes)) == fault


def test_the_oracle_sees_a_loss():
    assert lost(served(SEEN, RULE), served(SEEN, RULE, (Q, (1, 2), [1])).nodes) == {Q}
