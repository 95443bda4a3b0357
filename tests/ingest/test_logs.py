import gzip
import io
import itertools
import lzma
from datetime import UTC, datetime

import pytest

from ledger import limits
from ledger.core.formula import parse
from ledger.errors import BadInput
from ledger.ingest.reader import read

ENTRY = r"entry = '(?P<timestamp>\d\S+) (?P<message>.*)'"
AT = "2026-03-01T02:03:00Z"
LOG = f"{AT} job é1 failed\n  at main\n\n  at run\n\n{AT} idle\n{AT} job b failed\n"


@pytest.fixture
def log(reader):
    return reader(settings=ENTRY, extract=r"match = 'job (?P<job>\S+) failed'")


class Pipe(io.RawIOBase):
    """Gives its chunks one at a time, and cannot seek."""

    def __init__(self, chunks):
        self.chunks = iter(chunks)

    def readinto(self, buffer):
        chunk = next(self.chunks, b"")
        buffer[: len(chunk)] = chunk
        return len(chunk)


def test_each_entry_gives_one_reading_in_order(log):
    first, idle, last = log(LOG, "/var/log/app.log")
    assert [reading.source_ref for reading in (first, idle, last)] == ["app.log:1", "app.log:6", "app.log:7"]
    assert (first.facts, idle.facts, last.facts) == ((parse("p(é1)"),), (), (parse("p(b)"),))
    assert first.excerpt == f"{AT} job é1 failed\n  at main\n\n  at run"
    assert first.timestamp == datetime(2026, 3, 1, 2, 3, tzinfo=UTC)


def test_continuation_lines_join_the_message(reader):
    log = reader(settings=ENTRY, extract=r"match = 'main\s+at (?P<job>\w+)$'")
    assert log(LOG)[0].facts == (parse("p(run)"),)


def test_lines_before_the_first_entry_are_an_entry_without_facts(reader):
    preamble, entry = reader("", "p", settings=r"entry = '\d'")("\nbanner\nversion 2\n1 up\n")
    assert (preamble.source_ref, preamble.excerpt, preamble.facts) == ("in:2", "banner\nversion 2", ())
    assert entry.facts == (parse("p"),)


def test_without_an_entry_pattern_every_line_is_an_entry(reader):
    readings = reader(extract=r"match = 'job (?P<job>\w+)'")("job a, at last\n\njob b\n")
    assert [(reading.facts, reading.timestamp) for reading in readings] == [
        ((parse("p(a)"),), None),
        ((parse("p(b)"),), None),
    ]


@pytest.mark.parametrize(
    "saved",
    [
        LOG.replace("\n", "\r\n"),
        LOG.replace("\n", "\r"),
        LOG.rstrip(),
        LOG + "\n\n",
        LOG.encode("utf-8-sig"),
        LOG.encode("utf-16"),
        ("\ufeff" + LOG).encode("utf-16-be"),
        LOG.encode("utf-32"),
        gzip.compress(LOG.encode("utf-16"), mtime=0),
        gzip.compress(LOG[:3].encode(), mtime=0) + gzip.compress(LOG[3:].encode(), mtime=0),
    ],
    ids=itertools.count(),
)
def test_how_a_log_is_saved_or_delivered_changes_nothing(log, saved):
    data = saved.encode() if isinstance(saved, str) else saved
    assert log(data) == log(LOG)
    assert list(read(log.pack, Pipe(bytes([byte]) for byte in data), "in")) == log(LOG)


def test_only_lf_and_cr_end_a_line(log):
    line = f"{AT} a\u2028{AT} b\x0c{AT} c\x85{AT} d"
    assert [reading.excerpt for reading in log(line)] == [line]


def test_invalid_bytes_and_nul_stay_visible(log):
    (reading,) = log(AT.encode() + b" job a\xff\x00 failed")
    assert reading.excerpt == AT + r" job a\xff\u0000 failed"
    assert reading.facts[0].args[0].value == r"a\xff\u0000"


def test_half_a_character_of_utf_16_stays_visible(log):
    assert log(f"{AT} cut".encode("utf-16") + b"A")[0].excerpt == AT + r" cut\x41"


def test_text_is_matched_in_nfc_and_quoted_as_written(reader):
    (reading,) = reader(extract=r"match = '(?P<job>\w+)'")("cafe\u0301")
    assert (reading.facts, reading.excerpt) == ((parse("p(caf\u00e9)"),), "cafe\u0301")


def test_an_entry_without_facts_needs_no_readable_time(log):
    assert log("99:99 idle")[0].timestamp is None
    with pytest.raises(BadInput, match="in, line 2, field timestamp: '99:99' is not a time"):
        log("99:99 idle\n99:99 job a failed")


def test_an_excerpt_may_reach_its_limit_in_bytes(log):
    line = "1 " + "é" * (limits.EXCERPT_BYTES // 2 - 1)
    assert log(f"\ufeff{line}\r\n")[0].excerpt == line
    with pytest.raises(BadInput, match=r"line 1: .* limit"):
        log(line + "x")


@pytest.mark.parametrize("chunk", [b"x" * 1000, b"x" * 999 + b"\n"], ids=["line", "continuation"])
def test_an_endless_entry_is_refused(log, chunk):
    with pytest.raises(BadInput, match=r"in, line 1: .* limit"):
        list(read(log.pack, Pipe(itertools.repeat(chunk)), "in"))


def test_readings_come_before_the_stream_ends(log):
    readings = read(log.pack, Pipe(itertools.repeat(LOG.encode())), "in")
    assert len(list(itertools.islice(readings, 100))) == 100


def test_progress_counts_the_bytes_of_the_stream_which_stays_open(log):
    data = gzip.compress(LOG.encode() * 100)
    stream, seen = io.BytesIO(data), []
    list(read(log.pack, stream, "in", seen.append))
    assert (seen, seen[-1], stream.closed) == (sorted(seen), len(data), False)


@pytest.mark.parametrize(
    ("data", "cause"),
    [(gzip.compress(LOG.encode(), mtime=0)[:-12], "cannot be read"), (lzma.compress(b"x"), "compressed with xz")],
    ids=["truncated", "xz"],
)
def test_an_archive_that_cannot_be_read_is_refused(log, data, cause):
    with pytest.raises(BadInput, match=cause):
        log(data)


@pytest.mark.parametrize("content", ["", "\n \n", "\ufeff"])
def test_an_empty_file_has_no_entries(log, content):
    assert log(content) == []
