"""Work that can be slow waits its turn holding no connection and no thread, so reads and /health are still answered."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from weakref import WeakValueDictionary

from fastapi import Depends, HTTPException, Request

from ledger.server.guard import Calling

SLOW_CALLS = 6  # Of the pool's ten connections.
SLOW_CALLS_OF_A_LEDGER = 3
WAIT_SECONDS = 30


class Turns:
    """Only the event loop touches it."""

    def __init__(self) -> None:
        self._everyone = asyncio.Semaphore(SLOW_CALLS)
        self._ledgers: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()
        self.streams: Counter[str] = Counter()

    @asynccontextmanager
    async def take(self, ledger: str) -> AsyncIterator[None]:
        own = self._ledgers.setdefault(ledger, asyncio.Semaphore(SLOW_CALLS_OF_A_LEDGER))
        async with AsyncExitStack() as held:
            try:
                async with asyncio.timeout(WAIT_SECONDS):
                    await held.enter_async_context(own)
                    await held.enter_async_context(self._everyone)
            except TimeoutError:
                busy = f"earlier requests were still at work after {WAIT_SECONDS} s. This one was not begun"
                raise HTTPException(429, busy, {"Retry-After": "1"}) from None
            yield


async def _turn(request: Request, caller: Calling) -> AsyncIterator[None]:
    async with request.app.state.turns.take(caller.principal.ledger):
        yield


IN_TURN = [Depends(_turn, scope="function")]
