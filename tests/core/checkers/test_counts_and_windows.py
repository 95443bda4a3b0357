from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from ledger.core.formula import parse, show
from ledger.core.verification import Parent
from ledger.core.vocabulary import Label, Role


def at(hour):
    return datetime(2026, 3, 1, tzinfo=UTC) + timedelta(hours=hour)


def t(hour):
    return at(hour).isoformat()


def rooted(formula, *origins):
    return Parent(0, formula, parse(formula), root_origins=frozenset(origins))


def logged(formula, hour=None, **changes):
    stamp = None if hour is None else at(hour)
    return replace(Parent(0, formula, parse(formula), Label.OBSERVED, Role.EVIDENCE, "log", formula, stamp), **changes)


def covered(start, end, source="log"):
    return f"covered({source}, {t(start)}, {t(end)})"


FLAPPING = "at_least(2, timeout(?h, _)) -> flapping(?h)"


@pytest.mark.parametrize(
    ("parents", "passes"),
    [
        ([("timeout(a, 1)", "x"), ("timeout(a, 2)", "y")], True),
        ([("timeout(a, 1)", "x")], False),
        ([("timeout(a, 1)", "x"), ("timeout(a, 2)", "x")], False),
        ([("timeout(a, 1)", "x"), ("timeout(a, 1)", "y")], False),
        ([("timeout(a, 2)", "x"), ("timeout(a, 1 + 1)", "y")], False),
        ([("timeout(a, 1)", "x"), ("timeout(a, 2)",)], False),
        ([("timeout(a, 1)", "x"), ("timeout(b, 2)", "y")], False),
        ([("timeout(a, 1) and timeout(a, 2)", "x", "y")], False),
        ([("timeout(a, 1)", "x", "y"), ("timeout(a, 2)", "y", "z"), ("timeout(a, 3)", "z", "x")], False),
        ([("timeout(a, 1)", "x", "y"), ("timeout(a, 2)", "x", "v"), ("timeout(a, 3)", "y", "w")], True),
        ([("timeout(a, 1)", "x"), ("timeout(a, 2)", "x"), ("timeout(a, 1)", "y")], True),
    ],
)
def test_at_least_needs_different_claims_on_disjoint_origins(verdict, parents, passes):
    assert verdict("flapping(a)", FLAPPING, *(rooted(*parent) for parent in parents)).passed is passes


def test_at_least_counts_thousands(verdict):
    apart = [rooted(f"timeout(a, {n})", f"line {n}") for n in range(2000)]
    shared = [rooted(f"timeout(a, {n})", f"line {n % 9}") for n in range(2000)]
    assert verdict("flapping(a)", FLAPPING.replace("2", "2000"), *apart).passed
    assert "fewer than 10" in verdict("flapping(a)", FLAPPING.replace("2", "10"), *shared).reason


def test_a_named_variable_is_fixed_even_outside_the_head(verdict):
    parents = rooted("timeout(a, 1)", "x"), rooted("timeout(b, 2)", "y")
    assert not verdict("trouble", "at_least(2, timeout(?h, _)) -> trouble", *parents).passed


OVERDUE = ("started(?j, ?t) and absent(finished(?j, _), log, ?t, ?t + 2h) -> overdue(?j)", f"started(a, {t(3)})")


def test_absence_passes_with_a_watch_on_the_window_that_was_used(verdict):
    (watch,) = verdict("overdue(a)", *OVERDUE, f"started(b, {t(1)})", covered(0, 9)).watches
    assert (show(watch.pattern), watch.source) == ("finished(a, _)", "log")
    assert (watch.start, watch.end, watch.counted) == (at(3), at(5), ())


def test_a_watch_follows_a_chain_of_rules(verdict):
    parents = (*OVERDUE, f"started(b, {t(1)})", covered(0, 9), "overdue(?j) -> page(?j)")
    assert [watch.start for watch in verdict("page(a)", *parents).watches] == [at(3)]
    assert len(verdict("page(a) and page(b)", *parents).watches) == 2
    assert len(verdict("page(a) or z", *parents).watches) == 1
    assert len(verdict("z(?x) -> page(a)", *parents).watches) == 1
    assert len(verdict("y or z", *parents, "page(a) -> z or y").watches) == 1


@pytest.mark.parametrize(
    ("coverage", "passes"),
    [
        ([covered(3, 5)], True),
        ([covered(4, 6), covered(0, 1), covered(2, 4)], True),
        ([], False),
        ([covered(3, 4), covered(4.5, 5)], False),
        ([covered(3.5, 9)], False),
        ([covered(9, 0)], False),
        ([covered(0, 9, "probe")], False),
        (["up", f"up -> {covered(0, 9)}"], False),
        ([logged(covered(0, 9), label=Label.SPECULATIVE)], False),
        ([logged(covered(0, 9), role=Role.ASSUMPTION)], False),
    ],
)
def test_stated_coverage_must_span_the_window(verdict, coverage, passes):
    assert verdict("overdue(a)", *OVERDUE, *coverage).passed is passes


def test_a_gap_in_coverage_is_named(verdict):
    assert show(parse(covered(4, 5))) in verdict("overdue(a)", *OVERDUE, covered(0, 4)).reason


@pytest.mark.parametrize(
    ("record", "passes"),
    [
        (logged("finished(a, ok)", 3), False),
        (logged("finished(a, ok)", 5), False),
        (logged("finished(a, ok)"), False),
        (logged("finished(a, ok) and z", 4), False),
        (logged("finished(?j, ok)", 4), False),
        (logged("finished(a, ok)", 6), True),
        (logged("finished(b, ok)", 4), True),
        (logged("finished(a, ok)", 4, source="probe"), True),
        (logged("finished(a, ok)", 4, label=Label.SPECULATIVE), True),
    ],
)
def test_the_sources_own_record_defeats_absence(verdict, record, passes):
    assert verdict("overdue(a)", *OVERDUE, covered(0, 9), record).passed is passes


