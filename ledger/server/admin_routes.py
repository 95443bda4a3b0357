"""Routes for an admin's token."""

from fastapi import Response

from ledger.core.results import Change, Source
from ledger.errors import BadInput
from ledger.server.guard import Calling, ForAdmins, v1
from ledger.server.replies import Page, Reply
from ledger.server.shapes import (
    Conflict,
    NewSource,
    PathId,
    Reason,
    SourceRestoration,
    SourceRetraction,
    SourceTrust,
    VerifierTrust,
    VerifierVersion,
)

router = v1(ForAdmins, "administering")


@router.post("/nodes/{node_id}/restore", response_model=Page[Change])
def restore(caller: Calling, node_id: PathId, body: Reason) -> Reply:
    """Undo a retraction."""
    with caller.ledger() as ledger:
        return Reply(Page(ledger.restore(node_id, reason=body.reason)))


@router.post("/nodes/{node_id}/erase", response_model=Page[Change])
def erase(caller: Calling, node_id: PathId, body: Reason) -> Reply:
    """Remove for good the words of a node, of every input of its origin, and of all that rests on them."""
    with caller.ledger() as ledger:
        return Reply(Page(ledger.erase(node_id, reason=body.reason)))


@router.post("/derivations/{derivation_id}/erase", status_code=204)
def erase_derivation(caller: Calling, derivation_id: PathId, body: Reason) -> Response:
    """Remove for good the words of a rejected record."""
    with caller.ledger() as ledger:
        ledger.erase_derivation(derivation_id, reason=body.reason)
    return Response(status_code=204)


@router.post("/questions/{question_id}/erase", status_code=204)
def erase_question(caller: Calling, question_id: PathId) -> Response:
    """Remove for good the words of a queued question and of its answer."""
    with caller.ledger() as ledger:
        ledger.erase_question(question_id)
    return Response(status_code=204)


@router.post("/conflicts", response_model=Page[Change])
def contradict(caller: Calling, body: Conflict) -> Reply:
    """Declare that the claims of two nodes conflict, or withdraw that."""
    with caller.ledger() as ledger:
        return Reply(Page(ledger.contradict(body.node_id, body.other_id, withdraw=body.withdraw)))


@router.post("/sources", response_model=Source)
def add_source(caller: Calling, body: NewSource) -> Reply:
    """Register a source."""
    with caller.ledger() as ledger:
        ledger.add_source(body.name, body.kind, trusted=body.trusted)
        return Reply(next(known for known in ledger.sources() if known.name == body.name))


@router.post("/sources/trust", response_model=Page[Change])
def trust_source(caller: Calling, body: SourceTrust) -> Reply:
    """Take a person's word as supported, in what is already stored too, or withdraw that trust."""
    with caller.ledger() as ledger:
        return Reply(Page(ledger.trust_source(body.name, withdraw=body.withdraw)))


@router.post("/sources/retract", response_model=Page[Change])
def retract_source(caller: Calling, body: SourceRetraction) -> Reply:
    """Retract every input that is stored from a source."""
    with caller.ledger() as ledger:
        return Reply(Page(ledger.retract_source(body.name, reason=body.reason, dry_run=body.dry_run)))


@router.post("/sources/restore", response_model=Page[Change])
def restore_source(caller: Calling, body: SourceRestoration) -> Reply:
    """Undo the retraction of a source as a whole."""
    with caller.ledger() as ledger:
        return Reply(Page(ledger.restore_source(body.name, reason=body.reason)))


@router.post("/verifiers/trust", response_model=Page[Change])
def trust_verifier(caller: Calling, body: VerifierTrust) -> Reply:
    """Accept the passes of one version of a model, or withdraw that trust."""
    with caller.ledger() as ledger:
        return Reply(Page(ledger.trust_verifier(body.name, body.version, withdraw=body.withdraw)))


@router.post("/verifiers/revoke", response_model=Page[Change])
def revoke_verifier(caller: Calling, body: VerifierVersion) -> Reply:
    """Void every verdict of one version of a verifier, for good."""
    with caller.ledger() as ledger:
        return Reply(Page(ledger.revoke_verifier(body.name, body.version)))


@router.delete("/ledgers/{ledger:path}", status_code=204)
def delete(caller: Calling, ledger: str) -> Response:
    """Remove a ledger, and all that it holds, for good. Its own tokens go with it."""
    if ledger != caller.principal.ledger:
        raise BadInput("ledger: expected its name")
    with caller.ledger() as opened:
        opened.delete()
    return Response(status_code=204)
