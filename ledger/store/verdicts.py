"""The verifier's side of the store: steps to check, and verdicts on them."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

from ledger.formula import from_tree, to_tree
from ledger.formula.syntax import Formula
from ledger.records.results import Outcome
from ledger.records.verification import KnownVerifier, Parent, StepToCheck, Verdict
from ledger.records.vocabulary import Grader, Label, Role
from ledger.store.connection import instant, to_json
from ledger.store.session import Call, Session
from ledger.store.writes import outcome_from

_PAGE = 1000
_PROSE_PAGE = 64
ANY_VERSION = "*"
EXACT_TIER = "exact tier"
"""Abstains, in any version, from a formal step that does not follow from its formulas and is to be judged as prose."""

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


def steps_to_grade(
    session: Session, graders: str, *, among: Sequence[int] | None = None, after: int = 0
) -> list[StepToCheck]:
    """Standing steps with no verdict that are judged as prose: all of those `among` some nodes, or else the next page.

    Those are left out from which this chain of `graders` has abstained.
    """
    ids = None if among is None else list(among)
    rows = session.call("verifier", "ledger_client.steps_to_grade", graders, ids, after, _PROSE_PAGE)
    return [step_from(step) for (step,) in rows]


def abstain_from_grading(session: Session, graders: str, node_ids: Sequence[int]) -> None:
    abstain(session, graders, ANY_VERSION, node_ids)


def revoked(session: Session) -> frozenset[tuple[str, str]]:
    """The names and versions whose verdicts are void, and so are not worth asking for."""
    return frozenset((name, version) for name, version in session.call("verifier", "ledger_client.revoked_verifiers"))


def known_verifiers(session: Session) -> list[KnownVerifier]:
    role = session.either("auditor")
    rows = session.call(role, "ledger_client.known_verifiers")
    return [KnownVerifier(name, version, tier and Grader(tier), *rest) for name, version, tier, *rest in rows]


def columns(chain: Chain) -> tuple[list[str], list[str | None]]:
    return [name for name, _ in chain], [version for _, version in chain]


def judge(session: Session, verdicts: Sequence[Verdict], submitted: Sequence[int] = ()) -> list[Outcome]:
    """Record verdicts, and return what has become of the derivations that this login has just `submitted`."""
    rows = session.call("verifier", "ledger_client.judge", to_json([_fields(v) for v in verdicts]), list(submitted))
    return [outcome_from(row) for (row,) in rows]


def cited_formulas(session: Session, node_ids: Collection[int]) -> dict[int, Formula | None]:
    """The formula of each of the nodes that exists, or None if it is prose."""
    ((found,),) = session.call("verifier", "ledger_client.cited_formulas", f"{{{','.join(map(str, node_ids))}}}")
    return {node_id: tree and from_tree(tree) for node_id, tree in found}


def vouching(verifier: str, version: str, passed: Sequence[Sequence[str]]) -> Call:
    """Names the steps that have `passed`, of each record that the same transaction goes on to submit."""
    return Call("verifier", "ledger_client.vouch", (verifier, version, to_json(passed)))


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
            excerpt=parent.get("excerpt"),
        )
        for parent in row["parents"]
    )
    formula = row["tree"] and from_tree(row["tree"])
    return StepToCheck(
        row["node_id"], row["claim"], formula, parents, tuple(row["assumptions"]), row.get("proposed_by")
    )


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
