"""What release 0.1.0 supported with no warrant loses its status in the upgrade, and nothing is deleted."""

import gzip
import json
import os
from pathlib import Path

import pytest

from harness import Command
from ledger import Ledger
from records import statuses

STORED = Path(__file__).parent / "unsound"
HEAD, IDS = json.loads((STORED / "expected.json").read_text()).values()
NOW = {
    "explosion": "verification_failed",
    "slogan": "conditional",
    "rota": "expired",
    "june": "verification_failed",
    "jobs": "superseded",
    "bills": "superseded",
}


@pytest.fixture(params=["backup", "dump"])
def upgraded(request):
    url = request.getfixturevalue("empty_url" if request.param == "backup" else "own_url")
    command = Command({**os.environ, "LEDGER_URL": url})
    if request.param == "backup":
        command("db", "restore", STORED / "backup.gz")
    else:
        command("load", "-", stdin=gzip.decompress((STORED / "dump.jsonl.gz").read_bytes()).decode())
    with Ledger.open(url) as ledger:
        yield ledger


def test_each_falls_with_a_reason_and_whoever_used_it_is_told(upgraded):
    assert dict(zip(NOW, statuses(upgraded, *(IDS[name] for name in NOW)), strict=True)) == NOW
    history = upgraded.sql(
        "SELECT node_id FROM audit.history WHERE was = 'supported' AND reason LIKE '%judged it again%'"
    )
    assert {IDS[name] for name in NOW} <= {row["node_id"] for row in history}
    assert [(event.belief_id, event.status) for event in upgraded.feed()] == [(IDS["explosion"], NOW["explosion"])]
    assert upgraded.beliefs("wired(_)")[0].root_evidence_ids == (IDS["P"],)
    assert upgraded.check(HEAD).problems == ()


def test_its_certificates_no_longer_hold():
    certificates = json.loads(gzip.decompress((STORED / "certificates.json.gz").read_bytes()))
    exits = {
        name: Command(dict(os.environ)).run("check", "-", stdin=text).returncode for name, text in certificates.items()
    }
    assert exits == {"explosion": 1, "slogan": 1, "rota": 1, "june": 1}
