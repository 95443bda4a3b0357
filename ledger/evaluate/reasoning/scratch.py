"""Puts a rendered case into a ledger of its own, inside a transaction that is never committed."""

import io
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache

from ledger.core import changes
from ledger.core.record import Input, Record
from ledger.core.submissions import submission
from ledger.core.submitter import Submitter
from ledger.core.vocabulary import Label, Status, Truth
from ledger.db.session import Session
from ledger.errors import NotAllowed
from ledger.evaluate.reasoning.cases import Citation, Rendered, Response, Shown, Step
from ledger.ingest.batches import register_pack, store_readings
from ledger.ingest.pack import Pack
from ledger.ingest.reader import read

_NODES = """
    SELECT node_id, source_ref, coalesce(formula, claim), epistemic_label, status, parent_node_ids,
           transform_type IS NOT NULL
    FROM audit.nodes WHERE ledger = %s ORDER BY node_id
"""
_pack = cache(Pack.load)


@dataclass(frozen=True, slots=True)
class Stored:
    """A node. `name` is the id of its record or, for a step, a name that no record has."""

    node_id: int
    name: str
    words: str
    label: Label
    status: Status
    parent_ids: tuple[int, ...]
    is_step: bool


class Graph:
    """All the nodes of a scratch ledger at one moment, in the terms of its case."""

    def __init__(self, scratch: Session, rendered: Rendered) -> None:
        ids = {record.source_ref: record.id for record in rendered.records}
        rows = scratch.query("auditor", _NODES, [scratch.name])
        self.nodes = tuple(
            Stored(node, ids.get(ref, f"node-{node}"), words, Label(label), Status(status), tuple(parents or ()), step)
            for node, ref, words, label, status, parents, step in rows
        )
        self._by_id = {node.node_id: node for node in self.nodes}

    def node_id(self, record: str) -> int:
        return next(node.node_id for node in self.nodes if node.name == record)

    def under(self, node_ids: Iterable[int]) -> list[Stored]:
        """Those nodes and all that they cite, parents first."""
        reached = set(node_ids)
        for node in reversed(self.nodes):
            if node.is_step and node.node_id in reached:
                reached.update(node.parent_ids)
        return [node for node in self.nodes if node.node_id in reached]

    def steps(self, nodes: Iterable[Stored]) -> tuple[Step, ...]:
        return tuple(
            Step(node.name, node.words, tuple(self._by_id[parent].name for parent in node.parent_ids), node.label)
            for node in nodes
            if node.is_step
        )

    def response(self, answer: Truth, status: Status, node_ids: Iterable[int]) -> Response:
        """An answer, with the proofs of those nodes as its derivation."""
        proof = self.under(node_ids)
        cited = tuple(Citation(node.name, node.label) for node in proof if not node.is_step)
        return Response(answer, status, self.steps(proof), cited)


@contextmanager
def scratch_session(session: Session) -> Iterator[Session]:
    """A connection for `loaded`, in the same database. It serves for any number of cases, one at a time."""
    session.require_login("run a suite, each of whose cases gets a ledger of its own")
    if not {"admin", "verifier", "auditor"} <= session.roles:
        raise NotAllowed(
            "a case gets a ledger of its own, so this needs the roles ledger_admin, ledger_verifier and ledger_auditor"
        )
    with closing(session.scratch("case")) as scratch:
        scratch.payer = session
        yield scratch


@contextmanager
def loaded(scratch: Session, rendered: Rendered) -> Iterator[None]:
    """Within this, `scratch` holds the case's records and nothing else. No rule has been applied yet."""
    with scratch.transaction("admin", keep=False):
        packed = {file.name: (_pack(file.pack), file.text) for file in rendered.files if file.pack}
        for name, (pack, text) in packed.items():
            register_pack(scratch, pack.declarations)
            readings = list(read(pack, io.BytesIO(text.encode()), name))
            store_readings(scratch, pack.declarations, readings)
        _submit(scratch, rendered, [each for each in rendered.records if each.formula or each.file not in packed])
        yield


def _submit(scratch: Session, rendered: Rendered, records: list[Shown]) -> None:
    for source, kind in dict.fromkeys((record.source, record.kind) for record in records):
        changes.add_source(scratch, source, kind, False)
    here = {record.id for record in records}
    cites_files = any(name not in here for record in records for name in record.derived_from)
    stored = {node.name: node.node_id for node in Graph(scratch, rendered).nodes} if cites_files else {}
    inputs = tuple(
        Input.of(
            {
                field: value
                for field, value in {
                    "evidence_id": record.id,
                    "source": record.source,
                    "source_ref": record.source_ref,
                    "formula": record.formula,
                    "excerpt" if record.formula else "claim": record.text,
                    "valid_from": record.valid_from,
                    "valid_until": record.valid_until,
                    "derived_from": [stored.get(name, name) for name in record.derived_from],
                }.items()
                if value
            }
        )
        for record in records
    )
    outcome = Submitter(scratch).submit(submission(Record(producer="packet", evidence_nodes=inputs)))
    if outcome.refused:
        raise RuntimeError(f"the records of {rendered.id} were refused: {outcome.failure}: {outcome.reason}")
