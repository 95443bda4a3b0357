"""The same tools under `ledger serve`, where a token says who the agent is."""

import asyncio
from uuid import uuid4

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from records import derive, fact, node, rule, step

ACCEPT = {"Accept": "application/json, text/event-stream"}
PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}


def session(service, token, *calls, mode="auto"):
    """Makes the calls in one client's session. Each reply is its text, after `refused: ` if it is an error."""

    async def run():
        async with (
            httpx2.AsyncClient(headers={"Authorization": f"Bearer {token.token}"}, trust_env=False, timeout=60) as http,
            Client(streamable_http_client(f"{service.url}/mcp", http_client=http), mode=mode) as client,
        ):
            return [await client.call_tool(tool, arguments) for tool, arguments in calls]

    return [("refused: " if reply.is_error else "") + reply.content[0].text for reply in asyncio.run(run())]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_writer_derives_and_notes_and_sees_the_belief_fall(service, ledger, mode):
    derive(ledger, fact("E", "timeout(db1)", "probe"), rule("R", "timeout(?host) -> down(?host)"))
    token = service.token(ledger.name, "writer", ["summarizer", "log"])
    recalled, derived, noted, granted, forbidden = session(
        service,
        token,
        ("recall", {"query": "db1"}),
        ("derive", {"record": {"derived_nodes": [step("D", "down(db1)", 1, 2)]}}),
        ("note", {"claim": "The database is out [ledger:3]"}),
        ("derive", {"record": {"evidence_nodes": [fact("E", "slow(db2)", "log")]}}),
        ("derive", {"record": {"evidence_nodes": [fact("E", "slow(db2)", "probe")]}}),
        mode=mode,
    )
    assert recalled.startswith("[ledger:1] supported")
    assert derived.startswith("The conclusion is supported")
    assert noted.startswith("[ledger:4] is your note")
    assert (node(ledger, 4)["source"], node(ledger, 5)["source"]) == (token.name, "log")
    assert granted.startswith("The record has no steps")
    assert forbidden.startswith("refused: Rejected")

    ledger.retract(1, reason="wrong")
    (why,) = session(service, token, ("why", {"node_id": 3}), mode=mode)
    assert why.startswith('[ledger:3] "down(db1)": undermined')


def test_a_reader_reads_and_is_told_why_it_cannot_write(service, ledger):
    derive(ledger, fact("E", "timeout(db1)"))
    token = service.token(ledger.name, "reader")
    asked, *writes = session(
        service,
        token,
        ("ask", {"query": "timeout(db1)"}),
        ("note", {"claim": "a thought"}),
        ("derive", {"record": {"derived_nodes": [step("D", "timeout(db1) or p", 1)]}}),
        ("record_use", {"node_id": 1, "kind": "answer"}),
        ("retract", {"node_id": 1, "reason": "no"}),
    )
    assert asked.startswith("true (supported) [ledger:1]")
    assert all(said.startswith("refused: ") and "tell your user" in said for said in writes), writes
    assert [(belief.claim, belief.status) for belief in ledger.beliefs(all=True)] == [("timeout(db1)", "supported")]


def test_each_request_is_its_own_tokens_whatever_session_it_names(service, ledger):
    derive(ledger, fact("E", "timeout(db1)"))
    ours, theirs = service.token(ledger.name, "writer"), service.token(f"other-{uuid4().hex}", "writer")
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    recall = PING | {"method": "tools/call", "params": {"name": "recall", "arguments": {"query": "db1"}}}
    named = ACCEPT | {"Mcp-Session-Id": "shared"}
    with service.client(ours) as first, service.client(theirs) as second:
        opened = first.post("/mcp", json=PING | {"method": "initialize", "params": hello}, headers=ACCEPT)
        assert (opened.status_code, opened.headers.get("mcp-session-id")) == (200, None)
        assert "[ledger:1]" in first.post("/mcp", json=recall, headers=named).text
        assert "No supported belief matches" in second.post("/mcp", json=recall, headers=named).text
        service.revoke(ledger.name, ours)
        assert first.post("/mcp", json=recall, headers=named).status_code == 401


def test_a_request_needs_a_token_a_bounded_body_and_no_foreign_page(http):
    anonymous, reader = http().post("/mcp", json=PING, headers=ACCEPT), http("reader")
    assert (anonymous.status_code, anonymous.headers["www-authenticate"]) == (401, "Bearer")
    assert reader.post("/mcp", json=PING, headers=ACCEPT).status_code == 200
    assert reader.post("/mcp", json=PING | {"pad": "x" * 2**22}, headers=ACCEPT).status_code == 413
    assert reader.post("/mcp", json=PING, headers=ACCEPT | {"Origin": "https://example.com"}).status_code == 403
    assert reader.get("/mcp", headers=ACCEPT).status_code == 405
