"""`ledger dump` and `ledger load`: what arrives, and what is refused."""

import io
import json
import re
from contextlib import ExitStack, closing
from itertools import count

import psycopg
import pytest

from harness import database_time, edits_by_hand, turn_to, with_settings
from history import write_logs
from ledger import BadInput, Ledger, NotAllowed
from ledger.access import queries, tokens
from ledger.audit.blind import reports
from ledger.audit.blind.samples import AuditLabel, Finding
from ledger.audit.dump import transfer
from ledger.db.link import Link
from ledger.db.session import Session
from ledger.db.tables import metadata
from model.machine import run_histories
from model.product import Product
from records import add_sources, believed, derive, fact, prose, statuses, step

TABLES = {table.name: table for table in metadata.tables.values()}
REBUILT = {"states", "edges", "lookups", "series", "watchers"}
REBUILT |= {"sources", "predicates", "verifiers", "declared_conflicts", "barred_keys"}
LEFT_BEHIND = {"ledgers", "ledger_grants", "source_grants", "principals"}
LEFT_BEHIND |= {"bookmarks", "abstentions", "jobs", "progress", "search_terms", "vectors", "questions"}
LEFT_BEHIND |= {"timetable", "pack_notes", "agenda", "quotas", "services", "setbacks"}
TRAVELLING = TABLES.keys() - REBUILT - LEFT_BEHIND
_names = count()


def dumped(session):
    out = io.BytesIO()
    transfer.dump(session, out)
    return out.getvalue()


def load(session, content):
    """Into a new ledger, which the session then serves."""
    turn_to(session, f"moved-{next(_names)}")
    return transfer.load(session, io.BytesIO(content), "file")


def rows(owner, name, table):
    """Without what the load itself writes."""
    mine = {
        "chain": "t.action <> 'load'",
        "acts": "(t.position, t.ledger_id) NOT IN "
        "(SELECT position, ledger_id FROM ledger_private.chain WHERE action = 'load')",
    }
    query = (
        f"SELECT (to_jsonb(t) - 'ledger_id')::text FROM ledger_private.{table} t JOIN ledger_private.ledgers l "
        f"USING (ledger_id) WHERE l.name = %s AND {mine.get(table, 'true')} ORDER BY 1"
    )
    return owner.execute(query, [name]).fetchall()


def differing_tables(owner, one, other):
    return [table for table in TRAVELLING | REBUILT if rows(owner, one, table) != rows(owner, other, table)]


@pytest.fixture(scope="module")
def rich_url(server, history):
    with server.temporary_database(template=history) as url:
        with closing(Session(url)) as session:
            ledger = Ledger(session)
            derive(
                ledger,
                prose("P", "Größe \u2028 \x9b31m"),
                {"evidence_id": "L", "source": "log", "excerpt": "é " * 9000},
            )
            derive(ledger, prose("S", "As [ledger:2] and [ledger:9999] say", source="operator", confidence=0.1))
            derive(ledger, fact("A", "a or b"), fact("B", "a -> c"), fact("C", "b -> c"), step("D", "c", "A", "B", "C"))
        write_logs(url)
        yield url


@pytest.fixture(scope="module")
def rich(rich_url):
    with closing(
        Session(with_settings(rich_url, options="-c TimeZone=Asia/Kolkata -c bytea_output=escape"))
    ) as session:
        return dumped(session)


@pytest.fixture(scope="module")
def target(rich_url):
    with closing(Session(rich_url)) as session:
        yield session


@pytest.fixture(scope="module")
def rich_owner(rich_url):
    with psycopg.connect(rich_url, autocommit=True) as connection:
        yield connection


def refusal(target, content):
    with pytest.raises(BadInput, match="Nothing was loaded") as raised:
        load(target, content)
    assert target.query("admin", "SELECT ledger_client.require_ledger(%s)", [target.name]) == [(None,)]
    return str(raised.value)


def test_every_column_travels_unless_its_table_is_rebuilt_or_left_behind(rich_owner):
    listed = dict(rich_owner.execute("SELECT home, fields FROM ledger_private.dump_types()").fetchall())
    assert {home: {"ledger_id", *fields} for home, fields in listed.items()} == {
        name: set(TABLES[name].columns.keys()) - {"retry_after"} for name in TRAVELLING
    }


