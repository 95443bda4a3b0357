"""Nothing that hides an entry from view may prove that it never happened, or that an older value is current."""

from datetime import timedelta

import pytest

from harness import database_time, wait_until_after
from records import STATES_PACK, believed, derive, fact, rule, step

WINDOW = "log, 2026-03-01T03:00:00Z, 2026-03-01T04:00:00Z"
COVERED = fact("C", f"covered({WINDOW})", "probe")
OVERDUE = rule("R", f"started(?j) and absent(finished(?j), {WINDOW}) -> overdue(?j)")
STARTED = [fact(job, f"started({job})", "probe") for job in ("j41", "j42")]
FINISHED = fact("F", "finished(j41)", timestamp="2026-03-01T03:20:00Z")
JOBS_PACK = r"""
source = { name = "log", kind = "system" }
input.entry = '(?P<timestamp>\S+) (?P<message>.*)'
predicates.finished.args = { job = "text" }
extract = [{ match = '(?P<job>\S+) finished', formula = "finished(?job)" }]
"""


def after_a_pass(ledger, pattern):
    ledger.reason()
    assert ledger.check().problems == ()
    return believed(ledger, pattern)


def test_an_erased_entry_still_fills_its_own_window_and_no_other(ledger):
    ledger.erase(derive(ledger, COVERED, OVERDUE, *STARTED, FINISHED).nodes["F"], reason="private")
    assert after_a_pass(ledger, "overdue(_)") == ["overdue(j42)"]


@pytest.mark.parametrize(
    ("entry", "overdue"),
    [
        ({"excerpt": "[ledger:0] done"}, ["j42"]),
        ({"derived_from": ["C"]}, ["j42"]),
        ({"epistemic_label": "speculative"}, ["j41", "j42"]),
    ],
)
def test_a_marked_entry_fills_a_window_and_a_guess_does_not(ledger, entry, overdue):
    derive(ledger, COVERED, OVERDUE, *STARTED, FINISHED | entry)
    assert after_a_pass(ledger, "overdue(_)") == [f"overdue({job})" for job in overdue]


def test_a_total_over_an_erased_entry_is_unknown(ledger):
    paid = [fact(f"P{n}", f"paid({n})", timestamp="2026-03-01T03:20:00Z") for n in (5, 7)]
    ids = derive(ledger, COVERED, rule("R", f"?all = sum(?n, paid(?n), {WINDOW}) -> total(?all)"), *paid).nodes
    assert after_a_pass(ledger, "total(_)") == ["total(12)"]
    ledger.erase(ids["P7"], reason="private")
    assert after_a_pass(ledger, "total(_)") == []


def test_a_retracted_source_proves_no_absence_until_it_is_restored(ledger, cli):
    ids = derive(ledger, COVERED, OVERDUE, *STARTED, FINISHED).nodes
    assert after_a_pass(ledger, "overdue(_)") == ["overdue(j42)"]
    ledger.retract_source("log", reason="its clock was wrong")
    assert after_a_pass(ledger, "overdue(_)") == []
    ledger.erase(ids["F"], reason="private")
    cli("restore", "--source", "log", "--reason", "it was right")
    assert after_a_pass(ledger, "overdue(_)") == ["overdue(j42)"]


def test_a_retracted_source_is_heard_again_from_its_next_input(ledger):
    def is_quiet(name):
        start = database_time(ledger)
        window = f"log, {start.isoformat()}, {(end := start + timedelta(milliseconds=1)).isoformat()}"
        wait_until_after(ledger, end)
        derive(
            ledger, fact(name, f"covered({window})", "probe"), rule(name + "R", f"absent(alarm, {window}) -> {name}")
        )
        return after_a_pass(ledger, name) == [name]

    derive(ledger, FINISHED)
    ledger.retract_source("log", reason="the logger is broken")
    assert not is_quiet("broken")
    derive(ledger, fact("B", "booted"))
    assert is_quiet("mended")
    assert believed(ledger, "broken") == []


