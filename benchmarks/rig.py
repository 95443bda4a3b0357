"""The server, and the databases and processes of one run."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, urlencode
from uuid import uuid4

import psycopg
from psycopg.conninfo import conninfo_to_dict

from benchmarks import workload
from benchmarks.figures import WrongResult, expect
from benchmarks.workload import Json
from ledger import Ledger
from ledger.db import schema
from ledger.db.embedded.server import EmbeddedServer

LEDGER = Path(sys.executable).with_name("ledger")
WORDS_ALONE = {"LEDGER_EMBEDDING_MODEL": "none", "LEDGER_RERANKER_MODEL": "none"}


@dataclass(frozen=True, slots=True)
class Place:
    """A ledger in a database."""

    url: str
    name: str = "default"

    def open(self) -> Ledger:
        return Ledger.open(self.url, name=self.name)

    def create(self) -> Ledger:
        ledger = self.open()
        workload.add_sources(ledger)
        return ledger

    @property
    def environment(self) -> dict[str, str]:
        """None of the user's settings, and compiled modules kept, as they are in an installed package."""
        kept = {k: v for k, v in os.environ.items() if not k.startswith(("LEDGER_", "PYTHONDONTWRITEBYTECODE"))}
        return kept | WORDS_ALONE | {"LEDGER_URL": self.url, "LEDGER_NAME": self.name}

    def command(self, *arguments: object) -> list[Json]:
        """Run `ledger` in a process of its own, and return what it prints with --json."""
        return _lines(self._run(LEDGER, *arguments).stdout)

    def weighed_command(self, *arguments: object) -> tuple[list[Json], float]:
        """The same, with the peak memory of the process in MiB."""
        done = self._run(sys.executable, "-P", Path(__file__).with_name("peak.py"), *arguments)
        return _lines(done.stdout), float(done.stderr.splitlines()[-1])

    @contextmanager
    def running(self, *command: object) -> Iterator[subprocess.Popen[str]]:
        """Its log is kept back unless it fails."""
        with tempfile.TemporaryFile("w+") as log:
            words = list(map(str, command))
            process = subprocess.Popen(words, env=self.environment, stdout=subprocess.PIPE, stderr=log, text=True)
            try:
                yield process
            finally:
                process.terminate()
                process.communicate()
                log.seek(0)
                expect(process.returncode, 0, f"the exit status of {command[0]}, which logged:\n{log.read()[-9000:]}")

    def _run(self, *words: object) -> subprocess.CompletedProcess[str]:
        command = [*map(str, words), "--json"]
        done = subprocess.run(command, env=self.environment, capture_output=True, text=True)
        if done.returncode:
            raise WrongResult(
                f"{' '.join(command)} exited with {done.returncode}: {done.stderr or done.stdout[-2000:]}"
            )
        return done


def _lines(output: str) -> list[Json]:
    return [json.loads(line) for line in output.splitlines()]


class Rig:
    """Every database that it makes is its own, and is dropped when `stack` closes."""

    def __init__(self, stack: ExitStack, url: str | None, scale: float) -> None:
        self.stack, self.scale, self.is_own_server = stack, scale, url is None
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ledger-bench-")))
        if url is None:
            server = EmbeddedServer(self.folder / "server")
            stack.callback(server.stop)
            url = server.start()
        self._url = url
        self._owner = stack.enter_context(psycopg.connect(url, autocommit=True))
        for name in ("fsync", "synchronous_commit"):
            expect(self.setting(name), "on", f"the server's {name}")

    def setting(self, name: str) -> str:
        ((value,),) = self._owner.execute("SELECT current_setting(%s)", [name])
        return value

    def size(self, full: int, *, least: int = 1) -> int:
        return max(least, round(full * self.scale))

    @contextmanager
    def database(self) -> Iterator[str]:
        """The URL of a new database with the ledger's schema."""
        name = f"ledger_bench_{uuid4().hex[:12]}"
        self._owner.execute(f"CREATE DATABASE {name} TEMPLATE template0")
        try:
            url = "postgresql://?" + urlencode(conninfo_to_dict(self._url) | {"dbname": name}, quote_via=quote)
            schema.upgrade(url)
            yield url
        finally:
            self._owner.execute(f"DROP DATABASE {name} WITH (FORCE)")
