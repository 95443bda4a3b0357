"""Which database and which ledger the settings name."""

import os

from ledger.db.embedded.server import EmbeddedServer


def configured_url() -> str | None:
    return os.environ.get("LEDGER_URL") or None


def database_url() -> str:
    """`LEDGER_URL`, or else the embedded server's, once it is running."""
    return configured_url() or EmbeddedServer().start()


def ledger_name() -> str:
    return os.environ.get("LEDGER_NAME") or "default"
