import json
from datetime import datetime

import pytest

from ledger import limits
from ledger.core.formula import parse
from ledger.errors import BadInput

AT = "2026-03-01T02:03:00Z"
BERLIN = "timezone = 'Europe/Berlin'"
SYSLOG = "time_format = '%b %d %H:%M:%S'\ntimezone = 'UTC'\nyear = "


def row(**fields):
    return json.dumps(fields)


def test_an_extract_may_hold_constants_and_not(reader):
    lines = reader("job = 'text', by = 'text', n = 'number'", "not p(?job, cron, 3)")
    assert lines(row(job="a"))[0].facts == (parse("not p(a, cron, 3)"),)


def test_an_entry_gives_each_of_its_facts_once(reader):
    lines = reader(extract="[[extract]]\nformula = 'p(a)'\n[[extract]]\nformula = 'p(b)'")
    assert lines(row(job="a"))[0].facts == (parse("p(a)"), parse("p(b)"))


def test_a_group_that_took_no_part_is_an_error_and_hides_a_field_of_its_name(reader):
    with pytest.raises(BadInput, match=r"line 1, field job: extract\[1\] .* took no part"):
        reader(extract=r"match = 'ran( (?P<job>\w+))?'")(row(message="ran", job="a"))


@pytest.mark.parametrize(("text", "number"), [(" +1.50 ", "1.5"), ("-0.0", "0"), (".5", "0.5"), ("9" * 100, "9" * 100)])
def test_numbers_are_read_exactly(reader, text, number):
    assert reader("n = 'number'", "p(?n)")(row(n=text))[0].facts == (parse(f"p({number})"),)


@pytest.mark.parametrize(
    "value", ["1,234", "1_000", "", "NaN", float("inf"), True, "٣", "1e100", "1e-100", "1e" + "9" * 30]
)
def test_what_is_not_plainly_a_number_is_refused(reader, value):
    with pytest.raises(BadInput, match=r"line 1, field n: .* a number"):
        reader("n = 'number'", "p(?n)")(row(n=value))


@pytest.mark.parametrize(
    ("settings", "text", "instant"),
    [
        ("", "2026-03-01 03:03:00.1234569+01:00", "2026-03-01T02:03:00.123456Z"),
        ("", "2026-03-01 02:03:00,5 UTC", "2026-03-01T02:03:00.5Z"),
        ("", "20260301t0203z", AT),
        (BERLIN, "2026-03-01T03:03", AT),
        (BERLIN, AT, AT),
        ("timezone = '-05:30'", "2026-03-01", "2026-03-01T05:30Z"),
        ("time_format = '%d/%b/%Y:%H:%M:%S %z'", "01/Mar/2026:04:03:00 +0200", AT),
        ("time_format = '%y%m%d %H%M%S.%f%z'", "260301 020300.999999999Z", "2026-03-01T02:03:00.999999Z"),
        (SYSLOG + "2024", "Feb 29 01:02:03", "2024-02-29T01:02:03Z"),
        (SYSLOG + "2026", "Mar  1 02:03:00", AT),
        ("time_format = 'epoch_seconds'", "1772330580.9999999", "2026-03-01T02:03:00.999999Z"),
        ("time_format = 'epoch_milliseconds'", 1772330580001, "2026-03-01T02:03:00.001Z"),
    ],
)
def test_every_time_is_read_as_the_timestamp_is(reader, settings, text, instant):
    (reading,) = reader("at = 'time'", "p(?ended)", settings=settings)(row(timestamp=text, ended=text))
    assert reading.timestamp == reading.facts[0].args[0].value == datetime.fromisoformat(instant)


@pytest.mark.parametrize(
    ("settings", "text", "cause"),
    [
        ("", "2026-03-01T02:03:00", "has no time zone"),
        (BERLIN, "2026-10-25T02:30:00", "is ambiguous"),
        (BERLIN, "2026-03-29T02:30:00", "does not exist"),
        (BERLIN, "1701011231230", "is not a time"),
        ("", "2026-02-30T00:00Z", "is not a time"),
        ("", "0001-01-01T00:00+01:00", "outside the years"),
        (SYSLOG + "2026", "Feb 29 01:02:03", "is not a time of 2026"),
        ("time_format = 'epoch_seconds'", "1772330580000", "outside the years"),
    ],
)
def test_a_time_that_is_not_one_instant_is_refused(reader, settings, text, cause):
    with pytest.raises(BadInput, match=f"line 1, field timestamp: .*{cause}"):
        reader(settings=settings)(row(job="a", timestamp=text))


def test_the_timestamp_variable_follows_the_fields_that_the_pack_names(reader):
    table = reader("at = 'time'", "p(?timestamp)", settings="timestamp = ['Date', 'Time']\ntimezone = 'UTC'")
    assert table("Date,Time\n2026-03-01,02:03")[0].facts == (parse(f"p({AT})"),)


def test_a_group_may_give_the_timestamp_but_an_entry_has_only_one(reader):
    first = r"match = 'from (?P<timestamp>\S+)'"
    lines = reader("", "p", extract=first + "\n[[extract]]\nformula = 'p'\n" + first.replace("from", "to"))
    assert lines(f"from {AT}")[0].timestamp == datetime.fromisoformat(AT)
    with pytest.raises(BadInput, match="a second, different time"):
        lines(f"from {AT} to 2027-01-01T00:00Z")


def test_a_timestamp_is_optional_until_the_pack_names_or_needs_one(reader):
    assert [reading.timestamp for reading in reader()("job,timestamp\na,\n")] == [None]
    with pytest.raises(BadInput, match="line 1, field ts:"):
        reader(settings="timestamp = 'ts'")(row(job="a"))
    with pytest.raises(BadInput, match=r"line 2, field timestamp: .* latest_by"):
        reader(predicate="latest_by = []")("job,timestamp\na,\n")


def test_a_fact_may_reach_the_limit_of_a_claim(reader):
    job = "a" * (limits.CLAIM_BYTES - len("p()"))
    assert reader()(row(job=job))[0].facts == (parse(f"p({job})"),)
    with pytest.raises(BadInput, match=r"line 1, field job: .* limit"):
        reader()(row(job=job + "a"))
    with pytest.raises(BadInput, match=r"line 1, field job: .* limit"):
        reader(predicate="says = '{job} has run'")(row(job=job))
