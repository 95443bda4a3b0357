"""The verifier's side of the store: steps to check, and verdicts on them."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from ledger.formula import from_tree, to_tree
from ledger.records.results import Outcome
from ledger.records.verification import Parent, StepToCheck, Verdict
from ledger.records.vocabulary import Label, Role
from ledger.store.connection import instant, to_json
from ledger.store.session import Session
from ledger.store.writes import outcome_from

_PAGE = 1000
ANY_VERSION = "*"

Chain = Sequence[tuple[str, str | None]]
"""The names and versions of verifiers, in their order. A version that has not been read yet is None."""


def pending_steps(
    session: Session, chain: Chain, *, among: Sequence[int] | None = None, after: int = 0
) -> tuple[list[StepToCheck], datetime | None]:
    """Steps that await the last of a chain, `among` some nodes or else the next page; and the database's time."""
    rows = session.query(
        "verifier",
        "SELECT step, statement_timestamp() FROM ledger_client.pending_steps(%s, %s, %s, %s, %s, %s) step",
        [session.name, *columns(chain), None if among is None else list(among), after, _PAGE],
    )
    return [step_from(step) for step, _ in rows], rows[0][1] if rows else None


def columns(chain: Chain) -> tuple[list[str], list[str | None]]:
    return [name for name, _ in chain], [version for _, version in chain]


def judge(session: Session, verdicts: Sequence[Verdict], submitted: Sequence[int] = ()) -> list[Outcome]:
    """Record verdicts, and return what has become of the derivations that this login has just `submitted`."""
    rows = session.call("verifier", "ledger_client.judge", to_json([_fields(v) for v in verdicts]), list(submitted))
    return [outcome_from(row) for (row,) in rows]


def abstain(session: Session, verifier: str, version: str, node_ids: Sequence[int]) -> None:
    session.call("verifier", "ledger_client.abstain", verifier, version, list(node_ids))


def step_from(row: dict[str, Any]) -> StepToCheck:
    parents = tuple(
        Parent(
            node_id=parent["node_id"],
            claim=parent["claim"],
            formula=parent["tree"] and from_tree(parent["tree"]),
            label=Label(parent["label"]),
            role=parent["role"] and Role(parent["role"]),
            source=parent["source"],
            origin=parent["origin"],
            timestamp=instant(parent["timestamp"]),
            root_origins=frozenset(parent["root_origins"]),
        )
        for parent in row["parents"]
    )
    formula = row["tree"] and from_tree(row["tree"])
    return StepToCheck(row["node_id"], row["claim"], formula, parents, tuple(row["assumptions"]))


def _fields(verdict: Verdict) -> dict[str, object]:
    watches = [
        {
            "pattern": to_tree(watch.pattern),
            "source": watch.source,
            "from": watch.start.isoformat(),
            "to": watch.end.isoformat(),
            "counted": watch.counted,
        }
        for watch in verdict.watches
    ]
    return {
        "node_id": verdict.node_id,
        "verifier_type": verdict.verifier,
        "verifier_version": verdict.version,
        "grader_tier": verdict.grader,
        "result": "pass" if verdict.passed else "fail",
        "score": verdict.score,
        "failure": verdict.failure,
        "reason": verdict.reason,
        "watches": watches,
    }
