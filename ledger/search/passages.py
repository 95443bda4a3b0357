"""Passages as matches, with those that memories' keys tie to them."""

import re
from collections.abc import Collection, Iterable
from datetime import UTC
from functools import partial
from itertools import groupby
from typing import NamedTuple

from ledger.core.vocabulary import Grader, Label, Status
from ledger.db.session import Session
from ledger.search.periods import is_about_a_time, periods
from ledger.search.results import Match
from ledger.search.sentences import sentences

_CUES = 8
_MOST_HITS = 201  # On each shelf: one more than a search can ask for.
_FAVOUR = 2
_LONG_QUERY = 4000


class Hit(NamedTuple):
    """A passage with some `terms` of a query, or near one. It is `by_memory` if only untrusted words lead to it."""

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


def hits(session: Session, query: str, widely: bool = False, near: str = "[]") -> list[Hit]:
    """Each passage once, the best first, and last those that only a memory finds.

    To look `widely` is to count the turns near a passage, its date and its speaker as well as its words.
    """
    named = periods(query) if widely else []
    find = partial(session.call, "reader", "ledger_client.find_passages")
    rows = find(query, _MOST_HITS, widely, near)
    # A date adds what was said on it, unless the query is about something that nobody spoke of.
    if (
        (dates := " ".join(period.term for period in named).strip())
        and len(query) < _LONG_QUERY
        and (rows or is_about_a_time(query))
    ):
        rows = find(f"{query} {dates}", _MOST_HITS, widely, near)
    asked = set(re.findall(r"\w+", query.casefold()))
    found: dict[tuple[bool, int], Hit] = {}
    for node_id, status, rank, terms, by_memory, source, day in rows:
        if widely:
            rank *= _FAVOUR ** (_is_speaker(source, asked) + any(period.holds(day) for period in named))
        if earlier := found.get((by_memory, node_id)):
            rank, terms = rank + earlier.rank, earlier.terms or terms
        found[by_memory, node_id] = Hit(node_id, Status(status), rank, terms, by_memory)
    ranked = sorted(found.values(), key=lambda hit: (hit.by_memory, -hit.rank, -hit.node_id))
    return [hit for hit in ranked if not (hit.by_memory and (False, hit.node_id) in found)]


def _is_speaker(source: str, words: set[str]) -> bool:
    role, _, name = source.partition(":")
    return role in ("user", "person") and not words.isdisjoint(name.casefold().split())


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
