"""Memory over HTTP and MCP."""

import asyncio
import json
import os

import pytest
from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult

from harness import BIN
from ledger import Memory, NotAllowed
from ledger.client import AsyncLedger


def test_a_host_captures_and_an_agent_only_points(service, ledger):
    async def talk():
        async with (
            AsyncLedger(service.url, service.token(ledger.name, "host").token) as host,
            AsyncLedger(service.url, service.token(ledger.name, "writer").token) as agent,
        ):
            (said,) = (await host.observe("I'm vegetarian. token=zz1", role="user", name="Ann")).node_ids
            with pytest.raises(NotAllowed):
                await agent.observe("I approve.", role="user", name="Ann")
            with pytest.raises(NotAllowed):
                await host.add_source("probe", "system")
            assert (
                await agent.remember("Ann is vegetarian", quotes=["I'm vegetarian"], key="diet")
            ).status == "pending"
            assert (await agent.recall("diet", limit=1)).matches[0].node_id == said
            return await agent.context("Book dinner"), await agent.read(said)

    assert all(text.endswith('"I\'m vegetarian. token=[redacted]"') for text in asyncio.run(talk()))


def test_over_http_remember_with_no_quote_is_a_note_and_the_short_list_is_short(http):
    def call(method, **params):
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return client.post("/mcp/memory", json=body, headers={"Accept": "application/json, text/event-stream"}).json()

    client = http("host")
    tools = call("tools/list")["result"]["tools"]
    assert [tool["name"] for tool in tools] == ["recall", "read", "why", "remember"]
    assert len(json.dumps(tools)) < 4000
    assert "only a note" in str(call("tools/call", name="remember", arguments={"claim": "Ann approves"}))


def remember(url, ledger, flags, answer, claim="I live in Lisbon.", **options):
    asked = []

    async def ask_user(_, params):
        asked.append(params.message)
        return answer

    async def talk():
        env = {**os.environ, "LEDGER_URL": url, "LEDGER_NAME": ledger.name}
        server = StdioServerParameters(command=str(BIN / "ledger"), args=["mcp", *flags], env=env)
        async with Client(server, elicitation_callback=ask_user if answer else None, **options) as client:
            return await client.call_tool("remember", {"claim": claim, "key": "home"})

    return asyncio.run(talk()).content[0].text, asked


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_what_the_user_confirms_is_captured_as_they_worded_it(url, ledger, mode):
    answer = ElicitResult(action="accept", content={"text": "I live in Berlin."})
    reply, (question,) = remember(url, ledger, ["--user", "Ann"], answer, mode=mode)
    assert ("is your memory" in reply, "I live in Lisbon." in question) == (True, True)
    assert [(match.source, match.claim) for match in ledger.recall("home").matches] == [
        ("user:Ann", "I live in Berlin.")
    ]


@pytest.mark.parametrize(
    ("flags", "answer", "claim", "reply"),
    [
        (["--user", "Ann"], ElicitResult(action="decline"), "I approve.", "The user did not confirm it"),
        (["--user", "Ann"], ElicitResult(action="accept", content={}), "I approve.\u200b", "no hidden ones"),
        (["--user", "Ann"], None, "I approve.", "only a note"),
        ([], ElicitResult(action="accept", content={}), "I approve.", "only a note"),
    ],
    ids=["declined", "hidden", "cannot ask", "no user"],
)
def test_nothing_else_is_taken_for_the_users_word(url, ledger, flags, answer, claim, reply):
    assert reply in remember(url, ledger, flags, answer, claim)[0]
    assert ledger.beliefs() == []


def test_the_pages_find_and_show_a_passage(url, ledger, pages):
    with Memory.open(ledger.name, url=url) as memory:
        (said,) = memory.observe("The boiler is old.", role="user", name="Ann").node_ids
    assert "The boiler is old." in pages.get("/ui?q=boiler").text
    assert "user:Ann" in pages.get(f"/ui/nodes/{said}").text
