"""What an agent remembers: a step on the passages that hold its quotes or, with no quote, a note."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any

from pydantic import AfterValidator

from ledger.core import beliefs
from ledger.core.record import Input, Instant, Name, Record, Step, Text, Texts, _Strict
from ledger.core.results import Outcome
from ledger.core.submitter import Grade
from ledger.core.vocabulary import Transform
from ledger.db.session import Session
from ledger.memory import quotes
from ledger.redaction import redacted
from ledger.rules import passes
from ledger.search import lines, queries

MOST_QUOTES = 20
NODE = "memory"


def _few(given: tuple[str, ...]) -> tuple[str, ...]:
    if len(given) > MOST_QUOTES:
        raise ValueError(f"{len(given):,} is past the limit of {MOST_QUOTES}")
    return given


class Remembered(_Strict):
    """A claim, and the words that it rests on. A later one with the same `key` replaces it."""

    claim: Text
    quotes: Annotated[Texts, AfterValidator(_few)] = ()
    key: Annotated[Name, AfterValidator(lambda key: " ".join(key.casefold().split()))] | None = None
    until: Instant | None = None

    def without_secrets(self) -> "Remembered":
        words = {"claim": redacted(self.claim), "key": self.key and redacted(self.key)}
        return self.model_copy(update=words | {"quotes": tuple(map(redacted, self.quotes))})


def remember(session: Session, memory: Remembered, writer: Mapping[str, Any], grade: Grade) -> Outcome:
    """`writer` has the record's `producer`, and whatever else is known of it."""
    queries.index_words(session)
    found = {quote: quotes.holders(session, quote) for quote in memory.quotes}
    missing = [quote for quote, ids in found.items() if not ids]
    cited = [] if missing else sorted({node_id for ids in found.values() for node_id in ids})
    outcome = store(session, memory, cited, {**writer, "missing_evidence": missing}, grade)
    return replace(outcome, reason=_not_found(session, missing[0])) if missing else outcome


def store(session: Session, memory: Remembered, cited: list[int], fields: Mapping[str, Any], grade: Grade) -> Outcome:
    """One that cites nothing is refused, and logged, like any step without parents."""
    step = Step(
        node_id=NODE,
        claim=memory.claim,
        parent_node_ids=tuple(cited),
        transform_type=Transform.DIRECT_ENTAILMENT,
        valid_until=memory.until,
        key=memory.key,
    )
    return passes.derive(session, Record(**fields, derived_nodes=(step,)), grade)


def note(session: Session, memory: Remembered, producer: str, source: str, grade: Grade) -> Outcome:
    """The outcome has the note's own status, where that of a record with no steps would not."""
    said = Input(evidence_id=NODE, source=source, claim=memory.claim, valid_until=memory.until)
    outcome = passes.derive(session, Record(producer=producer, evidence_nodes=(said,)), grade)
    if outcome.refused:
        return outcome
    node = beliefs.proof(session, outcome.nodes[NODE]).nodes[0]
    reason = f"it has no quote, so it is only a note{', and has no key' if memory.key else ''}"
    return replace(outcome, status=node.status, belief_id=node.belief_id, confidence=node.confidence, reason=reason)


def _not_found(session: Session, quote: str) -> str:
    """This is not logged, or the log would hold a passage's words without resting on it."""
    reason = f"no captured text holds the quote {lines.quoted(quote, 200)}."
    line = (near := quotes.nearest(session, quote)) and lines.passage_line(*near, 700)
    return f"{reason} The nearest passage is {line}" if line else reason
