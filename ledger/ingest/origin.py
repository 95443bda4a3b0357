"""Origins: what identifies an entry, however its file is named or saved and whatever is extracted from it.

Stored evidence is found again by its origin, so a change to what is hashed here would count old entries as new.
"""

import hashlib
import json
import re
import sqlite3
from contextlib import suppress

from ledger.errors import Unavailable
from ledger.ingest.clock import Clock
from ledger.ingest.entry import Entry, nfc
from ledger.ingest.numbers import plain_number, read_number
from ledger.ingest.schema import Format

_ZERO_PADDED = re.compile(r"[+-]?0[0-9]")
_TIME_OF_DAY = re.compile(r"([0-9]{1,2})(:[0-9]{2})(:[0-9]{2})?(?:(?<=:..:..)[.,]([0-9]+))?")
_PLAIN_INTEGER = re.compile("[0-9]+")
_DIGIT = re.compile(r"\d")
# Longer values are taken as text, unexamined.
_LONGEST_SPELLING = 256


def identity_of(entry: Entry, file_format: Format, clock: Clock, decimal: str | None) -> str:
    """Of a log, the first line, since those that continue it may not all be written yet. The ledger compares them.

    Of a row, the fields that have a value. Each is normalised by its look: declared types change as a pack is edited.
    """
    if file_format == "log":
        return nfc(entry.excerpt.partition("\n")[0]).rstrip()
    fields = ((name, _normalised(value.strip(), clock, decimal)) for name, value in entry.fields)
    return json.dumps(sorted(field for field in fields if field[1]))


def _normalised(value: str, clock: Clock, decimal: str | None) -> str:
    if len(value) > _LONGEST_SPELLING or not _DIGIT.search(value):
        # Spreadsheets write TRUE for true.
        return value.lower() if value.lower() in ("true", "false") else value
    if _PLAIN_INTEGER.fullmatch(value):
        return value
    if (number := plain_number(value, decimal)) is not None:
        # 007 is an identifier, and another one than 7.
        if not _ZERO_PADDED.match(number):
            with suppress(ValueError):
                return f"{read_number(number):f}"
        return value
    if found := _TIME_OF_DAY.fullmatch(value):
        hour, minute, second, fraction = found.groups("")
        return f"{hour:0>2}{minute}{second or ':00'}.{fraction.rstrip('0')}".removesuffix(".")
    return clock.spelling(value) or value


class Origins:
    """Gives the entries of one file their origins. The counts are in a temporary database, which spills to disk."""

    def __init__(self) -> None:
        # The generator that holds this may be resumed from any thread, though never from two at once.
        self._counts = sqlite3.connect("", check_same_thread=False).cursor()
        self._counts.executescript(
            """
            pragma journal_mode = off;
            pragma cache_size = -16384;
            create table seen (digest blob primary key, times integer not null) without rowid;
            """
        )

    def next(self, identity: str, is_former: bool = False) -> str:
        """Return the origin of the next entry with this identity. Former origins are counted apart."""
        digest = hashlib.sha256(identity.encode()).digest()[:16]
        try:
            ordinal = self._count(digest + bytes(is_former))
        except sqlite3.OperationalError as error:
            raise Unavailable(f"cannot count entries in a temporary file: {error}. Check TMPDIR for room.") from None
        return f"entry:{digest.hex()}#{ordinal}"

    def close(self) -> None:
        self._counts.connection.close()

    def _count(self, digest: bytes) -> int:
        if self._counts.execute("insert or ignore into seen values (?, 1)", (digest,)).rowcount:
            return 1
        self._counts.execute("update seen set times = times + 1 where digest = ?", (digest,))
        return int(self._counts.execute("select times from seen where digest = ?", (digest,)).fetchone()[0])
