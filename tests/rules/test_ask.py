"""`ask`, of a ledger and of packets."""

import psycopg
import pytest

from ledger import Ledger
from ledger.errors import BadInput, NotAllowed
from ledger.rules import answers
from records import derive, fact

TRUE, FALSE = ("true", "supported"), ("false", "supported")
PERHAPS, PERHAPS_NOT = ("true", "conditional"), ("false", "conditional")
DISPUTED, UNKNOWN = ("unknown", "contradicted"), ("unknown", "insufficient")

SAID = {
    "log": ["up(a)", "not up(b)", "up(c)", "not up(c)", "load(a, 3)", "load(d, 9)", "load(c, 1)", "x or y"],
    "operator": ["up(d)", "not up(e)", "not up(a)"],
    "runbook": ["up(?h) -> serving(?h)"],
}
ANSWERS = {
    "up(a)": TRUE,
    "not up(a)": FALSE,
    "up(b)": FALSE,
    "not up(b)": TRUE,
    "up(c)": DISPUTED,
    "up(d)": PERHAPS,
    "up(e)": PERHAPS_NOT,
    "up(f)": UNKNOWN,
    "serving(a)": TRUE,
    "serving(b)": UNKNOWN,
    "serving(c)": UNKNOWN,
    "serving(d)": PERHAPS,
    "load(a, _)": TRUE,
    "load(b, _)": UNKNOWN,
    "load(?h, ?h)": UNKNOWN,
    "not serving(_)": UNKNOWN,
    "up(a) and up(d)": PERHAPS,
    "up(a) and up(f)": UNKNOWN,
    "up(a) and up(c)": DISPUTED,
    "up(e) and up(f) and up(b)": FALSE,
    "up(d) or up(f) or up(a)": TRUE,
    "up(b) or up(e)": PERHAPS_NOT,
    "not (up(b) or up(f))": UNKNOWN,
    "up(b) -> up(f)": TRUE,
    "up(a) -> up(b)": FALSE,
    "up(a) xor up(b)": TRUE,
    "up(a) <-> up(e)": PERHAPS_NOT,
    "up(a) <-> up(f)": UNKNOWN,
    "x or y": TRUE,
    "x": UNKNOWN,
    "up(f) or not up(f)": UNKNOWN,
    "up(a) and 1 / 3 < 0.34": TRUE,
    "2 < 1": FALSE,
    "1 / 0 = 1": UNKNOWN,
    "up(?h) and load(?h, _)": TRUE,
    "up(?h) and load(?h, ?n) and ?n > 5": PERHAPS,
    "up(?h) and load(?h, 1)": DISPUTED,
    "load(_, ?n) and load(_, ?n + 1)": UNKNOWN,
    "exists h exists n (up(h) and load(h, n))": TRUE,
    "not exists h up(h)": FALSE,
    "forall h up(h)": UNKNOWN,
    "up(?x) -> serving(?x)": TRUE,
    "serving(?x) -> up(?x)": UNKNOWN,
}


def test_each_query_gets_its_answer_and_status(ledger):
    derive(ledger, *(fact(f"{source} {f}", f, source) for source, formulas in SAID.items() for f in formulas))
    found = {query: ledger.ask(query) for query in ANSWERS}
    assert {query: (each.answer, each.status) for query, each in found.items()} == ANSWERS


def test_an_answer_names_the_nodes_that_settle_or_unsettle_it(ledger, tell):
    tell("up(a)", confidence=0.5)
    best, for_b, against_b = tell("up(a)"), tell("up(b)"), tell("not up(b)")
    assert ledger.ask("up(a)").node_ids == (best,)
    assert ledger.ask("up(b)").node_ids == (for_b, against_b)


def test_what_was_retracted_or_has_expired_answers_nothing(ledger, tell):
    ledger.retract(tell("up(a)"), reason="misread")
    tell("up(b)", valid_until="2026-01-01T00:00:00Z")
    assert {ledger.ask(query).status for query in ("up(a)", "up(b)", "up(_)", "up(?h) and up(?h)")} == {"insufficient"}


def gaps(ledger, query):
    found = ledger.ask(query)
    assert found.status == "insufficient"
    return set(found.established), set(found.missing_evidence), set(found.unmet)


