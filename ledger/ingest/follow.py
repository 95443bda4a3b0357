"""Follows a file as it grows and is rotated, and stores what it says.

Reading does not wait for storing. While the database is away the readings queue in a temporary file, so a rotation
during an outage loses nothing. Storing a reading twice changes nothing, so a write in doubt is simply made again.
"""

import threading
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from ledger.db.session import Session
from ledger.errors import BadInput, Unavailable
from ledger.ingest.batches import register_pack, store_readings
from ledger.ingest.pack import Pack
from ledger.ingest.pieces import Growing
from ledger.ingest.reader import line_of
from ledger.ingest.readings import Reading
from ledger.ingest.results import Followed
from ledger.ingest.spool import Spool
from ledger.ingest.store import batches, with_past
from ledger.ingest.survey import Survey
from ledger.ingest.tail import Tail
from ledger.rules.passes import apply_contested

_PAUSE_SECONDS = 0.25
_WRITES_AT_ONCE = 4  # So that a long backlog keeps no one from looking at the file, or from stopping.


def follow(session: Session, file: str | Path, pack: Pack, stop: threading.Event) -> Iterator[Followed]:
    """Yield what each look brings, if anything, until `stop` is set. One more look is taken after that."""
    try:
        with closing(Follower(session, file, pack)) as follower:
            while True:
                stopping = stop.is_set()
                found = follower.look(finish=stopping)
                if found.entries or found.warnings or found.unreadable or found.notices:
                    yield found
                if stopping or follower.fault:
                    break
                if not follower.is_behind:
                    stop.wait(_PAUSE_SECONDS)
            if follower.unstored:
                raise Unavailable(
                    f"stopped while the database was away. Entries read but not stored: {follower.unstored:,}. "
                    f"Ingest {file} again, and any file that it was rotated to."
                )
            if follower.fault:
                raise follower.fault
    except OSError as error:
        raise Unavailable(f"cannot read {file}, or keep a temporary file: {error.strerror}") from error


class Follower:
    """Does nothing between calls of `look`, and never sleeps.

    While it `is_behind`, another look would find more. A `fault` of a whole file, such as its header, is the end.
    """

    def __init__(self, session: Session, file: str | Path, pack: Pack) -> None:
        self._session = session
        self._name = str(file)
        self._files: dict[int, Growing] = {}
        self._survey = Survey(pack)
        self._minor: list[str] = []
        self.unstored = 0
        self.fault: BadInput | None = None
        self._is_cut_off = self._has_warned = self.is_behind = False
        self._tail = Tail(Path(file))
        try:
            self._pack = with_past(session, pack)
            self._minor += register_pack(session, pack.declarations)
            store_readings(session, pack.declarations, [])  # A missing grant shows now, not hours later.
            self._backlog = Spool[list[Reading]]()
        except BaseException:
            self._tail.close()
            raise

    def close(self) -> None:
        self._tail.close()
        self._backlog.close()
        for file in self._files.values():
            file.close()

    def look(self, *, finish: bool = False) -> Followed:
        """Read what is new, and store some of what has been read: all of it, to `finish`."""
        unreadable = self._read()
        notices, self._minor = self._tail.take_notices() + self._minor, []
        counts: list[tuple[int, ...]] = [(0, 0, 0, 0, 0)]
        try:
            while self.unstored and (finish or self.fault or len(counts) <= _WRITES_AT_ONCE):
                batch = self._backlog.first()
                stored = self._store(batch, unreadable)
                self._backlog.drop()
                self.unstored -= len(batch)
                counts.append((len(batch), sum(bool(reading.facts) for reading in batch), *stored))
        except Unavailable as error:
            if not self._is_cut_off:
                notices.append(f"{str(error).splitlines()[0]}; still reading, and trying again")
            self._is_cut_off = True
        else:
            if self._is_cut_off:
                notices.append("the database is back")
            self._is_cut_off = False
            self.is_behind |= bool(self.unstored)
        entries, matched, new, erased, superseded = map(sum, zip(*counts, strict=True))
        return Followed(
            self._name, entries, matched, new, erased, superseded, self._warnings(), tuple(unreadable), tuple(notices)
        )

    def _warnings(self) -> tuple[str, ...]:
        """The fit of the pack is judged once, on what the file holds when it is first read to its end."""
        if self._has_warned or self.is_behind or not self._survey.entries:
            return ()
        self._has_warned = True
        return self._survey.warnings()

    def _read(self) -> list[str]:
        if len(self._backlog) >= _WRITES_AT_ONCE and not self._is_cut_off:
            self.is_behind = True
            return []
        unreadable: list[str] = []
        self.is_behind = False
        for piece in self._tail.look():
            if piece.generation not in self._files:
                self._files[piece.generation] = Growing(self._pack, self._name)
            file = self._files[piece.generation]
            try:
                readings, problems = file.feed(piece.data, more_waiting=piece.more_waiting, is_last=piece.is_last)
            except BadInput as fault:
                self.fault = fault
                break
            for batch in batches(readings, self._survey):
                self._backlog.add(batch)
                self.unstored += len(batch)
            for problem in problems:
                (self._minor if problem.is_minor else unreadable).append(str(problem.in_file(self._name)))
            self.is_behind = piece.more_waiting
            if piece.is_last:
                self._files.pop(piece.generation).close()
        return unreadable

    def _store(self, batch: list[Reading], unreadable: list[str]) -> tuple[int, ...]:
        """An entry that the database refuses must not take its neighbours with it."""
        try:
            stored = store_readings(self._session, self._pack.declarations, batch)
            apply_contested(self._session)
            return stored
        except BadInput as error:
            if len(batch) == 1:
                unreadable.append(f"{self._name}, line {line_of(batch[0])}: {error}")
                return 0, 0, 0
        halves = batch[: len(batch) // 2], batch[len(batch) // 2 :]
        return tuple(map(sum, zip(*(self._store(half, unreadable) for half in halves), strict=True)))
