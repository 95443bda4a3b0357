"""The dashboard's figures, against a ledger in which each was counted out beforehand."""

from contextlib import closing
from dataclasses import replace
from decimal import Decimal

import psycopg
import pytest
from psycopg.types.json import Jsonb

from harness import earlier
from ledger import Ledger
from ledger.audit.blind import reports
from ledger.audit.blind.rates import Rate
from ledger.audit.blind.samples import AuditLabel, Finding
from ledger.audit.views import dashboard
from ledger.core.vocabulary import Grader
from ledger.db.session import Session
from ledger.llm import spending
from ledger.llm.calls import ModelCall, ModelFault
from records import add_sources, derive, fact, prose, prose_step, rule, step


@pytest.fixture
def session(url, ledger):
    with closing(Session(url, ledger.name)) as opened:
        yield opened


def age(owner, ledger, hours):
    """Move all that the ledger holds into the past."""
    for table, column in (("chain", "written_at"), ("labels", "labelled_at"), ("model_calls", "logged_at")):
        owner.execute(
            f"UPDATE ledger_private.{table} SET {column} = {earlier(column)}"
            " WHERE ledger_id = (SELECT ledger_id FROM ledger_private.ledgers WHERE name = %s)",
            [f"{hours} hours", ledger.name],
        )


def exact(ledger, job, transform_type="other", conclusion="slow", **evidence):
    evidence = {"excerpt": f"{job} timed out"} | evidence
    return derive(
        ledger,
        fact(job, f"timeout({job})", **evidence),
        rule("R", "timeout(?j) -> slow(?j)"),
        step("D", f"{conclusion}({job})", job, "R", transform_type=transform_type),
    )


def worded(ledger, name, **fields):
    nodes = prose(name, f"the {name} service timed out"), prose_step("D", f"the {name} service was slow", name)
    outcome = derive(ledger, *nodes, **fields)
    assert outcome.status == "pending"
    return outcome.nodes["D"]


def model_passes(owner, ledger, node_id):
    verdict = {"verifier_type": "m", "verifier_version": "1", "grader_tier": "model", "result": "pass"}
    owner.execute("SELECT ledger.judge(%s, %s)", [ledger.name, Jsonb(verdict | {"node_id": node_id})])


def pay(session, cost, **changed):
    call = ModelCall("judge", "judge", "localhost", "small", 1, 1, cost and Decimal(cost), 1)
    spending.log(session, replace(call, **changed))


def circle(ledger, **fields):
    assert derive(ledger, step("A", "a", "B"), step("B", "b", "A"), **fields).failure == "R-16"


def fill(owner, ledger, session):
    # Twenty days ago, outside both weeks.
    exact(ledger, "ancient")
    faded = exact(ledger, "faded", excerpt=None).nodes["D"]
    exact(ledger, "ancient", conclusion="down")
    circle(ledger)
    pay(session, "9")
    age(owner, ledger, 252)

    # Nine and a half days ago: two steps, of which one failed.
    exact(ledger, "a")
    exact(ledger, "a", conclusion="down")
    pay(session, "0.5")
    age(owner, ledger, 168)

    # Two and a half days ago: four steps.
    exact(ledger, "b")
    derive(ledger, rule("S", "slow(?j) -> late(?j)"), step("D", "late(faded)", faded, "S"))  # Unreadable; depth 2.
    exact(ledger, "c", source_ref=None)  # Untraced.
    exact(ledger, "b", conclusion="down")  # Fails, and is repaired today.
    circle(ledger)
    age(owner, ledger, 60)

    # Today: seven steps.
    derive(ledger, fact("F", "down(b) and up(z)", excerpt="b down, z up"), step("D", "down(b)", "F"))
    exact(ledger, "guess", source="summarizer")  # No root, so neither auditable nor traced.
    ledger.review(worded(ledger, "mail"), passed=True)
    ledger.review(worded(ledger, "print"), passed=False, failure="R-4", reason="no")
    ledger.review(worded(ledger, "chat"), passed=False, failure="R-5", reason="no")
    model_passes(owner, ledger, worded(ledger, "search"))
    worded(ledger, "billing")
    circle(ledger)
    derive(ledger, fact("E", "p", source="nowhere"))
    derive(ledger, question_or_trigger="Why?", missing_evidence=["the log"])
    for cost in ("0.01", "0.03", "0.2", None):
        pay(session, cost)
    pay(session, "7", purpose="probe")
    pay(session, "7", error=ModelFault.CUT_OFF)


