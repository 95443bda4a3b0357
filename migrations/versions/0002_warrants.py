"""What each step really stands on, smaller nodes, passages, and many ledgers"""

import logging
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import BIT, JSONB

revision = "0002"
down_revision = "0001"

SCHEMA = "ledger_private"
Instant = sa.DateTime(timezone=True)
SUPPORTS = "Its support's, if it is indirect."
STATE = (
    ("indirect", sa.Boolean(), "Its support is not just its parents, or so for an ancestor. Else NULL."),
    ("root_ids", sa.ARRAY(sa.BigInteger()), SUPPORTS),
    ("observed_at", Instant, SUPPORTS),
    ("valid_from", Instant, SUPPORTS),
    ("valid_until", Instant, SUPPORTS),
    ("events_from", Instant, "The start of the documents' period that binds it."),
    ("events_until", Instant, "The end of that period."),
    ("starts_at", Instant, "The time, still to come, of a latest_by value in its lineage."),
    ("lapsed_at", Instant, "As held_until, were steps to replace nothing."),
    ("lemma_contradicted_from", Instant, None),
    ("repeats_id", sa.BigInteger(), "A retracted step that it makes again."),
    ("remains", JSONB(), "Of an erased node, the hashes by which it still counts."),
)
COLUMNS: dict[str, Sequence[tuple[str, Any, str | None]]] = {
    "states": STATE,
    "history": STATE,
    "nodes": [
        ("plain_marks", sa.Boolean(), "Its words hold a mark, which is only text. Else NULL."),
        (
            "change_id",
            sa.BigInteger(),
            "That of its first state. Release 0.1.0 did not keep it, nor the columns that follow.",
        ),
        ("written_at", Instant, None),
        ("plain", sa.Boolean(), "Its first state is that of the view first_states, and has no row. Else NULL."),
        ("verifier", sa.Text(), "The checker that passed it as routine, before it was stored."),
        ("verifier_version", sa.Text(), None),
        ("verifier_login", sa.Text(), None),
        ("found_transform", sa.Text(), "That checker's, if it is not the writer's."),
        ("thread", sa.LargeBinary(), "Only a passage has one: the hash of its conversation's name, or no bytes."),
        ("copied_origins", sa.ARRAY(sa.LargeBinary()), "The origins that first had runs of this passage's words."),
        ("copies_agent", sa.Boolean(), "One of those is an agent's, and this is a tool's or a document's. Else NULL."),
        ("memory_key", sa.Text(), None),
    ],
    "derivations": [
        ("origin_key", sa.LargeBinary(), "Of a capture that has a ref: what it is a version of."),
        ("captured_at", Instant, None),
    ],
    "verdicts": [("warrant", JSONB(), "Where an exact proof differs from what its step cites.")],
    "sources": [
        ("retracted_at", Instant, "When it was retracted as a whole, while it stands so."),
        ("resumed_at", Instant, "When it next gave an input."),
    ],
    "bookmarks": [("allowances", JSONB(), "What part each rule that may not end has used. At 1 it is set aside.")],
    "jobs": [
        ("read_to", sa.BigInteger(), "The position up to which its last run left nothing to do."),
        ("setup", sa.Text(), "Stands for the release and the models of that run."),
    ],
    "samples": [("by_model", sa.Boolean(), "Its strata tell models apart, as those of release 0.1.0 did not.")],
    "model_calls": [("retry_after", sa.Numeric(), "The seconds for which the endpoint asked to be left alone.")],
}
TABLES: dict[str, tuple[str, str, dict[str, Any]]] = {
    "vectors": (
        "What a model makes of each node in prose. "
        "Where there is pgvector, search/meaning/vectors.sql indexes the signs.",
        "ledger_id model shelf node_id",
        {"model": sa.Text, "shelf": sa.Text, "node_id": sa.BigInteger, "vector": sa.LargeBinary, "signs": BIT(1024)},
    ),
    "pack_notes": (
        "Of a source: each 'pack', each 'edition' of their settings, and each open 'end' of a file.",
        "source ledger_id kind name",
        {"source": sa.Text, "kind": sa.Text, "name": sa.Text, "note": JSONB, "position": sa.BigInteger},
    ),
    "agenda": ("When each ledger that may have work is next to be visited.", "ledger_id", {"wake_at": Instant}),
    "setbacks": (
        "Nodes on which a job's model failed, though it was up.",
        "ledger_id job node_id",
        {"job": sa.Text, "node_id": sa.BigInteger, "last_id": sa.BigInteger, "setup": sa.Text, "tries": sa.Integer},
    ),
    "quotas": (
        "What each proposer has used on its last day of writing.",
        "ledger_id login kind",
        {"login": sa.Text, "kind": sa.Text, "day": sa.Date, "used": sa.BigInteger},
    ),
}

KEY = "hashtextextended(encode(substr({}, 1, 8), 'hex'), {})"
IDENTITY = f"coalesce({KEY.format('identity_key', 0)}, 0)"
PAIRED = "(({} << 32) | ({} & 4294967295))"
FILED = PAIRED.format("(hashtext({}) # ledger_id)::bigint", "least(node_id >> 6, 4294967295)")
SPACE = " || ' ' || "
PREDICATE = "split_part(formula, '(', 1)"
ARGUMENT = "coalesce(tree #>> '{{{0},1}}', tree #>> '{{1,{0},1}}')"
DOUBTS = "record #> '{contradictions,0}', record #> '{alternative_conclusions,0}', record #> '{missing_evidence,0}'"
WHOLE_LEDGERS = """
    abstentions acts chain declared_conflicts derivations dismissals edges history jobs labels ledger_grants lookups
    model_calls nodes outcomes pack_notes principals progress questions routes sample_items samples search_terms series
    solver_calls source_grants sources states timetable uses verdicts verifiers"""
