"""Short ways to write records, and to read what became of them."""

from ledger import Record
from ledger.core import submissions

SOURCES = {
    "log": ("system", False),
    "probe": ("system", False),
    "runbook": ("document", False),
    "operator": ("person", False),
    "owner": ("person", True),
    "summarizer": ("model", False),
}
# Its predicate has one value at a time.
STATES_PACK = """
[source]
name = "states"
kind = "system"
[input]
format = "jsonl"
[predicates.state]
args = { service = "text", value = "text" }
latest_by = ["service"]
[[extract]]
formula = "state(?service, ?value)"
"""


def add_sources(ledger):
    for name, (kind, trusted) in SOURCES.items():
        ledger.add_source(name, kind, trusted=trusted)


def fact(name, formula, source="log", **fields):
    """Its origin is its name, unless `source_ref` or `origin` says otherwise."""
    return {"evidence_id": name, "source": source, "source_ref": name, "formula": formula} | fields


def rule(name, formula, **fields):
    return fact(name, formula, **{"source": "runbook"} | fields)


def prose(name, claim, source="log", **fields):
    return {"evidence_id": name, "source": source, "source_ref": name, "claim": claim} | fields


def step(name, formula, *parents, **fields):
    return {"node_id": name, "formula": formula, "parent_node_ids": list(parents), "transform_type": "other"} | fields


def prose_step(name, claim, *parents, **fields):
    return {"node_id": name, "claim": claim, "parent_node_ids": list(parents), "transform_type": "other"} | fields


def record(*nodes, **fields):
    inputs = [node for node in nodes if "evidence_id" in node]
    steps = [node for node in nodes if "evidence_id" not in node]
    return {"producer": "test", "evidence_nodes": inputs, "derived_nodes": steps} | fields


def derive(ledger, *nodes, **fields):
    return ledger.derive(record(*nodes, **fields))


def submit_unchecked(session, sent):
    """As a login that is no verifier would, so that its steps stay pending."""
    (row,) = session.send(submissions.submitting([submissions.submission(Record.of(sent))], True)).rows()
    return submissions.stored_from(row).outcome


def statuses(ledger, *ids):
    found = {row["node_id"]: row["status"] for row in ledger.sql("SELECT node_id, status FROM audit.nodes")}
    return [found[node_id] for node_id in ids]


def node(ledger, node_id):
    (row,) = ledger.sql(f"SELECT * FROM audit.nodes WHERE node_id = {node_id:d}")
    return row


def believed(ledger, pattern=None, **options):
    return sorted(belief.formula or belief.claim for belief in ledger.beliefs(pattern, **options))
