"""What histories must reach. Agreement proves nothing about a case that never arises."""

from model.author import COUNT
from model.definitions import BELIEF_ORDER

# These arise so often that no short run misses one by chance.
COMMON = {*BELIEF_ORDER, "R-3", "R-7", "R-14", "R-15", "R-16", "R-17", "bad input", "feed", "several confirmations"}

ALL = COMMON | {
    *(f"R-3 {rule}" for rule in ("no parents", "unknown parent", "failed parent", "failed its check")),
    *(f"R-7 {rule}" for rule in ("no overlap", "document of another period")),
    "R-10 failed its check",
    *(f"R-14 {rule}" for rule in ("unknown source", "label of an input", "label of a step")),
    *(f"R-16 {rule}" for rule in ("loop", "repeats an ancestor")),
    *(f"R-17 {rule}" for rule in ("fallen parent", "expired parent", "erased origin", "erased parent", "erased step")),
    *(f"superseded by {cause}" for cause in ("a later value", "a late record", "a pack")),
    *(f"contradicted by {cause}" for cause in ("its negation", "another value", "declaration")),
    "undermined by a conflict",
    *(f"passed by {grader}" for grader in ("exact", "human", "model")),
    *(f"stands on {ground}" for ground in ("an absence", "a count", "a document of its time")),
    # Each of these changed some status.
    *("retract", "retract dry_run", "retract_source", "retract_source dry_run", "restore", "erase"),
    *("contradict", "contradict withdraw", "trust_source", "trust_source withdraw", "revoke_verifier"),
}


def cases_in(now):
    for node_id, status in now.statuses.items():
        yield status
        if status == "superseded":
            yield f"superseded {now.why_superseded(node_id)}"
        elif status == "contradicted":
            yield f"contradicted {now.contradicted[node_id]}"
        elif status == "undermined" and now.standings[node_id] != status:
            yield "undermined by a conflict"
        elif status in ("supported", "conditional") and (verdict := now.verdict(node_id)):
            yield f"passed by {verdict.grader}"
            if verdict.windows:
                yield "stands on an absence"
            if verdict.grader == "exact" and any(
                now.nodes[parent].claim == COUNT for parent in now.nodes[node_id].parents
            ):
                yield "stands on a count"
            if any(now.statuses[parent] == "expired" for parent in now.nodes[node_id].parents):
                yield "stands on a document of its time"
    if any(now.confirmations(belief_id) > 1 for belief_id in now.beliefs):
        yield "several confirmations"