def test_missing_evidence_follows_the_rules_that_could_show_or_refute(ledger, tell):
    tell("ran_on(j1, db1)")
    tell("ran_on(?j, ?h) and down(?h) -> failed(?j)")
    tell("timeout(?h, _) -> down(?h)")
    tell("down(?h) -> down(?h)")
    tell("exited(?j, 0) -> not failed(?j)")
    tell("smoke(?h) -> fire(?h)")
    assert gaps(ledger, "failed(j1)") == ({"ran_on(j1, db1)"}, {"down(db1)", "timeout(db1, _)", "exited(j1, 0)"}, set())
    assert gaps(ledger, "ran_on(j1, db1) and fire(db1)") == (set(), {"smoke(db1)"}, set())
    assert gaps(ledger, "ran_on(_, ?h) and fire(?h)") == ({"ran_on(j1, db1)"}, {"fire(db1)", "smoke(db1)"}, set())
    assert gaps(ledger, "unheard_of") == (set(), set(), set())


def test_premises_that_the_evidence_speaks_against_are_unmet_and_not_missing(ledger, tell):
    for formula in ("took(j1, 3)", "not urgent(j1)", "paid(j1)", "not paid(j1)"):
        tell(formula)
    tell("took(?j, ?n) and ?n > 20 and urgent(?j) and paid(?j) -> late(?j)")
    assert gaps(ledger, "late(j1)") == ({"took(j1, 3)", "not urgent(j1)"}, set(), {"3 > 20", "urgent(j1)", "paid(j1)"})


def test_a_count_that_falls_short_asks_for_more(ledger, tell):
    tell("report(db1, 1)")
    tell("at_least(2, report(?h, _)) -> confirmed(?h)")
    assert gaps(ledger, "confirmed(db1)") == ({"report(db1, 1)"}, {"report(db1, _)"}, set())


def test_a_wrong_total_is_shown_beside_the_right_one(ledger, tell):
    tell("covered(log, 2026-03-01T00:00:00Z, 2026-03-02T00:00:00Z)", "probe")
    tell("sent(5)", timestamp="2026-03-01T03:00:00Z")
    tell("?n = sum(?b, sent(?b), log, 2026-03-01T00:00:00Z, 2026-03-02T00:00:00Z) -> total(?n)")
    assert ledger.ask("total(5)").answer == "true"
    assert gaps(ledger, "total(6)")[1:] == (set(), {"5 = 6"})


@pytest.mark.parametrize("query", ["up(", "up(1 + 1)", "at_least(2, up(_)) -> many"])
def test_a_bad_query_is_refused(ledger, query):
    with pytest.raises(BadInput, match=r"^query: "):
        ledger.ask(query)


def test_a_query_that_joins_too_much_is_refused(ledger, monkeypatch):
    monkeypatch.setattr(answers, "MOST_JOIN_ROWS", 10)
    derive(ledger, *(fact(f"E{n}", f"p({n})") for n in range(4)))
    with pytest.raises(BadInput, match="more than 10 rows"):
        ledger.ask("p(?x) and p(?y)")


def packet(query, *formulas, **fields):
    inputs = [{"evidence_id": f"E{n}", "formula": formula} | fields for n, formula in enumerate(formulas)]
    return {"id": query, "query": query, "evidence_nodes": inputs}


def test_a_packet_sees_neither_the_ledger_nor_another_packet(ledger, tell):
    tell("p(a)")
    packets = [packet("q(a)", "p(a)", "p(?x) -> q(?x)"), packet("q(a)", "p(?x) -> q(?x)"), packet("p(a)")] * 3
    found = [(each.answer, each.missing_evidence) for each in ledger.ask_packets(packets)]
    assert found == [("true", ()), ("unknown", ("p(a)",)), ("unknown", ())] * 3


def test_a_packet_leaves_no_row_behind(own_url):
    with Ledger.open(own_url) as ledger, psycopg.connect(own_url) as owner:
        tables = owner.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'ledger_private'").fetchall()

        def rows():
            return {name: owner.execute(f"SELECT count(*) FROM ledger_private.{name}").fetchone() for (name,) in tables}

        before = rows()
        assert [each.answer for each in ledger.ask_packets([packet("q", "p", "p -> q")])] == ["true"]
        assert rows() == before


def test_a_packets_sources_are_trusted_as_the_ledger_trusts_them(ledger):
    sources = {"operator": "conditional", "summarizer": "conditional", "owner": "supported", "new": "supported"}
    found = ledger.ask_packets(packet("p", "p", source=source) for source in sources)
    assert [each.status for each in found] == list(sources.values())


def test_a_packet_meets_the_write_rules(ledger):
    with pytest.raises(BadInput, match="R-14"):
        list(ledger.ask_packets([packet("p", "p", source="summarizer", epistemic_label="observed")]))


def test_packets_need_an_administrator(login):
    with pytest.raises(NotAllowed, match="ledger_admin"):
        list(login("writer").ledger().ask_packets([packet("p", "p")]))
