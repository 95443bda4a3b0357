"""An asyncio client for `ledger serve`. It loads no database driver."""

from ledger.client.ledger import AsyncLedger

__all__ = ["AsyncLedger"]
