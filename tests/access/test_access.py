"""Tokens, agents and the pool, tried with real logins."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from uuid import uuid4

import pytest
from psycopg.errors import InsufficientPrivilege
from psycopg.types.json import Jsonb

from harness import someone_waits, until, with_settings
from ledger import BadInput, Ledger, NotAllowed, Unavailable
from ledger.access import tokens as access_tokens
from ledger.access.principals import AccessRole
from ledger.agent.pool import Pool, PoolStats
from ledger.db.session import Session
from records import add_sources, derive, fact, node, prose, prose_step, record, rule, step

CHAIN = [fact("E1", "timeout(db1)"), rule("R1", "timeout(?h) -> down(?h)"), step("D1", "down(db1)", "E1", "R1")]


@pytest.fixture
def session(url, ledger):
    with closing(Session(url, ledger.name)) as opened:
        yield opened


@pytest.fixture
def pool(url):
    with closing(Pool(url, size=2)) as opened:
        yield opened


@pytest.fixture
def holder(pool, session):
    return lambda role, *sources: pool.authenticate(access_tokens.create_token(session, role, sources).token)


def narrowed(connection, ledger, name, role, query, *params):
    """One statement in plain SQL, with none of Python's checks before it."""
    with connection.transaction():
        connection.execute(f"SET LOCAL ROLE {role}")
        connection.execute(
            "SELECT set_config('ledger.name', %s, true), set_config('ledger.principal', %s, true)", [ledger, name]
        )
        return connection.execute(query, params).fetchall()


def test_a_token_writes_under_its_own_name_and_the_login_verifies(pool, holder, ledger, owner):
    writer = holder("writer", "runbook", "log")
    assert (writer.ledger, writer.role, writer.sources) == (ledger.name, "writer", (writer.name, "log", "runbook"))
    with pool.ledger(writer) as theirs:
        assert derive(theirs, *CHAIN).status == "supported"
        refused = derive(theirs, prose("P", "up", "operator"))
    assert (refused.failure, writer.name in refused.reason) == ("R-14", True)
    assert node(ledger, 1)["login"] == writer.name
    assert ledger.sql("SELECT DISTINCT login FROM audit.verifier_results") == [{"login": owner.info.user}]
    assert ledger.sql("SELECT status FROM audit.derivations WHERE derivation_id = 1") == [{"status": "supported"}]
    with pool.ledger(holder("auditor")) as theirs:
        assert not theirs.check().problems


def test_a_revoked_token_stops_at_once_and_its_name_is_never_used_again(pool, session, ledger, owner):
    made = access_tokens.create_token(session, "writer", ["log"], "ci")
    with pool.ledger(pool.authenticate(made.token)) as theirs:
        derive(theirs, fact("E", "p"))
        assert access_tokens.revoke_token(session, "ci") == made.name == "token:ci"
        for call in (theirs.beliefs, theirs.sources, lambda: derive(theirs, fact("E", "q"))):
            with pytest.raises(NotAllowed, match="revoked"):
                call()
    assert [pool.authenticate(given) for given in (made.token, "", "\0\ud800'")] == [None] * 3
    with pytest.raises(BadInput, match="never used twice"):
        access_tokens.create_token(session, "writer", name="ci")
    (known,) = access_tokens.tokens(session)
    assert (known.created_by, known.created_at < known.revoked_at) == (owner.info.user, True)
    actions = ledger.sql("SELECT action FROM audit.chain WHERE reason LIKE 'token:ci %' ORDER BY position")
    assert actions == [{"action": "create token"}, {"action": "revoke token"}]
    stored = owner.execute("SELECT p::text FROM ledger_private.principals p").fetchall()
    assert made.token not in repr([stored, made])
    assert not ledger.check().problems


def test_a_write_that_waits_behind_its_revocation_is_refused(pool, holder, session, owner, ledger):
    writer = holder("writer", "log")
    with pool.ledger(writer) as theirs, ThreadPoolExecutor(1) as threads:
        with session.transaction("admin"):
            access_tokens.revoke_token(session, writer.name)
            writing = threads.submit(derive, theirs, fact("E", "p"))
            until(lambda: someone_waits(owner) or writing.done())
        with pytest.raises(NotAllowed, match="revoked"):
            writing.result()
    assert ledger.beliefs(all=True) == []


