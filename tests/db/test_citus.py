"""`ledger db distribute`. With LEDGER_TEST_CITUS_URL set, all the other tests run on distributed tables too."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from uuid import uuid4

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict

from harness import CITUS_URL, ROOT, Command, Server, with_settings
from ledger import BadInput, Ledger, LedgerError, NotAllowed
from ledger.db import backup, schema, sources, tables
from ledger.db.session import Session
from records import add_sources, believed, derive, fact, rule, step

on_citus = pytest.mark.skipif(not CITUS_URL, reason="LEDGER_TEST_CITUS_URL is not set")

CHAIN = [fact("E1", "p(a)"), rule("R1", "p(?x) -> q(?x)"), step("D1", "q(a)", "E1", "R1")]


def rows(url, query, *params):
    with psycopg.connect(url, autocommit=True) as connection:
        return connection.execute(query, params or None).fetchall()


def place_of(url, name):
    """The shard that holds a ledger's head, and its worker's host and port."""
    ((ledger_id,),) = rows(url, "SELECT ledger_id FROM ledger_private.ledgers WHERE name = %s", name)
    (found,) = rows(
        url,
        "SELECT shardid, nodename, nodeport FROM pg_dist_shard_placement "
        "WHERE shardid = get_shard_id_for_distribution_column('ledger_private.ledgers', %s::integer)",
        ledger_id,
    )
    return found


def worker_url(url, name):
    _, host, port = place_of(url, name)
    return with_settings(url, host=host, port=port)


def filled(url, name):
    with Ledger.open(url, name=name) as ledger:
        add_sources(ledger)
        assert derive(ledger, *CHAIN).status == "supported"
        return ledger.sql("SELECT * FROM audit.nodes ORDER BY node_id")


def test_without_citus_the_command_says_so_and_builds_nothing(empty_url):
    done = Command({**os.environ, "LEDGER_URL": empty_url}).run("db", "distribute")
    assert done.returncode == 3
    assert "CREATE EXTENSION citus" in done.stderr
    assert rows(empty_url, "SELECT to_regnamespace('ledger_private')") == [(None,)]


def test_only_the_functions_that_citus_replaces_ask_the_server_who_is_calling():
    """On a worker the server would answer with the owner. `session` is never sent to one."""
    asks = re.compile(r"session_user|current_user|pg_has_role|pg_roles|current_setting\('role'\)")
    askers = {
        definition.partition("(")[0]
        for name in set(sources.SQL_FILES) - {"core/sql/grants"}
        for definition in (ROOT / f"ledger/{name}.sql").read_text().split("CREATE OR REPLACE FUNCTION ")[1:]
        if asks.search(re.sub("--.*", "", definition))
    }
    assert askers == {"login", "login_has", "role_in_force", "is_login", "ledger_client.session"}


def bare_rows(sql):
    """The aliases of tables that are used as whole rows, such as `n` in `SELECT f(n) FROM nodes n`."""
    names = "|".join(table.name for table in tables.metadata.sorted_tables)
    return [
        alias
        for statement in re.split(r";|\bLOOP\b|\bEXCEPT\b", sql)
        for alias in re.findall(rf"(?:FROM|JOIN|UPDATE|,)[\s(]+(?:{names}) (?:AS )?([a-z_0-9]+)\b(?!\[)", statement)
        if re.search(rf"(?:\w\(|, |SELECT ){alias}(?:[,)]|\s+(?:FROM|INTO|AS)\b)", statement)
    ]


def test_the_whole_row_of_a_table_is_always_given_its_type():
    """A shard has a row type of its own, which no function takes."""
    assert bare_rows("SELECT f(n), g(ROW(s.*)::states) FROM nodes n, states s") == ["n"]
    assert {name: found for name in sources.SQL_FILES if (found := bare_rows(sources.read(name)))} == {}


@on_citus
def test_ledgers_survive_being_distributed_twice_and_upgraded(server, empty_url):
    url = server.enlist(empty_url)
    name = f"owner_{uuid4().hex[:12]}"
    Server(url).execute(f"CREATE ROLE {name} LOGIN CREATEROLE")
    Server(url).execute(f"GRANT CREATE ON DATABASE {conninfo_to_dict(url)['dbname']} TO {name}")
    theirs = with_settings(url, user=name)
    schema.upgrade(theirs)
    before = {ledger_name: filled(theirs, ledger_name) for ledger_name in "abcdef"}
    for refused in (theirs, url):
        with pytest.raises(NotAllowed, match="superuser"):
            schema.distribute(refused)
    Server(url).execute(f"SET citus.enable_ddl_propagation = off; REASSIGN OWNED BY {name} TO current_user")
    cli = Command({**os.environ, "LEDGER_URL": url})

    assert cli("db", "distribute") == cli("db", "distribute")
    cli("db", "upgrade")

    assert len({worker_url(url, ledger_name) for ledger_name in before}) > 1
    for table in tables.metadata.sorted_tables:
        assert rows(url, "SELECT pg_relation_size(%s)", table.fullname) == [(0,)], "rows were left on the coordinator"
    for ledger_name, nodes in before.items():
        with Ledger.open(url, name=ledger_name) as ledger:
            assert ledger.sql("SELECT * FROM audit.nodes ORDER BY node_id") == nodes
            assert derive(ledger, fact("E2", "p(b)")).nodes == {"E2": 4}
    assert cli.run("check", LEDGER_NAME="a").returncode == 0
    assert filled(url, "new")


@on_citus
def test_writers_that_create_one_ledger_at_once_share_it(url):
    name = uuid4().hex

    def register(number):
        with Ledger.open(url, name=name) as ledger:
            ledger.add_source(f"log{number}", "system")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(register, range(4)))
    assert rows(url, "SELECT position FROM ledger_private.ledgers WHERE name = %s", name) == [(4,)]


@on_citus
def test_names_that_hash_to_one_id_are_different_ledgers(url):
    ((names,),) = rows(
        url,
        "SELECT array_agg(name) FROM (SELECT 'twin' || generate_series(1, 100000)) g (name) "
        "GROUP BY ledger_private.short_key(name) & ((1 << 29) - 1) HAVING count(*) = 2 LIMIT 1",
    )
    for number, name in enumerate(names):
        with Ledger.open(url, name=name) as ledger:
            add_sources(ledger)
            derive(ledger, fact("E1", f"p({number})"))
    for number, name in enumerate(names):
        with Ledger.open(url, name=name) as ledger:
            assert believed(ledger) == [f"p({number})"]


@on_citus
def test_a_write_that_its_worker_loses_before_the_commit_is_an_error(url, ledger):
    with psycopg.connect(url) as writer:
        writer.execute("SELECT ledger_client.add_source(%s, 'late', 'system', false)", [ledger.name])
        assert rows(
            worker_url(url, ledger.name),
            "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity "
            "WHERE datname = current_database() AND backend_xid IS NOT NULL",
        ) == [(True,)]
        with pytest.raises(psycopg.Error, match="could not commit"):
            writer.commit()
    assert "late" not in {source.name for source in ledger.sources()}


@on_citus
def test_a_worker_serves_no_login_directly(url, ledger, login):
    reader = login("reader", granted=False)
    Server(worker_url(url, ledger.name)).execute(  # Whether Citus has passed these on depends on the cluster's past.
        f"SET citus.enable_ddl_propagation = off; GRANT USAGE ON SCHEMA ledger_client TO {reader.name};"
        f"GRANT EXECUTE ON FUNCTION ledger_client.require_ledger TO {reader.name}"
    )
    with psycopg.connect(with_settings(worker_url(url, ledger.name), user=reader.name)) as connection:
        connection.execute("""SET ledger.caller = '{"login": "postgres", "roles": ["admin"]}'""")
        with pytest.raises(psycopg.Error, match="Connect to the coordinator"):
            connection.execute("SELECT ledger_client.require_ledger(%s)", [ledger.name])
    with pytest.raises(LedgerError, match="Connect to the coordinator"):
        Session(worker_url(url, ledger.name), ledger.name)


@on_citus
def test_a_ledger_works_after_its_shard_has_moved(own_url):
    nodes = filled(own_url, "moved")
    shard, *source = place_of(own_url, "moved")
    target = next(w for w in rows(own_url, "SELECT * FROM citus_get_active_worker_nodes()") if list(w) != source)
    move = "SELECT citus_move_shard_placement(%s, %s, %s::integer, %s, %s::integer, 'block_writes')"
    rows(own_url, move, shard, *source, *target)
    assert place_of(own_url, "moved")[1:] == target
    with Ledger.open(own_url, name="moved") as ledger:
        assert ledger.sql("SELECT * FROM audit.nodes ORDER BY node_id") == nodes
        ledger.retract(1, reason="it was wrong")
        assert believed(ledger, "q(_)") == []


@on_citus
def test_a_backup_is_restored_only_into_a_database_that_is_not_distributed(own_url, empty_url, tmp_path):
    nodes = filled(own_url, "saved")
    backup.back_up(own_url, tmp_path / "saved")
    with (tmp_path / "saved").open("rb") as file, pytest.raises(BadInput, match="ledger db distribute"):
        backup.restore(own_url, file, "saved")
    with (tmp_path / "saved").open("rb") as file:
        backup.restore(empty_url, file, "saved")
    with Ledger.open(empty_url, name="saved") as ledger:
        assert ledger.sql("SELECT * FROM audit.nodes ORDER BY node_id") == nodes
    assert filled(empty_url, "new")


@on_citus
def test_a_backup_a_dump_and_a_check_each_see_one_moment_while_others_write(own_url, empty_url, tmp_path):
    filled(own_url, "busy")
    cli, stop = Command({**os.environ, "LEDGER_URL": own_url, "LEDGER_NAME": "busy"}), Event()

    def write():
        with Ledger.open(own_url, name="busy") as ledger:
            while not stop.wait(0.01):
                derive(ledger, fact("E", f"p('{uuid4()}')"))

    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write)
        try:
            (saved,) = backup.back_up(own_url, tmp_path / "backup")
            cli("dump", "--out", tmp_path / "dump")
            cli("check")
        finally:
            stop.set()
        writing.result()
    with (tmp_path / "backup").open("rb") as file:
        backup.restore(empty_url, file, "backup")
    assert cli.run("load", tmp_path / "dump", LEDGER_URL=empty_url, LEDGER_NAME="loaded").returncode == 0
    with Ledger.open(empty_url, name="busy") as restored:
        assert restored.check(saved.head).problems == ()
