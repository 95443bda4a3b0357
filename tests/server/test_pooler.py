"""Everything works through a real PgBouncer in transaction mode, and leaves nothing on its server connections."""

import os
import shutil
import signal
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict

from harness import BIN, Command, needs_triggers, until, with_settings
from history import write_history
from ledger import Ledger, NotAllowed
from ledger.db.embedded.account import Account
from records import add_sources, believed, derive, fact, record, rule, step

PGBOUNCER = shutil.which("pgbouncer", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
pytestmark = pytest.mark.skipif(not PGBOUNCER, reason="pgbouncer is not installed")

POOL_SIZE = 3
# Round robin gives a client's next transaction another server connection, even when nobody else is busy.
SETTINGS = """
[databases]
* = host={host} port={port}
[pgbouncer]
unix_socket_dir = {folder}
listen_port = {port}
auth_type = trust
auth_file = {folder}/logins
pool_mode = transaction
default_pool_size = {size}
server_round_robin = 1
query_wait_timeout = 0
logfile = {folder}/log
"""
# Of the settings left out, PgBouncer tracks two, and every transaction sets the others anew.
LEFT_BEHIND = """
    SELECT 'setting ' || name FROM pg_settings
    WHERE source = 'session' AND name NOT IN ('application_name', 'client_encoding') AND name !~ '^transaction_'
    UNION ALL SELECT name FROM unnest('{ledger.name,ledger.principal}'::text[]) name
              WHERE current_setting(name, true) <> ''
    UNION ALL SELECT 'role ' || current_user WHERE current_user <> session_user
    UNION ALL SELECT 'prepared ' || statement FROM pg_prepared_statements
    UNION ALL SELECT 'cursor ' || name FROM pg_cursors WHERE is_holdable
    UNION ALL SELECT 'advisory lock' FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()
    UNION ALL SELECT 'listening to ' || pg_listening_channels()
    UNION ALL SELECT 'temporary ' || relname FROM pg_class WHERE relnamespace = pg_my_temp_schema()
"""


def left_behind(url):
    """What the pool's server connections hold. Taking them all at once also opens them all."""
    with ExitStack() as stack:
        clients = [stack.enter_context(psycopg.connect(url)) for _ in range(POOL_SIZE)]
        return [what for client in clients for (what,) in client.execute(LEFT_BEHIND)]


@contextmanager
def pooled(url, *logins):
    """The same database through a PgBouncer of its own, on a private socket."""
    direct, account = conninfo_to_dict(url), Account.for_new_cluster()
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        folder = Path(name)
        (folder / "log").touch()
        (folder / "logins").write_text("".join(f'"{login}" ""\n' for login in (direct["user"], *logins)))
        (folder / "settings").write_text(SETTINGS.format(folder=folder, size=POOL_SIZE, **direct))
        for path in (folder, *folder.iterdir()):
            account.take(path)
        with subprocess.Popen([PGBOUNCER, folder / "settings"], user=account.uid) as process:
            try:
                until(lambda: "process up" in (folder / "log").read_text() or process.poll() is not None)
                urls = [with_settings(url, host=name, user=login) for login in (direct["user"], *logins)]
                assert not any(map(left_behind, urls))
                yield urls[0]
                assert [what for each in urls for what in left_behind(each)] == []
            finally:
                process.kill()


@pytest.fixture
def through(own_url):
    with pooled(own_url) as url:
        yield url


def test_a_database_is_built_filled_checked_moved_and_backed_up(server, empty_url, tmp_path):
    with pooled(empty_url) as url:
        cli = Command({**os.environ, "LEDGER_URL": url})
        cli("db", "upgrade")
        write_history(url)
        cli("dump", "--out", tmp_path / "dump")
        assert cli.run("load", tmp_path / "dump", LEDGER_NAME="copy").returncode == 0
        heads = cli("db", "backup", tmp_path / "backup")
        with Ledger.open(url) as ledger, Ledger.open(url, name="copy") as copy, Ledger.open(empty_url) as direct:
            for _ in range(7):  # The driver would prepare a statement at its sixth use.
                assert believed(ledger) == believed(copy) == believed(direct)
                assert ledger.search("replicas") == direct.search("replicas")
                assert ledger.sql("SELECT * FROM audit.nodes ORDER BY node_id") == direct.sql(
                    "SELECT * FROM audit.nodes ORDER BY node_id"
                )
            assert ledger.check() == direct.check()
            assert copy.check(ledger.head()).ok
            packet = {"id": "1", "question": "Is it so?", "query": "p", "evidence_nodes": [fact("E", "p")]}
            assert [answer.answer for answer in ledger.ask_packets([packet] * 5)] == ["true"] * 5
    with server.temporary_database() as new, pooled(new) as url:
        assert Command({**os.environ, "LEDGER_URL": url})("db", "restore", tmp_path / "backup") == heads


def test_more_writers_than_server_connections_each_keep_to_their_own_ledger(url, ledger, login):
    ours, admin = login("writer", "verifier", sources=["log", "runbook"]), conninfo_to_dict(url)["user"]
    with pooled(url, ours.name) as through, Ledger.open(through, name=f"{ledger.name}-beside") as beside:
        add_sources(beside)

        def write(number):
            user, name = [(ours.name, ledger.name), (admin, ledger.name), (admin, beside.name)][number % 3]
            with Ledger.open(with_settings(through, user=user), name=name) as writer:
                for turn in range(8):
                    claim = f"p('{name}', {number}, {turn})"
                    assert derive(writer, fact("E", f"{claim} and q"), step("D", claim, "E")).status == "supported"
                return {belief.formula.split("'")[1] for belief in writer.beliefs("p(_, _, _)")} == {name}

        with ThreadPoolExecutor(6) as threads:
            assert all(threads.map(write, range(6)))
        with pytest.raises(NotAllowed, match="not granted"):
            Ledger.open(with_settings(through, user=ours.name), name=beside.name)
        assert (len(ledger.beliefs("p(_, _, _)")), len(beside.beliefs("p(_, _, _)"))) == (32, 16)
        assert ledger.check().ok
        assert beside.check().ok


def test_batches_that_are_sent_while_the_next_is_prepared_all_arrive(url, ledger):
    records = [record(fact(f"E{n}", f"p({n}) and q"), step("D", f"p({n})", f"E{n}")) for n in range(600)]
    with pooled(url) as through, Ledger.open(through, name=ledger.name) as writer:
        assert [outcome.status for outcome in writer.derive_all(records)] == ["supported"] * 600
        derive(writer, rule("R", "p(?n) -> r(?n)"))
        assert writer.reason().complete
        assert len(writer.beliefs("r(_)")) == 600


def test_tokens_of_two_ledgers_share_the_server_connections_with_a_worker_and_the_feed(serving, through):
    with Ledger.open(through) as ours, Ledger.open(through, name="theirs") as theirs, ExitStack() as stack:
        for each in (ours, theirs):
            add_sources(each)
        derive(ours, fact("E", "slow(db1)"), rule("R", "slow(?h) -> down(?h)"))
        service = stack.enter_context(serving(through, "--worker"))
        names = ["default", "theirs"]
        clients = [stack.enter_context(service.client(service.token(name, "writer", ["log"]))) for name in names]

        def write(number):
            client, name = clients[number % 2], names[number % 2]
            client.post("/v1/derivations", json=record(fact("E", f"in({name}, {number})"))).raise_for_status()
            return {(each["ledger"], each["formula"]) for each in client.get("/v1/beliefs").json()["items"]}

        with ThreadPoolExecutor(6) as threads:
            for number, seen in enumerate(threads.map(write, range(24))):
                assert {ledger for ledger, _ in seen} == {names[number % 2]}
                assert (names[number % 2], f"in({names[number % 2]}, {number})") in seen

        (down,) = until(lambda: ours.beliefs("down(_)"))
        ours.record_use(down.belief_id, "alert")
        with clients[0].stream("GET", "/v1/feed", headers={"Accept": "text/event-stream"}) as stream:
            ours.retract(1, reason="wrong")
            assert '"undermined"' in next(line for line in stream.iter_lines() if line.startswith("data: "))


@needs_triggers
def test_a_worker_renews_its_lease_in_mid_statement_and_can_cancel_that(own_url, through):
    with Ledger.open(through) as ledger, psycopg.connect(own_url, autocommit=True) as owner:
        add_sources(ledger)
        derive(ledger, fact("E", "slow(db1)"), rule("R", "slow(?h) -> down(?h)"))
        cli = Command({**os.environ, "LEDGER_URL": through}, "reason-worker")
        waiting = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'"
        renewed = "SELECT FROM ledger_private.jobs WHERE name = 'reason' AND leased_until > started_at + '2.75s'"
        owner.execute("""
            CREATE FUNCTION public.stall() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(600); END';
            CREATE TRIGGER stall BEFORE INSERT ON ledger_private.nodes EXECUTE FUNCTION public.stall()""")
        with subprocess.Popen([BIN / "reason-worker", "--lease", "2s"], env=cli.env) as worker:
            try:
                until(lambda: owner.execute(waiting).rowcount and owner.execute(renewed).rowcount)
                worker.send_signal(signal.SIGTERM)
                assert worker.wait(120) == 0
            finally:
                worker.kill()
        until(lambda: not owner.execute(waiting).rowcount)
        assert {(job.holder, job.failed_tries) for job in ledger.status().jobs} == {(None, 0)}
        owner.execute("DROP TRIGGER stall ON ledger_private.nodes")
        assert cli.run("--once").returncode == 0
        assert believed(ledger, "down(_)") == ["down(db1)"]
