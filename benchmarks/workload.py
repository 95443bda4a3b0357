"""What is written: records, a log and its pack. A number decides every value, so no two numbers share a node."""

import json
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from ledger import Ledger

Json = dict[str, Any]

PACK = Path(__file__).with_name("gateway.toml")
KEYED_PACK = PACK.with_name("fleet.toml")
_EPOCH = datetime(2024, 1, 1, tzinfo=UTC)


def add_sources(ledger: Ledger) -> None:
    ledger.add_source("log", "system")
    ledger.add_source("runbook", "document")


def seven_nodes(number: int) -> Json:
    """Three facts, a rule and three steps. The rule names the job, so that it too is new to the ledger."""
    job, host = f"'R-{number}'", f"'host-{number}'"
    started, failed = _time(number), _time(number + 180)
    facts = [f"started({job}, {started})", f"refused({job}, 429, {failed})", f"runs_on({job}, {host})"]
    excerpts = [f"{started} R-{number} started", f"{failed} R-{number} 429 Too Many Requests", f"R-{number} on {host}"]
    inputs = [
        {"evidence_id": f"E{n}", "source": "log", "source_ref": f"jobs.log:{3 * number + n}"}
        | {"timestamp": failed if n == 2 else started, "formula": formula, "excerpt": excerpt}
        for n, (formula, excerpt) in enumerate(zip(facts, excerpts, strict=True), 1)
    ]
    rule = f"started({job}, ?t0) and refused({job}, 429, ?t) and ?t - ?t0 < 10m -> throttled({job})"
    return {
        "producer": "benchmark",
        "question_or_trigger": f"Was R-{number} throttled, and where?",
        "evidence_nodes": [*inputs, {"evidence_id": "R1", "source": "runbook", "formula": rule}],
        "derived_nodes": [
            step("D1", f"{facts[0]} and {facts[1]}", "E1", "E2", transform="conjunction"),
            step("D2", f"throttled({job})", "D1", "R1"),
            step("D3", f"throttled({job}) and {facts[2]}", "D2", "E3", transform="conjunction"),
        ],
    }


def step(name: str, formula: str, *parents: str | int, transform: str = "rule_application") -> Json:
    return {"node_id": name, "formula": formula, "parent_node_ids": list(parents), "transform_type": transform}


def chains(count: int, length: int) -> Json:
    """`count` chains of `length` steps, all of which rest on the input `E`."""
    inputs = [
        {"evidence_id": "E", "source": "log", "source_ref": "E", "formula": "outage(db1)"},
        {"evidence_id": "R", "source": "runbook", "formula": "delayed(?c, ?n) -> delayed(?c, ?n + 1)"},
        *(
            {"evidence_id": f"S{c}", "source": "runbook", "formula": f"outage(db1) -> delayed({c}, 1)"}
            for c in range(count)
        ),
    ]
    steps = [
        step(f"D{c}.{n}", f"delayed({c}, {n})", *((f"D{c}.{n - 1}", "R") if n > 1 else ("E", f"S{c}")))
        for c in range(count)
        for n in range(1, length + 1)
    ]
    return {"producer": "benchmark", "evidence_nodes": inputs, "derived_nodes": steps}


def diamonds(count: int) -> Json:
    """There are 2 ** count paths from the last step to the input `E`."""
    inputs = [
        {"evidence_id": "E", "source": "log", "source_ref": "E", "formula": "top(0)"},
        {"evidence_id": "split", "source": "runbook", "formula": "top(?x) -> left(?x) and right(?x)"},
        {"evidence_id": "join", "source": "runbook", "formula": "left(?x) and right(?x) -> top(?x + 1)"},
    ]
    steps = []
    for n in range(count):
        steps += [step(f"{side}{n}", f"{side}({n})", f"T{n}" if n else "E", "split") for side in ("left", "right")]
        steps.append(step(f"T{n + 1}", f"top({n + 1})", f"left{n}", f"right{n}", "join"))
    return {"producer": "benchmark", "evidence_nodes": inputs, "derived_nodes": steps}


def running_total(length: int) -> Json:
    """Every step adds one more root."""
    inputs = [
        {"evidence_id": "D0", "source": "log", "formula": "total(0)"},
        {"evidence_id": "R", "source": "runbook", "formula": "total(?n) and tick(?n) -> total(?n + 1)"},
        *({"evidence_id": f"E{n}", "source": "log", "formula": f"tick({n})"} for n in range(length)),
    ]
    steps = [step(f"D{n + 1}", f"total({n + 1})", f"D{n}", f"E{n}", "R") for n in range(length)]
    return {"producer": "benchmark", "evidence_nodes": inputs, "derived_nodes": steps}


def report(number: int) -> Json:
    """Two sources take turns, and disagree."""
    return _observation(*(("probe", "not up(a)") if number % 2 else ("log", "up(a)")), number)


def value(number: int) -> Json:
    return _observation("fleet", f"replicas(api, {number % 7})", number)


def _observation(source: str, formula: str, number: int) -> Json:
    stated = {"source": source, "source_ref": str(number), "formula": formula, "timestamp": _time(number)}
    return {"producer": "benchmark", "evidence_nodes": [{"evidence_id": "E"} | stated]}


def write_values(file: Path, values: Iterable[tuple[int, int]]) -> Path:
    """A line for each second and count."""
    file.write_text("".join(f"{_time(second)} api has {count}\n" for second, count in values))
    return file


def write_log(file: Path, numbers: Iterable[int]) -> Path:
    """Every line gives the pack one fact, and every fact gives its rule one step."""
    with file.open("w") as log:
        log.writelines(_line(number) + "\n" for number in numbers)
    return file


def write_records(file: Path, records: Iterable[Json]) -> Path:
    with file.open("w") as lines:
        lines.writelines(json.dumps(record) + "\n" for record in records)
    return file


def line_as_input(number: int) -> Json:
    return {
        "source": "gateway",
        "source_ref": f"gateway.log:{number + 1}",
        "timestamp": _time(number),
        "formula": f"http_error('J-{number}', 429, {_time(number)})",
        "excerpt": _line(number),
    }


def line_as_step(number: int) -> Json:
    return step("D1", f"rate_limited('J-{number}')", number + 2, 1)


def _line(number: int) -> str:
    return f"{_time(number)} WARN job J-{number} got 429 Too Many Requests from the billing API"


def _time(seconds: int) -> str:
    return (_EPOCH + timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%SZ")
