"""Incidents in which the tempting conclusion is not the one that the evidence supports."""

from records import believed, derive, fact, node, prose, rule, step


def at(clock):
    return f"2026-05-04T{clock}:00Z"


def test_a_failed_export_is_traced_through_each_step_to_its_evidence(ledger, tell, reason):
    evidence = (
        tell(f"began(export, {at('22:00')})"),
        tell(f"refused(export, 429, {at('22:04')})"),
        tell("attempts(export, 3)"),
        tell("attempts_allowed(3)", "runbook"),
        tell(f"covered(log, {at('21:00')}, {at('23:59')})", "probe"),
    )
    tell("began(?j, ?t0) and refused(?j, 429, ?t) and ?t > ?t0 -> throttled(?j, ?t)")
    tell(
        "throttled(?j, ?t) and attempts(?j, ?n) and attempts_allowed(?most) and ?n >= ?most"
        " and absent(succeeded(?j), log, ?t, ?t + 1h) -> out_of_attempts(?j)"
    )
    tell("out_of_attempts(?j) -> not completed(?j)")

    found = ledger.ask("completed(export)")
    assert (found.answer, found.status) == ("false", "supported")
    proof = ledger.why(*found.node_ids)
    assert proof.root_evidence_ids == evidence
    inferred = [each.formula for each in proof.nodes if each.epistemic_label == "inferred"]
    assert inferred == ["not completed(export)", "out_of_attempts(export)", f"throttled(export, {at('22:04')})"]


def test_a_conclusion_that_needs_an_assumption_is_conditional_on_it(ledger, tell):
    tell("silent(pump)")
    assumed = tell("wired(pump)", "runbook", role="assumption")
    tell("silent(?d) and wired(?d) -> stopped(?d)")
    found = ledger.ask("stopped(pump)")
    assert (found.answer, found.status) == ("true", "conditional")
    assert ledger.why(*found.node_ids).conditions == (assumed,)


def test_no_completion_row_during_an_outage_of_the_log_cannot_tell(ledger, tell):
    tell(f"began(backup, {at('01:00')})")
    tell(f"covered(log, {at('00:00')}, {at('01:10')})", "probe")
    tell(f"covered(log, {at('01:45')}, {at('06:00')})", "probe")
    tell("began(?j, ?t) and absent(completed(?j), log, ?t, ?t + 2h) -> failed(?j)")
    tell("crashed(?j) -> failed(?j)")
    found = ledger.ask("failed(backup)")
    assert (found.answer, found.status) == ("unknown", "insufficient")
    assert found.established == (f"began(backup, {at('01:00')})",)
    assert found.missing_evidence == (f"covered(log, {at('01:10')}, {at('01:45')})", "crashed(backup)")


def test_a_dramatic_line_about_another_job_explains_nothing(ledger, tell):
    failed = tell("failed(billing)", timestamp=at("02:00"))
    panic = tell("kernel_panic(search)", timestamp=at("02:00"))
    explains = tell("failed(?j) and kernel_panic(?j) -> crashed(?j)")
    assert ledger.ask("crashed(billing)").missing_evidence == ("kernel_panic(billing)",)
    assert derive(ledger, step("D1", "crashed(billing)", failed, panic, explains)).status == "verification_failed"


def test_order_comes_from_timestamps_and_not_from_the_telling(ledger, tell):
    tell(f"event(deploy, {at('09:00')})")
    tell("event(outage, 2026-05-04T10:30:00+02:00)")
    tell("event(?a, ?s) and event(?b, ?t) and ?s < ?t -> before(?a, ?b) and not before(?b, ?a)")
    assert ledger.ask("before(deploy, outage)").answer == "false"


def test_each_run_is_judged_by_the_rule_of_its_day(ledger, tell, reason):
    old = tell("took(?r, ?d) and ?d > 10m -> slow(?r)", valid_until=at("12:00"))
    tell("took(?r, ?d) and ?d > 30m -> slow(?r)", valid_from=at("12:00"))
    tell("took(morning, 20m)", timestamp=at("08:00"))
    evening = tell("took(evening, 20m)", timestamp=at("18:00"))
    reason()
    assert believed(ledger, "slow(_)") == ["slow(morning)"]
    assert derive(ledger, step("D1", "slow(evening)", evening, old)).failure == "R-7"


