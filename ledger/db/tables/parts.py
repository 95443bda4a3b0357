"""What the tables are built from."""

from typing import Any

from sqlalchemy import (
    ARRAY,
    BigInteger,
    CheckConstraint,
    Column,
    DateTime,
    ForeignKeyConstraint,
    Index,
    Integer,
    MetaData,
    PrimaryKeyConstraint,
    Table,
    text,
)
from sqlalchemy.schema import SchemaItem

SCHEMA = "ledger_private"
metadata = MetaData(
    schema=SCHEMA,
    naming_convention={
        "pk": "%(table_name)s_pkey",
        "uq": "%(table_name)s_%(column_0_name)s_key",
        "fk": "%(table_name)s_%(column_0_name)s_fkey",
        "ck": "%(table_name)s_%(constraint_name)s_check",
    },
)

Instant = DateTime(timezone=True)
Ids = ARRAY(BigInteger)


def required(name: str, type_: Any, **options: Any) -> Column[Any]:
    return Column(name, type_, nullable=False, **options)


def one_of(column: str, words: str) -> CheckConstraint:
    return CheckConstraint(f"{column} IN ({', '.join(map(repr, words.split()))})", name=column)


def refers(column: str, table: str, key: str) -> ForeignKeyConstraint:
    return ForeignKeyConstraint([column, "ledger_id"], [f"{table}.{key}", f"{table}.ledger_id"])


def partial_index(name: str, column: str, *rest: str, unique: bool = False) -> Index:
    """Partial, so that only a query on `column` can choose it."""
    return Index(name, column, "ledger_id", *rest, unique=unique, postgresql_where=text(f"{column} IS NOT NULL"))


def table(name: str, comment: str, key: str, *items: SchemaItem) -> Table:
    """Unless its key begins with the ledger, it has an index for `is_in`, of core/sql/nodes.sql, and no other query."""
    whole = [] if key.startswith("ledger_id") else [Index(f"{name}_of_ledger", text("(-ledger_id)"))]
    primary = PrimaryKeyConstraint(*key.split())
    return Table(name, metadata, required("ledger_id", Integer), *items, *whole, primary, comment=comment)
