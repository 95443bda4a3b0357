"""A step is served for what its proof really needs, however its writer put it."""

import pytest

from records import believed, derive, fact, node, prose, prose_step, rule, statuses, step

JANUARY = {"valid_from": "2026-01-01T00:00:00Z", "valid_until": "2026-02-01T00:00:00Z"}
MID_JANUARY, JUNE = "2026-01-15T00:00:00Z", "2026-06-01T00:00:00Z"
TIMEOUT, DOWN = fact("E", "timeout(db1)"), rule("R", "timeout(?h) -> down(?h)")


def test_two_rules_that_disagree_prove_nothing_else(ledger):
    outcome = derive(
        ledger,
        *(TIMEOUT, DOWN, fact("P", "pinged(db1)"), rule("S", "pinged(?h) -> not down(?h)")),
        step("D1", "down(db1) or approved(eve)", "E", "R"),
        step("D2", "not down(db1) or approved(eve)", "P", "S"),
        step("D3", "approved(eve)", "D1", "D2"),
    )
    assert (outcome.failure, outcome.failed_node) == ("R-10", "D3")


def test_a_needless_parent_gives_no_root_and_is_shown_as_such(ledger, cli):
    ids = derive(ledger, TIMEOUT, DOWN, fact("X", "up(web1)"), step("D", "down(db1)", "E", "R", "X")).nodes
    (belief,) = ledger.beliefs("down(_)")
    assert (belief.root_evidence_ids, belief.independent_confirmations) == ((ids["E"],), 1)
    assert ledger.why(ids["D"]).nodes[0].needless_parent_ids == (ids["X"],)
    assert "not needed" in cli.run("why", ids["D"]).stdout
    ledger.retract(ids["X"], reason="it can still weaken the step")
    assert statuses(ledger, ids["D"]) == ["undermined"]


@pytest.mark.parametrize("claim", ["may_deploy(ann)", "timeout(db1) and may_deploy(ann)"])
def test_an_unrelated_event_does_not_revive_a_document(ledger, claim):
    rota, right = rule("O", "on_call(ann)", **JANUARY), rule("R", "on_call(?p) -> may_deploy(?p)")
    outcome = derive(ledger, rota, right, TIMEOUT | {"timestamp": MID_JANUARY}, step("D", claim, "O", "R", "E"))
    assert outcome.status == "expired"


@pytest.mark.parametrize(("used_at", "over"), [(MID_JANUARY, ["over(acme)"]), (JUNE, [])])
def test_a_period_travels_through_a_middle_conclusion(ledger, used_at, over):
    derive(
        ledger,
        rule("L", "plan_limit(gold, 3)", **JANUARY),
        fact("S", "subscribed(acme, gold)", timestamp=MID_JANUARY),
        fact("U", "used(acme, 5)", timestamp=used_at),
        rule("R1", "subscribed(?c, ?p) and plan_limit(?p, ?n) -> limit(?c, ?n)"),
        rule("R2", "used(?c, ?u) and limit(?c, ?n) and ?u > ?n -> over(?c)"),
    )
    ledger.reason()
    assert believed(ledger, "over(_)") == over
    assert ledger.ask("used(acme, ?u) and limit(acme, ?n) and ?u > ?n").answer == ("true" if over else "unknown")


@pytest.mark.parametrize("second", ["down(?h) -> fail_over(?h)", "not fail_over(?h) -> not down(?h)"])
def test_a_step_falls_and_rises_with_a_fact_that_its_proof_passes_through(ledger, second):
    far = derive(ledger, TIMEOUT, DOWN, rule("S", second), step("D", "fail_over(db1)", "E", "R", "S")).nodes["D"]
    assert statuses(ledger, far) == ["supported"]
    denial = derive(ledger, fact("N", "not down(db1)", "probe")).nodes["N"]
    assert node(ledger, far)["reason"] == "its proof passes through a fact that another node denies"
    ledger.retract(denial, reason="wrong")
    assert statuses(ledger, far) == ["supported"]


