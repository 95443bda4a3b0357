"""A pack that does not fit its file is noticed: by a timeout, or by a warning."""

import io

import pytest

from ledger.errors import BadInput
from ledger.ingest import patterns
from ledger.ingest.reader import read
from ledger.ingest.survey import Survey

RUNAWAY = "'(?P<message>(a|aa)+)$'"
ENTRY = r"entry = '(?P<at>\S+) INFO (?P<message>.*)'"


@pytest.mark.parametrize(
    ("settings", "extract", "key"),
    [
        (f"entry = {RUNAWAY}", "", "input.entry"),
        ("", f"match = {RUNAWAY}", "extract[1].match"),
        ("", f"where.message = {RUNAWAY}", "extract[1].where.message"),
        ("", f"[[redact]]\nmatch = {RUNAWAY}", "redact[1].match"),
    ],
)
def test_a_runaway_pattern_times_out_naming_its_key_and_the_line(reader, monkeypatch, settings, extract, key):
    monkeypatch.setattr(patterns, "SECONDS", 0.1)
    with pytest.raises(BadInput) as refusal:
        reader(formula="p(?message)", settings=settings, extract=extract)("b\n" + "a" * 80 + "!\n")
    assert f"in, line 2: the pattern {key} timed out" in str(refusal.value)


def test_reading_can_go_on_after_a_timeout(reader, monkeypatch):
    monkeypatch.setattr(patterns, "SECONDS", 0.1)
    pack, problems = reader(formula="p(?message)", settings=f"entry = {RUNAWAY}").pack, []
    readings = read(pack, io.BytesIO(b"a\n" + b"a" * 80 + b"!\naa\n"), "in", on_unreadable=problems.append)
    assert [reading.excerpt for reading in readings] == ["a", "aa"]
    assert [problem.line for problem in problems] == [2]


def test_a_pattern_too_large_to_compile_is_refused(reader):
    with pytest.raises(BadInput, match="more than 10000 repeats"):
        reader(extract="match = 'a{20000}'")


@pytest.fixture
def survey(reader):
    def survey(content):
        readings = reader(settings=ENTRY, extract=r"match = 'job (?P<job>\w+)'")
        seen = Survey(readings.pack)
        for reading in readings(content):
            seen.see(reading)
        return seen

    return survey


def test_a_swallowed_entry_is_reported_and_a_stack_trace_is_not(survey):
    seen = survey("1 INFO job a\nTraceback:\n  at 02:03:00\n\n2 WARN job b\n3 INFO x\nMar 1 02:03:00 job c\n")
    assert (seen.entries, seen.matched, seen.continued, seen.suspect_lines) == (2, 2, 4, [5, 7])
    (warning,) = seen.warnings()
    assert "2 lines" in warning
    assert "line 5, 7" in warning


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a\n\nb\n", "input.entry matches no line (2 read)"),
        ("a\n1 INFO job a\n", "the first 1 line,"),
        ("1 INFO quiet\n", "no extract matches any entry"),
    ],
)
def test_lines_that_gave_nothing_are_reported(survey, content, expected):
    (warning,) = survey(content).warnings()
    assert expected in warning


def test_a_file_that_fits_brings_no_warning(survey):
    assert survey("1 INFO job a\nValueError: b\n2 INFO quiet\n").warnings() == survey("").warnings() == ()
