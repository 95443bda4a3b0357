"""The `ledger` command. Each command is a few lines over a `Ledger` method, and imports it only when it runs."""

from ledger.cli.app import main

__all__ = ["main"]
