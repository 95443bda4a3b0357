"""A person as the last grader of prose."""

from collections.abc import Iterator

from ledger.core import beliefs, verdicts
from ledger.core.results import Node
from ledger.core.verification import KnownVerifier
from ledger.core.vocabulary import Failure, Grader
from ledger.db.connection import to_json
from ledger.db.session import Session
from ledger.errors import BadInput, NotAllowed
from ledger.prose import review_queue
from ledger.prose.questions import Review
from ledger.text import storable

# The version is the person's login, so that one person's verdicts can be revoked.
NAME = "review"


def queue(session: Session, vetoes: bool, last: tuple[int, int] | None) -> Iterator[Review]:
    while page := review_queue.queue(session, last, vetoes=vetoes):
        yield from page
        last = page[-1].consequence_tier, page[-1].node_id


def review(
    session: Session, node_id: int, passed: bool, failure: Failure | str | None, reason: str | None, seen: str | None
) -> Node:
    """Record a person's verdict, and return the step as it then stands. A verdict that could not count is refused."""
    if not isinstance(passed, bool):
        raise BadInput("passed: expected True or False")
    if passed and failure is not None:
        raise BadInput("a step that passes has no failure tag")
    reason = (reason or "").strip() or None
    if not passed and reason is None:
        raise BadInput("reason: say why the step fails")
    tag = None if failure is None else _tag(failure)
    login = session.require_reviewer()
    if (NAME, login) in verdicts.revoked(session):
        raise NotAllowed(f"the reviews of {login} have been revoked")
    step = _node(session, node_id)
    if step.claim is None:
        raise BadInput(f"node {node_id} was erased")
    if step.grader_tier is Grader.EXACT and not step.own_words:
        raise BadInput(f"node {node_id} has an exact verdict, which outranks a person's")
    verdict = {
        "node_id": node_id,
        "result": "pass" if passed else "fail",
        "failure": tag,
        "reason": reason and storable(reason),
    }
    session.call("verifier", "ledger_client.review", to_json(verdict), seen)
    return _node(session, node_id)


def verifiers(session: Session) -> list[KnownVerifier]:
    return verdicts.known_verifiers(session)


def _node(session: Session, node_id: int) -> Node:
    return next(node for node in beliefs.proof(session, node_id).nodes if node.node_id == node_id)


def _tag(text: str) -> Failure:
    try:
        return Failure(str(text).strip().upper())
    except ValueError:
        raise BadInput(f"{text!r} is not a failure tag: expected one from R-1 to R-{len(Failure)}") from None