def test_a_line_that_marks_an_erased_node_fills_its_window_and_keeps_no_words(ledger, tmp_path):
    secret = derive(ledger, COVERED, OVERDUE, *STARTED, fact("S", "secret", "probe")).nodes["S"]
    ledger.erase(secret, reason="private")
    (tmp_path / "pack.toml").write_text(JOBS_PACK)
    (tmp_path / "jobs.log").write_text(f"2026-03-01T03:20:00Z [ledger:{secret}] a secret: j41 finished\n")
    for _ in range(2):
        (read,) = ledger.ingest(tmp_path / "jobs.log", pack=tmp_path / "pack.toml")
        assert (read.stored, read.erased) == (0, 1)
    assert after_a_pass(ledger, "overdue(_)") == ["overdue(j42)"]
    assert ledger.sql("SELECT FROM audit.nodes WHERE excerpt IS NOT NULL") == []


@pytest.fixture
def report(ledger, tmp_path):
    def ingest(year, value, pack=STATES_PACK):
        (tmp_path / "pack.toml").write_text(pack)
        line = f'{{"timestamp": "{year}-03-01T00:00:00Z", "service": "api", "value": "{value}"}}\n'
        (tmp_path / "states.jsonl").write_text(line)
        ledger.ingest(tmp_path / "states.jsonl", pack=tmp_path / "pack.toml")

    return ingest


def test_an_erased_value_still_replaces_what_it_replaced(ledger, report):
    report(2024, "up")
    report(2025, "down")
    ledger.erase(ledger.beliefs("state(_, _)")[0].node_id, reason="private")
    assert after_a_pass(ledger, "state(_, _)") == []


def test_an_erased_value_replaces_an_older_one_that_arrives_later(ledger, report):
    report(2025, "down")
    ledger.erase(ledger.beliefs("state(_, _)")[0].node_id, reason="private")
    report(2024, "up")
    assert after_a_pass(ledger, "state(_, _)") == []


def test_a_guess_that_was_replaced_does_not_keep_the_worker_from_a_value(ledger, report):
    report(2023, "up")
    drained, its_rule = (
        fact("E", "drained(api)", timestamp="2024-03-01T00:00:00Z"),
        rule("R", "drained(?s) -> state(?s, down)"),
    )
    guess = fact("G", "state(api, slow)", "summarizer", timestamp="2025-03-01T00:00:00Z")
    derive(ledger, drained, its_rule, guess, step("D", "state(api, down)", "E", "R", epistemic_label="speculative"))
    assert after_a_pass(ledger, "state(_, _)") == ["state(api, down)"]


def test_a_value_replaces_nothing_before_its_time(ledger, report):
    report(2024, "up")
    report(2262, "down")
    assert after_a_pass(ledger, "state(_, _)") == ["state(api, up)"]


@pytest.mark.parametrize(("year", "value"), [(2023, "up"), (2025, "down")])
def test_a_concluded_value_takes_its_turn_by_its_event(ledger, report, year, value):
    report(2024, "up")
    drained = fact("E", "drained(api)", timestamp=f"{year}-03-01T00:00:00Z")
    derive(ledger, drained, rule("R", "drained(?s) -> state(?s, down)"))
    assert after_a_pass(ledger, "state(_, _)") == [f"state(api, {value})"]


def test_a_key_whose_only_values_are_times_is_compared_by_them(ledger, report):
    pack = STATES_PACK.replace('value = "text"', 'value = "time"')
    report(2024, "2025-01-01T00:00:00Z", pack)
    report(2025, "2026-01-01T00:00:00Z", pack)
    assert after_a_pass(ledger, "state(_, _)") == ["state(api, 2026-01-01T00:00:00Z)"]


@pytest.mark.parametrize(("setting", "status"), [("", "conditional"), ("marks = false", "supported")])
def test_a_pack_can_read_marks_as_text(ledger, report, setting, status):
    report(2024, "[ledger:0]", setting + STATES_PACK)
    assert [belief.status for belief in ledger.beliefs(all=True)] == [status]
    assert ledger.check().problems == ()
