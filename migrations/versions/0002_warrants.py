"""What each step really stands on"""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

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
COLUMNS = {
    "states": STATE,
    "history": STATE,
    "nodes": [("plain_marks", sa.Boolean(), "Its words hold a mark, which is only text. Else NULL.")],
    "verdicts": [("warrant", JSONB(), "Where an exact proof differs from what its step cites.")],
    "sources": [("retracted_at", Instant, "When it was retracted as a whole, while it stands so.")],
}


def upgrade() -> None:
    for table, columns in COLUMNS.items():
        for name, kind, comment in columns:
            op.add_column(table, sa.Column(name, kind, comment=comment), schema=SCHEMA)
    doubts = sa.text(
        "coalesce(record #> '{contradictions,0}', record #> '{alternative_conclusions,0}', "
        "record #> '{missing_evidence,0}') IS NOT NULL"
    )
    op.create_index(
        "derivations_doubting", "derivations", ["conclusion_id", "ledger_id"], schema=SCHEMA, postgresql_where=doubts
    )
    # Each ledger that is here was judged by the rules of release 0.1.0. The upgrade goes on to judge it again.
    op.execute(f"INSERT INTO {SCHEMA}.progress SELECT ledger_id, 'judged by 0.1.0', 0 FROM {SCHEMA}.ledgers")
