import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import psycopg
import pytest
from alembic import command
from alembic.script import ScriptDirectory
from psycopg.types.json import Jsonb
from sqlalchemy import create_engine

from harness import BIN, ROOT, Command, not_on_citus, postgres_program, with_settings
from ledger import BadInput, Failure, Grader, Ledger, Status, Transform, Unavailable
from ledger.db import schema, sources, tables
from ledger.db.connection import REVISION
from records import add_sources, derive, fact, rule, step

CHAIN = [fact("E1", "p(a)"), rule("R1", "p(?x) -> q(?x)"), step("D1", "q(a)", "E1", "R1")]
TABLES = """
    SELECT c.relname, a.attnum::text, concat_ws(' ', a.attname, format_type(a.atttypid, a.atttypmod), a.attnotnull)
    FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid
    WHERE c.relnamespace = 'ledger_private'::regnamespace AND c.relkind = 'r' AND a.attnum > 0
    UNION SELECT conrelid::regclass::text, conname, pg_get_constraintdef(oid)
    FROM pg_constraint WHERE connamespace = 'ledger_private'::regnamespace
    UNION SELECT tablename, indexname, indexdef FROM pg_indexes WHERE schemaname = 'ledger_private'
"""


def works(url):
    with Ledger.open(url) as ledger:
        add_sources(ledger)
        return derive(ledger, *CHAIN).status == "supported"


def described(url):
    with psycopg.connect(url) as connection:
        return {row for row in connection.execute(TABLES) if "alembic_version" not in row[0]}


@not_on_citus("distributing gives up the keys that would span shards")
def test_the_revisions_build_exactly_the_tables_that_the_code_describes(own_url, empty_url):
    command.check(schema.alembic_config(own_url))
    # Alembic's own comparison passes over check constraints, index predicates and the order of columns.
    engine = create_engine("postgresql+psycopg://", creator=lambda: psycopg.connect(empty_url))
    with engine.begin() as connection:
        connection.exec_driver_sql(f"CREATE SCHEMA {tables.SCHEMA}")
        tables.metadata.create_all(connection)
    engine.dispose()
    assert described(own_url) == described(empty_url)


def test_the_code_knows_the_latest_revision_and_every_sql_file(url):
    assert ScriptDirectory.from_config(schema.alembic_config(url)).get_heads() == [REVISION]
    assert {ROOT / f"ledger/{name}.sql" for name in (*sources.SQL_FILES, "db/citus")} == set(
        ROOT.glob("ledger/**/*.sql")
    )


def test_python_and_sql_have_one_vocabulary(ledger, owner):
    assert {row["name"] for row in ledger.sql("SELECT name FROM audit.transform_types")} == set(Transform)
    ranks = "SELECT array_agg(ledger_private.{}(word)) FROM unnest(%s::text[]) word"
    assert owner.execute(ranks.format("status_rank"), [list(map(str, Status))[:9]]).fetchone() == ([*range(1, 10)],)
    assert owner.execute(ranks.format("grader_rank"), [list(map(str, Grader))]).fetchone() == ([1, 2, 3],)
    assert list(Failure) == [f"R-{number}" for number in range(1, 19)]


def test_alembic_alone_builds_everything(empty_url):
    subprocess.run(
        [BIN / "alembic", "upgrade", "head"], cwd=ROOT, env={**os.environ, "LEDGER_URL": empty_url}, check=True
    )
    assert works(empty_url)


def test_a_database_without_the_schema_says_what_to_run_and_that_builds_it(empty_url):
    cli = Command({**os.environ, "LEDGER_URL": empty_url})
    refused = cli.run("beliefs")
    assert (refused.returncode, "ledger db upgrade" in refused.stderr) == (3, True)
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda _: cli("db", "upgrade"), range(2))) == [[{"revision": REVISION}]] * 2
    assert works(empty_url)


def test_upgrading_again_keeps_the_data_and_an_auditors_own_views(own_url):
    assert works(own_url)
    with psycopg.connect(own_url, autocommit=True) as connection:
        connection.execute("CREATE VIEW public.mine AS SELECT claim FROM audit.beliefs")
        schema.upgrade(own_url)
        assert connection.execute("SELECT count(*) FROM public.mine").fetchone() == (3,)


