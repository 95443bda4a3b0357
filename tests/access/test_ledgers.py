"""Listing and deleting ledgers, and what a proposer may store in a day."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest

from harness import someone_waits, until
from ledger import AuditLabel, BadInput, Ledger, Memory, NotAllowed, limits
from ledger.access import tokens
from ledger.agent.pool import Pool
from ledger.db.session import Session
from ledger.db.tables import metadata
from ledger.llm import spending
from ledger.llm.calls import ModelCall
from records import add_sources, derive, fact, rule, step

TABLES = [table.name for table in metadata.sorted_tables if "ledger_id" in table.columns]


def rows_of(owner, ledger_id):
    counts = {
        table: owner.execute(
            f"SELECT count(*) FROM ledger_private.{table} WHERE ledger_id = %s", [ledger_id]
        ).fetchone()[0]
        for table in TABLES
    }
    return {table for table, count in counts.items() if count}


def id_of(owner, ledger):
    return owner.execute("SELECT ledger_id FROM ledger_private.ledgers WHERE name = %s", [ledger.name]).fetchone()[0]


def fill(url, name):
    with Memory.open(name, url=url) as memory:
        add_sources(ledger := memory.ledger)
        memory.observe("I live in Lisbon.", role="user", thread="t")
        memory.remember("She lives in Lisbon", quotes=["I live in Lisbon"], key="home")
        derive(ledger, fact("E", "p(a)"), rule("R", "p(?x) -> q(?x)"))
        ledger.reason()
        ledger.record_use(ledger.beliefs("q(_)")[0].node_id, "answer")
        ledger.search("Lisbon")
        ledger.queue_question("Where?")
        ledger.route("What is 2 + 2?")
        (packet, *_) = ledger.sample_packets(ledger.draw_sample().sample_id)
        ledger.label([AuditLabel(packet.item_id, "supported")])
        tokens.create_token(ledger._session, "writer", ["log"])


def test_deleting_leaves_nothing_in_any_table_and_touches_no_other_ledger(url, owner, ledger):
    with Ledger.open(url, name=f"{ledger.name} doomed") as doomed:
        for each in (ledger, doomed):
            fill(url, each.name)
        gone, kept = id_of(owner, doomed), id_of(owner, ledger)
        filled = rows_of(owner, gone)
        assert len(filled) > 20
        assert [(each.ledger, each.nodes) for each in ledger.ledgers(ledger.name)] == [
            (ledger.name, 5),
            (doomed.name, 5),
        ]
        assert doomed.delete() == 5
    assert (rows_of(owner, gone), rows_of(owner, kept)) == (set(), filled)
    assert [each.ledger for each in ledger.ledgers(ledger.name)] == [ledger.name]
    assert ledger.check().ok


def test_what_was_open_cannot_bring_a_ledger_back_or_reach_its_namesake(url, ledger, session):
    nodes = derive(ledger, fact("E", "p(a)"), rule("R", "p(?x) -> q(?x)")).nodes
    token = tokens.create_token(session, "admin", name="app")
    with closing(Pool(url, size=1)) as pool:
        principal = pool.authenticate(token.token)
        ledger.delete()
        with pytest.raises(NotAllowed, match="deleted"):
            derive(ledger, step("D", "q(a)", *nodes.values()))
        with closing(Session(url, ledger.name)) as anew:
            assert anew.identify() is None
            tokens.create_token(anew, "admin", name="app")
        assert pool.authenticate(token.token) is None
        with pool.ledger(principal) as stale, pytest.raises(NotAllowed):
            stale.sources()
        with pytest.raises(NotAllowed, match="deleted"):
            ledger.add_source("log", "system")


def test_a_row_that_is_written_without_the_head_is_waited_for_and_goes_too(url, owner, ledger, session):
    gone = id_of(owner, ledger)
    with ThreadPoolExecutor(1) as thread:
        with session.transaction("writer"):
            spending.log(session, ModelCall("judge", "test", "here", "model", 1, 1, None, 1))
            deletion = thread.submit(ledger.delete)
            until(lambda: someone_waits(owner))
        deletion.result()
    assert rows_of(owner, gone) == set()


def test_only_an_administrator_deletes_and_a_login_lists_only_its_own(ledger, login, cli):
    writer = login("writer", "verifier", "auditor")
    with pytest.raises(NotAllowed):
        writer.ledger().delete()
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        writer.sql().execute("SELECT ledger_client.delete_ledger(%s)", [ledger.name])
    listed = cli.run("list", LEDGER_URL=writer.url, LEDGER_NAME="another").stdout.splitlines()
    assert [line.split()[0] for line in listed] == ["ledger", ledger.name]


def test_the_command_needs_a_yes_and_a_ledger_that_exists(ledger, cli):
    assert "--yes" in cli.run("delete", ledger.name).stderr
    assert cli("delete", ledger.name, "--yes") == [{"ledger": ledger.name, "nodes": 0}]
    again = cli.run("delete", ledger.name, "--yes")
    assert (again.returncode, "no such ledger" in again.stderr) == (2, True)


def rules(source, numbers):
    return (rule(f"R{n}", f"p{n}(?x) -> q(?x)", source=source) for n in numbers)


def test_a_proposer_has_a_daily_quota_and_one_that_is_granted_a_source_has_none(url, owner, ledger):
    with Ledger.open(url, name=ledger.name, agent="bot") as agent:
        derive(agent, *rules("agent:bot", range(limits.DAILY_RULES)))
        with pytest.raises(BadInput, match="agent:bot past its quota of 200 rules a day"):
            derive(agent, *rules("agent:bot", [1000]))
        assert derive(agent, fact("E", "p0(a)", source="agent:bot")).nodes == {"E": limits.DAILY_RULES + 1}

        owner.execute("UPDATE ledger_private.quotas SET day = day - 1")
        derive(agent, *rules("agent:bot", [1000]))
        ledger.grant("agent:bot", source="log")
        derive(agent, *rules("agent:bot", range(2000, 2001 + limits.DAILY_RULES)))


@pytest.mark.parametrize("kind", ["nodes", "bytes", "uses", "questions"])
def test_each_quota_refuses_by_name(url, owner, ledger, kind):
    def work(number):
        (node_id,) = derive(agent, fact("E", f"p({number})", source="agent:bot")).nodes.values()
        agent.record_use(node_id, "answer")
        agent.queue_question("Why?")

    with Ledger.open(url, name=ledger.name, agent="bot") as agent:
        work(1)
        full = "UPDATE ledger_private.quotas SET used = %s WHERE kind = %s AND ledger_id = %s"
        owner.execute(full, [getattr(limits, f"DAILY_{kind.upper()}"), kind, id_of(owner, ledger)])
        with pytest.raises(BadInput, match=f"{kind} a day"):
            work(2)
