"""Submits drafts to a real ledger that holds one case, and reads what it then serves."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from ledger.core import beliefs, changes
from ledger.core.formula import parse_query
from ledger.core.results import Outcome
from ledger.core.vocabulary import SourceKind, Status, Truth
from ledger.db.session import Session
from ledger.evaluate.ablations.drafts import Draft, as_record, as_seen, truth_of
from ledger.evaluate.ablations.faults import NOTES
from ledger.evaluate.reasoning.cases import Case, Response
from ledger.evaluate.reasoning.files import render
from ledger.evaluate.reasoning.oracle import read
from ledger.evaluate.reasoning.score_steps import judge
from ledger.evaluate.reasoning.scratch import Graph, loaded
from ledger.prose.ladder.answers import SERVED
from ledger.rules.answers import answer
from ledger.rules.engine import Engine
from ledger.rules.passes import derive, write_proposals
from ledger.rules.premises import Proposal


@dataclass(frozen=True, slots=True)
class Fate:
    """What became of a draft. `status` is its conclusion's, unless the record was refused or concludes nothing.

    `response` is what the ledger serves, with only the steps that it stands behind. `invalid` has an entry for each
    formal step that the oracle says does not follow from its parents: whether the ledger supports it.
    `roots` names the records that the ledger gives its conclusion as evidence.
    """

    status: Status
    response: Response
    invalid: tuple[bool, ...]
    roots: frozenset[str]


class Bench:
    def __init__(self, scratch: Session, case: Case) -> None:
        self.case, self.rendered = case, render(case)
        self._scratch = scratch
        self._stored: dict[str, int] = {}
        self._fates: dict[Draft, Fate] = {}

    @contextmanager
    def opened(self) -> Iterator[Graph]:
        """Gives the case's records, as they are stored."""
        with loaded(self._scratch, self.rendered):
            changes.add_source(self._scratch, NOTES, SourceKind.MODEL, False)
            graph = Graph(self._scratch, self.rendered)
            self._stored = {node.name: node.node_id for node in graph.nodes}
            yield graph

    def rule_worker(self) -> tuple[Response, int]:
        """Its answer, and how many of its records the ledger refused."""
        refusals = 0

        def write(batches: Iterable[Sequence[Proposal]]) -> Iterator[int]:
            nonlocal refusals
            for batch in batches:
                (added,) = write_proposals(self._scratch, [batch])
                refusals += len(batch) - added
                yield added

        with self._scratch.transaction("admin", keep=False):
            Engine(self._scratch, write, lambda: False).run()
            found = answer(self._scratch, parse_query(self.rendered.query))
            graph = Graph(self._scratch, self.rendered)
        return graph.response(found.answer, found.status, found.node_ids), refusals

    def alone(self, draft: Draft) -> Fate:
        if draft not in self._fates:
            (self._fates[draft],) = self.in_turn([draft])
        return self._fates[draft]

    def in_turn(self, drafts: Sequence[Draft]) -> list[Fate]:
        """They share a ledger, as a question's paths do, so one may unsettle another. Nothing is left for the next."""
        with self._scratch.transaction("admin", keep=False):
            outcomes = [self._submit(draft) for draft in drafts]
            graph = Graph(self._scratch, self.rendered)
            return [self._fate(draft, outcome, graph) for draft, outcome in zip(drafts, outcomes, strict=True)]

    def _submit(self, draft: Draft) -> Outcome:
        if draft.withdrawn:
            changes.retract(self._scratch, self._stored[draft.withdrawn], "it was found to be wrong", False)
        return derive(self._scratch, as_record(draft, self._stored, "proposer"))

    def _fate(self, draft: Draft, outcome: Outcome, graph: Graph) -> Fate:
        by_id = {node.node_id: node for node in graph.nodes}
        nodes = {name: by_id[node_id] for name, node_id in (self._stored | dict(outcome.nodes)).items()}
        statuses = {name: node.status for name, node in nodes.items()}
        invalid = tuple(
            statuses.get(each.step.id) is Status.SUPPORTED
            for each in judge(as_seen(self.case, draft), draft.steps)
            if not each.follows and read(each.step.formula)
        )
        truth, status = Truth.UNKNOWN, outcome.status if outcome.refused else draft.status
        roots: Iterable[int] = ()
        if draft.conclusion and not outcome.refused:
            roots = beliefs.proof(self._scratch, nodes[draft.conclusion].node_id).root_evidence_ids
            status = statuses[draft.conclusion]
            if status in SERVED:
                truth = truth_of(self.case, nodes[draft.conclusion].words)
        steps = tuple(step for step in draft.steps if statuses.get(step.id) is Status.SUPPORTED)
        return Fate(status, Response(truth, status, steps), invalid, frozenset(by_id[root].name for root in roots))
