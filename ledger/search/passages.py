"""Passages as matches, with those that memories' keys tie to them."""

from collections.abc import Collection, Iterable
from datetime import UTC
from itertools import groupby
from typing import NamedTuple

from ledger.core.vocabulary import Grader, Label, Status
from ledger.db.session import Session
from ledger.search.results import Match
from ledger.search.sentences import sentences

_CUES = 8


class Hit(NamedTuple):
    """A passage that has some `terms` of a query or, `by_memory`, whose memory has."""

    node_id: int
    status: Status
    rank: float
    terms: list[str]
    by_memory: bool


class Keyed(NamedTuple):
    """A passage of a memory with a key. Its `quotes` only tell which sentences matter, and are never served."""

    node_id: int
    status: Status
    replaced_by: int | None
    quotes: list[str]

    @property
    def cues(self) -> list[list[str]]:
        return [sentence.lower().split() for quote in self.quotes for sentence in sentences(quote)][:_CUES]


def hits(session: Session, query: str) -> list[Hit]:
    """Each passage once, the best first, and last those that only a memory finds."""
    found: dict[int, Hit] = {}
    rows = session.call("reader", "ledger_client.find_passages", query)
    for node_id, status, *rest in sorted(rows, key=lambda row: (row[4], -row[2])):
        found.setdefault(node_id, Hit(node_id, Status(status), *rest))
    return list(found.values())


def keyed(session: Session, among: Collection[int] | None) -> list[list[Keyed]]:
    """For each key, its passages from the newest. None asks for every key, and for supported passages alone."""
    rows = session.call("reader", "ledger_client.keyed_passages", None if among is None else list(among))
    return [
        [Keyed(node_id, Status(status), *rest) for _, node_id, status, *rest in group]
        for _, group in groupby(rows, key=lambda row: row[0])
    ]


def read(session: Session, node_ids: Iterable[int]) -> dict[int, Match]:
    """Those that are passages and still have their words, as they stand now."""
    ids = list(dict.fromkeys(node_ids))
    rows = session.call("reader", "ledger_client.passages", ids) if ids else []
    return {
        node_id: Match(
            ledger=session.name,
            belief_id=node_id,
            node_id=node_id,
            claim=text,
            formula=None,
            epistemic_label=Label(label),
            status=Status(status),
            confidence=confidence,
            assurance=Grader.EXACT,
            root_evidence_ids=tuple(roots),
            independent_confirmations=int(status == Status.SUPPORTED),
            rank=0,
            matched_node_id=node_id,
            snippet=None,
            source=source,
            created_at=written.astimezone(UTC),
            timestamp=said.astimezone(UTC),
            reason=reason,
            conditions=tuple(conditions),
            assumes=(),
            sources=(source,),
            doubted=False,
            is_passage=True,
            source_ref=ref,
        )
        for node_id, text, source, ref, said, written, label, status, reason, confidence, roots, conditions in rows
    }
