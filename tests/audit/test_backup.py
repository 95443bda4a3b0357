"""Backups round-trip, and a restore takes nothing from a file but rows."""

import gzip
import io
import json
import os
import stat
import subprocess

import psycopg
import pytest

from harness import Command, edits_by_hand, not_on_citus, with_settings
from ledger import BadInput, Ledger, NotAllowed, Unavailable
from ledger.db import backup
from ledger.db.embedded.server import EmbeddedServer
from ledger.db.tables import metadata
from records import derive, fact, step


@pytest.fixture(scope="module")
def saved(server, history, tmp_path_factory):
    file = tmp_path_factory.mktemp("backup") / "ledgers.gz"
    with server.temporary_database(template=history) as url:
        backup.back_up(url, file)
    return file


def restore(url, content):
    return backup.restore(url, io.BytesIO(content), "the file")


def edited(file, old, new):
    text = gzip.decompress(file.read_bytes())
    assert old in text
    return gzip.compress(text.replace(old, new, 1))


def query(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        return connection.execute(statement).fetchall()


def all_rows(url):
    return {name: sorted(query(url, f"SELECT t::text FROM {name} t")) for name in metadata.tables}


def has_schema(url):
    return query(url, "SELECT to_regnamespace('ledger_private')") != [(None,)]


@not_on_citus("a backup is not restored into distributed tables")
@pytest.mark.parametrize("target", ["empty_url", "own_url"])
def test_a_restored_database_has_the_same_rows_and_takes_more_writes(request, saved, history_url, target):
    url = request.getfixturevalue(target)
    heads = {copied.ledger: copied.head for copied in restore(url, saved.read_bytes())}
    assert all_rows(url) == all_rows(history_url)
    with Ledger.open(history_url) as original, Ledger.open(url) as copy:
        assert heads["default"] == original.head()
        assert copy.beliefs(all=True) == original.beliefs(all=True)
        assert copy.check() == original.check()
        assert derive(copy, fact("E", "new and more"), step("D", "new", "E")).status == "supported"
        assert copy.check(heads["default"]).ok
    with Ledger.open(url, name="third") as third:
        third.add_source("log", "system")
        assert third.check().ok


def test_the_commands_go_from_one_cluster_to_a_new_embedded_server_of_the_bundled_version_and_back(
    history_url, empty_url, tmp_path
):
    here = Command({**os.environ, "LEDGER_URL": history_url})
    embedded = Command({**os.environ, "LEDGER_HOME": str(tmp_path / "home"), "LEDGER_POSTGRES_BIN": "bundled"})
    heads = here("db", "backup", tmp_path / "out")
    assert [row["ledger"] for row in heads] == ["default", "other"]
    try:
        assert embedded("db", "restore", tmp_path / "out") == heads
        (report,) = embedded("check", "--head", heads[0]["head"])
        assert embedded("db", "backup", tmp_path / "back") == heads
    finally:
        EmbeddedServer(tmp_path / "home").stop()
    assert report["ok"]
    piped = subprocess.run(
        [here.program, "db", "restore", "-", "--json"],
        input=(tmp_path / "back").read_bytes(),
        env={**os.environ, "LEDGER_URL": empty_url},
        capture_output=True,
        check=True,
    )
    assert [json.loads(line) for line in piped.stdout.splitlines()] == heads
    assert all_rows(empty_url) == all_rows(history_url)


def test_rows_that_look_like_the_dump_around_them_or_outgrow_a_piece_survive(own_url, empty_url, tmp_path):
    with Ledger.open(with_settings(own_url, options="-c TimeZone=Asia/Kathmandu -c bytea_output=escape")) as ledger:
        ledger.add_source("log", "system")
        derive(ledger, fact("E", "p", excerpt="\n\\.\nCOPY ledger_private.acts (x) FROM stdin;\n" + "\\." * 500_000))
    backup.back_up(with_settings(own_url, options="-c DateStyle=German -c TimeZone=America/Lima"), tmp_path / "out")
    restore(empty_url, (tmp_path / "out").read_bytes())
    assert all_rows(empty_url) == all_rows(own_url)
    with Ledger.open(empty_url) as ledger:
        assert ledger.check().ok


@edits_by_hand
def test_restoring_exposes_what_an_owner_hid_behind_a_changed_function(history_url, empty_url, tmp_path):
    with psycopg.connect(history_url, autocommit=True) as owner:
        owner.execute("""
            DELETE FROM ledger_private.edges WHERE node_id = (SELECT min(node_id) FROM ledger_private.edges);
            CREATE OR REPLACE FUNCTION ledger_client.check_indexes(ledger_name text)
            RETURNS TABLE (kind text, id text, detail text) LANGUAGE sql AS 'SELECT NULL, NULL, NULL WHERE false';
            GRANT SELECT ON ledger_private.nodes TO PUBLIC""")
    backup.back_up(history_url, tmp_path / "out")
    restore(empty_url, (tmp_path / "out").read_bytes())
    with Ledger.open(history_url) as theirs, Ledger.open(empty_url) as ours:
        assert theirs.check().ok
        assert not ours.check().ok
    assert query(empty_url, "SELECT has_table_privilege('ledger_reader', 'ledger_private.nodes', 'SELECT')") == [
        (False,)
    ]


def test_no_statement_in_a_file_is_run(saved, empty_url):
    restore(empty_url, edited(saved, b"\nCOPY ", b"\nCREATE TABLE public.planted ();\nCOPY "))
    assert query(empty_url, "SELECT to_regclass('public.planted')") == [(None,)]


SPOILED = {
    "empty": (lambda file: b"", "first line"),
    "text": (lambda file: b"hello\n", "another kind of file"),
    "other gzip": (lambda file: gzip.compress(b"hello\n"), "first line"),
    "half": (lambda file: file.read_bytes()[: file.stat().st_size // 2], "cut short"),
    "last byte gone": (lambda file: file.read_bytes()[:-1], "cut short"),
    "wrong checksum": (lambda file: file.read_bytes()[:-8] + bytes(4) + file.read_bytes()[-4:], "damaged"),
    "newer": (lambda file: edited(file, b"revision 0", b"revision 9"), "Upgrade belief-ledger"),
    "table missing": (lambda file: edited(file, b"COPY ledger_private.uses", b"--"), "lacks the table uses"),
    "table unknown": (lambda file: edited(file, b"COPY ledger_private.uses", b"COPY ledger_private.x"), "table x"),
    "bad row": (lambda file: edited(file, b"FROM stdin;\n", b"FROM stdin;\nnonsense\n"), "nonsense"),
}


@pytest.mark.parametrize("case", SPOILED)
def test_a_truncated_or_foreign_file_changes_nothing(saved, empty_url, case):
    spoil, message = SPOILED[case]
    with pytest.raises(BadInput, match=message):
        restore(empty_url, spoil(saved))
    assert not has_schema(empty_url)


def test_the_command_exits_2_on_a_truncated_file(saved, empty_url, tmp_path):
    (tmp_path / "cut").write_bytes(saved.read_bytes()[:-20])
    done = Command({**os.environ, "LEDGER_URL": empty_url}).run("db", "restore", tmp_path / "cut")
    assert (done.returncode, done.stdout) == (2, "")
    assert "cut short" in done.stderr


@not_on_citus("a backup is not restored into distributed tables")
def test_a_database_with_a_ledger_or_the_remains_of_one_or_a_newer_schema_is_refused(saved, history_url):
    before = all_rows(history_url)
    with pytest.raises(BadInput, match="already has a ledger, 'default'"):
        restore(history_url, saved.read_bytes())
    assert all_rows(history_url) == before
    query(history_url, "DELETE FROM ledger_private.ledgers RETURNING 1")
    with pytest.raises(BadInput, match="has rows of a ledger"):
        restore(history_url, saved.read_bytes())
    query(history_url, "UPDATE ledger_private.alembic_version SET version_num = '9999' RETURNING 1")
    with pytest.raises(Unavailable, match="newer"):
        restore(history_url, saved.read_bytes())


def test_a_backup_is_private_and_replaces_a_file_only_when_asked(own_url, tmp_path):
    file = tmp_path / "out"
    file.write_text("precious")
    with pytest.raises(BadInput, match="--force"):
        backup.back_up(own_url, file)
    assert file.read_text() == "precious"
    assert backup.back_up(own_url, file, overwrite=True) == []
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert list(tmp_path.iterdir()) == [file]


@pytest.mark.parametrize(("name", "message"), [(".", "not a regular file"), ("missing/out", "No such file")])
def test_a_place_that_cannot_take_a_file_is_bad_input(url, tmp_path, name, message):
    with pytest.raises(BadInput, match=message):
        backup.back_up(url, tmp_path / name, overwrite=True)


def test_a_backup_needs_the_owner_and_a_schema(login, empty_url, tmp_path):
    with pytest.raises(NotAllowed, match="owner"):
        backup.back_up(login("admin").url, tmp_path / "out")
    with pytest.raises(Unavailable, match="nothing to back up"):
        backup.back_up(empty_url, tmp_path / "out")
    assert list(tmp_path.iterdir()) == []


def test_a_backup_that_fails_half_way_leaves_the_old_file(history_url, tmp_path):
    file = tmp_path / "out"
    file.write_text("yesterday's")
    with psycopg.connect(history_url) as blocker:
        blocker.execute("LOCK ledger_private.verdicts")
        with pytest.raises(Unavailable, match="lock timeout"):
            backup.back_up(with_settings(history_url, options="-c lock_timeout=10ms"), file, overwrite=True)
    assert file.read_text() == "yesterday's"
    assert list(tmp_path.iterdir()) == [file]
