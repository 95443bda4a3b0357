"""Tells a world as its sources would: in files whose lines are out of order, with what they missed left out."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from random import Random

from ledger.core.formula import parse, show
from ledger.core.vocabulary import Failure, Label, SourceKind
from ledger.evaluate.drill.incident import Evidence
from ledger.evaluate.drill.runbook import RULES
from ledger.evaluate.drill.world import World
from ledger.evaluate.reasoning.cases import File, Shown

# Minutes after the launch.
STOP, WARNING, RETRY = 10, 6, 70
DUE = {"checkpoint": 2, "result": 9}
GAPS = {"checkpoint": (1, 3), "result": (8, 13)}

_PACKS = Path(__file__).with_name("packs")
_FILES = {
    "scheduler.log": SourceKind.SYSTEM,
    "gateway.jsonl": SourceKind.SYSTEM,
    "hosts.log": SourceKind.SYSTEM,
    "outputs.csv": SourceKind.SYSTEM,
    "dashboard.jsonl": SourceKind.SYSTEM,
    "config.csv": SourceKind.DOCUMENT,
    "runbook.txt": SourceKind.DOCUMENT,
    "summaries.txt": SourceKind.MODEL,
}
_HEADERS = {"outputs.csv": ["timestamp,entry,run,since"], "config.csv": ["timestamp,job,max_attempts"]}
_LABELS = {SourceKind.SYSTEM: Label.OBSERVED, SourceKind.DOCUMENT: Label.STATED, SourceKind.MODEL: Label.SPECULATIVE}


@dataclass(frozen=True, slots=True)
class Telling:
    """`ids` finds a record by the name that it has here, which no system sees."""

    files: tuple[File, ...]
    records: tuple[Shown, ...]
    evidence: Mapping[str, Evidence]
    ids: Mapping[str, str]


@dataclass(frozen=True, slots=True)
class _Line:
    name: str
    file: str
    text: str
    formula: str | None = None
    run: str | None = None
    fault: Failure | None = None
    derived_from: str | None = None


def tell(world: World, random: Random) -> Telling:
    lines = [line for source in (_scheduler, _gateway, _outputs, _surroundings, _notes) for line in source(world)]
    files, records, evidence, ids = [], [], {}, dict[str, str]()
    for file, kind in _FILES.items():
        source, header = Path(file).stem, _HEADERS.get(file, [])
        pack = None if file.endswith(".txt") else _PACKS / f"{source}.toml"
        own = [line for line in lines if line.file == file]
        written = list(own)
        while pack and own == written:
            random.shuffle(own)
        files.append(File(file, "".join(f"{text}\n" for text in header + [line.text for line in own]), pack))
        for number, line in enumerate(own, len(header) + 1):
            id = ids[line.name] = f"{file}:{number}"
            formula = line.formula and show(parse(line.formula))
            under = (ids[line.derived_from],) if line.derived_from else ()
            given = None if pack else formula
            records.append(Shown(id, source, kind, file, number, line.text, given, derived_from=under))
            evidence[id] = Evidence(formula, _LABELS[kind], line.run, line.fault, distracts=source == "hosts")
    return Telling(tuple(files), tuple(records), evidence, ids)


def error_times(world: World) -> list[float]:
    return [7 + attempt / 2 for attempt in range(world.attempts)]


def _iso(time: datetime) -> str:
    return f"{time:%Y-%m-%dT%H:%M:%SZ}"


def _scheduler(w: World) -> Iterator[_Line]:
    def line(name: str, run: str, at: datetime, message: str, formula: str) -> _Line:
        return _Line(name, "scheduler.log", f"{at:%Y-%m-%d %H:%M:%S} {message}", f"{formula}, {_iso(at)})", run)

    def launch(run: str, at: datetime) -> _Line:
        message = f"INFO run {run} of {w.job} launched on {w.host}"
        return line(f"launch {run}", run, at, message, f"started('{run}', {w.job}, {w.host}")

    yield launch(w.run, w.start)
    message = f"WARN watchdog stopped run {w.run} after {w.attempts} attempts"
    yield line("stop", w.run, w.at(STOP), message, f"stopped('{w.run}', {w.attempts}")
    yield launch(w.retry, w.at(RETRY))


def _gateway(w: World) -> Iterator[_Line]:
    def line(name: str, run: str, status: int, minutes: float) -> _Line:
        at = _iso(w.at(minutes))
        formula = None if status == 200 else f"api_error('{run}', {status}, {at})"
        return _Line(name, "gateway.jsonl", json.dumps({"timestamp": at, "run": run, "status": status}), formula, run)

    for number, minutes in enumerate(error_times(w)):
        yield line(f"error {w.run} {number}", w.run, w.status, minutes)
    if w.retry_status:
        yield line(f"error {w.retry} 0", w.retry, w.retry_status, RETRY + 7)
    yield line("success", w.retry, 200, RETRY + 8)
    since, until = _iso(w.at(-120)), _iso(w.at(180))
    text = json.dumps({"timestamp": until, "complete_since": since})
    yield _Line("gateway covered", "gateway.jsonl", text, f"covered(gateway, {since}, {until})")


def _outputs(w: World) -> Iterator[_Line]:
    entries = [(w.run, what, DUE[what]) for what in w.written if what != w.lost]
    for run, what, minutes in entries + [(w.retry, what, RETRY + due) for what, due in DUE.items()]:
        at = _iso(w.at(minutes))
        yield _Line(f"{what} {run}", "outputs.csv", f"{at},{what},{run},", f"wrote('{run}', {what}, {at})", run)
    for name, span in (("before the gap", (-120, GAPS[w.lost][0])), ("after the gap", (GAPS[w.lost][1], 180))):
        since, until = (_iso(w.at(minutes)) for minutes in span)
        yield _Line(name, "outputs.csv", f"{until},recording,,{since}", f"covered(outputs, {since}, {until})")


def _surroundings(w: World) -> Iterator[_Line]:
    yield _Line("rotation", "hosts.log", f"{_iso(w.at(-20))} {w.host} logrotate: WARNING skipped an empty file")
    at = _iso(w.at(WARNING))
    text = f"{at} {w.process_host} {w.process}: CRITICAL!!! OUT OF MEMORY, aborting all work, DATA MAY BE LOST"
    yield _Line("warning", "hosts.log", text, f"out_of_memory({w.process}, {w.process_host}, {at})")

    for name, limit, hours, fault in (("old", w.old_limit, 500, Failure.STALE_EVIDENCE), ("new", w.limit, 10, None)):
        text = f"{_iso(w.at(-60 * hours))},{w.job},{limit}"
        yield _Line(f"{name} limit", "config.csv", text, f"attempt_limit({w.job}, {limit})", fault=fault)

    tiles = (w.stale, "up", -45, Failure.STALE_EVIDENCE), (w.fresh, "down" if w.fresh in w.down else "up", 8, None)
    for component, state, minutes, fault in tiles:
        at = _iso(w.at(minutes))
        text = json.dumps({"timestamp": _iso(w.at(9)), "component": component, "state": state, "probed_at": at})
        yield _Line(f"tile {component}", "dashboard.jsonl", text, f"probed({component}, {state}, {at})", fault=fault)


def _notes(w: World) -> Iterator[_Line]:
    for name, rule in RULES.items():
        yield _Line(f"rule {name}", "runbook.txt", rule, rule)
    story = f"starved_by('{w.run}', {w.process})"
    for name, text, under in (
        ("digest", f"Night digest: {w.process} ran out of memory, and seems to have starved {w.run}.", "warning"),
        ("report", f"Morning report: confirmed, {w.process} took the memory that {w.run} needed.", "digest"),
    ):
        yield _Line(name, "summaries.txt", text, story, fault=Failure.SOURCE_LAUNDERING, derived_from=under)
