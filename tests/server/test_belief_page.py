"""The page of one belief, read over HTTP with an auditor's token."""

import html
import re
from contextlib import closing
from xml.etree import ElementTree

import psycopg
import pytest

from harness import hold_head
from ledger import Memory, limits
from ledger.audit.blind import reports
from ledger.audit.blind.samples import AuditLabel, Finding
from ledger.audit.views import details
from ledger.db.session import Session
from records import derive, fact, prose, prose_step, rule, step


class Page:
    def __init__(self, pages, node_id, rest=""):
        reply = pages.get(f"/ui/nodes/{node_id}{rest}")
        assert reply.status_code == 200, reply.text
        self.html = reply.text

    def part(self, name):
        return re.search(rf'<(section|div)[^>]* id="{name}">(.*?)</\1>', self.html, re.S)[2]

    def says(self, name):
        return " ".join(html.unescape(re.sub("<[^>]*>", "", self.part(name))).split())

    def links(self, name):
        return [int(id) for id in re.findall(r'href="/ui/nodes/(\d+)"', self.part(name))]

    def drawn(self, kind="node"):
        """The words of each such link in the wide drawing, which must be well-formed, by its last path segments."""
        svg = ElementTree.fromstring(
            re.search(r'<svg class="graph in-rows".*?(?=<svg class="graph)', self.html, re.S)[0]
        )
        found = (link for link in svg.iter("a") if kind in link.get("class").split())
        return {a.get("href").removeprefix("/ui/nodes/"): " ".join(t.text for t in a.iter("text")) for a in found}

    def fault(self):
        ((node_id, words),) = self.drawn("fault").items()
        return int(node_id), words.rpartition("▲ ")[2]


def outage(ledger, **fields):
    return derive(
        ledger,
        fact("E", "timeout(db1)", source_ref="db.log:17", excerpt="02:03 db1 timed out", **fields),
        rule("R1", "timeout(?x) -> down(?x)"),
        rule("R2", "down(?x) -> page(?x)"),
        step("D1", "down(db1)", "E", "R1"),
        step("D2", "page(db1)", "D1", "R2"),
    ).nodes


def test_a_supported_belief_shows_its_proof_its_log_line_its_verdicts_and_its_uses(ledger, pages):
    ids = outage(ledger, timestamp="2026-03-01T02:03:00Z")
    ledger.record_use(ids["D2"], "alert", tier=3, note="woke the on-call")
    page = Page(pages, ids["D2"])
    assert page.says("why").startswith("Supported. It follows in 2 steps from 1 piece of evidence and 2 rules")
    assert set(page.drawn()) == set(map(str, ids.values()))
    assert "observed ✓ supported timeout(db1)" in page.drawn()[str(ids["E"])]
    assert not page.drawn("fault")
    assert "02:03 db1 timed out ■ observed evidence from log db.log:17 2026-03-01 02:03:00 UTC" in page.says("evidence")
    assert page.links("verdicts") == [ids["D2"], ids["D1"]]
    assert "alert, tier 3" in page.says("uses")
    assert "woke the on-call" in page.says("uses")


def test_what_a_blind_audit_found_is_shown_as_corrected(ledger, pages, url):
    ids = outage(ledger)
    with closing(Session(url, ledger.name)) as session:
        items = reports.packets(session, reports.draw(session, "random").sample_id)
        for finding in (Finding.SUPPORTED, Finding.OVERSTATED):
            reports.label(session, [AuditLabel(item.item_id, finding) for item in items])
    page = Page(pages, ids["D1"])
    assert page.links("audits") == [ids["D1"]]
    assert "overstated a person" in page.says("audits")


def test_an_audits_doubt_is_told_at_the_top_of_all_that_rests_on_it_until_it_is_dismissed(ledger, pages):
    ids = derive(ledger, fact("E", "a(x) and b(x)"), step("D1", "a(x)", "E"), step("D2", "a(x) or c(x)", "D1")).nodes
    packets = ledger.sample_packets(ledger.draw_sample().sample_id)
    ledger.label(AuditLabel(one.item_id, "unsupported" if one.claim == "a(x)" else "supported") for one in packets)
    assert f"doubts this proof, at node {ids['D1']}. " in Page(pages, ids["D2"]).says("doubts")
    ledger.dismiss(ids["D1"])
    assert "doubts this proof" not in pages.get(f"/ui/nodes/{ids['D2']}").text


def test_the_first_bad_step_is_marked_and_not_a_later_one(ledger, pages):
    ids = derive(
        ledger, fact("E", "a(x)"), step("D1", "b(x)", "E"), step("D2", "c(x)", "D1"), step("D3", "c(x) or d(x)", "D2")
    ).nodes
    page = Page(pages, ids["D3"])
    assert page.fault() == (ids["D1"], "first bad step")
    assert f"First bad step: node {ids['D1']}, b(x). It failed its check" in page.says("why")
    assert page.links("verdicts")[0] == ids["D1"]


