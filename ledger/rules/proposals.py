"""From the ways in which rules' premises are met, to the steps that are worth writing."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import partial
from itertools import chain
from typing import NamedTuple

from ledger import limits
from ledger.core import beliefs
from ledger.core.formula import atom_of, free_variables, is_fact, negate, show, substitute
from ledger.core.formula.syntax import Aggregate, Not, Variable
from ledger.core.vocabulary import Status
from ledger.db.session import Session
from ledger.rules import queries
from ledger.rules.clauses import Clause, Pattern, bind
from ledger.rules.counts import Events, independent, time_of, untimed
from ledger.rules.joins import Facts, Goal, solve
from ledger.rules.premises import Bindings, Premise, Proposal
from ledger.rules.strength import FOREVER, Worth, ceiling, is_calm, strongest_choice, worth_from, worth_of
from ledger.rules.windows import Unmet, Windows

PRODUCER = "reason-worker"
PRODUCER_VERSION = "1"

_WITHDRAWN = (Status.RETRACTED, Status.VERIFICATION_FAILED)


class Firing(NamedTuple):
    """A clause whose literals and conditions are met. The rule is the first parent.

    `claim` is the conclusion's canonical text, once that is a fact.
    """

    clause: Clause
    bindings: Bindings
    parents: tuple[Premise, ...]
    conclusion: Pattern
    claim: str | None


def fire(clause: Clause, bindings: Bindings, parents: tuple[Premise, ...]) -> Firing:
    conclusion = substitute(clause.head, bindings)
    return Firing(clause, bindings, parents, conclusion, show(conclusion) if is_fact(conclusion) else None)


class Proposer:
    """Remembers what it has read of the ledger, so it serves for one set of firings. `keyed` have latest_by."""

    def __init__(self, session: Session, now: datetime, keyed: Collection[str]) -> None:
        self._keyed = keyed
        self._session = session
        self._now = now
        self._windows = Windows(session, now)
        self._beliefs: dict[str | None, Sequence[Premise]] = {None: ()}
        self._verifies = "verifier" in session.roles
        self.revisit_at: datetime | None = None

    def propose(self, firings: Sequence[Firing]) -> Iterator[Proposal]:
        """For each conclusion, the steps that give its belief something that it lacks. That is seldom more than one.

        The ledger is read at once. The steps are chosen as they are taken, which can be while others are stored.
        """
        self._read_beliefs(firing.claim for firing in firings)
        hopeful = [firing for firing in firings if self._may_strengthen(firing)]
        ways: dict[str, list[Firing]] = defaultdict(list)
        for firing in self._with_windows(self._with_counts(hopeful)):
            if firing.claim and len(firing.claim.encode()) <= limits.CLAIM_BYTES:
                ways[firing.claim].append(firing)
        self._read_beliefs(ways)
        return (best for claim, found in ways.items() for best in self._best(found, self._beliefs[claim]))

    def _read_beliefs(self, claims: Iterable[str | None]) -> None:
        unread = [claim for claim in dict.fromkeys(claims) if claim and claim not in self._beliefs]
        self._beliefs.update(zip(unread, queries.stating(self._session, unread), strict=True))

    def _may_strengthen(self, firing: Firing) -> bool:
        """Spares the reading of counts and windows."""
        if not (nodes := self._beliefs[firing.claim]) or not (firing.clause.at_least or firing.clause.windows):
            return True
        if firing.clause.within is not None and free_variables(atom_of(firing.clause.literals[0]).args[-1]):
            return True  # Its fact may complete a later burst.
        keyed = self._is_keyed(firing)
        most = ceiling(firing.parents[:1] if firing.clause.at_least else firing.parents, keyed)
        return not any(present.covers(most) for present in self._standing(nodes, keyed))

    def _is_keyed(self, firing: Firing) -> bool:
        return not isinstance(firing.conclusion, Not) and atom_of(firing.conclusion).predicate in self._keyed

    def _standing(self, belief: Sequence[Premise], keyed: bool) -> list[Worth]:
        return [worth_of(node, keyed) for node in belief if node.usable and (node.valid_until or FOREVER) > self._now]

    def _with_counts(self, firings: Sequence[Firing]) -> Iterator[Firing]:
        groups: dict[tuple[Clause, Pattern], list[Firing]] = defaultdict(list)
        for firing in firings:
            if firing.clause.at_least:
                pattern = substitute(firing.clause.literals[0], firing.bindings)
                groups[firing.clause, pattern if firing.clause.within is None else untimed(pattern)].append(firing)
            else:
                yield firing
        members = queries.matching(self._session, [pattern for _, pattern in groups], current=True)
        for (firing, *others), facts in zip(groups.values(), members, strict=True):
            usable = [fact for fact in facts if fact.usable]
            sound = [fact for fact in usable if fact.direct and is_calm(fact)]
            for some in (usable, sound) if sound != usable else (usable,):
                if firing.clause.within is not None:
                    yield from self._bursts([firing, *others], some, firing.clause.within)
                elif counted := self._count(firing.clause, some):
                    yield firing._replace(parents=(firing.parents[0], *counted))

    def _bursts(self, firings: Sequence[Firing], facts: Sequence[Premise], within: timedelta) -> Iterator[Firing]:
        """Each that one of the firings' facts may be in."""
        clause, bindings, (rule, *_), *_ = firings[0]
        times = sorted(filter(None, (time_of(firing.parents[1].formula) for firing in firings)))
        if len(facts) < clause.at_least:
            return
        events = Events(
            facts,
            queries.countable(self._session, rule.node_id, [each.node_id for each in facts]),
            clause.at_least,
            within,
        )
        last = atom_of(clause.literals[0]).args[-1]
        for end in dict.fromkeys(events.times):
            is_near = (place := bisect_right(times, end)) and end - times[place - 1] <= within
            if is_near and (counted := strongest_choice(events.until(end), partial(events.burst, end))):
                known = {name: value for name, value in bindings.items() if Variable(name) != last}
                if (met := bind(clause.literals[0], counted[0].formula, known)) is not None:
                    yield fire(clause, met, (rule, *counted))

    def _count(self, clause: Clause, facts: Sequence[Premise]) -> list[Premise] | None:
        if len(facts) < (needed := clause.at_least):
            return None
        origins = queries.countable(self._session, clause.rule_id, [fact.node_id for fact in facts])
        # Of the nodes that count as the same, another writer's may be older and worth less.
        best: dict[object, list[Premise]] = defaultdict(list)
        for fact in facts:
            alike, worth = best[fact.formula, origins.get(fact.node_id)], worth_of(fact, False)
            if not any(worth_of(other, False).covers(worth) for other in alike):
                alike[:] = [*(other for other in alike if not worth.covers(worth_of(other, False))), fact]
        return strongest_choice(list(chain(*best.values())), lambda some: independent(needed, some, origins))

    def _with_windows(self, firings: Iterable[Firing]) -> Iterator[Firing]:
        aggregated = []
        for firing in firings:
            if not firing.clause.windows:
                yield firing
            elif met := self._meet_windows(firing):
                if any(isinstance(premise, Aggregate) for premise in met.clause.windows):
                    aggregated.append(met)
                else:
                    yield met
        goals = [Goal(firing.clause.closing_plan(firing.bindings), firing.bindings) for firing in aggregated]
        for place, bindings, _ in solve(self._session, goals, Facts(), len(goals)) or ():  # Conditions never branch.
            yield fire(aggregated[place].clause, bindings, aggregated[place].parents)

    def _meet_windows(self, firing: Firing) -> Firing | None:
        for premise in firing.clause.windows:
            found = self._windows.meet(premise, firing.bindings)
            if isinstance(found, Unmet):
                if found.over_at:
                    self.revisit_at = min(found.over_at, self.revisit_at or found.over_at)
                return None
            firing = firing._replace(bindings=found.bindings, parents=firing.parents + found.parents)
        return firing

    def _best(self, ways: Sequence[Firing], belief: Sequence[Premise]) -> Iterator[Proposal]:
        # A session that cannot verify would only add a second pending step to the first.
        if not self._verifies and any(node.standing is Status.PENDING for node in belief):
            return
        keyed = self._is_keyed(ways[0])
        present = self._standing(belief, keyed)
        withdrawn = {node.parent_ids[::-1] for node in belief if node.standing in _WITHDRAWN}
        found = [(worth, way) for way in ways if (worth := worth_from(way.parents, way.conclusion, self._now, keyed))]
        found.sort(key=lambda each: each[0].newest_parents)
        found.sort(key=lambda each: (*each[0][:3], each[0].events[1] - each[0].events[0], each[0].as_of), reverse=True)
        for worth, firing in found:
            if worth.newest_parents in withdrawn or any(other.covers(worth) for other in present):
                continue
            if _can_pass(firing) and not self._is_circular(firing, belief, keyed):
                present.append(worth)
                yield Proposal(
                    firing.conclusion, worth.newest_parents[::-1], firing.clause.transform, firing.clause.rule_id
                )

    def _is_circular(self, firing: Firing, belief: Sequence[Premise], keyed: bool) -> bool:
        """What rests on a node is worth no more than it, except in time. So only that calls for a walk."""
        timed = {node.node_id for node in belief if keyed or node.events_from or node.events_until}
        steps = (parent for parent in firing.parents if timed and parent.parent_ids and parent.node_id > min(timed))
        under = (node.node_id for step in steps for node in beliefs.proof(self._session, step.node_id).nodes)
        return not timed.isdisjoint(chain((parent.node_id for parent in firing.parents), under))


def _can_pass(firing: Firing) -> bool:
    """False if it has too many parents, or they plainly contradict each other or the conclusion."""
    formulas = [parent.formula for parent in firing.parents]
    formulas.append(firing.conclusion)
    denied = [negate(formula) for formula in formulas if isinstance(formula, Not) and is_fact(formula)]
    return len(firing.parents) <= limits.RECORD_NODES and (not denied or set(denied).isdisjoint(formulas))
