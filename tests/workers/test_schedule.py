from datetime import datetime

import pytest

from ledger import BadInput
from workers.schedule import Schedule

SUNDAY = datetime.fromisoformat("2026-03-01T12:00:00Z")


def ticks(schedule, count):
    moment = SUNDAY
    return [f"{(moment := schedule.tick_after(moment)):%d %H:%M}" for _ in range(count)]


def test_an_interval_counts_from_the_start_of_a_run():
    assert ticks(Schedule.every("1.5h"), 2) == ["01 13:30", "01 15:00"]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ("*/20 * * * *", ["01 12:20", "01 12:40", "01 13:00"]),
        ("0 3 * * 0", ["08 03:00", "15 03:00"]),
        ("0 3 * * 7", ["08 03:00", "15 03:00"]),
        ("0 3 * * 1-2,FRI", ["02 03:00", "03 03:00", "06 03:00", "09 03:00"]),
        ("0 3 * * sat-sun", ["07 03:00", "08 03:00", "14 03:00"]),
        ("0 3 * * */3", ["04 03:00", "07 03:00", "08 03:00"]),
        ("0 3 4 mar mon", ["02 03:00", "04 03:00", "09 03:00"]),
        ("0 3 * * fri-mon", ["02 03:00", "06 03:00", "07 03:00", "08 03:00"]),
    ],
)
def test_cron_fields_mean_what_they_do_in_cron(fields, expected):
    assert ticks(Schedule.cron(fields), len(expected)) == expected


def test_a_step_applies_to_months_by_name():
    assert Schedule.cron("0 0 1 jan-dec/3 *").tick_after(SUNDAY).month == 4
    assert Schedule.cron("0 0 1 jan-dec/3 *").tick_after(SUNDAY.replace(month=4)).month == 7


def test_cron_is_in_utc_whatever_the_zone_of_the_database():
    assert Schedule.cron("0 12 * * *").tick_after(datetime.fromisoformat("2026-03-01T13:00:00+05:00")) == SUNDAY


@pytest.mark.parametrize(
    "fields", ["", "* * * *", "61 * * * *", "* * * * 8", "* * * * */0", "*/0 * * * *", "0 0 30 2 *"]
)
def test_a_bad_cron_schedule_is_refused(fields):
    with pytest.raises(BadInput, match="--cron"):
        Schedule.cron(fields)


@pytest.mark.parametrize("text", ["", "30", "0s", "-1m", "0.1s", "1e3s", "9999d", "9" * 500 + "s"])
def test_a_bad_interval_is_refused(text):
    with pytest.raises(BadInput, match="--every"):
        Schedule.every(text)
