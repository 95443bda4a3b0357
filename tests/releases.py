"""What users stored with each release, kept under tests/stored/ for every later release to open.

`python tests/releases.py` writes the folder of the version in pyproject.toml. Run it as that version is released, on
the oldest PostgreSQL that it supports, and never again: the files stand for those that users have kept.
"""

import gzip
import json
import re
import subprocess
import tomllib
from contextlib import closing
from datetime import timedelta
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg

from harness import ROOT, postgres_program
from history import write_history, write_logs
from ledger import Ledger, Memory
from ledger.access import tokens
from ledger.audit.dump import transfer
from ledger.core import verdicts
from ledger.db import backup, schema
from ledger.db.embedded.server import EmbeddedServer
from ledger.db.session import Session
from ledger.db.tables import metadata
from ledger.jobs import leases
from ledger.llm import setbacks, spending
from ledger.llm.calls import ModelCall, ModelFault
from records import derive, prose, prose_step

STORED = ROOT / "tests" / "stored"
# Columns are named, since a later release may add to a view.
VIEWS = {
    "beliefs": "belief_id, node_id, claim, formula, epistemic_label, status, confidence, assurance, root_evidence_ids,"
    " independent_confirmations",
    "history": "node_id, position, changed_at, status, cause_id, login, reason",
    "derivations": "derivation_id, created_at, producer, status, failure",
    "verifier_results": "node_id, verifier_type, verifier_version, grader_tier, result, score",
}


def contents(ledger):
    """The rows of each view, as sorted lines of text."""
    return {
        view: sorted(row["line"] for row in ledger.sql(f"SELECT ROW({columns})::text AS line FROM audit.{view}"))
        for view, columns in VIEWS.items()
    }


def _fill_every_table(url):
    write_history(url)
    write_logs(url)
    with closing(Session(url)) as session:
        Ledger(session).reason()
        waiting = derive(Ledger(session), prose("E", "The disk is full."), prose_step("D", "Writes fail.", "E"))
        verdicts.abstain(session, "nli", "1", [waiting.nodes["D"]])
        spending.log(session, ModelCall("judge", "judge", "example.org", "small", 1, 1, Decimal("0.01"), 1))
        lease = leases.claim(session, "verify", "worker:1", timedelta(minutes=1), None, leases.now(session))
        leases.finish(session, lease, None)
        setbacks.note(session, "remember", 1, 1, "a model", ModelFault.CUT_OFF)
        tokens.create_token(session, "host", ledgers="user:*")
    with Memory.open("user:ann", url=url) as memory:
        for day, city in enumerate(("Lisbon", "Berlin"), 1):
            memory.observe(f"I live in {city}.", role="user", name="Ann", thread="chat", at=f"2026-03-0{day}T09:00Z")
            memory.remember(f"Ann lives in {city}", quotes=[f"I live in {city}"], key="home")
            memory.observe(f"Fares.\n\nTo {city}: 90.", role="document", ref="fares.md", at=f"2026-03-0{day}T10:00Z")
        memory.observe("Ann has moved to Zanzibar.", role="tool", name="fetch")
    with psycopg.connect(url) as owner:
        empty = [table for table in metadata.tables if not owner.execute(f"SELECT FROM {table}").rowcount]
    assert not empty, f"give these tables a row: {empty}"


def _as_sql(url):
    """The whole database, this release's functions included, as statements that need no psql."""
    command = [postgres_program("pg_dump"), "--no-owner", "--rows-per-insert=1000", url]
    text = subprocess.run(command, capture_output=True, check=True).stdout
    return re.sub(rb"(?m)^(\\(un)?restrict \w+|-- Dumped .*)\n", b"", text)


def store(url, folder):
    schema.upgrade(url)
    _fill_every_table(url)
    (folder / "database.sql.gz").write_bytes(gzip.compress(_as_sql(url), mtime=0))
    backup.back_up(url, folder / "backup.gz", overwrite=True)
    with closing(Session(url)) as session:
        with gzip.GzipFile(folder / "dump.jsonl.gz", "wb", mtime=0) as file:
            transfer.dump(session, file)
        ledger = Ledger(session)
        certificate = ledger.export(ledger.beliefs("limited(_)")[0].belief_id)
        (folder / "certificate.json").write_bytes(certificate.content)
        expected = {"head": ledger.head(), "digest": certificate.digest, "contents": contents(ledger)}
    with Memory.open("user:ann", url=url) as memory:
        expected["memory"] = {"head": memory.ledger.head(), "contents": contents(memory.ledger)}
    (folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


def main():
    folder = STORED / tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as home:
        server = EmbeddedServer(Path(home))
        try:
            store(server.start(), folder)
        finally:
            server.stop()


if __name__ == "__main__":
    main()
