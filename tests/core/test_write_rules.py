"""The write rules, met by a writer that speaks only SQL. No Python of ours stands between it and the database."""

import copy

import psycopg
import pytest
from psycopg.types.json import Jsonb

from ledger.core.formula import parse, to_tree
from records import SOURCES, derive, fact, node, prose, prose_step, record, rule, statuses, step

ERROR = fact("E1", "http_error(j41, 429)")
RULE = rule("R1", "http_error(?j, 429) -> rate_limited(?j)")
STEP = step("D1", "rate_limited(j41)", "E1", "R1")
MARCH = {"valid_from": "2020-03-01T00:00:00Z", "valid_until": "2020-04-01T00:00:00Z"}


@pytest.fixture
def send(ledger, login):
    connection = login("writer", sources=SOURCES).sql()
    return lambda sent: connection.execute("SELECT ledger.submit(%s, %s)", [ledger.name, Jsonb(sent)]).fetchone()[0]


@pytest.fixture
def submit(send):
    def as_trees(*nodes, **fields):
        nodes = [n | {"formula": to_tree(parse(n["formula"]))} if "formula" in n else n for n in nodes]
        return send(record(*nodes, **fields))

    return as_trees


REFUSED = {
    "unregistered source": ("R-14", [prose("E1", "up", "nobody")]),
    "person observing": ("R-14", [prose("E1", "up", "owner", epistemic_label="observed")]),
    "document observing": ("R-14", [prose("E1", "up", "runbook", epistemic_label="observed")]),
    "model stating": ("R-14", [prose("E1", "up", "summarizer", epistemic_label="stated")]),
    "inferred input": ("R-14", [ERROR | {"epistemic_label": "inferred"}]),
    "stated step": ("R-14", [ERROR, RULE, STEP | {"epistemic_label": "stated"}]),
    "no parents": ("R-3", [step("D1", "p")]),
    "unknown name": ("R-3", [ERROR, step("D1", "p", "E2")]),
    "unknown id": ("R-3", [step("D1", "p", 7)]),
    "id that this record would get": ("R-3", [ERROR, step("D1", "p", 1)]),
    "negative id": ("R-3", [step("D1", "p", -1)]),
    "summary of nothing": ("R-3", [prose("S1", "up", derived_from=[7])]),
    "step on itself": ("R-16", [step("D1", "p", "D1")]),
    "loop": ("R-16", [ERROR, step("D1", "p", "E1", "D3"), step("D2", "q", "D1"), step("D3", "r", "D2")]),
    "loop through a summary": ("R-16", [prose("S1", "p holds", derived_from=["D1"]), step("D1", "p", "S1")]),
    "grandparent repeated": ("R-16", [ERROR, RULE, STEP, step("D2", "http_error('j41', 429.0)", "D1")]),
    "rule repeated with other variables": ("R-16", [RULE, step("D1", "http_error(?x, 429) -> rate_limited(?x)", "R1")]),
    "prose in another case": (
        "R-16",
        [prose("E1", "Die Straße ist ÜBERFLUTET"), prose_step("D1", "DIE STRASSE\tist überflutet", "E1")],
    ),
    "formula as prose": ("R-16", [ERROR, prose_step("D1", "HTTP_ERROR(j41, 429)", "E1")]),
    "one line counted twice": (
        "R-15",
        [
            fact("E1", "p", origin="x"),
            fact("E2", "q", origin="x"),
            step("D1", "p and q", "E1", "E2", transform_type="aggregation"),
        ],
    ),
    "one parent listed twice": (
        "R-15",
        [ERROR, prose_step("D1", "two agree", "E1", "E1", transform_type="aggregation")],
    ),
    "one guess counted twice": (
        "R-15",
        [
            prose("S1", "slow", "summarizer"),
            prose_step("D1", "lagging", "S1"),
            prose_step("D2", "two agree", "S1", "D1", transform_type="aggregation"),
        ],
    ),
    "periods that only abut": (
        "R-7",
        [ERROR | MARCH, RULE | {"source": "log", "valid_from": MARCH["valid_until"]}, STEP],
    ),
    "step that ends before its parents begin": (
        "R-7",
        [ERROR | {"timestamp": "2020-03-05T00:00:00Z"}, RULE, STEP | {"valid_until": "2020-03-04T00:00:00Z"}],
    ),
    "document of another period": ("R-7", [ERROR | {"timestamp": MARCH["valid_until"]}, RULE | MARCH, STEP]),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_record_that_breaks_a_rule_is_rejected_whole_and_logged(ledger, submit, case):
    failure, nodes = REFUSED[case]
    outcome = submit(*nodes)
    assert (outcome["status"], outcome["failure"], outcome["nodes"]) == ("rejected", failure, {})
    assert ledger.sql("SELECT * FROM audit.nodes") == []
    (logged,) = ledger.sql("SELECT * FROM audit.derivations")
    assert (logged["failure"], logged["reason"]) == (failure, outcome["reason"])
    assert len(logged["record"]["evidence_nodes"] + logged["record"]["derived_nodes"]) == len(nodes)
    assert submit(ERROR)["nodes"] == {"E1": 1}


def test_refusals_have_a_precedence(submit):
    faults = {
        "R-14": [prose("A", "up", "nobody")],
        "R-3": [step("B", "p", "missing")],
        "R-16": [step("C", "q", "C")],
        "R-15": [ERROR, prose_step("D", "two agree", "E1", "E1", transform_type="aggregation")],
    }
    for first in list(faults):
        assert submit(*(n for nodes in reversed(faults.values()) for n in nodes))["failure"] == first
        del faults[first]


def test_a_step_sent_in_sql_is_pending_until_the_worker_has_checked_it(ledger, submit):
    good = submit(STEP, RULE, ERROR)
    bad = submit(ERROR, RULE, step("D1", "rate_limited(j14)", "E1", "R1"))
    assert (good["status"], bad["status"]) == ("pending", "pending")
    assert ledger.beliefs("rate_limited(_)") == []
    assert ledger.reason().verified == 2
    assert statuses(ledger, good["nodes"]["D1"], bad["nodes"]["D1"]) == ["supported", "verification_failed"]
    assert [row["status"] for row in ledger.sql("SELECT status FROM audit.derivations")] == ["pending", "pending"]


def test_steps_may_be_listed_in_any_order_and_the_last_is_the_conclusion(submit):
    outcome = submit(ERROR, prose_step("D2", "later", "D1"), prose_step("D1", "earlier", "E1"))
    assert outcome["nodes"] == {"E1": 1, "D1": 2, "D2": 3}
    assert outcome["belief_id"] == 2


def test_a_fallen_parent_cannot_be_cited_by_id(ledger, submit):
    ids = derive(ledger, ERROR, RULE, STEP, step("D2", "backups_lost", "E1"), fact("E2", "was_up", **MARCH)).nodes
    ledger.retract(ids["E1"], reason="wrong")
    failures = {name: submit(prose_step("D", "so", ids[name]))["failure"] for name in ("E1", "D1", "D2", "E2", "R1")}
    assert failures == {"E1": "R-17", "D1": "R-17", "D2": "R-3", "E2": "R-17", "R1": None}


def test_a_parent_that_is_only_in_conflict_may_be_cited(submit):
    ids = submit(fact("E1", "up"), fact("E2", "not up", "probe"))["nodes"]
    assert submit(prose_step("D1", "all is well", ids["E1"]))["status"] == "undermined"


def test_a_step_is_valid_only_where_its_parents_overlap(ledger, submit):
    first = fact("E1", "p", valid_from="2020-01-01T00:00:00Z", valid_until="2090-01-01T00:00:00Z")
    second = fact("E2", "q", timestamp="2021-01-01T00:00:00+02:00")
    stored = node(ledger, submit(first, second, step("D1", "p and q", "E1", "E2"))["nodes"]["D1"])
    assert [stored[end].isoformat() for end in ("valid_from", "valid_until")] == [
        "2020-12-31T22:00:00+00:00",
        "2090-01-01T00:00:00+00:00",
    ]


def test_an_expired_document_serves_events_of_its_period_and_nothing_else(ledger, submit):
    document = submit(RULE | MARCH)["nodes"]["R1"]
    stamped = submit(ERROR | {"timestamp": "2020-03-05T00:00:00Z"}, step("D1", "rate_limited(j41)", "E1", document))
    assert node(ledger, stamped["nodes"]["D1"])["valid_until"] is None
    assert submit(ERROR, step("D1", "rate_limited(j41)", "E1", document))["failure"] == "R-17"


def test_confidence_is_capped_by_the_weakest_parent(submit):
    assert (
        submit(ERROR | {"confidence": 0.25}, RULE | {"confidence": 0.5}, STEP | {"confidence": 0.9})["confidence"]
        == 0.25
    )


@pytest.mark.parametrize(
    "echo",
    [
        {"derived_from": [1]},
        {"excerpt": "as I said [ledger:1]"},
        {"excerpt": "as I said \\[ledger:\n#1\\]"},
        {"excerpt": "as I said [ledger:99, ledger:1]"},
        {"claim": "as I said [Ledger: 1]", "epistemic_label": "observed"},
    ],
)
def test_an_echo_is_speculative_has_the_roots_of_its_source_and_falls_with_it(ledger, submit, echo):
    submit(ERROR)
    echo_id = submit(fact("S1", "http_error(j41, 429)", "probe") | echo)["nodes"]["S1"]
    assert (node(ledger, echo_id)["epistemic_label"], ledger.why(echo_id).root_evidence_ids) == ("speculative", (1,))
    assert ledger.beliefs()[0].independent_confirmations == 1
    ledger.retract(1, reason="wrong")
    assert statuses(ledger, echo_id) == ["undermined"]


def test_a_mark_that_names_no_node_only_makes_the_input_speculative(ledger, submit):
    echo = prose("S1", f"see [ledger:2] and [ledger:{10**30}]")
    stored = node(ledger, submit(echo)["nodes"]["S1"])
    assert (stored["status"], stored["parent_node_ids"]) == ("conditional", [])
    submit(ERROR)
    assert submit(echo)["nodes"] == {"S1": 1}
    assert statuses(ledger, submit(prose("S2", "see [ledger:above]"))["nodes"]["S2"]) == ["conditional"]


@pytest.mark.parametrize(
    ("change", "is_new"),
    [
        ({"evidence_id": "other", "excerpt": "another excerpt", "claim": "a gloss"}, False),
        ({"confidence": 1.0, "epistemic_label": "observed", "role": "evidence", "derived_from": []}, False),
        ({"origin": "E1", "source_ref": "elsewhere"}, False),
        ({"source_ref": "elsewhere"}, True),
        ({"source": "probe"}, True),
        ({"confidence": 0.5}, True),
        ({"epistemic_label": "stated"}, True),
        ({"role": "assumption"}, True),
        ({"timestamp": "2020-01-01T00:00:00Z"}, True),
        ({"valid_until": "2090-01-01T00:00:00Z"}, True),
    ],
)
def test_an_input_is_the_stored_node_unless_it_differs_in_what_matters(submit, change, is_new):
    submit(ERROR)
    assert list(submit(ERROR | change)["nodes"].values()) == [2 if is_new else 1]


def test_two_facts_from_one_excerpt_share_an_origin(ledger, submit):
    line = {"source": "log", "excerpt": "02:03 j41 429"}
    ids = submit(line | {"evidence_id": "A", "formula": "p"}, line | {"evidence_id": "B", "formula": "q"})["nodes"]
    assert node(ledger, ids["A"])["origin"] == node(ledger, ids["B"])["origin"]


def test_a_record_without_steps_is_recorded_or_insufficient(submit):
    assert submit(ERROR)["status"] == "recorded"
    assert submit(ERROR, missing_evidence=["the worker's own log"])["status"] == "insufficient"


SOUND = record(prose("E1", "up"), prose_step("D1", "running", "E1"))
MALFORMED = {
    "producer": (None, None),
    "status": (None, "supported"),
    "consequence_tier": (None, 5),
    "missing_evidence": (None, [1]),
    "evidence_nodes": (None, {}),
    "evidence_nodes[0].timestamp": ("evidence_nodes", "2026-03-01T02:03:00"),
    "evidence_nodes[0].valid_from": ("evidence_nodes", "2026-02-30T00:00:00Z"),
    "evidence_nodes[0].valid_until": ("evidence_nodes", "tomorrow"),
    "evidence_nodes[0].confidence": ("evidence_nodes", "1"),
    "evidence_nodes[0].role": ("evidence_nodes", "judge"),
    "evidence_nodes[0].claim": ("evidence_nodes", "é" * 8193),
    "evidence_nodes[0].excerpt": ("evidence_nodes", "x" * (2**20 + 1)),
    "evidence_nodes[0].formula": ("evidence_nodes", "down(db1)"),
    "evidence_nodes[0].source": ("evidence_nodes", " "),
    "derived_nodes[0].verifier_result": ("derived_nodes", "pass"),
    "derived_nodes[0].transform_type": ("derived_nodes", "magic"),
    "derived_nodes[0].parent_node_ids": ("derived_nodes", [1.5]),
    "derived_nodes[0].confidence": ("derived_nodes", 1.01),
}


@pytest.mark.parametrize("field", MALFORMED)
def test_a_malformed_field_is_an_error_that_names_it(ledger, send, field):
    place, value = MALFORMED[field]
    sent = copy.deepcopy(SOUND)
    (sent[place][0] if place else sent)[field.rpartition(".")[2]] = value
    with pytest.raises(psycopg.errors.InvalidParameterValue) as raised:
        send(sent)
    assert str(raised.value).startswith(f"{field}: ")
    assert ledger.sql("SELECT * FROM audit.derivations") == []


@pytest.mark.parametrize(
    ("sent", "message"),
    [
        ([], "expected a JSON object"),
        (None, "expected a JSON object"),
        (record(prose("E1", "up"), prose("E1", "down")), "more than one node"),
        (record(*[prose("E1", "up")] * 20_001), "at most 20000 nodes"),
        (record(*[prose("E1", "up", excerpt="x" * 2**20)] * 33), "at most 33554432 bytes"),
    ],
    ids=["list", "null", "names", "nodes", "bytes"],
)
def test_a_malformed_record_is_an_error(send, sent, message):
    with pytest.raises(psycopg.errors.InvalidParameterValue, match=message):
        send(sent)
