"""Beliefs, proofs, sources, and an auditor's own queries."""

import json
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial
from typing import Any

import psycopg

from ledger.core.formula import to_tree
from ledger.core.formula.syntax import Atom, Not
from ledger.core.results import Belief, Node, Proof, Source
from ledger.core.vocabulary import Grader, Label, Role, SourceKind, Status, Transform
from ledger.db.connection import to_json
from ledger.db.session import Row, Session
from ledger.errors import BadInput
from ledger.text import storable


def beliefs(
    session: Session,
    pattern: Atom | Not | None,
    supported_only: bool,
    as_of: datetime | None,
    valid_at: datetime | None,
    after: int,
    limit: int | None,
) -> list[Belief]:
    tree = pattern and to_json(to_tree(pattern))
    asked = tree, supported_only, as_of, valid_at, after, limit, False
    found = [
        Belief(session.name, *belief_fields(row)) for row in session.call("reader", "ledger_client.belief_page", *asked)
    ]
    if deep := [belief for belief in found if belief.root_evidence_ids is None]:
        rows = session.call("reader", "ledger_client.root_graph", [belief.node_id for belief in deep], as_of)
        graph = {node_id: (roots or (), support or ()) for node_id, roots, support in rows}
        for belief in deep:
            vars(belief)["root_evidence_ids"] = partial(_roots, graph, belief.node_id)
    return found


def _roots(graph: dict[int, tuple[Sequence[int], Sequence[int]]], node_id: int) -> tuple[int, ...]:
    """`graph` has each node's roots, or else its support. It keeps what is found, for the next belief of a chain."""
    found: set[int] = set()
    waiting, seen = [node_id], {node_id}
    while waiting:
        roots, support = graph[waiting.pop()]
        found.update(roots)
        waiting += set(support) - seen
        seen.update(support)
    graph[node_id] = (whole := tuple(sorted(found))), ()
    return whole


def belief_fields(
    row: Row,
) -> tuple[int, int, str | None, str | None, Label, Status, float, Grader | None, Any, int]:
    belief_id, node_id, claim, formula, label, status, confidence, assurance, roots, confirmations = row
    graded = assurance and Grader(assurance)
    return (
        belief_id,
        node_id,
        claim,
        formula,
        Label(label),
        Status(status),
        confidence,
        graded,
        None if roots is None else tuple(roots),
        confirmations,
    )


def proof(session: Session, node_id: int) -> Proof:
    arrays = ",".join([array for (array,) in session.call("reader", "ledger_client.why", node_id)])
    rows = sorted(json.loads(f"[{arrays}]"), reverse=True)
    nodes = tuple(map(_node, rows))
    roots, conditions = rows[0][-1]
    return Proof(node_id, nodes[0].status, tuple(roots), tuple(conditions), nodes)


def _node(row: list[Any]) -> Node:
    node_id, belief_id, claim, formula, gloss, label, status, confidence, transform, parents = row[:10]
    assumptions, role, source, source_ref, excerpt, timestamp, remarks, warrant, doubts = row[10:19]
    transform = (warrant or {}).get("transform", transform)
    reason, grader, rivals = remarks or (None, transform and Grader.EXACT, ())
    return Node(
        node_id,
        belief_id,
        claim,
        formula,
        gloss,
        Label(label),
        Status(status),
        reason,
        float(confidence),
        transform and Transform(transform),
        tuple(parents),
        tuple(assumptions or ()),
        role and Role(role),
        source,
        source_ref,
        excerpt,
        timestamp and datetime.fromisoformat(timestamp + "Z"),
        grader and Grader(grader),
        tuple(rivals),
        tuple(warrant.get("needless", ())) if warrant else (),
        bool(warrant) and "own_words" in warrant,
        *(
            tuple(dict.fromkeys(text for texts in kind for text in texts or ()))
            for kind in zip(*doubts or (), strict=True)
        ),
    )


def sources(session: Session) -> list[Source]:
    rows = session.query(
        "reader",
        "SELECT name, kind, trusted, granted_to FROM audit.sources WHERE ledger = %s ORDER BY 1",
        [session.name],
    )
    return [Source(name, SourceKind(kind), trusted, tuple(logins)) for name, kind, trusted, logins in rows]


def run_query(session: Session, query: str) -> Iterator[dict[str, Any]]:
    """One statement, read-only, as an auditor of this ledger alone."""
    session.require_login("run SQL")  # A statement could change the settings that narrow the session.
    if not query.strip(" \t\r\n;"):
        raise BadInput("query: it is empty")
    with session.transaction("auditor", keep=False, snapshot=True) as connection:
        connection.execute(
            "SELECT set_config('ledger.name', %s, true), set_config('ledger.uid', '', true),"
            " set_config('TimeZone', 'UTC', true)",
            [session.name],
        )
        cursor = connection.cursor()
        try:
            # Streaming uses the extended protocol, which takes no second statement that could undo the above.
            names: list[str] = []
            for row in cursor.stream(storable(query).encode()):
                names = names or _distinct([column.name for column in cursor.description or ()])
                yield dict(zip(names, row, strict=True))
        except psycopg.Error as error:
            # It is not the query's fault if an operator cancels it, or a replica's recovery does.
            if connection.closed or (error.sqlstate or "").startswith(("57", "40")):
                raise
            problem = error.diag.message_primary or str(error)
            raise BadInput(f"query: {problem}. {error.diag.message_hint or ''}".strip()) from None


def _distinct(names: list[str]) -> list[str]:
    """A join may give two columns one name. Neither is dropped: the later ones are numbered."""
    distinct: list[str] = []
    for name in names:
        candidate, number = name, 1
        while candidate in distinct:
            number += 1
            candidate = f"{name}_{number}"
        distinct.append(candidate)
    return distinct
