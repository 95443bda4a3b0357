"""AsyncLedger against a real `ledger serve`: it answers as Ledger does."""

import asyncio
import inspect
import subprocess
import sys
from contextlib import aclosing, asynccontextmanager, suppress
from datetime import UTC, datetime

import pytest

from ledger import BadInput, Found, Ledger, Memory, NotAllowed, Record, Status, Unavailable
from ledger.client import AsyncLedger
from records import SOURCES, derive, fact, record, rule, step

pytestmark = pytest.mark.anyio

DOWN = record(
    fact("E", "timeout(db1)", timestamp=datetime(2026, 3, 1, tzinfo=UTC), excerpt="db1 timed out at the café"),
    rule("R", "timeout(?h) -> down(?h)"),
    step("D", "down(db1)", "E", "R"),
)


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def connect(service, ledger):
    def make(role, url=service.url):
        return AsyncLedger(url, service.token(ledger.name, role, tuple(SOURCES) if role == "writer" else ()).token)

    return make


@asynccontextmanager
async def listening(handle):
    """The URL of a server of the test's own."""

    async def once(reader, writer):
        try:
            with suppress(ConnectionError):
                await handle(await reader.readuntil(b"\r\n\r\n"), writer)
        finally:
            writer.close()

    async with await asyncio.start_server(once, "127.0.0.1", 0) as server:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"


async def test_results_equal_those_of_ledger(connect, ledger):
    async with connect("writer") as client:
        outcome = await client.derive(Record.of(DOWN))
        assert outcome.status is Status.SUPPORTED
        assert outcome.nodes == ledger.derive(DOWN).nodes
        assert (await client.derive(record(fact("E", "p", source="nowhere")))).refused
        derive(ledger, fact("G", "slow(db1)", source="summarizer"))
        assert await client.why(3) == ledger.why(3)
        assert await client.ask("down(db1)") == ledger.ask("down(db1)")
        assert await client.reason() == ledger.reason()
        assert (await client.recall("db1")).matches == ledger.recall("db1").matches
        assert await client.sources() == ledger.sources()
        assert (await client.status()).backlog == ledger.status().backlog
        assert (await client.route("What is 1 / 3?")).value == ledger.route("What is 1 / 3?").value is not None
        asked = await client.queue_question("Is db1 down?", without=["repair"])
        assert await client.questions(asked) == ledger.questions(asked)
        assert await client.retract(1, reason="flaky", dry_run=True) == ledger.retract(1, reason="x", dry_run=True)
        problem = {"constraints": [{"id": "c", "source_span": "p and not q", "formula": "p and not q"}]}
        assert await client.solve(problem, validate=True) == ledger.solve(problem, validate=True)


async def test_a_search_gives_the_best_matches(connect, ledger):
    derive(ledger, *DOWN["evidence_nodes"], *DOWN["derived_nodes"], fact("G", "slow(db1)", source="summarizer"))
    async with connect("reader") as client:
        assert await client.search("db1", limit=1) == ledger.search("db1", limit=1)
        assert list(await client.search("slow", all=True)) == [ledger.search("slow", all=True)[0]]
        assert await client.search("slow") == Found((), left_out=1, conditional_left_out=1, over_limit=0)


async def test_an_admin_administers(connect, ledger):
    ledger.derive(DOWN)
    rejected = derive(ledger, fact("E", "p", source="nowhere")).derivation_id
    asked = ledger.queue_question("Is db1 down?")
    async with connect("admin") as client:
        await client.add_source("ann", "person")
        said = derive(ledger, fact("A", "up(db1)", source="ann")).nodes["A"]
        assert [change.status for change in await client.trust_source("ann")] == ["supported"]
        assert {change.status for change in await client.contradict(said, 3)} == {"contradicted"}
        assert (await client.retract_source("ann", reason="left"))[-1].status == "retracted"
        assert (await client.restore_source("ann", reason="back"))[-1].was == "retracted"
        await client.retract(said, reason="left again")
        assert (await client.restore(said, reason="back"))[-1].was == "retracted"
        assert (await client.erase(said, reason="private"))[-1].claim is None
        assert await client.erase_derivation(rejected, reason="private") is None
        await client.erase_question(asked)
        assert ledger.questions(asked)[0].question is None
        (verifier,) = await client.verifiers()
        assert [change.node_id for change in await client.revoke_verifier(verifier.name, verifier.version)] == [3]
        head = await client.head()
        assert await client.check(head) == ledger.check(head)


async def test_beliefs_come_page_by_page(connect, ledger):
    derive(ledger, *(fact(f"E{number}", f"up({number})") for number in range(7)), fact("X", "other"))
    async with connect("reader") as client:
        assert [belief async for belief in client.beliefs("up(_)", page_size=2)] == ledger.beliefs("up(_)")
        assert [belief async for belief in client.beliefs(as_of=datetime(2000, 1, 1, tzinfo=UTC))] == []