def test_a_change_to_a_function_is_noticed_with_no_new_revision_and_installed(own_url, monkeypatch):
    def edited(name, read=sources.read):
        return read(name).replace("there is no such node in this ledger", "no node has that id")

    monkeypatch.setattr(sources, "read", edited)
    monkeypatch.setattr(sources, "digest", sources.digest.__wrapped__)
    with pytest.raises(Unavailable, match="functions and views that are not this release's"):
        Ledger.open(own_url)
    schema.upgrade(own_url)
    with Ledger.open(own_url) as ledger, pytest.raises(BadInput, match="no node has that id"):
        ledger.why(99)


def test_code_refuses_a_newer_schema(own_url):
    with psycopg.connect(own_url, autocommit=True) as connection:
        connection.execute("UPDATE ledger_private.alembic_version SET version_num = '9999'")
    for attempt in (Ledger.open, schema.upgrade):
        with pytest.raises(Unavailable, match="newer than this code"):
            attempt(own_url)


def test_an_owner_that_is_no_superuser_can_build_and_use_it(server, empty_url):
    name = f"owner_{uuid4().hex}"
    server.execute(f"CREATE ROLE {name} LOGIN")
    server.execute(f"GRANT ledger_admin, ledger_verifier TO {name}")
    server.execute(f"ALTER DATABASE {psycopg.conninfo.conninfo_to_dict(empty_url)['dbname']} OWNER TO {name}")
    schema.upgrade(with_settings(empty_url, user=name))
    assert works(with_settings(empty_url, user=name))


def test_a_database_that_is_not_utf8_is_refused(server):
    server.execute("CREATE DATABASE ascii TEMPLATE template0 ENCODING 'SQL_ASCII' LOCALE 'C'")
    with pytest.raises(Unavailable, match="UTF8"):
        schema.upgrade(with_settings(server.url, dbname="ascii"))


def test_the_clients_styles_of_dates_and_strings_do_not_matter(url, ledger, cli, tmp_path):
    odd = with_settings(url, options="-c DateStyle=German -c IntervalStyle=iso_8601 -c standard_conforming_strings=off")
    (log := tmp_path / "auth.log").write_text(
        "2026-03-01T02:00:00Z web sshd[7]: Failed password for root from 10.0.0.7 port 22 ssh2\n"
    )
    assert cli.run("ingest", log, "--pack", "syslog", LEDGER_URL=odd).returncode == 0
    said = {"evidence_id": "E", "source": "log", "claim": "a  b\\c [ledger:1]", "timestamp": "2026-03-01T02:00:00Z"}
    with psycopg.connect(odd) as raw:
        raw.execute(
            "SELECT ledger.submit(%s, %s)", [ledger.name, Jsonb({"producer": "psql", "evidence_nodes": [said]})]
        )
        claims = raw.execute("SELECT claim FROM audit.nodes WHERE ledger = %s AND source = 'log'", [ledger.name])
        assert claims.fetchall() == [("a  b\\c [ledger:1]",)]
    with Ledger.open(odd, name=ledger.name) as opened:
        assert opened.check().ok
        assert opened.search("10.0.0.7").matches
        assert not opened.status().stuck
    assert ledger.check().ok


@not_on_citus("its owner is a superuser")
def test_an_owner_that_cannot_give_itself_the_roles_is_told_the_grant_that_works(server, empty_url):
    name = f"Owner-{uuid4().hex}"
    server.execute(f'CREATE ROLE "{name}" LOGIN')
    server.execute(f'ALTER DATABASE {psycopg.conninfo.conninfo_to_dict(empty_url)["dbname"]} OWNER TO "{name}"')
    done = Command({**os.environ, "LEDGER_URL": with_settings(empty_url, user=name)}).run("db", "upgrade")
    assert done.returncode == 0
    server.execute(done.stderr.partition("A superuser can run: ")[2])
    assert works(with_settings(empty_url, user=name))


@not_on_citus("it is not restored so")
def test_a_restore_that_lost_the_grants_says_to_upgrade_and_that_mends_it(own_url, empty_url):
    assert works(own_url)
    dumped = subprocess.run([postgres_program("pg_dump"), "-Fc", "--no-acl", own_url], capture_output=True, check=True)
    subprocess.run([postgres_program("pg_restore"), "-d", empty_url], input=dumped.stdout, check=True)
    with pytest.raises(Unavailable, match=r"pg_restore.*ledger db upgrade"):
        Ledger.open(empty_url)
    schema.upgrade(empty_url)
    assert works(empty_url)
