import json

import pytest
from typer.testing import CliRunner

from ledger import BadInput
from ledger.cli.eval_folio import app
from ledger.evaluate import folio
from ledger.evaluate.folio import Outcome
from ledger.evaluate.folio_files import read_rows
from ledger.evaluate.runs import Journal
from scripted_model import Raw, ScriptedModel, http_error

ROW = {
    "premises": ["Every wug hums.", "Pim is a wug."],
    "premises-FOL": ["∀x (Wug(x) → Hums(x))", "Wug(pim)"],
    "conclusion": "Pim hums.",
    "conclusion-FOL": "Hums(pim)",
    "label": "True",
}
AS_CONTRACT = {"constraints": [{"id": "c1", "source_span": "Pim.", "formula": "P(a)"}], "query": "¬P(a)"}
TRANSLATION = {
    "constraints": [
        {"id": "c1", "source_span": "Every wug hums.", "formula": "forall x (wug(x) -> hums(x))"},
        {"id": "c2", "source_span": "Pim is a wug.", "formula": "wug(pim)"},
    ],
    "query": "hums(pim)",
}


def lines(*rows):
    return "\n".join(row if isinstance(row, str) else json.dumps(row) for row in rows)


@pytest.fixture
def run(tmp_path):
    def run(rows, *args):
        (tmp_path / "folio.jsonl").write_text(lines(*rows))
        args = [str(each) for each in (tmp_path / "folio.jsonl", *args, "--json")]
        return json.loads(CliRunner().invoke(app, args, catch_exceptions=False).stdout)

    return run


@pytest.mark.parametrize(
    ("row", "outcome"),
    [
        (ROW, Outcome.RIGHT),
        (ROW | {"premises-FOL": "∀x (Wug(x) ⟷ Hums(x))\n\nWug(pim)\n"}, Outcome.RIGHT),
        (ROW | {"conclusion-FOL": "Hums(tam)", "label": "Unknown"}, Outcome.RIGHT),
        (AS_CONTRACT | {"expected": "CONTRADICTED"}, Outcome.RIGHT),
        (ROW | {"label": "False"}, Outcome.WRONG),
        (ROW | {"premises-FOL": ["Wug(pim)", "¬Wug(pim)"]}, Outcome.UNANSWERED),
        (ROW | {"conclusion-FOL": "Hums(pim))"}, Outcome.MALFORMED),
        (ROW | {"conclusion-FOL": None}, Outcome.MALFORMED),
        (ROW | {"premises-FOL": [1]}, Outcome.MALFORMED),
        (ROW | {"label": "Perhaps"}, Outcome.MALFORMED),
        ('{"premises": ', Outcome.MALFORMED),
    ],
)
def test_the_solver_is_marked_against_the_published_label(row, outcome):
    [read] = read_rows(lines(row), "folio.jsonl")
    assert folio.by_solver(read).outcome is outcome


def test_malformed_rows_are_in_the_denominator_and_listed_by_line(run):
    found = run([ROW, "", "{", ROW | {"conclusion-FOL": "Hums(pim))"}, ROW | {"label": "False"}])
    assert (found["cases"], found["malformed"]) == (4, 2)
    assert (found["accuracy"], found["accuracy_on_well_formed"]) == (0.25, 0.5)
    assert [row[0] for row in found["tables"][-1]["rows"]] == [3, 4, 5]


def test_a_file_with_no_readable_row_is_bad_input(run):
    with pytest.raises(BadInput, match="line 1: label"):
        run([{"story": "x"}])
    with pytest.raises(BadInput, match=r"line 1: conclusion.*No row has FOLIO's sentences"):
        run([AS_CONTRACT | {"expected": "ENTAILED"}], "--model")


def test_another_system_sees_only_sentences_and_loses_what_it_leaves_out(run, tmp_path):
    cases, answers = tmp_path / "cases.jsonl", tmp_path / "answers.jsonl"
    run([ROW], "--write-cases", cases)
    assert json.loads(cases.read_text()) == {"id": "line-1", "premises": ROW["premises"], "conclusion": "Pim hums."}
    answers.write_text(lines({"id": "line-1", "answer": True}))
    assert run([ROW, ROW], "--answers", answers)["accuracy"] == 0.5
    for second, message in [("line-1", "answered twice"), ("line-9", "no case"), ("line-2", "answer: expected")]:
        answers.write_text(lines({"id": "line-1", "answer": True}, {"id": second}))
        with pytest.raises(BadInput, match=f"line 2: .*{message}"):
            run([ROW, ROW], "--answers", answers)


@pytest.mark.parametrize("error", [http_error(400), Raw(200, "<h1>Sign in</h1>")])
def test_a_providers_error_is_not_scored_and_only_its_row_is_asked_again(tmp_path, error):
    rows = read_rows(lines(ROW, ROW, ROW), "folio.jsonl")

    def attempt(*replies):
        server.script(*replies)
        journal = Journal(str(tmp_path / "journal"), suite="folio", seed=None, system="m")
        headline = folio.result([folio.by_model(row, server.model(), journal) for row in rows], "m").headline
        return headline["accuracy"], headline["provider_errors"], len(server.requests)

    with ScriptedModel() as server:
        assert attempt(TRANSLATION, error, "It hums, I think.") == (0.5, 1, 3)
        assert attempt(TRANSLATION) == (2 / 3, 0, 4)
    assert not any(hidden in request.user for request in server.requests for hidden in ("Hums(", "True"))
