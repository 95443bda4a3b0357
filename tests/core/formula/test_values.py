from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal

import pytest

from ledger.core.formula import parse, parse_time, show
from ledger.core.formula.syntax import Atom, Duration, Number, Text, Time, Variable
from ledger.errors import BadInput


def value(text):
    [term] = parse(f"p({text})").args
    return term


@pytest.mark.parametrize(
    ("written", "canonical"),
    [
        ("1.0", "1"),
        ("007.50", "7.5"),
        ("1000", "1000"),
        ("-0.0", "0"),
        ("-5", "-5"),
        ("0.00000001", "0.00000001"),
        ("9" * 100, "9" * 100),
        ("1." + "0" * 5000, "1"),
        ("0." + "1" * 99, "0." + "1" * 99),
        ("90s", "90s"),
        ("120s", "2m"),
        ("1.5h", "90m"),
        ("48h", "2d"),
        ("-10m", "-10m"),
        ("0.50s", "0.5s"),
        ("-0d", "0s"),
        ("1" * 60 + "d", "1" * 60 + "d"),
        ("2026-03-01T03:03:00+01:00", "2026-03-01T02:03:00Z"),
        ("2026-03-01t02:03z", "2026-03-01T02:03:00Z"),
        ("2026-03-01T02:03:10.500000000Z", "2026-03-01T02:03:10.5Z"),
        ("0001-01-01T00:00:00Z", "0001-01-01T00:00:00Z"),
        ("2026-03-01T02:03:00Z-10m", "2026-03-01T02:03:00Z - 10m"),
        ('"db1"', "db1"),
        ("'J-41'", "'J-41'"),
        ("'1'", "'1'"),
        ("'_'", "'_'"),
        ("'xor'", "'xor'"),
        ("sum", "sum"),
        ("''", "''"),
        ("2008Games", "'2008Games'"),
        ("10ms", "'10ms'"),
        ("हिन्दी", "'हिन्दी'"),
        ('"it\'s"', r"'it\'s'"),
        (r"'a\n'", r"'a\u000a'"),
        (r"'\t\r\"\u009F\u0041'", "'\\u0009\\u000d\"\\u009fA'"),
        (r"'C:\dir\u12'", r"'C:\\dir\\u12'"),
    ],
    ids=lambda text: text[:30],
)
def test_a_value_has_one_spelling(written, canonical):
    assert show(value(written)) == canonical
    assert value(written) == value(canonical)


def test_values_of_different_kinds_differ():
    assert len({value("1"), value("'1'"), value("1s")}) == 3


def test_long_numbers_are_not_rounded():
    assert value(f"1{'0' * 50}1m") != value(f"1{'0' * 50}2m")
    assert value(f"-1{'0' * 50}1") == Number(Decimal(-(10**51) - 1))


def test_values_built_in_code_print_canonically():
    assert show(Number(Decimal("1.50E+3"))) == "1500"
    assert show(Duration(Decimal("3600.00"))) == "1h"
    assert show(Time(datetime(2026, 3, 1, 1, tzinfo=timezone(timedelta(hours=2))))) == "2026-02-28T23:00:00Z"


def test_names_and_text_are_normalised():
    assert parse("e\u0301(e\u0301, 'e\\u0301', ?e\u0301)") == Atom("é", (Text("é"), Text("é"), Variable("é")))


def test_an_accent_does_not_join_the_escape_before_it():
    assert value("'\\u000a\u0301'") == Text("\n\u0301")


def test_unstorable_characters_become_visible():
    assert value("'\x00\ud800'") == value(r"'\u0000\ud800'") == Text(r"\u0000\ud800")


def test_a_pair_of_surrogate_escapes_is_one_character():
    assert value(r"'\ud83d\ude00'") == Text("😀")


@pytest.mark.parametrize(
    "text",
    ["2026-03-01T02:03:00Z", " 2026-03-01 07:33:00,0+05:30\n", "20260301T020300Z", "2026-02-28T21:03-05"],
)
def test_parse_time_gives_the_instant_in_utc(text):
    time = parse_time(text).value
    assert (time, time.tzinfo) == (datetime(2026, 3, 1, 2, 3, tzinfo=UTC), UTC)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("2026-03-01", "date alone"),
        ("2026-03-01T02:03:00", "no zone"),
        ("2026-03-01T02:03:00.0000001Z", "finer than a microsecond"),
        ("2026-02-30T02:03:00Z", "no such time"),
        ("0000-01-01T00:00:00Z", "no such time"),
        ("0001-01-01T00:00:00+01:00", "outside the years"),
        ("9999-12-31T23:59:59-01:00", "outside the years"),
        ("2026-03-01T02:03.5Z", "expected an ISO 8601 time"),
        ("2026-03-01T02:03:00+01:99", "expected an ISO 8601 time"),
        ("2026-03-01T02:03:00+24:00", "expected an ISO 8601 time"),
    ],
)
def test_a_time_that_is_not_one_exact_instant_is_refused(text, cause):
    with pytest.raises(BadInput, match=cause):
        parse_time(text)
    with pytest.raises(BadInput, match=f"column 3: .*{cause}"):
        value(text)
