"""kill -9 of a client, a worker or the server in mid-write. LEDGER_TEST_KILLS sets how many times."""

import json
import os
import random
import signal
import subprocess
import time
from collections import Counter
from contextlib import suppress
from itertools import cycle, islice

import psutil
import psycopg
import pytest

from harness import BIN
from ledger import Ledger
from ledger.store import migrate
from ledger.store.embedded import EmbeddedServer
from records import add_sources, derive, fact, record, rule, step

KILLS = int(os.environ.get("LEDGER_TEST_KILLS", "3"))
RECORDS = 60
NODES = 7
# Only a transaction that has written has an id.
WRITING = "SELECT pid FROM pg_stat_activity WHERE application_name = 'victim' AND backend_xid IS NOT NULL"


def numbered(number):
    inputs = [fact(f"E{n}", f"seen({number}, {n})", source_ref=f"{number}.{n}") for n in range(4)]
    steps = [step(f"D{n}", f"seen({number}, {n}) and seen({number}, {n + 1})", f"E{n}", f"E{n + 1}") for n in range(3)]
    return record(*inputs, *steps, question_or_trigger=str(number))


@pytest.fixture
def embedded(tmp_path):
    own = EmbeddedServer(tmp_path / "home")
    try:
        migrate.upgrade(own.start())
        yield own
    finally:
        own.stop()


def start(embedded, *command):
    env = {**os.environ, "LEDGER_URL": f"{embedded.url}&application_name=victim"}
    return subprocess.Popen(
        [BIN / command[0], *command[1:]], env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    )


def await_write(embedded, process, delay):
    """The server process of a write that is in progress, some time after the first. None if the command ended first."""
    with psycopg.connect(embedded.url, autocommit=True) as watcher:
        while process.poll() is None:
            if row := watcher.execute(WRITING).fetchone():
                if not delay:
                    return row[0]
                time.sleep(delay)
                delay = 0
    return None


def kill_server(backend):
    postmaster = psutil.Process(backend).parent()
    for process in [postmaster, *postmaster.children()]:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(signal.SIGKILL)


def test_a_kill_in_mid_write_loses_no_acknowledged_record_and_leaves_no_half_of_one(embedded, tmp_path):
    chance = random.Random(1)
    acknowledged = {}
    kills = Counter()
    sent = 0
    with Ledger.open(embedded.url) as ledger:
        add_sources(ledger)
        derive(ledger, rule("R", "seen(?r, ?n) -> noted(?r, ?n)"), question_or_trigger="rule")
        for victim in islice(cycle(["client", "server", "worker"]), KILLS):
            backend = None
            while backend is None:
                numbers = range(sent, sent := sent + RECORDS)
                if victim == "worker":
                    acknowledged |= {number: ledger.derive(numbered(number)).nodes for number in numbers}
                    process = start(embedded, "reason-worker", "--every", "1s", "--lease", "1s")
                else:
                    (tmp_path / "records").write_text("\n".join(json.dumps(numbered(n)) for n in numbers))
                    process = start(embedded, "ledger", "derive", tmp_path / "records", "--json")
                with process:
                    backend = await_write(embedded, process, chance.uniform(0.01, 0.15))
                    if backend and victim == "server":
                        kill_server(backend)
                    else:
                        process.kill()
                    whole_lines = process.stdout.read().split("\n")[:-1]
                if victim != "worker":
                    acknowledged |= {
                        n: json.loads(line)["nodes"] for n, line in zip(numbers, whole_lines, strict=False)
                    }
            kills[victim] += 1
            embedded.start()

            stored = ledger.sql(
                "SELECT d.record ->> 'question_or_trigger' AS number, n.ids FROM audit.derivations d"
                " LEFT JOIN (SELECT derivation_id, array_agg(node_id ORDER BY node_id) AS ids"
                "            FROM audit.nodes GROUP BY 1) n"
                " USING (derivation_id) WHERE d.producer = 'test' AND d.derivation_id > 1"
            )
            ids = {int(row["number"]): row["ids"] for row in stored}
            assert {len(node_ids or ()) for node_ids in ids.values()} <= {NODES}
            assert all(ids.get(number) == list(nodes.values()) for number, nodes in acknowledged.items())

        assert ledger.reason().complete
        counts = ledger.sql("SELECT status, count(*) FROM audit.nodes GROUP BY 1")
        assert counts == [{"status": "supported", "count": 1 + len(ids) * (NODES + 4)}]
        assert ledger.check().ok
    print(f"kills: {dict(kills)}; records acknowledged: {len(acknowledged)}, stored: {len(ids)}")
