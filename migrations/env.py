"""Runs the revisions, installs the functions, views and grants, and judges old steps again, all in one transaction."""

from contextlib import nullcontext

from alembic import context

from ledger.core.upgrade import judge_all_again
from ledger.db.address import database_url
from ledger.db.schema import driver_of, install, migrating
from ledger.db.tables import SCHEMA, metadata


def in_our_schema(name: str | None, kind: str, _parents: object) -> bool:
    return kind != "schema" or name == SCHEMA


given = context.config.attributes
with (
    nullcontext(given["connection"])
    if given.get("connection")
    else migrating(given.get("url") or database_url()) as connection
):
    context.configure(
        connection=connection,
        target_metadata=metadata,
        version_table_schema=SCHEMA,
        include_schemas=True,
        include_name=in_our_schema,
        compare_server_default=True,
    )
    context.run_migrations()
    if install(driver_of(connection)):
        judge_all_again(driver_of(connection))