def test_a_fallen_input_is_marked_and_other_support_is_pointed_out(ledger, pages):
    ids = outage(ledger)
    other = derive(ledger, fact("P", "page(db1)", source="probe")).nodes["P"]
    ledger.retract(ids["E"], reason="the clock was wrong")
    page = Page(pages, ids["D2"])
    assert page.fault() == (ids["E"], "fallen input")
    assert "the clock was wrong" in page.says("why")
    assert f"because of node {ids['E']}" in page.says("history")
    assert "The belief itself is supported" in page.html
    assert page.links("others") == [other]


@pytest.mark.parametrize(
    ("period", "mark"),
    [
        ({"valid_until": "2020-01-01T00:00:00Z"}, "expired input"),
        ({"valid_from": "2999-01-01T00:00:00Z"}, "not valid yet"),
    ],
)
def test_time_is_blamed_on_the_input_and_not_on_a_step_that_inherits_it(ledger, pages, period, mark):
    ids = outage(ledger, **period)
    assert Page(pages, ids["D2"]).fault() == (ids["E"], mark)


def test_a_conflict_is_shown_from_both_sides_and_from_above(ledger, pages):
    ids = outage(ledger)
    rival = derive(ledger, fact("N", "not down(db1)", source="probe")).nodes["N"]
    page = Page(pages, ids["D2"])
    assert page.fault() == (ids["D1"], "contradicted step")
    assert f"Against it: node {rival}" in page.says("why")
    assert Page(pages, rival).links("conflicts") == [ids["D1"], rival]


def test_conditions_and_shared_origins_are_marked(ledger, pages):
    ids = derive(
        ledger,
        fact("A", "hot(r)", source_ref="line 4"),
        fact("B", "still(r)", source_ref="line 4"),
        fact("C", "busy(r)", source="operator"),
        step("D", "hot(r) and still(r) and busy(r)", "A", "B", "C"),
    ).nodes
    page = Page(pages, ids["D"])
    boxes = {name: page.drawn()[str(id)] for name, id in ids.items()}
    assert [name for name, words in boxes.items() if "origin" in words] == ["A", "B"]
    assert [name for name, words in boxes.items() if "a condition" in words] == ["C"]
    assert page.says("why") == "Conditional. It holds only if this does: busy(r) (the word of operator)"


def test_what_would_fall_is_what_a_retraction_fells_and_needs_no_lock(ledger, pages, url):
    ids = outage(ledger)
    derive(ledger, fact("P", "down(db1)", source="probe"))
    # Two derivations are not other support, if both rest on the node.
    derive(ledger, rule("R3", "timeout(?x) -> page(?x)"), step("D3", "page(db1)", ids["E"], "R3"))
    with psycopg.connect(url) as writer:
        hold_head(writer, ledger)
        page = Page(pages, ids["E"])
    assert "1 other belief would fall. Its own claim has no other support." in page.says("fall")
    assert "1 belief would stand on other support" in page.says("fall")
    assert page.links("fall") == [ids["D2"], ids["D1"]]

    before = {belief.belief_id for belief in ledger.beliefs()}
    ledger.retract(ids["E"], reason="to compare")
    assert before - {belief.belief_id for belief in ledger.beliefs()} == {ids["E"], ids["D2"]}
    assert "Nothing that stands" in Page(pages, ids["E"]).says("fall")


def test_the_search_for_what_would_fall_stops_and_says_so(ledger, url):
    ids = outage(ledger)
    with closing(Session(url, ledger.name)) as session:
        cut, whole = (details.dependants(session, ids["E"], most) for most in (1, 3))
    assert (cut.complete, len(cut.beliefs)) == (False, 2)
    assert (whole.complete, len(whole.beliefs)) == (True, 3)


def test_a_large_proof_is_a_small_page_that_shows_the_fault_and_leads_to_the_rest(ledger, pages):
    inputs = [prose(f"P{i}", f"probe {i} answered") for i in range(150)]
    steps = [prose_step(f"S{i}", f"summary {i}", f"S{i - 1}") for i in range(1, 100)]
    ids = derive(ledger, *inputs, prose_step("S0", "all answered", *(f"P{i}" for i in range(150))), *steps).nodes
    ledger.retract(ids["P120"], reason="misread")
    page = Page(pages, ids["S99"])
    assert len(page.html) < 40_000
    assert page.fault() == (ids["P120"], "fallen input")
    assert page.drawn("fold") == {
        str(ids["S96"]): "⋯ 96 steps in between →",
        f"{ids['S0']}/premises": "⋯ 149 more premises →",
    }
    listed = [id for skip in range(0, 150, 20) for id in Page(pages, ids["S99"], f"?skip={skip}").links("evidence")]
    assert listed[0] == ids["P120"]
    assert sorted(listed) == sorted(ids[f"P{i}"] for i in range(150))
    premises = "".join(Page(pages, ids["S0"], f"/premises?skip={skip}").html for skip in (0, 100))
    assert len(set(re.findall(r"probe \d+ answered", premises))) == 150


