"""Real workers, and ways to catch one at a chosen point of its work."""

import os
import subprocess

import psycopg
import pytest

from harness import BIN, CITUS_URL, Command, until
from ledger import Ledger
from ledger.db.session import Session
from records import add_sources, fact, record, step, submit_unchecked


class Process:
    def __init__(self, args, env, path):
        self._path = path
        with path.open("w") as log:
            self._process = subprocess.Popen([BIN / "reason-worker", *args], env=env, stderr=log)
        self.pid, self.signal, self.poll = self._process.pid, self._process.send_signal, self._process.poll

    @property
    def log(self):
        return self._path.read_text()

    def says(self, words, times=1):
        until(lambda: self.log.count(words) >= times or self.poll() is not None, lambda: self.log)
        assert self.log.count(words) >= times, self.log

    def wait(self):
        return self._process.wait(90)

    def kill(self):
        self._process.kill()
        self.wait()


@pytest.fixture
def start(tmp_path):
    """Starts `reason-worker` on a database, and ends it with the test."""
    started = []

    def start(url, *args):
        started.append(Process(args, {**os.environ, "LEDGER_URL": url}, tmp_path / f"worker-{len(started)}.log"))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        assert "Traceback" not in process.log, process.log


class Site:
    """The ledger `default` in a database that the test may alter."""

    def __init__(self, url):
        self.url = url
        self.ledger = Ledger.open(url)
        self.session = Session(url)
        self.owner = psycopg.connect(url, autocommit=True)
        self.cli = Command({**os.environ, "LEDGER_URL": url})
        add_sources(self.ledger)

    def close(self):
        for opened in (self.ledger, self.session, self.owner):
            opened.close()

    def job(self, name):
        return next((job for job in self.ledger.status().jobs if job.name == name), None)

    def submit_unchecked(self, *nodes):
        nodes = nodes or (fact("E1", "x"), fact("E2", "y"), step("D1", "x and y", "E1", "E2"))
        return submit_unchecked(self.session, record(*nodes))

    def before_each_verdict(self, statement):
        if CITUS_URL:
            pytest.skip("on Citus, a table can have no trigger")
        self.owner.execute(
            "CREATE OR REPLACE FUNCTION public.meddle() RETURNS trigger LANGUAGE plpgsql AS "
            f"$$ BEGIN {statement}; RETURN NEW; END $$;"
            "CREATE OR REPLACE TRIGGER meddle BEFORE INSERT ON ledger_private.verdicts "
            "FOR EACH ROW EXECUTE FUNCTION public.meddle();"
            "CREATE OR REPLACE TRIGGER meddle BEFORE INSERT ON ledger_private.nodes "
            "FOR EACH ROW WHEN (NEW.verifier IS NOT NULL) EXECUTE FUNCTION public.meddle()"
        )

    def close_gate(self, after=0):
        """Whoever gives more than `after` verdicts waits, in the middle of its write."""
        self.owner.execute("SELECT pg_advisory_lock(1); CREATE SEQUENCE public.given")
        self.before_each_verdict(f"PERFORM pg_advisory_xact_lock_shared(1) WHERE nextval('public.given') > {after}")

    def open_gate(self):
        self.owner.execute("SELECT pg_advisory_unlock(1)")

    def at_gate(self):
        waiting = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'"
        return [pid for (pid,) in self.owner.execute(waiting)]


@pytest.fixture
def open_site():
    opened = []
    yield lambda url: opened.append(Site(url)) or opened[-1]
    for site in opened:
        site.close()


@pytest.fixture
def site(own_url, open_site):
    return open_site(own_url)
