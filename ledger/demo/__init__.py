"""A made-up incident, reconstructed through the public interface. Every result is computed as it is shown."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from ledger.api import Ledger
from ledger.core.record import Input, Record, Step
from ledger.core.results import Belief, Change, Outcome, Proof
from ledger.core.vocabulary import SourceKind, Transform
from ledger.ingest.results import Ingested
from ledger.rules.results import Answer, Pass

_HERE = Path(__file__).parent
_FILES = ("scheduler.log", "gateway.jsonl", "deliveries.csv")
_SOURCES = {
    "config": SourceKind.DOCUMENT,
    "dashboard": SourceKind.SYSTEM,
    "on-call": SourceKind.PERSON,
    "agent": SourceKind.MODEL,
    "ticket-system": SourceKind.SYSTEM,
}
_ABANDONED = "abandoned('export-4117')"

Result = Ingested | Pass | Proof | Answer | Outcome | list[Belief] | list[Change] | str


@dataclass(frozen=True, slots=True)
class Scene:
    title: str
    story: str
    results: tuple[Result, ...]


def unused_ledger(name: str) -> Ledger:
    """`name`, or `name-2` if that holds anything, and so on: the demo never writes into what is already there."""
    for number in count(1):
        ledger = Ledger.open(name=name if number == 1 else f"{name}-{number}")
        if not ledger.sources():
            break
        ledger.close()
    return ledger


def scenes(ledger: Ledger) -> Iterator[Scene]:
    for name, kind in _SOURCES.items():
        ledger.add_source(name, kind)
    read = [ledger.ingest(_HERE / file, pack=(_HERE / file).with_suffix(".toml"))[0] for file in _FILES]
    ledger.derive(json.loads((_HERE / "context.json").read_bytes()))
    yield Scene(
        "The evidence",
        "The nightly export, run 4117, went wrong. Besides three logs there is a retry limit that changed the day "
        "before, a stale dashboard, and the on-call engineer's hunch about an alarming error in another process.",
        (*read, ledger.reason()),
    )

    (abandoned,) = ledger.beliefs(_ABANDONED)
    yield Scene(
        "A supported conclusion, with its proof",
        "Each step was checked by code that did not propose it. The proof uses the limit of that night, and "
        "neither the hunch nor the alarming error.",
        (ledger.why(abandoned.node_id),),
    )
    yield Scene(
        "Cannot tell",
        "Did run 4117 fail to deliver? No delivery is recorded, but the recorder was down for part of that hour.",
        (ledger.ask("undelivered('export-4117')"),),
    )
    yield Scene(
        "A circular derivation is refused",
        "An agent argues back from the conclusion to one of the steps that it rests on.",
        (ledger.derive(_circular(abandoned)),),
    )
    yield Scene(
        "A laundered summary is caught",
        "The agent's summary is pasted into a ticket, and comes back from the ticket system as if observed. It is "
        "stored as speculative and confirms nothing. Counting the two as witnesses is refused.",
        _laundered(ledger, abandoned),
    )

    (last_attempt,) = ledger.beliefs("refused('export-4117', 3, _)")
    yield Scene(
        "Beliefs fall with their evidence",
        "Were the record of the third attempt withdrawn, this is what would follow.",
        (ledger.retract(last_attempt.node_id, reason="a dry run", dry_run=True),),
    )


def _circular(abandoned: Belief) -> Record:
    conclusion = "out_of_attempts('export-4117', 2026-03-11T02:08:55Z)"
    rule = Input(evidence_id="R1", source="agent", formula=f"{_ABANDONED} -> {conclusion}")
    step = Step(
        node_id="D1",
        formula=conclusion,
        parent_node_ids=(abandoned.node_id, "R1"),
        transform_type=Transform.RULE_APPLICATION,
    )
    return Record(producer="agent", evidence_nodes=(rule,), derived_nodes=(step,))


def _laundered(ledger: Ledger, abandoned: Belief) -> tuple[Result, ...]:
    summary = Input(evidence_id="S1", source="agent", claim=f"Run 4117 gave up [ledger:{abandoned.node_id}].")
    summary_id = ledger.derive(Record(producer="agent", evidence_nodes=(summary,))).nodes["S1"]
    ticket = Input(
        evidence_id="T1",
        source="ticket-system",
        source_ref="OPS-212",
        formula=_ABANDONED,
        excerpt=f"Confirmed: export 4117 was abandoned [ledger:{summary_id}]",
    )
    echo_id = ledger.derive(Record(producer="agent", evidence_nodes=(ticket,))).nodes["T1"]
    agreement = Step(
        node_id="D1",
        claim="Two separate reports agree that run 4117 was abandoned.",
        parent_node_ids=(abandoned.node_id, echo_id),
        transform_type=Transform.AGGREGATION,
    )
    return (
        ledger.why(echo_id),
        ledger.beliefs(_ABANDONED),
        ledger.derive(Record(producer="agent", derived_nodes=(agreement,))),
    )
