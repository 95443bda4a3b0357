"""This release opens what users stored with each one so far. Mend the code, never the stored files."""

import gzip
import json
import os
import re
import subprocess

import psycopg
import pytest

from harness import BIN, Command, until
from history import ingest
from ledger import Ledger, Memory
from records import believed, derive, fact, step
from releases import STORED, contents

HEADS = "SELECT * FROM ledger_private.ledgers, ledger_private.alembic_version ORDER BY ledger_id"


@pytest.fixture(params=sorted(STORED.iterdir()), ids=lambda folder: folder.name)
def stored(request):
    return request.param


@pytest.fixture
def expected(stored):
    return json.loads((stored / "expected.json").read_text())


def assert_whole_and_writable(ledger, expected):
    assert contents(ledger) == expected["contents"]
    assert ledger.check(expected["head"]).problems == ()
    assert [match.formula for match in ledger.search("J-41 429").matches][:1] == ["got(j41, 429)"]

    # Keys still mean what they did: what is stored is not stored again, and what was erased stays barred.
    assert ingest(ledger).stored == 0
    assert derive(ledger, fact("X", "lives(ann, leeds) and adult(ann)")).failure == "R-17"

    (limited,) = ledger.beliefs("limited(_)")
    assert derive(ledger, step("D", "exists x (limited(x))", limited.node_id)).status == "supported"
    ingest(ledger, "2026-03-01T03:00:00Z web has 7\n2026-03-01T03:00:00Z api has 1\n")
    assert ledger.reason().complete
    assert believed(ledger, "thin(_)") == ["thin(api)"]
    ledger.retract(limited.root_evidence_ids[0], reason="wrong")
    assert (ledger.feed()[-1].belief_id, ledger.feed()[-1].status) == (limited.belief_id, "undermined")
    assert ledger.check(expected["head"]).problems == ()


def assert_remembered(url, expected):
    """Release 0.1.0 had no memory."""
    if kept := expected.get("memory"):
        with Memory.open("user:ann", url=url) as memory:
            assert (contents(memory.ledger), memory.ledger.check(kept["head"]).problems) == (kept["contents"], ())
            assert re.findall(r"live in (\w+)|Zanzibar", memory.context("Zanzibar")) == ["Berlin", "Lisbon"]
            assert memory.observe(
                "I live in Lisbon.", role="user", name="Ann", thread="chat", at="2026-03-01T09:00Z"
            ).node_ids == (1,)


def test_a_database_is_upgraded(stored, expected, empty_url):
    with psycopg.connect(empty_url) as owner:
        owner.execute(gzip.decompress((stored / "database.sql.gz").read_bytes()))
    Command({**os.environ, "LEDGER_URL": empty_url})("db", "upgrade")
    with Ledger.open(empty_url) as ledger:
        assert_whole_and_writable(ledger, expected)
    assert_remembered(empty_url, expected)


@pytest.mark.parametrize("stored", [STORED / "0.1.0"])
def test_an_upgrade_that_is_killed_halfway_changes_nothing(stored, expected, empty_url):
    env = {**os.environ, "LEDGER_URL": empty_url}
    with psycopg.connect(empty_url, autocommit=True) as owner:
        owner.execute(gzip.decompress((stored / "database.sql.gz").read_bytes()))
        before = owner.execute(HEADS).fetchall()
        with owner.transaction():
            owner.execute("LOCK ledger_private.bookmarks IN SHARE MODE")  # It comes to this after its first write.
            with subprocess.Popen([BIN / "ledger", "db", "upgrade"], env=env) as upgrading:
                blocked = "SELECT count(*) FROM pg_locks WHERE pg_backend_pid() = ANY (pg_blocking_pids(pid))"
                until(lambda: owner.execute(blocked).fetchone()[0])
                upgrading.kill()
        assert owner.execute(HEADS).fetchall() == before
    Command(env)("db", "upgrade")
    with Ledger.open(empty_url) as ledger:
        assert_whole_and_writable(ledger, expected)


def test_a_backup_is_restored(stored, expected, empty_url):
    restored = Command({**os.environ, "LEDGER_URL": empty_url})("db", "restore", stored / "backup.gz")
    with Ledger.open(empty_url) as ledger:
        assert restored[0] == {"ledger": "default", "head": ledger.head()}
        assert_whole_and_writable(ledger, expected)
    assert_remembered(empty_url, expected)


def test_a_dump_is_loaded(stored, expected, own_url):
    dump = gzip.decompress((stored / "dump.jsonl.gz").read_bytes()).decode()
    assert Command({**os.environ, "LEDGER_URL": own_url})("load", "-", stdin=dump)[0]["head"] == expected["head"]
    with Ledger.open(own_url) as ledger:
        assert_whole_and_writable(ledger, expected)


def test_a_certificate_is_checked(stored, expected):
    (report,) = Command(dict(os.environ))("check", stored / "certificate.json", "--digest", expected["digest"])
    assert report["ok"]
