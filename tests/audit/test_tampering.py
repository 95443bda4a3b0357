"""Whatever the owner changes, `check` names. Tables and columns come from the schema, so none is forgotten."""

import json
import os
import tracemalloc

import psycopg
import pytest

from harness import Command, edits_by_hand
from history import write_logs
from ledger import Ledger
from ledger.core import checkers
from ledger.db.tables import metadata
from records import derive, fact, prose_step

TABLES = {table.name: table for table in metadata.tables.values()}
SEALED = {
    "acts": ("act_id", "act"),
    "history": ("change_id", "history row"),
    "derivations": ("derivation_id", "derivation"),
    "nodes": ("node_id", "node"),
    "outcomes": ("outcome_id", "outcome"),
    "uses": ("use_id", "use"),
    "verdicts": ("verdict_id", "verdict"),
    "chain": ("position", "write"),
}
# They say nothing about what is believed.
UNCHECKED = {"bookmarks", "abstentions", "jobs", "routes", "solver_calls"}
UNCHECKED |= {"timetable", "model_calls", "progress", "questions", "search_terms", "vectors", "pack_notes"}
UNCHECKED |= {"agenda", "quotas", "services", "setbacks"}
CHECKED = sorted(TABLES.keys() - UNCHECKED)

# For each type: a value near the one that is there, and one to put where there is none.
CHANGES = {
    "bigint": ("{} + 1000", "1"),
    "integer": ("{} + 1000", "1"),
    "smallint": ("{} + 1", "1"),
    "numeric": ("{} - 0.001", "0.5"),
    "boolean": ("NOT {}", "true"),
    "text": ("{} || 'x'", "''"),
    "bytea": ("set_byte({0}, 0, get_byte({0}, 0) # 1)", "'x'"),
    "uuid": ("gen_random_uuid()", "gen_random_uuid()"),
    "jsonb": ("jsonb_build_array({})", "'[]'"),
    "timestamp with time zone": ("CASE WHEN isfinite({0}) THEN {0} + '1 microsecond' ELSE now() END", "now()"),
    "bigint[]": ("{} || 1::bigint", "ARRAY[1]"),
    "bytea[]": ("{} || 'x'::bytea", "ARRAY['x'::bytea]"),
    "text[]": ("{} || 'x'::text", "ARRAY['x']"),
}


def pick(tamperer, table, condition="true"):
    """A condition that selects one row, and what a report calls that row if it is sealed."""
    key, noun = SEALED.get(table, ("NULL", None))
    with tamperer.trial() as owner:
        row = owner.execute(f"SELECT ctid, {key} FROM {table} WHERE ledger_id = 1 AND {condition} LIMIT 1").fetchone()
    return row and (f"ctid = '{row[0]}'", noun and f"{noun} {row[1]}")


def type_of(tamperer, table, column):
    with tamperer.trial() as owner:
        return owner.execute(f'SELECT pg_typeof((NULL::{table})."{column}")::text').fetchone()[0]


def found(problems):
    return {(problem.subject, problem.fault) for problem in problems}


def test_an_untouched_ledger_has_no_problem(tamperer):
    assert tamperer.problems("SELECT") == ()


@edits_by_hand
@pytest.mark.parametrize("table", CHECKED)
def test_a_change_to_any_column_is_found(tamperer, table):
    missed = []
    for column in TABLES[table].columns:
        if column.identity is not None or str(column) in ("ledgers.uid", "ledgers.asleep"):
            continue
        name = f'"{column.name}"'
        changed, planted = CHANGES[type_of(tamperer, table, column.name)]
        if row := pick(tamperer, table, f"{name} IS NOT NULL"):
            value = changed.format(name)
        else:
            row, value = pick(tamperer, table), planted
        where, called = row
        problems = tamperer.problems(f"UPDATE {table} SET {name} = {value} WHERE {where}")
        if not problems or (called and called not in {problem.subject for problem in problems}):
            missed.append(column.name)
    assert missed == []


@pytest.mark.parametrize("table", CHECKED)
def test_a_removed_row_is_found(tamperer, table):
    where, called = pick(tamperer, table)
    problems = tamperer.problems(f"DELETE FROM {table} WHERE {where}")
    assert (called, "removed") in found(problems) if called else problems


@pytest.mark.parametrize("table", SEALED)
def test_an_added_row_is_named_wherever_it_is_put(tamperer, table):
    key, noun = SEALED[table]
    where, _ = pick(tamperer, table)
    unique = {"nodes": ", 'identity_key', NULL", "outcomes": ", 'derivation_id', id"}.get(table, "")
    copies = f"""
        INSERT INTO {table} SELECT (jsonb_populate_record(t, jsonb_build_object('{key}', id {unique}))).*
        FROM {table} t, unnest(ARRAY[-5, 9000]) id WHERE t.{where}"""
    subjects = {problem.subject for problem in tamperer.problems(copies)}
    assert {f"{noun} -5", f"{noun} 9000"} <= subjects


