"""Samples, their packets and their labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import groupby

from psycopg.types.json import Jsonb

from ledger.audit.blind.samples import AuditLabel, Finding, PacketEvidence, PacketStep, ReviewPacket, Sample, SampleKind
from ledger.core.results import Change
from ledger.core.vocabulary import Failure, Grader, Role, SourceKind, Status
from ledger.db.session import Row, Session
from ledger.errors import BadInput
from ledger.logic.router.routes import TaskClass
from ledger.text import storable

_SAMPLES = """
    SELECT sample_id, kind, seed, size, population, position, drawn_at, login, human_labelled, model_labelled, scheduled
    FROM audit.samples WHERE ledger = %s"""
_INITIALS = {Role.EVIDENCE: "E", Role.RULE: "R", Role.ASSUMPTION: "A", None: "S"}


@dataclass(frozen=True, slots=True)
class Counted:
    """The label of an item that counts, from one type of grader. `task_class` is where a routed task was sent."""

    grader: Grader
    finding: Finding
    provenance: float | None
    failure: Failure | None
    task_class: TaskClass | None


def draw(session: Session, kind: SampleKind, size: int | None, seed: int | None, last_seen: int | None) -> Sample:
    ((sample_id,),) = session.call("auditor", "ledger_client.draw_sample", kind.value, size, seed, last_seen)
    return sample(session, sample_id)


def draw_due(session: Session) -> list[Sample]:
    return [_sample((*row, 0, 0, True)) for row in session.call("verifier", "ledger_client.draw_due_samples")]


def reproduces(session: Session, sample_id: int) -> bool:
    return bool(session.call("auditor", "ledger_client.sample_reproduces", sample_id)[0][0])


def samples(session: Session) -> list[Sample]:
    return [_sample(row) for row in session.query("auditor", _SAMPLES + " ORDER BY sample_id DESC", [session.name])]


def sample(session: Session, sample_id: int) -> Sample:
    rows = session.query("auditor", _SAMPLES + " AND sample_id = %s", [session.name, sample_id])
    if not rows:
        raise BadInput(f"sample {sample_id}: there is no such sample in this ledger")
    return _sample(rows[0])


def packets(session: Session, drawn: Sample, unlabelled_by: str | None, limit: int | None) -> list[ReviewPacket]:
    """`unlabelled_by` is a type of grader, or "me"."""
    grader = unlabelled_by and str(unlabelled_by)
    rows = session.call("auditor", "ledger_client.review_packets", drawn.sample_id, grader, limit)
    return [_packet(drawn.sample_id, drawn.kind, list(item)) for _, item in groupby(rows, key=lambda row: row[0])]


def challenges(session: Session) -> list[ReviewPacket]:
    """For a worker: the items of its recent daily samples that no model has labelled."""
    return [
        _packet(sample_id, SampleKind.DAILY, list(item))
        for (sample_id,) in session.call("verifier", "ledger_client.daily_challenges")
        for _, item in groupby(
            session.call("verifier", "ledger_client.review_packets", sample_id, "model", None), key=lambda row: row[0]
        )
    ]


def label(session: Session, labels: Sequence[AuditLabel]) -> list[Change]:
    given = [
        {
            "item_id": one.item_id,
            "finding": one.finding,
            "provenance": one.provenance,
            "failure": one.failure,
            "grader": one.grader_tier,
            "grader_name": one.grader_name and storable(one.grader_name),
        }
        for one in labels
    ]
    rows = session.call(
        "auditor" if "auditor" in session.roles else session.either("auditor"),
        "ledger_client.label_items",
        Jsonb(given),
    )
    return [Change(node_id, Status(status), Status(was), claim) for node_id, status, was, claim in rows]


def dismiss(session: Session, node_id: int) -> bool:
    role = "auditor" if "auditor" in session.roles else session.either("auditor")
    return bool(session.call(role, "ledger_client.dismiss_labels", node_id)[0][0])


def queued(session: Session, sample_id: int, grader: Grader, item_ids: Sequence[int]) -> list[int]:
    """The steps that are held for review by that type of grader's latest labels on these items."""
    rows = session.query(
        "auditor",
        "SELECT node_id FROM audit.labels WHERE ledger = %s AND sample_id = %s AND grader_tier = %s AND NOT corrected"
        " AND item_id = ANY (%s::bigint[]) AND dismissed_at IS NULL"
        " AND finding IN ('overstated', 'unsupported', 'contradicted')"
        " INTERSECT SELECT node_id FROM audit.review_queue WHERE ledger = %s AND why = 'audit_label' ORDER BY 1",
        [session.name, sample_id, grader.value, list(item_ids), session.name],
    )
    return [node_id for (node_id,) in rows]


def counted(session: Session, sample_id: int) -> list[Counted]:
    rows = session.query(
        "auditor",
        "SELECT grader_tier, finding, provenance, failure, task_class FROM audit.labels"
        " WHERE ledger = %s AND sample_id = %s AND counted",
        [session.name, sample_id],
    )
    return [
        Counted(Grader(grader), Finding(finding), score, failure and Failure(failure), sent and TaskClass(sent))
        for grader, finding, score, failure, sent in rows
    ]


def agreements(session: Session, sample_id: int, grader: Grader) -> list[bool]:
    """For each item that several of a type of grader have labelled, whether they all found the same."""
    query = """
        SELECT count(DISTINCT finding) = 1 FROM audit.labels
        WHERE ledger = %s AND sample_id = %s AND grader_tier = %s AND NOT corrected
        GROUP BY item_id HAVING count(*) > 1"""
    return [agreed for (agreed,) in session.query("auditor", query, [session.name, sample_id, grader.value])]


def _sample(row: Row) -> Sample:
    sample_id, kind, seed, size, population, position, at, login, human, model, scheduled = row
    return Sample(
        sample_id,
        SampleKind(kind),
        seed,
        size,
        population,
        position,
        at.astimezone(UTC),
        login,
        human,
        model,
        scheduled,
    )


def _packet(sample_id: int, drawn: SampleKind, rows: list[Row]) -> ReviewPacket:
    """`rows` have parents first, and end with the claim's own."""
    item_id, omitted, _, _, claim, claim_formula, *_ = rows[-1]
    if claim is None:
        return ReviewPacket(item_id, sample_id, drawn, None)
    counts = dict.fromkeys(_INITIALS, 0)
    names: dict[int, str] = {}
    evidence, steps = [], []
    assumptions: list[str] = []
    for _, _, node_id, parents, words, formula, assumed, role, excerpt, source, kind, source_ref, *times in rows:
        counts[role] += 1
        name = names[node_id] = f"{_INITIALS[role]}{counts[role]}"
        assumptions += assumed
        if role is not None:
            stamped, start, end = map(_utc, times)
            evidence.append(
                PacketEvidence(
                    name, Role(role), words, excerpt, source, SourceKind(kind), source_ref, stamped, start, end, formula
                )
            )
        elif drawn is SampleKind.DEEP:
            steps.append(PacketStep(name, words, tuple(names[parent] for parent in parents), tuple(assumed), formula))
    declared = tuple(dict.fromkeys(assumptions))
    return ReviewPacket(
        item_id, sample_id, drawn, claim, tuple(evidence), declared, tuple(steps), omitted, claim_formula
    )


def _utc(moment: datetime | None) -> datetime | None:
    return moment and moment.astimezone(UTC)