def test_an_exception_to_a_rule_must_be_known_not_to_apply(ledger, tell, reason):
    for formula in ("hot(a)", "hot(b)", "hot(c)", "in_maintenance(a)", "not in_maintenance(c)"):
        tell(formula)
    tell("hot(?h) and not in_maintenance(?h) -> alert(?h)")
    reason()
    assert believed(ledger, "alert(_)") == ["alert(c)"]
    assert ledger.ask("alert(a)").unmet == ("not in_maintenance(a)",)
    assert ledger.ask("alert(b)").missing_evidence == ("not in_maintenance(b)",)


def test_events_that_keep_coinciding_are_associated_and_no_more(ledger, tell):
    for day in ("mon", "tue", "wed"):
        tell(f"happened(vacuum, {day})")
        tell(f"happened(lag, {day})")
    tell("happened(vacuum, ?d) and happened(lag, ?d) -> together(vacuum, lag, ?d)")
    tell("at_least(3, together(?a, ?b, _)) -> associated(?a, ?b)")
    associated = ledger.ask("associated(vacuum, lag)")
    assert (associated.answer, ledger.ask("causes(vacuum, lag)").answer) == ("true", "unknown")
    assert derive(ledger, step("D1", "causes(vacuum, lag)", *associated.node_ids)).status == "verification_failed"


def test_a_name_that_a_table_lacks_is_not_thereby_denied(ledger, tell):
    tell("on_call(ana)")
    tell("on_call(bo)")
    tell("not on_call(?p) -> may_sleep(?p)")
    assert {ledger.ask(query).status for query in ("on_call(cy)", "not on_call(cy)", "may_sleep(cy)")} == {
        "insufficient"
    }


def test_three_summaries_of_one_event_are_one_confirmation(ledger, tell, reason):
    event = tell("breach(vault)")
    retellings = []
    for digest in ("daily", "weekly", "monthly"):
        tell("breach(vault)", "summarizer", derived_from=[event])
        retellings.append(tell(f"reported(vault, {digest})", "summarizer", derived_from=[event]))
    counts = tell("at_least(3, reported(?x, _)) -> well_attested(?x)")
    assert reason() == 0
    assert ledger.beliefs("breach(vault)")[0].independent_confirmations == 1
    pooled = step("D1", "well_attested(vault)", counts, *retellings, transform_type="aggregation")
    assert derive(ledger, pooled).failure == "R-15"


def test_a_belief_retold_in_a_summary_is_no_evidence_for_itself(ledger, tell, reason):
    evidence = tell("slow_disk(db1)")
    tell("slow_disk(?h) -> degraded(?h)")
    back = tell("noted(?h) -> degraded(?h)")
    (derived,) = ledger.ask("degraded(db1)").node_ids
    echo = tell("noted(db1)", excerpt=f"Daily notes: db1 is degraded [ledger:{derived}]")
    assert node(ledger, echo)["epistemic_label"] == "speculative"
    assert reason() == 0
    assert derive(ledger, step("D1", "degraded(db1)", echo, back)).failure == "R-16"
    ledger.retract(evidence, reason="the probe was faulty")
    assert ledger.ask("degraded(db1)").status == "insufficient"


def test_an_operators_hunch_is_not_an_observation(ledger, tell):
    hunch = tell("broken(queue)", "operator", excerpt="looks like the queue is broken")
    tell("broken(?x) -> restart(?x)")
    found = ledger.ask("restart(queue)")
    assert (found.status, ledger.why(*found.node_ids).conditions) == ("conditional", (hunch,))
    assert believed(ledger, "broken(_)") == []
    assert derive(ledger, prose("E1", "the queue is broken", "operator", epistemic_label="observed")).failure == "R-14"
    tell("not broken(queue)", "probe")
    assert (ledger.ask("broken(queue)").answer, ledger.ask("restart(queue)").answer) == ("false", "unknown")


def test_a_right_answer_by_a_wrong_argument_fails_and_the_right_argument_stands(ledger, tell):
    tell("usage(db1, 100)")
    tell("usage(?h, 100) -> disk_full(?h)")
    lucky = derive(
        ledger,
        fact("E1", "writes_fail(db1)"),
        rule("R1", "disk_full(?h) -> writes_fail(?h)"),
        step("D1", "disk_full(db1)", "E1", "R1"),
    )
    found = ledger.ask("disk_full(db1)")
    assert (found.answer, found.status) == ("true", "supported")
    assert lucky.status == node(ledger, lucky.nodes["D1"])["status"] == "verification_failed"
    assert lucky.nodes["E1"] not in ledger.why(*found.node_ids).root_evidence_ids
