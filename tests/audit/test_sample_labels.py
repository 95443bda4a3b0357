"""What labels do to steps, and the rates that they give."""

from contextlib import closing

import pytest
from psycopg.errors import InsufficientPrivilege
from psycopg.types.json import Jsonb

from ledger import BadInput, NotAllowed
from ledger.access import tokens
from ledger.agent.pool import Pool
from ledger.audit.blind import reports
from ledger.audit.blind.rates import Rate
from ledger.audit.blind.samples import AuditLabel, FailureCount
from ledger.db.session import Session
from records import derive, fact, prose, prose_step, rule, statuses, step

MODEL = {"grader_tier": "model", "grader_name": "small"}


@pytest.fixture
def auditor(ledger, login):
    session = Session(login("auditor").url, ledger.name)
    yield session
    session.close()


@pytest.fixture
def ids(ledger):
    """`slow` and `paged` are prose that a person passed, and `down` is exact."""
    nodes = derive(
        ledger,
        fact("E", "timeout(db1)"),
        rule("R", "timeout(?h) -> down(?h)"),
        step("down", "down(db1)", "E", "R"),
        prose_step("slow", "slow", "E"),
        prose_step("paged", "paged", "slow"),
    ).nodes
    ledger.review(nodes["slow"], passed=True)
    ledger.review(nodes["paged"], passed=True)
    return nodes


def items(auditor, kind="random"):
    sample = reports.draw(auditor, kind)
    return {packet.claim: packet.item_id for packet in reports.packets(auditor, sample.sample_id)}


def queued(ledger):
    return [row["claim"] for row in ledger.sql("SELECT claim FROM audit.review_queue WHERE why = 'audit_label'")]


@pytest.mark.parametrize(("finding", "failure"), [("unsupported", "R-3"), ("contradicted", "R-10")])
def test_a_person_fails_a_prose_step_and_what_rests_on_it(ledger, auditor, ids, finding, failure):
    labels = [AuditLabel(items(auditor)["slow"], finding)]
    changes = reports.label(auditor, labels)
    assert [(change.claim, change.status) for change in changes] == [
        ("slow", "verification_failed"),
        ("paged", "undermined"),
    ]
    assert reports.label(auditor, labels) == []
    (label,) = ledger.sql("SELECT login FROM audit.labels")
    verdicts = ledger.sql("SELECT login, failure FROM audit.verifier_results WHERE verifier_type = 'audit'")
    assert verdicts == [{"login": label["login"], "failure": failure}]
    assert label["login"].startswith("login_")
    assert (queued(ledger), ledger.check().ok) == ([], True)


def test_a_formal_step_that_is_judged_as_prose_is_failed_as_prose(ledger, auditor):
    guess = derive(ledger, prose("E", "db1 timed out"), step("D", "down(db1)", "E")).nodes["D"]
    reports.label(auditor, [AuditLabel(*items(auditor).values(), "unsupported")])
    assert statuses(ledger, guess) == ["verification_failed"]


def test_a_formal_step_that_awaits_the_exact_checker_is_only_queued(ledger, auditor, login):
    writer = login("writer", sources=["log"]).ledger()
    derive(writer, fact("E", "a and b"), step("D", "a", "E"))
    assert reports.label(auditor, [AuditLabel(*items(auditor).values(), "unsupported")]) == []
    assert len(queued(ledger)) == 1


@pytest.mark.parametrize(("finding", "grader"), [("unsupported", MODEL), ("overstated", {})])
def test_a_lesser_label_queues_a_prose_step_until_a_person_reviews_it(ledger, auditor, ids, finding, grader):
    assert reports.label(auditor, [AuditLabel(items(auditor)["slow"], finding, **grader)]) == []
    assert [(each.claim, each.why) for each in ledger.review_queue()] == [("slow", "audit_label")]
    ledger.review(ids["slow"], passed=True)
    assert queued(ledger) == []


