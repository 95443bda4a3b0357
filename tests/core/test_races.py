"""Writers that race each other, as real logins on connections of their own."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from psycopg.types.json import Jsonb

from records import derive, fact, prose, prose_step, record, rule, step

WRITERS = 8
INPUTS = 24


def committed(connection, query, params):
    """As any client must at the stricter levels, it tries again after a serialization failure."""
    while True:
        try:
            with connection.transaction():
                connection.execute("SELECT count(*) FROM audit.sources")  # The snapshot is older than the write.
                return connection.execute(query, params).fetchone()
        except psycopg.errors.SerializationFailure:
            continue


def together(*tasks):
    start = threading.Barrier(len(tasks))

    def run(task):
        start.wait()
        return task()

    with ThreadPoolExecutor(len(tasks)) as pool:
        return list(pool.map(run, tasks))


@pytest.mark.parametrize("level", ["READ_COMMITTED", "REPEATABLE_READ", "SERIALIZABLE"])
def test_writers_racing_retractions_leave_no_supported_node_on_a_fallen_one(ledger, login, level):
    citable = list(derive(ledger, *(prose(f"E{n}", f"fact {n}") for n in range(INPUTS))).nodes.values())
    doomed, spared = citable[::2], citable[1::2]
    watching = threading.Event()
    violation = """
        SELECT child.node_id FROM audit.nodes child
        JOIN audit.nodes parent ON parent.node_id = ANY (child.parent_node_ids)
        WHERE child.status = 'supported' AND parent.status <> 'supported'
    """

    def connect(*roles):
        connection = login(*roles).sql()
        connection.isolation_level = psycopg.IsolationLevel[level]
        return connection

    def writer(number, connection):
        choose = random.Random(number)
        for turn in range(10):
            parents = choose.sample(citable if turn else spared, 2)
            sent = record(prose_step("D", f"step {number}.{turn}", *parents))
            (outcome,) = committed(connection, "SELECT ledger.submit(%s, %s)", [ledger.name, Jsonb(sent)])
            if outcome["status"] != "rejected":
                passed = {"verifier_type": "test", "verifier_version": "1", "grader_tier": "human", "result": "pass"}
                verdict = Jsonb(passed | {"node_id": outcome["nodes"]["D"]})
                committed(connection, "SELECT ledger.judge(%s, %s)", [ledger.name, verdict])
                citable.append(outcome["nodes"]["D"])
                if set(parents) & set(doomed):
                    watching.set()

    def retractor(connection):
        assert watching.wait(120)
        for node_id in doomed:
            committed(connection, "SELECT count(*) FROM ledger.retract(%s, %s, 'wrong')", [ledger.name, node_id])
            assert ledger.sql(violation) == []

    writers = [(number, connect("writer", "verifier")) for number in range(WRITERS)]
    admin = connect("admin")
    together(lambda: retractor(admin), *(lambda w=w: writer(*w) for w in writers))

    assert ledger.sql(violation) == []
    seen = {row["status"] for row in ledger.sql("SELECT status FROM audit.nodes WHERE source IS NULL")}
    assert seen == {"supported", "undermined"}
    assert len(ledger.sql("SELECT 1 FROM audit.derivations")) == 1 + 10 * WRITERS
    assert ledger.check().ok


@pytest.mark.parametrize("level", ["REPEATABLE_READ", "SERIALIZABLE"])
def test_a_writer_whose_snapshot_predates_a_retraction_cannot_build_on_it(ledger, login, level):
    derive(ledger, prose("E1", "db1 timed out"))
    connection = login("writer").sql()
    connection.isolation_level = psycopg.IsolationLevel[level]
    with connection.transaction(force_rollback=True):
        assert connection.execute("SELECT status FROM audit.nodes").fetchall() == [("supported",)]
        ledger.retract(1, reason="wrong")
        with pytest.raises(psycopg.errors.SerializationFailure):
            connection.execute("SELECT ledger.submit(%s, %s)", [ledger.name, Jsonb(record(prose_step("D", "slow", 1)))])


def test_one_record_sent_by_twenty_writers_is_stored_once(ledger, login):
    sent = record(fact("E1", "p(a)"), rule("R1", "p(?x) -> q(?x)"), step("D1", "q(a)", "E1", "R1"))
    shared = login("writer", "verifier", sources=["log", "runbook"])
    writers = [shared.ledger() for _ in range(20)]
    outcomes = together(*(lambda w=w: w.derive(sent) for w in writers))
    assert {(outcome.status, *outcome.nodes.values()) for outcome in outcomes} == {("supported", 1, 2, 3)}
    assert sorted(outcome.derivation_id for outcome in outcomes) == list(range(1, 21))
    assert len(ledger.sql("SELECT 1 FROM audit.nodes")) == 3
    assert len(ledger.sql("SELECT 1 FROM audit.verifier_results")) == 1
