"""Requests wait their turn holding no connection and no thread, so a ledger that is stalled holds up only its own."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from weakref import WeakValueDictionary

from fastapi import HTTPException

WAIT_SECONDS = 15


class Turns:
    """Each ledger has one turn of its own, and may have some of the `spare` ones. Only the event loop touches it."""

    def __init__(self, at_once: int, spare: int) -> None:
        self._everyone, self._spare = asyncio.Semaphore(at_once), asyncio.Semaphore(spare)
        self._ledgers: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()
        self.waiting = 0

    @asynccontextmanager
    async def take(self, ledger: str) -> AsyncIterator[None]:
        own = self._ledgers.setdefault(ledger, asyncio.Semaphore())
        async with AsyncExitStack() as held:
            self.waiting += 1
            try:
                async with asyncio.timeout(WAIT_SECONDS):
                    await held.enter_async_context(self._spare if own.locked() and not self._spare.locked() else own)
                    await held.enter_async_context(self._everyone)
            except TimeoutError:
                busy = f"earlier requests were still at work after {WAIT_SECONDS} s. This one was not begun"
                raise HTTPException(
                    429, f"{busy}. /v1/status says who holds the ledger", {"Retry-After": "1"}
                ) from None
            finally:
                self.waiting -= 1
            yield
