"""Another system's beliefs come in as guesses, whatever it called them."""

import gzip
import json

import pytest

from ledger import BadInput, NotAllowed
from ledger.ingest import imports
from records import believed, derive, fact, node

TABLE = (
    "id,statement,label,confidence,created_at\nb1,Café is open,Fact,0.5,2026-02-01T09:00:00Z\nb2,db1 is slow,guess,,\n"
)


@pytest.fixture
def bring(ledger, tmp_path):
    def run(content, name="old.csv", source="old", by=ledger, **options):
        if isinstance(content, list):
            content = "".join(json.dumps(row) + "\n" for row in content)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return by.import_beliefs(tmp_path / name, source=source, **options)

    return run


def test_rows_are_speculative_and_keep_their_label_and_id_for_auditors(ledger, bring):
    derive(ledger, fact("E", "up(db2)"))
    done = bring(TABLE)
    assert (done.rows, done.stored, done.columns["claim"]) == (2, 2, "statement")
    rows = ledger.sql("SELECT * FROM audit.nodes WHERE origin LIKE 'import:%' ORDER BY node_id")
    assert [(row["origin"], row["source_ref"], row["confidence"]) for row in rows] == [
        ("import:id:b1", "old.csv:2, labelled Fact (observed)", 0.5),
        ("import:id:b2", "old.csv:3, labelled guess (speculative)", 1),
    ]
    assert believed(ledger) == ["up(db2)"]
    for belief in ledger.beliefs(all=True)[1:]:
        assert (belief.epistemic_label, belief.status) == ("speculative", "conditional")
        assert (belief.root_evidence_ids, belief.independent_confirmations) == ((), 0)
    assert ledger.check().ok


@pytest.mark.parametrize("ids", [{}, {"id": ""}])
def test_the_same_table_adds_nothing_however_it_is_saved(ledger, bring, ids):
    bring(TABLE, columns=ids)
    head = ledger.head()
    excel = "Old beliefs\n\n" + TABLE.replace(",", ";").replace("0.5", "0,5").replace("created_at", " Created At")
    objects = [
        {"id": "b1", "text": "Café is open", "confidence": "50%", "createdAt": "2026-02-01T10:00:00+01:00"},
        {"id": "b2", "text": "db1 is slow", "confidence": None},
    ]
    for saved in (TABLE, excel.encode(), TABLE.encode("utf-16"), gzip.compress(TABLE.encode()), objects):
        done = bring(saved, name="renamed", columns=ids)
        assert (done.rows, done.stored, done.superseded) == (2, 0, 0)
    assert ledger.head() == head


def test_an_id_may_hold_any_character(bring):
    ids = ['a"b', "a\\", "{a,b}", "a\nb", "é'"]
    bring([{"id": each, "text": "up"} for each in ids])
    assert bring([{"id": each, "text": "down"} for each in ids]).superseded == len(ids)


def test_a_changed_row_replaces_its_earlier_version(ledger, bring):
    bring(TABLE)
    done = bring(TABLE.replace("slow", "fast"))
    assert (done.stored, done.superseded) == (1, 1)
    assert [belief.status for belief in ledger.beliefs(all=True)] == ["conditional", "superseded", "conditional"]


def test_what_was_retracted_or_erased_does_not_return(ledger, bring):
    bring(TABLE)
    ledger.erase(1, reason="private")
    ledger.retract(2, reason="wrong")
    done = bring(TABLE + "b3,db3 is new,,,\n")
    assert (done.stored, done.erased) == (1, 1)
    assert [belief.status for belief in ledger.beliefs(all=True)] == ["retracted", "retracted", "conditional"]
    assert "Café" not in str(ledger.sql("SELECT * FROM audit.nodes") + ledger.sql("SELECT * FROM audit.derivations"))


def test_a_foreign_mark_borrows_no_roots(ledger, bring):
    derive(ledger, fact("E", "up(db2)"))
    marks = ["[ledger:1]", "[ **LEDGER\\: 1, 99]", "[\u2003ledger\n:1]", "[\u1fefledger:1]", "[[ledger:1]]"]
    rows = [{"claim": f"up {mark}"} for mark in marks]
    rows += [{"formula": "said('[ledger:1]')"}, {"formula": "said('[ledger:')", "claim": "1]"}]
    # As a control, an ordinary input with each of these does borrow them.
    for row in rows:
        echo = derive(ledger, {"evidence_id": "E", "source": "summarizer", **row})
        assert node(ledger, echo.nodes["E"])["parent_node_ids"] == [1]
    assert bring(rows).stored == len(rows)
    imported = ledger.sql("SELECT claim, parent_node_ids FROM audit.nodes WHERE source = 'old' ORDER BY node_id")
    assert [row["parent_node_ids"] for row in imported] == [[]] * len(rows)
    assert imported[0]["claim"] == "up [foreign ledger:1]"


