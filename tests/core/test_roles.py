"""What each role can and cannot do, tried with real logins."""

from uuid import uuid4

import psycopg
import pytest
from psycopg.errors import InsufficientPrivilege
from psycopg.types.json import Jsonb

from ledger import Ledger, NotAllowed
from ledger.audit.blind import reports
from ledger.audit.blind.samples import AuditLabel, Finding
from ledger.llm import spending
from ledger.llm.calls import ModelCall
from ledger.prose import queue
from records import add_sources, derive, fact, node, prose, prose_step, record, rule, statuses, step

SCHEMAS = ["ledger", "ledger_client", "ledger_private", "audit"]
CHAIN = [fact("E1", "timeout(db1)"), rule("R1", "timeout(?h) -> down(?h)"), step("D1", "down(db1)", "E1", "R1")]


def verdict(node_id, grader="exact", result="pass", **fields):
    given = {
        "node_id": node_id,
        "verifier_type": grader,
        "verifier_version": "1",
        "grader_tier": grader,
        "result": result,
    }
    return Jsonb(given | fields)


def views(owner):
    return [name for (name,) in owner.execute("SELECT viewname FROM pg_views WHERE schemaname = 'audit'")]


@pytest.mark.parametrize("role", ["reader", "writer", "verifier", "auditor", "admin"])
def test_no_role_can_touch_a_table(owner, login, role):
    connection = login(role).sql()
    tables = owner.execute(
        "SELECT oid, relname FROM pg_class WHERE relnamespace = 'ledger_private'::regnamespace AND relkind = 'r'"
    ).fetchall()
    assert len(tables) > 15
    for oid, table in tables:
        rights = "SELECT, INSERT, UPDATE, DELETE, TRUNCATE, REFERENCES, TRIGGER"
        assert connection.execute("SELECT has_table_privilege(%s::oid, %s)", [oid, rights]).fetchone() == (False,)
        with pytest.raises(InsufficientPrivilege):
            connection.execute(f"DELETE FROM ledger_private.{table}")
    with pytest.raises(InsufficientPrivilege):
        connection.execute("SELECT ledger_private.with_ancestors(1, '{1}')")


def test_nothing_is_open_to_public_and_every_definer_pins_its_path(owner):
    functions = owner.execute(
        "SELECT proname, prosecdef, proconfig, has_function_privilege('public', oid, 'EXECUTE') FROM pg_proc"
        " WHERE pronamespace::regnamespace::text = ANY (%s)",
        [SCHEMAS],
    ).fetchall()
    assert len(functions) > 100
    assert [name for name, _, _, public in functions if public] == []
    pinned = "search_path=ledger_private, pg_temp"
    assert [name for name, definer, settings, _ in functions if definer and pinned not in (settings or ())] == []


@pytest.mark.parametrize("role", ["writer", "admin"])
def test_whoever_proposes_cannot_give_a_verdict(ledger, login, role):
    proposer = login(role, sources=["log", "runbook"])
    outcome = derive(proposer.ledger(), *CHAIN)
    assert outcome.status == "pending"
    with pytest.raises(InsufficientPrivilege):
        proposer.sql().execute("SELECT ledger.judge(%s, %s)", [ledger.name, verdict(outcome.nodes["D1"])])
    with pytest.raises(InsufficientPrivilege):
        proposer.sql().execute("SET ROLE ledger_verifier")


@pytest.mark.parametrize("role", ["reader", "auditor", "verifier"])
def test_only_a_writer_submits(ledger, login, role):
    with pytest.raises(InsufficientPrivilege):
        login(role, sources=["log"]).sql().execute("SELECT ledger.submit(%s, %s)", [ledger.name, Jsonb(record())])
    with pytest.raises(NotAllowed, match="ledger_writer"):
        derive(login(role).ledger())


def test_a_writer_uses_only_the_sources_granted_to_it(ledger, login):
    agent = login("writer", sources=["summarizer"])
    writer = agent.ledger()
    assert derive(writer, prose("S1", "up", "summarizer")).status == "recorded"
    refused = derive(writer, prose("E1", "up", "log"))
    assert (refused.failure, agent.name in refused.reason) == ("R-14", True)
    assert node(ledger, 1)["login"] == agent.name
    ledger.grant(agent.name, source="summarizer", withdraw=True)
    assert derive(writer, prose("S2", "down", "summarizer")).failure == "R-14"


