"""The one place where errors become RFC 9457 problems."""

import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from ledger.errors import BadInput, Busy, LedgerError, NotAllowed, Unavailable
from ledger.server.replies import Reply

MEDIA_TYPE = "application/problem+json"

log = logging.getLogger("ledger.server")

_ABSENT = re.compile(r"\w+ \d+: there is no such \w+ in this ledger|ledger .*: there is no such ledger")


@dataclass(frozen=True, slots=True)
class ProblemDetails:
    """An error, as RFC 9457 has it. `detail` names the cause."""

    type: str
    title: str
    status: int
    detail: str


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    return Reply(ProblemDetails("about:blank", HTTPStatus(status).phrase, status, detail), status, headers, MEDIA_TYPE)


def install(app: FastAPI) -> None:
    for kind in (HTTPException, RequestValidationError, ClientDisconnect, LedgerError, Exception):
        app.add_exception_handler(kind, _answer)


async def _answer(request: Request, error: Exception) -> Response:
    match error:
        case HTTPException(status_code=404):
            return problem(404, "there is no such route. /openapi.json lists them")
        case HTTPException(status_code=405):
            allowed = _methods(request) or (error.headers or {}).get("Allow", "")
            return problem(405, f"this route takes {allowed}", {"Allow": allowed})
        case HTTPException():
            return problem(error.status_code, error.detail, error.headers)
        case RequestValidationError():
            return problem(422, _describe(error))
        case ClientDisconnect():
            return problem(400, "the body was cut short")
        case BadInput():
            is_named = request.path_params or str(error).startswith("ledger ")
            return problem(404 if is_named and _ABSENT.match(str(error)) else 422, str(error))
        case NotAllowed():
            return problem(403, str(error))
        case Busy():
            return problem(503, str(error), {"Retry-After": "1"})
        case Unavailable():
            # Its message may name the database's address, which is for the operator alone.
            log.warning("unavailable: %r", str(error))
            return problem(503, "the database is down or busy. Try again", {"Retry-After": "1"})
        case LedgerError():  # Starlette logs the others itself.
            log.error("a request failed", exc_info=error)
    return problem(500, "the server failed. Its log says why")


def _methods(request: Request) -> str:
    """Starlette names only those of the first route that has the path."""
    path = getattr(request.scope.get("route"), "path", None)
    return ", ".join(sorted(request.app.openapi()["paths"].get(path, ()))).upper()


def _describe(error: RequestValidationError) -> str:
    first = error.errors()[0]
    said = {
        "missing": "this is required",
        "string_pattern_mismatch": "expected a value that this server gave",
    }.get(first["type"]) or first["msg"].replace("Input should be", "expected")
    return f"{first['loc'][-1]}: {said}"
