"""What is read after an entry that cannot be, and from a file that comes in pieces."""

import io
from contextlib import closing

import pytest

from ledger import limits
from ledger.formula import show
from ledger.ingest import read
from ledger.ingest.growing import Growing

LONG = "x" * limits.EXCERPT_BYTES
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
        ({}, "in.csv", f'job,n\n"a\nb{LONG}\nb",1,2\nc,1\n', {2, 3, 4}),
        ({}, "in.json", f'{{"job": "a",\n"job": "{LONG}",\n"n": 1}}\n{{"job": "c"}}\n', {1, 2, 3}),
    ],
    ids=["log", "row", "cell", "object"],
)
def test_what_lies_on_each_side_of_an_overlong_line_is_not_joined(reader, keys, name, text, lines):
    problems = []
    readings = read(reader(**keys).pack, io.BytesIO(text.encode()), name, on_unreadable=problems.append)
    assert facts(readings) == ["p(c)"]
    assert sorted(problem.line for problem in problems) == sorted(lines)


def test_a_follower_keeps_every_object_of_an_array_on_one_line(reader):
    whole = reader()
    pieces = [b'[{"job": "a"}, {"job": "a"}, {"job": "b"}]\n', b"", b'{"job": "c"}\n']
    with closing(Growing(whole.pack, "in.json")) as file:
        fed = [file.feed(piece, more_waiting=False, is_last=False) for piece in pieces]
    followed = [reading for readings, _ in fed for reading in readings]
    assert facts(followed) == ["p(a)", "p(a)", "p(b)", "p(c)"]
    assert followed == whole(b"".join(pieces), "in.json")
