"""A ledger with something in every table, in a database that tests may copy and spoil."""

from contextlib import closing, contextmanager
from dataclasses import dataclass

import psycopg
import pytest

from ledger import Ledger
from ledger.api import access
from ledger.store import changes, questions
from ledger.store.prose import index_words
from ledger.store.session import Session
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


@pytest.fixture(scope="session")
def ingest(tmp_path_factory):
    """Reads a log with the pack, after replacing any part of that."""

    def read(ledger, log=LOG, old="", new=""):
        folder = tmp_path_factory.mktemp("pack")
        (folder / "pack.toml").write_text(PACK.replace(old, new))
        (folder / "fleet.log").write_text(log)
        return ledger.ingest(folder / "fleet.log", pack=folder / "pack.toml")[0]

    return read


def _write_history(url, ledger, owner, ingest):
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
        questions.enqueue(session, "Is it slow?", 1, {})
        index_words(session)
        access.create_token(session, "writer", ["log"])
        access.revoke_token(session, access.create_token(session, "reader").name)

    rivals = derive(ledger, fact("A", "up(db)"), fact("B", "not up(db)"), fact("G", "idle(db)"), fact("H", "busy(db)"))
    ledger.contradict(rivals.nodes["G"], rivals.nodes["H"])
    ledger.retract(rivals.nodes["A"], reason='a "bad" probe\\\n\x01\x7f\u2028 é 🙂')
    ledger.restore(rivals.nodes["A"], reason="it was right")

    private = derive(ledger, fact("X", "lives(ann, leeds) and adult(ann)"), step("D", "adult(ann)", "X"))
    ledger.record_use(private.belief_id, "answer", note="told Bob")
    ledger.erase(private.nodes["X"], reason="on request")


@pytest.fixture(scope="session")
def history(server, ingest):
    """The name of a template database, whose ledger `default` has had every kind of write."""
    url = server.create_database("history", template="migrated")
    with Ledger.open(url) as ledger, psycopg.connect(url, autocommit=True) as owner:
        _write_history(url, ledger, owner, ingest)
        with Ledger.open(url, name="other") as other:
            add_sources(other)
            derive(other, fact("E", "elsewhere"))
    return "history"


@pytest.fixture
def history_url(server, history):
    with server.temporary_database(template=history) as url:
        yield url


@dataclass
class Tamperer:
    """The owner and an auditor on one connection, so that each tampering can be checked and then rolled back."""

    session: Session
    ledger: Ledger
    head: str

    @contextmanager
    def trial(self):
        with self.session.transaction("auditor", keep=False) as connection:
            connection.execute("SET LOCAL ROLE NONE; SET LOCAL search_path = ledger_private")
            yield connection

    def problems(self, statements):
        with self.trial() as owner:
            owner.execute(statements)
            return self.ledger.check(self.head).problems


@pytest.fixture(scope="module")
def tamperer(server, history):
    with server.temporary_database(template=history) as url:
        with psycopg.connect(url, autocommit=True) as owner:
            # Constraints do not bind an owner, so the check must not lean on them.
            for (drop,) in owner.execute(
                "SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname) FROM pg_constraint "
                "WHERE connamespace = 'ledger_private'::regnamespace AND contype IN ('c', 'f')"
            ).fetchall():
                owner.execute(drop)
        session = Session(url)
        with Ledger(session) as ledger:
            yield Tamperer(session, ledger, ledger.head())
