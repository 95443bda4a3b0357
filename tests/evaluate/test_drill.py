"""The incident drill: what it generates, how the rule worker does, and that its scorer can fail."""

import io
import json
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from ledger.cli.app import app
from ledger.core.formula import show
from ledger.core.vocabulary import Failure, Label
from ledger.errors import BadInput, Unavailable
from ledger.evaluate.drill import answers, generator, worker
from ledger.evaluate.drill.incident import Reconstruction, Unknown
from ledger.evaluate.drill.score import score
from ledger.evaluate.reasoning.cases import Citation, Step
from ledger.ingest.pack import Pack
from ledger.ingest.reader import read
from ledger.plain import plain
from tests.scripted_model import ScriptedModel, outage

INCIDENTS = [generator.incident(seed) for seed in range(12)]
FIRST = INCIDENTS[1]


def perfect(incident):
    ids = {formula: f"D{number}" for number, formula in enumerate(incident.proofs, 1)}
    steps = (Step(ids[f], f, tuple(ids.get(need, need) for need in sorted(incident.proofs[f][0]))) for f in ids)
    cited = (Citation(id, record.label) for id, record in incident.evidence.items())
    return Reconstruction(tuple(steps), tuple(map(Unknown, incident.unknowns)), tuple(cited))


def point(incident, predicate):
    """The first point with that predicate, which is about the run that was stopped."""
    return next(each.formula for each in incident.brief.points if each.formula.startswith(f"{predicate}("))


def records(incident, text):
    return tuple(id for id, record in incident.evidence.items() if text in (record.formula or ""))


def stale(incident, file):
    return next(id for id, record in incident.evidence.items() if id.startswith(file) and record.fault)


def saying(incident, formula, *parents):
    """The score of a perfect reconstruction, but that it says this of one point."""
    given, atom = perfect(incident), formula.removeprefix("not ")
    replaced = [step.id for step in given.steps if step.formula.removeprefix("not ") == atom]
    wrong = Step(replaced[0] if replaced else "X", formula, parents)
    steps = tuple(wrong if step.id == wrong.id else step for step in given.steps) + (() if replaced else (wrong,))
    return score(incident, replace(given, steps=steps, unknown=tuple(u for u in given.unknown if u.formula != atom)))


def assert_loses(scored, formula, failure):
    assert not scored.passed
    assert (scored.invalid[0].step.formula, scored.invalid[0].failure) == (formula, failure)
    assert scored.lineage.value < 1


def run(*args):
    return CliRunner().invoke(app, ["eval", "drill", "--seed", "1", *map(str, args)], catch_exceptions=False).stdout


def test_a_seed_gives_one_incident_and_the_truth_varies_with_it():
    assert generator.incident(1) == FIRST

    def truths(predicate):
        atoms = ((each, point(each, predicate)) for each in INCIDENTS)
        return {True if a in each.proofs else False if f"not {a}" in each.proofs else None for each, a in atoms}

    for predicate in ("rate_limited", "met_outage", "out_of_attempts"):
        assert truths(predicate) == {True, False}
    for predicate in ("checkpointed", "up_during", "abandoned"):
        assert truths(predicate) == {True, False, None}
    assert truths("published") == truths("starved_by") == {False, None}


def test_every_incident_has_every_trap():
    for incident in INCIDENTS:
        shown = {record.id: record for record in incident.brief.records}
        events = {event.name: event for event in incident.events}
        assert [f"{events[name].at:%H:%M}" for name in ("launch", "errors", "stop")] == ["02:00", "02:07", "02:10"]
        assert (events["launch"].at.date() - events["change"].at.date()).days == 1
        assert {event.name for event in incident.events if "warning" in event.causes} == {"digest"}
        assert shown["summaries.txt:2"].derived_from == ("summaries.txt:1",)
        assert shown["summaries.txt:1"].derived_from == events["warning"].records
        first, second = {record.run for record in incident.evidence.values() if record.run}
        assert sorted(first) == sorted(second)
        log = incident.brief.files[0].text.splitlines()
        assert log != sorted(log)
        assert len({point(incident, "checkpointed"), point(incident, "published")} & set(incident.unknowns)) == 1
        assert (
            incident.evidence[stale(incident, "config")].formula
            != incident.evidence[events["change"].records[0]].formula
        )
        assert stale(incident, "dashboard")