@pytest.mark.parametrize(
    ("role", "allowed"),
    [("reader", "read"), ("writer", "read write"), ("auditor", "read audit"), ("admin", "read write audit manage")],
)
def test_postgresql_holds_a_token_to_its_role_whatever_python_believes(pool, holder, role, allowed):
    with pool.ledger(replace(holder(role), role=AccessRole.ADMIN)) as theirs:
        calls = {
            "read": theirs.beliefs,
            "write": lambda: derive(theirs, fact("E", "p")),
            "audit": theirs.head,
            "manage": lambda: theirs.add_source("more", "system"),
        }
        for name, call in calls.items():
            if name in allowed:
                call()
            else:
                with pytest.raises(NotAllowed, match=f"has the role {role}, which"):
                    call()


def test_an_admin_token_neither_sees_nor_makes_another_ledger(pool, holder, ledger, owner, url):
    admin, elsewhere = holder("admin"), f"other-{uuid4().hex}"
    with Ledger.open(url, name=elsewhere) as other:
        add_sources(other)
    seen = narrowed(owner, ledger.name, admin.name, "ledger_admin", "SELECT DISTINCT ledger FROM audit.chain")
    assert seen == [(ledger.name,)]
    for name in (elsewhere, "not yet made"):
        for query in ("SELECT ledger_client.add_source(%s, 's', 'system', false)", "SELECT ledger_client.tokens(%s)"):
            with pytest.raises(InsufficientPrivilege, match="is not open to"):
                narrowed(owner, ledger.name, admin.name, "ledger_admin", query, name)
        with pool.ledger(replace(admin, ledger=name)) as theirs, pytest.raises(NotAllowed):
            theirs.beliefs()
    with pool.ledger(admin) as theirs:
        for call in (lambda: theirs.sql("SELECT 1"), lambda: list(theirs.ask_packets([]))):
            with pytest.raises(NotAllowed, match="PostgreSQL login"):
                call()


def test_a_writer_gains_nothing_by_naming_a_principal(holder, login, ledger):
    connection = login("writer").sql()
    for name in (holder("admin").name, holder("writer", "log").name, "nobody"):
        for query, *params in (
            ("SELECT ledger.submit(%s, %s)", ledger.name, Jsonb(record())),
            ("SELECT * FROM audit.sources",),
        ):
            with pytest.raises(InsufficientPrivilege, match="may not act for"):
                narrowed(connection, ledger.name, name, "ledger_writer", query, *params)


def test_a_login_named_like_a_token_inherits_nothing(session, ledger, owner, url):
    name = access_tokens.create_token(session, "writer", ["log"]).name
    owner.execute(f'CREATE ROLE "{name}" LOGIN IN ROLE ledger_writer')
    ledger.grant(name, source="runbook")
    with pytest.raises(NotAllowed, match="not granted"):
        Ledger.open(with_settings(url, user=name), name=ledger.name)


def test_an_agent_is_only_a_writer_though_the_login_is_an_administrator(pool, ledger, owner):
    evidence = derive(ledger, fact("E", "p")).nodes["E"]
    agent = pool.agent(ledger.name, "scout")
    assert (agent.name, agent.sources, pool.agent(ledger.name, "scout")) == ("agent:scout", ("agent:scout",), agent)
    with pool.ledger(agent) as theirs:
        said = derive(theirs, prose("N", "It is slow", "agent:scout"), prose_step("D", "It is not fast", "N"))
        assert node(ledger, said.nodes["N"])["epistemic_label"] == "speculative"
        assert derive(theirs, fact("E", "q")).failure == "R-14"
        for call in (
            lambda: theirs.retract(evidence, reason="no"),
            lambda: theirs.review(said.nodes["D"], passed=True),
            lambda: theirs.grant("scout", source="log"),
            lambda: theirs.retry("reason"),
            theirs.verifiers,
        ):
            with pytest.raises(NotAllowed):
                call()
        verdict = {"node_id": said.nodes["D"], "verifier_type": "v", "verifier_version": "1", "result": "pass"}
        for role, query, tier in (
            ("ledger_verifier", "SELECT ledger.judge(%s, %s)", "exact"),
            ("ledger_verifier", "SELECT ledger_client.judge(%s, jsonb_build_array(%s), '{}')", "human"),
            ("NONE", "SELECT ledger_client.judge(%s, jsonb_build_array(%s), '{}')", "exact"),
        ):
            with pytest.raises(InsufficientPrivilege, match="agent:scout"):
                narrowed(
                    owner, ledger.name, agent.name, role, query, ledger.name, Jsonb(verdict | {"grader_tier": tier})
                )
        ledger.grant("scout", source="log")
        assert derive(theirs, fact("E", "q")).status == "recorded"
    with pool.ledger(pool.agent(ledger.name, "rival")) as theirs, pytest.raises(NotAllowed):
        theirs.retract(said.nodes["N"], reason="no")
    with pool.ledger(agent) as theirs:
        assert theirs.retract(said.nodes["N"], reason="I was wrong")
    ledger.grant("agent:scout", source="agent:scout", withdraw=True)
    assert pool.agent(ledger.name, "scout").sources == ("log",)
    assert not ledger.check().problems