def test_every_kind_of_write_arrives_row_for_row(rich, target, rich_owner):
    moved = load(target, rich)
    assert differing_tables(rich_owner, "default", target.name) == []
    assert [table for table in TRAVELLING | REBUILT if not rows(rich_owner, target.name, table)] == ["model_calls"]
    assert (moved.replayed, moved.lines) == (5, len(rich.decode().splitlines()))
    assert Ledger(target).check(moved.head).problems == ()


def test_writing_goes_on_afterwards_and_can_be_moved_again(rich, target, ingest):
    moved = load(target, rich)
    ledger = Ledger(target)
    assert (ingest(ledger).stored, ledger.reason().derived) == (0, 0)
    assert derive(ledger, fact("X", "lives(ann, leeds) and adult(ann)")).failure == "R-17"
    assert derive(ledger, fact("N", "new")).nodes["N"] == moved.nodes + 1

    (thin,) = ledger.beliefs("thin(_)")
    ingest(ledger, "2026-03-01T03:00:00Z web has 7\n")
    assert statuses(ledger, thin.node_id) == ["undermined"]

    assert reports.reproduces(target, 2)
    packet = reports.packets(target, reports.draw(target, "random").sample_id)[0]
    reports.label(target, [AuditLabel(packet.item_id, Finding.SUPPORTED)])
    assert len(ledger.sql("SELECT label_id FROM audit.labels")) == 2

    load(target, dumped(target))
    assert ledger.check(moved.head).problems == ()


def test_random_histories_arrive_row_for_row(url, owner, tmp_path):
    listing = "SELECT name FROM ledger_private.ledgers"
    before = set(owner.execute(listing))
    with closing(Product(url, tmp_path)) as product:
        run_histories(product, 6, seed=7)
    names = sorted(set(owner.execute(listing)) - before)
    assert len(names) >= 6
    with closing(Session(url)) as session:
        for (name,) in names:
            turn_to(session, name)
            load(session, dumped(session))
            assert differing_tables(owner, name, session.name) == []


def test_the_commands_move_a_ledger_and_its_past_to_another_database(cli, ledger, own_url, tmp_path):
    evidence = derive(ledger, fact("E", "p and q"), step("D", "p", "E")).nodes["E"]
    then = database_time(ledger)
    ledger.retract(evidence, reason="wrong")
    file = tmp_path / "all.jsonl"
    (written,) = cli("dump", "--out", file)
    assert (written["head"], written["nodes"], file.stat().st_mode & 0o777) == (ledger.head(), 2, 0o600)

    refused = cli.run("dump", "--json")
    assert (refused.returncode, refused.stdout, "give --out FILE" in refused.stderr) == (2, "", True)

    piped = cli.run("dump").stdout
    assert piped == file.read_text()
    done = cli.run("load", "-", stdin=piped, LEDGER_URL=own_url, LEDGER_NAME="there")
    assert (done.returncode, "Grants and tokens do not travel" in done.stdout) == (0, True)
    with Ledger.open(own_url, name="there") as there:
        assert (believed(there), believed(there, as_of=then)) == ([], ["p", "p and q"])
    again = cli.run("load", file)
    assert (again.returncode, "it is not empty" in again.stderr) == (2, True)


def test_a_dump_is_of_one_moment(url, ledger):
    class Interrupted(io.BytesIO):
        def write(self, line):
            if self.tell() == 0:
                derive(ledger, fact("L", "late"))
            return super().write(line)

    derive(ledger, fact("E", "early"))
    with closing(Session(url, ledger.name)) as session:
        transfer.dump(session, out := Interrupted())
        load(session, out.getvalue())
        assert (believed(Ledger(session)), believed(ledger)) == (["early"], ["early", "late"])


def test_access_is_left_behind(url, ledger, login):
    reader = login("writer", sources=["log"])
    with closing(Session(url, ledger.name)) as session, ExitStack() as stack:
        link = Link(url)
        stack.callback(link.connection.close)
        token = tokens.create_token(session, "writer", ["log"])
        queries.agent(session, "seat")
        ledger.grant("agent:seat", source="log")
        content = dumped(session)
        load(session, content)

        assert token.token.encode() not in content
        assert queries.authenticate(link, [(tokens.digest(token.token), "")])[0].ledger == ledger.name
        assert tokens.tokens(session) == []
        assert tuple(queries.agent(session, "seat").sources) == ("agent:seat",)
        with pytest.raises(NotAllowed, match="not granted"):
            Session(reader.url, session.name)


