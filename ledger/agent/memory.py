"""`Memory` and `AsyncMemory`: a ledger as the host of a talking agent uses it."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, Self

from ledger.access.session import as_agent
from ledger.api import Ledger, _grade, _id
from ledger.core.vocabulary import SourceKind
from ledger.db.session import Session
from ledger.errors import BadInput, BadRecord, LedgerError, NotAllowed
from ledger.memory import context, reading
from ledger.memory.captures import Capture, Speaker, observe
from ledger.search.meaning import steps

if TYPE_CHECKING:
    from ledger.access.principals import Principal
    from ledger.core.results import Outcome
    from ledger.memory.results import Observed
    from ledger.search.results import Recall

_EMBEDDED_AT_ONCE = 200_000, 10_000  # Characters of a capture, and of a tool's result. The rest joins the backlog.


class Memory:
    """The host records what was said, and the model can only point at it. Threads may share it, and take turns.

    `ledger` is the same ledger, with the host's rights: for `why`, `retract`, `erase` and the rest.
    """

    def __init__(self, session: Session, agent: str = "assistant", redact: bool = True) -> None:
        """Use `Memory.open`."""
        self._session, self._agent, self._redact = session, agent, redact
        self.ledger = Ledger(session)

    @classmethod
    def open(
        cls, name: str | None = None, *, url: str | None = None, agent: str = "assistant", redact: bool = True
    ) -> Self:
        """`name` and `url` are as for `Ledger.open`. `agent` is who remembers. Without `redact`, secrets stay."""
        return cls(Session(url, name), agent, redact)

    def close(self) -> None:
        self._session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def observe(
        self,
        text: str,
        *,
        role: Speaker | str,
        name: str | None = None,
        ref: str | None = None,
        at: datetime | str | None = None,
        thread: str | None = None,
    ) -> Observed:
        """Capture what a user, document, person, tool or assistant said. Never give this to a model."""
        fields = {"text": text, "role": role, "name": name, "ref": ref, "at": at, "thread": thread}
        return self.observe_all([Capture.of(fields)])[0]

    def observe_all(self, captures: Iterable[Capture | Mapping[str, Any]]) -> list[Observed]:
        """Store them all, or none. The fields of each are the arguments of `observe`."""
        checked = []
        for place, fields in enumerate(captures):
            try:
                checked.append(Capture.of(fields))
            except BadInput as error:
                raise BadRecord(place, str(error)) from None
        observed = observe(self._session, checked, self._redact)
        steps.embed_captured(
            self._session, sum(min(len(each.text), _EMBEDDED_AT_ONCE[each.role is Speaker.TOOL]) for each in checked)
        )
        # A passage that returns may bring back a fact that rules could contradict.
        return self.ledger._contested(observed) if any(capture.ref for capture in checked) else observed

    def remember(
        self, claim: str, *, quotes: Sequence[str] = (), key: str | None = None, until: datetime | str | None = None
    ) -> Outcome:
        """As the agent, store a claim on the passages that hold the quotes. With no quote, it is only a note."""
        from ledger.memory import memories

        memory = memories.Remembered.of({"claim": claim, "quotes": quotes, "key": key, "until": until})
        memory = memory.without_secrets() if self._redact else memory
        with as_agent(self._session, self._agent) as (session, agent):
            if memory.quotes:
                return memories.remember(session, memory, {"producer": agent.name}, _grade)
            return memories.note(session, memory, agent.name, own_source(Ledger(session), agent), _grade)

    def recall(self, query: str, *, conditional: bool = False, limit: int | None = None, budget: int = 4000) -> Recall:
        """The passages and beliefs that match, as `Ledger.recall` gives them."""
        return self.ledger.recall(query, conditional=conditional, limit=limit, budget=budget)

    def context(self, message: str, *, budget: int = 4000) -> str:
        """The text to put before a model that is to answer a message. It holds only what is supported."""
        return context.context(self._session, message, budget)

    def read(self, node_id: int, *, conditional: bool = False, budget: int = 4000) -> str:
        """A passage, and more of its text or conversation on both sides."""
        return reading.read(self._session, _id(node_id), conditional, budget)

    def tools(self) -> list[Callable[..., str]]:
        """`recall`, `remember`, `read` and `why`, as typed functions for a model, with only the agent's rights."""
        from ledger.agent import tools

        return tools.functions(self._as_agent)

    @contextmanager
    def _as_agent(self) -> Iterator[Memory]:
        with as_agent(self._session, self._agent) as (session, _):
            yield Memory(session, self._agent, self._redact)


