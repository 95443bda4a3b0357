"""One pass of the rule engine: read what has changed, propose what follows, and go on until nothing is new."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from ledger.formula import is_fact
from ledger.reason.agenda import Rulebook, Task, whole_task
from ledger.reason.proposals import Firing, Proposer
from ledger.records.premises import Bookmark, Solution
from ledger.records.record import Record
from ledger.records.results import Pass
from ledger.store import premises
from ledger.store.session import Session

# Rules can conclude without end, as `n(?x) -> n(?x + 1)` does. A pass stops at these, and the next goes on.
MOST_ROUNDS = 1000
MOST_STEPS = 250_000
MOST_SECONDS = 600

MOST_JOIN_ROWS = 200_000  # What one query may bring into memory.

_CHANGES_AT_ONCE = 2000
_RECORDS_AT_ONCE = 500  # One write. Other writers wait for it, so it is kept short.
_PIECES = 8  # Each join that is given up is wasted, so one that is too wide is cut into more than two.


class _BoundReached(Exception):
    pass


class Engine:
    """`write` submits records, verifies them if it can, and returns how many added a step.

    `should_stop` is asked between writes. Only a session that verifies moves the shared bookmark: what any other
    writes stays pending, and the worker must still come to it.
    """

    def __init__(
        self, session: Session, write: Callable[[Sequence[Record]], int], should_stop: Callable[[], bool]
    ) -> None:
        self._session = session
        self._write = write
        self._should_stop = should_stop
        self._started = time.monotonic()
        self._rulebook: Rulebook | None = None
        self._revisit_at: datetime | None = None
        self._set_aside: set[int] = set()
        self._cuts_joins = False
        self._derived = 0

    def run(self) -> Pass:
        """A rule with a wide join could take all of every pass, so it waits until the others have had their turn."""
        premises.tick(self._session)
        stopped = self._sweep()
        if self._set_aside:
            self._set_aside, self._cuts_joins = set(), True
            stopped = self._sweep()
        if self._set_aside:
            stopped = f"the rule at node {min(self._set_aside)} joins more than {MOST_JOIN_ROWS:,} rows for one fact"
        return Pass(self._derived, complete=stopped is None, reason=stopped)

    def _sweep(self) -> str | None:
        """Read from the bookmark to the end of the history. Returns what stopped it short, if anything did."""
        try:
            self._catch_up()
        except _BoundReached as reached:
            return str(reached)
        return None

    def _catch_up(self) -> None:
        mark = premises.bookmark(self._session)
        read = mark.change_id
        if mark.revisit_at and mark.revisit_at < mark.now:
            self._work([whole_task(clause, _ids(mark)) for clause in self._rules().windowed], None, mark)
            self._save(read, revisited=mark.revisit_at)
            mark = premises.bookmark(self._session)
        for _ in range(MOST_ROUNDS):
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
            raise _BoundReached(f"it reached its bound of {MOST_ROUNDS:,} rounds")

    def _rules(self) -> Rulebook:
        if self._rulebook is None:
            self._rulebook = Rulebook(premises.rules(self._session))
        return self._rulebook

    def _save(self, through: int, revisited: datetime | None = None) -> None:
        # Past a rule that was set aside, the bookmark stays, so that no later pass claims to be complete without it.
        if "verifier" in self._session.roles and not self._set_aside:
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
        """Solutions, in lots that fit in memory."""
        self._respect_bounds()
        tasks = [task for task in tasks if task.clause.rule_id not in self._set_aside]
        solutions = premises.solve(self._session, [task.goal for task in tasks], horizon, MOST_JOIN_ROWS)
        if solutions is not None:
            yield [(tasks[solution.goal], solution) for solution in solutions]
            return
        lots = _by_rule(tasks)
        if len(lots) == 1 and self._cuts_joins:
            lots = _cut(tasks)
        if len(lots) == 1:
            self._set_aside.add(tasks[0].clause.rule_id)
            return
        for lot in lots:
            yield from self._solve(lot, horizon)

    def _firings(self, solved: Sequence[tuple[Task, Solution]]) -> list[Firing]:
        cited = [(task.clause.rule_id, *task.met, *solution.node_ids) for task, solution in solved]
        nodes = {node.node_id: node for node in premises.by_id(self._session, {i for ids in cited for i in ids})}
        return [
            Firing(task.clause, solution.bindings, tuple(nodes[i] for i in ids))
            for (task, solution), ids in zip(solved, cited, strict=True)
            if all(i in nodes for i in ids)
        ]

    def _respect_bounds(self) -> None:
        share = 0.5 if self._set_aside and not self._cuts_joins else 1  # Half is kept for the rules that wait.
        if self._should_stop():
            raise _BoundReached("it was asked to stop")
        if self._derived >= MOST_STEPS * share:
            raise _BoundReached(f"it reached its bound of {MOST_STEPS:,} steps")
        if time.monotonic() - self._started > MOST_SECONDS * share:
            raise _BoundReached(f"it reached its bound of {MOST_SECONDS:,} seconds")


def _by_rule(tasks: Sequence[Task]) -> list[Sequence[Task]]:
    lots = defaultdict(list)
    for task in tasks:
        lots[task.clause.rule_id].append(task)
    return list(lots.values())


def _cut(tasks: Sequence[Task]) -> list[Sequence[Task]]:
    """Fewer tasks at a time or, where there is only one, fewer facts for its first premise."""
    task, ids = tasks[0], tasks[0].goal.ids
    if len(tasks) > 1 or ids is None:
        return [tasks[piece] for piece in _pieces(len(tasks))]
    return [[replace(task, goal=replace(task.goal, ids=ids[piece]))] for piece in _pieces(len(ids))]


def _pieces(length: int) -> list[slice]:
    size = math.ceil(length / _PIECES)
    return [slice(start, start + size) for start in range(0, length, size)]


def _ids(mark: Bookmark) -> range:
    return range(1, mark.last_node_id + 1)
