"""Which facts have windows at which times, so that coverage or a record does not call for a rule's whole join.

A window's bounds are calculated from the arguments of facts, which no index orders. But a pass meets every firing when
the last of its premises is read. It notes the firing's windows against the block of ids in which the clause's `anchor`
was met, and those notes are saved with the bookmark. Facts come roughly in order of time, so few blocks touch any span.
"""

from collections.abc import Iterable
from itertools import pairwise

from ledger.core.formula import substitute
from ledger.core.formula.syntax import Time
from ledger.db.session import Session
from ledger.rules import queries
from ledger.rules.clauses import bind
from ledger.rules.premises import Span
from ledger.rules.proposals import Firing

_BLOCK = 128  # Saved notes are in these units.
_MOST_RANGES = 8  # Each is a join of its own.


class Timetable:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.unsaved: dict[int, Span] = {}

    def note(self, firings: Iterable[Firing]) -> None:
        for clause, bindings, parents, _, _ in firings:
            if clause.anchor is None:
                continue
            bounds = (
                substitute(term, bindings) for each in clause.windows for term in (each.window.start, each.window.end)
            )
            if not (times := [bound.value for bound in bounds if isinstance(bound, Time)]):
                continue
            for fact in parents:
                if bind(clause.anchor, fact.formula, bindings) is not None:
                    known = (*times, *self.unsaved.get(block := fact.node_id // _BLOCK, ()))
                    self.unsaved[block] = min(known), max(known)

    def ids(self, span: Span) -> list[range]:
        """Among these is the anchor of every firing so far that has a window which touches `span`."""
        unsaved = {block for block, (start, end) in self.unsaved.items() if start <= span[1] and span[0] <= end}
        if not (blocks := sorted(unsaved.union(queries.blocks_touching(self._session, span)))):
            return []
        gaps = sorted(((a, b) for a, b in pairwise(blocks) if b > a + 1), key=lambda gap: gap[0] - gap[1])
        edges = sorted([blocks[0], *(edge for gap in gaps[: _MOST_RANGES - 1] for edge in gap), blocks[-1]])
        return [range(first * _BLOCK, (last + 1) * _BLOCK) for first, last in zip(edges[::2], edges[1::2], strict=True)]
