"""Makes each call on Citus run whole on the worker that holds its ledger.

There it has one backend and that backend's snapshots, as on one server. Run from the coordinator, each of its
statements would cross the network and see a moment of its own. The forwarders are made from the catalog, and no
statement of the ledger's SQL is edited. A database that is not distributed pays nothing.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from psycopg.rows import class_row

from ledger.db.citus import is_sharded, pass_on_changes, shard_tables
from ledger.db.connection import Driver
from ledger.db.tables import SCHEMA

# For each schema that clients use, the one that holds what its functions and views do on a worker.
_ON_WORKER = {"ledger": "ledger_on_worker", "ledger_client": "ledger_client_on_worker", "audit": "audit_on_worker"}

# Queries that nest are safe while they stay in the ledger's shards, which the backend reads itself. One that would
# leave them is an error.
_WITHIN_ONE_LEDGER = "SET citus.allow_nested_distributed_execution = on SET citus.multi_task_query_log_level = error"

_FUNCTIONS = """
    SELECT p.pronamespace::regnamespace::text AS schema, quote_ident(p.proname) AS name,
           pg_get_function_arguments(p.oid) AS parameters, pg_get_function_result(p.oid) AS result,
           ARRAY(SELECT quote_ident(a.name) FROM unnest(p.proargnames, p.proargmodes) a (name, mode)
                 WHERE coalesce(a.mode, 'i') IN ('i', 'b')) AS inputs,
           ARRAY(SELECT quote_ident(a.name) FROM unnest(p.proargnames, p.proargmodes) a (name, mode)
                 WHERE a.mode IN ('o', 'b')) AS outputs,
           p.proretset AS returns_set, p.proisstrict AS strict,
           CASE p.provolatile WHEN 'v' THEN 'VOLATILE' WHEN 's' THEN 'STABLE' ELSE 'IMMUTABLE' END AS volatility,
           coalesce((SELECT string_agg(format('SET %%s = %%L', key, value), ' ')
                     FROM pg_options_to_table(p.proconfig) o (key, value) WHERE key <> 'search_path'), '') AS settings,
           p.prosecdef AS pinned, coalesce(pg_get_function_sqlbody(p.oid), p.prosrc) AS body,
           p.prosqlbody IS NOT NULL AS is_sql,
           EXISTS (SELECT FROM pg_depend d WHERE (d.classid, d.objid) = ('pg_proc'::regclass, p.oid)
                                             AND d.refclassid = 'pg_class'::regclass) AS bound_to_tables
    FROM pg_proc p WHERE p.pronamespace::regnamespace::text = ANY (%s) ORDER BY p.oid"""

_VIEWS = """
    SELECT relname AS name, pg_get_viewdef(oid) AS query,
           CASE WHEN has_table_privilege('ledger_reader', oid, 'SELECT') THEN 'ledger_reader'
                ELSE 'ledger_auditor' END AS audience
    FROM pg_class WHERE relnamespace = 'audit'::regnamespace AND relkind = 'v' ORDER BY oid"""

# The tables and private views that a view reads, each after those that it reads in turn.
_READ_BY = """
    WITH RECURSIVE reads (oid, depth) AS (
        SELECT %s::regclass::oid, 0
        UNION
        SELECT t.oid, depth + 1
        FROM reads JOIN pg_rewrite r ON r.ev_class = reads.oid
        JOIN pg_depend d ON (d.classid, d.objid, d.refclassid) = ('pg_rewrite'::regclass, r.oid, 'pg_class'::regclass)
        JOIN pg_class t ON t.oid = d.refobjid AND t.oid <> reads.oid
        WHERE t.relnamespace = current_schema()::regnamespace AND t.relname <> 'visible_ledgers')
    SELECT t.relname, pg_get_viewdef(t.oid) FROM reads JOIN pg_class t USING (oid)
    GROUP BY t.oid HAVING max(depth) > 0 ORDER BY max(depth) DESC"""

_VIEWS_ON_TABLES = """
    SELECT DISTINCT view_name FROM information_schema.view_table_usage
    WHERE view_schema = current_schema() AND table_name NOT IN (SELECT viewname FROM pg_views)"""

_COLUMNS = """
    SELECT quote_ident(attname), format_type(atttypid, atttypmod) FROM pg_attribute
    WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum"""

_DEFINITIONS = """
    SELECT definition FROM (
        SELECT oid, pronamespace, pg_get_functiondef(oid) FROM pg_proc
        UNION ALL
        SELECT oid, relnamespace, concat('CREATE OR REPLACE VIEW ', oid::regclass,
                                         ' WITH (' || array_to_string(reloptions, ', ') || ')',
                                         ' AS ', pg_get_viewdef(oid))
        FROM pg_class WHERE relkind = 'v') o (oid, schema, definition)
    WHERE schema = ANY (%s::regnamespace[]) ORDER BY oid"""


@dataclass(frozen=True, slots=True)
class _Function:
    schema: str
    name: str
    parameters: str
    result: str
    inputs: list[str]
    outputs: list[str]
    body: str
    settings: str = ""
    returns_set: bool = True
    volatility: str = "STABLE"
    strict: bool = False
    pinned: bool = True
    is_sql: bool = False
    bound_to_tables: bool = False

    def create(self, driver: Driver) -> None:
        """As PL/pgSQL. That finds names only when it runs, so what a view may call must be `pinned`."""
        pins = f"SECURITY DEFINER SET search_path = {SCHEMA}, pg_temp" if self.pinned else ""
        driver.execute(
            f"""CREATE OR REPLACE FUNCTION {self.schema}.{self.name}({self.parameters}) RETURNS {self.result}
                LANGUAGE plpgsql {self.volatility} {"STRICT" if self.strict else ""}
                {pins} {self.settings}
                AS $body${self._plpgsql()}$body$""".encode()
        )

    def _plpgsql(self) -> str:
        if not self.is_sql:
            return self.body
        if self.body.startswith("RETURN "):
            return _block(self.body)
        query = self.body.removeprefix("BEGIN ATOMIC").removesuffix("END").strip().removesuffix(";")
        return _block(self.returning(query))

    def returning(self, query: str) -> str:
        """The statement that makes a query's result the function's."""
        if self.returns_set:
            return f"RETURN QUERY {query}"
        if self.outputs:
            return f"{query} INTO {', '.join(self.outputs)}; RETURN"
        if self.result == "void":
            return f"PERFORM FROM ({query}) done"
        return f"DECLARE only_value {self.result}; BEGIN {query} INTO only_value; RETURN only_value; END"


@dataclass(frozen=True, slots=True)
class _View:
    name: str
    query: str
    audience: str


@contextmanager
def forwarded(driver: Driver) -> Iterator[None]:
    """Put forwarders before what the block installs. The workers get only the result."""
    pass_on_changes(driver, True)
    for schema in _ON_WORKER.values():
        driver.execute(f"DROP SCHEMA IF EXISTS {schema} CASCADE; CREATE SCHEMA {schema}")
    pass_on_changes(driver, False)
    yield
    _forward_all(driver)
    schemas = [SCHEMA, *_ON_WORKER, *_ON_WORKER.values()]
    definitions = driver.execute(_DEFINITIONS, [schemas]).fetchall()
    # Citus would not shard a table before all that the views on it need, which is other tables.
    for (view,) in driver.execute(_VIEWS_ON_TABLES).fetchall():
        driver.execute(f"DROP VIEW IF EXISTS {view} CASCADE".encode())
    pass_on_changes(driver, True)
    shard_tables(driver)
    for (definition,) in definitions:
        driver.execute(definition.encode())
    driver.execute(f"REVOKE ALL ON ALL FUNCTIONS IN SCHEMA {', '.join(schemas)} FROM PUBLIC")


def _forward_all(driver: Driver) -> None:
    for function in driver.cursor(row_factory=class_row(_Function)).execute(_FUNCTIONS, [[SCHEMA, *_ON_WORKER]]):
        if function.schema in _ON_WORKER and function.inputs[:1] == ["ledger_name"]:
            _forward(driver, function, _ON_WORKER[function.schema])
        elif function.bound_to_tables:
            # Citus does not see the tables of an inlined function, cannot plan for an SQL function's arguments, and
            # takes what such a function calls for a circular dependency of the table. Nor can it route `id = NULL`.
            replace(function, pinned=True, strict=function.strict or function.inputs == ["lid", "id"]).create(driver)
    for view in driver.cursor(row_factory=class_row(_View)).execute(_VIEWS):
        _forward_view(driver, view)
    driver.execute(
        f"CREATE OR REPLACE VIEW all_ledgers AS SELECT * FROM heads() l {_shape(_columns(driver, 'ledgers'))}"
    )


def _forward(driver: Driver, function: _Function, schema: str, shape: str = "") -> None:
    """Copy a function into `schema`, and leave in its place one that calls the copy on the ledger's worker."""
    replace(function, schema=schema, settings=f"{function.settings} {_WITHIN_ONE_LEDGER}").create(driver)
    arguments = ", ".join(["on_behalf_of(its_caller, ledger_name)", *function.inputs[1:]])
    # Citus sends a query to the shard that it names. The count gives one row even before the ledger exists.
    call = f"""SELECT result.* FROM (SELECT count(*) FROM ledgers l WHERE l.ledger_id = its_ledger) shard,
                                    {schema}.{function.name}({arguments}) result {shape}"""
    may_write = function.volatility == "VOLATILE"
    variables = f"""its_ledger constant integer := place_of(ledger_name);
                    its_caller constant jsonb := caller_in(ledger_name, its_ledger, {may_write});"""
    replace(function, body=_block(function.returning(call), variables), is_sql=False, settings="").create(driver)


