"""Reads files with a pack, and stores what they say.

Every file is read to its end before anything is stored, so a bad line stores nothing. The readings wait in a temporary
file meanwhile, and then go in as short writes, so neither memory nor the ledger's head is held for a whole file.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ledger import limits
from ledger.db.session import Session
from ledger.files import opened
from ledger.ingest.batches import Batch, register_pack, store_batches
from ledger.ingest.pack import Pack
from ledger.ingest.past import Edition, Past, guesses, storable_settings, with_fixed
from ledger.ingest.reader import read
from ledger.ingest.readings import Reading
from ledger.ingest.results import Ingested
from ledger.ingest.spool import Spool, spooling
from ledger.ingest.survey import Survey

# Told what is being done, how much of it is done, and how much there is if that is known.
Progress = Callable[[str, int, int | None], None]

_FACTS_AT_ONCE = 1000
_ENTRIES_AT_ONCE = 2000
_CHARACTERS_AT_ONCE = limits.RECORD_BYTES // 16  # JSON may spend six bytes on a character.


@dataclass(frozen=True, slots=True)
class _Spooled:
    file: str
    survey: Survey
    batches: int


def ingest(session: Session, files: Sequence[str | Path], pack: Pack, progress: Progress) -> list[Ingested]:
    pack = with_past(session, pack)
    with spooling() as spool:
        spooled = [_spool(pack, str(file), spool, progress) for file in files]
        warnings = register_pack(session, pack.declarations)
        results = [_store(session, pack, file, spool, progress) for file in spooled]
    return [replace(each, warnings=(*warnings, *each.warnings)) for each in results[:1]] + results[1:]


def with_past(session: Session, pack: Pack) -> Pack:
    ((editions, ends, has_unrecorded),) = session.call("writer", "ledger_client.pack_past", pack.declarations.source)
    own = pack.declarations.edition
    editions += guesses(editions[-1] if editions else storable_settings(own)) if has_unrecorded else ()
    editions = [each for stored in editions for each in with_fixed(stored, own)]
    others = [each for place, each in enumerate(editions) if each != own and each not in editions[:place]]
    by_entry = defaultdict(list)
    for after, *end in ends:
        by_entry[after].append(tuple(end))
    return replace(pack, past=Past(pack.past.now, list(map(Edition.of, others)), by_entry))


def _spool(pack: Pack, file: str, spool: Spool[Batch], progress: Progress) -> _Spooled:
    survey, before = Survey(pack), len(spool)
    with opened(file) as (stream, name):
        size = Path(file).stat().st_size if file != "-" else 0
        readings = read(pack, stream, name, lambda done: progress(f"reading {name}", done, size or None), survey.note)
        for batch in batches(readings, survey):
            spool.add(Batch.of_readings(batch))
    return _Spooled(file, survey, len(spool) - before)


def _store(session: Session, pack: Pack, file: _Spooled, spool: Spool[Batch], progress: Progress) -> Ingested:
    def reported() -> Iterator[Batch]:
        for done, batch in enumerate(spool.take(file.batches), 1):
            yield batch
            progress(f"storing {file.file}", done, file.batches)

    declared = pack.declarations
    stored, erased, superseded = store_batches(session, declared.source, reported(), declared.marks, declared.name)
    survey = file.survey
    return Ingested(file.file, survey.entries, survey.matched, stored, erased, superseded, survey.warnings())


def batches(readings: Iterable[Reading], survey: Survey) -> Iterator[list[Reading]]:
    """Cut readings into short writes. The survey sees each before an excerpt that no fact needs is dropped."""
    batch: list[Reading] = []
    facts = characters = 0
    for reading in readings:
        survey.see(reading)
        batch.append(
            reading
            if reading.facts
            else Reading(reading.origin, reading.source_ref, "", None, (), reading.rest, reading.formers)
        )
        facts += len(reading.facts)
        characters += len(reading.facts) * len(reading.excerpt) + len(reading.rest or "")
        if facts >= _FACTS_AT_ONCE or len(batch) >= _ENTRIES_AT_ONCE or characters >= _CHARACTERS_AT_ONCE:
            yield batch
            batch, facts, characters = [], 0, 0
    if batch:
        yield batch