class AsyncMemory:
    """`Memory`, with each call on a worker thread. Open it with `async with`, or with `await`."""

    def __init__(self, opener: Callable[[], Memory]) -> None:
        """Use `AsyncMemory.open`."""
        self._opener = opener
        self._opened: Memory | None = None

    @classmethod
    def open(
        cls, name: str | None = None, *, url: str | None = None, agent: str = "assistant", redact: bool = True
    ) -> Self:
        return cls(partial(Memory.open, name, url=url, agent=agent, redact=redact))

    def __await__(self) -> Generator[Any, None, Self]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> Self:
        self._opened = self._opened or await asyncio.to_thread(self._opener)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        if self._opened:
            await asyncio.to_thread(self._opened.close)

    @property
    def ledger(self) -> Ledger:
        """Its methods block."""
        return self._memory.ledger

    async def observe(
        self,
        text: str,
        *,
        role: Speaker | str,
        name: str | None = None,
        ref: str | None = None,
        at: datetime | str | None = None,
        thread: str | None = None,
    ) -> Observed:
        return await asyncio.to_thread(self._memory.observe, text, role=role, name=name, ref=ref, at=at, thread=thread)

    async def observe_all(self, captures: Iterable[Capture | Mapping[str, Any]]) -> list[Observed]:
        return await asyncio.to_thread(self._memory.observe_all, captures)

    async def remember(
        self, claim: str, *, quotes: Sequence[str] = (), key: str | None = None, until: datetime | str | None = None
    ) -> Outcome:
        return await asyncio.to_thread(self._memory.remember, claim, quotes=quotes, key=key, until=until)

    async def recall(
        self, query: str, *, conditional: bool = False, limit: int | None = None, budget: int = 4000
    ) -> Recall:
        return await asyncio.to_thread(self._memory.recall, query, conditional=conditional, limit=limit, budget=budget)

    async def context(self, message: str, *, budget: int = 4000) -> str:
        return await asyncio.to_thread(self._memory.context, message, budget=budget)

    async def read(self, node_id: int, *, conditional: bool = False, budget: int = 4000) -> str:
        return await asyncio.to_thread(self._memory.read, node_id, conditional=conditional, budget=budget)

    def tools(self) -> list[Callable[..., Awaitable[str]]]:
        return list(map(_on_a_thread, self._memory.tools()))

    @property
    def _memory(self) -> Memory:
        if self._opened is None:
            raise LedgerError("this AsyncMemory is not open yet: use `async with AsyncMemory.open(...)`, or await it")
        return self._opened


def own_source(ledger: Ledger, principal: Principal) -> str:
    if principal.own_source:
        return principal.own_source
    # A login that acts as itself has only the sources that it was granted.
    models = [s.name for s in ledger.sources() if s.kind is SourceKind.MODEL and s.name in principal.sources]
    if len(models) != 1:
        raise NotAllowed(f"{principal.name} may not write in its own words, which takes one model source of its own.")
    return models[0]


def _on_a_thread(tool: Callable[..., str]) -> Callable[..., Awaitable[str]]:
    @wraps(tool)
    async def call(*args: Any, **options: Any) -> str:
        return await asyncio.to_thread(tool, *args, **options)

    return call