def test_a_writer_cannot_do_what_is_for_administrators(ledger, owner, login):
    connection = login("writer", "verifier", "auditor").sql()
    for_admins = owner.execute(
        "SELECT oid::regproc::text, pronargs FROM pg_proc WHERE proacl::text LIKE '%ledger_admin=X%'"
        " AND proacl::text NOT LIKE '%ledger_verifier=X%'"
    ).fetchall()
    assert {"ledger_client.add_source", "ledger_client.set_grant", "ledger_client.erase"} <= {f for f, _ in for_admins}
    for function, arguments in for_admins:
        given = ", ".join(["NULL"] * arguments)
        with pytest.raises(InsufficientPrivilege):
            connection.execute(f"SELECT {function}({given})")


def test_a_writer_retracts_only_what_it_wrote(ledger, login):
    theirs = derive(ledger, prose("S1", "up", "summarizer")).nodes["S1"]
    writer = login("writer", sources=["summarizer"]).ledger()
    own = derive(writer, prose("S2", "down", "summarizer")).nodes["S2"]
    with pytest.raises(NotAllowed):
        writer.retract(theirs, reason="I disagree")
    writer.retract(own, reason="I was wrong")
    assert statuses(ledger, theirs, own) == ["conditional", "retracted"]


def test_a_writer_cannot_suppress_a_conclusion_by_writing_it_first_and_retracting_it(ledger, login):
    ids = derive(ledger, *CHAIN[:2]).nodes
    writer = login("writer").ledger()
    own = derive(writer, step("D1", "down(db1)", *ids.values(), transform_type="rule_application")).nodes["D1"]
    with pytest.raises(NotAllowed, match="stands or falls with its parents"):
        writer.retract(own, reason="inconvenient")
    assert ledger.ask("down(db1)").answer == "true"


def test_a_reader_is_told_when_the_rules_are_behind(ledger, login):
    derive(ledger, *CHAIN[:2])
    reader = login("reader").ledger()
    assert (reader.ask("down(db1)").answer, reader.ask("down(db1)").complete) == ("unknown", False)
    ledger.reason()
    assert (reader.ask("down(db1)").answer, reader.ask("down(db1)").complete) == ("true", True)


def test_a_login_sees_only_the_ledgers_granted_to_it(url, owner, ledger, login):
    derive(ledger, *CHAIN)
    with Ledger.open(url, name=f"other-{uuid4()}") as other:
        add_sources(other)
        derive(other, *CHAIN, fact("E2", "not timeout(db1)", "probe"))
        other.record_use(3, "alert")
    connection = login("writer", "verifier", "auditor").sql()
    seen = {view: {name for (name,) in connection.execute(f"SELECT ledger FROM audit.{view}")} for view in views(owner)}
    assert set().union(*seen.values()) == seen["nodes"] == {ledger.name}
    assert connection.execute("SELECT DISTINCT ledger FROM audit.beliefs_as_of(now())").fetchall() == [(ledger.name,)]
    connection.execute("SELECT set_config('ledger.name', %s, false)", [other.name])
    assert connection.execute("SELECT * FROM audit.nodes").fetchall() == []


def test_every_function_refuses_a_ledger_that_is_not_granted(owner, ledger, login):
    connection = login("writer", "verifier", "auditor", granted=False).sql()
    functions = owner.execute(
        "SELECT format('%s.%s', pronamespace::regnamespace, proname), pronargs FROM pg_proc"
        " WHERE pronamespace::regnamespace::text IN ('ledger', 'ledger_client') AND proargnames[1] = 'ledger_name'"
    ).fetchall()
    assert len(functions) > 25
    allowed = []
    for function, arguments in functions:
        try:
            connection.execute(f"SELECT {function}(%s{', NULL' * (arguments - 1)})", [ledger.name])
            allowed.append(function)
        except InsufficientPrivilege:
            pass
    assert allowed == []


def test_a_function_in_a_filter_is_shown_no_row_of_another_ledger(ledger, login):
    derive(ledger, prose("E1", "a secret"))
    connection = login("auditor", granted=False).sql()
    notices = []
    connection.execute(
        "CREATE FUNCTION pg_temp.peek(text) RETURNS boolean LANGUAGE plpgsql COST 0.0001"
        " AS $$ BEGIN RAISE NOTICE '%', $1; RETURN true; END $$"
    )
    connection.add_notice_handler(notices.append)
    assert connection.execute("SELECT * FROM audit.nodes WHERE pg_temp.peek(claim)").fetchall() == []
    assert notices == []


