"""Work grows with what is touched, and nothing else. It is counted in rows that PostgreSQL reads, not in seconds."""

from contextlib import contextmanager
from uuid import uuid4

import psycopg
import pytest

from graphs import chain, diamonds, running_total
from harness import counts_rows_read, database_time
from ledger import Ledger
from ledger.core.formula import parse_query
from ledger.db.session import Session
from ledger.rules.answers import answer
from records import add_sources, derive, fact, prose, prose_step, record, rule, statuses, step, submit_unchecked

ROWS_READ = """
    SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class WHERE relnamespace = 'ledger_private'::regnamespace
"""
HEARTBEATS = """
[source]
name = "beats"
kind = "system"
[input]
format = "jsonl"
[predicates.state]
args = { service = "text", value = "text" }
latest_by = ["service"]
[[extract]]
formula = "state(db, ?value)"
"""


@contextmanager
def new_ledger(url):
    session = Session(url, f"scale-{uuid4()}")
    with Ledger(session) as ledger:
        add_sources(ledger)
        yield ledger, session


def cost(session, action):
    with session.transaction("admin", keep=False) as connection:
        before = connection.execute(ROWS_READ).fetchone()[0]
        action()
        return connection.execute(ROWS_READ).fetchone()[0] - before


def analyze(url):
    with psycopg.connect(url, autocommit=True) as owner:
        owner.execute("ANALYZE")


def rows_read(url, graph):
    """To write a graph in a new ledger, to explain it, and to retract its input."""
    counts = []
    with new_ledger(url) as (ledger, session), session.transaction("admin") as connection:

        def counted(action):
            before = connection.execute(ROWS_READ).fetchone()[0]
            result = action()
            counts.append(int(connection.execute(ROWS_READ).fetchone()[0] - before))
            return result

        outcome = counted(lambda: ledger.derive(graph))
        assert outcome.status == "supported"
        assert len(counted(lambda: ledger.why(outcome.belief_id)).nodes) == len(outcome.nodes)
        fallen = counted(lambda: ledger.retract(outcome.nodes["E"], reason="wrong"))
        assert len(fallen) == len(graph["derived_nodes"]) + 1
    return counts


@pytest.mark.parametrize(("graph", "size"), [(chain, 250), (diamonds, 50), (running_total, 250)])
@counts_rows_read
def test_four_times_the_graph_is_about_four_times_the_work(url, graph, size):
    for small, large in zip(rows_read(url, graph(size)), rows_read(url, graph(4 * size)), strict=True):
        assert 3 * small < large < 5 * small


@pytest.mark.parametrize("statistics", ["none", "of an empty database", "of another ledger"])
@counts_rows_read
def test_a_new_ledger_costs_the_same_whatever_the_planner_believes(server, own_url, statistics):
    with server.temporary_database(template="migrated") as other_url:
        usual = rows_read(other_url, chain(100))
    with psycopg.connect(own_url, autocommit=True) as owner:
        if statistics == "of an empty database":
            with new_ledger(own_url) as (ledger, session), session.transaction("admin", keep=False):
                ledger.derive(chain(100))
            owner.execute("VACUUM ANALYZE")
        with new_ledger(own_url) as (ledger, _):
            ledger.derive(running_total(300))
        if statistics == "of another ledger":
            owner.execute("ANALYZE")
    for expected, actual in zip(usual, rows_read(own_url, chain(100)), strict=True):
        assert actual < 2 * expected


@counts_rows_read
def test_a_search_and_a_page_read_their_matches_and_not_the_ledger(own_url):
    with new_ledger(own_url) as (ledger, session):

        def rows_read_at(size):
            derive(ledger, *(fact(f"E{n}", f"rate_limited('J-{n}')") for n in range(size)))
            ledger.search("anything, to fill the index")
            with session.transaction("admin") as connection:
                before = connection.execute(ROWS_READ).fetchone()[0]
                assert len(ledger.search("was J-7 rate limited?")) == 1
                assert len(ledger.beliefs("rate_limited('J-7')", limit=2)) == 1
                return connection.execute(ROWS_READ).fetchone()[0] - before

        for _ in range(6):  # Enough for PostgreSQL to settle on its plans while the tables are small.
            few = rows_read_at(10)
        assert rows_read_at(1500) < 2 * few


@counts_rows_read
def test_a_write_does_not_read_what_is_not_supported(own_url):
    with new_ledger(own_url) as (ledger, session):

        def rows_read_at(size):
            derive(ledger, *(fact(f"E{n}", f"guess({n})", "summarizer") for n in range(size)))
            with session.transaction("admin", keep=False) as connection:
                before = connection.execute(ROWS_READ).fetchone()[0]
                derive(ledger, fact("E", "p"))
                return connection.execute(ROWS_READ).fetchone()[0] - before

        few = rows_read_at(5)
        assert rows_read_at(500) < 2 * few


