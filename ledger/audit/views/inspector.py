"""What an auditor reads of a ledger, beyond its public methods. None of it writes."""

from ledger.audit.blind import labelled, reports
from ledger.audit.blind.samples import Sample
from ledger.audit.views import case, dashboard, details, lists
from ledger.audit.views.case import Case
from ledger.audit.views.dashboard import Dashboard
from ledger.core.vocabulary import Failure
from ledger.db.session import Session


class Inspector:
    def __init__(self, session: Session) -> None:
        session.require("auditor")
        self._session = session
        self.may_review = "verifier" in session.roles
        self.login = session.login

    def dashboard(self) -> Dashboard | None:
        return dashboard.read(self._session)

    def beliefs(self, sought: lists.Sought, before: int | None, most: int) -> lists.Listing[lists.Listed]:
        return lists.beliefs(self._session, sought, before, most)

    def conflicts(self, before: int | None, most: int) -> lists.Listing[lists.Conflict]:
        return lists.conflicts(self._session, before, most)

    def refusals(self, failure: Failure | None, before: int | None, most: int) -> lists.Listing[lists.Refusal]:
        return lists.refusals(self._session, failure, before, most)

    def refusal(self, derivation_id: int, characters: int | None = None) -> tuple[lists.Refusal, str | None]:
        """With the record as it was sent, unless that is gone."""
        return lists.refusal(self._session, derivation_id), lists.record_text(self._session, derivation_id, characters)

    def case(self, node_id: int, skipped_inputs: int) -> Case:
        return case.gather(self._session, node_id, skipped_inputs)

    def node(self, node_id: int, characters: int) -> details.Detail:
        if not (found := details.details(self._session, [case.storable_id(node_id)], characters)):
            raise case.no_such(node_id)
        return found[0]

    def parents(self, node_id: int, skipped: int, most: int) -> details.Some[details.Detail]:
        with self._session.transaction("auditor", snapshot=True):
            ids = case.outline(self._session, node_id)[node_id].parent_ids
            return details.Some(tuple(details.details(self._session, ids[skipped:][:most], case.CHARACTERS)), len(ids))

    def sample(self, sample_id: int) -> Sample:
        return reports.sample(self._session, sample_id)

    def own_label(self, item_id: int, name: str) -> labelled.Labelled | None:
        return labelled.own(self._session, item_id, name)

    def labels(self, sample_id: int, after: int, most: int) -> list[labelled.Labelled]:
        return labelled.of_sample(self._session, sample_id, after, most)
