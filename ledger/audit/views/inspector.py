"""What an auditor reads of a ledger, beyond its public methods."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ledger import limits
from ledger.audit.blind import labelled, queries, reports
from ledger.audit.blind.samples import ReviewPacket, Sample, SampleKind
from ledger.audit.views import case, dashboard, details, lists, memories
from ledger.audit.views.case import Case
from ledger.audit.views.dashboard import CountedRecord, Dashboard, Result
from ledger.audit.views.memories import Recollection, Surroundings
from ledger.core.vocabulary import Failure, Status
from ledger.db.session import Session
from ledger.prose import review_queue
from ledger.prose.questions import Review


@dataclass(frozen=True, slots=True)
class Effect:
    """A node as it stands, and what would become of it."""

    node: details.Detail
    status: Status
    erased: bool


class Inspector:
    def __init__(self, session: Session) -> None:
        session.require("auditor")
        self._session = session

    def dashboard(self) -> Dashboard | None:
        return dashboard.read(self._session)

    def behind(self, figure: str, skipped: int, most: int) -> details.Some[details.Detail | CountedRecord]:
        return dashboard.behind(self._session, figure, skipped, most)

    def results(self) -> dict[str, list[Result]]:
        return dashboard.results(self._session)

    def by_status(self) -> dict[Status, int]:
        return lists.by_status(self._session)

    def memories(self, skipped: int) -> Recollection:
        return memories.recollect(self._session, skipped)

    def passages(self, source: str | None, status: Status, skipped: int, most: int) -> details.Some[details.Detail]:
        return memories.passages(self._session, source, status, skipped, most)

    def surroundings(self, node_id: int, version_id: int | None) -> Surroundings:
        return memories.surroundings(self._session, self.node(node_id, limits.PASSAGE_CHARACTERS), version_id)

    def awaiting_review(self, vetoes: bool) -> int:
        return int(self._session.call("auditor", "ledger_client.count_reviews", vetoes)[0][0])

    def step_to_review(self, node_id: int) -> tuple[Review, str | None]:
        return review_queue.one(self._session, case.storable_id(node_id))

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Nobody else writes until the block ends, and what it writes is one transaction."""
        with self._session.transaction("auditor"):
            self._session.call("auditor", "ledger_client.begin_rehearsal")
            yield

    def rehearse(self, change: Callable[[], object], most: int) -> tuple[details.Some[Effect], str]:
        """What a change would do to the nodes that are stored, and a digest of that. It is made, and rolled back."""
        session = self._session
        with session.transaction("auditor", keep=False):
            ((mark,),) = session.call("auditor", "ledger_client.begin_rehearsal")
            change()
            after = {row[0]: row[1:] for row in session.call("auditor", "ledger_client.rehearsed", mark)}
        touched = (
            Effect(node, Status(after[node.node_id][0]), after[node.node_id][1])
            for node in details.details(session, after, 300)
        )
        effects = [each for each in touched if each.status is not each.node.status or (each.erased and each.node.claim)]
        digest = hashlib.sha256(repr([(each.node.node_id, each.status, each.erased) for each in effects]).encode())
        return details.Some(tuple(effects[:most]), len(effects)), digest.hexdigest()

    def draw(self, kind: SampleKind, size: int | None, seed: int | None, last_seen: int | None) -> Sample:
        return reports.draw(self._session, kind, size=size, seed=seed, last_seen=last_seen)

    def beliefs(self, sought: lists.Sought, before: int | None, most: int) -> lists.Listing[lists.Listed]:
        return lists.beliefs(self._session, sought, before, most)

    def conflicts(self, before: int | None, most: int) -> lists.Listing[lists.Conflict]:
        return lists.conflicts(self._session, before, most)

    def refusals(self, failure: Failure | None, before: int | None, most: int) -> lists.Listing[lists.Refusal]:
        return lists.refusals(self._session, failure, before, most)

    def refusal(self, derivation_id: int, characters: int | None = None) -> tuple[lists.Refusal, str | None]:
        """With the record as it was sent, unless that is gone."""
        return lists.refusal(self._session, derivation_id), lists.record_text(self._session, derivation_id, characters)

    def case(self, node_id: int, skipped_inputs: int, opened: case.Opened) -> Case:
        return case.gather(self._session, node_id, skipped_inputs, opened)

    def node(self, node_id: int, characters: int) -> details.Detail:
        if not (found := details.details(self._session, [case.storable_id(node_id)], characters)):
            raise case.no_such(node_id)
        return found[0]

    def parents(self, node_id: int, skipped: int, most: int) -> details.Some[details.Detail]:
        with self._session.transaction("auditor", snapshot=True):
            ids = case.outline(self._session, node_id)[node_id].parent_ids
            return details.Some(
                tuple(details.details(self._session, ids[skipped:][:most], case.CHARACTERS)), len(ids), skipped
            )

    def sample(self, sample_id: int) -> Sample:
        return reports.sample(self._session, sample_id)

    def unlabelled(self, sample: Sample, by_me: bool, most: int) -> list[ReviewPacket]:
        return queries.packets(self._session, sample, "me" if by_me else "human", most)

    def own_label(self, item_id: int, name: str) -> labelled.Labelled | None:
        return labelled.own(self._session, item_id, name)

    def labels(self, sample_id: int, after: int, most: int) -> list[labelled.Labelled]:
        return labelled.of_sample(self._session, sample_id, after, most)
