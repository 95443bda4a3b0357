"""A real `ledger serve` on a free loopback port, and tokens for it."""

import os
import re
import subprocess
from contextlib import ExitStack, closing, contextmanager

import httpx
import pytest

from harness import BIN
from ledger.access import tokens
from ledger.db.session import Session
from records import SOURCES


class Service:
    """`url` is the server's, and `database` is PostgreSQL's."""

    def __init__(self, process, url, database, log):
        self.process, self.url, self.database, self.log = process, url, database, log

    def token(self, ledger_name, role, sources=()):
        with closing(Session(self.database, ledger_name)) as session:
            return tokens.create_token(session, role, sources)

    def revoke(self, ledger_name, token):
        with closing(Session(self.database, ledger_name)) as session:
            tokens.revoke_token(session, token.name)

    def client(self, token=None):
        headers = {"Authorization": f"Bearer {token.token}"} if token else {}
        return httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False)

    def visitor(self, token=None):
        """A client of the pages, signed in if it is given a token."""
        client = Visitor(base_url=self.url, timeout=120, trust_env=False, follow_redirects=True)
        if token:
            client.sign_in(token.token).raise_for_status()
        return client


class Visitor(httpx.Client):
    def submit(self, path, files=None, *, at="/ui/conflicts", **fields):
        """Send a form as a browser would, with the token that the page `at` holds."""
        csrf = re.search(r'name="csrf" value="([^"]+)"', self.get(at).text)[1]
        origin = {"Origin": str(self.base_url).rstrip("/")}
        return self.post(path, data={"csrf": csrf, **fields}, files=files, headers=origin)

    def sign_in(self, token, **fields):
        return self.submit("/ui/sign-in", at="/ui/sign-in", token=token, **fields)


@pytest.fixture(scope="session")
def serving(tmp_path_factory):
    """`with serving(database, *flags, **settings) as service:` runs a server of the test's own."""

    @contextmanager
    def run(database, *flags, **settings):
        log = tmp_path_factory.mktemp("serve") / "log"
        command, env = [BIN / "ledger", "serve", "--port", "0", *flags], {**os.environ, "LEDGER_URL": database}
        with (
            log.open("w") as errors,
            subprocess.Popen(command, env=env | settings, stdout=subprocess.PIPE, stderr=errors, text=True) as process,
        ):
            try:
                announced = process.stdout.readline()
                assert announced.startswith("Serving on http://127.0.0.1:"), log.read_text()
                yield Service(process, announced.split()[-1], database, log)
            finally:
                process.terminate()
        assert "Traceback" not in log.read_text(), log.read_text()

    return run


@pytest.fixture(scope="session")
def service(serving, url):
    """One server that tests share, each in a ledger of its own."""
    with serving(url) as running:
        yield running


@pytest.fixture
def http(service, ledger):
    """`http("writer")` is a client with a new token for the `ledger` fixture's ledger. `http()` has none."""
    with ExitStack() as stack:

        def make(role=None, sources=None):
            if sources is None:
                sources = tuple(SOURCES) if role == "writer" else ()
            return stack.enter_context(service.client(role and service.token(ledger.name, role, sources)))

        yield make


@pytest.fixture
def pages(service, ledger):
    """A `Visitor` signed in to the `ledger` fixture's ledger with an auditor's token."""
    with closing(service.visitor(service.token(ledger.name, "auditor"))) as visitor:
        yield visitor
