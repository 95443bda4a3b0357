"""The ways in, with a token or with the link of `ledger ui`; from one ledger to another; and out."""

import re
from typing import Annotated

from fastapi import Form, Request, Response
from fastapi.responses import RedirectResponse

from ledger.errors import BadInput, NotAllowed
from ledger.server.pages.frame import Kept, OpenPage, Visiting, cookie_name, pages, sign_in_page, with_cookie
from ledger.server.pages.replies import pager, redirect, render
from ledger.server.pages.visits import TokenHolder, Visitor

router = pages(OpenPage)
inside = pages()

_OWN_PAGE = re.compile(r"/ui([/?][!-~]*)?")
_LEDGERS_A_PAGE = 50
_Field = Annotated[str, Form()]


@router.get("/sign-in")
def sign_in_form(request: Request, next: str = "", ended: str = "") -> Response:
    return sign_in_page(request, next, ended)


@router.post("/sign-in")
def sign_in(
    request: Request, csrf: _Field, token: _Field = "", next: _Field = "", resend: _Field = "", ledger: _Field = ""
) -> Response:
    """With `resend`, the form has the fields of one that was kept, and the browser is told to send it on."""
    pool, token = request.app.state.pool, token.strip()
    fields = [each for each in request.state.sent.items() if each[0] not in ("csrf", "token", "next", "resend")]
    kept = Kept(resend, ledger, "", fields) if _OWN_PAGE.fullmatch(resend) else None
    try:
        if not (principal := pool and pool.authenticate(token)):
            raise NotAllowed("the token is unknown or revoked")
        visitor: Visitor = TokenHolder(pool, token, principal)
        if not kept:
            return _begin(request, visitor, redirect(next if _OWN_PAGE.fullmatch(next) else "/ui"))
        return _begin(
            request, visitor.moved_to(ledger), RedirectResponse(resend, 307), {resend.partition("?")[0]: csrf}
        )
    except (NotAllowed, BadInput) as refusal:
        return sign_in_page(request, next, problem=str(refusal), kept=kept)


@router.get("/enter")
def enter(request: Request, key: str = "") -> Response:
    invitation = request.app.state.invitation
    if invitation and invitation.accept(key):
        return _begin(request, invitation.visitor, redirect("/ui"))
    if request.app.state.visits.find(request.cookies.get(cookie_name(request), "")):
        return redirect("/ui")
    return sign_in_page(request, "", problem="this link has been used, or is not this server's")


@inside.get("/ledgers")
def ledgers(request: Request, visit: Visiting, q: str = "", after: str = "") -> Response:
    found = visit.visitor.ledgers(q.strip(), after, _LEDGERS_A_PAGE + 1)
    last = found[-2].ledger if len(found) > _LEDGERS_A_PAGE else None
    return render(request, "ledgers.html", found=found[:_LEDGERS_A_PAGE], q=q, paging=pager(request, after=last))


@inside.post("/ledgers")
def move(request: Request, visit: Visiting, to: _Field, next: _Field = "") -> Response:
    """It is a new visit, so a form that was left open in the old ledger cannot act on this one."""
    return _begin(request, visit.visitor.moved_to(to), redirect(next if _OWN_PAGE.fullmatch(next) else "/ui/memory"))


@inside.post("/sign-out")
def sign_out(request: Request, visit: Visiting) -> Response:
    request.app.state.visits.end(visit.key)
    response = redirect("/ui/sign-in")
    response.delete_cookie(cookie_name(request), path="/ui")
    return response


def _begin(request: Request, visitor: Visitor, response: Response, resent: dict[str, str] | None = None) -> Response:
    visits = request.app.state.visits
    visits.end(request.cookies.get(cookie_name(request), ""))
    (visit := visits.begin(visitor)).resent.update(resent or {})
    return with_cookie(request, response, cookie_name(request), visit.key)
