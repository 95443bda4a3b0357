"""One server for many users: a service's token, deletion, and a ledger or a database that stalls."""

import asyncio
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from uuid import uuid4

import psutil
import psycopg
import pytest

from harness import CITUS_URL, hold_head, not_on_citus, until
from ledger import BadInput, Ledger, NotAllowed
from ledger.access import tokens
from ledger.agent.pool import Pool
from ledger.client import AsyncLedger
from ledger.db.session import Session
from records import fact, record

SAID = {"text": "I am vegetarian.", "role": "user"}


@pytest.fixture
def prefix():
    return f"{uuid4().hex[:8]}:"


@pytest.fixture
def for_users(session, prefix):
    return lambda role: tokens.create_token(session, role, ledgers=f"{prefix}*")


def test_a_service_makes_each_users_ledger_on_first_use_and_reaches_no_other(
    service, ledger, for_users, prefix, session
):
    token = for_users("host")
    ann, bob = ({"Ledger-Name": prefix + name} for name in ("ann%40example.org", "bob"))
    with service.client(token) as client:
        client.post("/v1/captures", json=SAID, headers=ann).raise_for_status()
        assert "vegetarian" in client.post("/v1/context", json={"message": "vegetarian?"}, headers=ann).json()["text"]
        assert "am vegetarian" not in client.get("/v1/recall?query=vegetarian", headers=bob).text
        listed = client.get("/v1/ledgers").json()["items"]
        assert [(each["ledger"], each["nodes"]) for each in listed] == [
            (f"{prefix}ann@example.org", 1),
            (f"{prefix}bob", 0),
        ]

        assert client.get("/v1/beliefs", headers={"Ledger-Name": ledger.name}).status_code == 403
        assert "Ledger-Name" in client.get("/v1/beliefs").json()["detail"]
        assert client.get("/v1/beliefs", headers=[*ann.items(), *bob.items()]).status_code == 422
        assert client.delete(f"/v1/ledgers/{prefix}bob").status_code == 403
        tokens.revoke_token(session, token.name)
        assert client.get("/v1/beliefs", headers=ann).status_code == 401
    with Ledger.open(service.database, name=f"{prefix}ann@example.org") as anns:
        assert anns.check().ok
        assert anns.sql("SELECT DISTINCT login FROM audit.history") == [{"login": token.name}]


def test_a_reader_makes_no_ledger_and_a_ledgers_own_token_names_no_other(service, http, ledger, for_users, prefix):
    with service.client(for_users("reader")) as client:
        assert client.get("/v1/beliefs", headers={"Ledger-Name": f"{prefix}ann"}).status_code == 404
    assert ledger.ledgers(prefix) == []
    admin = http("admin")
    assert [each["ledger"] for each in admin.get("/v1/ledgers").json()["items"]] == [ledger.name]
    assert admin.get("/v1/beliefs", headers={"Ledger-Name": "default"}).status_code == 403
    assert admin.delete("/v1/ledgers/default").status_code == 403
    assert admin.delete(f"/v1/ledgers/{ledger.name}").status_code == 204
    assert admin.get("/v1/beliefs").status_code == 401


def test_only_a_login_makes_a_service(url, ledger, session):
    with pytest.raises(BadInput, match="star"):
        tokens.create_token(session, "host", ledgers="user:")
    with closing(Pool(url, size=1)) as pool:
        admin = pool.authenticate(tokens.create_token(session, "admin").token)
        with pool.session(admin) as narrowed, pytest.raises(NotAllowed):
            tokens.create_token(narrowed, "admin", ledgers="*")


def test_the_client_names_lists_and_deletes_ledgers(service, for_users, prefix):
    token, names = for_users("admin").token, [prefix + name for name in ("../a b", "Żaneta/50%")]

    async def use():
        for name in names:
            async with AsyncLedger(service.url, token, name=name) as own:
                await own.observe(**SAID)
        async with AsyncLedger(service.url, token) as every:
            assert [each.ledger async for each in every.ledgers(page_size=1)] == names
            await every.delete(names[0])
            with pytest.raises(BadInput, match="no such ledger"):
                await every.delete(names[0])
            async with AsyncLedger(service.url, token, name=names[0]) as gone:
                with pytest.raises(BadInput, match="no such ledger"):
                    await anext(gone.feed())
            assert [each.ledger async for each in every.ledgers()] == names[1:]

    asyncio.run(use())


def metric(client, name):
    return float(re.search(rf"(?m)^ledger_{name} (.+)", client.get("/metrics").text)[1])


def test_writes_queued_on_one_ledger_hold_up_no_other_and_show_in_the_metrics(
    url, service, http, ledger, for_users, prefix
):
    writer, other = http("writer"), service.client(for_users("host"))
    with other, ThreadPoolExecutor(12) as threads:
        with psycopg.connect(url) as stalled:
            hold_head(stalled, ledger)
            sent = [record(fact("E", f"p({n})")) for n in range(12)]
            queued = [threads.submit(writer.post, "/v1/derivations", json=each) for each in sent]
            until(lambda: metric(other, "requests_waiting") == 9)
            assert other.post("/v1/captures", json=SAID, headers={"Ledger-Name": f"{prefix}ann"}).status_code == 200
            assert other.get("/health").status_code == writer.get("/v1/beliefs").status_code == 200
            assert metric(other, "backlog_changes") >= metric(other, "backlog_ledgers") >= 1
            until(lambda: CITUS_URL or metric(other, "lock_waits") >= 1)  # There, it waits on a worker.
        assert {each.result().status_code for each in queued} == {200}


@not_on_citus("its processes are not this test's")
def test_health_answers_while_the_database_is_silent(serving, own_url):
    with serving(own_url) as running, running.client() as client, closing(Session(own_url)) as session:
        assert client.get("/health").status_code == 200
        others = """SELECT pid FROM pg_stat_activity
                    WHERE datname = current_database() AND pid <> pg_backend_pid() AND usename IS NOT NULL"""
        backends = [psutil.Process(pid) for (pid,) in session._connection.execute(others)]
        try:
            for backend in backends:
                backend.send_signal(signal.SIGSTOP)
            assert client.get("/health").status_code == 503
            assert "ledger_pool_size" in client.get("/metrics").text
        finally:
            for backend in backends:
                backend.send_signal(signal.SIGCONT)
        until(lambda: client.get("/health").status_code == 200)
