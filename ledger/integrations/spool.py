"""Captures that wait for the database, each in a private file."""

import json
import logging
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from platformdirs import user_state_path
from psycopg.conninfo import conninfo_to_dict

from ledger.db.address import configured_url
from ledger.db.connection import connection_options, libpq_url
from ledger.files import new_file
from ledger.integrations.runs import digest
from ledger.memory.captures import Capture
from ledger.redaction import redacted


class Spool:
    """Processes may share it. Each database has its own, which a change of password does not lose."""

    def __init__(self, url: str | None) -> None:
        url = libpq_url(url or configured_url() or "")
        connection_options(url)  # It refuses what is no URL, without quoting a password.
        given = conninfo_to_dict(url)
        place = (
            [given.get(name) for name in ("host", "port", "dbname", "service")] if given else os.getenv("LEDGER_HOME")
        )
        self._folder = Path(os.environ.get("LEDGER_SPOOL") or user_state_path("belief-ledger")) / digest(place)

    def keep(self, ledger: str, capture: Capture) -> None:
        self._folder.mkdir(0o700, parents=True, exist_ok=True)
        fields = vars(capture) | {"text": redacted(capture.text), "ref": capture.ref and redacted(capture.ref)}
        with new_file(self._folder / f"{digest(ledger)}-{time.time_ns()}-{uuid4().hex[:8]}.json", False) as file:
            file.write(json.dumps([ledger, fields], default=str).encode())

    def ledgers(self) -> list[str]:
        found: dict[str, list[str]] = {}
        for path in self._folder.glob("[!.]*.json"):
            key = path.name.partition("-")[0]
            found[key] = found.get(key) or [ledger for ledger, _ in _read(path)]
        return [ledger for each in found.values() for ledger in each]

    def take(self, ledger: str) -> Iterator[dict[str, object]]:
        """The oldest first. Each is let go when the next is asked for."""
        for path in sorted(self._folder.glob(f"{digest(ledger)}-*.json")):
            yield from (fields for _, fields in _read(path))
            path.unlink(missing_ok=True)


def _read(path: Path) -> list[tuple[str, dict[str, object]]]:
    with suppress(FileNotFoundError):  # Another process has stored it.
        try:
            ledger, fields = json.loads(path.read_bytes())
            return [(ledger, fields)]
        except (ValueError, TypeError):
            logging.getLogger("ledger.memory").error("%s is damaged, and is set aside.", path.rename(f"{path}.damaged"))
    return []