def test_a_login_that_is_only_a_writer_is_its_own_agent(login, ledger, holder):
    writer = login("writer", sources=["summarizer"])
    with closing(Pool(writer.url)) as pool:
        agent = pool.agent(ledger.name, "scout")
        assert (agent.name, agent.sources) == (writer.name, ("summarizer",))
        with pool.ledger(agent) as theirs:
            assert derive(theirs, prose("N", "up", "summarizer")).status == "recorded"
        with pool.ledger(holder("admin")) as theirs, pytest.raises(NotAllowed):
            theirs.beliefs()
        with pytest.raises(NotAllowed, match="ledger_admin"):
            pool.authenticate("anything")


def test_two_tenants_interleave_200_writes_through_one_pool(url, login):
    tokens = {}
    for tenant in ("left", "right"):
        with closing(Session(url, f"{tenant} 'é\\%s {uuid4().hex}")) as session:
            add_sources(Ledger(session))
            tokens[tenant] = access_tokens.create_token(session, "writer", ["log"], "app").token

    def write(number):
        tenant = ("left", "right")[number % 2]
        with pool.ledger(pool.authenticate(tokens[tenant])) as theirs:
            derive(theirs, fact("E", f"{tenant}({number})"))
            return {belief.formula.partition("(")[0] for belief in theirs.beliefs(all=True)}

    with closing(Pool(login("admin", granted=False).url, size=3, wait_seconds=120)) as pool:
        with ThreadPoolExecutor(8) as threads:
            assert list(threads.map(write, range(200))) == [{"left"}, {"right"}] * 100
        for first, (tenant, token) in enumerate(tokens.items()):
            with pool.ledger(pool.authenticate(token)) as theirs:
                assert {b.formula for b in theirs.beliefs()} == {f"{tenant}({n})" for n in range(first, 200, 2)}


def test_the_pool_waits_a_bounded_time_and_takes_its_connection_back(url, holder):
    reader = holder("reader")
    with closing(Pool(url, size=1, wait_seconds=0.01)) as pool:
        with pool.ledger(reader) as kept:
            assert pool.stats() == PoolStats(size=1, in_use=1, idle=0, waiting=0)
            with pytest.raises(Unavailable, match="busy"):
                pool.ping()
        with pytest.raises(Unavailable, match="closed"):
            kept.beliefs()
        assert pool.stats() == PoolStats(size=1, in_use=0, idle=1, waiting=0)
    with pytest.raises(Unavailable, match="closed"):
        pool.ping()


def test_the_pool_serves_in_order_of_arrival(url, holder):
    reader, served = holder("reader"), []

    def borrow(name):
        with pool.ledger(reader):
            served.append(name)

    with closing(Pool(url, size=1, wait_seconds=120)) as pool, ThreadPoolExecutor(3) as threads:
        with pool.ledger(reader):
            for number in range(3):
                threads.submit(borrow, number)
                until(lambda number=number: pool.stats().waiting > number)
        borrow("newcomer")
    assert served == [0, 1, 2, "newcomer"]


def test_the_pool_outlives_its_connections(login, owner, session):
    service, token = login("admin"), access_tokens.create_token(session, "writer").token

    def cut():
        ended = "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE usename = %s"
        until(lambda: pool.stats().idle)
        assert owner.execute(ended, [service.name]).fetchall() == [(True,)]

    with closing(Pool(service.url, size=1)) as pool:
        cut()
        writer = pool.authenticate(token)
        cut()
        with pool.ledger(writer) as theirs:
            assert derive(theirs, fact("E", "p")).failure == "R-14"
        until(lambda: pool.stats().idle)
        owner.execute(f"ALTER ROLE {service.name} NOLOGIN")
        cut()
        for _ in range(2):
            with pytest.raises(Unavailable, match="cannot connect"):
                pool.ping()
        owner.execute(f"ALTER ROLE {service.name} LOGIN")
        assert pool.authenticate(token) == writer


