"""Requests to `ledger serve`, and its replies as the values and errors of `Ledger`."""

import json
import re
import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import cache
from typing import Any, TypeVar
from urllib.parse import quote

from pydantic import TypeAdapter

from ledger.errors import BadInput, LedgerError, NotAllowed, Unavailable
from ledger.logic.findings import Validation
from ledger.plain import plain

try:
    import httpx
except ImportError:
    raise ImportError("ledger.client needs httpx. Install it with: pip install 'belief-ledger[server]'") from None

_T = TypeVar("_T")

_REFUSALS = {401: NotAllowed, 403: NotAllowed} | dict.fromkeys((400, 404, 413, 415, 422), BadInput)
_CONNECT_SECONDS = 10
_SILENCE_SECONDS = 45  # A quiet stream still speaks every 15, so a longer silence is a dead connection.


class Wire:
    def __init__(self, url: str, token: str, timeout: float | None, ledger: str | None) -> None:
        if not isinstance(token, str) or not re.fullmatch("[!-~]+", token.strip()):
            raise BadInput("token: expected what `ledger token create` printed")
        self._url = _address(url)
        self._http = httpx.AsyncClient(
            base_url=self._url,
            headers={"Authorization": f"Bearer {token.strip()}", "Content-Type": "application/json"}
            | ({} if ledger is None else {"Ledger-Name": escaped(ledger)}),
            timeout=httpx.Timeout(timeout, connect=_CONNECT_SECONDS),
            # The token goes to this address alone: not where a redirect points, nor to a proxy in the environment.
            follow_redirects=False,
            trust_env=False,
            verify=ssl.create_default_context(),
        )

    @property
    def closed(self) -> bool:
        return self._http.is_closed

    async def close(self) -> None:
        await self._http.aclose()

    async def get(self, kind: type[_T], path: str, **query: object) -> _T:
        async with self._reply("GET", path, query) as reply:
            return decode(kind, await reply.aread())

    async def post(self, kind: type[_T], path: str, body: Mapping[str, object], **query: object) -> _T:
        """Never sent twice: a use, for one, would be recorded twice."""
        async with self._reply("POST", path, query, content=json.dumps(plain(body))) as reply:
            return decode(kind, await reply.aread() or b"null")

    async def delete(self, path: str) -> None:
        async with self._reply("DELETE", path, {}):
            pass

    @asynccontextmanager
    async def events(self, path: str, **query: object) -> AsyncIterator[AsyncIterator[str]]:
        """The data of each server-sent event."""
        timeout = httpx.Timeout(_SILENCE_SECONDS, connect=_CONNECT_SECONDS)
        async with self._reply("GET", path, query, headers={"Accept": "text/event-stream"}, timeout=timeout) as reply:
            if not reply.headers.get("content-type", "").startswith("text/event-stream"):
                raise Unavailable(f"{self._url} did not answer with a stream of events")
            yield _data(reply.aiter_lines())

    @asynccontextmanager
    async def _reply(
        self, method: str, path: str, query: Mapping[str, object], **options: Any
    ) -> AsyncIterator[httpx.Response]:
        if self.closed:
            raise Unavailable("this AsyncLedger has been closed")
        params = {name: plain(value) for name, value in query.items() if value is not None}
        try:
            async with self._http.stream(method, f"v1/{path}", params=params, **options) as reply:
                if not reply.is_success:
                    await reply.aread()
                    raise self._refusal(reply)
                yield reply
        except (httpx.InvalidURL, UnicodeEncodeError) as error:
            raise BadInput(f"this cannot be sent in a URL: {error}") from None
        except httpx.RequestError as error:
            raise Unavailable(f"no answer from {self._url}: {str(error) or type(error).__name__}") from error

    def _refusal(self, reply: httpx.Response) -> LedgerError:
        if reply.is_redirect:
            return Unavailable(f"{self._url} redirects, and no redirect is followed. Give the server's own URL")
        try:
            return _REFUSALS.get(reply.status_code, Unavailable)(reply.json()["detail"])
        except (ValueError, LookupError, TypeError):  # A proxy's page, or another program's.
            return Unavailable(f"{self._url} answered {reply.status_code}, and not as `ledger serve` would")


def escaped(ledger: str) -> str:
    """Dots too, or a name such as `..` would be taken for a part of the path."""
    return quote(ledger, safe="", errors="backslashreplace").replace(".", "%2E")


def decode(kind: type[_T], text: str | bytes) -> _T:
    try:
        value: _T = _adapter(kind).validate_json(text)  # type: ignore[arg-type]
    except ValueError as error:
        raise Unavailable("the reply cannot be read. Is the server `ledger serve`, and of this version?") from error
    return value


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    adapter: TypeAdapter[Any] = TypeAdapter(kind)
    adapter.rebuild(_types_namespace={"Validation": Validation})  # `Solution` imports it only for the type checker.
    return adapter


def _address(url: str) -> httpx.URL:
    try:
        address = httpx.URL(url)
    except (httpx.InvalidURL, TypeError):
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host or address.userinfo or address.query:
        raise BadInput("url: expected the http:// or https:// address of `ledger serve`, with no login and no query")
    if (address.port or 0) not in range(2**16):
        raise BadInput("url: a port is at most 65535")
    return address


async def _data(lines: AsyncIterator[str]) -> AsyncIterator[str]:
    """An event counts only once its blank line has come, so one that was cut short is dropped whole."""
    data: list[str] = []
    async for line in lines:
        if line.startswith("data:"):
            data.append(line.removeprefix("data:"))
        elif data and not line:
            yield "\n".join(data)
            data = []
