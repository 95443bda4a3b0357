"""The `ledger` command, as a user runs it."""

import json
import os
import subprocess
import sys

import pytest

from harness import Command
from records import derive, fact, prose, record, rule, step

CHAIN = [fact("E1", "timeout(db1)"), rule("R1", "timeout(?h) -> down(?h)"), step("D1", "down(db1)", "E1", "R1")]
GOOD = json.dumps(record(*CHAIN))


def test_derive_takes_an_object_an_array_or_json_lines_in_any_unicode_encoding(cli, tmp_path):
    texts = {
        "utf-8-sig": json.dumps(record(*CHAIN), indent=2),
        "utf-16": f"[{GOOD}, {GOOD}]",
        "utf-8": f"{GOOD}\r\n\n{GOOD}",
    }
    outcomes = []
    for encoding, text in texts.items():
        (tmp_path / "records").write_text(text, encoding=encoding)
        outcomes += cli("derive", tmp_path / "records")
    assert [(outcome["status"], outcome["nodes"]) for outcome in outcomes] == [
        ("supported", {"E1": 1, "R1": 2, "D1": 3})
    ] * 5


def test_a_refusal_exits_1_says_why_and_does_not_stop_the_other_records(cli):
    wrong = record(*CHAIN[:2], step("D1", "down(db2)", "E1", "R1"))
    done = cli.run("derive", "-", stdin=f"{json.dumps(wrong)}\n{GOOD}")
    assert done.returncode == 1
    assert "R-3 unsupported bridge: step D1" in done.stdout
    assert "derivation 2: supported" in done.stdout
    assert [row["status"] for row in cli("sql", "SELECT status FROM audit.derivations ORDER BY derivation_id")] == [
        "verification_failed",
        "supported",
    ]


def with_input(**fields):
    return json.dumps(record(CHAIN[0] | fields))


BAD = {
    "cut short": ('{"producer": "x",', "line 2: malformed JSON"),
    "not an object": ("[\n7]", "line 3: expected a JSON object"),
    "key twice": ('{"producer": "a", "producer": "b"}', "line 2: producer: this field is given twice"),
    "endless nesting": ("[" * 100_000, "line 2: the JSON is nested too deeply"),
    "broken formula": (with_input(formula="down(db1"), "line 2: evidence_nodes[0].formula: "),
    "unquoted name": (with_input(formula="down(J-41)"), "quote a name"),
    "deep formula": (with_input(formula="not " * 200 + "p"), "100 levels"),
    "zoneless time": (with_input(timestamp="2026-03-01T02:03:00"), "evidence_nodes[0].timestamp: "),
    "not a number": (with_input(confidence=float("nan")), "evidence_nodes[0].confidence: "),
    "long excerpt": (with_input(excerpt="x" * (2**20 + 1)), "evidence_nodes[0].excerpt: 1,048,577 bytes"),
    "misspelt field": (json.dumps(record(CHAIN[0] | {"sorce": "log"}), indent=1), "line 10: evidence_nodes[0].sorce: "),
    "found by the database": (
        with_input(timestamp="2026-03-02T00:00:00Z", valid_until="2026-03-01T00:00:00Z"),
        "line 2: evidence_nodes[0].valid_until: ",
    ),
}


@pytest.mark.parametrize("case", BAD)
def test_bad_input_exits_2_names_file_line_and_field_and_stores_nothing(ledger, cli, tmp_path, case):
    text, message = BAD[case]
    (tmp_path / "in.jsonl").write_text(f"{GOOD}\n{text}")
    done = cli.run("derive", tmp_path / "in.jsonl", "--json")
    assert (done.returncode, done.stdout) == (2, "")
    assert "in.jsonl, line" in done.stderr
    assert message in done.stderr
    assert ledger.sql("SELECT * FROM audit.derivations") == []


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["derive", "/no/such/file"], "/no/such/file"),
        (["ingest", "-", "--pack", "/no/such/pack"], "/no/such/pack"),
        (["why", "99"], "node 99"),
        (["why", str(10**30)], "is not an id"),
        (["beliefs", "down("], "pattern: "),
        (["ask"], "either a QUERY"),
        (["retract", "--reason", "x"], "either an ID"),
        (["source", "add", "log", "--kind", "model"], "never changes"),
        (["source", "grant", "log", "nobody"], "no such login"),
        (["source", "add", "pack:log", "--kind", "model"], "kept for the rules"),
        (["sql", " ; "], "it is empty"),
        (["sql", "SELEC 1"], "syntax error"),
        (["sql", "RESET ROLE; SELECT 1"], "multiple commands"),
        (["sql", "SELECT * FROM ledger_private.nodes"], "permission denied"),
    ],
)
def test_bad_usage_exits_2_and_names_the_cause(cli, args, message):
    done = cli.run(*args)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr


