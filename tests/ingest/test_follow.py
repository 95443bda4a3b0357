"""A followed file gives what a plain ingest gives, however it is written and rotated."""

import gzip
import io
import json
import os
import random
import shutil
import signal
import subprocess
import threading
from contextlib import ExitStack, closing

import pytest

from harness import with_settings
from ledger import BadInput, Ledger, NotAllowed, Unavailable, limits
from ledger.ingest import tail
from ledger.ingest.follow import Follower
from ledger.ingest.pack import Pack
from ledger.ingest.pieces import Growing
from ledger.ingest.reader import read
from records import believed

PACK = r"""
[source]
name = "api"
kind = "system"

[input]
entry = 'INFO (?P<message>.*)'

[predicates.took]
args = { job = "text", seconds = "number" }

[[extract]]
match = '(?s)^(?P<job>\S+).* took (?P<seconds>\S+)'
formula = "took(?job, ?seconds)"
"""
ROWS = PACK.partition("[input]")[0] + '[predicates.took]\nargs = { job = "text", seconds = "number" }\n'
ROWS += '[[extract]]\nformula = "took(?job, ?seconds)"\n'


@pytest.fixture
def pack(tmp_path):
    (tmp_path / "pack.toml").write_text(PACK)
    return tmp_path / "pack.toml"


@pytest.fixture
def log(tmp_path):
    (tmp_path / "api.log").touch()
    return tmp_path / "api.log"


@pytest.fixture
def follow(ledger, log, pack):
    with ExitStack() as stack:
        yield lambda file=log, into=ledger: stack.enter_context(closing(Follower(into._session, file, Pack.load(pack))))


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def witnesses(ledger):
    rows = ledger.sql("SELECT formula FROM audit.nodes WHERE role = 'evidence' AND status = 'supported'")
    return sorted(row["formula"] for row in rows)


def test_half_a_line_waits_for_its_end(ledger, log, follow):
    follower = follow()
    append(log, "INFO a took 1\nINFO b took 12")
    assert follower.look().stored == 1
    assert follower.look().entries == 0
    append(log, "5\n")
    assert follower.look().stored == 1
    assert witnesses(ledger) == ["took(a, 1)", "took(b, 125)"]


def test_lines_that_continue_a_stored_entry_correct_it_and_are_no_second_witness(ledger, log, follow):
    follower = follow()
    steps = [("INFO a took 1\n", ["took(a, 1)"]), ("  at main\n", ["took(a, 1)"]), ("  it took 2\n", ["took(a, 2)"])]
    for text, standing in steps:
        append(log, text)
        follower.look()
        assert witnesses(ledger) == standing
    append(log, "  no, it took ages\n")
    (problem,) = follower.look().unreadable
    assert "api.log, line 1, field seconds" in problem
    append(log, "  at main\nINFO b took 3\n")
    assert follower.look().unreadable == ()
    assert witnesses(ledger) == ["took(b, 3)"]


def test_a_restart_or_a_plain_ingest_adds_nothing(ledger, log, pack, follow, monkeypatch):
    follower = follow()
    for text in ("INFO a took 1\n", "INFO a took 1\n", "  it took 2\n", "INFO a took 1\n"):
        append(log, text)
        follower.look()
    assert witnesses(ledger) == ["took(a, 1)", "took(a, 1)", "took(a, 2)"]
    head = ledger.head()
    monkeypatch.setattr(tail, "PIECE_BYTES", 14)  # A piece ends within the second entry, and the last with the file.
    restarted = follow()
    assert sum(restarted.look().entries for _ in range(6)) == 3
    ledger.ingest(log, pack=pack)
    assert ledger.head() == head


def test_a_renamed_file_is_finished_first_and_heard_for_a_while_after(ledger, log, follow):
    follower = follow()
    old = log.rename(log.with_suffix(".log.1"))
    append(old, "INFO a took 1\n")
    found = follower.look()
    assert (found.stored, found.notices) == (1, (f"{log}: No such file or directory; waiting for it",))
    log.touch()
    for _ in range(tail.QUIET_LOOKS + 1):
        follower.look()
    append(log, "INFO c took 3\n")
    append(old, "INFO b took 2\n")
    follower.look()
    append(old, "INFO d took 4\nINFO e took 5")
    (problem,) = [problem for _ in range(tail.QUIET_LOOKS + 2) for problem in follower.look().unreadable]
    assert "line 4: the file was rotated before this line was finished" in problem
    assert [belief.claim[5] for belief in ledger.beliefs("took(_, _)")] == list("abcd")


