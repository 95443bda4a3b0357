"""How long a caller waits: for a command to start, for the HTTP service, and behind a bulk load."""

import json
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from itertools import count
from urllib.parse import quote, urlsplit

from benchmarks import workload
from benchmarks.figures import Figure, Stopwatch, expect, percentile, race
from benchmarks.ratios import derive_one, pass_over
from benchmarks.rig import LEDGER, Place, Rig
from benchmarks.workload import Json

_CLIENTS = 32
_PAUSE_SECONDS = 0.05

Samples = dict[str, Stopwatch]


def start_up(rig: Rig) -> Iterator[Figure]:
    def read(_: int, watch: Stopwatch) -> None:
        with watch:
            beliefs = place.command("beliefs", "throttled(_)")
        expect(len(beliefs), 1, "beliefs")

    with rig.database() as url, (place := Place(url)).create() as ledger:
        derive_one(ledger, 0, Stopwatch())
        (seconds,) = race(read, rounds=rig.size(15, least=3), warm_up=1)
    yield Figure("`ledger beliefs PATTERN`, from start to exit", seconds, at_most=0.7)


def bystander(rig: Rig) -> Iterator[Figure]:
    """A writer of single records, in the very ledger that is being loaded."""
    lines, numbers = rig.size(50_000), count()

    def write(watch: Stopwatch) -> None:
        derive_one(ledger, next(numbers), watch)
        time.sleep(_PAUSE_SECONDS)

    with rig.database() as url, (place := Place(url)).create() as ledger, ThreadPoolExecutor(1) as loader:
        (alone,) = race(lambda _, watch: write(watch), rounds=rig.size(40, least=5), warm_up=5)
        log = workload.write_log(rig.folder / "gateway.log", range(lines))
        for command, counted in (("ingest", log, "--pack", workload.PACK), "stored"), (("reason",), "derived"):
            load, watch = loader.submit(place.command, *command), Stopwatch()
            while not load.done():
                write(watch)
            expect(load.result()[0][counted] >= lines, True, f"a node {counted} for each line")
            for name, rank in ("p50", 50), ("p99", 99), ("slowest", 100):
                work = f"another writer's record during `ledger {command[0]}` of {lines:,}, {name}"
                yield Figure(work, percentile(watch.samples, rank), "s", "alone, p50", alone)


def http(rig: Rig) -> Iterator[Figure]:
    lines, seconds = rig.size(5000, least=10), max(2, 15 * rig.scale)
    with rig.database() as url, (place := Place(url)).create() as ledger:
        pass_over(rig, ledger, range(lines), Stopwatch())
        (made,) = place.command("token", "create", "--role", "writer", "--source", "gateway")
        with (
            place.running(LEDGER, "serve", "--port", "0") as server,
            place.running(LEDGER.with_name("reason-worker"), "--every", "1s"),
        ):
            traffic = _Traffic(urlsplit(server.stdout.readline().split()[-1]).netloc, made["token"], lines)
            traffic.run(_CLIENTS, seconds / 5)
            alone, crowded = traffic.run(1, seconds / 5), traffic.run(_CLIENTS, seconds)
        expect(len(ledger.beliefs("rate_limited(_)")) > lines, True, "the worker drew conclusions from the new facts")
    for route, samples in crowded.items():
        for rank in (50, 99):
            work = f"{route} with {_CLIENTS} clients and the worker, p{rank}"
            yield Figure(work, percentile(samples, rank), "s", "one client", percentile(alone[route], rank))
    served, served_alone = (sum(map(len, each.values())) for each in (crowded, alone))
    yield Figure(
        f"HTTP with {_CLIENTS} clients", served / seconds, "requests/s", "one client", 5 * served_alone / seconds
    )


class _Traffic:
    """Each client sends its next request as soon as it has an answer: two look-ups, two proofs, then a new fact."""

    def __init__(self, address: str, token: str, lines: int) -> None:
        self._address, self._lines, self._numbers = address, lines, count(lines)
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

    def run(self, clients: int, seconds: float) -> dict[str, list[float]]:
        """The times of each route."""
        with ThreadPoolExecutor(clients) as threads:
            each = list(threads.map(self._client, [time.monotonic() + seconds] * clients))
        return {route: [sample for watches in each for sample in watches[route].samples] for route in each[0]}

    def _client(self, deadline: float) -> Samples:
        watches: Samples = defaultdict(Stopwatch)

        def request(route: str, path: str, body: Json | None = None) -> Json:
            sent = body and json.dumps(body).encode()
            with watches[route]:
                connection.request("POST" if body else "GET", path, sent, self._headers)
                reply = connection.getresponse()
                content = reply.read()
            expect(reply.status, 200, f"{path}: {content[:200]!r}")
            return json.loads(content)

        with closing(HTTPConnection(self._address)) as connection:
            while not watches or time.monotonic() < deadline:
                number = next(self._numbers)
                for old in (2 * number, 2 * number + 1):
                    pattern = quote(f"rate_limited('J-{old % self._lines}')")
                    (belief,) = request("`GET /beliefs`", f"/v1/beliefs?pattern={pattern}")["items"]
                    proof = request("`GET /nodes/{id}/why`", f"/v1/nodes/{belief['node_id']}/why")
                    expect(proof["status"], "supported", "a proof")
                fact = {"evidence_id": "E1"} | workload.line_as_input(number)
                outcome = request("`POST /derivations`", "/v1/derivations", {"producer": "b", "evidence_nodes": [fact]})
                expect(outcome["status"], "recorded", "a new fact")
        return watches