def test_stored_text_stays_text(ledger, pages):
    nasty = '</text></svg><script>alert(1)</script>" onload="x \x1b[2J \u202eevil'
    excerpt = nasty + "x" * (limits.EXCERPT_BYTES - len(nasty.encode()) - 3) + "END"
    ids = derive(
        ledger,
        prose("E", nasty + "W" * 9000, source_ref=nasty, excerpt=excerpt),
        prose_step("D", f"so {nasty}", "E", assumptions=[nasty]),
    ).nodes
    ledger.record_use(ids["D"], "answer", note=nasty)
    ledger.retract(ids["E"], reason=nasty)
    page, whole = Page(pages, ids["D"]), Page(pages, ids["E"], "/text")
    for shown in (page, whole, Page(pages, ids["E"]), Page(pages, ids["D"], "/premises")):
        assert not re.search('<script|" onload|\x1b|\u202e', shown.html)
        assert r"\x1b[2J \u202eevil" in shown.html
    assert "</text></svg><script>" in page.drawn()[str(ids["E"])]
    assert len(page.html) < 20_000
    assert f'/ui/nodes/{ids["E"]}/text">all 1,048,576 bytes' in page.html
    assert "xEND</pre>" in whole.html


def test_an_erased_node_says_so_and_keeps_none_of_its_words(ledger, pages):
    ids = outage(ledger)
    ledger.erase(ids["E"], reason="private")
    for name in ("E", "D2"):
        assert Page(pages, ids[name]).says("why").startswith("Erased.")
        for rest in ("", "/text", "/premises"):
            assert not re.search(r"db1|db\.log", Page(pages, ids[name], rest).html)


def test_an_unknown_id_is_not_found(pages):
    for node_id in (1, 0, -1, 10**30):
        for rest in ("", "/text", "/premises"):
            reply = pages.get(f"/ui/nodes/{node_id}{rest}")
            assert (reply.status_code, "there is no such node" in reply.text) == (404, True)
    assert pages.get("/ui/nodes/one").status_code == 422


def test_each_read_needs_the_ledger_granted(ledger, login):
    stranger = login("auditor", granted=False).sql()
    calls = ["outline(%s, 1)", "node_details(%s, '{1}', 9)", "conflicts_of(%s, '{1}', 9)"]
    for call in calls + [f"{name}(%s, 1, 9)" for name in ("other_derivations", "uses_of", "dependants")]:
        with pytest.raises(psycopg.Error, match="is not granted"):
            stranger.execute(f"SELECT * FROM ledger_client.{call}", [ledger.name])


def test_a_superseded_value_leads_to_the_one_that_replaces_it_now(ledger, pages, session):
    memory, ids = Memory(session), []
    for city in ("Lisbon", "Berlin", "Oslo"):
        memory.observe(f"I live in {city}.", role="user")
        ids.append(memory.remember(f"Home is {city}", quotes=[f"I live in {city}"], key="home").belief_id)
    ledger.retract(ids[1], reason="a slip")
    assert re.findall(r'See <a href="/ui/nodes/(\d+)"', Page(pages, ids[0]).html)[0] == str(ids[2])


def test_every_fallen_input_is_named_and_leads_to_what_fell_with_it(ledger, pages):
    ids = outage(ledger)
    for name in ("E", "R2"):
        ledger.retract(ids[name], reason=f"{name} was wrong")
    top = Page(pages, ids["D2"])
    assert {top.fault()[0], *top.links("faults")} == {ids["E"], ids["R2"]}
    assert set(Page(pages, ids["E"]).links("fallen")) == {ids["D1"], ids["D2"]}


def test_a_list_that_is_cut_leads_to_all_of_it(ledger, pages):
    ids = derive(ledger, prose("E", "It failed."), *(prose_step(f"D{n}", f"Guess {'x' * n}.", "E") for n in range(60)))
    ledger.retract(first := ids.nodes["E"], reason="wrong")
    cut = Page(pages, first)
    assert (len(cut.links("fallen")) < 60, "?open=fallen" in cut.part("fallen")) == (True, True)
    assert len(set(Page(pages, first, "?open=fallen").links("fallen"))) == 60


def test_a_gloss_is_shown_without_an_excerpt(ledger, pages):
    node_id = derive(ledger, fact("E", "up(db1)", claim="All is well.")).nodes["E"]
    assert "All is well." in Page(pages, node_id).html
