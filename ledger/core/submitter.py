"""Checks steps as a verifier and submits them as a writer. No write waits for a check.

Routine steps are checked first, and stored with their verdicts in one write. Any other is stored pending, and then
checked. A crash in between leaves its record stored whole, and that step for the worker.
"""

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ledger.core import checkers, pending, submissions, verdicts
from ledger.core.formula import is_fact
from ledger.core.formula.syntax import Connective, Formula
from ledger.core.results import Outcome
from ledger.core.submissions import Submission
from ledger.core.vocabulary import Status, Transform
from ledger.db.session import Reply, Session

# Gives verdicts on some steps, and returns what has then become of some derivations.
Grade = Callable[[Session, Sequence[int], Sequence[int]], list[Outcome]]
_Stored = Mapping[int, Formula | None]


class _Checked(NamedTuple):
    """A record, and its routine steps by name."""

    record: Submission
    passed: Mapping[str, Transform]

    @property
    def is_settled(self) -> bool:
        return len(self.passed) == len(self.record.steps)


@dataclass(slots=True)
class Submitter:
    """Steps that no checker decides go to `grade`, if there is one. A caller that holds a transaction gives none.

    Unless records are logged `whole`, one that adds no node is not logged and has no outcome. It counts the nodes
    `added` that did not fail, and has `met_negations` once it has written to a ledger in which something is denied.
    """

    session: Session
    grade: Grade | None = None
    whole: bool = True
    added: int = 0
    met_negations: bool = False

    def submit(self, record: Submission) -> Outcome:
        checked = self._check([record], self._cited([record]))
        return self._finish(checked, self._send(checked))[0]

    def stream(self, batches: Iterable[Sequence[Submission]], *, singly: bool = False) -> Iterator[list[Outcome]]:
        """The outcomes of each write. While the server stores a batch, the next is checked and one more is pulled.

        A batch is one write, unless its records are to be judged as if sent `singly`. It is then cut after each record
        that still needs a verdict, since those that follow must find that verdict given.
        """
        upcoming = iter(batches)
        if (batch := next(upcoming, None)) is None:
            return
        revoked = singly and self._verifies and (checkers.NAME, checkers.VERSION) in verdicts.revoked(self.session)
        checked = self._check(batch, self._cited(batch), revoked)
        batch = next(upcoming, None)
        while True:
            *earlier, last = _cut(checked) if singly and self._verifies else [checked]
            for run in earlier:
                yield self._finish(run, self._send(run))
            if batch is None:
                yield self._finish(last, self._send(last))
                return
            stored = self._cited(batch)
            reply = self._send(last)
            checked, batch = self._check(batch, stored, revoked), next(upcoming, None)
            # No write is in flight while the caller has its turn, so a slow caller never holds the head.
            yield self._finish(last, reply)

    @property
    def _verifies(self) -> bool:
        return "verifier" in self.session.roles

    def _cited(self, batch: Sequence[Submission]) -> _Stored:
        """A verifier takes stored parents from the store, never from whoever proposes the step."""
        ids = {
            parent for record in batch for cited in record.steps.values() for parent in cited if isinstance(parent, int)
        }
        return verdicts.cited_formulas(self.session, ids) if ids and self._verifies else {}

    def _check(self, batch: Sequence[Submission], stored: _Stored, revoked: bool = False) -> list[_Checked]:
        if revoked or not self._verifies:
            return [_Checked(record, {}) for record in batch]
        return [_Checked(record, self._passed(record, stored)) for record in batch]

    def _passed(self, record: Submission, stored: _Stored) -> dict[str, Transform]:
        passed: dict[str, Transform] = {}
        if not _is_stored_as_it_is(record.text):
            return passed
        formulas: dict[str | int, Formula | None] = dict(record.formulas.items())
        # A conjunction of facts says just what they do, so they can stand for it in the ground of a later step.
        joined: dict[str | int, set[str | int]] = {}
        for name, cited in record.steps.items():
            formulas |= {parent: stored.get(parent) for parent in cited if isinstance(parent, int)}
            names = {each for parent in cited for each in joined.get(parent) or (parent,)}
            ground = [
                formula
                for each in names
                if (formula := formulas.get(each)) and (each not in record.steps or is_fact(formula))
            ]
            if not (claim := formulas[name]) or len(ground) < len(names) or self.session.out_of_time():
                continue
            if found := checkers.routine(claim, ground):
                passed[name] = found
                if isinstance(claim, Connective) and all(map(is_fact, ground)):
                    joined[name] = names
        return passed

    def _send(self, run: Sequence[_Checked]) -> Reply:
        return self.session.send(
            submissions.submitting([each.record for each in run], self.whole, [each.passed for each in run])
        )

    def _finish(self, run: Sequence[_Checked], reply: Reply) -> list[Outcome]:
        stored = list(map(submissions.stored_from, reply.rows()))
        self.met_negations |= any(each.negations for each in stored)
        self.added += sum(each.added for each in stored)
        judged: dict[int, Outcome] = {}
        # A step that passed is still pending if its verifier has just been revoked, or if it rests on one that is.
        # Those records are finished apart, so that their outcomes show nothing of the verdicts on a later one.
        for settled in (True, False) if self._verifies else ():
            waiting = [
                (each.record, outcome)
                for each, (outcome, _, checked, _) in zip(run, stored, strict=True)
                if outcome
                and outcome.belief_id
                and each.is_settled is settled
                and not (settled and checked and outcome.status is not Status.PENDING)
            ]
            judged |= self._judge(waiting) if waiting else {}
        return [judged.get(outcome.derivation_id, outcome) for outcome, *_ in stored if outcome]

    def _judge(self, waiting: Sequence[tuple[Submission, Outcome]]) -> dict[int, Outcome]:
        """Check the steps that were stored pending. If any gets a verdict, return what has become of the records."""
        left = [outcome.nodes[name] for record, outcome in waiting for name in record.steps]
        submitted = [outcome.derivation_id for _, outcome in waiting]
        judged: list[Outcome] = []
        # A count waits for the verdicts on what it counts, so one round may not be all.
        while left and (found := pending.verdicts_on(self.session, left)):
            judged = verdicts.judge(self.session, found, submitted)
            self.added -= sum(not verdict.passed for verdict in found)
            decided = {verdict.node_id for verdict in found}
            left = [node_id for node_id in left if node_id not in decided]
        if self.grade and left:
            judged += self.grade(self.session, left, submitted)
        return {outcome.derivation_id: outcome for outcome in judged}


def _is_stored_as_it_is(text: str) -> bool:
    """PostgreSQL normalises text, and may know characters that Python does not. Two values here could be one there."""
    return text.isascii() or (text.isprintable() and unicodedata.is_normalized("NFC", text))


def _cut(checked: Sequence[_Checked]) -> list[list[_Checked]]:
    runs: list[list[_Checked]] = [[]]
    for each in checked:
        if runs[-1] and not runs[-1][-1].is_settled:
            runs.append([])
        runs[-1].append(each)
    return runs
