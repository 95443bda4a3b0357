"""Reads a request's body: bounded in size and time, and as strictly as the commands read a file."""

import asyncio
import json
from collections import Counter
from typing import Any

from fastapi import HTTPException, Request
from fastapi.concurrency import run_in_threadpool

from ledger.core.record import _Strict

_SECONDS = 60


class Parsed(Request):
    """Hands FastAPI a finished body. It would parse on the event loop, where a large record stalls every client."""

    def __init__(self, request: Request, value: _Strict | None) -> None:
        super().__init__(request.scope, request.receive)
        self._value = value

    async def body(self) -> bytes:
        return b"" if self._value is None else b"{}"

    async def json(self) -> _Strict | None:
        return self._value


async def parsed(request: Request, model: type[_Strict] | None, most_bytes: int) -> Request:
    raw = await read(request, most_bytes)
    if not raw:
        return Parsed(request, None)
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise HTTPException(415, "send the body with the header Content-Type: application/json")
    # A route that takes no body still refuses a field, which its sender would take to have been obeyed.
    return Parsed(request, await run_in_threadpool(lambda: (model or _Strict).of(_decode(raw))))


async def read(request: Request, most_bytes: int) -> bytes:
    too_large = HTTPException(413, f"the body is past the limit of {most_bytes:,} bytes")
    if int(request.headers.get("content-length", 0)) > most_bytes:
        raise too_large
    raw = bytearray()
    try:
        async with asyncio.timeout(_SECONDS):
            async for chunk in request.stream():
                raw += chunk
                if len(raw) > most_bytes:
                    raise too_large
    except TimeoutError:
        raise HTTPException(408, f"the body did not arrive within {_SECONDS} s", {"Connection": "close"}) from None
    return bytes(raw)


def _decode(raw: bytes) -> object:
    try:
        return json.loads(raw, object_pairs_hook=_unique, parse_constant=_no_constant)
    except RecursionError:
        raise HTTPException(400, "malformed JSON: it is nested too deeply") from None
    except ValueError as error:
        raise HTTPException(400, f"malformed JSON: {str(error).partition(';')[0]}") from None


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        ((name, _),) = Counter(name for name, _ in pairs).most_common(1)
        raise ValueError(f"the field {name[:100]!r} is given twice")
    return fields


def _no_constant(name: str) -> None:
    raise ValueError(f"{name} is not a number")
