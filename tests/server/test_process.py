"""The server as its operator meets it: starting, watching and stopping."""

import psutil
from prometheus_client.parser import text_string_to_metric_families
from psycopg.conninfo import conninfo_to_dict

from harness import until
from ledger import Ledger
from records import add_sources, believed, derive, fact, rule


def test_metrics_count_requests_and_hold_nothing_that_a_client_said(http, ledger):
    reader = http("reader")

    def counted():
        families = text_string_to_metric_families(reader.get("/metrics").text)
        labels = {"method": "GET", "route": "/v1/nodes/{node_id}/why", "status": "422"}
        samples = (sample for family in families for sample in family.samples)
        return sum(each.value for each in samples if (each.name, each.labels) == ("ledger_http_requests_total", labels))

    before = counted()
    for method, target in (("GET", "/v1/nodes/secret/why"), ("GET", "/secret"), ("SECRET", "/v1/beliefs?secret")):
        reader.request(method, target)
    assert counted() == before + 1
    text = reader.get("/metrics").text
    assert "secret" not in text.lower()
    assert ledger.name not in text


def test_health_follows_the_database_and_sigterm_ends_streams_and_the_worker(serving, server, own_url):
    with Ledger.open(own_url) as ledger:
        add_sources(ledger)
        derive(ledger, fact("E", "slow(db1)"), rule("R", "slow(?h) -> down(?h)"))
        with serving(own_url, "--worker") as service, service.client(service.token("default", "reader")) as reader:
            until(lambda: believed(ledger, "down(_)"))
            assert reader.get("/health").json() == {"status": "ok"}

            name = conninfo_to_dict(own_url)["dbname"]
            server.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
            server.execute(f"SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE datname = '{name}'")
            for reply in (reader.get("/health"), reader.get("/v1/beliefs")):
                assert (reply.status_code, reply.headers["content-type"]) == (503, "application/problem+json")
                assert name not in reply.text
            server.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
            assert reader.get("/health").status_code == 200

            (worker,) = psutil.Process(service.process.pid).children()
            with reader.stream("GET", "/v1/feed", headers={"Accept": "text/event-stream"}) as stream:
                service.process.terminate()
                assert stream.read().startswith(b"retry: ")
            assert service.process.wait(60) == 0
            assert not worker.is_running()


def test_the_worker_ends_even_if_the_server_is_killed(serving, url, ledger):
    with serving(url, "--worker", LEDGER_NAME=ledger.name) as service:
        (worker,) = psutil.Process(service.process.pid).children()
        service.process.kill()
        until(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)


def test_a_port_that_is_taken_is_named(service, cli):
    port = service.url.rpartition(":")[2]
    done = cli.run("serve", "--port", port)
    assert done.returncode == 2
    assert f"port {port}: Address already in use" in done.stderr
