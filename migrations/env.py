"""Runs the revisions, then installs the functions, views and grants, all in one transaction."""

from alembic import context

from ledger.store.address import database_url
from ledger.store.migrate import migrating
from ledger.store.tables import SCHEMA, metadata


def in_our_schema(name: str | None, kind: str, _parents: object) -> bool:
    return kind != "schema" or name == SCHEMA


with migrating(context.config.attributes.get("url") or database_url()) as connection:
    context.configure(
        connection=connection,
        target_metadata=metadata,
        version_table_schema=SCHEMA,
        include_schemas=True,
        include_name=in_our_schema,
        compare_server_default=True,
    )
    context.run_migrations()
