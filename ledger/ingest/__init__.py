"""Packs, and the reading of files with them. Nothing here touches the database."""

from ledger.ingest.pack import Pack
from ledger.ingest.reader import read
from ledger.ingest.survey import Survey

__all__ = ["Pack", "Survey", "read"]
