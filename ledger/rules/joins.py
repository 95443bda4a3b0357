"""Runs plans against the facts, all goals abreast: one query finds what each of them needs next.

A pattern that many goals share is asked for once, and facts that the pass has just read are not read again.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from operator import itemgetter
from typing import NamedTuple

from ledger.core.formula import free_variables
from ledger.core.formula.syntax import Comparison
from ledger.db.session import Session
from ledger.rules import queries
from ledger.rules.arithmetic import holds, value_of
from ledger.rules.clauses import Condition, Pattern, Plan, Signature, bind, signature_of
from ledger.rules.premises import Bindings, Lookup, Premise

EVERY_ID = range(1, 2**63)


class Goal(NamedTuple):
    """A plan to run from some bindings, and the fact that gave them, if one did. Its first literal matches among `ids`.

    It passes over recent facts with ids below `since`, whose own goals find the same solutions.
    """

    plan: Plan
    bindings: Bindings
    met: tuple[Premise, ...] = ()
    since: int = 0
    ids: range = EVERY_ID


class Solution(NamedTuple):
    """`goal` is an index into the goals."""

    goal: int
    bindings: Bindings
    facts: tuple[Premise, ...]


@dataclass(frozen=True, slots=True)
class Facts:
    """What a join sees: the usable facts that last changed by `horizon`, if there is one, and the `recent` ones.

    Any other is left for the round that reads its change, so no firing is found twice over.
    """

    horizon: int | None = None
    recent: Mapping[Signature, Sequence[Premise]] = field(default_factory=dict)


def solve(session: Session, goals: Sequence[Goal], facts: Facts, most: int) -> list[Solution] | None:
    """Those of shorter plans first, and then by goal. None if the goals and their matches number more than `most`."""
    if (room := most - len(goals)) < 0:
        return None
    starts: dict[tuple[Plan, range], list[Solution]] = defaultdict(list)
    for place, goal in enumerate(goals):
        starts[goal.plan, goal.ids].append(Solution(place, goal.bindings, goal.met))
    joins = [_Join(plan, ids, rows) for (plan, ids), rows in starts.items()]
    while waiting := [(join, match) for join in joins if (match := join.next_match())]:
        found = queries.usable(session, [match.lookup for _, match in waiting], facts.horizon, room)
        if found is None:
            return None
        for (join, match), stored in zip(waiting, found, strict=True):
            join.rows = list(islice(match.extended(stored, facts, goals), room + 1))
            if (room := room - len(join.rows)) < 0:
                return None
    by_length: dict[int, list[Solution]] = defaultdict(list)
    for (plan, _), join in zip(starts, joins, strict=True):
        by_length[len(plan.operations)] += join.rows
    return [row for length in sorted(by_length) for row in sorted(by_length[length], key=itemgetter(0))]


def apply(condition: Condition, bindings: Bindings) -> Bindings | None:
    """The bindings with what a condition adds to them, or None if it fails."""
    if isinstance(condition, Comparison):
        return bindings if holds(condition, bindings) else None
    value = value_of(condition.term, bindings)
    return None if value is None else {**bindings, condition.variable: value}


class _Join:
    """The goals of one plan, as far as they have come."""

    def __init__(self, plan: Plan, ids: range, rows: list[Solution]) -> None:
        self._ids = ids
        self._operations = iter(plan.operations)
        self.rows = rows

    def next_match(self) -> "_Match | None":
        """Apply the conditions that come before the next literal, if there is one."""
        for operation in self._operations:
            if not self.rows:
                break
            if not isinstance(operation, Condition):
                ids, self._ids = self._ids, EVERY_ID
                return _Match(operation, ids, self.rows)
            self.rows = [
                Solution(goal, passed, facts)
                for goal, bindings, facts in self.rows
                if (passed := apply(operation, bindings)) is not None
            ]
        return None


class _Match:
    """A hash join of some rows with the facts that meet a literal, on the variables that the rows have bound."""

    def __init__(self, literal: Pattern, ids: range, rows: Sequence[Solution]) -> None:
        shared = [name for name in free_variables(literal) if name in rows[0].bindings]
        self._key: Callable[[Bindings], Hashable] = itemgetter(*shared) if shared else lambda _: None
        each: list[Bindings] = []
        # The facts for each key: with their own bindings, and whether they are recent.
        self._table: dict[Hashable, list[tuple[Premise, Bindings, bool]]] = {}
        self._rows = []
        for row in rows:
            matches = self._table.setdefault(self._key(row.bindings), [])
            if len(self._table) > len(each):
                each.append(row.bindings)
            self._rows.append((row, matches))
        self.lookup = Lookup(literal, each, ids)

    def extended(self, stored: Iterable[Premise], facts: Facts, goals: Sequence[Goal]) -> Iterator[Solution]:
        literal, _, ids = self.lookup
        recent = (fact for fact in facts.recent.get(signature_of(literal), ()) if fact.node_id in ids)
        for some, is_recent in ((stored, False), (recent, True)):
            for fact in some:
                if (its := bind(literal, fact.formula)) is not None and (
                    matches := self._table.get(self._key(its))
                ) is not None:
                    matches.append((fact, its, is_recent))
        for (goal, bindings, met), matches in self._rows:
            for fact, found, is_recent in matches:
                if not is_recent or fact.node_id >= goals[goal].since:
                    yield Solution(goal, {**bindings, **found}, (*met, fact))
