"""Routes a task: decide, log the decision, and only then run a tool."""

from hashlib import sha256

from ledger.db.session import Session
from ledger.errors import BadInput
from ledger.logic.router.routes import Decision, Route
from ledger.text import storable

TEXT_BYTES = 64 * 1024


def route(session: Session, text: str, *, tier: int = 1, keep_text: bool = False) -> Route:
    from ledger.logic.router import classifier, tools

    if not isinstance(text, str) or not text.strip():
        raise BadInput("text: expected the words of a task")
    encoded = text.encode(errors="surrogatepass")
    if len(encoded) > TEXT_BYTES:
        raise BadInput(f"text: longer than {TEXT_BYTES:,} bytes")
    if tier not in range(5):
        raise BadInput("tier: expected 0, 1, 2, 3 or 4")
    task_id = sha256(encoded).hexdigest()
    decision = classifier.classify(text, tier)
    route_id = None
    if session.may_write or keep_text:  # Whoever asks for the text to be kept is told if it cannot be.
        kept = storable(text) if keep_text else None
        route_id = log_route(session, task_id, decision, int(tier), classifier.VERSION, kept)
    found = tools.run(text, decision)
    return Route(decision.task_class, decision.reasons, found.answer, found.detail, found.value, task_id, route_id)


def log_route(session: Session, task_id: str, decision: Decision, tier: int, version: str, text: str | None) -> str:
    reasons = [reason.value for reason in decision.reasons]
    entry = task_id, decision.task_class.value, reasons, decision.candidate, tier, version, text
    return str(session.call("writer", "ledger_client.log_route", *entry)[0][0])


def erase_route_text(session: Session, task_id: str) -> int:
    return int(session.call("admin", "ledger_client.erase_route_text", task_id)[0][0])
