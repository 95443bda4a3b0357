"""The blind audit's pages: what they show, what they withhold, and what they say that a label did."""

import csv
import html
import io
import re
from contextlib import closing

import pytest

from ledger.audit.blind import reports
from ledger.audit.blind.samples import AuditLabel
from ledger.db.session import Session
from records import derive, fact, prose_step, rule, statuses, step

MODEL = {"grader_tier": "model", "grader_name": "small"}


@pytest.fixture
def session(url, ledger):
    with closing(Session(url, ledger.name)) as opened:
        yield opened


@pytest.fixture
def ids(ledger):
    """`slow` and `paged` are prose that a person passed, and `down` is exact."""
    nodes = derive(
        ledger,
        fact("E", "timeout(db1)", excerpt="=ERROR db1 did not answer"),
        rule("R", "timeout(?h) -> down(?h)"),
        step("down", "down(db1)", "E", "R"),
        prose_step("slow", "slow", "E"),
        prose_step("paged", "paged", "slow"),
    ).nodes
    ledger.review(nodes["slow"], passed=True)
    ledger.review(nodes["paged"], passed=True)
    return nodes


@pytest.fixture
def items(session, ids):
    """Those of sample 1, by claim, in the sample's order."""
    drawn = reports.draw(session, "random")
    return {packet.claim: packet.item_id for packet in reports.packets(session, drawn.sample_id)}


def words(page):
    assert page.status_code == 200, page.text
    spaced = re.sub(r"</(d[td]|h2)>", " ", page.text[page.text.index("<main") :])
    return " ".join(html.unescape(re.sub(r"<[^>]+>", "", spaced)).split())


def shown(page):
    return int(re.search(r'action="/ui/audits/items/(\d+)"', page.text)[1])


def give(pages, item, finding, **fields):
    return pages.submit(f"/ui/audits/items/{item}", finding=finding, **fields)


def test_an_empty_ledger_has_no_samples_and_no_rates(pages):
    assert "No samples" in words(pages.get("/ui/audits"))
    assert "Nothing to sample" in words(pages.submit("/ui/audits", kind="random", size="", seed=""))
    assert "nothing to sample no data no data" in words(pages.get("/ui/audits"))


def test_a_draw_takes_its_size_and_seed_and_opens_the_first_packet(pages, session, ids):
    page = pages.submit("/ui/audits", kind="random", size="2", seed="0")
    (drawn,) = reports.samples(session)
    assert (drawn.size, drawn.population, drawn.seed) == (2, 3, 0)
    assert shown(page) == reports.packets(session, drawn.sample_id)[0].item_id
    assert "=ERROR db1 did not answer" in words(page)


def test_a_packet_is_the_same_whatever_the_ledger_and_other_graders_make_of_it(pages, ledger, session, ids, items):
    def packets():
        return [pages.get("/ui/audits/1", params={"skip": skip}).text for skip in range(3)]

    before = packets()
    assert len(set(before)) == 3
    assert not any("/ui/nodes" in page for page in before)
    reports.label(session, [AuditLabel(item, "contradicted", **MODEL) for item in items.values()])
    ledger.review(ids["slow"], passed=False, reason="one timeout is not slowness")
    ledger.retract(ids["R"], reason="out of date")
    assert packets() == before
    assert "/ui/nodes" not in pages.get("/ui/audits/1/results").text


def test_no_address_shows_another_graders_label_as_ones_own(pages, session, items):
    reports.label(session, [AuditLabel(items["slow"], "overstated"), AuditLabel(items["paged"], "supported", **MODEL)])
    for item in items.values():
        assert pages.get("/ui/audits/1", params={"done": item}).text == pages.get("/ui/audits/1").text
        assert pages.get(f"/ui/audits/items/{item}").status_code == 404