def test_an_auditor_cannot_dump_and_a_login_that_gives_no_verdicts_cannot_load(ledger, login, rich):
    with (
        closing(Session(login("auditor").url, ledger.name)) as session,
        pytest.raises(NotAllowed, match="ledger_admin"),
    ):
        dumped(session)
    with closing(Session(login("admin").url)) as session, pytest.raises(NotAllowed, match="ledger_verifier"):
        load(session, rich)


def test_a_ledger_with_no_write_is_not_dumped(target):
    turn_to(target, "mistyped")
    with pytest.raises(BadInput, match="nothing to dump"):
        dumped(target)


@pytest.fixture(scope="module")
def small(rich_url):
    """Nodes 1 and 2 are inputs, 3 follows from 1, and 4 from 3."""
    with closing(Session(rich_url, "small")) as session:
        add_sources(Ledger(session))
        nodes = (
            fact("A", "p and q and r"),
            fact("B", "s", source="operator"),
            step("C", "p and q", "A"),
            step("D", "p", "C"),
        )
        derive(Ledger(session), *nodes)
        return dumped(session).splitlines(keepends=True)


def place(lines, kind, number):
    return [index for index, line in enumerate(lines) if json.loads(line)["type"] == kind][number - 1]


@pytest.mark.parametrize(
    ("kind", "number", "change", "said"),
    [
        ("ledger_dump", 1, {"version": 3}, "reads versions 1 and 2"),
        ("ledger_dump", 1, {"head": "3:" + "0" * 64}, "head: the file's chain ends"),
        ("node", 3, {"parent_ids": [99]}, "missing parent: the file has no node 99"),
        ("node", 3, {"parent_ids": [4]}, "cycle"),
        ("node", 3, {"parent_ids": [3]}, "cycle"),
        ("node", 3, {"parent_ids": "1"}, "parent_ids: expected"),
        ("node", 3, {"node_id": 2}, "node_id: expected 3"),
        ("node", 3, {"verdict": "pass"}, "'verdict': there is no such field"),
        ("node", 3, {"depth": "deep"}, "depth: invalid input"),
        ("node", 3, {"valid_from": "now"}, "valid_from: its value is not in the form"),
        ("node", 3, {"label": "certain"}, "nodes_label_check"),
        ("node", 3, {"claim": "\0"}, "Unicode"),
        ("node", 3, {"confidence": float("nan")}, "json"),
        ("node", 3, {"type": "belief"}, "type: "),
        ("node", 2, {"tree": ["atom", "s", 5]}, "node 2"),
        ("node", 2, {"source": "nowhere"}, "is not as write"),
        ("verdict", 1, {"node_id": 5}, "no such node"),
        ("node", 2, {"source_ref": "elsewhere"}, "is not as write"),
        ("act", 2, {"state": {"kind": "oracle"}}, "act 2"),
        ("change", 2, {"status": "supported"}, "history row 4"),
        ("end", 1, {"lines": 5}, "added or removed"),
        ("node", 3, b"[1]\n", "expected a JSON object"),
        ("node", 3, b'{"type": "node"}\n', "it is missing"),
        ("node", 3, b"\xff\n", "not JSON"),
        ("node", 3, b"[" * 5000 + b"\n", "not JSON"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_line_is_named(small, target, kind, number, change, said):
    lines, index = list(small), place(small, kind, number)
    lines[index] = (
        change if isinstance(change, bytes) else json.dumps(json.loads(lines[index]) | change).encode() + b"\n"
    )
    assert re.search(f"line {index + 1}: .*{re.escape(said)}", refusal(target, b"".join(lines)))


def test_a_removed_parent_is_named_at_its_child(small, target):
    lines = list(small)
    del lines[place(small, "node", 1)]
    assert f"line {place(lines, 'node', 2) + 1}: node 3 has a missing parent" in refusal(target, b"".join(lines))


def test_a_file_that_is_cut_short_or_goes_on_is_refused(small, target):
    assert "empty" in refusal(target, b"")
    assert "cut short" in refusal(target, b"".join(small[:-1]))
    assert "cut short" in refusal(target, b"".join(small)[:-200])
    assert "goes on" in refusal(target, b"".join(small * 2))


_SEAL_AGAIN = """
    DO $$
    DECLARE
        entry chain;
        previous bytea := '';
    BEGIN
        FOR entry IN SELECT c.* FROM chain c JOIN ledgers l USING (ledger_id) WHERE l.name = 'small'
                     ORDER BY c.position LOOP
            entry.seals := seals_in(entry.ledger_id, entry.spans);
            previous := entry_hash(previous, entry);
            UPDATE chain SET seals = entry.seals, hash = previous
            WHERE (position, ledger_id) = (entry.position, entry.ledger_id);
        END LOOP;
        UPDATE ledgers SET hash = previous WHERE name = 'small';
    END $$"""
_CLAIM_Z = """
    UPDATE nodes SET tree = '["atom", "z"]' WHERE node_id = 4 AND {small};
    UPDATE nodes n SET (claim, formula, claim_key, text_key)
        = (SELECT claim, formula, claim_key, text_key FROM with_keys(n, '{{}}'))
    WHERE node_id = 4 AND {small};
    UPDATE nodes n SET identity_key = (identified(n, parent_ids, 0, NULL)).identity_key
    WHERE node_id = 4 AND {small};"""
_AS_ROUTINE = """
    UPDATE nodes SET (verifier, verifier_version, verifier_login) = ('exact', '1', 'me')
    WHERE node_id = 4 AND {small}"""


def sealed_again(session, statements):
    """The file that an editor would have, after making every seal and hash fit the edit."""
    turn_to(session, "small")
    with session.transaction("auditor", keep=False) as connection:
        connection.execute("SET LOCAL ROLE NONE; SET LOCAL search_path = ledger_private")
        connection.execute(statements.format(small="ledger_id = (SELECT ledger_id FROM ledgers WHERE name = 'small')"))
        connection.execute(_SEAL_AGAIN)
        return dumped(session)


@edits_by_hand
@pytest.mark.parametrize(
    ("statements", "said"),
    [
        (_CLAIM_Z, "verdict 1: it passed node 4, which the checker fails"),
        (_CLAIM_Z + "UPDATE verdicts SET version = '0' WHERE {small}", "verdict 1: exact 0 passed node 4"),
        (_CLAIM_Z + "UPDATE verdicts SET verifier = 'mine' WHERE {small}", "verdict 1: mine 1 passed node 4"),
        (_CLAIM_Z + "UPDATE verdicts SET erased_seal = 'x', salt = NULL WHERE {small}", "and its step is not"),
        (_CLAIM_Z + _AS_ROUTINE, "node 4: it passed node 4, which the checker fails"),
        (
            _CLAIM_Z + _AS_ROUTINE.replace("exact", "mine") + "; UPDATE verdicts SET verifier = 'mine' WHERE {small}",
            "node 4: mine 1 passed node 4",
        ),
        ("UPDATE history SET status = 'supported' WHERE node_id = 2 AND {small}", "state of node 2: computed again"),
        ("UPDATE nodes SET root_ids = '{{1,2}}' WHERE node_id = 4 AND {small}", "node 4: root_ids"),
        ("UPDATE nodes SET claim_key = 'x' WHERE node_id = 4 AND {small}", "node 4: claim_key"),
        ("UPDATE nodes SET identity_key = 'x' WHERE node_id = 4 AND {small}", "node 4: its identity_key"),
        ("UPDATE nodes SET label = 'observed' WHERE node_id = 2 AND {small}", "node 2: R-14"),
        ("UPDATE nodes SET parent_ids = '{{}}' WHERE node_id = 4 AND {small}", "node 4: R-3"),
        ("UPDATE nodes SET excerpt = '[ledger:9]' WHERE node_id = 1 AND {small}", "node 1: its label or parents"),
        ("UPDATE nodes SET confidence = 2 WHERE node_id = 1 AND {small}", "node 1: its confidence"),
        ("UPDATE nodes SET has_period = true WHERE node_id = 1 AND {small}", "node 1: its period"),
        (
            "UPDATE nodes SET transform_type = 'aggregation', parent_ids = '{{1,3}}' WHERE node_id = 4 AND {small}",
            "node 4: R-15",
        ),
        ("UPDATE chain SET written_at = written_at + interval '1 day' WHERE {small}", "dated in the future"),
    ],
    ids=lambda value: value[-40:],
)
@pytest.mark.usefixtures("small")
def test_an_edit_is_refused_though_the_chain_was_made_to_fit(target, statements, said):
    message = refusal(target, sealed_again(target, statements))
    assert re.search(rf"line \d+: .*{re.escape(said)}", message)
    assert "sealed it" not in message


@edits_by_hand
@pytest.mark.usefixtures("small")
def test_sound_passes_by_an_older_checker_are_replayed_and_kept(target):
    assert load(target, sealed_again(target, "UPDATE verdicts SET version = '0' WHERE {small}")).replayed == 2
    assert "p" in believed(Ledger(target))
