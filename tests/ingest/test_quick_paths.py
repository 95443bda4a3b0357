"""Each short cut in reading agrees with the long way round."""

import random
import re
from contextlib import suppress
from datetime import datetime

import pytest
import regex

from ledger.ingest import matcher
from ledger.ingest.layouts import layout_of
from ledger.ingest.literals import required_text
from ledger.ingest.numbers import Notation, read_number
from ledger.ingest.patterns import Pattern

CONSTRUCTS = r"""
    (a) (?:a|b) (?P<n>b) (?=a) (?<!b) (?!a) (?>a) (?|a) (?#a) (?i) (?x) (?s) (?V1) (?r) (?1) (*PRUNE) (*F)
    {0} {2} {,1} {0,} {e<=1} [ab] [^a] []a] [^]a] [a|(] [[:alpha:]] [\]a] \. \| \( \b \d \x61 \1 \K \pL
"""
SYNTAX = [*"aaaaaaaabbbbbbbb  ||()).**++??^$[]{}#\\", *CONSTRUCTS.split()]


def test_every_match_of_a_pattern_holds_its_required_text():
    rng, tried = random.Random(1), 0
    texts = ["".join(rng.choices("aaabbbA .|(]#", k=rng.randrange(7))) for _ in range(150)]
    for _ in range(6000):
        pattern = "".join(rng.choices(SYNTAX, k=rng.randint(1, 6)))
        if required := required_text(pattern):
            with suppress(regex.error):
                compiled = regex.compile(pattern)
                assert not [text for text in texts if required not in text and compiled.search(text)], pattern
                tried += 1
    assert tried > 500


@pytest.mark.parametrize(
    ("pattern", "required"),
    [(r"\[vm: (?P<vm>[a-f-]+)\] spawned well", "] spawned well"), ("^errors?", "error"), ("a|b", ""), ("(?i)ab", "")],
)
def test_the_required_text_is_the_longest_plain_run(pattern, required):
    assert required_text(pattern) == required


@pytest.mark.parametrize(
    "time_format",
    ["%Y-%m-%d %H:%M:%S.%f", "%d/%b/%Y:%H:%M:%S %z", "%Y %b %d %H:%M:%S", "%Y%m%d%H%M%S%f%z", "%z%f %Y%m%d%H%M%S"],
)
def test_a_layout_reads_a_time_as_strptime_does_or_not_at_all(time_format):
    rng, layout, read = random.Random(time_format), layout_of(time_format), 0
    spellings = {
        "Y": ["2024", "2026", "0001", "0000", "26"],
        "m": ["02", "12", "01", "13", "2"],
        "b": ["Feb", "Dec", "Jan", "FEB", "Foo"],
        "d": ["01", "29", "31", " 1", " 0", "1"],
        "H": ["00", "23", "09", "24", "1"],
        "M": ["00", "59", "07", "60"],
        "S": ["00", "59", "07", "60", "61"],
        "f": ["0", "12", "000001", "1234567"],
        "z": ["Z", "+0100", "-05:30", "-0000", "+2400", "+01:00:30", "z"],
    }
    for _ in range(2000):
        text = re.sub("%(.)", lambda found: rng.choice(spellings[found[1]]), time_format)
        if time := layout.read(text):
            assert time.isoformat() == datetime.strptime(text, time_format).isoformat(), text  # noqa: DTZ007
            read += 1
    assert read


def test_a_value_that_is_taken_to_have_one_spelling_has_no_other(monkeypatch):
    rng, pattern = random.Random(1), Pattern.compile("match", r"^(?:\d+|true|false)$")
    pieces = [*"0019.,eE-x '\u2212\uff11", "000", "TRUE", "False"]
    cases = [("".join(rng.choices(pieces, k=rng.randint(1, 4))), rng.choice(".,")) for _ in range(3000)]

    def found():
        matches = (matcher.search(pattern, value, Notation(decimal), 1, "field") for value, decimal in cases)
        return [match and match[0] for match in matches]

    quickly = found()
    monkeypatch.setattr(matcher, "_ONE_SPELLING", re.compile("(?!)"))
    assert quickly == found()


def test_plain_digits_are_read_as_they_are_with_a_sign():
    rng = random.Random(1)
    for _ in range(300):
        digits = "".join(rng.choices("0019", k=rng.choice([1, 2, 5, 100])))
        assert str(read_number(digits)) == str(read_number(f"+{digits}"))
