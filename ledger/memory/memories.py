"""What an agent remembers: a step on the passages that hold its quotes or, with no quote, a note."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Annotated, Any

from pydantic import AfterValidator

from ledger.core import beliefs
from ledger.core.record import Input, Instant, Name, Record, Step, Text, Texts, _Strict
from ledger.core.results import Outcome
from ledger.core.submitter import Grade
from ledger.core.vocabulary import Status, Transform
from ledger.db.session import Session
from ledger.memory import quotes
from ledger.redaction import redacted
from ledger.rules import passes
from ledger.search import lines, passages, queries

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
    queries.index_some(session)
    found = {quote: quotes.holders(session, quote, memory.claim) for quote in memory.quotes}
    cited = sorted({node_id for ids in found.values() for node_id in ids})
    if not (missing := [quote for quote, ids in found.items() if not ids]):
        return store(session, memory, cited, writer, grade)
    near = [hit for quote in missing for hit in quotes.nearest(session, quote)]
    fields = {
        **writer,
        "missing_evidence": missing,
        "question_or_trigger": about(cited + [hit.node_id for hit in near]),
    }
    return replace(store(session, memory, [], fields, grade), reason=_not_found(session, missing[0], near))


def about(node_ids: Iterable[int]) -> str:
    """A refused memory cites nothing. These marks let the erasure of a passage find it in the log."""
    return "a memory" + "".join(f" [ledger:{node_id}]" for node_id in list(dict.fromkeys(node_ids))[:200])


def store(session: Session, memory: Remembered, cited: list[int], fields: Mapping[str, Any], grade: Grade) -> Outcome:
    """One that cites nothing is refused, and logged, like any step without parents."""
    step = Step(
        node_id=NODE,
        claim=memory.claim,
        parent_node_ids=tuple(cited),
        transform_type=Transform.DIRECT_ENTAILMENT,
        valid_until=memory.until,
        key=memory.key,
        quotes=memory.quotes,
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


def _not_found(session: Session, quote: str, near: list[passages.Hit]) -> str:
    """This is not logged, or the log would hold a passage's words without resting on it."""
    reason = f"no captured text holds the quote {lines.quoted(quote, 200)}."
    for hit in [hit for hit in near if hit.status is Status.SUPPORTED][:1]:
        for match in passages.read(session, [hit.node_id]).values():
            if line := lines.passage_line(match, [hit.terms], 700):
                return f"{reason} The nearest passage is {line}"
    return reason
