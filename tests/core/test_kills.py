"""kill -9 of a client, a worker or the server in mid-write. LEDGER_TEST_KILLS sets how many times."""

import json
import os
import random
import signal
import subprocess
from collections import Counter
from contextlib import suppress
from itertools import count, cycle, islice

import psutil
import psycopg
import pytest

from harness import BIN, until
from ledger import Ledger
from ledger.db import schema
from ledger.db.embedded.server import EmbeddedServer
from records import add_sources, derive, fact, record, rule, step

KILLS = int(os.environ.get("LEDGER_TEST_KILLS", "3"))
RECORDS = 30
NODES = 7
VICTIMS = "SELECT wait_event FROM pg_stat_activity WHERE application_name = 'victim'"
GATE = """
    CREATE OR REPLACE FUNCTION public.gate() RETURNS trigger LANGUAGE plpgsql AS
        $$ BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NEW; END $$;
    CREATE OR REPLACE TRIGGER gate AFTER INSERT ON ledger_private.nodes
        FOR EACH ROW WHEN (NEW.node_id = {}) EXECUTE FUNCTION public.gate();
    SELECT pg_advisory_lock(1)
"""


def numbered(number):
    inputs = [fact(f"E{n}", f"seen({number}, {n})", source_ref=f"{number}.{n}") for n in range(4)]
    steps = [step(f"D{n}", f"seen({number}, {n}) and seen({number}, {n + 1})", f"E{n}", f"E{n + 1}") for n in range(3)]
    return record(*inputs, *steps, question_or_trigger=str(number))


@pytest.fixture
def embedded(tmp_path):
    own = EmbeddedServer(tmp_path / "home")
    try:
        schema.upgrade(own.start())
        yield own
    finally:
        own.stop()


def start(embedded, *command):
    env = {**os.environ, "LEDGER_URL": f"{embedded.url}&application_name=victim"}
    return subprocess.Popen(
        [BIN / command[0], *command[1:]], env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    )


def kill_server(postmaster):
    for process in [postmaster, *postmaster.children()]:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(signal.SIGKILL)


def kill_in_mid_write(embedded, victim, command, node_id, head_start):
    """Hold the command as it stores that node, and kill it there or `head_start` seconds on. Returns its lines."""
    with psycopg.connect(embedded.url, autocommit=True) as gate:
        postmaster = psutil.Process(gate.info.backend_pid).parent()
        gate.execute(GATE.format(node_id))
        with start(embedded, *command) as process:
            try:
                until(lambda: ("advisory",) in gate.execute(VICTIMS).fetchall())
                if head_start:
                    gate.execute("SELECT pg_advisory_unlock(1), pg_sleep(%s)", [head_start])
                if victim == "server":
                    kill_server(postmaster)
            finally:
                process.kill()
            lines = process.stdout.read().split("\n")[:-1]
        gate.close()
    with psycopg.connect(embedded.start(), autocommit=True) as watcher:
        until(lambda: not watcher.execute(VICTIMS).rowcount)
    return lines


def stored_records(ledger):
    """The node ids of each, by its number. Joined here, since a server that keeps crashing gathers no statistics."""
    nodes = ledger.sql("SELECT derivation_id, array_agg(node_id ORDER BY node_id) AS ids FROM audit.nodes GROUP BY 1")
    ids = {row["derivation_id"]: row["ids"] for row in nodes}
    logged = ledger.sql(
        "SELECT derivation_id, record ->> 'question_or_trigger' AS number FROM audit.derivations"
        " WHERE producer = 'test' AND derivation_id > 1"
    )
    return {int(row["number"]): ids.get(row["derivation_id"]) for row in logged}


def test_a_kill_in_mid_write_loses_no_acknowledged_record_and_leaves_no_half_of_one(embedded, tmp_path):
    chance = random.Random(1)
    acknowledged = {}
    kills = Counter()
    numbers = count()
    with Ledger.open(embedded.url) as ledger:
        add_sources(ledger)
        derive(ledger, rule("R", "seen(?r, ?n) -> noted(?r, ?n)"), question_or_trigger="rule")
        for turn, victim in enumerate(islice(cycle(["client", "server", "worker"]), KILLS)):
            acknowledged |= {number: ledger.derive(numbered(number)).nodes for number in islice(numbers, RECORDS)}
            if victim == "worker":
                sent, command = [], ["reason-worker", "--every", "1s", "--lease", "1s"]
            else:
                sent, command = list(islice(numbers, RECORDS)), ["ledger", "derive", tmp_path / "records", "--json"]
                (tmp_path / "records").write_text("\n".join(json.dumps(numbered(number)) for number in sent))
            node_id = ledger.sql("SELECT max(node_id) FROM audit.nodes")[0]["max"] + chance.randint(1, 4 * RECORDS)
            lines = kill_in_mid_write(embedded, victim, command, node_id, turn % 2 * chance.uniform(0, 0.05))
            acknowledged |= {number: json.loads(line)["nodes"] for number, line in zip(sent, lines, strict=False)}
            kills[victim] += 1

            ids = stored_records(ledger)
            assert {len(node_ids or ()) for node_ids in ids.values()} <= {NODES}
            assert all(ids.get(number) == list(nodes.values()) for number, nodes in acknowledged.items())

        assert ledger.reason().complete
        counts = ledger.sql("SELECT status, count(*) FROM audit.nodes GROUP BY 1")
        assert counts == [{"status": "supported", "count": 1 + len(ids) * (NODES + 4)}]
        assert ledger.check().ok
    print(f"kills: {dict(kills)}; records acknowledged: {len(acknowledged)}, stored: {len(ids)}")
