"""Routes for an auditor's token."""

from dataclasses import fields

from ledger.core.verification import KnownVerifier
from ledger.server.guard import Calling, ForAuditors, v1
from ledger.server.replies import Page, Reply
from ledger.server.shapes import ChainHead, Checked, KeptHead

router = v1(ForAuditors, "auditing")

_NO_HEAD = KeptHead()


@router.get("/head", response_model=ChainHead)
def head(caller: Calling) -> Reply:
    """The end of the hash chain, to keep elsewhere."""
    with caller.ledger() as ledger:
        end = ledger.head()
    position, _, digest = end.partition(":")
    return Reply(ChainHead(end, int(position), digest))


@router.post("/check", response_model=Checked)
def check(caller: Calling, body: KeptHead = _NO_HEAD) -> Reply:
    """Verify the chain, compute every status again, and replay the exact verdicts."""
    with caller.ledger() as ledger:
        report = ledger.check(body.head)
    return Reply(Checked(**{field.name: getattr(report, field.name) for field in fields(report)}, ok=report.ok))


@router.get("/verifiers", response_model=Page[KnownVerifier])
def verifiers(caller: Calling) -> Reply:
    """The versions of the verifiers, and their verdicts."""
    with caller.ledger() as ledger:
        return Reply(Page(ledger.verifiers()))
