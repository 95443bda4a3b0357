"""The change feed, in pages and as server-sent events."""

import json
from contextlib import ExitStack

from ledger.plain import plain
from records import derive, fact

EVENTS = {"Accept": "text/event-stream"}


def fell(ledger, name):
    node_id = derive(ledger, fact(name, f"up({name})")).nodes[name]
    ledger.record_use(node_id, "alert")
    ledger.retract(node_id, reason="a test")
    return plain(ledger.feed()[-1])


def events(reply):
    fields = {}
    for line in reply.iter_lines():
        name, _, value = line.partition(": ")
        fields[name] = value
        if not line and "data" in fields:
            event = json.loads(fields.pop("data"))
            assert (fields["event"], fields["id"]) == ("change", str(event["event_id"]))
            yield event


def test_the_feed_is_paged_streamed_and_resumed(http, ledger):
    reader, first, second = http("reader"), fell(ledger, "a"), fell(ledger, "b")
    page = reader.get("/v1/feed?limit=1").json()
    assert page["items"] == [first]
    assert reader.get(f"/v1/feed?cursor={page['next_cursor']}").json() == {"items": [second], "next_cursor": None}
    with reader.stream("GET", "/v1/feed?after=0", headers=EVENTS | {"Last-Event-ID": str(first["event_id"])}) as reply:
        stream = events(reply)
        assert next(stream) == second
        third = fell(ledger, "c")
        assert next(stream) == third
    assert reader.get("/v1/feed", headers=EVENTS | {"Last-Event-ID": "x"}).status_code == 422


def test_more_streams_than_connections_are_served_until_their_token_is_revoked(service, ledger):
    token = service.token(ledger.name, "reader")
    with service.client(token) as reader, ExitStack() as stack:
        streams = [events(stack.enter_context(reader.stream("GET", "/v1/feed", headers=EVENTS))) for _ in range(12)]
        event = fell(ledger, "a")
        assert [next(stream) for stream in streams] == [event] * 12
        service.revoke(ledger.name, token)
        assert [list(stream) for stream in streams] == [[]] * 12
        assert "ledger_feed_streams 0.0" in reader.get("/metrics").text
