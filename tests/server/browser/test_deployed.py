"""The pages as they are deployed: a login that owns nothing, a proxy with TLS, a judge, and faults."""

import socket
import ssl
import subprocess
import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

import pytest
from psycopg.conninfo import conninfo_to_dict

from browsing import click, draw, label, sign_in, text
from harness import BIN, not_on_citus, with_settings
from ledger import Ledger
from records import add_sources, derive, prose, prose_step
from scripted_model import ScriptedModel


class Proxy(BaseHTTPRequestHandler):
    """Like nginx with no more than `proxy_pass`: the server learns neither the host nor the scheme."""

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with closing(HTTPConnection(self.server.upstream)) as upstream:
            upstream.request(self.command, self.path, body, {k: v for k, v in self.headers.items() if k != "Host"})
            reply = upstream.getresponse()
            self.send_response_only(reply.status)
            for header in reply.getheaders():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(reply.read())

    do_GET = do_POST = relay  # noqa: N815


@contextmanager
def tls_proxy(port, folder):
    pem = folder / "proxy.pem"
    make = f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout {pem} -out {pem}"
    subprocess.run(make.split(), check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        proxy.socket, proxy.upstream = context.wrap_socket(proxy.socket, server_side=True), f"127.0.0.1:{port}"
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield f"https://127.0.0.1:{proxy.server_port}"
        finally:
            proxy.shutdown()


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return str(taken.getsockname()[1])


@not_on_citus("it closes a database to connections")
def test_no_label_is_lost_to_a_restart_or_an_outage(tab, serving, server, own_url, port, tmp_path):
    login, database = f"service_{uuid4().hex}", conninfo_to_dict(own_url)["dbname"]
    server.execute(f"CREATE ROLE {login} LOGIN IN ROLE ledger_admin, ledger_verifier")
    url = with_settings(own_url, user=login)
    with Ledger.open(url) as ledger, tls_proxy(port, tmp_path) as address:
        add_sources(ledger)
        derive(ledger, prose("E", "It timed out."), *(prose_step(word, f"It is {word}.", "E") for word in "ABC"))
        with serving(url, "--port", port) as service:
            page = tab(token := service.token("default", "auditor"), address)
            draw(page, "random")
        assert all(cookie["secure"] for cookie in page.context.cookies() if "visit" in cookie["name"])

        with serving(url, "--port", port):
            label(page, "Overstated")
            assert "What you just sent is kept" in text(page)
            sign_in(page, token)
            assert ("/ui/audits/1" in page.url, "queued the step" in text(page, "[role=status]")) == (True, True)

            server.execute(f"ALTER DATABASE {database} ALLOW_CONNECTIONS false")
            server.execute(f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE usename = '{login}'")
            label(page, "Cannot evaluate")
            server.execute(f"ALTER DATABASE {database} ALLOW_CONNECTIONS true")
            click(page, "Send it again")
        labels = ledger.sql("SELECT finding FROM audit.labels ORDER BY label_id")
    assert labels == [{"finding": "overstated"}, {"finding": "cannot_evaluate"}]


def test_a_judges_verdicts_and_daily_labels_are_shown_as_a_models(tab, ledger, cli):
    for version, claim in (("1", "It caught fire."), ("2", "It did not answer.")):
        sent = prose("E", "It timed out."), prose_step("D", claim, "E", confidence=0.5)
        guess = derive(ledger, *sent, producer_version=version).nodes["D"]
    with ScriptedModel() as judge:
        judge.answer_with(
            lambda asked: (
                {"audit_label": "supported"} if "You audit" in asked.system else {"follows": "fire" not in asked.user}
            )
        )
        for _ in range(2):
            subprocess.run([BIN / "reason-worker", "--once"], env=cli.env | judge.env("judge"), check=True)
        assert len(judge.requests) == 3

    page = tab("auditor")
    page.goto(f"/ui/nodes/{guess}")
    assert "judge" in text(page, "#verdicts")
    click(page, "Dashboard")
    daily = page.locator(".audited", has_text="Daily challenge")
    daily.locator("summary").click()
    assert "100% · 1 of 1" in " ".join(daily.inner_text().split())
    click(page, "Results by transform")
    click(page, "Compare")
    assert "100.0 points" in text(page, "#compared")
    assert "That could be chance" in text(page, "#compared")
    assert page.locator(".calibration circle").evaluate_all("dots => dots.map(dot => dot.cy.baseVal.value)") == [110]
