"""Follows the hash chain from its first entry, and compares every row with the seal that its write gave it.

The entries are hashed here, so the link from a kept head to the seals does not rest on the database's functions.
"""

import hashlib
import json
from collections.abc import Iterator
from decimal import Decimal

from ledger import progress
from ledger.audit.results import Fault, Head, Problem
from ledger.audit.snapshot import KINDS, SEAL_BYTES, Entry, HeadRow, Snapshot, subject

# The birth of a plain node is a change that has no row. The node's own seal covers it.
_BLANK = bytes(SEAL_BYTES)


def entry_hash(previous: bytes, entry: Entry, seals_hash: bytes) -> bytes:
    """The SHA-256 of a JSON array, spelled as PostgreSQL spells jsonb."""
    fields = [previous.hex(), entry.position, entry.written_at, entry.login, entry.action, entry.reason]
    parts = [*(json.dumps(field, ensure_ascii=False) for field in fields), entry.spans, f'"{seals_hash.hex()}"']
    return hashlib.sha256(f"[{', '.join(parts)}]".encode()).digest()


class _Rows:
    """The stored rows of one kind, read in step with the seals that the chain has for them."""

    def __init__(self, snapshot: Snapshot, kind: str, problems: list[Problem]) -> None:
        self.last_sealed = 0
        self._kind = kind
        self._problems = problems
        self._stored = snapshot.seals(kind)
        self._next = next(self._stored, None)

    def expect(self, row_id: int, seal: bytes, position: int) -> None:
        self.disown(before=row_id)
        self.last_sealed = row_id
        if seal == _BLANK and self._kind == "change":
            return
        if self._next is None or self._next[0] != row_id:
            self._report(row_id, Fault.REMOVED, f"write {position} added it, and it is gone")
            return
        if self._next[1] != seal:
            self._report(row_id, Fault.ALTERED, f"it is not as write {position} sealed it")
        self._next = next(self._stored, None)

    def disown(self, before: int | None = None) -> None:
        """Report the rows that the chain has passed over."""
        while self._next is not None and (before is None or self._next[0] < before):
            self._report(self._next[0], Fault.ADDED, "no write seals it")
            self._next = next(self._stored, None)

    def _report(self, row_id: int, fault: Fault, detail: str) -> None:
        self._problems.append(Problem(subject(self._kind, row_id), fault, detail))


class ChainWalk:
    """One pass over a chain. It goes on past a fault, so that each is named and none is blamed on its neighbours."""

    def __init__(self, snapshot: Snapshot, kept: Head | None) -> None:
        self.problems: list[Problem] = []
        self.writes = 0
        self.rows = 0
        self._snapshot = snapshot
        self._kept = kept
        self._tables = {kind: _Rows(snapshot, kind, self.problems) for kind in KINDS}
        self._end = Head()
        self._end_as_computed = b""
        self._written_at: str | None = None
        self._hash_at_kept = b"" if kept and kept.position == 0 else None

    def run(self, stored: HeadRow) -> None:
        for entry in progress.each("checking the chain", self._snapshot.entries(), stored.head.position):
            if entry.position < 1:
                self._report(f"write {entry.position}", Fault.ADDED, "the chain begins at 1")
            else:
                self._follow(entry)
        for table in self._tables.values():
            table.disown()
        self._compare_head_row(stored)
        self._compare_kept_head()

    def _follow(self, entry: Entry) -> None:
        name = f"write {entry.position}"
        first_missing, last_missing = self._end.position + 1, entry.position - 1
        if first_missing <= last_missing:
            also = f", with all up to write {last_missing}" if last_missing > first_missing else ""
            self._report(f"write {first_missing}", Fault.REMOVED, f"its entry is gone from the chain{also}")

        seals_hash = self._compare_rows(entry)
        computed = entry_hash(self._end.hash, entry, seals_hash)
        # If only the hash of the entry before was altered, this one still follows from what that hash should be.
        if computed != entry.hash and entry_hash(self._end_as_computed, entry, seals_hash) == entry.hash:
            computed = entry.hash
        if computed != entry.hash and first_missing > last_missing:
            self._report(name, Fault.ALTERED, "its hash is not that of its entry and the one before")
        if self._written_at is not None and Decimal(entry.written_at) <= Decimal(self._written_at):
            self._report(name, Fault.INCONSISTENT, "it is dated no later than the write before")

        if self._kept and self._kept.position == entry.position:
            self._hash_at_kept = computed
        self._end, self._end_as_computed = Head(entry.position, entry.hash), computed
        self._written_at = entry.written_at
        self.writes += 1

    def _compare_rows(self, entry: Entry) -> bytes:
        """Returns the hash of the entry's seals."""
        spans = self._spans(entry)
        if not spans:
            self._report(f"write {entry.position}", Fault.ALTERED, "its list of rows does not fit its seals")
        sealed = ((kind, row_id) for kind, ids in spans for row_id in ids)
        digest = hashlib.sha256()
        for piece in entry.seals:
            digest.update(piece)
            for seal, (kind, row_id) in zip(_split(piece), sealed, strict=False):
                self._tables[kind].expect(row_id, seal, entry.position)
                self.rows += seal != _BLANK
        return digest.digest()

    def _spans(self, entry: Entry) -> list[tuple[str, range]]:
        """The ids that an entry seals. Empty unless each is new, and has exactly one seal."""
        try:
            listed = json.loads(entry.spans)
            spans = [(kind, range(first, last + 1)) for kind, (first, last) in sorted(listed.items())]
            new = all(ids.start > self._tables[kind].last_sealed for kind, ids in spans)
            return spans if new and sum(len(ids) for _, ids in spans) * SEAL_BYTES == entry.seal_bytes else []
        except (ValueError, TypeError, AttributeError, KeyError, OverflowError, RecursionError):
            return []

    def _compare_head_row(self, stored: HeadRow) -> None:
        if stored.head != self._end:
            self._report("head", Fault.ALTERED, f"it is {stored.head}, but the chain ends at {self._end}")
        elif stored.written_at != self._written_at:
            self._report("head", Fault.ALTERED, "its time is not that of the last write")
        for kind, table in self._tables.items():
            if stored.last_ids[kind] != table.last_sealed:
                detail = (
                    f"its last {subject(kind, 'is')} {stored.last_ids[kind]}, but the chain's is {table.last_sealed}"
                )
                self._report("head", Fault.ALTERED, detail)

    def _compare_kept_head(self) -> None:
        if self._kept is None or self._hash_at_kept == self._kept.hash:
            return
        position = self._kept.position
        if self._hash_at_kept is None:
            detail = f"the chain has no write {position}: it was cut short, or this is another ledger"
            self._report("kept head", Fault.REMOVED, detail)
        else:
            detail = f"write {position} has another hash: the chain was rewritten, or this is another ledger"
            self._report("kept head", Fault.ALTERED, detail)

    def _report(self, name: str, fault: Fault, detail: str) -> None:
        self.problems.append(Problem(name, fault, detail))


def _split(seals: bytes) -> Iterator[bytes]:
    return (seals[start : start + SEAL_BYTES] for start in range(0, len(seals), SEAL_BYTES))
