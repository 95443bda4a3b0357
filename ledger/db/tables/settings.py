"""Ledgers, and the small tables that an administrator changes. Each change to those is copied to `acts`."""

from sqlalchemy import (
    ARRAY,
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    Identity,
    Integer,
    LargeBinary,
    Table,
    Text,
    Uuid,
    text,
)

from ledger.db.tables.parts import Instant, metadata, one_of, refers, required, table

Table(
    "ledgers",
    metadata,
    Column("ledger_id", Integer, Identity(always=True), primary_key=True),
    required("name", Text, unique=True),
    required("position", BigInteger, server_default="0"),
    Column("written_at", Instant),
    required("hash", LargeBinary, server_default=""),
    *(
        required(f"last_{row}_id", BigInteger, server_default="0")
        for row in ("node", "derivation", "verdict", "outcome", "change", "use", "act")
    ),
    required("uid", Uuid, server_default=text("gen_random_uuid()"), comment="Tells it from a deleted namesake."),
    required("asleep", Boolean, server_default="true", comment="Its next write must put it on the agenda."),
    comment="The head of each ledger. Every write begins by updating it, so a ledger has one writer at a time.",
)

Table(
    "services",
    metadata,
    Column("name", Text, primary_key=True),
    required("role", Text),
    required("prefix", Text),
    required("token_hash", LargeBinary),
    required("created_at", Instant),
    required("created_by", Text),
    Column("revoked_at", Instant),
    comment="Tokens for every ledger whose name has a prefix. Each is a principal of the ledgers that it has used.",
)

table("ledger_grants", "Who may use a ledger.", "login ledger_id", required("login", Text))

table(
    "principals",
    "Tokens and agents. A row is never removed, so a name is never used twice.",
    "name ledger_id",
    required("name", Text),
    required("role", Text),
    Column("token_hash", LargeBinary, unique=True, comment="The SHA-256 of the token. An agent has none."),
    required("revoked", Boolean),
    one_of("role", "reader writer host auditor reviewer admin"),
)

table(
    "sources",
    "Where inputs come from.",
    "name ledger_id",
    required("name", Text),
    required("kind", Text),
    required("trusted", Boolean),
    Column("pack_digest", LargeBinary, comment="Identifies the declarations of the pack that reads this source."),
    Column("retracted_at", Instant, comment="When it was retracted as a whole, while it stands so."),
    Column("resumed_at", Instant, comment="When it next gave an input."),
    one_of("kind", "system document person tool model"),
    CheckConstraint("kind IN ('person', 'tool') OR NOT trusted", name="trusted"),
)

table(
    "source_grants",
    "Who may write inputs from a source.",
    "source ledger_id login",
    required("source", Text),
    required("login", Text),
    refers("source", "sources", "name"),
)

table(
    "predicates",
    "What packs have declared about predicates.",
    "ledger_id name arity",
    required("name", Text),
    required("arity", Integer),
    required("arg_names", ARRAY(Text)),
    Column("says", Text),
    Column("latest_by", ARRAY(Text)),
    required("source", Text, comment="That of the pack which declared it."),
)

table(
    "verifiers",
    "Versions of verifiers that an administrator has revoked or trusted.",
    "name ledger_id version",
    required("name", Text),
    required("version", Text),
    required("revoked", Boolean),
    required("trusted", Boolean),
)

table(
    "declared_conflicts",
    "Pairs of beliefs that cannot both hold, stored in both directions.",
    "belief_id ledger_id rival_id",
    required("belief_id", BigInteger),
    required("rival_id", BigInteger),
)

table("barred_keys", "Origins and steps that were erased.", "ledger_id key", required("key", LargeBinary))
