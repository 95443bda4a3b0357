"""Routes a task: decide, log the decision, and only then run a tool."""

from hashlib import sha256

from ledger.errors import BadInput
from ledger.formula.text import storable
from ledger.records.routes import Route
from ledger.store import logic_calls
from ledger.store.session import Session

TEXT_BYTES = 64 * 1024


def route(session: Session, text: str, *, tier: int = 1, keep_text: bool = False) -> Route:
    from ledger.route import classifier, tools  # Their patterns are slow to compile, and most commands need none.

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
        route_id = logic_calls.log_route(session, task_id, decision, int(tier), classifier.VERSION, kept)
    found = tools.run(text, decision)
    return Route(decision.task_class, decision.reasons, found.answer, found.detail, found.value, task_id, route_id)
