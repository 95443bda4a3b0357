"""Readers on a real streaming replica, made by pg_basebackup."""

import asyncio
import os
import re
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass

import psycopg
import pytest
from mcp import Client
from typer.testing import CliRunner

from harness import Command, Server, postgres_program, until
from history import ingest, write_history
from ledger import Ledger, NotAllowed, Unavailable
from ledger.access import tokens
from ledger.agent.pool import Pool
from ledger.audit.exports.results import ExportFormat
from ledger.cli.app import app
from ledger.db import schema
from ledger.db.embedded.account import Account
from ledger.db.embedded.server import EmbeddedServer
from ledger.db.session import Session
from ledger.server.mcp_tools import create_server
from records import add_sources, believed, derive, fact, prose, record, rule, step

PROBLEM = {"constraints": [{"id": "c1", "source_span": "It is so.", "formula": "a"}]}
REFUSAL = "read-only.*primary"


def value(url, query, *params):
    with psycopg.connect(url, autocommit=True) as connection:
        return connection.execute(query, params).fetchone()[0]


@dataclass
class Pair:
    primary: str
    replica: str

    def catch_up(self):
        written = value(self.primary, "SELECT pg_current_wal_flush_lsn()")
        until(lambda: value(self.replica, "SELECT pg_last_wal_replay_lsn() >= %s::pg_lsn", written))


@contextmanager
def replica_of(url, home):
    account, data = Account.for_new_cluster(), home / "pgdata"
    program = postgres_program("pg_basebackup")
    if not program.exists():
        pytest.skip(f"{program} is not installed")
    subprocess.run([program, "-d", url, "-D", data, "--write-recovery-conf", "-c", "fast", "--no-sync"], check=True)
    for path in (data, *data.rglob("*")):
        os.chown(path, account.uid, account.gid)
    replica = EmbeddedServer(home)
    try:
        yield replica.start()
    finally:
        replica.stop()


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """The history reaches the replica by streaming. Its last words are not yet in the search index."""
    primary = EmbeddedServer(tmp_path_factory.mktemp("primary"))
    try:
        schema.upgrade(primary.start())
        with replica_of(primary.url, tmp_path_factory.mktemp("replica")) as replica:
            write_history(primary.url)
            with Ledger.open(primary.url) as ledger:
                ledger.reason()
                ledger.draw_sample("random", seed=1)
                derive(ledger, prose("P", "The replicas lag behind."))
            yield Pair(primary.url, replica)
    finally:
        primary.stop()


@pytest.fixture
def replica(pair):
    pair.catch_up()
    with Ledger.open(pair.replica) as opened:
        yield opened


def test_every_read_gives_what_the_primary_does(pair, replica):
    (limited,) = replica.beliefs("limited(_)")
    reads = [
        lambda ledger: ledger.search("replicas"),
        lambda ledger: re.sub(r"\w+ old", "", ledger.recall("lag").text),
        lambda ledger: ledger.beliefs(all=True),
        lambda ledger: ledger.beliefs(as_of="2999-01-01T00:00:00Z"),
        lambda ledger: ledger.why(limited.node_id),
        lambda ledger: [(answer := ledger.ask("thin(web)")).answer, answer.node_ids],
        lambda ledger: ledger.ask("limited(j42)").missing_evidence,
        lambda ledger: ledger.sql("SELECT * FROM audit.history ORDER BY position, node_id"),
        lambda ledger: ledger.solve(PROBLEM).witness,
        lambda ledger: ledger.route("What is 2 + 2?").answer,
        lambda ledger: ledger.status().queued_questions,
        lambda ledger: ledger.sample_packets(1),
        lambda ledger: ledger.sample_sheet(1),
        lambda ledger: ledger.sample_report(1),
        lambda ledger: ledger.export(limited.belief_id, "mermaid"),
        *(Ledger.sources, Ledger.questions, Ledger.samples, Ledger.verifiers, Ledger.feed, Ledger.head, Ledger.check),
    ]
    found = [read(replica) for read in reads]
    assert all(found)
    assert "The replicas lag behind." in found[1]
    assert all(replica.export(limited.belief_id, format) for format in ExportFormat)
    with Ledger.open(pair.primary) as primary:
        assert found == [read(primary) for read in reads]
        assert list(replica.review_queue()) == list(primary.review_queue())


def test_writes_are_refused_and_sent_to_the_primary(pair, replica):
    packet = {"id": "1", "question": "Is it so?", "query": "p", "evidence_nodes": [fact("E", "p")]}
    for write in (
        lambda: derive(replica, fact("E", "p and q"), step("D", "p", "E")),
        lambda: ingest(replica),
        lambda: replica.retract(1, reason="wrong", dry_run=True),
        lambda: replica.record_use(1, "alert"),
        lambda: replica.add_source("new", "system"),
        lambda: replica.draw_sample("random"),
        lambda: list(replica.ask_packets([packet])),
        lambda: schema.upgrade(pair.replica),
    ):
        with pytest.raises(NotAllowed, match=REFUSAL):
            write()


