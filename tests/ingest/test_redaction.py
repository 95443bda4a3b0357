"""A redacted secret leaves no trace, not even one that a guess could be tested against."""

import io
import json
import pickle

import psycopg
import pytest
from psycopg import sql

from ledger import BadInput, Ledger
from ledger.core.formula import show
from ledger.ingest.pack import Pack
from ledger.ingest.reader import read

PIN = "[[redact]]\nmatch = 'pin=(?P<secret>\\S+)'\n"
FIELD = "[[redact]]\nfield = 'pin'\n"
ENTRY = r"entry = '(?P<pin>\d+) (?P<message>.*)'"


@pytest.fixture
def redacting(reader):
    return lambda redactions, settings="": reader("m = 'text'", "p(?message)", settings=settings, extract=redactions)


@pytest.mark.parametrize(
    ("redactions", "settings", "name", "content", "excerpt"),
    [
        (PIN, "", "a.log", "pin=§ and pin=§ ok", "pin=[redacted] and pin=[redacted] ok"),
        (PIN, ENTRY, "a.log", "1 failed\n  with pin=§", "1 failed\n  with pin=[redacted]"),
        (PIN, ENTRY, "a.log", "before pin=§", "before pin=[redacted]"),
        (FIELD, ENTRY, "a.log", "§ ok", "[redacted] ok"),
        ("[[redact]]\nmatch = '\\d{4,}'", ENTRY, "a.log", "§ is §", "[redacted] is [redacted]"),
        ("[[redact]]\nmatch = '(?s)BEGIN.*END'", ENTRY, "a.log", "1 key BEGIN\nx§\nEND.", "1 key [redacted]."),
        ("[[redact]]\nmatch = 'pin'\n" + PIN, "", "a.log", "pin=§", "[redacted]=[redacted]"),
        (PIN + FIELD, "", "a.csv", 'PIN,message,n\n§,"a, pin=§",3', '[redacted],"a, pin=[redacted]",3'),
        (PIN, "", "a.jsonl", '{"message":"p\\u0069n=§","n":1.0}', '{"message":"pin=[redacted]","n":1.0}'),
        (PIN, "", "a.jsonl", '{"message":"a","b":[{"pin=§ x":1}]}', '{"message":"a","b":[{"pin=[redacted] x":1}]}'),
        (FIELD, "", "a.json", '[{"pin":\n§,\n"message":"m"}]', '{"pin":\n"[redacted]",\n"message":"m"}'),
        (FIELD, "", "a.jsonl", '{"a":[{"Pin":[§,{}]}],"message":"m"}', '{"a":[{"Pin":"[redacted]"}],"message":"m"}'),
        ("[[redact]]\nfield = 'a.1'", "", "a.jsonl", '{"a":[1,§],"message":""}', '{"a":[1,"[redacted]"],"message":""}'),
        (
            "[[redact]]\nmatch = '\"pin\": (?P<secret>\\d+)'",
            "",
            "a.jsonl",
            '{"pin": §, "message": "m"}',
            '{"pin": "[redacted]", "message": "m"}',
        ),
    ],
)
def test_readings_are_the_same_whatever_the_secret_was(redacting, redactions, settings, name, content, excerpt):
    one, other = (redacting(redactions, settings)(content.replace("§", pin), name) for pin in ("4711", "90210333"))
    assert one == other
    assert [reading.excerpt for reading in one] == [excerpt]


def test_entries_that_differ_only_in_a_secret_stay_separate_and_others_keep_their_origins(redacting):
    before, after = (redacting(redactions)("pin=1\npin=2\nplain") for redactions in ("", PIN))
    assert len({reading.origin for reading in after}) == 3
    assert [old.origin == new.origin for old, new in zip(before, after, strict=True)] == [False, False, True]
    assert show(after[0].facts[0]) == "p('pin=[redacted]')"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "job,pin\npin=4711,1"),
        ("a.csv", "ann,4711\nbob,4711"),
        ("a.csv", "job,pin\n1,4711,3"),
        ("a.csv", "job,pni\n1,4711"),
        ("a.jsonl", '{"job": "pin=4711"}'),
        ("a.jsonl", '{"job": 1, "pin": 4711'),
        ("pin=4711", "{"),
    ],
)
def test_no_error_quotes_a_secret(reader, name, content):
    with pytest.raises(BadInput, match="line") as refusal:
        reader("job = 'number'", extract=PIN + FIELD)(content, name)
    assert "4711" not in str(refusal.value)


def test_one_redacted_key_does_not_supersede_another(reader):
    readings = reader(formula="p(?pin)", predicate="latest_by = ['job']", extract=FIELD)
    with pytest.raises(BadInput, match="cannot tell redacted values apart"):
        readings("pin,timestamp\n4711,2026-03-01T02:03:00Z", "a.csv")


@pytest.mark.parametrize(
    ("toml", "cause"),
    [
        ("[[redact]]", "either match or field"),
        ("[redact]\nmatch = 'x'", r"write \[\[redact\]\]"),
        ("[[redact]]\nmatch = '('", r"line 5, field redact\[1\].match"),
        (f"[input]\n{ENTRY}\n[[redact]]\nfield = 'pinn'", "did you mean 'pin'"),
    ],
)
def test_a_redaction_that_cannot_work_is_refused(load, toml, cause):
    with pytest.raises(BadInput, match=cause):
        load(toml)


@pytest.mark.parametrize(
    "text",
    [
        "PASSWORD=hunter2",
        "db_password: 'a hunter2'",
        '{"api_key": "a \\" hunter2"}',
        "Authorization: Basic hunter2",
        "sent Bearer hunter2",
        "postgres://app:p@hunter2@db/x",
        "ghp_hunter2hunter2hunter2",
    ],
)
def test_the_built_in_packs_redact_the_usual_credentials(text):
    lines = {"syslog": f"2026-03-01T02:03:00Z h app: {text}", "json-log": json.dumps({"msg": text})}
    for pack, line in lines.items():
        (reading,) = read(Pack.load(pack), io.BytesIO(line.encode()), "in")
        assert "hunter2" not in reading.excerpt
        assert "[redacted]" in reading.excerpt


def test_no_table_and_no_temporary_file_holds_a_secret(own_url, tmp_path, monkeypatch):
    spooled, dump = [], pickle.dump
    monkeypatch.setattr(pickle, "dump", lambda value, file: (spooled.append(pickle.dumps(value)), dump(value, file)))
    line = {"ts": 1772330580, "level": "error", "msg": "declined, token=hunter2", "user": {"password": "hunter2"}}
    (log := tmp_path / "password=hunter2").write_text(json.dumps(line))
    with Ledger.open(own_url) as ledger:
        assert ledger.ingest(log, pack="json-log")[0].stored == 1
        ledger.reason()
    with psycopg.connect(own_url) as connection:
        tables = connection.execute("SELECT schemaname, relname FROM pg_stat_user_tables").fetchall()
        select = sql.SQL("SELECT t::text FROM {} t")
        rows = [connection.execute(select.format(sql.Identifier(*table))).fetchall() for table in tables]
    for kept in (str(rows), str(spooled)):
        assert "declined, token=[redacted]" in kept
        assert "hunter2" not in kept
        assert b"hunter2".hex() not in kept
