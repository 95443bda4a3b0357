"""What is read after an entry that cannot be, and from a file that comes in pieces."""

import io
from contextlib import closing

import pytest

from ledger import limits
from ledger.core.formula import show
from ledger.ingest.pieces import Growing
from ledger.ingest.reader import read

LONG = "x" * limits.EXCERPT_BYTES
HALF = LONG[::2]
LOG = {
    "settings": "entry = 'job (?P<job>\\w+)(?P<message>.*)'",
    "extract": "match = 'failed'",
}


def facts(readings):
    return [show(fact) for reading in readings for fact in reading.facts]


@pytest.mark.parametrize(
    ("keys", "name", "text", "lines"),
    [
        (LOG, "in.log", f"job a\njob b {LONG}\n  failed\njob c\n  failed\n", {2}),
        ({}, "in.csv", f"job\nb{LONG}\nc\n", {2}),
        ({}, "in.csv", f'job,n\n"a\nb{LONG}\nb",1,2\nc,1\n', {2, 3}),
        ({}, "in.json", f'{{"job": "a",\n"job": "{LONG}",\n"n": 1}}\n{{"job": "c"}}\n', {1, 2}),
    ],
    ids=["log", "row", "cell", "object"],
)
def test_what_lies_on_each_side_of_an_overlong_line_is_not_joined(reader, keys, name, text, lines):
    problems = []
    readings = read(reader(**keys).pack, io.BytesIO(text.encode()), name, on_unreadable=problems.append)
    assert facts(readings) == ["p(c)"]
    assert sorted(problem.line for problem in problems) == sorted(lines)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("in.csv", f'job,n\na,"\n{HALF}\n{HALF}\nb,""1""\nb,1\n"\nc,1\n'),
        ("in.csv", f'job,n\na,"{LONG}\nb,1\n"\nc,1\n'),
        ("in.csv", f'job,n\na,"\n{LONG}"\nc,1\n'),
        (
            "in.json",
            f'{{"a": "{HALF}",\n"b": "{HALF}",\n"all": [\n{{"job": "b"}},\n{{"job": "b"}}\n]}}\n{{"job": "c"}}\n',
        ),
        ("in.json", f'{{"a": "{HALF}",\n"b": "{HALF}",\n"n": 1\n{{"job": "c"}}\n'),
    ],
    ids=["cell", "opened on a lost line", "closed on a lost line", "object", "object cut short"],
)
def test_reading_goes_on_after_an_oversized_entry_and_not_inside_it(reader, name, text):
    pack, problems = reader().pack, []
    assert facts(read(pack, io.BytesIO(text.encode()), name, on_unreadable=problems.append)) == ["p(c)"]
    with closing(Growing(pack, name)) as file:
        fed = [file.feed(line.encode(), more_waiting=False, is_last=False) for line in text.splitlines(keepends=True)]
    assert facts(reading for readings, _ in fed for reading in readings) == ["p(c)"]
    for told in (problems, [problem for _, problems in fed for problem in problems]):
        assert told
        assert all("passes the limit" in str(problem) for problem in told)


def test_a_follower_keeps_every_object_of_an_array_on_one_line(reader):
    whole = reader()
    pieces = [b'[{"job": "a"}, {"job": "a"}, {"job": "b"}]\n', b"", b'{"job": "c"}\n']
    with closing(Growing(whole.pack, "in.json")) as file:
        fed = [file.feed(piece, more_waiting=False, is_last=False) for piece in pieces]
    followed = [reading for readings, _ in fed for reading in readings]
    assert facts(followed) == ["p(a)", "p(a)", "p(b)", "p(c)"]
    assert followed == whole(b"".join(pieces), "in.json")
