"""Packs, and the reading of files with them. Nothing here touches the database."""

from ledger.ingest.pack import Pack
from ledger.ingest.reader import read

__all__ = ["Pack", "read"]