@pytest.mark.parametrize("regrown", ["", "INFO c took 3\n", "INFO c took 3\n" + "INFO nothing\n" * 9])
def test_a_truncated_file_is_finished_from_its_copy(ledger, log, follow, regrown):
    append(log, "INFO a took 1\n")
    follower = follow()
    follower.look()
    append(log, "INFO b took 2\n")
    shutil.copy(log, log.with_suffix(".log.1"))
    log.with_suffix(".log.2").write_text("INFO y took 8\nINFO z took 9\n")
    log.write_text(regrown)
    assert follower.look().notices == (f"{log} was truncated; following it from its start",)
    assert witnesses(ledger) == ["took(a, 1)", "took(b, 2)"] + ["took(c, 3)"] * bool(regrown)


def test_a_truncation_with_no_copy_says_that_lines_may_be_missed(log, follow):
    append(log, "INFO a took 1\n")
    follower = follow()
    follower.look()
    log.write_text("INFO b took 2\n")
    found = follower.look()
    assert found.stored == 1
    assert "may be missed" in found.notices[1]


def test_identical_lines_either_side_of_a_rotation_are_one_witness_as_in_a_plain_ingest(ledger, log, pack, follow):
    append(log, "INFO a took 1\n")
    follower = follow()
    follower.look()
    old = log.rename(log.with_suffix(".log.1"))
    append(log, "INFO a took 1\n")
    assert follower.look().stored == 0
    append(log, "INFO a took 1\n")
    assert follower.look().stored == 1
    assert [file.stored for file in ledger.ingest(old, log, pack=pack)] == [0, 0]


@pytest.mark.parametrize(
    ("name", "first", "bad", "last"),
    [
        ("t.csv", 'job,seconds\n"a\n', 'b",1\nc\n', "d,2\n"),
        ("t.jsonl", "\n", '{"job": "a\\nb", "seconds": 1}\n\n{"job": }\n', '{"job": "d", "seconds": 2}\n'),
    ],
)
def test_a_bad_row_is_reported_once_and_following_goes_on(ledger, tmp_path, pack, follow, name, first, bad, last):
    pack.write_text(ROWS)
    append(tmp_path / name, first)
    follower = follow(tmp_path / name)
    assert follower.look().unreadable == ()
    append(tmp_path / name, bad)
    (problem,) = follower.look().unreadable
    assert f"{name}, line 4: " in problem
    append(tmp_path / name, last)
    assert follower.look().unreadable == ()
    assert witnesses(ledger) == [r"took('a\u000ab', 1)", "took(d, 2)"]


def test_a_table_that_comes_back_with_no_header_ends_it_once_the_old_one_is_stored(ledger, log, pack):
    pack.write_text(ROWS)
    append(log, "job,seconds\na,1\n")
    looks = ledger.follow(log, pack=pack)
    next(looks)
    append(log.rename(log.with_suffix(".log.1")), "b,2\n")
    append(log, "c,3\n")
    with pytest.raises(BadInput, match="line 1, field job"):
        list(looks)
    assert witnesses(ledger) == ["took(a, 1)", "took(b, 2)"]


def test_a_line_past_the_limit_is_reported_and_later_lines_keep_their_numbers(pack):
    with closing(Growing(Pack.load(pack), "f")) as file:
        pieces = [b"INFO a took 1\nINFO ", *[b"x" * limits.EXCERPT_BYTES] * 5, b"\n", b"INFO b took 2\n"]
        results = [file.feed(piece, more_waiting=False, is_last=False) for piece in pieces]
    assert ["passes the limit" in str(problem) for _, problems in results for problem in problems] == [True]
    assert [reading.source_ref for reading in results[-1][0] if reading.facts] == ["f:3"]


