"""From the ways in which rules' premises are met, to the steps that are worth writing."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from ledger import limits
from ledger.formula import is_fact, negate, show, substitute
from ledger.formula.syntax import Aggregate
from ledger.reason.clauses import Clause, Pattern
from ledger.reason.counting import independent
from ledger.reason.strength import best_of, ceiling, strength_from, strongest_choice
from ledger.reason.windows import Unmet, Windows
from ledger.records.premises import Bindings, Goal, Premise
from ledger.records.record import Record, Step
from ledger.records.vocabulary import Status, Transform
from ledger.store import premises, reads
from ledger.store.session import Session

PRODUCER = "reason-worker"
PRODUCER_VERSION = "1"

_IN_CONFLICT = (Status.CONTRADICTED, Status.UNDERMINED)
_WITHDRAWN = (Status.RETRACTED, Status.VERIFICATION_FAILED, Status.SUPERSEDED)


@dataclass(frozen=True, slots=True)
class Firing:
    """A clause whose literals and conditions are met. The rule is the first parent."""

    clause: Clause
    bindings: Bindings
    parents: tuple[Premise, ...]

    @property
    def conclusion(self) -> Pattern:
        return substitute(self.clause.head, self.bindings)


class Proposer:
    """Remembers what it has read of the ledger, so it serves for one set of firings."""

    def __init__(self, session: Session, now: datetime) -> None:
        self._session = session
        self._now = now
        self._windows = Windows(session, now)
        self._beliefs: dict[Pattern, list[Premise]] = {}
        self.revisit_at: datetime | None = None

    def propose(self, firings: Sequence[Firing]) -> list[Record]:
        """At most one step for each conclusion: the strongest, if it makes the belief stronger than it is."""
        self._read_beliefs(firing.conclusion for firing in firings)
        hopeful = [firing for firing in firings if self._may_strengthen(firing)]
        ways: dict[Pattern, list[Firing]] = defaultdict(list)
        for firing in self._with_windows(self._with_counts(hopeful)):
            if is_fact(conclusion := firing.conclusion):
                ways[conclusion].append(firing)
        self._read_beliefs(ways)
        return [_record(best) for conclusion, found in ways.items() if (best := self._best(conclusion, found))]

    def _read_beliefs(self, conclusions: Iterable[Pattern]) -> None:
        unread = [c for c in dict.fromkeys(conclusions) if c not in self._beliefs and is_fact(c)]
        self._beliefs.update(zip(unread, premises.claiming(self._session, unread), strict=True))

    def _may_strengthen(self, firing: Firing) -> bool:
        present = best_of(self._beliefs.get(firing.conclusion, ()), self._now)
        certain = firing.parents[:1] if firing.clause.at_least else firing.parents
        return present is None or ceiling(certain) > present

    def _with_counts(self, firings: Sequence[Firing]) -> Iterator[Firing]:
        groups = {}
        for firing in firings:
            if firing.clause.at_least:
                groups[firing.clause, substitute(firing.clause.literals[0], firing.bindings)] = firing
            else:
                yield firing
        members = premises.matching(self._session, [pattern for _, pattern in groups])
        for firing, facts in zip(groups.values(), members, strict=True):
            if counted := self._count(firing.clause, [fact for fact in facts if fact.usable]):
                yield replace(firing, parents=(firing.parents[0], *counted))

    def _count(self, clause: Clause, facts: Sequence[Premise]) -> list[Premise] | None:
        if len(facts) < (needed := clause.at_least):
            return None
        origins = premises.countable(self._session, clause.rule_id, [fact.node_id for fact in facts])
        return strongest_choice(facts, lambda some: independent(needed, some, origins))

    def _with_windows(self, firings: Iterable[Firing]) -> Iterator[Firing]:
        aggregated = []
        for firing in firings:
            if (met := self._meet_windows(firing)) is None:
                continue
            if any(isinstance(premise, Aggregate) for premise in met.clause.windows):
                aggregated.append(met)
            else:
                yield met
        goals = [Goal(firing.clause.closing_plan(firing.bindings), firing.bindings) for firing in aggregated]
        room = sum(len(goal.plan.operations) + 1 for goal in goals)  # Conditions never branch.
        for solution in premises.solve(self._session, goals, None, room) or ():
            yield replace(aggregated[solution.goal], bindings=solution.bindings)

    def _meet_windows(self, firing: Firing) -> Firing | None:
        for premise in firing.clause.windows:
            found = self._windows.meet(premise, firing.bindings)
            if isinstance(found, Unmet):
                if found.over_at:
                    self.revisit_at = min(found.over_at, self.revisit_at or found.over_at)
                return None
            firing = replace(firing, bindings=found.bindings, parents=firing.parents + found.parents)
        return firing

    def _best(self, conclusion: Pattern, ways: Sequence[Firing]) -> Firing | None:
        nodes = self._beliefs[conclusion]
        # A session that cannot verify would only add a second pending step to the first.
        if "verifier" not in self._session.roles and any(node.standing is Status.PENDING for node in nodes):
            return None
        present = best_of(nodes, self._now)
        withdrawn = {node.parent_ids for node in nodes if node.standing in _WITHDRAWN}
        stronger = {
            ids: (strength, firing)
            for firing in ways
            if (ids := _parent_ids(firing)) not in withdrawn
            and (strength := strength_from(firing.parents, self._now))
            and (present is None or strength > present)
        }
        # Among equals, parents that are in no conflict come first.
        calm_first = sorted(
            stronger, key=lambda ids: (any(p.status in _IN_CONFLICT for p in stronger[ids][1].parents), ids)
        )
        strongest_first = sorted(calm_first, key=lambda ids: stronger[ids][0], reverse=True)
        firings = (stronger[ids][1] for ids in strongest_first)
        return next((f for f in firings if _can_pass(conclusion, f) and not self._is_circular(f, nodes)), None)

    def _is_circular(self, firing: Firing, belief: Sequence[Premise]) -> bool:
        """Only a document of a period can be outlasted by what rests on it, so only that calls for a walk."""
        documents = {node.node_id for node in belief if node.has_period}
        return bool(documents) and any(
            ancestor.node_id in documents
            for parent in firing.parents
            for ancestor in reads.proof(self._session, parent.node_id).nodes
        )


def _can_pass(conclusion: Pattern, firing: Firing) -> bool:
    """False if it is past a limit, or its parents plainly contradict each other."""
    facts = {conclusion, *(formula for parent in firing.parents if is_fact(formula := parent.formula))}
    return (
        facts.isdisjoint(map(negate, facts))
        and len(firing.parents) <= limits.RECORD_NODES
        and len(show(conclusion).encode()) <= limits.CLAIM_BYTES
    )


def _parent_ids(firing: Firing) -> tuple[int, ...]:
    return tuple(sorted({parent.node_id for parent in firing.parents}))


def _record(firing: Firing) -> Record:
    step = Step(
        node_id="D1",
        formula=show(firing.conclusion),
        parent_node_ids=_parent_ids(firing),
        transform_type=Transform.AGGREGATION if firing.clause.at_least else Transform.RULE_APPLICATION,
    )
    return Record(producer=PRODUCER, producer_version=PRODUCER_VERSION, derived_nodes=(step,))
