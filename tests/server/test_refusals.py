"""Every error is a problem with the right status, and names its cause."""

import asyncio
import json
import re
from contextlib import AsyncExitStack, closing
from http.client import HTTPConnection

import pytest
from fastapi import HTTPException

from ledger import limits
from ledger.server import guard, turns
from records import fact, record

JSON = {"Content-Type": "application/json"}
PROBLEM = {"constraints": [{"id": "c", "source_span": "p", "formula": "p"}]}


def refused(reply, status):
    assert (reply.status_code, reply.headers["content-type"]) == (status, "application/problem+json"), reply.text
    assert reply.json().keys() == {"type", "title", "status", "detail"}
    assert reply.json()["status"] == status
    return reply.json()["detail"]


def test_every_route_needs_a_token_and_the_role_that_the_manual_gives(http, ledger):
    nobody, clients = http(), {role: http(role) for role in ("reader", "writer", "host", "auditor", "admin")}
    allowed = {role: set() for role in clients}
    for path, operations in nobody.get("/openapi.json").json()["paths"].items():
        for method, operation in operations.items() if path not in ("/health", "/metrics") else ():
            target = re.sub("{.*}", "1", path.replace("{ledger}", ledger.name)) + "?unknown=1"
            assert "Bearer" in refused(nobody.request(method, target), 401)
            for role, client in clients.items():
                reply = client.request(method, target)
                if role in operation["x-roles"]:
                    assert refused(reply, 422).startswith("unknown: there is no such parameter")
                    allowed[role].add(operation["operationId"])
                else:
                    assert role in refused(reply, 403)
    assert allowed["writer"] - allowed["reader"] == {
        "derive",
        "reason",
        "record_use",
        "retract",
        "queue_question",
        "remember",
    }
    assert allowed["host"] == allowed["writer"] | {"observe"}
    assert allowed["auditor"] - allowed["reader"] == {"head", "check", "verifiers"}
    assert allowed["reader"] == {
        *("beliefs", "search", "recall", "why", "sources", "status", "question", "feed", "ask", "route", "solve"),
        *("context", "read", "ledgers"),
    }


def test_a_token_that_is_unknown_or_revoked_is_refused(service, ledger):
    token = service.token(ledger.name, "reader")
    with service.client(token) as client:
        assert client.get("/v1/beliefs").status_code == 200
        for header in (b"Bearer wrong", b"Bearer \xff", b"Bearer", f"Basic {token.token}".encode()):
            refused(client.get("/v1/beliefs", headers={b"Authorization": header}), 401)
        service.revoke(ledger.name, token)
        reply = client.get("/v1/beliefs")
        assert "revoked" in refused(reply, 401)
        assert reply.headers["www-authenticate"].startswith("Bearer")


def test_a_request_is_refused_before_its_body_is_sent(service, ledger):
    for role, size, status in ((None, 10, 401), ("reader", 10, 403), ("writer", limits.RECORD_BYTES + 1, 413)):
        headers = {"Authorization": f"Bearer {service.token(ledger.name, role).token}"} if role else {}
        with closing(HTTPConnection(service.url.removeprefix("http://"), timeout=30)) as connection:
            connection.request("POST", "/v1/derivations", headers=headers | JSON | {"Content-Length": str(size)})
            assert connection.getresponse().status == status


def test_a_chunked_body_has_the_same_limit(http):
    reader, body = http("reader"), b'{"query": "down(db1)"}'
    spaces = b" " * (guard.BODY_BYTES - len(body))
    assert reader.post("/v1/ask", content=iter([body, spaces]), headers=JSON).status_code == 200
    assert "limit" in refused(reader.post("/v1/ask", content=iter([body, spaces, b" "]), headers=JSON), 413)


def test_a_bad_address_is_named(http):
    admin = http("admin")
    for target, status, said in (
        ("/v1/beliefs?patern=down(_)", 422, "patern: there is no such parameter"),
        ("/v1/beliefs?all=true&all=false", 422, "given twice"),
        ("/v1/beliefs?pattern=", 422, "pattern: "),
        ("/v1/beliefs?pattern=%00", 422, "pattern: "),
        ("/v1/beliefs?as_of=yesterday", 422, "as_of: "),
        ("/v1/beliefs?limit=0", 422, "limit: "),
        ("/v1/beliefs?cursor=x", 422, "cursor: "),
        ("/v1/nodes/x/why", 422, "node_id: "),
        ("/v1/nodes/99999999999/why", 404, "no such node"),
        ("/v1/questions/99999999999", 404, "no such question"),
        ("/v1/sql", 404, "no such route"),
        ("/docs", 404, "no such route"),
    ):
        assert said in refused(admin.get(target), status), target
    reply = admin.delete("/v1/sources")
    refused(reply, 405)
    assert reply.headers["allow"] == "GET, POST"


def test_a_bad_body_is_named_and_stores_nothing(http, ledger):
    admin = http("admin")
    for path, body, status, said in (
        ("derivations", "{", 400, "line 1 column 2"),
        ("derivations", b'{"producer": "\xff"}', 400, "utf-8"),
        ("derivations", "[" * 100_000, 400, "nested too deeply"),
        ("derivations", '{"producer": "a", "producer": "b"}', 400, "given twice"),
        ("derivations", "9" * 5000, 400, "digits"),
        ("derivations", json.dumps(record(fact("E", "p", confidence=float("nan")))), 400, "NaN"),
        ("derivations", '{"producer": "a", "usage": {"cost": 1e999}}', 422, "usage.cost: "),
        ("derivations", json.dumps(record(fact("E", "p("))), 422, "evidence_nodes[0].formula: "),
        ("derivations", '{"\\ud800": 1}', 422, "no such field"),
        ("derivations", "[]", 422, "expected a JSON object"),
        ("derivations", "", 422, "required"),
        ("reason", '{"dry_run": true}', 422, "dry_run: there is no such field"),
        ("nodes/1/retract", '{"reason": "x", "dryrun": true}', 422, "dryrun: there is no such field"),
        ("solve", json.dumps(PROBLEM | {"timeout_ms": 30_001}), 422, "timeout_ms: "),
    ):
        assert said in refused(admin.post(f"/v1/{path}", content=body, headers=JSON), status), body[:80]
    assert "Content-Type" in refused(admin.post("/v1/ask", data={"query": "p"}), 415)
    refused(http("reader").post("/v1/solve?record=true&source=runbook", json=PROBLEM), 403)
    assert ledger.beliefs(all=True) == []


def test_ledgers_that_are_stalled_leave_turns_for_the_rest(monkeypatch):
    monkeypatch.setattr(turns, "WAIT_SECONDS", 0)

    async def crowd():
        queue = turns.Turns(5, spare=2)
        async with AsyncExitStack() as held:
            for name in ("first", "first", "first", "second"):
                await held.enter_async_context(queue.take(name))
            for name in ("first", "second"):
                with pytest.raises(HTTPException, match="429"):
                    await held.enter_async_context(queue.take(name))
            async with queue.take("third"):
                pass
        async with queue.take("first"):
            pass

    asyncio.run(crowd())
