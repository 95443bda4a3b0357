"""One pass of the rule engine: read what has changed, propose what follows, and go on until nothing is new."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from ledger.formula import is_fact
from ledger.reason.agenda import Rulebook, Task, whole_task
from ledger.reason.proposals import Firing, Proposer
from ledger.records.premises import Bookmark, Premise, Solution
from ledger.records.record import Record
from ledger.records.results import Pass
from ledger.store import premises
from ledger.store.session import Session

_CHANGES_AT_ONCE = 2000
_RECORDS_AT_ONCE = 500  # One write. Other writers wait for it, so it is kept short.


@dataclass(frozen=True, slots=True)
class Bounds:
    """Rules can conclude without end, as `n(?x) -> n(?x + 1)` does. A pass stops at these, and the next goes on."""

    rounds: int = 1000
    steps: int = 250_000
    seconds: float = 600
    join_rows: int = 200_000


class _BoundReached(Exception):
    pass


class Engine:
    """`write` submits records, verifies them if it can, and returns how many added a step.

    `should_stop` is asked between writes. Only a session that verifies moves the shared bookmark: what any other
    writes stays pending, and the worker must still come to it.
    """

    def __init__(
        self,
        session: Session,
        write: Callable[[Sequence[Record]], int],
        should_stop: Callable[[], bool] = lambda: False,
        bounds: Bounds = Bounds(),
    ) -> None:
        self._session = session
        self._write = write
        self._should_stop = should_stop
        self._bounds = bounds
        self._deadline = time.monotonic() + bounds.seconds
        self._rulebook: Rulebook | None = None
        self._revisit_at: datetime | None = None
        self._too_wide: int | None = None
        self._derived = 0

    def run(self) -> Pass:
        try:
            self._catch_up()
        except _BoundReached as reached:
            return Pass(self._derived, complete=False, reason=str(reached))
        if self._too_wide is not None:
            reason = f"the rule at node {self._too_wide} joins more than {self._bounds.join_rows:,} rows for one fact"
            return Pass(self._derived, complete=False, reason=reason)
        return Pass(self._derived, complete=True)

    def _catch_up(self) -> None:
        premises.tick(self._session)
        mark = premises.bookmark(self._session)
        read = mark.change_id
        if mark.revisit_at and mark.revisit_at < mark.now:
            self._work([whole_task(clause, _ids(mark)) for clause in self._rules().windowed], None, mark)
            self._save(read, revisited=mark.revisit_at)
            mark = premises.bookmark(self._session)
        for _ in range(self._bounds.rounds):
            if read >= mark.last_change_id:
                return
            while read < mark.last_change_id:
                through = min(read + _CHANGES_AT_ONCE, mark.last_change_id)
                changes = premises.changes(self._session, read, through)
                if not all(is_fact(node.formula) for node in changes.nodes):
                    self._rulebook = None
                self._work(self._rules().tasks(changes, _ids(mark)), through, mark)
                self._save(read := through)
            mark = premises.bookmark(self._session)
        if read < mark.last_change_id:
            raise _BoundReached(f"it reached its bound of {self._bounds.rounds:,} rounds")

    def _rules(self) -> Rulebook:
        if self._rulebook is None:
            self._rulebook = Rulebook(premises.rules(self._session))
        return self._rulebook

    def _save(self, through: int, revisited: datetime | None = None) -> None:
        # Past a join that was given up, the bookmark stays, so that no later pass claims to be complete.
        if "verifier" in self._session.roles and self._too_wide is None:
            premises.move_bookmark(self._session, through, revisited, self._revisit_at)

    def _work(self, tasks: Sequence[Task], horizon: int | None, mark: Bookmark) -> None:
        for solved in self._solve(tasks, horizon):
            proposer = Proposer(self._session, mark.now)
            records = proposer.propose(self._firings(solved))
            self._revisit_at = min(filter(None, (self._revisit_at, proposer.revisit_at)), default=None)
            for start in range(0, len(records), _RECORDS_AT_ONCE):
                self._respect_bounds()
                self._derived += self._write(records[start : start + _RECORDS_AT_ONCE])

    def _solve(self, tasks: Sequence[Task], horizon: int | None) -> Iterator[list[tuple[Task, Solution]]]:
        """Solutions, in lots that fit in memory: work that gives too many is halved."""
        self._respect_bounds()
        solutions = premises.solve(self._session, [task.goal for task in tasks], horizon, self._bounds.join_rows)
        if solutions is not None:
            yield [(tasks[solution.goal], solution) for solution in solutions]
        elif len(tasks) > 1:
            yield from self._solve(tasks[: len(tasks) // 2], horizon)
            yield from self._solve(tasks[len(tasks) // 2 :], horizon)
        elif tasks[0].clause.rule_id == self._too_wide:
            return
        elif (ids := tasks[0].goal.ids) is not None and len(ids) > 1:
            for half in (ids[: len(ids) // 2], ids[len(ids) // 2 :]):
                yield from self._solve([replace(tasks[0], goal=replace(tasks[0].goal, ids=half))], horizon)
        else:
            self._too_wide = tasks[0].clause.rule_id

    def _firings(self, solved: Sequence[tuple[Task, Solution]]) -> list[Firing]:
        cited = [(task.clause.rule_id, *task.met, *solution.node_ids) for task, solution in solved]
        nodes: dict[int, Premise] = {
            node.node_id: node for node in premises.by_id(self._session, {i for ids in cited for i in ids})
        }
        return [
            Firing(task.clause, solution.bindings, tuple(nodes[i] for i in ids))
            for (task, solution), ids in zip(solved, cited, strict=True)
            if all(i in nodes for i in ids)
        ]

    def _respect_bounds(self) -> None:
        if self._should_stop():
            raise _BoundReached("it was asked to stop")
        if self._derived >= self._bounds.steps:
            raise _BoundReached(f"it reached its bound of {self._bounds.steps:,} steps")
        if time.monotonic() > self._deadline:
            raise _BoundReached(f"it reached its bound of {self._bounds.seconds:g} seconds")


def _ids(mark: Bookmark) -> range:
    return range(1, mark.last_node_id + 1)
