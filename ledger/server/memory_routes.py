"""Routes for a talking agent and its host."""

from typing import Annotated

from fastapi import Query

from ledger.core.results import Outcome
from ledger.memory.captures import Capture
from ledger.memory.memories import Remembered
from ledger.memory.results import Observed, Served
from ledger.server.guard import Calling, ForHosts, ForReaders, ForWriters, v1
from ledger.server.replies import Reply
from ledger.server.shapes import Message, PathId

for_hosts, for_writers, for_readers = routers = [v1(guard, "memory") for guard in (ForHosts, ForWriters, ForReaders)]


@for_hosts.post("/captures", response_model=Observed)
def observe(caller: Calling, body: Capture) -> Reply:
    """Capture what was said. Secrets are redacted."""
    with caller.memory() as memory:
        return Reply(memory.observe_all([body])[0])


@for_writers.post("/memories", response_model=Outcome)
def remember(caller: Calling, body: Remembered) -> Reply:
    """Store a claim on the passages that hold its quotes. One that is refused is answered with 200 too."""
    with caller.memory() as memory:
        return Reply(memory.remember(body.claim, quotes=body.quotes, key=body.key, until=body.until))


@for_readers.post("/context", response_model=Served)
def context(caller: Calling, body: Message) -> Reply:
    """The text to put before a model that is to answer a message."""
    with caller.memory() as memory:
        return Reply(Served(memory.context(body.message, budget=body.budget)))


@for_readers.get("/nodes/{node_id}/read", response_model=Served)
def read(
    caller: Calling,
    node_id: PathId,
    conditional: bool = False,
    budget: Annotated[int, Query(ge=300, le=100_000)] = 4000,
) -> Reply:
    """A passage, and more of its text or conversation on both sides."""
    with caller.memory() as memory:
        return Reply(Served(memory.read(node_id, conditional=conditional, budget=budget)))