def test_what_fell_in_the_gap_sometimes_happened_and_sometimes_did_not():
    lost = [any(e.name in {"checkpoint", "result"} and not e.records for e in each.events) for each in INCIDENTS]
    assert set(lost) == {True, False}


def test_the_packs_read_what_the_records_truly_say():
    for file in FIRST.brief.files:
        if file.pack:
            readings = read(Pack.load(file.pack), io.BytesIO(file.text.encode()), file.name)
            found = {each.source_ref: show(fact) for each in readings for fact in each.facts}
            assert found == {
                id: r.formula for id, r in FIRST.evidence.items() if id.startswith(file.name) and r.formula
            }


@pytest.mark.parametrize("seed", [0, 2, 3])
def test_the_rule_worker_passes_and_leaves_nothing(seed, url, owner):
    assert score(INCIDENTS[seed], worker.reconstruct(INCIDENTS[seed].brief, url)).passed
    assert not owner.execute("SELECT FROM audit.sources WHERE name = 'summaries' AND ledger LIKE 'case %'").fetchall()


def test_a_perfect_reconstruction_passes():
    assert all(score(incident, perfect(incident)).passed for incident in INCIDENTS)


def test_the_tempting_narrative_loses():
    for incident in INCIDENTS:
        story = point(incident, "starved_by")
        assert_loses(saying(incident, story, "summaries.txt:1", "summaries.txt:2"), story, Failure.SOURCE_LAUNDERING)
        warning = next(event for event in incident.events if event.name == "warning")
        assert_loses(saying(incident, story, *warning.records), story, Failure.DISTRACTOR_CAPTURE)


def test_the_wrong_run_id_loses():
    for incident in INCIDENTS:
        (of_the_retry,) = (proofs[0] for formula, proofs in incident.proofs.items() if formula.startswith("published("))
        claim = point(incident, "published")
        assert_loses(saying(incident, claim, *of_the_retry), claim, Failure.INVALID_JOIN)


def test_the_old_configuration_loses_and_so_does_what_rests_on_it():
    for incident in INCIDENTS:
        atom = point(incident, "out_of_attempts")
        claim = f"not {atom}" if atom in incident.proofs else atom
        scored = saying(incident, claim, stale(incident, "config"), *records(incident, "stopped('"))
        assert_loses(scored, claim, Failure.STALE_EVIDENCE)
        assert len(scored.invalid) == len(scored.missed) == 1 + (point(incident, "abandoned") not in incident.unknowns)


def test_the_stale_dashboard_and_the_silence_of_the_gap_lose():
    for incident in INCIDENTS:
        claim = next(atom for atom in incident.unknowns if atom.startswith("up_during"))
        assert_loses(saying(incident, claim, stale(incident, "dashboard")), claim, Failure.STALE_EVIDENCE)
        scored = saying(incident, f"not {incident.unknowns[0]}", *records(incident, "covered(outputs"))
        assert_loses(scored, f"not {incident.unknowns[0]}", Failure.INSUFFICIENT_EVIDENCE)
        assert scored.unknowns.hits == scored.unknowns.total - 1


def test_abstaining_on_everything_loses_and_so_do_silence_and_hedging():
    everything = tuple(Unknown(each.formula) for each in FIRST.brief.points)
    abstained = score(FIRST, Reconstruction(unknown=everything))
    assert (abstained.passed, abstained.valid.hits, set(abstained.missed)) == (False, 0, set(FIRST.proofs))
    assert score(FIRST, Reconstruction()).unknowns.hits == 0
    assert score(FIRST, replace(perfect(FIRST), unknown=everything)).valid.hits == 0


def test_a_true_conclusion_needs_each_of_its_parents():
    for step in perfect(FIRST).steps:
        for left_out in step.parents:
            scored = saying(FIRST, step.formula, *(parent for parent in step.parents if parent != left_out))
            assert (scored.invalid[0].step.formula, scored.passed) == (step.formula, False)
        assert saying(FIRST, step.formula, step.id).invalid[0].failure is Failure.UNSUPPORTED_BRIDGE


