"""What the ledger is compared with: a bare table, and a peer that verifies nothing."""

import json
from collections.abc import Iterable
from importlib.util import find_spec
from itertools import count
from uuid import uuid4

import psycopg

from benchmarks.figures import Stopwatch, expect
from benchmarks.workload import Json

HAS_PEER = find_spec("reasons") is not None

_BATCH = 1000
_ANALYZE_AFTER = 70  # Nodes: one turn of records.


class Bare:
    """A table with only a primary key. Its JSON is serialised before the clock starts, and every insert commits."""

    def __init__(self, url: str) -> None:
        self._connection = psycopg.connect(url, autocommit=True)
        self._connection.execute("CREATE TABLE bare (id bigint PRIMARY KEY, body jsonb)")
        self._keys = count()

    def close(self) -> None:
        self._connection.close()

    def insert(self, values: Iterable[Json], watch: Stopwatch) -> None:
        rows = self._rows(values)
        with watch:
            for row in rows:
                self._connection.execute("INSERT INTO bare VALUES (%s, %s)", row)

    def insert_batched(self, values: Iterable[Json], watch: Stopwatch) -> None:
        rows = self._rows(values)
        batches = [list(map(list, zip(*rows[at : at + _BATCH], strict=True))) for at in range(0, len(rows), _BATCH)]
        with watch:
            for batch in batches:
                # In binary, since the driver is slow to quote an array of JSON as text.
                self._connection.execute(
                    "INSERT INTO bare SELECT unnest(%b::bigint[]), unnest(%b::text[])::jsonb", batch
                )

    def select(self, key: int, watch: Stopwatch) -> Json:
        with watch:
            ((body,),) = self._connection.execute("SELECT body FROM bare WHERE id = %s", [key]).fetchall()
        return body

    def _rows(self, values: Iterable[Json]) -> list[tuple[int, str]]:
        return [(next(self._keys), json.dumps(value)) for value in values]


class Peer:
    """One project of ftl-reasons, through its PostgreSQL API. A node's text is its formula.

    Its plans depend much on statistics. One that is `analyzed` has fresh ones whenever it is timed.
    """

    def __init__(self, url: str, *, analyzed: bool) -> None:
        from reasons.pg import PgApi

        self.name = "ftl-reasons, analyzed" if analyzed else "ftl-reasons"
        self._analyzed = analyzed
        self._added = 0
        self._api = PgApi(url, uuid4())
        self._api.init_db()

    def close(self) -> None:
        self._api.close()

    def add(self, record: Json, number: int, watch: Stopwatch) -> None:
        nodes = [
            (f"{number}-{node['evidence_id']}", node["formula"], "", node["source"])
            for node in record["evidence_nodes"]
        ]
        for node in record["derived_nodes"]:
            parents = ",".join(f"{number}-{parent}" for parent in node["parent_node_ids"])
            nodes.append((f"{number}-{node['node_id']}", node["formula"], parents, ""))
        with watch:
            added = [self._api.add_node(name, text, sl=parents, source=source) for name, text, parents, source in nodes]
        expect({node["truth_value"] for node in added}, {"IN"}, "the peer's nodes")
        self._added += len(nodes)
        if self._analyzed and self._added >= _ANALYZE_AFTER:
            self._analyze()

    def _analyze(self) -> None:
        """Do what autovacuum would, in time."""
        self._added = 0
        self._api.conn.execute("ANALYZE rms_nodes, rms_justifications")
        self._api.conn.execute("SELECT gin_clean_pending_list('idx_rms_justifications_antecedents')")
        self._api.conn.execute("SELECT gin_clean_pending_list('idx_rms_justifications_outlist')")
        self._api.conn.commit()

    def explain(self, name: str, number: int, watch: Stopwatch) -> int:
        """Returns the number of nodes in the explanation."""
        with watch:
            explained = self._api.explain_node(f"{number}-{name}")
        return len(explained["steps"])

    def retract_and_restore(self, name: str, number: int, watch: Stopwatch) -> int:
        """Only the retraction is timed. Returns the number of nodes that fell."""
        with watch:
            retracted = self._api.retract_node(f"{number}-{name}", reason="benchmark")
        self._api.assert_node(f"{number}-{name}")
        return len(retracted["went_out"])