async def test_errors_are_those_of_ledger(connect, service):
    async with connect("reader") as client, AsyncLedger(service.url, "unknown") as stranger:
        for call, error, message in [
            (client.why(99), BadInput, "no such node"),
            (client.why("1/erase"), BadInput, "not an id"),
            (client.ask("p("), BadInput, "query"),
            (client.recall("x" * 70_000), BadInput, "cannot be sent"),
            (client.derive({"producer": "me", "status": "supported"}), BadInput, "status: there is no such field"),
            (client.derive(DOWN), NotAllowed, "writer"),
            (stranger.sources(), NotAllowed, "token"),
        ]:
            with pytest.raises(error, match=message):
                await call
    with pytest.raises(Unavailable, match="closed"):
        await client.sources()


async def test_the_feed_resumes_after_a_cut_in_the_middle_of_an_event(connect, ledger, service):
    requests = []

    async def relay(request, client):
        requests.append(request)
        if len(requests) == 2:
            return
        reader, writer = await asyncio.open_connection("127.0.0.1", int(service.url.rpartition(":")[2]))
        writer.write(request)
        try:
            while line := await reader.readline():
                if len(requests) == 1 and b'"was": "undermined"' in line:
                    client.write(line[:40])
                    break
                client.write(line)
                if len(requests) == 3 and b'"was": "supported"' in line:
                    client.write(await reader.readline())
                    break
        finally:
            writer.close()

    ledger.derive(DOWN)
    async with connect("writer") as writer:
        await writer.record_use(3, "alert")
        ledger.retract(1, reason="flaky")
        ledger.restore(1, reason="sound")
        async with (
            asyncio.timeout(60),
            listening(relay) as url,
            connect("reader", url) as client,
            aclosing(client.feed()) as feed,
        ):
            seen = [await anext(feed), await anext(feed)]
            ledger.retract(1, reason="flaky after all")
            seen.append(await anext(feed))
        assert len(requests) == 3
        assert seen == ledger.feed() == [event async for event in writer.feed(follow=False)]


async def test_a_revoked_token_ends_the_feed(ledger, service):
    ledger.derive(DOWN)
    ledger.record_use(3, "alert")
    ledger.retract(1, reason="flaky")
    token = service.token(ledger.name, "reader")
    async with asyncio.timeout(60), AsyncLedger(service.url, token.token) as client:
        feed = client.feed()
        assert (await anext(feed)).status is Status.UNDERMINED
        service.revoke(ledger.name, token)
        with pytest.raises(NotAllowed):
            await anext(feed)


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (b"HTTP/1.1 307 Elsewhere\r\nLocation: /elsewhere\r\n\r\n", "no redirect is followed"),
        (b"HTTP/1.1 404 Not Found\r\n\r\n<html>", "answered 404"),
        (b'HTTP/1.1 503 Busy\r\n\r\n{"detail": "try again"}', "try again"),
        (b"HTTP/1.1 200 OK\r\n\r\n<html>", "cannot be read|stream of events"),
        (b"", "no answer"),
    ],
)
async def test_any_other_reply_is_unavailable_and_is_not_asked_for_again(reply, message):
    requests = []

    async def answer(request, client):
        requests.append(request.split()[1])
        client.write(reply)

    async with asyncio.timeout(60), listening(answer) as url, AsyncLedger(f"{url}/prefix", "token") as client:
        for call in (client.sources(), anext(client.feed())):
            with pytest.raises(Unavailable, match=message):
                await call
    assert requests == [b"/prefix/v1/sources", b"/prefix/v1/feed?after=0"]


def test_a_url_and_a_token_are_checked_before_anything_is_sent(service):
    for url in ("", None, service.url.removeprefix("http://"), service.url.replace("//", "//me:secret@")):
        with pytest.raises(BadInput, match="url: expected"):
            AsyncLedger(url, "token")
    for token in ("", None, "two\nlines"):
        with pytest.raises(BadInput, match="token: expected"):
            AsyncLedger(service.url, token)


def test_methods_take_the_arguments_of_ledgers():
    def arguments(method):
        return [(name, given.kind, given.default) for name, given in inspect.signature(method).parameters.items()]

    names = [name for name in vars(AsyncLedger) if not name.startswith("_")]
    own = {name: getattr(Ledger, name, None) or getattr(Memory, name) for name in names}
    differing = {name for name in names if arguments(getattr(AsyncLedger, name)) != arguments(own[name])}
    assert differing == {"beliefs", "feed", "questions", "ledgers", "delete"}


def test_importing_it_loads_no_database_driver():
    code = "import sys, ledger.client; print({'psycopg', 'sqlalchemy', 'sqlite3', 'fastapi', 'z3'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
