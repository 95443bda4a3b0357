"""kill -9 of a client, a worker or the server in mid-write. LEDGER_TEST_KILLS sets how many times."""

import json
import os
import random
import signal
import subprocess
from collections import Counter
from contextlib import suppress
from itertools import cycle, islice

import psutil
import psycopg
import pytest

from harness import BIN, until
from ledger import Ledger
from ledger.db import schema
from ledger.db.embedded.server import EmbeddedServer
from ledger.db.tables import metadata
from records import add_sources, derive, fact, record, rule, step

KILLS = int(os.environ.get("LEDGER_TEST_KILLS", "4"))
RECORDS = 10
NODES = 7
TABLES = [table.name for table in metadata.sorted_tables if "ledger_id" in table.columns]
VICTIMS = "SELECT wait_event FROM pg_stat_activity WHERE application_name = 'victim'"
GATE = """
    CREATE OR REPLACE FUNCTION public.gate() RETURNS trigger LANGUAGE plpgsql AS
        $$ BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NEW; END $$;
    CREATE OR REPLACE TRIGGER gate AFTER INSERT ON ledger_private.nodes
        FOR EACH ROW WHEN (NEW.node_id = {0}) EXECUTE FUNCTION public.gate();
    CREATE OR REPLACE TRIGGER last_gate AFTER DELETE ON ledger_private.nodes
        FOR EACH ROW WHEN (OLD.node_id = {0}) EXECUTE FUNCTION public.gate();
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


def start(embedded, name, *command):
    env = {**os.environ, "LEDGER_URL": f"{embedded.url}&application_name=victim", "LEDGER_NAME": name}
    return subprocess.Popen(
        [BIN / command[0], *command[1:]], env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    )


def kill_server(postmaster):
    for process in [postmaster, *postmaster.children()]:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(signal.SIGKILL)


def kill_in_mid_write(embedded, name, victim, command, node_id, head_start):
    """Hold the command at that node, and kill it there or a `head_start` on. Returns its lines."""
    with psycopg.connect(embedded.url, autocommit=True) as gate:
        postmaster = psutil.Process(gate.info.backend_pid).parent()
        gate.execute(GATE.format(node_id))
        with start(embedded, name, *command) as process:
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


def passages(ledger):
    return ledger.sql("SELECT count(*) FROM audit.nodes WHERE source = 'document:notes'")[0]["count"]


def is_whole(ledger, acknowledged):
    ids = stored_records(ledger)
    assert {len(node_ids or ()) for node_ids in ids.values()} <= {NODES}
    assert all(ids.get(number) == list(nodes.values()) for number, nodes in acknowledged.items())
    assert passages(ledger) in (0, 4 * RECORDS)
    return len(ids)


def test_a_kill_in_mid_write_loses_nothing_acknowledged_and_leaves_no_half_of_anything(embedded, tmp_path):
    chance, kills, acknowledged, file = random.Random(1), Counter(), {}, tmp_path / "sent"
    commands = {
        "derive": ["ledger", "derive", file, "--json"],
        "worker": ["reason-worker", "--every", "1s", "--lease", "1s"],
        "observe": ["ledger", "observe", file, "--json"],
        "delete": ["ledger", "delete", "--yes", "--json"],
    }
    said = [{"text": f"Note {n}.", "role": "document", "name": "notes", "ref": str(n)} for n in range(4 * RECORDS)]
    for turn, work in enumerate(islice(cycle(commands), KILLS)):
        name, victim = f"turn {turn}", "server" if turn % 3 == 1 else "client"
        with Ledger.open(embedded.url, name=name) as ledger:
            add_sources(ledger)
            derive(ledger, rule("R", "seen(?r, ?n) -> noted(?r, ?n)"), question_or_trigger="rule")
            acknowledged[name] = {number: ledger.derive(numbered(number)).nodes for number in range(RECORDS)}
            sent = range(RECORDS, 2 * RECORDS)
            file.write_text("\n".join(map(json.dumps, said if work == "observe" else map(numbered, sent))))
            node_id = chance.randint(1, 4 * RECORDS) + (work != "delete") * (1 + RECORDS * NODES)
            command = commands[work] + [name] * (work == "delete")
            lines = kill_in_mid_write(
                embedded, name, victim, command, node_id, chance.choice([0, chance.uniform(0, 0.05)])
            )
            kills[work, victim] += 1
            if work == "derive":
                acknowledged[name] |= {n: json.loads(line)["nodes"] for n, line in zip(sent, lines, strict=False)}
        with Ledger.open(embedded.url, name=name) as ledger:
            if work == "delete" and ledger.ledgers(name) == []:
                del acknowledged[name]
                continue
            assert not (work == "delete" and lines)
            assert not (work == "observe" and lines) or passages(ledger)
            is_whole(ledger, acknowledged[name])

    with psycopg.connect(embedded.url, autocommit=True) as owner:
        owner.execute("DROP FUNCTION public.gate CASCADE")
        for table in TABLES:
            orphans = (
                f"SELECT ledger_id FROM ledger_private.{table} EXCEPT SELECT ledger_id FROM ledger_private.ledgers"
            )
            assert not owner.execute(orphans).rowcount
    for name, records in acknowledged.items():
        with Ledger.open(embedded.url, name=name) as ledger:
            stored = is_whole(ledger, records)
            assert ledger.reason().complete
            counts = ledger.sql("SELECT status, count(*) FROM audit.nodes GROUP BY 1")
            assert counts == [{"status": "supported", "count": 1 + stored * (NODES + 4) + passages(ledger)}]
            assert ledger.check().ok
    print(f"kills: {dict(kills)}; ledgers left: {len(acknowledged)}; records: {sum(map(len, acknowledged.values()))}")