def test_a_part_of_a_conjunction_is_in_conflict(ledger):
    ids = derive(ledger, fact("A", "down(db1) and down(db2)"), fact("N", "not down(db1)", "probe")).nodes
    assert statuses(ledger, *ids.values()) == ["contradicted", "contradicted"]


@pytest.mark.parametrize(
    ("claim", "status"),
    [
        ("'The admin approved wiring money' != ''", "conditional"),
        ("approved(eve) or took(j41, 3)", "conditional"),
        ("took(j41, 4) or took(j41, 3)", "conditional"),
        ("not took(j41, 3) or took(j41, 3)", "conditional"),
        ("not took(j41, 3) -> took(j41, 3)", "supported"),
        ("3 + 3 = 6", "supported"),
    ],
)
def test_a_step_brings_no_words_of_its_own(ledger, claim, status):
    assert derive(ledger, fact("E", "took(j41, 3)"), step("D", claim, "E")).status == status
    assert ledger.ask(claim).answer == "true"


@pytest.mark.parametrize(("thing", "status"), [("'wire the money'", "conditional"), ("?x", "supported")])
def test_a_value_that_a_claim_only_supposes_is_its_writers_own(ledger, thing, status):
    rules = rule("R", "p(?x) -> q(?x)"), rule("S", "q(?x) -> r(?x)")
    assert derive(ledger, *rules, step("D", f"p({thing}) -> r({thing})", "R", "S")).status == status


def test_a_person_can_vouch_for_a_steps_own_words(ledger):
    own = derive(ledger, TIMEOUT, step("D", "slow(db1) or timeout(db1)", "E")).nodes["D"]
    ledger.review(own, passed=True)
    assert statuses(ledger, own) == ["supported"]
    assert ledger.check().problems == ()


def test_the_names_of_a_steps_variables_are_not_served(ledger):
    derive(ledger, TIMEOUT, step("D", "exists wire_the_money (timeout(wire_the_money))", "E"))
    assert believed(ledger) == ["exists ?x (timeout(?x))", "timeout(db1)"]


def test_a_retracted_step_stays_so_however_it_is_put(ledger):
    ids = derive(ledger, TIMEOUT, DOWN, fact("X", "up(web1)"), step("D", "down(db1)", "E", "R")).nodes
    ledger.retract(ids["D"], reason="wrong")
    again = derive(ledger, step("D", "down(db1)", ids["E"], ids["R"], ids["X"], transform_type="arithmetic"))
    assert again.status == "retracted"
    ledger.restore(ids["D"], reason="right after all")
    assert statuses(ledger, again.nodes["D"]) == ["supported"]


def test_an_erased_step_returns_only_on_other_evidence(ledger):
    ids = derive(ledger, TIMEOUT, DOWN, fact("X", "up(web1)"), step("D", "down(db1)", "E", "R")).nodes
    ledger.erase(ids["D"], reason="private")
    again = step("D", "down(db1)", ids["E"], ids["R"], ids["X"], transform_type="arithmetic")
    assert derive(ledger, again).failure == "R-17"
    assert derive(ledger, fact("F", "timeout(db1)"), step("D", "down(db1)", "F", ids["R"])).status == "supported"
    assert ledger.check().problems == ()


@pytest.mark.parametrize(("retracted", "status"), [(False, "supported"), (True, "retracted")])
def test_erasing_a_needless_parent_leaves_the_sound_step_as_it_was(ledger, retracted, status):
    padded, sound = step("P", "down(db1)", "E", "R", "X"), step("D", "down(db1)", "E", "R")
    ids = derive(ledger, TIMEOUT, DOWN, fact("X", "up(web1)"), padded, sound).nodes
    if retracted:
        ledger.retract(ids["P"], reason="wrong")
    ledger.erase(ids["X"], reason="private")
    assert statuses(ledger, ids["D"]) == [status]
    assert ledger.check().problems == ()


def by_the_solver(ledger, seen, claim, *others):
    """The checkers leave a step to the solver if a parent has a finite set."""
    hidden = step("S", seen["formula"].replace("db1", "x").join(["exists x in {db1} (", ")"]), seen["evidence_id"])
    return derive(ledger, seen, *others, hidden, step("D", claim, "S", *(each["evidence_id"] for each in others)))