def test_a_label_on_an_exact_step_queues_it_until_it_is_dismissed_corrected_or_falls(ledger, auditor, ids):
    def doubt():
        (item,) = (item for claim, item in items(auditor).items() if "db1" in claim)
        assert reports.label(auditor, [AuditLabel(item, "unsupported")]) == []
        assert (len(queued(ledger)), statuses(ledger, ids["down"])) == (1, ["supported"])
        return item

    doubt()
    reports.dismiss(auditor, ids["down"])
    assert queued(ledger) == []
    assert reports.report(auditor, 1).human.rate("unsupported") == Rate(1, 1)
    with pytest.raises(BadInput, match="no audit label"):
        reports.dismiss(auditor, ids["down"])
    reports.label(auditor, [AuditLabel(doubt(), "supported")])
    assert queued(ledger) == []
    doubt()
    ledger.retract(ids["R"], reason="the rule is wrong")
    assert queued(ledger) == []


def test_no_label_passes_a_step(ledger, auditor):
    guess = derive(ledger, prose("E", "db1 timed out"), prose_step("D", "slow", "E")).nodes["D"]
    item = items(auditor)["slow"]
    seen = []
    for finding in ("supported", "unsupported", "supported"):
        reports.label(auditor, [AuditLabel(item, finding)])
        seen += statuses(ledger, guess)
    assert seen == ["pending", "verification_failed", "verification_failed"]
    assert [row["latest"] for row in ledger.sql("SELECT latest FROM audit.labels ORDER BY label_id")] == [0, 0, 1]


def test_a_step_erased_since_the_draw_takes_no_verdict_and_the_ledger_still_checks(ledger, auditor, ids):
    drawn = items(auditor)
    reports.label(auditor, [AuditLabel(drawn["paged"], "unsupported")])
    ledger.erase(ids["slow"], reason="private")
    assert reports.label(auditor, [AuditLabel(drawn["slow"], "unsupported")]) == []
    assert ledger.sql("SELECT reason FROM audit.verifier_results WHERE verifier_type = 'audit'") == [{"reason": None}]
    assert ledger.check().ok


def test_rates_keep_people_models_and_samples_apart(ledger, auditor, ids):
    ledger.record_use(ids["slow"], "alert")
    one, two, three = items(auditor).values()
    reports.label(auditor, [AuditLabel(one, "overstated"), AuditLabel(items(auditor, "deep")["slow"], "overstated")])
    reports.label(
        auditor,
        [
            AuditLabel(one, "supported", 1),
            AuditLabel(two, "cannot_evaluate", 0.5, "R-14"),
            AuditLabel(three, "unsupported", **MODEL),
        ],
    )
    report = reports.report(auditor, 1)
    assert (report.sample.human_labelled, report.sample.model_labelled) == (2, 1)
    assert (report.human.rate("supported"), report.human.rate("overstated")) == (Rate(1, 2), Rate(0, 2))
    assert (report.human.provenance, report.human.full_provenance) == (0.75, Rate(1, 2))
    assert report.human.failures == (FailureCount("R-14", 1),)
    assert (report.model.rate("unsupported"), report.model.provenance, report.model.recall) == (Rate(1, 1), None, None)
    for grader, left in [("human", [three]), ("model", [one, two])]:
        assert [each.item_id for each in reports.packets(auditor, 1, unlabelled=True, grader=grader)] == left


def test_routing_labels_give_precision_and_recall(ledger, auditor, login):
    truth = [("FORMAL_EXACT", "warranted"), ("HYBRID", "warranted"), ("FORMAL_EXACT", "inappropriate")]
    truth += [("FORMAL_EXACT", "optional"), ("SEMANTIC_OPEN", "inappropriate")] + [("SEMANTIC_OPEN", "warranted")] * 2
    writer = login("writer").sql()
    for number, (sent, _) in enumerate(truth):
        log = "SELECT ledger_client.log_route(%s, 't', %s, '{ordering_constraints}', true, 1, '1', %s)"
        writer.execute(log, [ledger.name, sent, str(number)])
    ledger.route("its text is not kept")
    drawn = items(auditor, "routing")
    with pytest.raises(BadInput, match="warranted"):
        reports.label(auditor, [AuditLabel(drawn["0"], "supported")])
    reports.label(auditor, [AuditLabel(item, truth[int(task)][1]) for task, item in drawn.items()])
    tally = reports.report(auditor, 1).human
    assert (tally.labelled, tally.precision, tally.recall) == (7, Rate(2, 3), Rate(2, 4))


