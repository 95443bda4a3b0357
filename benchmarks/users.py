"""One server and one worker for 10,000 ledgers, of which 100 are busy."""

import asyncio
import json
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import count
from urllib.parse import quote, urlsplit

import psutil
import psycopg

from benchmarks import workload
from benchmarks.figures import Figure, Stopwatch, expect, percentile
from benchmarks.rig import LEDGER, Place, Rig
from benchmarks.workload import Json
from ledger import Ledger, Memory
from ledger.db.link import Link
from ledger.db.session import Session

_WRITES_A_SECOND = 10
_READERS = 32
_RULE = {"evidence_id": "R", "source": "runbook", "formula": "slow(?j) -> late(?j)"}
_BACKENDS = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'belief-ledger'"
_DELAYS = """
    SELECT extract(epoch FROM step.written_at - fact.written_at)::float
    FROM ledger_private.nodes step JOIN ledger_private.nodes fact USING (ledger_id)
    WHERE fact.node_id = step.parent_ids[2] AND fact.written_at > %s"""


def users(rig: Rig) -> Iterator[Figure]:
    total, seconds = rig.size(10_000, least=4), max(1, 40 * rig.scale)
    busy = [f"user:{number}" for number in range(max(total // 100, 2))]
    with rig.database() as url, psycopg.connect(url, autocommit=True) as owner:
        _fill(url, total, [*busy, "user:stalled"])
        (made,) = (place := Place(url)).command("token", "create", "--role", "admin", "--ledgers", "user:*")
        with place.running(LEDGER.with_name("reason-worker"), "--all", "--every", "1s") as worker:
            with (watch := Stopwatch()):
                _await_sleep(owner)
            yield Figure(f"the worker's first visit to each of {total:,} ledgers", watch.samples[0])
            processes = [psutil.Process(pid) for (pid,) in [(worker.pid,), *owner.execute(_BACKENDS)]]
            before = _cpu(processes)
            time.sleep(seconds / 2)
            yield Figure("the worker and its backends, idle", 200 * (_cpu(processes) - before) / seconds, "% of a core")
            with place.running(LEDGER, "serve", "--port", "0") as server:
                traffic = _Traffic(server.stdout.readline().split()[-1], made["token"], busy)
                asyncio.run(traffic.write(len(busy) / _WRITES_A_SECOND))
                usual, stalled = (_round(owner, url, traffic, seconds, stall) for stall in (False, True))
                for what, times in usual.items():
                    yield Figure(f"{what}, p50", percentile(times, 50))
                    p99s = percentile(stalled[what], 99), "s", "with none", percentile(times, 99)
                    yield Figure(f"{what}, p99, with one ledger stalled", *p99s, at_most=2)
                yield Figure("connections of the server and the worker", owner.execute(_BACKENDS).rowcount, "")
                yield Figure(f"reads by {_READERS} clients", asyncio.run(traffic.read(seconds / 4)), "requests/s")


def _fill(url: str, total: int, with_a_rule: list[str]) -> None:
    with closing((link := Link(url)).connection):
        for number in range(total):
            Memory(Session.on(link, f"user:{number}")).observe(f"My number is {number}.", role="user")
        for name in with_a_rule:
            workload.add_sources(ledger := Ledger(Session.on(link, name)))
            ledger.derive({"producer": "b", "evidence_nodes": [_RULE, _fact(0)]})


def _fact(number: int) -> Json:
    return {"evidence_id": "E", "source": "log", "source_ref": str(number), "formula": f"slow({number})"}


def _await_sleep(owner: psycopg.Connection) -> None:
    while owner.execute("SELECT FROM ledger_private.agenda LIMIT 1").rowcount:
        time.sleep(0.2)


def _cpu(processes: list[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def _round(
    owner: psycopg.Connection, url: str, traffic: "_Traffic", seconds: float, stall: bool
) -> dict[str, list[float]]:
    ((began,),) = owner.execute("SELECT now()")

    async def run() -> list[float]:
        stalling = [asyncio.create_task(traffic.stall(url))] if stall else []
        times = await traffic.write(seconds)
        for task in stalling:
            task.cancel()
        return times

    written = asyncio.run(run())
    _await_sleep(owner)
    delays = [delay for (delay,) in owner.execute(_DELAYS, [began])]
    expect(len(delays), len(written), "conclusions")
    return {"a write over HTTP": written, "from a write to its conclusion": delays}


class _Traffic:
    """HTTP by hand, since a library's client would take much of the processor from the server."""

    def __init__(self, url: str, token: str, names: list[str]) -> None:
        self._address, self._token, self._names, self._numbers = urlsplit(url), token, names, count(1)

    async def write(self, seconds: float) -> list[float]:
        """At a steady rate, whether or not the earlier ones have been answered."""

        async def one(place: int) -> float:
            await asyncio.sleep(place / _WRITES_A_SECOND)
            with (watch := Stopwatch()):
                number = next(self._numbers)
                status = await self._post(self._names[number % len(self._names)], _fact(number))
            expect(status, 200, "a write")
            return watch.samples[0]

        return await asyncio.gather(*map(one, range(max(int(seconds * _WRITES_A_SECOND), 1))))

    async def stall(self, url: str) -> None:
        """Stop in mid-write with ten writes queued behind, and do so again as soon as the server has ended that."""
        while True:
            with suppress(psycopg.Error), closing(psycopg.connect(url)) as stopped:
                stopped.execute("""SELECT ledger.submit('user:stalled', '{"producer": "b"}')""")
                fact = _fact(0) | {"formula": "queued(a)"}
                await asyncio.gather(*(self._post("user:stalled", fact) for _ in range(10)))

    async def read(self, seconds: float) -> float:
        """A look-up by pattern and a proof by turns, with no pause."""

        async def client(first: int) -> int:
            streams = await asyncio.open_connection(self._address.hostname, self._address.port)
            with closing(streams[1]):
                for sent in count(2, 2):
                    name = self._names[(first + sent) % len(self._names)]
                    (belief,) = (await self._ask(*streams, name, f"GET /v1/beliefs?pattern={quote('late(0)')}"))[1][
                        "items"
                    ]
                    _, proof = await self._ask(*streams, name, f"GET /v1/nodes/{belief['node_id']}/why")
                    expect(proof["status"], "supported", "a proof")
                    if time.monotonic() > began + seconds:
                        break
            return sent

        began = time.monotonic()
        return sum(await asyncio.gather(*map(client, range(_READERS)))) / (time.monotonic() - began)

    async def _post(self, name: str, fact: Json) -> int:
        streams = await asyncio.open_connection(self._address.hostname, self._address.port)
        with closing(streams[1]):
            body = json.dumps({"producer": "b", "evidence_nodes": [fact]})
            return (await self._ask(*streams, name, "POST /v1/derivations", body))[0]

    async def _ask(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, name: str, line: str, body: str = ""
    ) -> tuple[int, Json]:
        writer.write(
            f"{line} HTTP/1.1\r\nHost: ledger\r\nAuthorization: Bearer {self._token}\r\nLedger-Name: {name}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        head = await reader.readuntil(b"\r\n\r\n")
        length = int(head.partition(b"content-length:")[2].split()[0])
        return int(head.split()[1]), json.loads(await reader.readexactly(length))
