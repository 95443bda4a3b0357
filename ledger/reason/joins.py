"""Runs plans against the facts, all goals abreast: one query finds what each of them needs next.

A pattern that many goals share is asked for once, and facts that the pass has just read are not read again.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from operator import itemgetter
from typing import NamedTuple

from ledger.formula import free_variables, substitute
from ledger.formula.syntax import Comparison
from ledger.reason.arithmetic import holds, value_of
from ledger.reason.clauses import Condition, Pattern, Plan, Signature, bind, signature_of
from ledger.records.premises import EVERY_ID, Bindings, Premise
from ledger.store import premises
from ledger.store.session import Session


class Goal(NamedTuple):
    """A plan to run from some bindings, and the fact that gave them, if one did.

    It passes over recent facts with ids below `since`, whose own goals find the same solutions.
    """

    plan: Plan
    bindings: Bindings
    met: tuple[Premise, ...] = ()
    since: int = 0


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


def solve(
    session: Session, goals: Sequence[Goal], facts: Facts, most: int, among: range = EVERY_ID
) -> list[Solution] | None:
    """Those of shorter plans first, and then by goal. None if the goals and their matches number more than `most`.

    A plan's first literal matches only `among` those ids.
    """
    if (room := most - len(goals)) < 0:
        return None
    starts: dict[Plan, list[Solution]] = defaultdict(list)
    for place, goal in enumerate(goals):
        starts[goal.plan].append(Solution(place, goal.bindings, goal.met))
    joins = [_Join(plan, rows) for plan, rows in starts.items()]
    while waiting := [(join, match) for join in joins if (match := join.next_match())]:
        found = premises.usable(session, [match.patterns() for _, match in waiting], among, facts.horizon, room)
        if found is None:
            return None
        for (join, match), stored in zip(waiting, found, strict=True):
            recent = [fact for fact in facts.recent.get(signature_of(match.literal), ()) if fact.node_id in among]
            join.rows = list(islice(match.extended(stored, recent, goals), room + 1))
            if (room := room - len(join.rows)) < 0:
                return None
        among = EVERY_ID
    by_length: dict[int, list[Solution]] = defaultdict(list)
    for plan, join in zip(starts, joins, strict=True):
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

    def __init__(self, plan: Plan, rows: list[Solution]) -> None:
        self._operations = iter(plan.operations)
        self.rows = rows

    def next_match(self) -> "_Match | None":
        """Apply the conditions that come before the next literal, if there is one."""
        for operation in self._operations:
            if not self.rows:
                break
            if not isinstance(operation, Condition):
                return _Match(operation, self.rows)
            self.rows = [
                Solution(goal, passed, facts)
                for goal, bindings, facts in self.rows
                if (passed := apply(operation, bindings)) is not None
            ]
        return None


class _Match:
    """A hash join of some rows with the facts that meet a literal, on the variables that the rows have bound."""

    def __init__(self, literal: Pattern, rows: Sequence[Solution]) -> None:
        self.literal = literal
        shared = [name for name in free_variables(literal) if name in rows[0].bindings]
        self._key: Callable[[Bindings], Hashable] = itemgetter(*shared) if shared else lambda _: None
        self._rows = rows
        self._keys = [self._key(row.bindings) for row in rows]

    def patterns(self) -> list[Pattern]:
        distinct = dict(zip(self._keys, self._rows, strict=True))
        return [substitute(self.literal, row.bindings) for row in distinct.values()]

    def extended(
        self, stored: Iterable[Premise], recent: Iterable[Premise], goals: Sequence[Goal]
    ) -> Iterator[Solution]:
        table: dict[Hashable, list[tuple[Premise, Bindings, bool]]] = defaultdict(list)
        for some, is_recent in ((stored, False), (recent, True)):
            for fact in some:
                if (its := bind(self.literal, fact.formula)) is not None:
                    table[self._key(its)].append((fact, its, is_recent))
        for key, (goal, bindings, facts) in zip(self._keys, self._rows, strict=True):
            for fact, found, is_recent in table.get(key, ()):
                if not is_recent or fact.node_id >= goals[goal].since:
                    yield Solution(goal, {**bindings, **found}, (*facts, fact))