INDEXES = {
    "nodes_by_claim": f"nodes ({KEY.format('claim_key', 'ledger_id')})",
    "nodes_by_text": f"nodes ({KEY.format('text_key', 'ledger_id')})",
    "nodes_by_origin": f"nodes ({PAIRED.format(KEY.format('origin_key', 'ledger_id'), IDENTITY)}) "
    "WHERE origin_key IS NOT NULL",
    "nodes_by_belief": "nodes (belief_id, ledger_id) WHERE belief_id <> node_id",
    **{
        f"nodes_by_parent_{n}": f"nodes ({PAIRED.format('ledger_id::bigint', f'parent_ids[{n}]')}) "
        f"WHERE parent_ids[{n}] IS NOT NULL"
        for n in (1, 2)
    },
    "facts_by_predicate": f"nodes ({FILED.format(PREDICATE)}) WHERE is_fact",
    **{
        f"facts_by_argument_{n}": f"nodes ({FILED.format(PREDICATE + SPACE + ARGUMENT.format(n + 1))}) "
        f"WHERE is_fact AND {ARGUMENT.format(n + 1)} IS NOT NULL"
        for n in (1, 2, 3)
    },
    "nodes_by_thread": f"nodes ({KEY.format('thread', 'ledger_id')}, stamped_at, node_id) WHERE thread <> ''",
    "derivations_by_origin": f"derivations ({KEY.format('origin_key', 'ledger_id')}, captured_at, derivation_id) "
    "WHERE origin_key IS NOT NULL",
    "derivations_doubting": f"derivations (conclusion_id, ledger_id) WHERE coalesce({DOUBTS}) IS NOT NULL",
    "agenda_by_time": "agenda (wake_at)",
    **{f"{table}_of_ledger": f"{table} ((-ledger_id))" for table in WHOLE_LEDGERS.split()},
}
CHECKS = {
    ("principals", "role"): "role IN ('reader', 'writer', 'host', 'auditor', 'reviewer', 'admin')",
    ("sources", "kind"): "kind IN ('system', 'document', 'person', 'tool', 'model')",
    ("sources", "trusted"): "kind IN ('person', 'tool') OR NOT trusted",
}


def upgrade() -> None:
    """No stored row is rewritten. The upgrade goes on to fill the emptied tables, and to judge each ledger again."""
    for table, columns in COLUMNS.items():
        for name, kind, comment in columns:
            op.add_column(table, sa.Column(name, kind, comment=comment), schema=SCHEMA)
    for (table, name), test in CHECKS.items():
        op.execute(f"ALTER TABLE {SCHEMA}.{table} DROP CONSTRAINT {table}_{name}_check")
        op.execute(f"ALTER TABLE {SCHEMA}.{table} ADD CONSTRAINT {table}_{name}_check CHECK ({test})")
    for table, (comment, key, kinds) in TABLES.items():
        own = [sa.Column(name, kind, nullable=False) for name, kind in ({"ledger_id": sa.Integer} | kinds).items()]
        op.create_table(
            table, *own, sa.PrimaryKeyConstraint(*key.split(), name=f"{table}_pkey"), schema=SCHEMA, comment=comment
        )
    op.execute(f"""
        -- In steps, since PostgreSQL refuses to rewrite a table whose row type a function uses.
        ALTER TABLE {SCHEMA}.ledgers ADD uid uuid, ADD asleep boolean;
        UPDATE {SCHEMA}.ledgers SET uid = gen_random_uuid(), asleep = true;
        ALTER TABLE {SCHEMA}.ledgers ALTER uid SET DEFAULT gen_random_uuid(), ALTER uid SET NOT NULL,
                                     ALTER asleep SET DEFAULT true, ALTER asleep SET NOT NULL;
        COMMENT ON COLUMN {SCHEMA}.ledgers.uid IS 'Tells it from a deleted namesake.';
        COMMENT ON COLUMN {SCHEMA}.ledgers.asleep IS 'Its next write must put it on the agenda.';
        INSERT INTO {SCHEMA}.agenda SELECT ledger_id, '2000-01-01Z' FROM {SCHEMA}.ledgers;
        CREATE TABLE {SCHEMA}.services (
            name text PRIMARY KEY, role text NOT NULL, prefix text NOT NULL, token_hash bytea NOT NULL,
            created_at timestamptz NOT NULL, created_by text NOT NULL, revoked_at timestamptz);
        COMMENT ON TABLE {SCHEMA}.services IS
            'Tokens for every ledger whose name has a prefix. Each is a principal of the ledgers that it has used.'""")
    op.execute(f"DROP TABLE {SCHEMA}.vouchers CASCADE")
    op.execute(f"TRUNCATE {SCHEMA}.edges, {SCHEMA}.lookups, {SCHEMA}.watchers, {SCHEMA}.search_terms")
    op.execute(f"DELETE FROM {SCHEMA}.progress WHERE name = 'indexed'")
    for name in ("identity", "claim", "text", "origin", "belief"):
        op.execute(f"DROP INDEX {SCHEMA}.nodes_by_{name}")
    is_long = op.get_bind().scalar(sa.text(f"SELECT sum(last_node_id) > 50000 FROM {SCHEMA}.ledgers"))
    for place, (name, definition) in enumerate(INDEXES.items(), 1):
        if is_long:
            logging.getLogger("ledger.upgrade").warning("Building index %s of %s.", place, len(INDEXES))
        op.execute(f"CREATE INDEX {name} ON {SCHEMA}.{definition}")
    op.execute(f"INSERT INTO {SCHEMA}.progress SELECT ledger_id, 'judged by 0.1.0', 0 FROM {SCHEMA}.ledgers")
