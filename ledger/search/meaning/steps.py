"""What meaning adds to a capture, a recall and the worker. Each does nothing if its model is not wanted."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from ledger.db.connection import to_json
from ledger.db.session import Session
from ledger.errors import Unavailable
from ledger.search.meaning.loading import model_of
from ledger.search.meaning.settings import EMBEDDING, RERANKER, ModelDown, source_of
from ledger.search.results import Match
from ledger.text import storable

NO_MODEL = "Searched by words alone: the model is down."
BACKLOG = "Some text is not embedded yet, and was searched by words alone."
NO_RERANKER = "The reranker cannot be used, so the order is rougher."
_IN_PASSING = 2000  # Characters of the backlog, which take about 0.2 s.


class Near(NamedTuple):
    """`nodes` is JSON, for `nearby` in the SQL."""

    nodes: str = "[]"
    notice: str | None = None


def near(session: Session, query: str) -> Near:
    if not source_of(EMBEDDING):
        return Near()
    with suppress(ModelDown), model_of(EMBEDDING) as model:
        from ledger.search.meaning import vectors

        if not model.reads(query):
            return Near()
        progress = vectors.catch_up(session, model, _IN_PASSING, may_wait=False)
        nodes = vectors.near(session, model, storable(query), progress.unstored)
        return Near(to_json(nodes), None if progress.is_done else BACKLOG)
    return Near(notice=NO_MODEL)


def embed(session: Session, most: float = math.inf, on_page: Callable[[int], object] = lambda _: False) -> int:
    """Returns how many nodes it embedded, or raises `ModelDown`."""
    if not source_of(EMBEDDING):
        return 0
    session.require(session.either("host"))
    with model_of(EMBEDDING) as model:
        from ledger.search.meaning import vectors

        return vectors.catch_up(session, model, most, True, on_page).embedded


def embed_captured(session: Session, characters: int) -> None:
    """The capture is stored, and stays so whatever happens here."""
    with suppress(Unavailable):
        embed(session, characters + _IN_PASSING)


def drop_others(session: Session) -> int:
    """The vectors of every model but the one that is wanted."""
    kept = ""
    if source_of(EMBEDDING):
        with model_of(EMBEDDING) as model:
            kept = model.key
    return int(session.call("admin", "ledger_client.drop_other_vectors", kept)[0][0])


def reranked_at_most() -> int:
    return 30 if source_of(RERANKER) else 0


def reranked(query: str, passages: Sequence[Match]) -> list[Match] | None:
    """Each takes the rank of its new place. None if the reranker fails."""
    texts = [f"{(match.source or '').partition(':')[2]}: {match.claim}" for match in passages]
    with suppress(ModelDown), model_of(RERANKER) as model:
        order = model.order(storable(query), texts, [match.rank for match in passages])
        return [replace(passages[place], rank=old.rank) for place, old in zip(order, passages, strict=True)]
    return None
