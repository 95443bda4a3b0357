"""One pass of the rule engine: read what has changed, propose what follows, and go on until nothing is new."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import cached_property, partial
from itertools import islice

from ledger.core import submissions
from ledger.core.formula import atom_of
from ledger.core.vocabulary import Status
from ledger.db.session import Session
from ledger.rules import queries
from ledger.rules.agenda import Rulebook, Subset, Task
from ledger.rules.allowances import Allowances
from ledger.rules.joins import Facts, Goal, Solution, solve
from ledger.rules.outbox import Batch, Outbox, Wait, Write
from ledger.rules.premises import Bookmark, Changes
from ledger.rules.proposals import Firing, Proposer, fire
from ledger.rules.results import Pass
from ledger.rules.strength import FOREVER
from ledger.rules.timetable import Timetable

# A pass stops at these, and the next goes on.
MOST_ROUNDS = 1000
MOST_STEPS = 250_000
MOST_SECONDS = 600

MOST_JOIN_ROWS = 200_000  # For one fact, whose join cannot be cut into pieces.

_CHANGES_AT_ONCE = 2000
_MATCHES_AT_ONCE = 10_000  # This, and not the size of the ledger, sets how much memory a pass takes.
_RECORDS_AT_ONCE = 500  # One write. Other writers wait for it, so it is kept short.
_PIECES = 8  # Each join that is given up is wasted, so one that is too wide is cut into more than two.

_Work = Iterator[Batch | Wait]


class _BoundReached(Exception):
    pass


class Engine:
    """`should_stop` is asked between writes, and `should_yield` only where the next pass will not have to go back.

    Only a session that verifies moves the shared bookmark: what any other writes stays pending, and the worker must
    still come to it.
    """

    def __init__(
        self,
        session: Session,
        write: Write,
        should_stop: Callable[[], bool],
        subset: Subset | None = None,
        should_yield: Callable[[], bool] = lambda: False,
    ) -> None:
        self._subset = subset
        self._bookmark = subset.name if subset else None
        self._session = session
        self._outbox = Outbox(write)
        self._should_stop, self._should_yield = should_stop, should_yield
        self._allowances = Allowances({})
        self._started = time.monotonic()
        self._rulebook: Rulebook | None = None
        self._timetable = Timetable(session)
        self._revisit_at: datetime | None = None
        self._too_wide: set[int] = set()
        self._concluded: set[str] = set()  # The predicates of this round.
        self._cuts_joins = False
        self._stopped: str | None = None

    def run(self) -> Pass:
        """A rule with a wide join could take all of every pass, so it waits until the others have had their turn."""
        queries.tick(self._session)
        self._outbox.store(self._sweep())
        if self._too_wide:
            self._too_wide, self._cuts_joins, self._stopped = set(), True, None
            self._outbox.store(self._sweep())
        if self._too_wide:
            widest = min(self._too_wide)
            self._stopped = f"the rule at node {widest} joins more than {MOST_JOIN_ROWS:,} rows for one fact"
        if self._stopped:
            return Pass(self._outbox.added, complete=False, reason=self._stopped)
        self._allowances.caught_up()
        if self._allowances.unsaved:
            self._save(0)
        aside = tuple(rule_id for rule_id in self._allowances.set_aside() if self._rules().rule(rule_id))
        reason = f"the rule at node {aside[0]} concluded too much, and is set aside" if aside else None
        return Pass(self._outbox.added, complete=not aside, reason=reason, set_aside=aside)

    def _sweep(self) -> _Work:
        """Read from the bookmark to the end of the history, or to a bound."""
        try:
            yield from self._catch_up()
        except _BoundReached as reached:
            self._stopped = str(reached)
            if self._allowances.unsaved:
                self._save(0)

    def _catch_up(self) -> _Work:
        mark = queries.bookmark(self._session, self._bookmark)
        read, self._allowances = mark.change_id, Allowances(mark.allowances)
        if not self._subset and (renewed := self._allowances.renewed()):
            whole = [Task(each, Goal(each.plan(), {})) for each in self._rules().clauses if each.rule_id in renewed]
            yield from self._work(whole, Facts(), mark)
            yield Wait()
            self._allowances.applied_again()
            mark = queries.bookmark(self._session, self._bookmark)
        if mark.revisit_at and mark.revisit_at < mark.now and not self._subset:
            waiting = self._rules().touching([(mark.revisit_at, FOREVER)], self._timetable)
            yield from self._work(list(waiting), Facts(), mark)
            yield Wait()
            self._save(read, revisited=mark.revisit_at)
            mark = queries.bookmark(self._session, self._bookmark)
        for turn in range(MOST_ROUNDS):
            if read >= mark.last_change_id:
                return
            if turn:
                self._let_others_in()
            self._concluded.clear()
            self._allowances.begin_round()
            own_last_id = mark.last_node_id - self._outbox.added
            yield from self._round(read, mark)
            yield Wait()
            read, mark = mark.last_change_id, queries.bookmark(self._session, self._bookmark)
            # Another writer may never pause. Once no rule needs what this pass concluded, the rest is for the next.
            is_shared = mark.last_node_id > own_last_id + self._outbox.added
            if is_shared and self._concluded.isdisjoint(self._rules().predicates(mark.last_change_id)):
                return
        if read < mark.last_change_id:
            raise _BoundReached(f"it reached its bound of {MOST_ROUNDS:,} rounds")

    def _round(self, read: int, mark: Bookmark) -> _Work:
        """The server reads each stretch of the history while the one before it is joined."""
        upcoming = self._ask(read, mark)
        try:
            while read < mark.last_change_id:
                changes = self._changes(upcoming, mark)
                tasks, facts = self._rules().tasks(changes, self._timetable)
                if (read := changes.through) < mark.last_change_id:
                    upcoming = self._ask(read, mark)
                yield from self._work(tasks, facts, mark)
                self._outbox.once_stored(partial(self._save, read))
                if read < mark.last_change_id:
                    self._let_others_in()
        except _BoundReached:
            upcoming.reply.rows()
            raise

    def _let_others_in(self) -> None:
        if not self._too_wide and self._should_yield():
            raise _BoundReached("other ledgers are waiting")

    def _ask(self, after: int, mark: Bookmark) -> queries.Asked:
        """Facts that no rule mentions, as most conclusions are, stay in the database."""
        through = min(after + _CHANGES_AT_ONCE, mark.last_change_id)
        return queries.ask_for_changes(self._session, after, through, self._rules().predicates(through))

    def _changes(self, asked: queries.Asked, mark: Bookmark) -> Changes:
        changes = asked.changes()
        if changes.others:
            self._rulebook = None
            if not self._rules().predicates(changes.through) <= asked.predicates:
                return self._ask(changes.after, mark).changes()
        return changes

    @cached_property
    def _keyed(self) -> frozenset[str]:
        return submissions.changing_predicates(self._session)

    def _rules(self) -> Rulebook:
        if self._rulebook is None:
            self._rulebook = Rulebook(queries.rules(self._session), self._subset)
        return self._rulebook

    def _save(self, through: int, revisited: datetime | None = None) -> None:
        if "verifier" not in self._session.roles:
            return
        # Past a rule that is too wide, the bookmark stays, so that no later pass claims to be complete without it.
        through, revisited = (0, None) if self._too_wide else (through, revisited)
        spans, spent = self._timetable.unsaved, self._allowances.unsaved
        queries.move_bookmark(self._session, self._bookmark, through, revisited, self._revisit_at, spans, spent)
        spans.clear()
        spent.clear()

    def _work(self, tasks: Sequence[Task], facts: Facts, mark: Bookmark) -> _Work:
        """Join and propose, in lots that fit in memory."""
        self._respect_bounds()
        if not (tasks := [task for task in tasks if self._applies(task.clause.rule_id)]):
            return
        pieces = _cut(tasks, mark)
        most = min(len(tasks) + _MATCHES_AT_ONCE, MOST_JOIN_ROWS) if pieces else MOST_JOIN_ROWS
        if (solutions := solve(self._session, [task.goal for task in tasks], facts, most)) is not None:
            yield from self._propose(self._firings(tasks, solutions), mark.now)
        elif len(lots := _by_rule(tasks)) > 1 or (self._cuts_joins and pieces):
            for lot in lots if len(lots) > 1 else pieces:
                yield from self._work(lot, facts, mark)
        elif self._cuts_joins and (rule := self._rules().rule(tasks[0].clause.rule_id)) and rule.unvouched:
            self._allowances.exhaust(rule.node_id)
        else:
            self._too_wide.add(tasks[0].clause.rule_id)

    def _applies(self, rule_id: int) -> bool:
        conditional = (rule := self._rules().rule(rule_id)) is None or rule.standing is not Status.SUPPORTED
        return rule_id not in self._too_wide and not self._allowances.is_spent(rule_id, conditional)

    def _propose(self, firings: Sequence[Firing], now: datetime) -> _Work:
        self._timetable.note(firings)
        claims = {firing.claim for firing in firings}
        self._concluded |= {atom_of(firing.clause.head).predicate for firing in firings}
        # Counts and windows read more of the ledger than the beliefs that they conclude.
        if self._outbox.holds_any(claims) or any(each.clause.windows or each.clause.at_least for each in firings):
            yield Wait()
        proposer = Proposer(self._session, now, self._keyed)
        proposals = self._allowances.granted(proposer.propose(firings), firings, self._rules())
        self._revisit_at = min(filter(None, (self._revisit_at, proposer.revisit_at)), default=None)
        while batch := list(islice(proposals, _RECORDS_AT_ONCE)):
            self._respect_bounds()
            yield Batch(batch, claims)

    def _firings(self, tasks: Sequence[Task], solutions: Sequence[Solution]) -> list[Firing]:
        """The rules are read again, so that one that is retracted in a long pass stops at once."""
        cited = {tasks[solution.goal].clause.rule_id for solution in solutions}
        rules = {rule.node_id: rule for rule in queries.by_id(self._session, cited)}
        return [
            fire(clause, bindings, (rules[clause.rule_id], *facts))
            for goal, bindings, facts in solutions
            if (clause := tasks[goal].clause).rule_id in rules
        ]

    def _respect_bounds(self) -> None:
        share = 0.5 if self._too_wide and not self._cuts_joins else 1  # Half is kept for the rules that wait.
        if self._should_stop():
            raise _BoundReached("it was asked to stop")
        if self._outbox.expected >= MOST_STEPS * share:
            raise _BoundReached(f"it reached its bound of {MOST_STEPS:,} steps")
        if time.monotonic() - self._started > MOST_SECONDS * share:
            raise _BoundReached(f"it reached its bound of {MOST_SECONDS:,} seconds")


def _by_rule(tasks: Sequence[Task]) -> list[Sequence[Task]]:
    lots = defaultdict(list)
    for task in tasks:
        lots[task.clause.rule_id].append(task)
    return list(lots.values())


def _cut(tasks: Sequence[Task], mark: Bookmark) -> list[Sequence[Task]]:
    """Fewer tasks at a time or, where there is only one, fewer facts for its first premise. None, for a single fact."""
    if len(tasks) > 1:
        return [tasks[piece] for piece in _pieces(len(tasks))]
    ((clause, goal),) = tasks
    ids = range(goal.ids.start, min(goal.ids.stop, mark.last_node_id + 1))
    if goal.met or len(ids) < 2:
        return []
    return [[Task(clause, goal._replace(ids=ids[piece]))] for piece in _pieces(len(ids))]


def _pieces(length: int) -> list[slice]:
    size = math.ceil(length / _PIECES)
    return [slice(start, start + size) for start in range(0, length, size)]
