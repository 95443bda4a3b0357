"""Calls that share one round trip, and what becomes of them when something goes wrong."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest

from harness import someone_waits, until, with_settings
from ledger import BadInput, Unavailable
from ledger.db.session import Call, Session


@pytest.fixture
def session(url, ledger):
    with closing(Session(url, ledger.name)) as opened:
        yield opened


def add_source(name, kind="system"):
    return Call("admin", "ledger_client.add_source", (name, kind, False))


def sources(ledger):
    return {source.name for source in ledger.sources()}


def backend(session):
    return session.query("reader", "SELECT pg_backend_pid()")[0][0]


def test_a_call_has_its_role_and_read_committed_and_leaves_nothing_behind(url, ledger):
    strict = with_settings(url, options="-c default_transaction_isolation=serializable")
    with closing(Session(strict, ledger.name)) as session:
        for _ in range(8):
            asked = "SELECT current_user, current_setting('transaction_isolation'), %s || '%%'"
            assert session.query("writer", asked, ["5"]) == [("ledger_writer", "read committed", "5%")]
        left = "SELECT current_user = session_user, (SELECT count(*) FROM pg_prepared_statements)"
        assert session._connection.execute(left).fetchone() == (True, 0)


def test_calls_sent_together_are_kept_together_or_not_at_all(session, ledger):
    refused = session.send(add_source("first"), add_source(" "))
    kept = session.send(add_source("second"), add_source("third"))
    kept.rows()
    with pytest.raises(BadInput):
        refused.rows()
    assert sources(ledger) & {"first", "second", "third"} == {"second", "third"}


def test_what_is_sent_within_a_transaction_ends_with_it(session, ledger):
    with session.transaction("admin", keep=False):
        session.send(add_source("undone"))
    assert "undone" not in sources(ledger)


def test_more_than_a_socket_holds_goes_and_comes_back(session):
    text = "é" * 2_000_000
    assert session.query("reader", "SELECT %s::text", [text]) == [(text,)]


def test_threads_get_their_own_replies(session):
    with ThreadPoolExecutor(4) as threads:
        got = threads.map(lambda n: session.query("reader", "SELECT %s", [n])[0][0], range(200))
    assert list(got) == list(range(200))


def test_a_connection_lost_while_idle_is_made_again(session, owner, ledger):
    owner.execute("SELECT pg_terminate_backend(%s::integer, 60000::bigint)", [backend(session)])
    session.send(add_source("later")).rows()
    assert "later" in sources(ledger)


def test_a_write_whose_connection_is_lost_is_not_sent_again(session, owner, ledger):
    pid = backend(session)
    with ledger._session.transaction("admin"):
        ledger.add_source("holds the head", "system")
        reply = session.send(add_source("lost"))
        until(lambda: someone_waits(owner))
        owner.execute("SELECT pg_terminate_backend(%s::integer, 60000::bigint)", [pid])
    with pytest.raises(Unavailable, match="terminating connection"):
        reply.rows()
    assert backend(session) != pid
    assert "lost" not in sources(ledger)


def test_an_interrupt_cancels_the_call_and_the_session_goes_on(session, url, owner, ledger):
    pid = backend(session)

    def interrupt():
        with psycopg.connect(url, autocommit=True) as watcher:
            until(lambda: someone_waits(watcher))
        os.kill(os.getpid(), signal.SIGUSR1)

    before = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    try:
        with ledger._session.transaction("admin"):
            ledger.add_source("holds the head", "system")
            threading.Thread(target=interrupt).start()
            with pytest.raises(KeyboardInterrupt):
                session.send(add_source("cancelled")).rows()
            while owner.execute("SELECT FROM pg_stat_activity WHERE pid = %s", [pid]).rowcount:
                pass
    finally:
        signal.signal(signal.SIGUSR1, before)
    assert backend(session) != pid
    assert "cancelled" not in sources(ledger)