def test_one_bad_label_refuses_them_all(ledger, auditor, ids):
    drawn = items(auditor)
    for cause, bad in [
        ("no such item", {"item_id": 99}),
        ("twice", {"item_id": drawn["slow"]}),
        ("finding", {"finding": "warranted"}),
        ("provenance", {"provenance": float("nan")}),
        ("failure", {"failure": "R-19"}),
        ("grader_tier", {"grader_tier": "exact"}),
        ("grader_name", {"grader_tier": "model"}),
    ]:
        second = AuditLabel(**{"item_id": drawn["paged"], "finding": "supported"} | bad)
        with pytest.raises(BadInput, match=cause):
            reports.label(auditor, [AuditLabel(drawn["slow"], "unsupported"), second])
    assert (ledger.sql("SELECT * FROM audit.labels"), statuses(ledger, ids["slow"])) == ([], ["supported"])


def test_only_an_auditor_draws_labels_or_sees_a_sample(ledger, login):
    worker = login("writer", "verifier")
    session = Session(worker.url, ledger.name)
    with pytest.raises(NotAllowed, match="ledger_auditor"):
        reports.draw(session, "random")
    session.close()
    connection = worker.sql()
    for query, arguments in [
        ("SELECT ledger_client.draw_sample(%s, 'random', 1, 1, NULL)", [ledger.name]),
        ("SELECT * FROM audit.samples", []),
        ("SELECT * FROM audit.labels", []),
    ]:
        with pytest.raises(InsufficientPrivilege):
            connection.execute(query, arguments)
    with pytest.raises(InsufficientPrivilege):
        login("writer").sql().execute("SELECT ledger_client.dismiss_labels(%s, 1)", [ledger.name])


def test_a_worker_sees_and_labels_only_the_daily_challenge_and_only_as_a_model(ledger, login, session, auditor, ids):
    worker = login("writer", "verifier").sql()
    daily = next(sample.sample_id for sample in reports.draw_due(session) if sample.kind == "daily")
    random = reports.draw(auditor, "random").sample_id

    def label(sample_id, grader):
        item = reports.packets(auditor, sample_id)[0].item_id
        given = {"item_id": item, "finding": "supported", "grader": grader, "grader_name": "small"}
        worker.execute("SELECT ledger_client.label_items(%s, %s)", [ledger.name, Jsonb([given])])

    with pytest.raises(InsufficientPrivilege, match="only the daily challenge"):
        worker.execute("SELECT ledger_client.review_packets(%s, %s, NULL, NULL)", [ledger.name, random])
    for refused in (random, "model"), (daily, "human"):
        with pytest.raises(InsufficientPrivilege, match="only a model's labels"):
            label(*refused)
    label(daily, "model")
    assert ledger.sql("SELECT kind, grader_tier FROM audit.labels") == [{"kind": "daily", "grader_tier": "model"}]


def test_an_auditors_token_labels_in_its_own_name_and_a_writers_cannot_clear_a_label(url, ledger, ids):
    with closing(Session(url, ledger.name)) as admin, closing(Pool(url, size=1)) as pool:
        reviewer, writer = (
            pool.authenticate(tokens.create_token(admin, role, []).token) for role in ("auditor", "writer")
        )
        with pool.ledger(reviewer) as theirs:
            drawn = items(theirs._session)
            labels = [AuditLabel(drawn["paged"], "unsupported"), AuditLabel(drawn["slow"], "overstated")]
            assert [change.claim for change in reports.label(theirs._session, labels)] == ["paged"]
        with pool.ledger(writer) as theirs:
            for function, *arguments in [("dismiss_labels", ids["slow"]), ("draw_due_samples",)]:
                with pytest.raises(NotAllowed, match="cannot"):
                    theirs._session.call("verifier", f"ledger_client.{function}", *arguments)
    assert ledger.sql("SELECT DISTINCT login FROM audit.labels") == [{"login": reviewer.name}]
    assert (queued(ledger), ledger.check().ok) == (["slow"], True)
