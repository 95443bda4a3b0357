"""The workers' own state. It says nothing about what is believed, and is not in the chain."""

from sqlalchemy import (
    ARRAY,
    BigInteger,
    Column,
    Date,
    Index,
    Integer,
    Interval,
    LargeBinary,
    SmallInteger,
    Text,
    Uuid,
    text,
)
from sqlalchemy.dialects.postgresql import BIT, JSONB

from ledger.db.tables.parts import Ids, Instant, required, table

table(
    "bookmarks",
    "How far reasoning has read the history.",
    "ledger_id",
    required("change_id", BigInteger),
    Column("revisit_at", Instant, comment="When a covered window that a rule waits for is over."),
    Column("allowances", JSONB, comment="What part each rule that may not end has used. At 1 it is set aside."),
)

table(
    "timetable",
    "For each block of node ids, the times of the windows that rules have for its facts.",
    "block ledger_id",
    required("block", BigInteger),
    required("starts_at", Instant),
    required("ends_at", Instant),
    Index("timetable_by_end", "ledger_id", "ends_at"),
)

table(
    "abstentions",
    "Steps that a verifier could not decide, and need not be shown again.",
    "node_id ledger_id verifier version",
    required("node_id", BigInteger),
    required("verifier", Text),
    required("version", Text),
)

table(
    "jobs",
    "Scheduled work, and who holds it.",
    "name ledger_id",
    required("name", Text),
    Column("lease", Uuid),
    Column("leased_to", Text),
    Column("leased_until", Instant),
    Column("started_at", Instant),
    Column("next_due_at", Instant),
    Column("grace", Interval, comment="How late it may be. NULL if no worker has had it on a schedule."),
    Column("last_success_at", Instant),
    required("failed_tries", ARRAY(Uuid), server_default="{}", comment="Their leases, since the last success."),
    Column("last_error", Text),
    required("bounded_runs", Integer, server_default="0", comment="How many in a row have ended at a bound."),
    Column("last_bound", Text),
    Column("read_to", BigInteger, comment="The position up to which its last run left nothing to do."),
    Column("setup", Text, comment="Stands for the release and the models of that run."),
)

table(
    "agenda",
    "When each ledger that may have work is next to be visited.",
    "ledger_id",
    required("wake_at", Instant),
    Index("agenda_by_time", "wake_at"),
)

table(
    "setbacks",
    "Nodes on which a job's model failed, though it was up.",
    "ledger_id job node_id",
    required("job", Text),
    required("node_id", BigInteger),
    required("last_id", BigInteger),
    required("setup", Text),
    required("tries", Integer),
)

table(
    "quotas",
    "What each proposer has used on its last day of writing.",
    "ledger_id login kind",
    required("login", Text),
    required("kind", Text),
    required("day", Date),
    required("used", BigInteger),
)

table(
    "progress",
    "The last node that was 'indexed' for search, the last 'read' as prose evidence, and the last question 'asked'.",
    "name ledger_id",
    required("name", Text),
    required("last_id", BigInteger),
)

table(
    "search_terms",
    "The hashed words of each node that has been indexed.",
    "node_id ledger_id",
    required("node_id", BigInteger),
    required("keys", Ids),
    # Entries are merged in a batch, which halves their cost. Every search reads the batch, so it is the smallest.
    Index("search_terms_by_key", "keys", postgresql_using="gin", postgresql_with={"gin_pending_list_limit": 64}),
)

table(
    "pack_notes",
    "Of a source: each 'pack', each 'edition' of their settings, and each open 'end' of a file.",
    "source ledger_id kind name",
    required("source", Text),
    required("kind", Text),
    required("name", Text),
    required("note", JSONB),
    required("position", BigInteger),
)

table(
    "vectors",
    "What a model makes of each node in prose. Where there is pgvector, search/meaning/vectors.sql indexes the signs.",
    "ledger_id model shelf node_id",
    required("model", Text),
    required("shelf", Text),
    required("node_id", BigInteger),
    required("vector", LargeBinary),
    required("signs", BIT(1024)),
)

table(
    "questions",
    "Questions in prose that were queued, and their answers.",
    "question_id ledger_id",
    required("question_id", BigInteger),
    required("asked_at", Instant),
    required("login", Text),
    required("tier", SmallInteger),
    required("options", JSONB),
    Column("text", Text),
    Column("answered_at", Instant),
    Column("answer", JSONB),
    Column("derivation_id", BigInteger),
    Column("faults", ARRAY(Text), comment="The fault of each try that failed while the models were up."),
    Column("shown_ids", Ids, comment="The nodes that the model saw, and so may have quoted."),
    Column("erased_at", Instant),
    Column("erased_by", Text),
    Index(
        "questions_waiting",
        "ledger_id",
        "question_id",
        postgresql_where=text("answered_at IS NULL AND text IS NOT NULL"),
    ),
)
