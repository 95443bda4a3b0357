"""Files go in through packs, and what replaces their readings supersedes them."""

import tracemalloc
from types import SimpleNamespace

import pytest

from ledger import BadInput, NotAllowed
from ledger.ingest import store
from ledger.ingest.pack import Pack
from records import believed, derive, fact, node

PACK = r"""
[source]
name = "api"
kind = "system"

[input]
entry = '(?P<timestamp>\S+) (?P<message>.*)'

[predicates.took]
args = { job = "text", seconds = "number" }
says = "job {job} took {seconds} s"

[[extract]]
match = '(?P<job>\S+) took (?P<seconds>\d+)'
formula = "took(?job, ?seconds)"

[rules]
slow = "took(?job, ?s) and ?s > 10 -> slow(?job)"
"""
LOG = """\
2026-03-01T02:00:00Z a took 12.5 s
2026-03-01T02:01:00Z nothing of note
2026-03-01T02:02:00Z {seconds} took 3 s
"""


@pytest.fixture
def ingest(ledger, tmp_path):
    def run(log=LOG, pack=PACK, name="api.log", into=ledger):
        (tmp_path / name).write_text(log)
        (tmp_path / "pack.toml").write_text(pack)
        (result,) = into.ingest(tmp_path / name, pack=tmp_path / "pack.toml")
        into.reason()
        return result

    return run


def test_a_log_becomes_beliefs_that_lead_back_to_its_lines(ledger, ingest):
    result = ingest()
    assert (result.entries, result.matched, result.stored) == (3, 2, 2)
    assert [belief.claim for belief in ledger.beliefs("took(_, _)")] == ["job a took 12 s", "job {seconds} took 3 s"]
    (slow,) = ledger.beliefs("slow(_)")
    (root,) = ledger.sql(f"SELECT source_ref, excerpt FROM audit.root_evidence WHERE node_id = {slow.node_id}")
    assert root == {"source_ref": "api.log:1", "excerpt": LOG.splitlines()[0]}


def test_reading_a_file_again_writes_nothing_and_a_grown_one_only_what_is_new(ledger, ingest):
    ingest()
    before = ledger.sql("SELECT * FROM audit.chain")
    assert ingest(name="api.log.1").stored == 0
    assert ledger.sql("SELECT * FROM audit.chain") == before
    assert ingest(LOG + LOG.splitlines()[0]).stored == 1


def test_a_bad_line_anywhere_stores_nothing(ledger, ingest):
    with pytest.raises(BadInput, match=r"api.log, line 2401, field timestamp"):
        ingest(LOG * 800 + "2026-03-01T02:03:00 b took 1 s\n")
    assert ledger.sql("SELECT * FROM audit.nodes") == []
    assert "api" not in [source.name for source in ledger.sources()]


def test_a_file_larger_than_one_write_is_stored_whole(ledger, ingest):
    assert ingest("".join(f"2026-03-01T02:00:00Z j{n} took 1 s\n" for n in range(1100))).stored == 1100
    assert len(ledger.beliefs("took(_, 1)")) == 1100


def test_memory_does_not_grow_with_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "_FACTS_AT_ONCE", 100)
    (tmp_path / "pack.toml").write_text(PACK)
    nowhere = SimpleNamespace(
        call=lambda _, name, *__: [([], [], 0) if "past" in name else (None,) if "pack" in name else (0, 0, 0)]
    )

    def peak(lines):
        (tmp_path / "log").write_text("".join(f"2026-03-01T02:00:00Z j{n} took 1 s\n" for n in range(lines)))
        tracemalloc.start()
        try:
            store.ingest(nowhere, [tmp_path / "log"], Pack.load(tmp_path / "pack.toml"), lambda *_: None)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1)  # What is made once is not to be counted.
    assert peak(3000) < 1.5 * peak(300)


def test_an_edited_rule_supersedes_the_old_one_and_undoing_the_edit_revives_it(ledger, ingest):
    ingest()
    (first,) = ledger.beliefs("slow(_)")
    ingest(pack=PACK.replace("> 10", "> 20"))
    assert (ledger.beliefs("slow(_)"), node(ledger, 1)["status"]) == ([], "superseded")
    ingest(pack=PACK.replace("slow =", "renamed ="))
    assert ledger.beliefs("slow(_)") == [first]


def test_a_corrected_extractor_supersedes_the_readings_that_no_longer_come_out(ledger, ingest):
    ingest()
    assert ingest(pack=PACK.replace(r"\d+)", r"\d+\.\d+)")).superseded == 2
    assert believed(ledger, "took(_, _)") == ["took(a, 12.5)"]
    assert believed(ledger, "slow(_)") == ["slow(a)"]
    ingest()
    assert believed(ledger, "took(_, _)") == ["took('{seconds}', 3)", "took(a, 12)"]


def test_reading_again_leaves_alone_what_was_retracted_and_what_others_read_from_the_line(ledger, ingest):
    ingest()
    (took,) = ledger.beliefs("took(a, _)")
    derive(ledger, fact("E1", "noted(a)", "api", origin=node(ledger, took.node_id)["origin"]))
    ledger.retract(took.node_id, reason="wrong")
    ingest()
    assert (believed(ledger, "took(a, _)"), believed(ledger, "noted(_)")) == ([], ["noted(a)"])


def test_a_writer_may_use_a_pack_only_as_an_administrator_registered_it(ledger, login, ingest):
    ingest("")
    with pytest.raises(NotAllowed, match="not granted"):
        ingest(into=login("writer").ledger())
    writer = login("writer", sources=["api"]).ledger()
    assert ingest(into=writer).stored == 2
    with pytest.raises(NotAllowed, match="has changed"):
        ingest(pack=PACK.replace("> 10", "> 1"), into=writer)


def test_a_pack_cannot_change_the_kind_of_a_source(ingest):
    with pytest.raises(BadInput, match="a kind never changes"):
        ingest(pack=PACK.replace('"api"', '"summarizer"'))


def test_a_file_in_which_nothing_matches_draws_a_warning_that_points_to_pack_check(ingest, cli, tmp_path):
    assert ingest().warnings == ()
    (tmp_path / "api.log").write_text(LOG.replace("took", "needed"))
    done = cli.run("ingest", tmp_path / "api.log", "--pack", tmp_path / "pack.toml")
    assert done.returncode == 0
    assert "no extract matches" in done.stderr
    assert f"ledger pack check {tmp_path / 'pack.toml'} {tmp_path / 'api.log'}" in done.stderr
