"""Submitting records."""

from collections.abc import Mapping, Sequence
from operator import itemgetter
from types import MappingProxyType
from typing import Any, NamedTuple

from ledger import limits
from ledger.core.checkers import NAME, VERSION
from ledger.core.formula import to_tree
from ledger.core.formula.syntax import Formula
from ledger.core.formula.values import write_time
from ledger.core.record import Input, Record, Step, parse_once
from ledger.core.results import Outcome
from ledger.core.vocabulary import Failure, Status, Transform
from ledger.db.connection import to_json
from ledger.db.session import Call, Row, Session
from ledger.errors import BadInput

_TIMES = frozenset({"timestamp", "valid_from", "valid_until"})


class Stored(NamedTuple):
    """A record's outcome, unless it was left out of the log, and how many nodes it added.

    It is `checked` if its routine steps took their verdicts. `negations` says whether anything is denied in the ledger.
    """

    outcome: Outcome | None
    added: int
    checked: bool
    negations: bool


class Submission(NamedTuple):
    """`text` is its JSON. The rest is what a verifier needs, from the same trees: the `formulas` of its nodes by name,
    with None for prose, and the parents that each of its `steps` cites."""

    text: str
    formulas: Mapping[str, Formula | None]
    steps: Mapping[str, Sequence[str | int]]


def submission(record: Record) -> Submission:
    fields = _given(record)
    formulas: dict[str, Formula | None] = {}
    for part, key in (("evidence_nodes", "evidence_id"), ("derived_nodes", "node_id")):
        if part in fields:
            nodes = [(node, _formula(node)) for node in fields[part]]
            fields[part] = [_fields(node, formula) for node, formula in nodes]
            formulas |= {getattr(node, key): formula for node, formula in nodes}
    if record.usage:
        fields["usage"] = record.usage.model_dump(exclude_none=True)
    text = to_json(fields)
    if (size := len(text.encode())) > limits.RECORD_BYTES:
        raise BadInput(f"record: {size:,} bytes is past the limit of {limits.RECORD_BYTES:,} (32 MiB)")
    return Submission(text, formulas, {step.node_id: step.parent_node_ids for step in record.derived_nodes})


def steps(producer: str, version: str, proposed: Sequence[tuple[Formula, Sequence[int], Transform]]) -> Submission:
    """A record of steps from stored nodes, for a producer that has formulas and no text."""
    nodes = [
        {"node_id": str(place), "formula": to_tree(formula), "parent_node_ids": parent_ids, "transform_type": transform}
        for place, (formula, parent_ids, transform) in enumerate(proposed, 1)
    ]
    text = to_json({"producer": producer, "producer_version": version, "derived_nodes": nodes})
    named = {str(place): step for place, step in enumerate(proposed, 1)}
    return Submission(
        text, {name: step[0] for name, step in named.items()}, {name: step[1] for name, step in named.items()}
    )


def submitting(records: Sequence[Submission], whole: bool, passes: Sequence[Mapping[str, Transform]] = ()) -> Call:
    """One write for them all. `passes` names each record's routine steps. Each row is read by `stored_from`."""
    sent = f"[{','.join(each.text for each in records)}]"
    if any(passes):
        return Call("verifier", "ledger_client.submit_checked", (sent, whole, NAME, VERSION, to_json(passes)))
    return Call("writer", "ledger_client.submit_all", (sent, whole))


def stored_from(row: Row) -> Stored:
    (fields,) = row
    outcome = None if fields["derivation_id"] is None else outcome_from(fields)
    return Stored(outcome, fields["added"], fields["checked"], fields["negations"])


def validate(session: Session, record: Record) -> None:
    session.call("writer", "ledger_client.validate", submission(record).text)


def changing_predicates(session: Session) -> frozenset[str]:
    return frozenset(name for (name,) in session.call("reader", "ledger_client.changing_predicates"))


def outcome_from(row: dict[str, Any]) -> Outcome:
    return Outcome(
        derivation_id=row["derivation_id"],
        status=Status(row["status"]),
        belief_id=row["belief_id"],
        confidence=None if row["confidence"] is None else float(row["confidence"]),
        nodes=MappingProxyType(dict(sorted(row["nodes"].items(), key=itemgetter(1)))),
        failure=row["failure"] and Failure(row["failure"]),
        failed_node=row["failed_node"],
        reason=row["reason"],
    )


def fields_of(node: Input) -> dict[str, Any]:
    return _fields(node, _formula(node))


def _fields(node: Input | Step, formula: Formula | None) -> dict[str, Any]:
    fields = _given(node)
    if formula:
        fields["formula"] = to_tree(formula)
    for name in _TIMES.intersection(fields):
        fields[name] = fields[name] and write_time(fields[name])
    return fields


def _given(part: Record | Input | Step) -> dict[str, Any]:
    values = vars(part)
    return {name: values[name] for name in part.model_fields_set}


def _formula(node: Input | Step) -> Formula | None:
    return None if node.formula is None else parse_once(node.formula)
