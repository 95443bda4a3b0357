"""`absent`, `sum`, `min` and `max`."""

import pytest

from records import believed, derive, fact, statuses


def at(clock):
    return f"2026-03-01T{clock}:00Z"


def covered(start, end, source="log"):
    return f"covered({source}, {at(start)}, {at(end)})"


class TestAbsent:
    @pytest.fixture(autouse=True)
    def _a_job_started_at_three(self, tell):
        tell("started(?j, ?t) and absent(finished(?j, _), log, ?t, ?t + 1h) -> overdue(?j)")
        tell(f"started(j1, {at('03:00')})")

    def test_coverage_that_abuts_spans_the_window_and_a_gap_does_not(self, ledger, tell, reason):
        tell(covered("02:00", "03:10"), "probe")
        tell(covered("03:20", "03:50"), "probe")
        tell(covered("00:00", "09:00", "another_log"), "probe")
        assert reason() == 0
        assert ledger.ask("overdue(j1)").missing_evidence == (covered("03:10", "03:20"), covered("03:50", "04:00"))
        tell(covered("03:10", "03:20"), "probe")
        assert reason() == 0
        tell(covered("03:50", "04:00"), "probe")
        assert reason() == 1
        assert len(ledger.beliefs("overdue(j1)")[0].root_evidence_ids) == 5

    def test_conditional_coverage_proves_nothing_until_it_is_trusted(self, ledger, tell, reason):
        tell(covered("00:00", "09:00"), "summarizer")
        tell(covered("00:00", "09:00"), "probe", role="assumption")
        tell(covered("00:00", "09:00"), "operator")
        assert reason() == 0
        ledger.trust_source("operator")
        assert reason() == 1

    def test_other_coverage_replaces_what_was_retracted(self, ledger, tell, reason):
        first = tell(covered("00:00", "09:00"), "probe")
        reason()
        tell(covered("03:00", "04:00"), "probe")
        ledger.retract(first, reason="the probe was off")
        assert reason() == 1
        assert believed(ledger, "overdue(_)") == ["overdue(j1)"]

    def test_a_window_is_judged_once_it_is_over_with_no_new_write(self, ledger, tell, reason, soon):
        tell("covered(log, 2026-04-01T00:00:00Z, 2091-01-01T00:00:00Z)", "probe")
        tell("due(?j, ?t) and absent(finished(?j, _), log, ?t - 1h, ?t) -> missed(?j)")
        tell("due(j3, 2090-01-01T00:00:00Z)")
        tell(f"due(j2, {soon})")
        before, in_time, after = ledger.reason().derived, soon.wait(), reason()
        assert (before, after) == (0, 1) or not in_time
        assert believed(ledger, "missed(_)") == ["missed(j2)"]
        assert ledger.ask("missed(j3)").unmet[0].startswith("absent(finished(j3, _), log, 2089-12-31T23:00:00Z")

    @pytest.mark.parametrize("stamp", [at("03:00"), at("04:00"), None], ids=["at the start", "at the end", "unstamped"])
    def test_a_late_record_supersedes_the_step_for_as_long_as_it_stands(self, ledger, tell, reason, stamp):
        tell(covered("00:00", "09:00"), "probe")
        reason()
        (belief,) = ledger.beliefs("overdue(_)")
        late = tell("finished(j1, ok)", timestamp=stamp)
        assert (statuses(ledger, belief.node_id), reason()) == (["superseded"], 0)
        ledger.retract(late, reason="it was another job")
        assert (statuses(ledger, belief.node_id), reason()) == (["supported"], 0)

    @pytest.mark.parametrize("stamp", [at("04:00"), None], ids=["stamped", "unstamped"])
    @pytest.mark.parametrize(("loss", "steps"), [("retract", 1), ("erase", 0)])
    def test_only_retracting_the_record_in_its_way_lets_the_step_be_written(
        self, ledger, tell, reason, stamp, loss, steps
    ):
        tell(covered("00:00", "09:00"), "probe")
        record = tell("finished(j1, ok)", timestamp=stamp)
        assert reason() == 0
        getattr(ledger, loss)(record, reason="it was another job")
        assert reason() == steps

    def test_records_of_other_jobs_times_and_sources_and_guesses_are_not_in_the_way(self, ledger, tell, reason):
        tell(covered("00:00", "09:00"), "probe")
        tell("finished(j2, ok)", timestamp=at("03:30"))
        tell("finished(j1, ok)", timestamp=at("04:01"))
        tell("finished(j1, ok)", "probe", timestamp=at("03:30"))
        tell("finished(j1, ok)", timestamp=at("03:30"), epistemic_label="speculative")
        reason()
        assert believed(ledger, "overdue(_)") == ["overdue(j1)"]


