"""The verifier's side of the store: steps to check, and verdicts on them."""

from collections.abc import Collection, Sequence
from dataclasses import asdict
from datetime import datetime
from typing import Any, cast

from psycopg.types.json import Jsonb

from ledger.core.formula import from_tree, to_tree
from ledger.core.formula.syntax import Atom, Formula, Not
from ledger.core.results import Outcome
from ledger.core.submissions import outcome_from
from ledger.core.verification import KnownVerifier, Lemma, Parent, Part, SolverCall, StepToCheck, Verdict, Warrant
from ledger.core.vocabulary import Grader, Label, Role, Transform
from ledger.db.connection import DatabaseRole, instant, to_json
from ledger.db.session import Session
from ledger.text import storable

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
    rows = session.call("verifier", "ledger_client.judge", as_json(verdicts), list(submitted))
    return [outcome_from(row) for (row,) in rows]


def cited_formulas(session: Session, node_ids: Collection[int]) -> dict[int, Formula | None]:
    """The formula of each of the nodes that exists, or None unless it is a formal input or a fact."""
    ((found,),) = session.call("verifier", "ledger_client.cited_formulas", f"{{{','.join(map(str, node_ids))}}}")
    return {node_id: tree and from_tree(tree) for node_id, tree in found}


def abstain(session: Session, verifier: str, version: str, node_ids: Sequence[int]) -> None:
    session.call("verifier", "ledger_client.abstain", verifier, version, list(node_ids))


def step_from(row: dict[str, Any]) -> StepToCheck:
    nodes = [
        Parent(
            node_id=node["node_id"],
            claim=node["claim"],
            formula=node["tree"] and from_tree(node["tree"]),
            label=Label(node["label"]),
            role=node["role"] and Role(node["role"]),
            source=node["source"],
            origin=node["origin"],
            timestamp=instant(node["timestamp"]),
            root_origins=None if node["root_origins"] is None else frozenset(node["root_origins"]),
            excerpt=node["excerpt"],
            parent_ids=tuple(node["parent_ids"]),
            is_passage=node["is_passage"],
        )
        for node in row["nodes"]
    ]
    cited, before = set(row["parent_ids"]), row.get("turn_before")
    return StepToCheck(
        row["node_id"],
        row["claim"],
        row["tree"] and from_tree(row["tree"]),
        tuple(node for node in nodes if node.node_id in cited),
        tuple(row["assumptions"]),
        row.get("proposed_by"),
        tuple(node for node in nodes if node.node_id not in cited),
        Transform(row["transform"]),
        before and Parent(before[0], before[2], source=before[1], is_passage=True),
    )


def warrant_from(fields: dict[str, Any]) -> Warrant:
    return Warrant(
        tuple(Part(tuple(part["premises"]), "undated" not in part) for part in fields.get("parts", ())),
        tuple(
            Lemma(cast("Atom | Not", from_tree(lemma["fact"])), tuple(lemma["premises"]))
            for lemma in fields.get("lemmas", ())
        ),
        tuple(fields.get("needless", ())),
        "own_words" in fields,
        Transform(fields["transform"]) if "transform" in fields else None,
        "turn_before" in fields,
    )


def as_json(verdicts: Sequence[Verdict]) -> str:
    return to_json([_fields(verdict) for verdict in verdicts])


def _warrant_fields(warrant: Warrant) -> dict[str, object]:
    fields = {
        "parts": [{"premises": part.premises} | ({} if part.dated else {"undated": True}) for part in warrant.parts],
        "lemmas": [{"fact": to_tree(lemma.fact), "premises": lemma.premises} for lemma in warrant.lemmas],
        "needless": warrant.needless,
        "own_words": warrant.own_words,
        "transform": warrant.transform,
        "turn_before": warrant.turn_before,
    }
    return {name: value for name, value in fields.items() if value}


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
        "warrant": _warrant_fields(verdict.warrant),
    }


def log_calls(session: Session, calls: Sequence[SolverCall]) -> None:
    """Does nothing unless the login is a writer or a verifier, on a database that takes writes."""
    role: DatabaseRole = "writer" if "writer" in session.roles else "verifier"
    if calls and role in session.roles:
        rows = [{k: storable(v) if isinstance(v, str) else v for k, v in asdict(call).items()} for call in calls]
        session.call(role, "ledger_client.log_calls", Jsonb(rows))