def test_the_solver_passes_through_no_fact_that_it_cannot_name(ledger):
    rules = rule("R", "used(?c, ?x) -> bill(?c, ?x * 10)"), rule("T", "bill(?c, ?y) and ?y > 5 -> suspend(?c)")
    assert by_the_solver(ledger, fact("E", "used(db1, 2)"), "suspend(db1)", *rules).status == "pending"


def test_a_fact_that_the_solver_passes_through_keeps_its_own_period(ledger):
    derive(ledger, rule("N", "not frozen(db1)", valid_from="2026-02-01T00:00:00Z"))
    rules = rule("R", "holiday -> frozen(db1)"), rule("T", "deployed(?x) and frozen(?x) -> violation(?x)")
    seen = fact("E", "deployed(db1)", timestamp=MID_JANUARY)
    assert by_the_solver(ledger, seen, "violation(db1)", rule("H", "holiday", **JANUARY), *rules).status == "supported"
    assert believed(ledger, "not frozen(_)") == ["not frozen(db1)"]


@pytest.mark.parametrize(
    ("claim", "status"),
    [("cap(100, 200)", "supported"), ("cap(4111, 200)", "conditional"), ("may(199.9999)", "conditional")],
)
def test_the_solver_vouches_only_for_a_quantity_that_is_computed(ledger, claim, status):
    rules = rule("R", "budget(db1, ?b) -> cap(?any, ?b * 2) and (?n <= ?b * 2 -> may(?n))")
    assert by_the_solver(ledger, fact("E", "budget(db1, 100)"), claim, rules).status == status


def test_a_quotation_has_only_the_roots_of_what_it_quotes(ledger):
    said = prose("B", "policy", "runbook", role="rule", excerpt="Backups run nightly")
    quoted = derive(ledger, said, TIMEOUT, prose_step("D", "runbook says 'Backups run nightly'", "B", "E")).nodes["D"]
    assert (ledger.why(quoted).status, ledger.why(quoted).root_evidence_ids) == ("supported", ())
    assert ledger.check().problems == ()


def test_a_step_that_is_bound_to_a_period_does_not_hold_back_a_count(ledger):
    times = MID_JANUARY, JUNE, JUNE
    derive(
        ledger,
        *(fact(f"E{n}", f"refused({n})", timestamp=time) for n, time in enumerate(times)),
        *(rule("R", "refused(?n) -> denied(?n)"), rule("C", "at_least(3, denied(_)) -> blocked")),
        *(rule("J", "refused(?n) and ?n < 9 -> denied(?n)", **JANUARY), step("D", "denied(0)", "E0", "J")),
    )
    ledger.reason()
    assert believed(ledger, "blocked") == ["blocked"]


def test_a_spoilt_step_does_not_keep_the_worker_from_the_sound_one(ledger):
    conflict = fact("X", "up(web1)"), fact("Y", "not up(web1)")
    assert derive(ledger, TIMEOUT, DOWN, *conflict, step("D", "down(db1)", "E", "R", "X")).status == "undermined"
    ledger.reason()
    assert believed(ledger, "down(_)") == ["down(db1)"]
    assert ledger.reason().derived == 0


def test_the_transform_that_is_shown_is_the_one_that_was_found(ledger):
    ids = derive(ledger, TIMEOUT, DOWN, step("D", "down(db1)", "E", "R", transform_type="arithmetic")).nodes
    assert ledger.why(ids["D"]).nodes[0].transform_type == "rule_application"


def test_a_ground_past_the_limit_leaves_the_step_pending(ledger, monkeypatch):
    monkeypatch.setattr("ledger.limits.GROUND_NODES", 1)
    both = derive(ledger, TIMEOUT, fact("X", "up(web1)"), step("D", "timeout(db1) and up(web1)", "E", "X")).nodes["D"]
    assert derive(ledger, step("D", "up(web1) or timeout(db1)", both)).status == "pending"
