"""Storing the vectors of prose, and finding those near a query's."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from ledger.db.session import Session
from ledger.search.meaning.models import Embedder
from ledger.search.meaning.network import Floats

_MOST = 100  # On each shelf.
_PAGE = 16_000  # Characters, which take about a second.
_OF_AN_EMPTY_PAGE = 1000  # What it costs, in characters, to look through nodes that are not prose.


class Progress(NamedTuple):
    """`unstored` has what was embedded but could not be stored, by shelf."""

    embedded: int
    is_done: bool
    unstored: list[tuple[str, bytes]]


def catch_up(
    session: Session, model: Embedder, most: float, may_wait: bool, on_page: Callable[[int], object] = lambda _: False
) -> Progress:
    """Embed about `most` characters of the backlog, or until `on_page`, which is told the count, says to stop."""
    role, embedded = session.either("host"), 0
    while True:
        ((ids, shelves, texts, is_last),) = session.call(
            "reader", "ledger_client.unembedded", model.key, int(min(most, _PAGE))
        )
        if ids is None:
            return Progress(embedded, True, [])
        vectors = list(model.vectors(texts)) if texts else []
        packed = list(map(_packed, vectors))
        page = model.key, ids, shelves, packed, list(map(model.signs, vectors)), may_wait
        if role not in session.roles or session.call(role, "ledger_client.store_vectors", *page) == [(False,)]:
            rows = [node_id.to_bytes(8) + each for node_id, each in zip(ids, packed, strict=True)]
            return Progress(embedded, is_last, list(zip(shelves, rows, strict=True)))
        embedded += len(ids)
        most -= sum(map(len, texts)) or _OF_AN_EMPTY_PAGE
        if on_page(embedded) or is_last or most <= 0:
            return Progress(embedded, is_last, [])


def _packed(vector: Floats) -> bytes:
    """A scale, and a byte for each element."""
    scale = np.abs(vector).max() / 127
    return bytes(np.array(scale, ">f4").tobytes() + np.rint(vector / scale).astype(np.int8).tobytes())


def near(session: Session, model: Embedder, query: str, unstored: Iterable[tuple[str, bytes]]) -> list[dict[str, Any]]:
    """The nearest nodes of each shelf, as `nearby` in the SQL takes them.

    Nearness is 0 for the usual distance to a text about nothing, and 1 for the same text. What is over 0.1 adds to
    a rank. A node is a match by meaning `alone` if it is over 0.2, and well nearer than any text about nothing.
    """
    (vector,) = model.vectors([_in_first_person(session, query)], are_queries=True)
    to_nothing = model.nothings @ vector
    zero = min(float(to_nothing.mean()), 0.99)
    enough = max(0.2, (to_nothing.max() - zero) / (1 - zero) + 0.1)
    layout = np.dtype([("node_id", ">i8"), ("scale", ">f4"), ("elements", np.int8, model.size)])
    shelves: dict[str, list[tuple[float, int]]] = defaultdict(list)
    stored = session.call("reader", "ledger_client.vectors_near", model.key, model.signs(vector))
    for shelf, packed in [*stored, *unstored]:
        rows = np.frombuffer(packed, layout)
        nearness = (np.einsum("ij,j", rows["elements"], vector) * rows["scale"] - zero) / (1 - zero)
        best = np.argsort(-nearness)[:_MOST]
        shelves[shelf] += zip(nearness[best].tolist(), rows["node_id"][best].tolist(), strict=True)
    return [
        {"shelf": shelf, "node_id": node_id, "gain": round(each - 0.1, 4), "alone": bool(each >= enough)}
        for shelf, found in shelves.items()
        for each, node_id in sorted(set(found), reverse=True)[:_MOST]
        if each > 0.1
    ]


def _in_first_person(session: Session, query: str) -> str:
    """People do not say their own names. "What is Ann's diet?" is far from "I'm vegetarian", but "my diet" is near."""
    names = {
        word for (name,) in session.call("reader", "ledger_client.speakers") for word in (name, name.partition(" ")[0])
    }
    if not (
        named := sorted(
            (name for name in names if name.casefold() in query.casefold() and len(name) > 1), key=len, reverse=True
        )
    ):
        return query
    pattern = rf"(?i)(?<!\w)(?:{'|'.join(map(re.escape, named))})(['’]s)?(?!\w)"
    changed = re.sub(pattern, lambda found: "my" if found[1] else "I", query)
    return changed if re.search(r"\w{3}", changed) else query
