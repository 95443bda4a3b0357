"""Confirming, retracting, erasing and trusting. Each is first rehearsed, and shown."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import Form, Request, Response

from ledger.api import Ledger
from ledger.errors import BadInput, NotAllowed
from ledger.server.pages.frame import Visiting, pages
from ledger.server.pages.replies import redirect, render

router = pages()

_SHOWN = 200
_Field = Annotated[str, Form()]


@dataclass(frozen=True, slots=True)
class _Asked:
    node_id: int
    source: str
    reason: str
    seen: str | None


_ACTIONS: dict[str, Callable[[Ledger, _Asked], object]] = {
    "confirm": lambda ledger, asked: ledger.review(asked.node_id, passed=True, seen=asked.seen),
    "retract": lambda ledger, asked: ledger.retract(asked.node_id, reason=asked.reason),
    "restore": lambda ledger, asked: ledger.restore(asked.node_id, reason=asked.reason),
    "erase": lambda ledger, asked: ledger.erase(asked.node_id, reason=asked.reason),
    "trust": lambda ledger, asked: ledger.trust_source(asked.source),
    "distrust": lambda ledger, asked: ledger.trust_source(asked.source, withdraw=True),
}


@router.post("/change")
def change(
    request: Request,
    visit: Visiting,
    action: Annotated[Literal["confirm", "retract", "restore", "erase", "trust", "distrust"], Form()],
    node_id: Annotated[int, Form(ge=0, lt=2**63)] = 0,
    source: _Field = "",
    reason: _Field = "",
    seen: _Field = "",
    shown: _Field = "",
    back: _Field = "",
) -> Response:
    """It is done only if it would still do what was `shown`."""
    if not (visit.visitor.may_review if action == "confirm" else visit.visitor.may_change):
        raise NotAllowed(f"this needs the role {'reviewer' if action == 'confirm' else 'admin'}")
    with visit.open() as ledger, (inspector := ledger.inspector()).alone():
        act = _ACTIONS[action]
        effects, digest = inspector.rehearse(lambda: act(ledger, _Asked(node_id, source, "a preview", None)), _SHOWN)
        step, news = inspector.step_to_review(node_id) if action == "confirm" else (None, None)
        if shown == digest and (not step or step.seen == seen):
            if action in ("retract", "restore", "erase") and not reason.strip():
                raise BadInput("reason: say why")
            act(ledger, _Asked(node_id, source, reason, seen))
            return (
                redirect(f"/ui/nodes/{node_id}")
                if back == "node"
                else redirect("/ui/memory", done=action, changed=effects.total)
            )
        node = inspector.node(node_id, 1000) if node_id else None
        parents = inspector.parents(node_id, 0, 20).items if action in ("retract", "erase") else ()
    values = {
        "action": action,
        "node": node,
        "source": source,
        "reason": reason,
        "back": back,
        "step": step,
        "news": news,
    }
    return render(
        request,
        "change.html",
        409 if shown else 200,
        effects=effects,
        quoted=[each for each in parents if each.is_passage],
        digest=digest,
        is_stale=bool(shown),
        **values,
    )
