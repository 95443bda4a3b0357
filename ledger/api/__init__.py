"""The `Ledger` class, and the work that joins the layers beneath it. Each module is imported on first use."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ledger.api import (
        abducing,
        asking,
        auditing,
        bulk,
        deriving,
        exporting,
        following,
        formalizing,
        importing,
        ingesting,
        packets,
        queued,
        recalling,
        reviewing,
        routing,
        sampling,
        sheets,
        solving,
    )

__all__ = [
    "abducing",
    "asking",
    "auditing",
    "bulk",
    "deriving",
    "exporting",
    "following",
    "formalizing",
    "importing",
    "ingesting",
    "packets",
    "queued",
    "recalling",
    "reviewing",
    "routing",
    "sampling",
    "sheets",
    "solving",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in __all__:
            return import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