def figures(ledger, period):
    (row,) = ledger.sql(f"SELECT * FROM audit.dashboard WHERE period = '{period}'")
    return {name: value for name, value in row.items() if name not in ("ledger", "period", "since", "until")}


LAST_WEEK = {
    "steps": 11,
    "auditable": 9,
    "auditable_rate": 9 / 11,
    "traced": 9,
    "traced_rate": 9 / 11,
    "verified": 7,
    "verified_rate": 7 / 11,
    "verified_by_model": 1,
    "judged": 10,
    "rejected": 3,
    "rejected_rate": 3 / 10,
    "repaired": 1,
    "repaired_rate": 1 / 3,
    "unbridged": 1,
    "unbridged_rate": 1 / 10,
    "judged_as_prose": 4,
    "assuming": 1,
    "assuming_rate": 1 / 4,
    "refused": 2,
    "insufficient": 1,
    "circular": 1,
    "median_depth": 1,
    "priced_checks": 3,
    "median_cost": 0.03,
}


def test_the_figures_are_those_of_a_known_ledger_however_often_its_records_are_repeated(owner, ledger, session):
    fill(owner, ledger, session)
    assert figures(ledger, "last_week") == pytest.approx(LAST_WEEK)
    before = figures(ledger, "previous_week")
    expected = {"steps": 2, "rejected_rate": 0.5, "repaired_rate": 0, "assuming_rate": None, "circular": 0}
    assert {name: before[name] for name in expected} == expected
    assert before["median_cost"] == 0.5

    board = dashboard.read(session)

    def days(column):
        return {day: each.value for day, each in enumerate(board.trend(column).days, 1) if each.value is not None}

    assert days("steps") == {5: 2, 12: 4, 14: 7}
    assert days("auditable_rate") == {5: 1, 12: 3 / 4, 14: 6 / 7}
    assert days("circular") == {5: 0, 12: 1, 14: 1}
    assert days("assuming_rate") == {14: 1 / 4}

    for job in ("b", "a", "ancient"):
        exact(ledger, job)
        assert exact(ledger, job, "rule_application").status == "supported"
    exact(ledger, "b", "rule_application", conclusion="down")
    circle(ledger, producer="another")
    derive(ledger, question_or_trigger="Why?", missing_evidence=["the log"], producer="another")
    assert figures(ledger, "last_week") == pytest.approx(LAST_WEEK)


def test_nothing_to_count_is_no_data_and_not_zero(url, owner, ledger, session):
    with Ledger.open(url, name=f"{ledger.name}-beside") as other:
        add_sources(other)
        exact(other, "a")
    board = dashboard.read(session)
    assert {day.value for each in board.trends for day in (each.last_week, each.previous_week, *each.days)} == {None}

    exact(ledger, "a")
    age(owner, ledger, 14 * 24)
    derive(ledger, fact("E", "p"))
    assert {name: value for name, value in figures(ledger, "last_week").items() if value is not None} == {"steps": 0}
    assert set(figures(ledger, "previous_week").values()) == {None}
    with closing(Session(url, f"{ledger.name}-unwritten")) as unwritten:
        assert dashboard.read(unwritten) is None


def test_a_week_is_168_hours(owner, ledger):
    exact(ledger, "a")
    age(owner, ledger, 167)
    assert (figures(ledger, "last_week")["steps"], figures(ledger, "previous_week")["steps"]) == (1, None)
    age(owner, ledger, 1)
    assert (figures(ledger, "last_week")["steps"], figures(ledger, "previous_week")["steps"]) == (None, 1)


