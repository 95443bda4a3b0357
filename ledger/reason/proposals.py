"""From the ways in which rules' premises are met, to the steps that are worth writing."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from ledger import limits
from ledger.formula import is_fact, negate, show, substitute
from ledger.formula.syntax import Aggregate, Not
from ledger.reason.clauses import Clause, Pattern
from ledger.reason.counting import independent
from ledger.reason.joins import Facts, Goal, solve
from ledger.reason.strength import Strength, best_of, ceiling, strength_from, strongest_choice
from ledger.reason.windows import Unmet, Windows
from ledger.records.premises import Bindings, Premise, Proposal
from ledger.records.vocabulary import Status, Transform
from ledger.store import premises, reads
from ledger.store.session import Session

PRODUCER = "reason-worker"
PRODUCER_VERSION = "1"

_IN_CONFLICT = (Status.CONTRADICTED, Status.UNDERMINED)
_WITHDRAWN = (Status.RETRACTED, Status.VERIFICATION_FAILED, Status.SUPERSEDED)

_Ids = tuple[int, ...]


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
    """Remembers what it has read of the ledger, so it serves for one set of firings."""

    def __init__(self, session: Session, now: datetime) -> None:
        self._session = session
        self._now = now
        self._windows = Windows(session, now)
        self._beliefs: dict[str | None, Sequence[Premise]] = {None: ()}
        self._verifies = "verifier" in session.roles
        self.revisit_at: datetime | None = None

    def propose(self, firings: Sequence[Firing]) -> Iterator[Proposal]:
        """At most one step for each conclusion: the strongest, if it makes the belief stronger than it is.

        The ledger is read at once. The steps are chosen as they are taken, which can be while others are stored.
        """
        self._read_beliefs(firing.claim for firing in firings)
        hopeful = [firing for firing in firings if self._may_strengthen(firing)]
        ways: dict[str, list[Firing]] = defaultdict(list)
        for firing in self._with_windows(self._with_counts(hopeful)):
            if firing.claim and len(firing.claim.encode()) <= limits.CLAIM_BYTES:
                ways[firing.claim].append(firing)
        self._read_beliefs(ways)
        return (best for claim, found in ways.items() if (best := self._best(found, self._beliefs[claim])))

    def _read_beliefs(self, claims: Iterable[str | None]) -> None:
        unread = [claim for claim in dict.fromkeys(claims) if claim and claim not in self._beliefs]
        self._beliefs.update(zip(unread, premises.stating(self._session, unread), strict=True))

    def _may_strengthen(self, firing: Firing) -> bool:
        nodes = self._beliefs[firing.claim]
        if not nodes or (present := best_of(nodes, self._now)) is None:
            return True
        return ceiling(firing.parents[:1] if firing.clause.at_least else firing.parents) > present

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
                yield firing._replace(parents=(firing.parents[0], *counted))

    def _count(self, clause: Clause, facts: Sequence[Premise]) -> list[Premise] | None:
        if len(facts) < (needed := clause.at_least):
            return None
        origins = premises.countable(self._session, clause.rule_id, [fact.node_id for fact in facts])
        return strongest_choice(facts, lambda some: independent(needed, some, origins))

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

    def _best(self, ways: Sequence[Firing], belief: Sequence[Premise]) -> Proposal | None:
        present, withdrawn = None, set()
        if belief:
            # A session that cannot verify would only add a second pending step to the first.
            if not self._verifies and any(node.standing is Status.PENDING for node in belief):
                return None
            present = best_of(belief, self._now)
            withdrawn = {node.parent_ids for node in belief if node.standing in _WITHDRAWN}
        stronger = {}
        for firing in ways:
            ids = tuple(sorted({parent.node_id for parent in firing.parents}))
            strength = None if ids in withdrawn else strength_from(firing.parents, self._now)
            if strength and (present is None or strength > present):
                stronger[ids] = strength, firing
        for ids in _best_first(stronger) if len(stronger) > 1 else stronger:
            firing = stronger[ids][1]
            if _can_pass(firing) and not (belief and self._is_circular(firing, belief)):
                transform = Transform.AGGREGATION if firing.clause.at_least else Transform.RULE_APPLICATION
                return Proposal(firing.conclusion, ids, transform)
        return None

    def _is_circular(self, firing: Firing, belief: Sequence[Premise]) -> bool:
        """Only a document of a period can be outlasted by what rests on it, so only that calls for a walk."""
        documents = {node.node_id for node in belief if node.has_period}
        return bool(documents) and any(
            ancestor.node_id in documents
            for parent in firing.parents
            for ancestor in reads.proof(self._session, parent.node_id).nodes
        )


def _best_first(ways: Mapping[_Ids, tuple[Strength, Firing]]) -> list[_Ids]:
    """Among equals, parents that are in no conflict come first."""
    calm_first = sorted(ways, key=lambda ids: (any(p.status in _IN_CONFLICT for p in ways[ids][1].parents), ids))
    return sorted(calm_first, key=lambda ids: ways[ids][0], reverse=True)


def _can_pass(firing: Firing) -> bool:
    """False if it has too many parents, or they plainly contradict each other or the conclusion."""
    formulas = [parent.formula for parent in firing.parents]
    formulas.append(firing.conclusion)
    denied = [negate(formula) for formula in formulas if isinstance(formula, Not) and is_fact(formula)]
    return len(firing.parents) <= limits.RECORD_NODES and (not denied or set(denied).isdisjoint(formulas))
