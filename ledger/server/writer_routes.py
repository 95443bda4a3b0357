"""Routes for a writer's token."""

from ledger.audit.results import Use
from ledger.core.record import Record
from ledger.core.results import Change, Outcome
from ledger.rules.results import Pass
from ledger.server.guard import Calling, ForWriters, v1
from ledger.server.replies import Page, Reply
from ledger.server.shapes import NewUse, PathId, ProseQuestion, Queued, Retraction

router = v1(ForWriters, "writing")


@router.post("/derivations", response_model=Outcome)
def derive(caller: Calling, record: Record) -> Reply:
    """Submit a record. One that is rejected or fails its check is answered with 200 too: read the `status`."""
    with caller.ledger() as ledger:
        return Reply(ledger.derive(record))


@router.post("/reason", response_model=Pass)
def reason(caller: Calling) -> Reply:
    """Check pending steps, then apply the rules until nothing is new or a bound is reached."""
    with caller.ledger() as ledger:
        return Reply(ledger.reason())


@router.post("/uses", response_model=Use)
def record_use(caller: Calling, body: NewUse) -> Reply:
    """Record that something was done on the strength of a belief. The feed then reports its changes."""
    with caller.ledger() as ledger:
        return Reply(ledger.record_use(body.node_id, body.kind, tier=body.tier, note=body.note))


@router.post("/nodes/{node_id}/retract", response_model=Page[Change])
def retract(caller: Calling, node_id: PathId, body: Retraction) -> Reply:
    """Withdraw a node. All that rests on it falls."""
    with caller.ledger() as ledger:
        return Reply(Page(ledger.retract(node_id, reason=body.reason, dry_run=body.dry_run)))


@router.post("/questions", response_model=Queued, status_code=202)
def queue_question(caller: Calling, body: ProseQuestion) -> Reply:
    """Leave a question in prose for a worker that has a proposer model."""
    with caller.ledger() as ledger:
        number = ledger.queue_question(body.question, tier=body.tier, without=body.without, paths=body.paths)
    return Reply(Queued(number), 202, {"Location": f"/v1/questions/{number}"})