def test_a_models_rates_are_folded_away_until_people_have_finished(pages, session, items):
    reports.label(session, [AuditLabel(item, "supported", **MODEL) for item in items.values()])
    for path in ("/ui/audits", "/ui/audits/1/results"):
        outside, _, inside = pages.get(path).text.partition("<details>")
        assert ("100%" in outside, "100%" in inside) == (False, True)
    reports.label(session, [AuditLabel(item, "cannot_evaluate") for item in items.values()])
    assert "<details>" not in pages.get("/ui/audits").text


@pytest.mark.parametrize(
    ("claim", "finding", "said", "after"),
    [
        ("slow", "unsupported", "It failed the step", ["supported", "verification_failed", "undermined"]),
        ("slow", "overstated", "It queued the step for review", ["supported"] * 3),
        ("down(db1)", "contradicted", "It queued the step for review", ["supported"] * 3),
        ("slow", "supported", "It counts in the rates, and changed no status", ["supported"] * 3),
    ],
)
def test_the_next_page_says_what_the_label_did(pages, ledger, ids, items, claim, finding, said, after):
    page = give(pages, items[claim], finding)
    assert f"Item {items[claim]} is labelled {finding}. {said}" in words(page)
    assert statuses(ledger, ids["down"], ids["slow"], ids["paged"]) == after
    assert "/ui/nodes/" not in page.text
    assert shown(page) != items[claim]


def test_a_label_can_be_changed_but_that_passes_no_step(pages, ledger, ids, items):
    give(pages, items["slow"], "unsupported")
    assert shown(pages.get(f"/ui/audits/items/{items['slow']}")) == items["slow"]
    assert "earlier label failed the step" in words(give(pages, items["slow"], "supported"))
    assert statuses(ledger, ids["slow"]) == ["verification_failed"]
    assert "supported 100% · 1 of 1" in words(pages.get("/ui/audits"))
    assert ledger.review(ids["slow"], passed=True).status == "supported"
    assert "failed the step" not in words(pages.get("/ui/audits/1", params={"done": items["slow"]}))


def test_a_finished_audit_gives_rates_with_intervals_and_denominators(pages, items):
    give(pages, items["down(db1)"], "supported", provenance="1", failure="")
    give(pages, items["slow"], "supported", provenance="")
    results = words(give(pages, items["paged"], "overstated", provenance="0", failure="R-5"))
    assert "This audit is complete" in results
    assert "Supported 67% · 2 of 3 (20.8% to 93.9%)" in results
    assert "Mean provenance 0.50 over 2 scores R-5 overreach × 1" in results
    assert "By models Supported no data" in results


def test_a_skipped_packet_comes_round_again(pages, items):
    first, second, third = items.values()
    assert shown(pages.get("/ui/audits/1?skip=1")) == second
    assert shown(give(pages, second, "supported", skip="1")) == third
    assert shown(give(pages, third, "supported", skip="1")) == first


def test_an_erased_claim_does_not_hold_an_audit_open(pages, ledger, ids, items):
    ledger.erase(ids["paged"], reason="asked to")
    give(pages, items["slow"], "supported")
    assert "complete. Erased before being labelled: 1 item" in words(give(pages, items["down(db1)"], "supported"))


def test_a_routing_sample_has_its_own_three_labels_and_hides_the_route(pages, ledger):
    route = ledger.route("Ann sits before Bo, and Bo before Cy. Can Cy sit before Ann?", keep_text=True)
    page = pages.submit("/ui/audits", kind="routing")
    assert re.findall(r'type="radio" name="\w+" value="(\w*)"', page.text) == ["warranted", "optional", "inappropriate"]
    assert route.task_class.value not in page.text
    assert give(pages, shown(page), "supported").status_code == 422
    assert "Precision 100% · 1 of 1" in words(give(pages, shown(page), "warranted"))


def test_a_deep_audit_shows_every_step(pages, ledger, ids):
    ledger.record_use(ids["paged"], "alert", tier=3)
    assert "Steps S1 slow From E1 S2 paged From S1" in words(pages.submit("/ui/audits", kind="deep"))


