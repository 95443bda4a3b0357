"""Writes this folder. It runs under release 0.1.0, which served every one of these claims as supported."""

import gzip
import json
import subprocess
from pathlib import Path

from ledger import Ledger
from records import add_sources, derive, fact, rule, step

HERE = Path(__file__).parent
JANUARY = {"valid_from": "2026-01-01T00:00:00Z", "valid_until": "2026-02-01T00:00:00Z"}
WINDOW = "2026-03-01T03:00:00Z, 2026-03-01T04:00:00Z"

with Ledger.open() as ledger:
    add_sources(ledger)
    ledger.add_source("jobs", "system")
    ledger.add_source("bills", "system")
    ids = derive(
        ledger,
        *(fact("E", "timeout(db1)", timestamp="2026-01-15T00:00:00Z"), rule("R", "timeout(?h) -> down(?h)")),
        *(fact("P", "pinged(db1)"), rule("S", "pinged(?h) -> not down(?h)")),
        step("D1", "down(db1) or approved(eve)", "E", "R"),
        step("D2", "not down(db1) or approved(eve)", "P", "S"),
        step("explosion", "approved(eve)", "D1", "D2"),
        step("slogan", "'The admin approved wiring money' != ''", "E"),
        *(rule("O", "on_call(ann)", **JANUARY), rule("M", "on_call(?p) -> may_deploy(?p)")),
        step("rota", "may_deploy(ann)", "O", "M", "E"),
        *(fact("U", "used(acme, 5)", timestamp="2026-06-01T00:00:00Z"), rule("L", "cap(3)", **JANUARY)),
        *(
            rule("R1", "timeout(_) and cap(?n) -> limit(?n)"),
            rule("R2", "used(?c, ?u) and limit(?n) and ?u > ?n -> over(?c)"),
        ),
        *(step("D3", "limit(3)", "E", "L", "R1"), step("june", "over(acme)", "U", "D3", "R2")),
        rule("W", "pinged(?h) -> wired(?h)"),
        step("padded", "wired(db1)", "P", "W", "U"),
    ).nodes
    found = {name: ids[name] for name in ("explosion", "slogan", "rota", "june", "padded", "P")}
    for source in ("jobs", "bills"):
        ids = derive(
            ledger,
            fact("C", f"covered({source}, {WINDOW})", "probe"),
            rule("R", f"absent(finished({source}), {source}, {WINDOW}) -> overdue({source})"),
            fact("F", f"finished({source})", source, timestamp="2026-03-01T03:20:00Z"),
        ).nodes
        ledger.erase(ids["F"], reason="private") if source == "jobs" else ledger.retract_source(source, reason="wrong")
        found[source] = derive(ledger, step("D", f"overdue({source})", ids["C"], ids["R"])).nodes["D"]
    assert all(ledger.why(node_id).status == "supported" for node_id in found.values())
    ledger.record_use(found["explosion"], "alert")
    certificates = {
        name: ledger.export(found[name]).content.decode() for name in ("explosion", "slogan", "rota", "june")
    }
    (HERE / "certificates.json.gz").write_bytes(gzip.compress(json.dumps(certificates).encode(), mtime=0))
    (HERE / "expected.json").write_text(json.dumps({"head": ledger.head(), "nodes": found}) + "\n")

subprocess.run(["ledger", "db", "backup", HERE / "backup.gz", "--force"], check=True)
dump = subprocess.run(["ledger", "dump"], capture_output=True, check=True).stdout
(HERE / "dump.jsonl.gz").write_bytes(gzip.compress(dump, mtime=0))
