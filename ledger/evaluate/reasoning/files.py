"""Renders a case as a log, a table of config, JSON records and notes, or wholly as prose.

Only the records, the query and the seed are read here, never the gold.
"""

import json
from pathlib import Path
from random import Random

from ledger.evaluate.reasoning.cases import Case, Evidence, File, Perturbation, Rendered, Shown
from ledger.evaluate.reasoning.drafts import CONFIG, DIGEST, INVENTORY, LOG, OPERATOR, RUNBOOK, stamp
from ledger.evaluate.reasoning.wording import VOCABULARY, pick, say, split

_PACKS = Path(__file__).with_name("packs")
_NOTES, _PROSE = "notes.txt", "account.txt"
_FILES = {LOG: "service.log", CONFIG: "config.csv", INVENTORY: "inventory.jsonl"}
_HEADERS = {_FILES[CONFIG]: ["id,service,key,value"]}
_QUESTIONS = ("Is {0} due for {1}?", "Does the evidence make {0} due for {1}?", "Is {1} due for {0}?")
_LOG_LINES = {
    "event": ("{0}: {1} detected", "saw {1} on {0}"),
    "load": ("{0}: load is {1}", "measured load {1} on {0}"),
    "state": ("{0}: state is now {1}", "entered state {1} on {0}"),
}
_KEYS = {
    "flag": ("service", "flag"),
    "link": ("service", "kind", "to"),
    "reported": ("service", "kind", "by"),
    "causes": ("service", "breaks"),
    "due": ("service", "action"),
}
_TELLERS = {
    LOG: ("The service log shows that {}", "By the service log, {}"),
    CONFIG: ("The config says that {}", "By the config, {}"),
    INVENTORY: ("The inventory records that {}", "By the inventory, {}"),
    RUNBOOK: ("The runbook says that {}", "By the runbook, {}"),
    OPERATOR: ("An operator wrote: looks like {}", "An operator wrote: my guess is that {}"),
    DIGEST: ("A model's summary says that {}", "A model summed up: {}"),
}


def render(case: Case, *, prose: bool = False) -> Rendered:
    """What a system sees. With `prose` no record has a formula or a pack, so only a model can read it."""
    seed, changes = case.plan.seed, case.plan.perturbations
    words = Random(f"{seed} words")
    paraphrased = Perturbation.PARAPHRASE in changes
    question = pick(_QUESTIONS, words.randrange(6) + paraphrased).format(*split(case.query)[1])
    worded = [(record, words.randrange(6) + paraphrased) for record in case.evidence]
    if Perturbation.ORDER in changes:
        Random(f"{seed} order").shuffle(worded)

    lines: dict[str, list[str]] = {}
    records = []
    for record, variant in worded:
        file = _PROSE if prose else _FILES.get(record.source, _NOTES)
        written = lines.setdefault(file, list(_HEADERS.get(file, ())))
        written.append(_sentence(record, variant) if file in {_PROSE, _NOTES} else _entry(record, variant))
        formula = record.formula if file == _NOTES else None
        place = (record.id, record.source, record.kind, file, len(written), written[-1])
        records.append(Shown(*place, formula, record.valid_from, record.valid_until, record.derived_from))
    packs = {name: _PACKS / f"{source}.toml" for source, name in _FILES.items()}
    files = tuple(File(name, "\n".join(lines[name]) + "\n", packs.get(name)) for name in sorted(lines))
    return Rendered(case.id, question, case.query, files, tuple(records), VOCABULARY)


def _entry(record: Evidence, variant: int) -> str:
    name, arguments = split(record.formula)
    predicate = name.removeprefix("not ")
    if record.timestamp:
        message = pick(_LOG_LINES[name], variant).format(*arguments)
        level, tail = ("FATAL", " - giving up, data may be lost") if record.dramatic else ("INFO", "")
        return f"{stamp(record.timestamp)} {level} [{record.id}] {message}{tail}"
    if record.source == CONFIG:
        rest = {"member": ["group", *arguments[1:]], "muted": ["muted", json.dumps(name == predicate)]}
        return ",".join((record.id, arguments[0], *rest.get(predicate, arguments[1:])))
    fields: list[tuple[str, str | bool]] = [("type", predicate), *zip(_KEYS[predicate], arguments, strict=True)]
    if predicate == "due":
        fields.append(("holds", name == predicate))
    return json.dumps({"id": record.id, **dict(reversed(fields) if variant % 2 else fields)})


def _sentence(record: Evidence, variant: int) -> str:
    text = pick(_TELLERS[record.source], variant).format(say(record.formula, variant))
    if record.timestamp and stamp(record.timestamp) not in text:
        text += f", as of {stamp(record.timestamp)}"
    if record.dramatic:
        text += ", and it was fatal: data may be lost"
    if record.valid_from:
        until = f" until {record.valid_until:%Y-%m-%d}" if record.valid_until else ""
        text += f" (in force from {record.valid_from:%Y-%m-%d}{until})"
    if record.derived_from:
        text += f" (drawn from {', '.join(record.derived_from)})"
    return f"[{record.id}] {text}."
