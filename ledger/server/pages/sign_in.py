"""The ways in, with a token or with the link of `ledger ui`, and the way out."""

import re
from typing import Annotated

from fastapi import Form, Request, Response

from ledger.errors import NotAllowed
from ledger.server.pages.frame import OpenPage, Visiting, cookie_name, pages
from ledger.server.pages.replies import redirect, render
from ledger.server.pages.visits import TokenHolder, Visitor, secret

router = pages(OpenPage)
leaving = pages()

_OWN_PAGE = re.compile(r"/ui([/?][!-~]*)?")


@router.get("/sign-in")
def sign_in_form(request: Request, next: str = "") -> Response:
    return _form(request, next)


@router.post("/sign-in")
def sign_in(request: Request, token: Annotated[str, Form()] = "", next: Annotated[str, Form()] = "") -> Response:
    pool, token = request.app.state.pool, token.strip()
    principal = pool and pool.authenticate(token)
    if not principal:
        return _form(request, next, "the token is unknown or revoked")
    try:
        return _begin(request, TokenHolder(pool, token, principal), next)
    except NotAllowed as refusal:
        return _form(request, next, str(refusal))


@router.get("/enter")
def enter(request: Request, key: str = "") -> Response:
    invitation = request.app.state.invitation
    if invitation and invitation.accept(key):
        return _begin(request, invitation.visitor, "/ui")
    if request.app.state.visits.find(request.cookies.get(cookie_name(request), "")):
        return redirect("/ui")
    return _form(request, "", "this link has been used, or is not this server's")


@leaving.post("/sign-out")
def sign_out(request: Request, visit: Visiting) -> Response:
    request.app.state.visits.end(visit.key)
    response = redirect("/ui/sign-in")
    response.delete_cookie(cookie_name(request), path="/ui")
    return response


def _form(request: Request, wanted: str, problem: str | None = None) -> Response:
    name = cookie_name(request, "form")
    csrf = request.cookies.get(name, "")
    csrf = csrf if re.fullmatch(r"[A-Za-z0-9_-]{43}", csrf) else secret()
    page = render(request, "sign_in.html", 403 if problem else 200, csrf=csrf, wanted=wanted, problem=problem)
    return _with_cookie(request, page, name, csrf)


def _begin(request: Request, visitor: Visitor, wanted: str) -> Response:
    visits = request.app.state.visits
    visits.end(request.cookies.get(cookie_name(request), ""))
    response = redirect(wanted if _OWN_PAGE.fullmatch(wanted) else "/ui")
    return _with_cookie(request, response, cookie_name(request), visits.begin(visitor).key)


def _with_cookie(request: Request, response: Response, name: str, value: str) -> Response:
    """Lax, so that a link to a belief works from anywhere. No GET changes a ledger."""
    secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
    response.set_cookie(name, value, path="/ui", httponly=True, samesite="lax", secure=secure)
    return response