@pytest.mark.parametrize("source", ["log", "runbook", "owner"])
def test_only_a_model_source_will_do(bring, source):
    with pytest.raises(BadInput, match="need a model source"):
        bring(TABLE, source=source)


def test_a_writer_needs_the_source_granted(bring, login):
    stranger, writer = login("writer").ledger(), login("writer", sources=["summarizer"]).ledger()
    with pytest.raises(BadInput, match="not registered"):
        bring(TABLE, by=writer)
    with pytest.raises(NotAllowed, match="not granted"):
        bring(TABLE, source="summarizer", by=stranger)
    assert bring(TABLE, source="summarizer", by=writer).stored == 2


def test_unknown_labels_are_listed_and_can_be_mapped(ledger, bring):
    table = "claim,label\na,hunch\nb,Retracted\nc,hunch\n"
    with pytest.raises(BadInput, match=r"'hunch' \(line 2\), 'Retracted' \(line 3\)\. Map each"):
        bring(table)
    done = bring(table, labels={"HUNCH": "observed", "retracted": "skip"})
    assert (done.stored, done.skipped, believed(ledger)) == (2, 1, [])


def test_columns_and_times_are_read_as_told(ledger, bring):
    rows = [{"summary": "a", "text": "other", "meta": {"key": 7}, "created": "01/02/2026 09:00", "vector": [1, 2]}]
    done = bring(rows, columns={"claim": "Summary", "id": "meta.key"}, timezone="Europe/Berlin", day_first=True)
    stored = node(ledger, 1)
    assert (stored["claim"], stored["origin"], sorted(done.unread)) == ("a", "import:id:7", ["text", "vector"])
    assert stored["timestamp"].timestamp() == 1769932800


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("z,,,,,", "line 4: the row has no claim"),
        ("z,a,,85,,", "line 4, field confidence: '85' is not from 0 to 1"),
        ("z,,p(,,,", "line 4, field formula"),
        ("z,a,,,2026-02-01 09:00,", "line 4, field timestamp: .* give --timezone$"),
        ("z,a,,,01/02/2026 09:00Z,", "line 4, field timestamp: .* give --day-first or --month-first$"),
        ("z,a,,,2026-02-01T09:00Z,2026-01-01T09:00Z", "line 4, field valid_until: it must be later"),
        ("x,a,,,,", "line 4, field id: an earlier row has 'x'"),
        pytest.param(f"z,{'a' * 20_000},,,,", "line 4: claim: 20,000 bytes", id="long"),
        ("z,a,,,,,extra", "line 4"),
    ],
)
def test_a_bad_row_names_its_line_and_stores_nothing(ledger, bring, monkeypatch, row, message):
    monkeypatch.setattr(imports, "_ROWS_AT_ONCE", 2)
    head = ledger.head()
    with pytest.raises(BadInput, match=message):
        bring(f"id,claim,formula,confidence,timestamp,valid_until\nx,a,,,,\ny,b,,,,\n{row}\n")
    assert ledger.head() == head


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": {"clam": "x"}}, "'clam' is not a field"),
        ({"columns": {"label": "lable"}}, "no row has the column 'lable'; did you mean 'label'"),
        ({"columns": {"claim": "summary"}}, "summary"),
        ({"labels": {"fact": "true"}}, "'fact' cannot mean 'true'"),
        ({"timezone": "Mars"}, "not a time zone"),
    ],
)
def test_a_mistaken_option_is_named(ledger, bring, options, message):
    with pytest.raises(BadInput, match=message):
        bring(TABLE, **options)
    assert ledger.beliefs(all=True) == []


def test_a_long_table_goes_in_as_several_writes(ledger, bring):
    assert bring([{"claim": f"belief {number}"} for number in range(260)]).stored == 260
    assert len(ledger.sql("SELECT DISTINCT derivation_id FROM audit.nodes")) == 2


def test_the_command_reads_standard_input(cli):
    (done,) = cli(
        "import",
        "-",
        "--source",
        "old",
        "--column",
        "claim=what",
        "--label",
        "guess=skip",
        stdin=TABLE.replace("statement", "what"),
    )
    assert (done["rows"], done["stored"], done["skipped"]) == (2, 1, 1)
    refused = cli.run("import", "-", "--source", "old", "--label", "guess")
    assert (refused.returncode, "--label: expected" in refused.stderr) == (2, True)
