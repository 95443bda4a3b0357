"""Tries a pack on a file. Nothing here opens a database, or keeps what it reads."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, fields, replace
from datetime import datetime
from pathlib import Path

from ledger.core.formula import show
from ledger.core.formula.syntax import Atom, Not
from ledger.files import opened
from ledger.ingest.entry import Entry
from ledger.ingest.extract import Extractor
from ledger.ingest.lint import rule_warnings
from ledger.ingest.numbers import Notation
from ledger.ingest.pack import Pack
from ledger.ingest.problems import Unreadable
from ledger.ingest.reader import line_of, read
from ledger.ingest.results import ExtractCount, NotedLine, PackCheck, PackWarning, SampleFact
from ledger.ingest.survey import Survey
from ledger.ingest.timeline import Timeline

_SHOWN_CHARACTERS = 200


@dataclass(frozen=True, slots=True, kw_only=True)
class _Counting(Extractor):
    """Notes which extract gives which fact. A reading does not say, since two extracts may give the same one."""

    most: int
    counts: Counter[str] = field(default_factory=Counter)
    samples: defaultdict[str, list[SampleFact]] = field(default_factory=lambda: defaultdict(list))

    def apply(
        self, entry: Entry, notation: Notation, timeline: Timeline
    ) -> tuple[tuple[Atom | Not, ...], datetime | None]:
        facts, timestamp = Extractor.apply(self, entry, notation, timeline)
        for extract in self.extracts if facts else ():
            for fact in Extractor.apply(replace(self, extracts=(extract,)), entry, notation, timeline)[0]:
                self.counts[extract.name] += 1
                if self.counts[extract.name] <= self.most:
                    self.samples[extract.name].append(SampleFact(entry.line, show(fact)))
        return facts, timestamp


def check_pack(pack_file: str | Path, file: str, sample: int, **settings: object) -> PackCheck:
    """`sample` bounds the facts shown for each extract, and the unmatched lines."""
    pack = Pack.load(pack_file, **settings)
    counting = _Counting(**{part.name: getattr(pack.extractor, part.name) for part in fields(Extractor)}, most=sample)
    survey = Survey(pack)
    problems: list[NotedLine] = []
    faulted: Counter[int] = Counter()
    unmatched: list[NotedLine] = []

    def note(problem: Unreadable) -> None:
        if problem.is_minor:
            return survey.note(problem)
        cause = str(problem) if problem.field is None else f"field {problem.field}: {problem}"
        problems.append(NotedLine(problem.line, cause))
        faulted[problem.line] += 1
        return None

    with opened(file) as (stream, name):
        for reading in read(replace(pack, extractor=counting), stream, name, on_unreadable=note):
            line = line_of(reading)
            if faulted[line] and not reading.facts:  # It is unreadable, not unmatched.
                faulted[line] -= 1
                continue
            survey.see(reading)
            if not reading.facts and len(unmatched) < sample:
                text = reading.excerpt.partition("\n")[0]
                unmatched.append(NotedLine(line, text[:_SHOWN_CHARACTERS] + "..." * (len(text) > _SHOWN_CHARACTERS)))

    extracts = tuple(
        ExtractCount(each.name, each.predicate.name, counting.counts[each.name], tuple(counting.samples[each.name]))
        for each in counting.extracts
    )
    idle = "gives no fact from an entry that can be read" if problems else "matches nothing in this file"
    warnings = (
        *(PackWarning("input", message) for message in survey.warnings()),
        *(PackWarning(extract.extract, idle) for extract in extracts if not extract.facts),
        *rule_warnings(pack),
    )
    return PackCheck(
        file=file,
        entries=survey.entries + len(problems),
        matched=survey.matched,
        unmatched=survey.entries - survey.matched,
        unreadable=len(problems),
        extracts=extracts,
        unmatched_sample=tuple(unmatched),
        problems=tuple(sorted(problems, key=lambda problem: problem.line)),
        warnings=warnings,
    )