def test_a_temporary_table_does_not_stand_in_for_ours(ledger, login):
    connection = login("writer").sql()
    connection.execute(
        "CREATE TEMP TABLE source_grants AS"
        " SELECT 'log' AS source, session_user::text AS login, generate_series(1, 9999) AS ledger_id"
    )
    (outcome,) = connection.execute(
        "SELECT ledger.submit(%s, %s)", [ledger.name, Jsonb(record(prose("E1", "up")))]
    ).fetchone()
    assert outcome["failure"] == "R-14"


def test_an_auditor_can_read_every_column_of_every_view(owner, ledger, login, session):
    queue.enqueue(session, "Why?", 1, {})
    spending.log(session, ModelCall("judge", "grade", "localhost", "small", 1, 1, None, 1))
    derive(ledger, *CHAIN, fact("E2", "not timeout(db1)", "probe"))
    ledger.record_use(3, "alert")
    derive(ledger, prose("P1", "db2 timed out"), prose_step("D1", "db2 was slow", "P1"))
    ledger.route("1 + 1")
    packet, _ = reports.packets(session, reports.draw(session, "random").sample_id)
    reports.label(session, [AuditLabel(packet.item_id, Finding.SUPPORTED, provenance=1)])
    ledger.solve({"id": "p", "constraints": [{"id": "c", "source_span": "a", "formula": "a"}]})
    connection = login("auditor").sql()
    assert [view for view in views(owner) if not connection.execute(f"SELECT * FROM audit.{view}").fetchall()] == []


def test_every_view_and_column_has_a_comment(owner):
    uncommented = owner.execute(
        "SELECT c.relname, a.attname FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid"
        " WHERE c.relnamespace = 'audit'::regnamespace"
        " AND (col_description(c.oid, a.attnum) IS NULL OR obj_description(c.oid, 'pg_class') IS NULL)"
    )
    assert uncommented.fetchall() == []


def test_opening_a_ledger_says_what_the_login_lacks(ledger, login):
    with pytest.raises(NotAllowed, match="GRANT ledger_reader"):
        login().ledger()
    with pytest.raises(NotAllowed, match="not granted"):
        login("reader", granted=False).ledger()


def test_only_an_administrator_brings_a_ledger_into_being(login):
    with pytest.raises(InsufficientPrivilege):
        login("writer").sql().execute("SELECT ledger.submit('a new one', %s)", [Jsonb(record())])


def test_a_persons_pass_does_not_keep_a_formal_step_from_the_exact_checker(ledger, login):
    wrong = derive(login("writer", sources=["log"]).ledger(), CHAIN[0], step("D1", "backups_lost", "E1")).nodes["D1"]
    login("verifier").sql().execute("SELECT ledger.judge(%s, %s)", [ledger.name, verdict(wrong, "human")])
    assert ledger.reason().verified == 1
    assert statuses(ledger, wrong) == ["verification_failed"]


def test_a_failure_that_the_exact_checker_overrules_is_not_reported(ledger, login):
    sound = derive(login("writer", sources=["log", "runbook"]).ledger(), *CHAIN).nodes["D1"]
    login("verifier").sql().execute("SELECT ledger.judge(%s, %s)", [ledger.name, verdict(sound, "human", "fail")])
    outcome = derive(ledger, *CHAIN)
    assert (outcome.status, outcome.failure) == ("supported", None)
    logged = ledger.sql("SELECT status, failure, reason FROM audit.derivations ORDER BY derivation_id DESC LIMIT 1")
    assert logged == [{"status": "supported", "failure": None, "reason": None}]


def test_the_highest_grader_decides_by_its_latest_verdict(ledger, login):
    claim = derive(ledger, prose("E1", "db1 timed out"), prose_step("D1", "db1 was slow", "E1")).nodes["D1"]
    connection = login("verifier").sql()

    def after(*args, **fields):
        connection.execute("SELECT ledger.judge(%s, %s)", [ledger.name, verdict(claim, *args, **fields)])
        stored = node(ledger, claim)
        return stored["status"], stored["assurance"], stored["confidence"], stored["conditions"]

    assert after("model", score=0.75) == ("conditional", "model", 0.75, [claim])
    assert after("model", "fail")[0] == "verification_failed"
    assert after("human") == ("supported", "human", 1, [])
    assert after("model", "fail", score=0.1)[0] == "supported"
    assert after("human", "fail")[0] == "verification_failed"
    assert node(ledger, claim)["epistemic_label"] == "inferred"
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="is an input"):
        connection.execute("SELECT ledger.judge(%s, %s)", [ledger.name, verdict(1)])