def test_a_database_that_is_down_exits_3_and_says_what_to_do(cli, tmp_path):
    done = cli.run("beliefs", LEDGER_URL=f"postgresql://ledger:hunter2@/ledger?host={tmp_path}")
    assert done.returncode == 3
    assert "Start the server, or correct LEDGER_URL" in done.stderr
    assert "hunter2" not in done.stderr


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_with_no_reader_a_load_is_finished_and_a_read_ends_quietly(ledger, cli, tmp_path, options):
    def unread(*args):
        reading, writing = os.pipe()
        os.close(reading)
        done = subprocess.run([cli.program, *args, *options], env=cli.env, stdout=writing, stderr=subprocess.PIPE)
        os.close(writing)
        return done.returncode, done.stderr

    (tmp_path / "many.json").write_text(json.dumps([record(fact("E", f"p({n})")) for n in range(600)]))
    assert unread("derive", tmp_path / "many.json") == (0, b"")
    assert len(ledger.beliefs()) == 600
    assert unread("beliefs") == unread("head") == (141, b"")


def test_stored_text_stays_text_in_a_terminal(ledger, cli):
    hostile = "\x1b[2J[bold]up[/bold] :smile: \u202eevil\nforged line"
    derive(ledger, prose("E1", hostile, excerpt=hostile + "!"))
    for args in (
        ["beliefs"],
        ["why", 1],
        ["sql", "SELECT claim FROM audit.nodes"],
        ["retract", 1, "--reason", "x", "--dry-run"],
    ):
        assert r"\x1b[2J[bold]up[/bold] :smile: \u202eevil\nforged line" in cli.run(*args).stdout
    assert cli("beliefs")[0]["claim"] == hostile


def test_why_draws_a_shared_branch_once(ledger, cli):
    derive(
        ledger,
        *CHAIN,
        step("A", "down(db1) or a", "D1"),
        step("B", "down(db1) or b", "D1"),
        step("C", "(down(db1) or a) and (down(db1) or b)", "A", "B"),
    )
    drawn = cli.run("why", 6).stdout
    assert (drawn.count("[1] timeout(db1)"), drawn.count("[3] (shown above)")) == (1, 1)
    (proof,) = cli("why", 6)
    assert ([node["node_id"] for node in proof["nodes"]], proof["root_evidence_ids"]) == ([6, 5, 4, 3, 2, 1], [1])


def test_beliefs_prints_the_rows_of_the_audit_view(ledger, cli):
    derive(ledger, *CHAIN, prose("E2", "db1 is fine", "operator"))
    assert cli("beliefs", "--all") == cli("sql", "SELECT * FROM audit.beliefs ORDER BY belief_id")
    assert [row["belief_id"] for row in cli("beliefs")] == [1, 2, 4]


def test_sql_keeps_both_of_two_columns_with_one_name(cli):
    assert cli("sql", "SELECT 1 AS a, 2.5 AS a, '100%' AS b") == [{"a": 1, "a_2": 2.5, "b": "100%"}]


def test_sql_rounds_no_number(cli):
    assert cli("sql", "SELECT 0.12345678901234567890123 AS a, 1e5000 AS b") == [
        {"a": "0.12345678901234567890123", "b": "1" + "0" * 5000}
    ]


def test_a_used_belief_is_followed_through_retraction_and_conflict(ledger, cli):
    derive(ledger, *CHAIN, prose("E2", "db1 is fine", "probe"))
    assert cli("use", 4, "--kind", "alert", "--tier", 2)[0]["status"] == "supported"
    assert [row["status"] for row in cli("retract", "--source", "log", "--reason", "wrong")] == [
        "retracted",
        "undermined",
    ]
    assert [row["node_id"] for row in cli("restore", 1, "--reason", "right")] == [1, 4]
    assert [row["status"] for row in cli("contradict", 3, 4)] == ["contradicted"] * 2
    first, *rest = cli("feed")
    assert [event["status"] for event in rest] == ["supported", "contradicted"]
    assert cli("feed", "--after", first["event_id"]) == rest


def test_help_loads_no_driver_parser_or_renderer():
    script = "import sys, ledger.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "typer" in loaded
    assert {"psycopg", "pydantic", "lark", "sqlalchemy", "networkx", "rich"}.isdisjoint(loaded)


def test_the_demo_tells_the_same_story_twice_each_in_a_ledger_of_its_own(own_url):
    cli = Command({**os.environ, "LEDGER_URL": own_url})
    first, second = cli("demo"), cli("demo")
    assert (first[0]["ledger"], second[0]["ledger"]) == ("demo", "demo-2")
    for scenes in (first, second):
        _, (proof,), (answer,), (circular,), (echo, (belief,), counted), _, *talk = (
            scene["results"] for scene in scenes
        )
        assert (proof["status"], answer["status"], circular["failure"]) == ("supported", "insufficient", "R-16")
        assert (echo["status"], belief["independent_confirmations"], counted["failure"]) == ("conditional", 1, "R-15")
        (dinner,), (move,), conclusions, (forged, hotel) = talk
        assert ("vegetarian" in dinner, move.index("Berlin") < move.index("Lisbon"), "4471" in hotel) == (
            True,
            True,
            False,
        )
        assert [each["status"] for each in (*conclusions, forged)] == ["undermined", "pending", "rejected"]
    assert cli("beliefs", "--all") == []
