"""A ledger that has had every kind of write."""

from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg

from ledger import Ledger
from ledger.access import tokens
from ledger.audit.blind import reports
from ledger.audit.blind.samples import AuditLabel, Finding
from ledger.core import changes
from ledger.core.vocabulary import Grader
from ledger.db.session import Session
from ledger.prose import queue
from ledger.search.queries import index_words
from records import add_sources, derive, fact, prose, prose_step, rule, step

PACK = """
[source]
name = "fleet"
kind = "system"

[input]
entry = '(?P<timestamp>\\S+) (?P<message>.*)'

[predicates.replicas]
args = { service = "text", count = "number" }
says = "{service} runs {count} replicas"
latest_by = ["service"]

[[extract]]
match = '(?P<service>\\w+) has (?P<count>\\d+)'
formula = "replicas(?service, ?count)"

[rules]
thin = "replicas(?s, ?n) and ?n < 3 -> thin(?s)"
"""
LOG = "2026-03-01T01:00:00Z api has 2\n2026-03-01T02:00:00Z api has 5\n2026-03-01T02:00:00Z web has 1\n"


def ingest(ledger, log=LOG, old="", new=""):
    """Read a log with the pack, after replacing any part of that."""
    with TemporaryDirectory() as folder:
        Path(folder, "pack.toml").write_text(PACK.replace(old, new))
        Path(folder, "fleet.log").write_text(log)
        return ledger.ingest(Path(folder, "fleet.log"), pack=Path(folder, "pack.toml"))[0]


def write_history(url):
    """In the ledger `default`, beside a small one called `other`."""
    with Ledger.open(url) as ledger, psycopg.connect(url, autocommit=True) as owner:
        _write_every_kind(url, ledger, owner)
    with Ledger.open(url, name="other") as other:
        add_sources(other)
        derive(other, fact("E", "elsewhere"))


def write_logs(url):
    """What changes no belief: a solver call, a route, two samples, and a label that was dismissed."""
    with closing(Session(url)) as session:
        ledger = Ledger(session)
        ledger.solve({"constraints": [{"id": "c1", "source_span": "It is so.", "formula": "a"}]})
        ledger.route("Is 2 + 2 = 4?", keep_text=True)
        reports.draw(session, "routing")
        packet = reports.packets(session, reports.draw(session, "random", seed=1).sample_id)[0]
        reports.label(session, [AuditLabel(packet.item_id, Finding.UNSUPPORTED, 0.5, None, Grader.MODEL, "judge")])
        reports.dismiss(session, ledger.sql("SELECT node_id FROM audit.labels")[0]["node_id"])


def _write_every_kind(url, ledger, owner):
    add_sources(ledger)
    ingest(ledger)
    ledger.reason()
    ledger.grant(owner.info.user, source="log")

    limited = derive(
        ledger,
        fact("E", "got(j41, 429)", timestamp="2026-03-01T02:03:00Z", excerpt="J-41 429", claim="J-41 was told 429"),
        rule("R", "got(?j, 429) -> limited(?j)", valid_from="2026-01-01T00:00:00Z", valid_until="2999-01-01T00:00:00Z"),
        step("D", "limited(j41)", "E", "R"),
    )
    ledger.record_use(limited.belief_id, "alert", note="paged the owner")
    derive(ledger, step("D", "down(j41)", limited.nodes["E"]))
    derive(ledger, fact("E", "p", source="nowhere"))

    overdue = derive(
        ledger,
        fact("S", "started(a, 2026-03-01T03:00:00Z)"),
        fact("C", "covered(log, 2026-03-01T00:00:00Z, 2026-03-01T09:00:00Z)"),
        rule("W", "started(?j, ?t) and absent(finished(?j), log, ?t, ?t + 1h) -> overdue(?j)"),
        step("D", "overdue(a)", "S", "C", "W"),
    )
    assert overdue.status == "supported"
    derive(ledger, fact("F", "finished(a)", timestamp="2026-03-01T03:30:00Z"))

    said = derive(
        ledger,
        prose("P", 'Déjà vu: "slow"\\\tagain', source="operator"),
        prose_step("D", "It is slow", "P", assumptions=["they know"]),
    )
    for version in ("1", "2"):
        owner.execute(
            "SELECT ledger.judge(%s, jsonb_build_object('node_id', %s, 'verifier_type', 'nli', 'verifier_version', "
            "%s::text, 'grader_tier', 'model', 'result', 'pass', 'score', 0.9))",
            [ledger.name, said.nodes["D"], version],
        )
    ledger.revoke_verifier("nli", "2")
    with closing(Session(url, ledger.name)) as session:
        changes.trust_verifier(session, "llm", "1", True)
        queue.enqueue(session, "Is it slow?", 1, {})
        index_words(session)
        tokens.create_token(session, "writer", ["log"])
        tokens.revoke_token(session, tokens.create_token(session, "reader").name)

    rivals = derive(ledger, fact("A", "up(db)"), fact("B", "not up(db)"), fact("G", "idle(db)"), fact("H", "busy(db)"))
    ledger.contradict(rivals.nodes["G"], rivals.nodes["H"])
    ledger.retract(rivals.nodes["A"], reason='a "bad" probe\\\n\x01\x7f\u2028 é 🙂')
    ledger.restore(rivals.nodes["A"], reason="it was right")

    private = derive(ledger, fact("X", "lives(ann, leeds) and adult(ann)"), step("D", "adult(ann)", "X"))
    ledger.record_use(private.belief_id, "answer", note="told Bob")
    ledger.erase(private.nodes["X"], reason="on request")