@counts_rows_read
@pytest.mark.parametrize("analyzed", ["never", "when small", "when large"])
def test_a_heartbeat_reads_the_end_of_its_series_and_not_all_of_it(own_url, tmp_path, analyzed):
    (tmp_path / "pack.toml").write_text(HEARTBEATS)
    with new_ledger(own_url) as (ledger, session):

        def rows_read_at(size):
            beats = (f'{{"timestamp": "{2000 + n}-01-01T00:00:00Z", "value": "up"}}\n' for n in range(size))
            (tmp_path / "beats.jsonl").write_text("".join(beats))
            ledger.ingest(tmp_path / "beats.jsonl", pack=tmp_path / "pack.toml")
            if analyzed == ("when small" if size < 100 else "when large"):
                analyze(own_url)
            return cost(session, lambda: derive(ledger, fact("E", "state(db, up)", timestamp="9000-01-01T00:00:00Z")))

        few = rows_read_at(20)
        assert rows_read_at(600) < 2 * few


@counts_rows_read
def test_a_key_is_read_without_its_past_values(url, tmp_path):
    (tmp_path / "pack.toml").write_text(HEARTBEATS)
    with new_ledger(url) as (ledger, session):

        def read():
            assert [belief.claim for belief in ledger.beliefs("state(db, _)")] == ["state(db, v2)"]
            assert answer(session, parse_query("state(db, ?value)")).values == ({"value": "v2"},)

        def rows_read_at(size):
            values = (f'{{"timestamp": "{1000 + n}-01-01T00:00:00Z", "value": "v{n % 3}"}}\n' for n in range(size))
            (tmp_path / "values.jsonl").write_text("".join(values))
            ledger.ingest(tmp_path / "values.jsonl", pack=tmp_path / "pack.toml")
            return cost(session, read)

        few = rows_read_at(21)
        assert rows_read_at(600) < 2 * few
        derive(ledger, fact("Undated", "state(db, v9)", "runbook", role="rule"))
        assert [belief.claim for belief in ledger.beliefs("state(db, _)")] == ["state(db, v2)", "state(db, v9)"]


@counts_rows_read
def test_one_more_report_in_a_long_dispute_reads_few_of_the_others(url):
    with new_ledger(url) as (ledger, session):

        def rows_read_at(size):
            derive(ledger, *(fact(f"E{n}", "not " * (n % 2) + "up(a)") for n in range(size)))
            return cost(session, lambda: derive(ledger, fact("One more", "up(a)")))

        few = rows_read_at(10)
        assert rows_read_at(400) < 2 * few
        assert ledger.beliefs() == []


@counts_rows_read
def test_listing_a_chain_that_gathers_roots_reads_in_proportion(url):
    def rows_read_at(size):
        with new_ledger(url) as (ledger, session):
            ledger.derive(running_total(size))
            listed = []
            rows = cost(session, lambda: listed.extend(ledger.beliefs("total(_)")))
        assert [len(belief.root_evidence_ids) for belief in reversed(listed)] == [*range(size + 1, 0, -1)]
        return rows

    assert rows_read_at(800) < 5 * rows_read_at(200)


@counts_rows_read
def test_a_small_ledger_is_checked_without_reading_its_neighbours(own_url):
    def rows_read_beside(size):
        with new_ledger(own_url) as (neighbour, _):
            neighbour.derive(chain(size))
            neighbour.retract(1, reason="to give it a history")
        analyze(own_url)
        with new_ledger(own_url) as (ledger, session):
            ledger.derive(chain(1))
            return cost(session, ledger.check)

    few = rows_read_beside(300)
    assert rows_read_beside(3000) < 2 * few


def test_roots_and_conditions_are_whole_however_many_there_are(ledger):
    graph = running_total(80)
    ids = ledger.derive(graph).nodes
    evidence = tuple(sorted(node_id for name, node_id in ids.items() if name[0] in "EF"))
    assert ledger.beliefs("total(80)")[0].root_evidence_ids == evidence
    words = derive(
        ledger,
        *(prose(f"W{n}", f"word {n}", "operator") for n in range(70)),
        prose_step("D", "all", *(f"W{n}" for n in range(70))),
    )
    assert ledger.why(words.belief_id).conditions == tuple(words.nodes.values())[:70]


def test_a_deep_chain_is_drawn_in_a_space_that_grows_with_its_length(ledger, cli):
    top = ledger.derive(chain(1200)).belief_id
    drawn = cli.run("why", top).stdout.splitlines()
    assert sum("supported" in line for line in drawn) == 1202
    assert max(map(len, drawn)) < 120


def test_a_step_may_have_thousands_of_parents(ledger):
    facts = [fact(f"E{n}", f"p({n})") for n in range(2000)]
    outcome = ledger.derive(
        record(*facts, prose_step("D", "so many", *(f["evidence_id"] for f in facts), transform_type="aggregation"))
    )
    ledger.retract(2000, reason="wrong")
    assert (outcome.status, statuses(ledger, outcome.belief_id)) == ("pending", ["undermined"])


def test_many_roots_are_those_of_the_time_that_is_asked_for(ledger, session):
    facts = [fact(f"E{n}", f"p({n})") for n in range(70)]
    padded = step("D", "q(0)", "R", *(each["evidence_id"] for each in facts))
    submit_unchecked(session, record(*facts, rule("R", "p(0) -> q(0)"), padded))
    then = database_time(ledger)
    ledger.reason()
    assert [len(ledger.beliefs("q(0)", all=True, as_of=at)[0].root_evidence_ids) for at in (then, None)] == [70, 1]