def test_a_window_that_is_not_over_leaves_the_step_pending(verdict):
    assert verdict("overdue(a)", *OVERDUE, covered(0, 9), now=at(4)) is None
    assert verdict("overdue(a)", *OVERDUE, covered(0, 9), now=at(5)).passed
    assert verdict("overdue(a)", *OVERDUE, "started(?j, _) -> overdue(?j)", now=at(4)).watches == ()


@pytest.mark.parametrize(
    ("rule", "claim"),
    [
        (f"absent(f(?j), log, {t(1)}, {t(2)}) -> q(?j)", "q(a)"),
        (f"absent(f(?j), log, {t(1)}, {t(2)}) and ?j != b -> q", "q"),
        (f"absent(f(a), ?s, {t(1)}, {t(2)}) -> q(?s)", "q(log)"),
        (f"absent(f(a), log, {t(2)}, {t(1)}) -> q", "q"),
        (f"absent(f(a), log, {t(1)}, {t(2)} + 1s / 3) -> q", "q"),
        (f"?x = 1 / 3 and absent(f(?x), log, {t(1)}, {t(2)}) -> q", "q"),
        (f"p(?j) and absent(f(?j), log, {t(1)}, {t(2)}) -> q(?j)", "p(?x) -> q(?x)"),
    ],
)
def test_a_window_that_is_not_pinned_down_proves_nothing(verdict, rule, claim):
    assert not verdict(claim, rule, covered(0, 9)).passed


def test_a_local_variable_cannot_be_instantiated(verdict):
    rule = f"absent(f(?j), log, {t(1)}, {t(2)}) -> q"
    assert not verdict(rule.replace("?j", "a"), rule).passed


def test_a_local_variable_is_some_value_and_the_same_wherever_it_recurs(verdict):
    rule = f"absent(sent(?x, ?x), log, {t(1)}, {t(2)}) -> q"
    (watch,) = verdict("q", rule, covered(0, 9), logged("sent(a, b)", 1)).watches
    assert show(watch.pattern) == "sent(?x, ?x)"
    assert not verdict("q", rule, covered(0, 9), logged("sent(a, a)", 1)).passed


def test_a_conclusion_from_absence_can_be_inconsistent(verdict):
    assert verdict("overdue(a)", *OVERDUE, covered(0, 9), "not overdue(a)").failure == "R-10"
    assert verdict("overdue(a)", *OVERDUE, covered(0, 9), "not overdue(b)").passed


def total(function="sum", then=""):
    window = f"{function}(?n, sent(?h, ?n, _), log, {t(1)}, {t(3)})"
    return f"host(?h) and ?r = {window}{then} -> total(?h, ?r)", "host(a)", covered(0, 9)


def test_a_sum_counts_each_record_of_the_window_once(verdict):
    found = verdict(
        "total(a, 0.5)",
        *total(),
        logged("sent(a, 0.1, x)", 1),
        logged("sent(a, 0.2, x)", 2),
        logged("sent(a, 0.2, x)", 2.5),
        logged("sent(a, 0.2, x)", 2, origin="another line"),
        logged("sent(a, 10, x)", 3),
        logged("sent(b, 10, x)", 2),
        logged("sent(a, 11, x)", 2, source="probe"),
        logged("sent(a, 12, x)", 2, label=Label.SPECULATIVE),
        logged("sent(a, 13, x)", 2, role=Role.ASSUMPTION),
        "sent(a, 14, x)",
    )
    (watch,) = found.watches
    assert (show(watch.pattern), watch.counted) == ("sent(a, ?n, _)", (4, 5, 6, 7))
    assert (watch.start, watch.end) == (at(1), at(3) - timedelta(microseconds=1))


@pytest.mark.parametrize(
    ("function", "values", "result", "passes"),
    [
        ("sum", [], "0", True),
        ("sum", ["1m", "30s"], "90s", True),
        ("sum", ["1", "2"], "4", False),
        ("sum", ["1", "2s"], "3", False),
        ("sum", ["1", "b"], "1", False),
        ("sum", [t(1)], t(1), False),
        ("min", ["2", "-1"], "-1", True),
        ("max", [t(1), t(2)], t(2), True),
        ("max", ["b"], "b", False),
        ("min", [], "0", False),
    ],
)
def test_an_aggregate_takes_values_of_one_kind(verdict, function, values, result, passes):
    records = [logged(f"sent(a, {value}, x)", 2) for value in values]
    assert verdict(f"total(a, {result})", *total(function), *records).passed is passes


@pytest.mark.parametrize("record", [logged("sent(a, 1, x)"), logged("sent(a, 1, x) and z", 2)])
@pytest.mark.parametrize("result", [0, 1])
def test_a_record_that_cannot_be_counted_fails_the_sum(verdict, record, result):
    assert not verdict(f"total(a, {result})", *total(), record).passed


def test_a_later_comparison_uses_the_result(verdict):
    records = [logged(f"sent(a, 1, {n})", 2) for n in range(2000)]
    assert verdict("total(a, 2000)", *total(then=" and ?r > 1999"), *records).passed
    assert "2000 > 2000 is false" in verdict("total(a, 2000)", *total(then=" and ?r > 2000"), *records).reason
    assert "the sum is 2000" in verdict("total(a, 7)", *total(), *records).reason