@pytest.mark.parametrize(
    ("statement", "subject"),
    [
        ("INSERT INTO ledger_grants VALUES (1, 'mallory')", "ledger grant mallory"),
        ("UPDATE sources SET trusted = false WHERE name = 'owner' AND ledger_id = 1", "source owner"),
        ("INSERT INTO edges VALUES (1, 1, 2)", "node 2"),
        ("INSERT INTO lookups VALUES (1, 7, 2)", "node 2"),
        ("UPDATE ledgers SET last_use_id = 0", "head"),
        ("UPDATE ledgers SET name = 'moved' WHERE ledger_id = 1", "kept head"),
        ("UPDATE chain SET reason = 'it never happened' WHERE position = 3 AND ledger_id = 1", "write 3"),
        ("UPDATE chain SET hash = sha256(hash) WHERE position = 3 AND ledger_id = 1", "write 3"),
        ("UPDATE nodes SET excerpt = NULL, excerpt_hash = NULL WHERE node_id = 2 AND ledger_id = 1", "node 2"),
    ],
)
def test_only_what_was_touched_is_named(tamperer, statement, subject):
    assert {problem.subject for problem in tamperer.problems(statement)} == {subject}


def test_another_ledger_is_no_concern(tamperer):
    assert tamperer.problems("DELETE FROM nodes WHERE ledger_id = 2") == ()


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE chain SET spans = '{\"node\": [1, 9e18]}' WHERE position = 2",
        'UPDATE chain SET spans = \'{"node": [1.5, "x"], "other": 1}\' WHERE position = 2',
        "UPDATE chain SET seals = '' WHERE position = 2",
        "UPDATE chain SET written_at = 'infinity'",
        "UPDATE nodes SET tree = '5'",
        """UPDATE nodes SET tree = '["atom", "p", ["text", [1]]]'""",
        "UPDATE nodes SET tree = '[\"and\"]'",
        "UPDATE nodes SET parent_ids = ARRAY[node_id, NULL]",
        'UPDATE verdicts SET watches = \'[{"from": "never"}]\'',
        "UPDATE acts SET state = '7'",
    ],
)
def test_nonsense_is_reported_and_does_not_stop_the_check(tamperer, statement):
    assert "altered" in {problem.fault for problem in tamperer.problems(statement)}


@edits_by_hand
@pytest.mark.parametrize(
    ("table", "words"),
    [("uses", "note"), ("verdicts", "reason watches"), ("derivations", "node_names reason record")],
)
def test_words_removed_by_hand_do_not_pass_for_an_erasure(tamperer, table, words):
    where, called = pick(tamperer, table, "erased_seal IS NULL")
    emptied = ", ".join(f"{column} = NULL" for column in ["salt", *words.split()])
    problems = tamperer.problems(f"UPDATE {table} t SET erased_seal = hash_of(words_of(t)), {emptied} WHERE {where}")
    assert [str(problem) for problem in problems] == [
        f"{called}: inconsistent: its words are gone, and no erasure removed them"
    ]


def test_words_put_into_an_erased_node_are_found(tamperer):
    where, called = pick(tamperer, "nodes", "erased_seal IS NOT NULL")
    assert (called, "altered") in found(tamperer.problems(f"UPDATE nodes SET claim = 'it was Bob' WHERE {where}"))


RESEAL = """
    DO $$ DECLARE entry chain; previous bytea := ''; BEGIN
        FOR entry IN SELECT * FROM chain WHERE ledger_id = 1 ORDER BY position LOOP
            entry.seals := seals_in(1, entry.spans);
            previous := entry_hash(previous, entry);
            UPDATE chain SET seals = entry.seals, hash = previous WHERE position = entry.position AND ledger_id = 1;
        END LOOP;
        UPDATE ledgers SET hash = previous WHERE ledger_id = 1;
    END $$"""


def rewritten(tamperer, statements):
    """What is found, with no kept head, after the owner has also made the chain anew."""
    with tamperer.trial() as owner:
        owner.execute(f"{statements}; {RESEAL}")
        return "\n".join(map(str, tamperer.ledger.check().problems))


def in_state(formula, change):
    node = f"ledger_id = 1 AND node_id = (SELECT node_id FROM nodes WHERE formula = '{formula}')"
    return f"UPDATE states SET {change} WHERE {node}; UPDATE history SET {change} WHERE {node}"


@edits_by_hand
def test_only_a_kept_head_shows_a_chain_that_was_made_anew(tamperer):
    statement = "UPDATE uses SET note = 'did nothing' WHERE use_id = 1"
    assert rewritten(tamperer, statement) == ""
    assert found(tamperer.problems(f"{statement}; {RESEAL}")) == {("kept head", "altered")}