def _forward_view(driver: Driver, view: _View) -> None:
    """Citus would read a view's tables with the rights of whoever asks. So a function gives each ledger's rows."""
    own_rows = ", ".join(
        f"{name} AS NOT MATERIALIZED ({query.removesuffix(';') if query else _own_rows(name)})"
        for name, query in driver.execute(_READ_BY, [f"audit.{view.name}"])
    )
    if not own_rows:
        return  # It reads only other views of `audit`, or the ledgers' names.
    query = f"WITH {own_rows} SELECT * FROM ({view.query.removesuffix(';')}) v WHERE v.ledger = ledger_name"
    body = _block(f"RETURN QUERY {query}", "its_ledger constant integer := granted_ledger(ledger_name);")
    rows = _Function(SCHEMA, f"audit_{view.name}", "ledger_name text", "SETOF record", ["ledger_name"], [], body)
    columns = _columns(driver, f"audit.{view.name}")
    _forward(driver, rows, _ON_WORKER["audit"], _shape(columns))
    # The name is taken from outside the function, so that a filter on it spares the other ledgers.
    shown = ", ".join("l.name AS ledger" if name == "ledger" else f"r.{name}" for name in columns)
    driver.execute(f"""
        GRANT EXECUTE ON FUNCTION {rows.name} TO {view.audience};
        CREATE OR REPLACE VIEW audit.{view.name} WITH (security_barrier) AS
        SELECT {shown} FROM visible_ledgers l, {rows.name}(l.name) r {_shape(columns)}""")


def _own_rows(table: str) -> str:
    return f"SELECT * FROM {SCHEMA}.{table}{' WHERE ledger_id = its_ledger' if is_sharded(table) else ''}"


def _columns(driver: Driver, relation: str) -> dict[str, str]:
    return dict(driver.execute(_COLUMNS, [relation]).fetchall())


def _shape(columns: dict[str, str]) -> str:
    return f"({', '.join(f'{name} {kind}' for name, kind in columns.items())})"


def _block(statement: str, variables: str = "") -> str:
    """Where a column and a parameter share a name, SQL means the column."""
    return f"\n#variable_conflict use_column\nDECLARE {variables}\nBEGIN\n{statement};\nEND "
