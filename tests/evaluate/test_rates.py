import math

import pytest

from ledger.audit.blind.rates import Rate
from ledger.evaluate import paired


# Wilson's bounds are the roots of this quadratic.
@pytest.mark.parametrize(("hits", "total"), [(81, 263), (0, 20), (1, 29), (12, 12)])
def test_each_bound_is_where_the_count_becomes_surprising(hits, total):
    rate = Rate(hits, total)
    assert rate.low <= rate.value <= rate.high
    assert rate.low < rate.high
    for bound in (rate.low, rate.high):
        assert (rate.value - bound) ** 2 == pytest.approx(1.96**2 * bound * (1 - bound) / total, rel=1e-3)


def test_a_rate_shows_its_denominator_and_interval():
    assert str(Rate.of([True] * 5 + [False] * 5)) == "5/10 50.0% (23.7% to 76.3%)"


def test_no_cases_give_no_value():
    rate = Rate(0, 0)
    assert (rate.value, rate.low, rate.high, str(rate)) == (None, 0, 1, "0/0")


def test_more_hits_than_cases_is_refused():
    with pytest.raises(ValueError, match="3 of 2"):
        Rate(3, 2)


def test_with_one_case_a_group_the_paired_test_is_mcnemars():
    found = paired.difference([[1]] * 9 + [[-1]] * 2 + [[0]] * 39)
    assert found.p == pytest.approx(2 * sum(math.comb(11, k) for k in range(3)) / 2**11)
    spread = 1.96 * math.sqrt(12 - 7**2 / 52) / 52
    assert (found.value, found.low, found.high) == pytest.approx((0.14, 7 / 52 - spread, 7 / 52 + spread), abs=1e-4)
    assert paired.adjusted([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.16 / 3, 0.04, 0.16 / 3, 0.5])
