"""The rule engine's side of the store. All but `move_bookmark` only read."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

from ledger.formula import Tree, from_tree, term_from_tree, to_tree
from ledger.formula.syntax import Atom, Comparison, Formula, Not
from ledger.records.premises import Bind, Bookmark, Changes, Goal, Operation, Plan, Premise, Solution
from ledger.records.vocabulary import Grader, Status
from ledger.store.connection import instant, to_json
from ledger.store.session import Session


def solve(session: Session, goals: Sequence[Goal], horizon: int | None, most: int) -> list[Solution] | None:
    """None if there are more than `most` partial solutions. Facts that changed after `horizon` are left out."""
    if not goals:
        return []
    plans: dict[Plan, int] = {}
    sent = [
        {
            "plan": plans.setdefault(goal.plan, len(plans)),
            "bindings": {name: to_tree(term) for name, term in goal.bindings.items()},
            **({} if goal.ids is None else {"after": goal.ids.start - 1, "through": goal.ids.stop - 1}),
        }
        for goal in goals
    ]
    operations = [[_operation(operation) for operation in plan.operations] for plan in plans]
    rows = session.call("reader", "ledger_client.solve_goals", to_json(operations), to_json(sent), horizon, most)
    if any(goal is None for goal, _, _ in rows):
        return None
    return [
        Solution(goal, {name: term_from_tree(tree) for name, tree in bindings.items()}, tuple(node_ids))
        for goal, bindings, node_ids in rows
    ]


def by_id(session: Session, node_ids: Collection[int]) -> list[Premise]:
    """Those that are still formal: one may have been erased since its id was read."""
    rows = session.call("reader", "ledger_client.premises", list(node_ids)) if node_ids else []
    return [_premise(row) for (row,) in rows if row[1] is not None]


def rules(session: Session) -> list[Premise]:
    return [_premise(row) for (row,) in session.call("reader", "ledger_client.rules")]


def claiming(session: Session, formulas: Sequence[Formula]) -> list[list[Premise]]:
    """For each formula, the nodes that make that claim, whatever their status."""
    return _nodes_for(session, formulas, as_patterns=False)


def matching(session: Session, patterns: Sequence[Atom | Not]) -> list[list[Premise]]:
    """For each pattern, the facts that match it, whatever their status."""
    return _nodes_for(session, patterns, as_patterns=True)


def countable(session: Session, rule_id: int, node_ids: Collection[int]) -> dict[int, frozenset[bytes]]:
    """The origins of those nodes that a rule may count: they confirm something, and share no origin with the rule."""
    rows = session.call("reader", "ledger_client.confirming_origins", [rule_id, *node_ids])
    taken = {origin for node_id, _, origins in rows if node_id == rule_id for origin in origins}
    return {
        node_id: frozenset(origins) for node_id, confirms, origins in rows if confirms and taken.isdisjoint(origins)
    }


def evidence_in(session: Session, pattern: Atom | Not, source: str, start: datetime, end: datetime) -> list[Premise]:
    """What a source has recorded from `start` through `end`, or with no time at all."""
    rows = session.call("reader", "ledger_client.evidence_in", to_json(to_tree(pattern)), source, start, end)
    return [_premise(row) for (row,) in rows]


def changes(session: Session, after: int, through: int) -> Changes:
    rows = session.call("reader", "ledger_client.changes_after", after, through)
    formal = [(_premise(row), lost) for row, lost in rows if row[1] is not None]
    nodes, lost_nodes = tuple(node for node, _ in formal), tuple(node for node, lost in formal if lost)
    return Changes(after, through, nodes, lost_nodes, erasure=len(formal) < len(rows))


def tick(session: Session) -> None:
    session.call("reader", "ledger_client.tick")


def bookmark(session: Session) -> Bookmark:
    return Bookmark(*session.call("reader", "ledger_client.bookmark")[0])


def move_bookmark(session: Session, through: int, revisited: datetime | None, revisit: datetime | None) -> None:
    session.call("verifier", "ledger_client.move_bookmark", through, revisited, revisit)


def _nodes_for(session: Session, formulas: Sequence[Formula], as_patterns: bool) -> list[list[Premise]]:
    found: list[list[Premise]] = [[] for _ in formulas]
    if formulas:
        trees = to_json([to_tree(formula) for formula in formulas])
        for place, row in session.call("reader", "ledger_client.nodes_claiming", trees, as_patterns):
            found[place].append(_premise(row))
    return found


def _operation(operation: Operation) -> Tree:
    if isinstance(operation, Bind):
        return ["bind", operation.variable, to_tree(operation.term)]
    return ["test" if isinstance(operation, Comparison) else "match", to_tree(operation)]


def _premise(row: list[Any]) -> Premise:
    node_id, tree, change_id, standing, status, usable, assurance, confidence = row[:8]
    valid_from, valid_until, has_period, observed_at, timestamp, origin, parent_ids = row[8:]
    return Premise(
        node_id,
        from_tree(tree),
        change_id,
        Status(standing),
        Status(status),
        usable,
        assurance and Grader(assurance),
        confidence,
        instant(valid_from),
        instant(valid_until),
        has_period,
        instant(observed_at),
        instant(timestamp),
        origin,
        tuple(parent_ids),
    )