def test_an_entry_that_grows_past_the_limit_falls_and_following_goes_on(ledger, log, follow):
    append(log, "INFO a took 1\n")
    follower = follow()
    follower.look()
    append(log, ("  " + "x" * 100_000 + "\n") * 11 + "INFO b took 2\n")
    looks = [follower.look() for _ in range(6)]
    assert ["line 1: the entry passes" in problem for look in looks for problem in look.unreadable] == [True]
    assert witnesses(ledger) == ["took(b, 2)"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("toml", "header", "lines"),
    [
        (PACK, "starting", ["INFO a took 1", "INFO \u010a\u0a0d took 2", "  it took 3", "", "INFO idle"]),
        (ROWS, "job;seconds", ["a;1", '"b\n\u010a";2', "", "c;3"]),
        (ROWS, "", ['{"job": "a", "seconds": 1}', '{"job": "\u010a", "seconds": 2}', ""]),
        (ROWS, "", ['{"job": "a", "seconds": 1} {"job": "a",\n"seconds": 1} {"job":\n"b", "seconds": 2}', ""]),
    ],
    ids=["log", "csv", "jsonl", "json"],
)
def test_however_a_file_is_cut_into_pieces_the_readings_are_those_of_the_whole(pack, toml, header, lines, encoding):
    pack.write_text(toml)
    loaded, chance = Pack.load(pack), random.Random(toml + encoding)
    text = "".join(line + chance.choice(["\n", "\r\n"]) for line in [header, *chance.choices(lines, k=50)])
    data, latest = io.BytesIO(text.encode(encoding)), {}
    with closing(Growing(loaded, "f")) as file:
        while piece := data.read(chance.randint(1, 25 * len("ab".encode(encoding)) // 3)):
            readings, problems = file.feed(piece, more_waiting=False, is_last=False)
            latest |= {reading.origin: reading for reading in readings}
            assert problems == []
    assert list(latest.values()) == list(read(loaded, io.BytesIO(data.getvalue()), "f"))


@pytest.fixture
def outage(ledger, login, owner, url, log, pack):
    """A writer's ledger, and a switch that shuts its login out as a restart would."""
    ledger.ingest(log, pack=pack)
    writer = login("writer", sources=["api"])

    def switch(away):
        owner.execute(f"ALTER ROLE {writer.name} {'NOLOGIN' if away else 'LOGIN'}")
        owner.execute("SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE usename = %s", [writer.name])

    with Ledger.open(with_settings(url, user=writer.name), name=ledger.name) as opened:
        yield opened, switch


def test_what_is_written_and_truncated_while_the_database_is_away_is_stored_when_it_is_back(
    ledger, log, follow, outage
):
    writer, switch = outage
    follower = follow(into=writer)
    switch(away=True)
    append(log, "INFO a took 1\n")
    assert "trying again" in follower.look().notices[0]
    log.write_text("INFO b took 2\n")
    assert (follower.look().stored, follower.unstored) == (0, 2)
    switch(away=False)
    assert follower.look().notices == ("the database is back",)
    assert witnesses(ledger) == ["took(a, 1)", "took(b, 2)"]


def test_stopping_while_the_database_is_away_says_what_was_not_stored(log, pack, outage):
    writer, switch = outage
    append(log, "INFO a took 1\n")
    looks = writer.follow(log, pack=pack, stop=(stop := threading.Event()))
    assert next(looks).stored == 1
    switch(away=True)
    append(log, "INFO b took 2\n")
    stop.set()
    with pytest.raises(Unavailable, match="not stored: 1"):
        list(looks)


def test_what_cannot_be_followed_is_refused_at_once(ledger, login, tmp_path, log, pack, follow):
    os.mkfifo(tmp_path / "pipe")
    for name, reason in (("missing", "No such file"), ("pipe", "only a regular file"), (".", "only a regular file")):
        with pytest.raises(BadInput, match=reason):
            follow(tmp_path / name)
    log.write_bytes(gzip.compress(b"INFO a took 1\n"))
    with pytest.raises(BadInput, match="compressed"):
        list(ledger.follow(log, pack=pack))
    with pytest.raises(NotAllowed, match="not granted"):
        follow(into=login("writer").ledger())


@pytest.mark.parametrize(("number", "seconds", "status"), [(signal.SIGINT, "3", 0), (signal.SIGTERM, "ages", 1)])
def test_the_command_follows_a_rotation_and_stores_the_last_lines_on_a_signal(
    ledger, cli, log, pack, number, seconds, status
):
    append(log, "INFO a took 1\n")
    command = [cli.program, "ingest", log, "--pack", pack, "--follow", "--json"]
    with subprocess.Popen(command, env=cli.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert json.loads(process.stdout.readline())["stored"] == 1
            log.rename(log.with_suffix(".log.1"))
            append(log, f"INFO a took {seconds}\nINFO b took 2\n")
            process.send_signal(number)
            errors = process.communicate(timeout=120)[1]
        finally:
            process.kill()
    assert (process.returncode, "line 1, field seconds" in errors, "Traceback" in errors) == (status, status, False)
    assert believed(ledger, "took(b, _)") == ["took(b, 2)"]