@pytest.mark.parametrize(
    ("role", "sources", "name", "message"),
    [
        ("verifier", [], None, "role: expected"),
        ("reader", ["log"], None, "only a writer"),
        ("writer", ["log", "nowhere"], None, "no such source"),
        ("writer", [], "two words", "name: expected"),
        ("writer", [], "", "name: expected"),
        ("writer", [], "ledger_abc", "as a token itself does"),
    ],
)
def test_a_bad_token_is_not_made(session, role, sources, name, message):
    with pytest.raises(BadInput, match=message):
        access_tokens.create_token(session, role, sources, name)
    assert access_tokens.tokens(session) == []


def test_a_new_login_has_its_grants_and_the_server_is_never_sent_its_password(session, ledger, owner, url, tmp_path):
    name, wire = f"sql_{uuid4().hex}", tmp_path / "wire"
    with pytest.raises(BadInput, match="no such source"):
        access_tokens.add_login(session, name, "writer", ["nowhere"])
    with session.transaction("admin") as connection, wire.open("w") as trace:
        connection.pgconn.trace(trace.fileno())
        made = access_tokens.add_login(session, name, "writer", ["log"])
        connection.pgconn.untrace()
    assert ("SCRAM-SHA-256$" in wire.read_text(), made.password in wire.read_text()) == (True, False)
    with Ledger.open(with_settings(url, user=name, password=made.password), name=ledger.name) as theirs:
        assert derive(theirs, fact("E", "p")).status == "recorded"
        assert derive(theirs, prose("P", "up", "operator")).failure == "R-14"
    with pytest.raises(BadInput, match="already has"):
        access_tokens.add_login(session, name, "reader")
    owner.execute(f"DROP ROLE {name}")
    with pytest.raises(BadInput, match="would inherit"):
        access_tokens.add_login(session, name, "writer")


def test_adding_a_login_takes_the_right_to_make_roles(login, ledger):
    with closing(Session(login("admin").url, ledger.name)) as session, pytest.raises(NotAllowed, match="CREATEROLE"):
        access_tokens.add_login(session, "someone", "reader")


def test_a_queued_question_is_for_its_asker_and_for_auditors(pool, holder):
    asker = holder("writer")
    with pool.ledger(asker) as theirs:
        theirs.queue_question("Is it slow?")
    for principal, seen in ((asker, 1), (holder("writer"), 0), (holder("reader"), 0), (holder("auditor"), 1)):
        with pool.ledger(principal) as theirs:
            assert len(theirs.questions()) == seen


def test_a_grant_says_when_its_holder_is_unclear_or_cannot_use_it(pool, session, ledger):
    pool.agent(ledger.name, "twin")
    access_tokens.create_token(session, "reader", name="twin")
    for name, source, message in (
        ("twin", "log", "say which"),
        ("token:twin", "log", "only a writer"),
        ("agent:twin", None, "this ledger alone"),
        ("agent:nobody", "log", "no such token or agent"),
    ):
        with pytest.raises(BadInput, match=message):
            ledger.grant(name, source=source)


def test_the_commands_show_a_secret_once_and_say_when_a_role_is_wide(cli, pool):
    token = cli.run("token", "create", "--role", "admin", "--name", "ops").stdout.strip()
    assert pool.authenticate(token).name == "token:ops"
    assert cli("token", "revoke", "token:ops") == [{"name": "token:ops", "revoked": True}]
    (listed,) = cli("token", "list")
    assert (listed["name"], listed["revoked_at"] is None, token in str(listed)) == ("token:ops", False, False)
    assert "EVERY ledger" in cli.run("login", "add", f"sql_{uuid4().hex}", "--role", "admin").stdout


@pytest.mark.parametrize("prefix", ["", "token:"])
def test_a_token_given_as_a_name_is_refused_before_it_reaches_the_chain(url, ledger, prefix):
    with closing(Session(url, ledger.name)) as session:
        secret = access_tokens.create_token(session, "reader").token
        with pytest.raises(BadInput, match="cannot begin with ledger_"):
            access_tokens.create_token(session, "reader", name=prefix + secret)


def test_a_pool_that_has_lost_a_connection_needs_none_beyond_its_size(login, owner, holder):
    service, reader = login("admin"), holder("reader")
    with closing(Pool(service.url, size=2)) as pool:
        with pool.ledger(reader), pool.ledger(reader):
            owner.execute(f"ALTER ROLE {service.name} CONNECTION LIMIT 2")
        ended = "SELECT pg_terminate_backend(min(pid), 10000) FROM pg_stat_activity WHERE usename = %s"
        owner.execute(ended, [service.name])
        for _ in range(6):
            until(lambda: pool.stats().idle == 2)
            pool.ping()