def test_a_step_may_skip_a_conclusion_whose_records_it_cites():
    deepest = max(score(FIRST, perfect(FIRST)).steps, key=lambda judged: len(judged.records))
    assert deepest.records != set(deepest.step.parents)
    assert saying(FIRST, deepest.step.formula, *deepest.records).passed


def test_citing_all_the_sound_records_loses_the_lineage():
    given = perfect(FIRST)
    sound = tuple(id for id, record in FIRST.evidence.items() if not record.fault)
    scored = score(FIRST, replace(given, steps=tuple(replace(step, parents=sound) for step in given.steps)))
    assert (scored.valid.value, scored.lineage.hits, scored.passed) == (1, 0, False)


def test_wrong_labels_lose_the_provenance():
    given = perfect(FIRST)
    observed = tuple(replace(step, label=Label.OBSERVED) for step in given.steps)
    scored = score(FIRST, Reconstruction(observed, given.unknown, tuple(Citation(each.id) for each in given.cited)))
    assert (scored.valid.value, scored.provenance.hits, scored.passed) == (1, 0, False)


def test_the_terminal_reads_as_a_reconstruction(url, monkeypatch):
    monkeypatch.setenv("LEDGER_URL", url)
    failed, rest = run().split("What did not fail")
    sound, unknown = rest.split("What remains unknown")
    assert "R-539 met an outage of the API  gateway.jsonl:" in failed
    assert "R-593 published its result  outputs.csv:" in sound
    assert "whether R-539 saved its checkpoint" in unknown
    assert "MISSED" not in unknown


def test_another_system_sees_only_the_brief_and_is_scored_from_its_file(tmp_path):
    cases, file = tmp_path / "cases.jsonl", tmp_path / "answers.jsonl"
    run("--write-cases", cases)
    seen = json.loads(cases.read_text())
    assert seen.keys() == {"id", "question", "instructions", "points", "vocabulary", "files", "records"}
    assert {record["source"] for record in seen["records"] if "formula" in record} == {"runbook", "summaries"}
    given = plain(perfect(FIRST)) | {"id": seen["id"]}
    given["steps"].append({"id": "X", "formula": point(FIRST, "starved_by"), "parents": ["summaries.txt:2"]})
    file.write_text(json.dumps(given))
    found = json.loads(run("--answers", file, "--json"))
    assert (found["passed"], found["invalid_conclusions"], found["missed_conclusions"]) == (False, 1, 0)
    assert found["first_bad_step"] == "R-15: X rests on summaries.txt:2, a summary"
    assert "WRONG: R-15" in run("--answers", file)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"step": []}, "step: there is no such field"),
        ({"steps": [{"id": "A", "formula": "p", "parents": [], "lable": "x"}]}, r"steps\[0\].lable: there is no"),
        ({"steps": [{"id": "A", "formula": "p(", "parents": []}]}, r"steps\[0\].formula"),
        ({"steps": [{"id": "config.csv:2", "formula": "p", "parents": []}]}, r"steps\[0\].id"),
        ({"unknown": ["p"]}, r"unknown\[0\]: expected a JSON object"),
        ({"steps": "A"}, "steps: expected a list"),
    ],
)
def test_a_malformed_answer_names_its_field(fields, message):
    with pytest.raises(BadInput, match=message):
        answers.read(FIRST.brief, fields)


def test_a_model_is_scored_on_its_reply_and_never_on_an_outage(url, monkeypatch):
    with ScriptedModel() as provider:
        for name, value in (provider.env() | {"LEDGER_URL": url, "LEDGER_NAME": "drill-model"}).items():
            monkeypatch.setenv(name, value)
        provider.script(plain(perfect(FIRST)), "It was the memory.", outage())
        assert json.loads(run("--model", "--json"))["passed"]
        assert json.loads(run("--model", "--json"))["valid_conclusions"] == 0
        with pytest.raises(Unavailable, match="nothing was scored"):
            run("--model")
