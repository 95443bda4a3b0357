"""The policy, and `ledger route` with its log."""

import json
from contextlib import closing
from hashlib import sha256

import pytest

from harness import ROOT
from ledger import BadInput, NotAllowed
from ledger.db.session import Session
from ledger.logic.router import tools
from ledger.logic.router.classifier import classify
from ledger.logic.router.route import erase_route_text, route
from records import derive, prose

PUZZLE = "Tom is taller than Raj and Raj is taller than Li. Who is the shortest?"


@pytest.fixture
def session(url, ledger):
    with closing(Session(url, ledger.name)) as opened:
        yield opened


def test_the_development_wordings_still_reach_the_solver_and_no_others():
    lines = (ROOT / "tests/logic/router/wordings.jsonl").read_text().splitlines()
    pairs = [
        (item["task_class"] in ("FORMAL_EXACT", "HYBRID"), classify(item["text"]).task_class.needs_solver)
        for item in map(json.loads, lines)
    ]
    hits = pairs.count((True, True))
    assert max(pairs.count((True, False)), pairs.count((False, True))) < hits / 15


@pytest.mark.parametrize("tier", range(5))
def test_no_tier_forces_vague_wording_into_the_solver(tier):
    decision = classify("Every manager must be fair and reasonable. Is Dana a good manager?", tier)
    assert decision.task_class == "SEMANTIC_OPEN"
    assert "vague_terms" in decision.reasons


def test_a_borderline_task_goes_to_the_solver_when_much_hangs_on_it():
    text = "The valve must be shut first. The pump cannot run dry, and must be primed. What happens next?"
    assert classify(text).task_class == "SEMANTIC_OPEN"
    assert classify(text, tier=3).task_class == "FORMAL_EXACT"
    assert "high_consequence" in classify(text, tier=3).reasons


def test_the_command_answers_and_logs_a_digest_without_the_words(cli, ledger):
    (routed,) = cli("route", "-", stdin="1/3 + 1/6")
    assert (routed["task_class"], routed["answer"]) == ("QUANT_EXACT", "1/2")
    logged = {"task_id": sha256(b"1/3 + 1/6").hexdigest(), "reasons": ["arithmetic"], "text": None}
    assert ledger.sql("SELECT task_id, reasons, text FROM audit.routes") == [logged]


def test_the_decision_is_committed_before_the_tool_runs(session, ledger, monkeypatch):
    seen, run = [], tools.run
    monkeypatch.setattr(tools, "run", lambda *args: seen.extend(ledger.sql("SELECT * FROM audit.routes")) or run(*args))
    route(session, "1 + 1")
    assert [row["task_class"] for row in seen] == ["QUANT_EXACT"]


def test_an_administrator_erases_kept_text_and_the_counts_stay(cli, session, ledger, login):
    (routed,) = cli("route", PUZZLE, "--keep-text")
    route(session, PUZZLE, keep_text=True)
    route(session, "1 + 1", keep_text=True)
    with closing(Session(login("writer").url, ledger.name)) as writer, pytest.raises(NotAllowed):
        erase_route_text(writer, routed["task_id"])
    assert cli("route", "--erase", routed["task_id"])[0]["erased"] == 2
    assert ledger.sql("SELECT text FROM audit.routes WHERE erased_at IS NULL OR text IS NOT NULL") == [
        {"text": "1 + 1"}
    ]
    counted = ledger.sql("SELECT routed, routed_to_solver, routed_to_arithmetic FROM audit.logic_counters")
    assert list(counted[0].values()) == [3, 2, 1]
    with pytest.raises(BadInput, match="no text is kept"):
        erase_route_text(session, routed["task_id"])


def test_erasing_a_node_reaches_kept_text_that_quotes_it(session, ledger):
    stored = derive(ledger, prose("E1", "Tom is taller than Raj")).nodes["E1"]
    route(session, PUZZLE, keep_text=True)
    route(session, "1 + 1", keep_text=True)
    ledger.erase(stored, reason="asked to")
    assert ledger.sql("SELECT text FROM audit.routes WHERE text IS NOT NULL") == [{"text": "1 + 1"}]


def test_a_reader_is_answered_but_not_logged(ledger, login):
    with closing(Session(login("reader").url, ledger.name)) as reader:
        routed = route(reader, "2 * 3")
        assert (routed.value, routed.route_id) == (6, None)
        with pytest.raises(NotAllowed):
            route(reader, "2 * 3", keep_text=True)


@pytest.mark.parametrize(("text", "tier"), [(" ", 1), ("x" * 70_000, 1), ("1 + 1", 5)], ids=["blank", "long", "tier"])
def test_bad_input_is_refused_and_not_logged(session, ledger, text, tier):
    with pytest.raises(BadInput):
        route(session, text, tier=tier)
    assert ledger.sql("SELECT * FROM audit.routes") == []
