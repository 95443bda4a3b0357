"""What the order of lines tells of their times."""

from contextlib import closing

import pytest

from ledger.errors import BadInput
from ledger.ingest.pieces import Growing

SETTINGS = """entry = '(?P<timestamp>.{12}) (?P<message>.*)'
time_format = '%b %d %H:%M'
timezone = 'Europe/Berlin'
year = """


@pytest.fixture
def log(reader):
    return lambda year=2024: reader(settings=f"{SETTINGS}{year}", extract="match = '(?P<job>a)'")


def text(lines):
    """A line that ends in ? gives no fact."""
    return "".join(f"{line[:12]} {'b' if '?' in line else 'a'}\n" for line in lines.split(", "))


def times(readings):
    return ", ".join(f"{each.timestamp:%y-%m-%d %H:%M}" for each in readings if each.facts)


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("Dec 31 23:00?, Jan 01 09:00", "25-01-01 08:00"),
        (
            "Dec 31 23:59, Jan 01 00:00, Dec 31 23:58, Jan 01 00:01",
            "24-12-31 22:59, 24-12-31 23:00, 24-12-31 22:58, 24-12-31 23:01",
        ),
        ("Jan 05 09:00, Nov 05 09:00, Oct 29 09:00", "24-01-05 08:00, 24-11-05 08:00, 24-10-29 08:00"),
        ("Oct 27 02:50, Oct 27 02:10?, Oct 27 02:55, Oct 27 03:01", "24-10-27 00:50, 24-10-27 01:55, 24-10-27 02:01"),
    ],
)
def test_the_order_settles_the_year_and_the_repeated_hour(log, lines, expected):
    assert times(log()(text(lines))) == expected


@pytest.mark.parametrize(
    "lines",
    [
        "Oct 27 01:59, Oct 27 02:30, Oct 27 03:01",
        "Oct 27 03:01?, Oct 27 02:50, Oct 27 02:10",
        "Oct 27 02:50, Oct 27 02:10, Oct 27 01:59",
        "Oct 27 02:50, Oct 27 02:30, Oct 27 02:10",
        "Oct 27 02:10, Oct 27 02:30, Oct 27 02:28, Oct 27 03:28",
        "Oct 27 02:50, Oct 27 02:10",
        "Jan 03 09:00, Dec 28 09:00",
    ],
)
def test_an_order_that_settles_nothing_is_refused(log, lines):
    with pytest.raises(BadInput, match=r"is ambiguous|may be of 2023 or 2024"):
        log()(text(lines))


def test_the_new_year_may_begin_on_a_leap_day(log):
    assert times(log(2023)(text("Dec 31 09:00, Feb 29 09:00"))) == "23-12-31 08:00, 24-02-29 08:00"


def test_a_year_that_is_the_last_lines_is_noticed(log):
    with pytest.raises(BadInput, match="in the future; give the first line's year"):
        log(2999)(text("Dec 31 23:00, Jan 01 09:00"))


def test_a_follower_keeps_the_year_from_piece_to_piece(log):
    lines = text(", ".join(["Dec 31 23:00?"] * 40 + ["Jan 01 09:00", "Aug 01 09:00", "Jan 02 09:00"]))
    with closing(Growing(log(2023).pack, "in")) as file:
        fed = [file.feed(line.encode(), more_waiting=False, is_last=False)[0] for line in lines.splitlines(True)]
    assert times(each for some in fed for each in some) == "24-01-01 08:00, 24-08-01 07:00, 25-01-02 08:00"