def test_a_replica_does_not_apply_the_rules_and_says_when_they_are_behind(pair):
    with Ledger.open(pair.primary, name="behind") as primary:
        add_sources(primary)
        derive(primary, fact("E", "slow(db1)"), rule("R", "slow(?h) -> down(?h)"))
        pair.catch_up()
        with Ledger.open(pair.replica, name="behind") as replica:
            assert ((answer := replica.ask("down(db1)")).answer, answer.complete) == ("unknown", False)
            with pytest.raises(NotAllowed, match=REFUSAL):
                replica.reason()
            primary.reason()
            pair.catch_up()
            assert ((answer := replica.ask("down(db1)")).answer, answer.complete) == ("true", True)
            primary.retract(1, reason="wrong")
            pair.catch_up()
            assert believed(replica, "down(_)") == []


@pytest.mark.parametrize(
    "command",
    [
        *("beliefs --all", "why 1", "search lag", "ask thin(web)", "feed", "questions", "review --list", "status"),
        *("head", "check", "export 1 --format dot", "audit list", "audit report 1", "token list", "source list"),
        *("verifier list", "sql 'TABLE audit.dashboard'", "route 2+2"),
    ],
)
def test_a_command_that_reads_succeeds(pair, replica, command):
    done = CliRunner().invoke(app, shlex.split(command), env={"LEDGER_URL": pair.replica}, catch_exceptions=False)
    assert (done.exit_code, bool(done.stdout)) == (0, True), done.output


def test_commands_dump_and_back_up_a_replica(pair, replica, tmp_path):
    cli = Command({**os.environ, "LEDGER_URL": pair.replica})
    assert cli("dump", "--out", tmp_path / "dump")[0]["head"] == replica.head()
    assert cli("db", "backup", tmp_path / "backup")[0]["head"] == replica.head()
    for program, args in (("ledger", ["retract", 1, "--reason", "wrong"]), ("reason-worker", ["--once"])):
        done = Command(cli.env, program).run(*args)
        assert (done.returncode, "primary" in done.stderr) == (1, True), done.stderr


def test_the_service_its_pages_and_a_known_agent_read_from_a_replica(pair, serving):
    with closing(Session(pair.primary)) as session, closing(Pool(pair.primary, size=1)) as pool:
        token = tokens.create_token(session, "admin")
        pool.agent("default", "known")
    pair.catch_up()
    with serving(pair.replica) as service, service.client(token) as http, closing(service.visitor(token)) as pages:
        for path in ("beliefs", "search?query=lag", "recall?query=lag", "nodes/1/why", "feed", "status", "head"):
            assert http.get(f"/v1/{path}").status_code == 200, path
        assert http.post("/v1/ask", json={"query": "thin(web)"}).json()["answer"] == "true"
        for path in ("", "?q=lag", "/nodes/1", "/conflicts", "/refused", "/review", "/audits/1", "/dashboard"):
            assert pages.get(f"/ui{path}").status_code == 200, path
        refused = http.post("/v1/derivations", json=record(fact("E", "p")))
        assert (refused.status_code, "primary" in refused.text) == (403, True)

    async def converse(pool):
        async with Client(create_server(pool, lambda: pool.agent("default", "known"))) as agent:
            calls = ("recall", {"query": "lag"}), ("note", {"claim": "It lags."})
            return [await agent.call_tool(*call) for call in calls]

    with closing(Pool(pair.replica, size=1)) as pool:
        recalled, noted = asyncio.run(converse(pool))
        with pytest.raises(NotAllowed, match=REFUSAL):
            pool.agent("default", "new")
    assert "The replicas lag behind." in recalled.content[0].text
    assert (noted.is_error, "read-only" in noted.content[0].text) == (True, True)


def test_a_query_that_recovery_cancels_is_an_outage_and_the_next_is_answered(pair, replica):
    with ThreadPoolExecutor(1) as threads:
        reading = threads.submit(replica.sql, "SELECT pg_sleep(120) FROM audit.nodes LIMIT 1")
        until(lambda: value(pair.replica, "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"))
        Server(pair.replica).execute("ALTER SYSTEM SET max_standby_streaming_delay = 0")
        Server(pair.replica).execute("SELECT pg_reload_conf()")
        Server(pair.primary).execute("BEGIN; LOCK ledger_private.nodes; COMMIT; SELECT pg_switch_wal()")
        with pytest.raises(Unavailable, match="conflict with recovery"):
            reading.result()
    Server(pair.replica).execute("ALTER SYSTEM RESET max_standby_streaming_delay")
    Server(pair.replica).execute("SELECT pg_reload_conf()")
    assert replica.beliefs()