@edits_by_hand
@pytest.mark.parametrize(
    ("statements", "finding"),
    [
        ("UPDATE nodes SET root_ids = '{2}' WHERE formula = 'limited(j41)'", "root_ids is [2], not"),
        ("UPDATE nodes SET depth = 7 WHERE formula = 'limited(j41)'", "depth is 7, not 1"),
        ("UPDATE nodes SET claim = 'all is well' WHERE formula = 'limited(j41)'", 'claim is "all is well"'),
        ("UPDATE nodes SET belief_id = 1 WHERE formula = 'limited(j41)'", "belief_id is 1"),
        ("UPDATE nodes SET claim_key = 'x' WHERE claim = 'It is slow'", "claim_key is"),
        ("UPDATE nodes SET excerpt_hash = sha256('J-41 200') WHERE excerpt = 'J-41 429'", "excerpt_hash is"),
        (in_state("down(j41)", "status = 'supported', standing = 'supported'"), 'not "verification_failed"'),
        (in_state("overdue(a)", "intruded = false"), "intruded is false, not true"),
        (in_state("up(db)", "contradicted_from = NULL"), "contradicted_from is null"),
        (in_state("replicas(api, 2)", "outdated_at = NULL"), "outdated_at is null"),
        ("UPDATE verdicts SET passed = true, failure = NULL WHERE NOT passed", "which the checker fails"),
        ("UPDATE verdicts SET failure = 'R-1' WHERE NOT passed", "with R-1"),
        ("UPDATE verdicts SET watches = NULL", "names other windows"),
        (f"UPDATE verdicts SET verifier = '{checkers.NAME}', version = '{checkers.VERSION}'", "cannot decide"),
        (
            "UPDATE history SET changed_at = '2020-01-01Z' WHERE change_id = (SELECT min(change_id) FROM history)",
            "inconsistent: it is dated",
        ),
        ("UPDATE chain SET written_at = '2020-01-01Z' WHERE position = 3", "dated no later than the write before"),
        ("UPDATE nodes SET source = 'nobody' WHERE excerpt = 'J-41 429'", "its source 'nobody' is not registered"),
        ("UPDATE nodes SET derivation_id = 900 WHERE node_id = 2", "node 2: inconsistent: it refers to derivation 900"),
        ("UPDATE uses SET belief_id = 900 WHERE use_id = 1", "use 1: inconsistent: it refers to node 900"),
        ("UPDATE outcomes SET verdict_id = 0 WHERE outcome_id = 1", "outcome 1: inconsistent: it refers to verdict 0"),
        ("UPDATE derivations SET node_ids = '{1,900}' WHERE derivation_id = 2", "it refers to node 900"),
    ],
)
def test_what_does_not_follow_is_found_even_in_a_chain_that_was_made_anew(tamperer, statements, finding):
    assert finding in rewritten(tamperer, statements)


def test_only_a_kept_head_shows_a_ledger_put_back_to_an_earlier_copy(tamperer, history_url):
    with Ledger.open(history_url) as later:
        write_logs(history_url)
        derive(later, fact("E", "inconvenient"))
        assert found(tamperer.ledger.check(later.head()).problems) == {("kept head", "removed")}


def test_a_deep_chain_is_checked_to_its_end_in_flat_memory(ledger, owner, monkeypatch):
    monkeypatch.setattr("ledger.audit.snapshot._PAGE", 4)  # So that a small ledger fills its pages.

    def said(number):  # In letters, since a guard fails a step that brings in a number.
        return f"step x{number}".translate(str.maketrans("0123456789", "abcdefghij"))

    def grow(start, stop, parent):
        steps = [prose_step(f"S{i}", said(i), f"S{i - 1}" if i > start else parent) for i in range(start, stop)]
        return derive(ledger, *steps).nodes[f"S{stop - 1}"]

    def peak():
        tracemalloc.start()
        try:
            assert ledger.check().ok
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    end = grow(0, 1100, derive(ledger, fact("E", "start")).nodes["E"])
    small = peak()
    end = grow(1100, 3300, end)
    assert peak() < 1.5 * small
    owner.execute(
        "UPDATE ledger_private.nodes SET confidence = 1.0 "
        "WHERE node_id = %s AND ledger_id = (SELECT ledger_id FROM ledger_private.ledgers WHERE name = %s)",
        [end, ledger.name],
    )
    assert found(ledger.check().problems) == {(f"node {end}", "altered")}


def test_the_commands_print_a_head_and_exit_1_naming_what_differs(history_url):
    cli = Command({**os.environ, "LEDGER_URL": history_url})
    (head,) = cli("head")
    assert cli.run("head").stdout == f"{head['position']}:{head['hash']}\n" == head["head"] + "\n"
    whole = cli.run("check")
    assert whole.returncode == 0
    assert "wholly rewritten or truncated cannot be ruled out" in whole.stdout
    assert "Could not replay 3 verdicts: 1 erased, 2 by other verifiers." in whole.stdout

    with psycopg.connect(history_url, autocommit=True) as owner:
        owner.execute("UPDATE ledger_private.uses SET tier = 0 WHERE use_id = 1")
    shown, as_json = cli.run("check"), cli.run("check", "--head", head["head"], "--json")
    assert (shown.returncode, as_json.returncode) == (1, 1)
    assert shown.stdout.startswith("use 1: altered: it is not as write")
    report = json.loads(as_json.stdout)
    assert (report["ok"], [problem["subject"] for problem in report["problems"]]) == (False, ["use 1"])
