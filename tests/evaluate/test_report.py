import json
import re
from dataclasses import replace
from html.parser import HTMLParser

import pytest
from typer.testing import CliRunner

from ledger import BadInput
from ledger.audit.blind.rates import Rate
from ledger.cli.eval_report import app
from ledger.evaluate.report_files import read_result
from ledger.evaluate.report_plots import _draw
from ledger.evaluate.results import Basis, Figure, Plot, Result, Table
from ledger.evaluate.runs import Journal
from ledger.llm import ModelError
from ledger.llm.calls import ModelFault

MARKUP = "<script>$x^$</script>"
BY_DEPTH = Table("By depth", Basis.SIMULATED, ("depth", "right"), ((1, Rate(3, 4)), (2, Rate(0, 0))), Plot.LINES)
RESULT = Result(
    "suite",
    7,
    MARKUP,
    {"cases": 10},
    (Figure(MARKUP, Basis.MEASURED, Rate(8, 10), "at least 90%", met=False), Figure("audit", Basis.NOT_MEASURED)),
    (BY_DEPTH,),
)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.words, self.section, self.tag = set(), [], {}, None, None
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tag = tag
        self.tags.add(tag)
        self.attributes += attrs
        if tag == "section":
            self.section = dict(attrs)["id"]

    def handle_data(self, data):
        self.words.setdefault(data.strip(), set()).add((self.section, self.tag))


def report(tmp_path, value, out="report.html"):
    (tmp_path / "result.json").write_text(json.dumps(value))
    CliRunner().invoke(app, [str(tmp_path / "result.json"), "--out", str(tmp_path / out)], catch_exceptions=False)
    return (tmp_path / out).read_text()


def test_a_result_survives_its_json():
    printed = json.loads(json.dumps(RESULT.as_json()))
    assert printed["cases"] == 10
    assert read_result(printed) == replace(RESULT, headline={})


def test_the_page_keeps_each_basis_apart_and_text_as_text_and_loads_nothing(tmp_path):
    html = report(tmp_path, RESULT.as_json())
    page = Page(html)
    assert page.words["80.0%"] == {("measured", "b")}
    assert page.words["75.0%"] == {("simulated", "b")}
    assert page.words["audit"] == {("not_measured", "td")}
    assert page.words["missed"] == {("measured", "td")}
    assert {("measured", "td"), ("measured", "text")} <= page.words[MARKUP]
    assert not page.tags & {"script", "link", "img", "image", "iframe"}
    ids = [value for name, value in page.attributes if name == "id"]
    assert len(ids) == len(set(ids))
    links = [value for name, value in page.attributes if name.endswith(("href", "src"))]
    assert {*links, *re.findall(r"url\((.*?)\)", html)} <= {f"#{each}" for each in ids}


def test_a_plot_draws_the_interval_and_leaves_a_gap_where_nothing_was_counted():
    [series] = _draw(BY_DEPTH, [1]).axes[0].containers
    counted, empty = series.lines[2][0].get_segments()
    assert list(counted[:, 1]) == pytest.approx([Rate(3, 4).low, Rate(3, 4).high])
    assert len(empty) == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"figures": [{"name": "a", "basis": "not_measured", "value": 1}]}, r"figures\[0\]: a is not measured"),
        ({"figures": [{"name": "a", "basis": "measured", "value": {"hits": 2, "total": 1}}]}, "value: 2 of 1"),
        ({"figures": [{"name": "a", "basis": "guessed"}]}, r"figures\[0\].basis"),
        ({"tables": [{"title": "t", "basis": "measured", "columns": ["a"], "rows": [[]]}]}, "needs 1 cells"),
    ],
)
def test_a_bad_result_is_named_by_file_and_field(tmp_path, change, message):
    with pytest.raises(BadInput, match=f"result.json, line 1: .*{message}"):
        report(tmp_path, {**RESULT.as_json(), **change})


def test_the_report_does_not_overwrite_a_result(tmp_path):
    with pytest.raises(BadInput, match="is one of the results"):
        report(tmp_path, RESULT.as_json(), out="result.json")


def journal(path, seed=1):
    return Journal(path and str(path), suite="suite", seed=seed, system="model")


def test_a_journal_resumes_after_a_torn_write_but_not_for_a_changed_case(tmp_path):
    path = tmp_path / "journal"
    journal(path).answer("a", lambda: "first", seen="prompt")
    path.write_text(path.read_text() + '{"id": "b", "se')
    assert journal(path).answer("b", lambda: "second") == "second"
    again = journal(path)
    assert (again.answer("a", pytest.fail, seen="prompt"), again.answer("b", pytest.fail)) == ("first", "second")
    assert again.answer("a", lambda: "fresh", seen="another prompt") == "fresh"


def test_a_journal_refuses_another_runs_file_and_leaves_it_whole(tmp_path):
    journal(tmp_path / "journal")
    with pytest.raises(BadInput, match="journal of suite, seed 1"):
        journal(tmp_path / "journal", seed=2)
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(BadInput, match="not a journal"):
        journal(tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "mine"


@pytest.mark.parametrize(("fault", "last"), [(ModelFault.OUTAGE, None), (ModelFault.CUT_OFF, "answer")])
def test_asking_stops_only_when_the_provider_stays_down(fault, last):
    def fail():
        raise ModelError(fault, "no reply")

    saved = journal(None)
    assert [saved.answer(case, fail) for case in "abcde"] == [None] * 5
    assert saved.answer("f", lambda: "answer") == last


def test_pooled_seeds_are_shown_as_a_range(tmp_path):
    assert "7 to 26" in Page(report(tmp_path, {**RESULT.as_json(), "seeds": 20, "figures": [], "tables": []})).words
