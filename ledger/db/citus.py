"""Shards the tables by ledger on Citus. Every row of a ledger, its head included, lies on one worker."""

from typing import get_args

from ledger.db.connection import DatabaseRole, Driver
from ledger.db.tables import SCHEMA, metadata
from ledger.errors import BadInput, NotAllowed, Unavailable

_OLDEST_CITUS = 13
_ARE_SUPERUSERS = """
    SELECT bool_and(rolsuper) FROM pg_roles
    WHERE rolname = current_user OR oid = (SELECT nspowner FROM pg_namespace WHERE nspname = %s)"""


def require_citus(driver: Driver) -> None:
    found = driver.execute("SELECT extversion FROM pg_extension WHERE extname = 'citus'").fetchone()
    if not found:
        raise Unavailable(
            "this database does not have the Citus extension, so there is nothing to distribute it over.\n"
            "Point LEDGER_URL at a Citus coordinator, in a database where `CREATE EXTENSION citus` has been run."
        )
    if int(found[0].partition(".")[0]) < _OLDEST_CITUS:
        raise Unavailable(f"the ledger needs Citus {_OLDEST_CITUS} or later, and this database has {found[0]}")
    if not workers(driver):
        raise Unavailable("this Citus database has no workers. Add them with citus_add_node().")
    if driver.execute("SELECT citus_is_coordinator()").fetchone() != (True,):
        raise BadInput("this server is a Citus worker. Point LEDGER_URL at the coordinator.")
    # For anyone else Citus records new functions over a second connection, which waits for the first for ever.
    if driver.execute(_ARE_SUPERUSERS, [SCHEMA]).fetchone() != (True,):
        raise NotAllowed(
            "distributing takes a superuser, and one must own the ledger's schema. "
            "If another role does, hand it over with REASSIGN OWNED."
        )


def workers(driver: Driver) -> list[str]:
    rows = driver.execute("SELECT node_name, node_port FROM citus_get_active_worker_nodes() ORDER BY 1, 2")
    return [f"{host}:{port}" for host, port in rows]


def is_distributed(driver: Driver) -> bool:
    return driver.execute("SELECT to_regnamespace('ledger_citus')").fetchone() != (None,)


def begin_migration(driver: Driver) -> None:
    """Say how Citus, if it is there, is to pass this transaction's changes on to its workers."""
    # Over a second connection, a worker would not see the functions and types that the first has made.
    driver.execute("SET LOCAL citus.multi_shard_modify_mode = sequential")
    pass_on_changes(driver, is_distributed(driver))


def pass_on_changes(driver: Driver, wanted: bool) -> None:
    driver.execute(f"SET LOCAL citus.enable_ddl_propagation = {wanted}")


def create_roles_on_workers(driver: Driver) -> None:
    """Left to itself, Citus passes on a membership before the role that it is in."""
    for role in get_args(DatabaseRole):
        command = f"""DO $$ BEGIN
                          SET LOCAL citus.enable_ddl_propagation = off;
                          CREATE ROLE ledger_{role} NOLOGIN;
                      EXCEPTION WHEN duplicate_object OR unique_violation THEN NULL;
                      END $$"""
        for host, port, done, why in driver.execute("SELECT * FROM run_command_on_workers(%s)", [command]):
            if not done:
                raise Unavailable(f"cannot create the ledger's roles on the worker {host}:{port}: {why}")


def prepare(driver: Driver) -> None:
    """Mark the database as distributed, and give up what Citus cannot enforce across shards.

    `place_of` in citus.sql then hands out ids and keeps names unique. A token is unique by being random.
    """
    driver.execute(f"""
        ALTER TABLE {SCHEMA}.ledgers ALTER ledger_id DROP IDENTITY, DROP CONSTRAINT ledgers_name_key;
        ALTER TABLE {SCHEMA}.principals DROP CONSTRAINT principals_token_hash_key, ADD UNIQUE (token_hash, ledger_id);
        CREATE SCHEMA ledger_citus;
        CREATE TABLE ledger_citus.earlier_ledgers (name text PRIMARY KEY, ledger_id integer NOT NULL);
        INSERT INTO ledger_citus.earlier_ledgers SELECT name, ledger_id FROM {SCHEMA}.ledgers""")


def is_sharded(table: str) -> bool:
    """A table that belongs to no ledger is copied to every worker instead."""
    return "ledger_id" in metadata.tables[f"{SCHEMA}.{table}"].columns


def shard_tables(driver: Driver) -> None:
    """Shard those that are not yet, which after an upgrade are the new ones."""
    done = {name for (name,) in driver.execute("SELECT logicalrelid::regclass::text FROM pg_dist_partition")}
    tables = sorted(metadata.sorted_tables, key=lambda table: table.name != "ledgers")
    waiting = [table for table in tables if table.name not in done]
    for table in waiting:
        if is_sharded(table.name):
            beside = "none" if table.name == "ledgers" else "ledgers"
            driver.execute(
                "SELECT create_distributed_table(%s, 'ledger_id', colocate_with => %s)", [table.name, beside]
            )
        else:
            driver.execute("SELECT create_reference_table(%s)", [table.name])
    # Citus leaves the old rows on the coordinator, out of sight and out of erasure's reach.
    for table in waiting:
        driver.execute("SELECT truncate_local_data_after_distributing_table(%s)", [table.name])
