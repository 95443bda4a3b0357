"""Answers each packet in a ledger of its own, inside a transaction that is never committed.

So a packet meets the same write rules, engine and checkers as any other evidence, sees no other, and leaves nothing.
"""

import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace

from ledger.core import beliefs, changes
from ledger.core.formula import parse_query
from ledger.core.record import Packet, Record
from ledger.core.results import Source
from ledger.core.vocabulary import SourceKind
from ledger.db.session import Session
from ledger.errors import BadInput, NotAllowed
from ledger.rules.answers import answer
from ledger.rules.passes import apply_rules, derive
from ledger.rules.results import Answer

_MOST_CONNECTIONS = 4


def ask_packets(session: Session, packets: Sequence[Packet]) -> Iterator[Answer]:
    session.require_login("ask packets, each of which gets a ledger of its own")
    if not {"admin", "verifier"} <= session.roles:
        raise NotAllowed("a packet gets a ledger of its own, so this needs the roles ledger_admin and ledger_verifier")
    known = {source.name: source for source in beliefs.sources(session)}
    local = threading.local()

    def ask(packet: Packet) -> Answer:
        if not hasattr(local, "session"):
            local.session = stack.enter_context(closing(session.scratch("packet")))
        return _ask(local.session, packet, known)

    with ExitStack() as stack, ThreadPoolExecutor(min(_MOST_CONNECTIONS, (os.cpu_count() or 1) + 1)) as pool:
        yield from pool.map(ask, packets)


def _ask(scratch: Session, packet: Packet, known: Mapping[str, Source]) -> Answer:
    with scratch.transaction("admin", keep=False):
        for name in dict.fromkeys(node.source for node in packet.evidence_nodes):
            # A source is as trustworthy as in the current ledger. One that it does not know is taken at its word.
            source = known.get(name) or Source(name, SourceKind.SYSTEM, False, ())
            changes.add_source(scratch, name, source.kind, source.trusted)
        # Only fields that were set are sent, and a packet's source is usually a default.
        inputs = tuple(node.model_copy(update={"source": node.source}) for node in packet.evidence_nodes)
        outcome = derive(scratch, Record(producer="packet", evidence_nodes=inputs))
        if outcome.refused:
            raise BadInput(f"evidence_nodes: {outcome.failure}: {outcome.reason}")
        complete = apply_rules(scratch).complete
        return replace(answer(scratch, parse_query(packet.query)), node_ids=(), complete=complete)
