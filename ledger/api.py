"""The `Ledger` class. Commands and other doors are each a few lines over one of its methods.

What only some methods need is imported when they are called, so that a command which only reads starts quickly.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self, TypeVar

from ledger.audit import uses
from ledger.core import beliefs, changes
from ledger.core.formula import parse_pattern, parse_query
from ledger.core.record import Packet, Record, as_instant
from ledger.core.vocabulary import Failure, Grader, SourceKind, UseKind
from ledger.db.session import Session
from ledger.errors import BadInput

if TYPE_CHECKING:
    from ledger.access.principals import ListedLedger
    from ledger.audit.blind.samples import AuditLabel, Labelled, ReviewPacket, Sample, SampleKind, SampleReport
    from ledger.audit.exports.results import Export, ExportFormat
    from ledger.audit.results import CheckReport, Event, Use
    from ledger.audit.views.inspector import Inspector
    from ledger.core.results import Belief, Change, Node, Outcome, Proof, Source
    from ledger.core.verification import KnownVerifier
    from ledger.ingest.results import Followed, Imported, Ingested
    from ledger.jobs.reports import WorkReport
    from ledger.logic.abduction.results import Abduction, AbductionOptions, Library
    from ledger.logic.formalizer.results import Formalization
    from ledger.logic.problems import Contract, Script
    from ledger.logic.router.routes import Route
    from ledger.logic.solutions import Solution
    from ledger.prose.answers import ProseAnswer, QueuedQuestion
    from ledger.prose.questions import Review
    from ledger.rules.results import Answer, Pass
    from ledger.search.results import Found, Recall

_T = TypeVar("_T")
_V = TypeVar("_V")
_Word = TypeVar("_Word", bound=StrEnum)


class Ledger:
    """One ledger, as one login may use it. Threads may share it, and take turns.

    Methods raise `BadInput`, `NotAllowed` or `Unavailable`. A record that is refused is an `Outcome`, not an error.
    """

    def __init__(self, session: Session) -> None:
        """Use `Ledger.open`."""
        self._session = session

    @classmethod
    def open(cls, url: str | None = None, *, name: str | None = None, agent: str | None = None) -> Self:
        """`url` defaults to LEDGER_URL, else the embedded server; `name` to LEDGER_NAME, else `default`.

        It has all the login's rights, unless it is opened as an `agent`: a writer with only a source of its own.
        """
        if agent is not None:
            from ledger.access.session import open_as_agent

            return cls(open_as_agent(url, name, agent))
        return cls(Session(url, name))

    @property
    def name(self) -> str:
        return self._session.name

    def close(self) -> None:
        self._session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.close()

    # Writing

    def derive(self, record: Record | Mapping[str, Any]) -> Outcome:
        """Submit a record. If this login is also a verifier, its steps are checked at once."""
        from ledger.rules import passes

        return passes.derive(self._session, Record.of(record), _grade)

    def derive_all(
        self, records: Iterable[Record | Mapping[str, Any]], *, progress: Callable[[Outcome], None] | None = None
    ) -> list[Outcome]:
        """Validate every record, then store them in batches. `progress` is told each outcome once it is stored."""
        from ledger.rules import batches

        return batches.derive_all(self._session, records, progress or (lambda _: None), _grade)

    def ingest(
        self,
        *files: str | Path,
        pack: str | Path,
        progress: Callable[[str, int, int | None], None] | None = None,
        encoding: str | None = None,
        timezone: str | None = None,
        year: int | None = None,
    ) -> list[Ingested]:
        """Store what a pack reads in files. `progress` is told the task in hand, how much is done, and of how much.

        `encoding`, `timezone` and `year` take the place of the pack's.
        """
        from ledger.ingest import store
        from ledger.ingest.pack import Pack

        loaded = Pack.load(pack, encoding=encoding, timezone=timezone, year=year)
        return self._contested(store.ingest(self._session, files, loaded, progress or (lambda *_: None)))

    def follow(
        self,
        file: str | Path,
        *,
        pack: str | Path,
        stop: threading.Event | None = None,
        encoding: str | None = None,
        timezone: str | None = None,
        year: int | None = None,
    ) -> Iterator[Followed]:
        """Store what a growing file says, across rotation, until `stop` is set. Yields what each look finds."""
        from ledger.ingest import follow
        from ledger.ingest.pack import Pack

        loaded = Pack.load(pack, encoding=encoding, timezone=timezone, year=year)
        return follow.follow(self._session, file, loaded, stop or threading.Event())

    def import_beliefs(
        self,
        file: str | Path,
        *,
        source: str,
        columns: Mapping[str, str] | None = None,
        labels: Mapping[str, str] | None = None,
        timezone: str | None = None,
        day_first: bool | None = None,
        encoding: str | None = None,
    ) -> Imported:
        """Bring in another system's table of beliefs, as speculative inputs of a `model` source."""
        from ledger.ingest import imports

        return imports.import_beliefs(self._session, file, source, columns, labels, timezone, day_first, encoding)

    def reason(self) -> Pass:
        """Check pending steps, then apply the rules until nothing is new or a bound is reached."""
        from ledger.jobs import work

        self._session.require("writer")
        return work.reason(self._session)

    # Reading

    def beliefs(
        self,
        pattern: str | None = None,
        *,
        all: bool = False,
        as_of: datetime | str | None = None,
        valid_at: datetime | str | None = None,
        after: int = 0,
        limit: int | None = None,
    ) -> list[Belief]:
        """The supported beliefs, or `all`, that match a pattern such as `down(_)`.

        `as_of` reads the ledger as it stood at a moment. `valid_at` judges each belief for a moment in the world.
        They come in order of `belief_id`: for the next page, give the last one seen as `after`.
        """
        return beliefs.beliefs(
            self._session,
            None if pattern is None else _read("pattern", parse_pattern, pattern),
            not all,
            None if as_of is None else _read("as_of", as_instant, as_of),
            None if valid_at is None else _read("valid_at", as_instant, valid_at),
            _read("after", _id, after),
            None if limit is None else _read("limit", _id, limit),
        )

    def search(self, query: str, *, all: bool = False, limit: int = 20) -> Found:
        """The supported beliefs, or `all`, whose claim or evidence has some of the words, the best match first."""
        from ledger.search import recall

        return recall.search(self._session, query, all, limit)

    def recall(self, query: str, *, conditional: bool = False, limit: int | None = None, budget: int = 4000) -> Recall:
        """A search as text for an agent, in at most `budget` characters. `conditional` adds beliefs of that status."""
        from ledger.search import recall

        return recall.recall(self._session, query, conditional, limit, budget)

    def why(self, node_id: int) -> Proof:
        """A node and all that it rests on. For a belief, give its `node_id`."""
        return beliefs.proof(self._session, _id(node_id))

    def ask(self, query: str) -> Answer:
        """True, false, or unknown with what is missing. If this login may write, the rules are applied first."""
        from ledger.jobs import work
        from ledger.rules import passes, queries
        from ledger.rules.answers import answer

        formula = _read("query", parse_query, query)
        # A formal question never waits for a model.
        reasoned = self._session.may_write and work.reason(self._session, prose=False).complete
        caught_up = reasoned and "verifier" in self._session.roles
        with self._session.transaction("reader", snapshot=True):
            mark = queries.bookmark(self._session)
            is_read = mark.change_id >= mark.last_change_id and not passes.set_aside(self._session, mark)
            return replace(answer(self._session, formula), complete=caught_up or is_read)

    def ask_packets(self, packets: Iterable[Packet | Mapping[str, Any]]) -> Iterator[Answer]:
        """Answer each packet from its own evidence alone, in order. Nothing is stored."""
        from ledger.rules.packets import ask_packets

        return ask_packets(self._session, [Packet.of(packet) for packet in packets])

    def sql(self, query: str) -> list[Mapping[str, Any]]:
        """Run one statement, read-only, as an auditor of this ledger."""
        return list(beliefs.run_query(self._session, query))

    def sources(self) -> list[Source]:
        """The sources, and who may write from them."""
        return beliefs.sources(self._session)

    # The Logic Gate

    def route(self, text: str, *, tier: int = 1, keep_text: bool = False) -> Route:
        """Say which tool a task needs, and why. The decision is logged, with the task's words only if `keep_text`."""
        from ledger.logic.router import route

        return route.route(self._session, text, tier=tier, keep_text=keep_text)

    def erase_route(self, task_id: str) -> int:
        """Remove for good the words that were kept of a routed task, and return how many decisions held them."""
        from ledger.logic.router import route

        return route.erase_route_text(self._session, task_id)

    def solve(
        self,
        problem: Contract | Script | Mapping[str, Any],
        *,
        validate: bool = False,
        record: bool = False,
        source: str | None = None,
    ) -> Solution:
        """Put a problem to the solver. A formula with an error is a FORMALIZATION_FAILED solution, not an exception.

        `validate` also tests the formulas against their words. `record` stores what follows, with the premises that
        it needs as inputs from `source`.
        """
        from ledger.logic import gate
        from ledger.logic.problems import Contract, Script

        checked = problem if isinstance(problem, Script) else Contract.of(problem)
        return gate.solve(self._session, checked, validate, record, source)

    def formalize(
        self, text: str, *, solve: bool = False, record: bool = False, source: str | None = None
    ) -> Formalization:
        """Have the proposer model turn a text into a contract. `record` solves it too, and is as for `solve`."""
        from ledger.logic.formalizer import formalize

        return formalize.formalize(self._session, text, solve, record, source)

    def abduce(
        self,
        problem: Contract | Mapping[str, Any],
        *,
        library: Library | Mapping[str, Any] | None = None,
        options: AbductionOptions | None = None,
        record: bool = False,
        source: str | None = None,
    ) -> Abduction:
        """Look in a `library`, or else ask the proposer, for rules that settle a query, if only conditionally."""
        from ledger.logic.abduction import abduce

        return abduce.abduce(self._session, problem, library=library, options=options, record=record, source=source)

    # Questions in prose

    def ask_prose(
        self, question: str, *, tier: int = 1, without: Iterable[str] = (), paths: int | None = None
    ) -> ProseAnswer:
        """Have the proposer model answer from stored evidence, and check its steps. `without` names rungs to skip."""
        from ledger.prose import ask
        from ledger.prose.answers import Ladder

        return ask.ask_prose(self._session, question, tier=tier, ladder=Ladder.of(without, paths))

    def queue_question(
        self, question: str, *, tier: int = 1, without: Iterable[str] = (), paths: int | None = None
    ) -> int:
        """Leave a question for the reason-worker, and return its id. Only the worker needs a model."""
        from ledger.prose import ask
        from ledger.prose.answers import Ladder

        return ask.queue_question(self._session, question, tier, Ladder.of(without, paths))

    def questions(self, question_id: int | None = None) -> list[QueuedQuestion]:
        """The queued questions that this login may see, oldest first, or just one."""
        from ledger.prose import ask

        return ask.queued(self._session, None if question_id is None else _id(question_id))

    def erase_question(self, question_id: int) -> None:
        """Remove for good the words of a queued question and of its answer."""
        from ledger.prose import queue

        queue.erase(self._session, _id(question_id))

    # A person's verdicts

    def review_queue(self, *, vetoes: bool = False, after: tuple[int, int] | None = None) -> Iterator[Review]:
        """The steps that want a person, highest tier first. `vetoes` adds those that a model or an audit failed.

        To go on `after` one, give its tier and its node.
        """
        from ledger.prose import review

        return review.queue(self._session, vetoes, after)

    def review(
        self,
        node_id: int,
        *,
        passed: bool,
        failure: Failure | str | None = None,
        reason: str | None = None,
        seen: str | None = None,
    ) -> Node:
        """Record this login's verdict on a step, as a person's. `seen` is that of the `Review` which they read."""
        from ledger.prose import review

        return self._contested(review.review(self._session, _id(node_id), passed, failure, reason, seen))

    # The blind audit

    def draw_sample(
        self, kind: SampleKind | str = "random", *, size: int | None = None, seed: int | None = None
    ) -> Sample:
        """Draw and record a sample. Unless given a `seed`, the database makes one."""
        from ledger.audit.blind import reports

        return reports.draw(self._session, kind, size=size, seed=seed)

    def samples(self) -> list[Sample]:
        """The samples, newest first."""
        from ledger.audit.blind import reports

        return reports.samples(self._session)

    def sample_packets(
        self, sample_id: int, *, unlabelled: bool = False, limit: int | None = None
    ) -> list[ReviewPacket]:
        """What a reviewer is shown. `unlabelled` leaves out what a person has labelled."""
        from ledger.audit.blind import reports

        return reports.packets(self._session, sample_id, unlabelled=unlabelled, limit=limit)

    def label(self, labels: Iterable[AuditLabel]) -> list[Change]:
        """Record all the labels or none, and return the statuses that they changed."""
        from ledger.audit.blind import reports

        return reports.label(self._session, list(labels))

    def sample_sheet(self, sample_id: int, *, unlabelled: bool = False) -> str:
        """The packets as CSV, with blank columns for the labels. Save it as UTF-8."""
        from ledger.audit.blind import sheets

        return sheets.write(self._session, sample_id, unlabelled)

    def read_sheet(
        self, sample_id: int, file: str | Path, *, grader_tier: Grader | str = "human", grader_name: str | None = None
    ) -> Labelled:
        """Record all the labels of a filled sheet, or none. `grader_tier` is human or model."""
        from ledger.audit.blind import sheets
        from ledger.files import opened

        with opened(str(file)) as (stream, name):
            return sheets.read(self._session, sample_id, stream, name, grader_tier, grader_name)

    def judge_sample(self, sample_id: int) -> Labelled:
        """Have the judge model label what no model has. If it had a `fault`, call again for the rest."""
        from ledger.audit.blind import judge

        return judge.judge(self._session, sample_id)

    def sample_report(self, sample_id: int) -> SampleReport:
        """A sample's rates, with their 95% intervals."""
        from ledger.audit.blind import reports

        return reports.report(self._session, sample_id)

    def dismiss(self, node_id: int) -> None:
        """Take a step that a label queued out of the review queue. No status changes."""
        from ledger.audit.blind import reports

        reports.dismiss(self._session, node_id)

    # Changing one's mind. Each returns the nodes whose status changed.

    def retract(self, node_id: int, *, reason: str, dry_run: bool = False) -> list[Change]:
        """Withdraw a node, and return what falls with it."""
        changed = changes.retract(self._session, _id(node_id), reason, dry_run)
        return changed if dry_run else self._contested(changed)

    def retract_source(self, name: str, *, reason: str, dry_run: bool = False) -> list[Change]:
        """Retract every input that is stored from a source. Its silence until now then proves nothing either."""
        changed = changes.retract_source(self._session, name, reason, dry_run)
        return changed if dry_run else self._contested(changed)

    def restore(self, node_id: int, *, reason: str) -> list[Change]:
        """Undo a retraction."""
        return self._contested(changes.restore(self._session, _id(node_id), reason))

    def restore_source(self, name: str, *, reason: str) -> list[Change]:
        """Undo the retraction of a source as a whole."""
        return self._contested(changes.restore_source(self._session, name, reason))

    def contradict(self, node_id: int, other_id: int, *, withdraw: bool = False) -> list[Change]:
        """Declare that the claims of two nodes conflict, or `withdraw` that."""
        return self._contested(changes.contradict(self._session, _id(node_id), _id(other_id), not withdraw))

    def erase(self, node_id: int, *, reason: str) -> list[Change]:
        """Remove for good the words of a node, of every input of its origin, and of all that rests on them."""
        return self._contested(changes.erase(self._session, _id(node_id), reason))

    def erase_derivation(self, derivation_id: int, *, reason: str) -> None:
        """Remove for good the words of a rejected record."""
        changes.erase_derivation(self._session, _id(derivation_id), reason)

    # Consequences

    def record_use(self, node_id: int, kind: UseKind | str, *, tier: int = 1, note: str | None = None) -> Use:
        """Record that something was done on the strength of a belief, which any of its nodes may name."""
        if tier not in range(5):
            raise BadInput("tier: expected 0, 1, 2, 3 or 4")
        return uses.record_use(self._session, _id(node_id), _word(UseKind, kind), int(tier), note)

    def feed(self, after: int = 0, *, limit: int = 1000) -> list[Event]:
        """Changes to beliefs that had been used, in commit order. Resume `after` the last `event_id` seen."""
        return uses.feed(self._session, _id(after), min(_id(limit), 2**31 - 1))

    # Proof of the history

    def head(self) -> str:
        """The end of the hash chain. Keep it elsewhere, and `check` can later prove that nothing up to it changed."""
        from ledger.audit import check

        return check.head(self._session)

    def check(self, head: str | None = None) -> CheckReport:
        """Verify the chain, compute every root and status again, and replay the exact verdicts."""
        from ledger.audit import check

        return check.check(self._session, head)

    def export(self, node_id: int, format: ExportFormat | str = "certificate", *, node: bool = False) -> Export:
        """A belief's whole proof, as a file's content. With `node`, it is that of the very node, not the best."""
        from ledger.audit.exports import export

        return export.export(self._session, _id(node_id), format, node=node)

    def inspector(self) -> Inspector:
        """The further reads that the auditors' pages show. They may change in any release."""
        from ledger.audit.views.inspector import Inspector

        return Inspector(self._session)

    # The workers

    def status(self) -> WorkReport:
        """The backlog, and how each scheduled job stands."""
        from ledger.jobs import work

        return work.status(self._session)

    def retry(self, job: str) -> None:
        """Let the workers try a parked job again, and what it had set aside."""
        from ledger.jobs import leases

        leases.retry(self._session, job)

    # Administration

    def ledgers(self, prefix: str = "", *, after: str = "", limit: int | None = None) -> list[ListedLedger]:
        """The ledgers that this login may see, by name. For the next page, give the last name seen as `after`."""
        from ledger.access import ledgers

        return ledgers.listed(self._session, prefix, after, None if limit is None else _read("limit", _id, limit))

    def delete(self) -> int:
        """Remove this ledger for good, and return how many nodes it had. Whoever has it open is then refused."""
        from ledger.access import ledgers

        return ledgers.delete(self._session)

    def add_source(self, name: str, kind: SourceKind | str, *, trusted: bool = False) -> None:
        """Register a source."""
        changes.add_source(self._session, name, _word(SourceKind, kind), trusted)

    def trust_source(self, name: str, *, withdraw: bool = False) -> list[Change]:
        """Take a person's or a tool's word as supported, what is stored already too, or `withdraw` that trust."""
        return self._contested(changes.trust_source(self._session, name, not withdraw))

    def grant(self, login: str, *, source: str | None = None, withdraw: bool = False) -> None:
        """Let a PostgreSQL login use this ledger and, if one is named, write inputs from a source."""
        changes.set_grant(self._session, login, source, not withdraw)

    def verifiers(self) -> list[KnownVerifier]:
        """The versions of the verifiers, and their verdicts."""
        from ledger.prose import review

        return review.verifiers(self._session)

    def trust_verifier(self, name: str, version: str, *, withdraw: bool = False) -> list[Change]:
        """Accept the passes of one version of a model, those already given too, or `withdraw` that trust."""
        return self._contested(changes.trust_verifier(self._session, name, version, not withdraw))

    def revoke_verifier(self, name: str, version: str) -> list[Change]:
        """Void every verdict of one version of a verifier, for good."""
        return changes.revoke_verifier(self._session, name, version)

    def _contested(self, result: _T) -> _T:
        """A write returns only once the rules that could contradict a fact have met it."""
        from ledger.rules import passes

        passes.apply_contested(self._session)
        return result


def _grade(session: Session, node_ids: Sequence[int], submitted: Sequence[int]) -> list[Outcome]:
    from ledger.prose import grades

    return grades.grade(session, node_ids, submitted)


def _read(field: str, reader: Callable[[_V], _T], value: _V) -> _T:
    try:
        return reader(value)
    except BadInput as error:
        raise BadInput(f"{field}: {error}") from None


def _word(words: type[_Word], value: str) -> _Word:
    try:
        return words(value)
    except ValueError:
        raise BadInput(f"kind: expected one of {', '.join(words)}") from None


def _id(value: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or not 0 <= value < 2**63:
        raise BadInput(f"{value!r} is not an id: expected a whole number that is not negative")
    return value