def test_older_samples_are_on_the_next_page(pages, session, ids):
    for _ in range(21):
        reports.draw(session, "random", size=1)
    first = pages.get("/ui/audits")
    second = pages.get(re.search(r'rel="next" href="([^"]+)"', first.text)[1])
    assert re.findall(r"Random sample (\d+)", first.text + second.text) == [str(each) for each in range(21, 0, -1)]


def test_labels_past_the_hundredth_are_on_the_next_page(pages, ledger, session):
    steps = [step(f"D{number}", f"up(db1) or spare({number})", "E") for number in range(101)]
    derive(ledger, fact("E", "up(db1)"), *steps)
    packets = reports.packets(session, reports.draw(session, "random", size=101).sample_id)
    reports.label(session, [AuditLabel(packet.item_id, "supported") for packet in packets])
    first = pages.get("/ui/audits/1")
    second = pages.get(re.search(r'rel="next" href="([^"]+)"', first.text)[1])
    assert re.findall(r'"Item">(\d+)', first.text + second.text) == [str(packet.item_id) for packet in packets]


def test_the_sheet_downloads_with_no_cell_that_a_spreadsheet_would_run(pages, items):
    sheet = pages.get("/ui/audits/1/sheet.csv")
    assert sheet.headers["content-disposition"] == 'attachment; filename="sample-1.csv"'
    _, *rows = csv.reader(io.StringIO(sheet.content.decode("utf-8-sig"), newline=""))
    assert len(rows) == 3
    assert "=ERROR" in sheet.text
    assert not any(cell.startswith("=") for row in rows for cell in row)


def test_bad_input_names_its_field_and_records_nothing(pages, ledger, items):
    item = f"/ui/audits/items/{items['slow']}"
    for path, fields, status, cause in [
        ("/ui/audits", {"kind": "weekly"}, 422, "kind: expected"),
        ("/ui/audits", {"kind": "random", "size": "0"}, 422, "size: expected"),
        ("/ui/audits", {"kind": "random", "seed": "9" * 30}, 422, "seed: expected"),
        (item, {}, 422, "finding"),
        (item, {"finding": "supported", "provenance": "nan"}, 422, "provenance: expected"),
        (item, {"finding": "unsupported", "failure": "R-99"}, 422, "failure: expected"),
        ("/ui/audits/items/99", {"finding": "supported"}, 404, "no such item"),
    ]:
        page = pages.submit(path, **fields)
        assert (page.status_code, cause in page.text.lower()) == (status, True), fields
    for path in ("/ui/audits/2", "/ui/audits/2/results", "/ui/audits/2/sheet.csv"):
        assert pages.get(path).status_code == 404
    assert (len(ledger.sql("SELECT 1 FROM audit.samples")), ledger.sql("SELECT 1 FROM audit.labels")) == (1, [])


def test_a_packet_shows_a_formula_where_a_pack_words_it_otherwise(pages, ledger, tmp_path):
    (tmp_path / "probe.csv").write_text("timestamp,host\n2026-03-01T02:00:00Z,db1\n")
    (tmp_path / "pack.toml").write_text("""
        source = { name = "probe", kind = "system" }
        input.format = "csv"
        predicates.timeout = { args = { host = "text" }, says = "{host} did not answer" }
        predicates.down = { args = { host = "text" }, says = "{host} is out" }
        extract = [{ formula = "timeout(?host)" }]
        rules.out = "timeout(?h) -> down(?h)"
    """)
    ledger.ingest(tmp_path / "probe.csv", pack=tmp_path / "pack.toml")
    ledger.reason()
    page = words(pages.submit("/ui/audits", kind="random", size="", seed=""))
    assert "db1 is out down(db1)" in page
    assert "db1 did not answer timeout(db1)" in page
    assert page.count("->") == 1
