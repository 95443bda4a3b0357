"""The dashboard as it is shown. tests/audit/test_dashboard.py holds its figures."""

import re

import pytest

from harness import earlier
from ledger.server.pages.dashboard_trends import Unit
from records import derive, fact, prose_step, rule, step


def shown(page, name):
    """The markup of one figure, and its words."""
    markup = re.search(rf'id="{name}".*?(?=<div class="readings"|<p class="meaning|</tr>)', page, re.DOTALL)[0]
    return markup, " ".join(re.sub(r"<svg.*?</svg>|^[^>]*>|<[^>]*>", " ", markup, flags=re.DOTALL).split())


def test_the_page_shows_figures_with_their_counts_and_leaves_gaps(owner, ledger, pages):
    page = pages.get("/ui/dashboard").text
    values = re.findall(r'<p class="value">(.*?)</p>', page, re.DOTALL)
    assert ["no data" in value for value in values] == [False] + [True] * 14
    assert "<svg" not in page
    assert shown(page, "sat")[1].endswith("no data")

    for conclusion, days in (("p or a", 1), ("p or b", 2), ("c", 0)):
        derive(ledger, fact("E", "p"), step("D", conclusion, "E"))
        owner.execute(
            f"UPDATE ledger_private.chain SET written_at = {earlier('written_at')}"
            " WHERE ledger_id = (SELECT ledger_id FROM ledger_private.ledgers WHERE name = %s)",
            [f"{days} days", ledger.name],
        )
    ledger.route("1 + 1")
    page = pages.get("/ui/dashboard").text
    markup, words = shown(page, "rejected_rate")
    assert words == "33.3% 1 of 3 Week before: no data"
    assert re.findall(r'<circle cx="(\d+)" cy="([\d.]+)"', markup) == [
        ("126", "47.0"),
        ("138", "47.0"),
        ("162", "13.0"),
    ]
    assert re.findall(r'<polyline points="(.*?) "', markup) == ["126,47.0 138,47.0"]
    assert shown(page, "routed_to_arithmetic")[1].endswith(" 1")
    assert shown(page, "routed_to_solver")[1].endswith(" 0")
    (counters,) = ledger.sql("SELECT * FROM audit.logic_counters")
    assert set(re.findall(r'<tr id="(\w+)"', page)) == counters.keys() - {"ledger", "since"}
    links = set(re.findall(r'<a href="(/ui[^"]*)"', page))
    assert {pages.get(path).status_code for path in links} == {200}


@pytest.mark.parametrize(
    ("unit", "value", "text"),
    [
        (Unit.RATE, 99_999 / 100_000, ">99.9%"),
        (Unit.RATE, 1 / 100_000, "<0.1%"),
        (Unit.RATE, 1, "100%"),
        (Unit.RATE, 0, "0%"),
        (Unit.MONEY, 0.00001234, "0.0000123"),
        (Unit.NUMBER, 1234.5, "1,234.5"),
    ],
)
def test_rounding_hides_nothing(unit, value, text):
    assert unit.show(value) == text


def test_every_figure_equals_the_list_that_it_links_to(ledger, pages):
    ids = derive(
        ledger, fact("E", "p"), rule("R", "p -> q"), step("D", "q", "E", "R"), prose_step("P", "So.", "E")
    ).nodes
    ledger.review(ids["P"], passed=False, reason="no")
    derive(ledger, prose_step("P", "Then.", ids["E"]))
    for _ in range(2):
        derive(ledger, step("D", "r", ids["E"]))
        derive(ledger, step("D", "r", "D"))
        derive(ledger, step("D", "r", 999))
        derive(ledger, missing_evidence=["a log"])
    ledger.retract(ids["R"], reason="wrong")

    links = re.findall(
        r'href="(/ui[^"]*)">(?:List (?:all )?|<b>)?(it|\d+)(?: steps?)?<', pages.get("/ui/dashboard").text
    )
    stated = {path.removeprefix("/ui"): 1 if count == "it" else int(count) for path, count in links}
    assert {
        "/dashboard/unbridged": 2,
        "/dashboard/refused": 2,
        "/review": 1,
        "?status=undermined": 1,
    }.items() <= stated.items()
    for path, count in stated.items():
        listed = pages.get(f"/ui{path}").text
        assert len(re.findall(r'<td class="main"|<section class="card', listed)) == count, path


def test_the_top_says_when_work_is_stuck(ledger, pages):
    assert "None has run" in pages.get("/ui/dashboard").text
    derive(ledger, fact("E", "n(0)"), rule("R", "n(?x) -> n(?x + 1)", source="summarizer"))
    ledger.reason()
    assert "✗ Stuck" in pages.get("/ui/dashboard").text