def test_retracting_hides_no_failure_and_erasing_and_revoking_count_against(owner, ledger):
    ledger.retract(exact(ledger, "a", conclusion="down").nodes["D"], reason="embarrassing")
    ledger.erase(exact(ledger, "b").nodes["b"], reason="private")
    model_passes(owner, ledger, worded(ledger, "mail"))
    ledger.revoke_verifier("m", "1")
    week = figures(ledger, "last_week")
    assert [week[name] for name in ("steps", "judged", "rejected", "auditable", "traced")] == [3, 2, 1, 2, 2]


def test_a_flaw_is_found_under_more_roots_than_a_node_keeps(ledger):
    nodes = [fact("E0", "p(0)"), *(fact(f"E{i}", f"p({i})", excerpt=str(i)) for i in range(1, 70))]
    names = [node["evidence_id"] for node in nodes]
    derive(ledger, *nodes, step("A", "p(0) and p(1)", *names), step("B", "p(1) and p(2)", *names[1:]))
    derive(
        ledger,
        fact("F", "q", excerpt="q"),
        step("A", "q or r", "F"),
        step("B", "q or r or s", "A"),
        step("C", "q or r or s or t", "B"),
    )
    week = figures(ledger, "last_week")
    assert [week[name] for name in ("steps", "auditable", "traced", "median_depth")] == [5, 4, 5, 1]


def audit(session, kind, grader, findings, scores=()):
    """Draws every belief, and labels the first few in the order of their claims."""
    drawn = reports.draw(session, kind, size=100)
    packets = sorted(reports.packets(session, drawn.sample_id), key=lambda packet: packet.claim)
    scores = [*scores, *[None] * len(findings)]
    labels = [
        AuditLabel(packet.item_id, Finding(finding), score, grader_tier=grader, grader_name="judge")
        for packet, finding, score in zip(packets, findings, scores, strict=False)
    ]
    reports.label(session, labels)


def test_audits_keep_graders_and_samples_apart_and_count_a_belief_once(owner, ledger, session):
    beliefs = [exact(ledger, job).belief_id for job in "abcd"]
    ledger.record_use(beliefs[0], "alert")
    audit(session, "random", Grader.HUMAN, ["unsupported"] * 4)
    age(owner, ledger, 200)
    audit(session, "random", Grader.HUMAN, ["supported", "supported"], [1, 1])
    audit(session, "random", Grader.HUMAN, ["supported", "overstated", "cannot_evaluate"], [1, 0.5])
    audit(session, "random", Grader.MODEL, ["supported"] * 4)
    audit(session, "consequential", Grader.HUMAN, ["contradicted"])

    rows = ledger.sql("SELECT * FROM audit.dashboard_audits WHERE period <> 'day' AND labelled > 0")
    found = {(row["period"], row["kind"], row["grader_tier"]): row for row in rows}
    assert {key: (row["supported"], row["labelled"]) for key, row in found.items()} == {
        ("last_week", "random", "human"): (1, 3),
        ("last_week", "random", "model"): (4, 4),
        ("last_week", "consequential", "human"): (0, 1),
        ("previous_week", "random", "human"): (0, 4),
    }
    for row in rows:
        rate = Rate(row["supported"], row["labelled"])
        shown = [float(row[f"supported_{part}"]) for part in ("rate", "low", "high")]
        assert shown == pytest.approx([rate.value, rate.low, rate.high])
    assert [found["last_week", "random", "human"][column] for column in ("accurate", "scored")] == [1, 2]


def test_only_an_auditor_reads_it(ledger, login):
    exact(ledger, "a")
    query = "SELECT ledger, steps FROM audit.dashboard WHERE period = 'last_week'"
    assert login("auditor").sql().execute(query).fetchall() == [(ledger.name, 1)]
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        login("writer").sql().execute(query)
