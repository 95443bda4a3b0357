"""The `AsyncLedger` class. Each method is a route of `ledger serve`, and means what it does on `Ledger` or `Memory`."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from types import NoneType, TracebackType
from typing import Any, Generic, Self, TypeVar

from ledger.access.principals import ListedLedger
from ledger.audit.results import CheckReport, Event, Use
from ledger.client.wire import Wire, decode, escaped
from ledger.core.record import Record
from ledger.core.results import Belief, Change, Outcome, Proof, Source
from ledger.core.verification import KnownVerifier
from ledger.core.vocabulary import SourceKind, UseKind
from ledger.errors import BadInput, Unavailable
from ledger.jobs.reports import WorkReport
from ledger.logic.problems import Contract
from ledger.logic.router.routes import Route
from ledger.logic.solutions import Solution
from ledger.memory.results import Observed, Served
from ledger.prose.answers import QueuedQuestion
from ledger.rules.results import Answer, Pass
from ledger.search.results import Found, Recall

_T = TypeVar("_T")

_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 15.0

log = logging.getLogger("ledger.client")


@dataclass(frozen=True)
class _Page(Generic[_T]):
    items: list[_T]
    next_cursor: str | None


@dataclass(frozen=True)
class _Head:
    head: str


@dataclass(frozen=True)
class _Queued:
    question_id: int


class AsyncLedger:
    """One ledger over HTTP, as one token may use it. The tasks of one event loop may share it.

    Methods raise `BadInput`, `NotAllowed` or `Unavailable`. A record that is refused is an `Outcome`, not an error.
    """

    def __init__(self, url: str, token: str, *, timeout: float | None = 120, name: str | None = None) -> None:
        """`timeout` is how many seconds to wait for a reply. A service's token needs the ledger's `name`."""
        self._wire = Wire(url, token, timeout, name)

    async def close(self) -> None:
        await self._wire.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        await self.close()

    # Reading

    def beliefs(
        self,
        pattern: str | None = None,
        *,
        all: bool = False,
        as_of: datetime | str | None = None,
        valid_at: datetime | str | None = None,
        page_size: int = 500,
    ) -> AsyncIterator[Belief]:
        """The supported beliefs, or `all`, by id. A page is fetched when it is needed, and is of that moment."""
        query = {"pattern": pattern, "all": all, "as_of": as_of, "valid_at": valid_at, "limit": page_size}
        return self._pages(_Page[Belief], "beliefs", query)

    def ledgers(self, *, page_size: int = 500) -> AsyncIterator[ListedLedger]:
        """Those that the token opens, by name."""
        return self._pages(_Page[ListedLedger], "ledgers", {"limit": page_size})

    async def delete(self, name: str) -> None:
        """Remove a ledger for good."""
        await self._wire.delete(f"ledgers/{escaped(name)}")

    async def search(self, query: str, *, all: bool = False, limit: int = 20) -> Found:
        return await self._wire.get(Found, "search", query=query, all=all, limit=limit)

    async def recall(
        self, query: str, *, conditional: bool = False, limit: int | None = None, budget: int = 4000
    ) -> Recall:
        return await self._wire.get(Recall, "recall", query=query, conditional=conditional, limit=limit, budget=budget)

    async def context(self, message: str, *, budget: int = 4000) -> str:
        return (await self._wire.post(Served, "context", {"message": message, "budget": budget})).text

    async def read(self, node_id: int, *, conditional: bool = False, budget: int = 4000) -> str:
        return (await self._wire.get(Served, f"nodes/{_id(node_id)}/read", conditional=conditional, budget=budget)).text

    async def why(self, node_id: int) -> Proof:
        return await self._wire.get(Proof, f"nodes/{_id(node_id)}/why")

    async def ask(self, query: str) -> Answer:
        return await self._wire.post(Answer, "ask", {"query": query})

    async def route(self, text: str, *, tier: int = 1, keep_text: bool = False) -> Route:
        return await self._wire.post(Route, "route", {"text": text, "tier": tier, "keep_text": keep_text})

    async def solve(
        self,
        problem: Contract | Mapping[str, Any],
        *,
        validate: bool = False,
        record: bool = False,
        source: str | None = None,
    ) -> Solution:
        body = Contract.of(problem).model_dump(exclude_unset=True, warnings=False)
        return await self._wire.post(Solution, "solve", body, validate=validate, record=record, source=source)

    async def questions(self, question_id: int) -> list[QueuedQuestion]:
        return [await self._wire.get(QueuedQuestion, f"questions/{_id(question_id)}")]

    async def sources(self) -> list[Source]:
        return (await self._wire.get(_Page[Source], "sources")).items

    async def status(self) -> WorkReport:
        return await self._wire.get(WorkReport, "status")

    def feed(self, after: int = 0, *, follow: bool = True) -> AsyncIterator[Event]:
        """Changes to beliefs that had been used, each once and in order. Unless `follow`, it ends with the latest.

        Once connected, it outlasts any outage, and resumes after the last event that it gave.
        """
        return self._follow(after) if follow else self._pages(_Page[Event], "feed", {"after": after, "limit": 1000})

    # Writing

    async def observe(
        self,
        text: str,
        *,
        role: str,
        name: str | None = None,
        ref: str | None = None,
        at: datetime | str | None = None,
        thread: str | None = None,
    ) -> Observed:
        body = {"text": text, "role": role, "name": name, "ref": ref, "at": at, "thread": thread}
        return await self._wire.post(Observed, "captures", body)

    async def remember(
        self, claim: str, *, quotes: Sequence[str] = (), key: str | None = None, until: datetime | str | None = None
    ) -> Outcome:
        return await self._wire.post(
            Outcome, "memories", {"claim": claim, "quotes": quotes, "key": key, "until": until}
        )

    async def derive(self, record: Record | Mapping[str, Any]) -> Outcome:
        body = Record.of(record).model_dump(exclude_unset=True, warnings=False)
        return await self._wire.post(Outcome, "derivations", body)

    async def reason(self) -> Pass:
        return await self._wire.post(Pass, "reason", {})

    async def record_use(self, node_id: int, kind: UseKind | str, *, tier: int = 1, note: str | None = None) -> Use:
        return await self._wire.post(Use, "uses", {"node_id": node_id, "kind": kind, "tier": tier, "note": note})

    async def queue_question(
        self, question: str, *, tier: int = 1, without: Iterable[str] = (), paths: int | None = None
    ) -> int:
        body = {"question": question, "tier": tier, "without": list(without), "paths": paths}
        return (await self._wire.post(_Queued, "questions", body)).question_id

    async def retract(self, node_id: int, *, reason: str, dry_run: bool = False) -> list[Change]:
        return await self._changes(f"nodes/{_id(node_id)}/retract", reason=reason, dry_run=dry_run)

    # Auditing

    async def head(self) -> str:
        return (await self._wire.get(_Head, "head")).head

    async def check(self, head: str | None = None) -> CheckReport:
        return await self._wire.post(CheckReport, "check", {"head": head})

    async def verifiers(self) -> list[KnownVerifier]:
        return (await self._wire.get(_Page[KnownVerifier], "verifiers")).items

    # Administration

    async def restore(self, node_id: int, *, reason: str) -> list[Change]:
        return await self._changes(f"nodes/{_id(node_id)}/restore", reason=reason)

    async def contradict(self, node_id: int, other_id: int, *, withdraw: bool = False) -> list[Change]:
        return await self._changes("conflicts", node_id=node_id, other_id=other_id, withdraw=withdraw)

    async def erase(self, node_id: int, *, reason: str) -> list[Change]:
        return await self._changes(f"nodes/{_id(node_id)}/erase", reason=reason)

    async def erase_derivation(self, derivation_id: int, *, reason: str) -> None:
        await self._wire.post(NoneType, f"derivations/{_id(derivation_id)}/erase", {"reason": reason})

    async def erase_question(self, question_id: int) -> None:
        await self._wire.post(NoneType, f"questions/{_id(question_id)}/erase", {})

    async def add_source(self, name: str, kind: SourceKind | str, *, trusted: bool = False) -> None:
        await self._wire.post(Source, "sources", {"name": name, "kind": kind, "trusted": trusted})

    async def trust_source(self, name: str, *, withdraw: bool = False) -> list[Change]:
        return await self._changes("sources/trust", name=name, withdraw=withdraw)

    async def retract_source(self, name: str, *, reason: str, dry_run: bool = False) -> list[Change]:
        return await self._changes("sources/retract", name=name, reason=reason, dry_run=dry_run)

    async def restore_source(self, name: str, *, reason: str) -> list[Change]:
        return await self._changes("sources/restore", name=name, reason=reason)

    async def trust_verifier(self, name: str, version: str, *, withdraw: bool = False) -> list[Change]:
        return await self._changes("verifiers/trust", name=name, version=version, withdraw=withdraw)

    async def revoke_verifier(self, name: str, version: str) -> list[Change]:
        return await self._changes("verifiers/revoke", name=name, version=version)

    async def _changes(self, path: str, **body: object) -> list[Change]:
        return (await self._wire.post(_Page[Change], path, body)).items

    async def _pages(self, kind: type[_Page[_T]], path: str, query: Mapping[str, object]) -> AsyncIterator[_T]:
        cursor = None
        while True:
            page = await self._wire.get(kind, path, **query, cursor=cursor)
            for item in page.items:
                yield item
            if (cursor := page.next_cursor) is None:
                return

    async def _follow(self, after: int) -> AsyncIterator[Event]:
        pause = None  # Until a first connection has shown that the address is right.
        while True:
            try:
                async with self._wire.events("feed", after=after) as events:
                    pause = _FIRST_PAUSE
                    async for data in events:
                        event = decode(Event, data)
                        after = event.event_id
                        yield event
            except Unavailable as error:
                # An event that cannot be read would be the first of every new connection.
                if pause is None or self._wire.closed or isinstance(error.__cause__, ValueError):
                    raise
                log.warning("the feed will resume after event %d: %s", after, error)
            await asyncio.sleep(pause)
            pause = min(pause * 2, _LONGEST_PAUSE)


def _id(value: int) -> int:
    """It goes in a path, where text could name another route."""
    if isinstance(value, bool) or not isinstance(value, int) or value < 0:
        raise BadInput(f"{value!r} is not an id: expected a whole number that is not negative")
    return value