class TestAggregates:
    @pytest.fixture(autouse=True)
    def _an_hour_that_is_covered(self, tell):
        tell(covered("00:00", "09:00"), "probe")
        tell(f"hour(web, {at('03:00')})")

    @pytest.fixture
    def over(self, tell):
        return lambda function: tell(
            f"hour(?h, ?t) and ?n = {function}(?b, sent(?h, ?b), log, ?t, ?t + 1h) -> {function}_sent(?h, ?n)"
        )

    def test_decimals_are_exact_and_the_end_is_left_out(self, ledger, tell, reason, over):
        for function in ("sum", "min", "max"):
            over(function)
        for amount, clock in ((0.1, "03:00"), (0.2, "03:59"), (10**30, "03:30"), (7, "04:00"), (-9, "02:59")):
            tell(f"sent(web, {amount})", timestamp=at(clock))
        reason()
        assert believed(ledger, "sum_sent(_, _)") == [f"sum_sent(web, {10**30}.3)"]
        assert believed(ledger, "min_sent(_, _)") == ["min_sent(web, 0.1)"]
        assert believed(ledger, "max_sent(_, _)") == [f"max_sent(web, {10**30})"]

    def test_an_empty_window_has_a_sum_and_no_maximum(self, ledger, reason, over):
        over("sum")
        over("max")
        assert reason() == 1
        assert believed(ledger, "sum_sent(_, _)") == ["sum_sent(web, 0)"]

    def test_a_late_record_gives_a_new_total_and_supersedes_the_old(self, ledger, tell, reason, over):
        over("sum")
        first = tell("sent(web, 5)", timestamp=at("03:10"))
        reason()
        (old,) = ledger.beliefs("sum_sent(_, _)")
        late = tell("sent(web, 2)", timestamp=at("03:20"))
        assert statuses(ledger, old.node_id) == ["superseded"]
        assert (reason(), believed(ledger, "sum_sent(_, _)")) == (1, ["sum_sent(web, 7)"])

        ledger.retract(late, reason="misread")
        assert (reason(), believed(ledger, "sum_sent(_, _)")) == (0, ["sum_sent(web, 5)"])
        ledger.retract(first, reason="misread")
        assert (reason(), believed(ledger, "sum_sent(_, _)")) == (1, ["sum_sent(web, 0)"])
        ledger.restore(late, reason="right after all")
        assert (reason(), believed(ledger, "sum_sent(_, _)")) == (1, ["sum_sent(web, 2)"])

    def test_a_maximum_that_a_late_record_leaves_unchanged_is_derived_again(self, ledger, tell, reason, over):
        over("max")
        tell("sent(web, 5)", timestamp=at("03:10"))
        reason()
        tell("sent(web, 2)", timestamp=at("03:20"))
        assert (reason(), believed(ledger, "max_sent(_, _)")) == (1, ["max_sent(web, 5)"])

    def test_a_claim_counts_once_for_each_origin(self, ledger, tell, reason, over):
        over("sum")
        tell("sent(web, 5)", timestamp=at("03:10"), origin="request 1")
        tell("sent(web, 5)", timestamp=at("03:11"), origin="request 1")
        tell("sent(web, 5)", timestamp=at("03:10"), origin="request 2")
        reason()
        assert believed(ledger, "sum_sent(_, _)") == ["sum_sent(web, 10)"]

    @pytest.mark.parametrize(("amount", "stamp"), [("2", None), ("lots", at("03:20")), ("2s", at("03:20"))])
    def test_a_record_that_cannot_be_added_leaves_no_total(self, ledger, tell, reason, over, amount, stamp):
        over("sum")
        tell("sent(web, 5)", timestamp=at("03:10"))
        reason()
        tell(f"sent(web, {amount})", timestamp=stamp)
        assert (reason(), believed(ledger, "sum_sent(_, _)")) == (0, [])

    def test_a_result_can_be_compared_and_the_variable_added_up_is_the_aggregates_own(self, ledger, tell, reason):
        tell("hour(?h, ?t) and quota(?b) and ?n = sum(?b, sent(?h, ?b), log, ?t, ?t + 1h) and ?n > ?b -> by(?n - ?b)")
        tell("quota(6)")
        tell("sent(web, 5)", timestamp=at("03:10"))
        assert reason() == 0
        assert ledger.ask("by(_)").unmet == ("5 > 6",)
        tell("sent(web, 4)", timestamp=at("03:20"))
        assert (reason(), believed(ledger, "by(_)")) == (1, ["by(3)"])

    def test_absent_may_use_a_result_and_another_aggregate_may_not(self, ledger, tell, reason):
        newest = "?v = max(?n, built(?n), log, ?t, ?t + 1h)"
        tell(f"hour(_, ?t) and absent(shipped(?v), log, ?t, ?t + 1h) and {newest} -> unshipped(?v)")
        tell(f"hour(_, ?t) and {newest} and ?s = sum(?b, size(?v, ?b), log, ?t, ?t + 1h) -> weighs(?s)")
        formulas = ("built(1)", "built(2)", "shipped(1)", "size(2, 40)")
        derive(ledger, *(fact(formula, formula, timestamp=at("03:10")) for formula in formulas))
        assert (reason(), believed(ledger, "unshipped(_)")) == (1, ["unshipped(2)"])
