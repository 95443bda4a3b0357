"""An entry is one witness, whatever becomes of its pack or its file."""

import pytest

from ledger import NotAllowed
from records import believed

PACK = r"""
source = { name = "pay", kind = "system" }
predicates.paid.args = { who = "text", amount = "number" }
rules.customer = "paid(?w, _) -> customer(?w)"
"""
LOG = (
    PACK
    + r"""input.entry = '(?P<timestamp>\d{4}-\S+) (?P<message>.*)'
extract = [{ match = '(?s)(?P<who>\w+) paid (?P<amount>\d+)', formula = "paid(?who, ?amount)" }]
"""
)
ROWS = PACK + 'extract = [{ formula = "paid(?who, ?amount)" }]\n'
AT = "2026-03-01T02:00:00Z"
REDACT = "redact = [{ match = 'card=(?P<secret>\\d+)' }]\n"
CARDS = {
    "line": (LOG, f"{AT} ann paid 40 card=4111\n{AT} bob paid 7 card=4112\n{AT} cy paid 9 card=4113\n"),
    "trace": (LOG, f"{AT} ann paid 40\n card=4111\n{AT} bob paid 7\n card=4112\n{AT} cy paid 9\n card=4113\n"),
    "row": (ROWS, "who,amount,note\nann,40,card=4111\nbob,7,card=4112\ncy,9,card=4113\n"),
    "object": (
        ROWS,
        "".join(
            f'{{"who":"{who}","amount":{n},"a":"card=411{n}"}}\n' for who, n in (("ann", 40), ("bob", 7), ("cy", 9))
        ),
    ),
}


@pytest.fixture
def ingest(ledger, tmp_path):
    def read(pack, text, file="data", name="pack", into=ledger, **settings):
        (tmp_path / f"{name}.toml").write_text(pack)
        (tmp_path / file).write_bytes(text.encode(settings.get("saved", "utf-8")))
        (done,) = into.ingest(tmp_path / file, pack=tmp_path / f"{name}.toml", encoding=settings.get("encoding"))
        ledger.reason()
        return done

    yield read
    assert ledger.check().problems == ()


def witnesses(ledger, pattern="paid(_, _)"):
    return {belief.formula: belief.independent_confirmations for belief in ledger.beliefs(pattern)}


def node(ledger, pattern):
    return ledger.beliefs(pattern)[0].node_id


@pytest.mark.parametrize("is_recorded", [True, False], ids=["recorded", "as of 0.1.0"])
@pytest.mark.parametrize(("pack", "text"), CARDS.values(), ids=CARDS)
def test_a_redaction_removes_its_secret_and_revives_nothing(ledger, ingest, owner, pack, text, is_recorded):
    ingest(pack, text)
    ledger.retract(node(ledger, "paid(bob, _)"), reason="a test")
    ledger.erase(node(ledger, "paid(cy, _)"), reason="asked")
    own = "ledger_id = (SELECT ledger_id FROM ledger_private.ledgers WHERE name = %s)"
    if not is_recorded:
        owner.execute(f"DELETE FROM ledger_private.pack_notes WHERE {own}", [ledger.name])
    for edit in (REDACT, REDACT, REDACT.replace("\\d+", "\\d{4}|x"), ""):
        assert ingest(pack + edit, text).erased == 1
        assert (witnesses(ledger), believed(ledger, "customer(_)")) == ({"paid(ann, 40)": 1}, ["customer(ann)"])
        if edit:
            assert "card=411" not in str(ledger.sql("SELECT * FROM audit.nodes"))


def test_only_an_administrator_erases_by_redacting(ledger, ingest, login):
    ingest(*CARDS["line"])
    with pytest.raises(NotAllowed, match="now redacts what is stored"):
        ingest(LOG + REDACT, CARDS["line"][1], into=login("writer", sources=["pay"]).ledger())


def test_a_secret_that_is_its_own_pattern_is_not_noted(ledger, ingest, owner):
    for fixed in ("hunter2", "hunter2|let\\+me"):
        ingest(LOG + f"redact = [{{ match = '{fixed}' }}]", f"{AT} ann paid 40 hunter2 let+me\n")
    assert "hunter2" not in str(owner.execute("SELECT note FROM ledger_private.pack_notes").fetchall())
    assert (witnesses(ledger), "let+me" in str(ledger.sql("SELECT * FROM audit.nodes"))) == (
        {"paid(ann, 40)": 1},
        False,
    )


def test_packs_that_redact_differently_make_one_witness(ledger, ingest):
    ingest(LOG, CARDS["line"][1])
    ingest(LOG.replace("customer", "buyer") + REDACT, CARDS["line"][1], name="second")
    assert "card=411" not in str(ledger.sql("SELECT * FROM audit.nodes"))
    ingest(LOG, CARDS["line"][1])
    assert set(witnesses(ledger).values()) == {1}


@pytest.mark.parametrize("withdraw", ["erase", "retract"])
def test_twins_keep_their_own_fates_when_day_and_month_are_swapped(ledger, ingest, withdraw):
    pack = 'source = { name = "pay", kind = "system" }\npredicates.due.args = { at = "time" }\n'
    pack += 'extract = [{ formula = "due(?day)" }]\ninput.timezone = "UTC"\ninput.day_first = '
    ingest(pack + "false", rows := "day\n04/03/2026\n03/04/2026\n")
    getattr(ledger, withdraw)(node(ledger, "due(2026-04-03T00:00Z)"), reason="a test")
    for _ in range(2):
        ingest(pack + "true", rows)
        assert witnesses(ledger, "due(_)") == {"due(2026-04-03T00:00:00Z)": 1}


def test_a_complete_row_of_another_file_and_a_shorter_entry_of_another_host_replace_nothing(ledger, ingest):
    ingest(ROWS, "who,amount\nbob,1\nann,12", "jan.csv")
    ingest(ROWS, "who,amount\nbob,1\nann,120", "feb.csv")
    other = LOG.replace('"pay"', '"hosts"')
    ingest(other, f"{AT} error\n cy paid 1\n{AT} x\n")
    ingest(other, f"{AT} error\n{AT} y\n")
    assert set(witnesses(ledger)) == {"paid(bob, 1)", "paid(ann, 12)", "paid(ann, 120)", "paid(cy, 1)"}


@pytest.mark.parametrize(
    ("before", "after"),
    [("day_first = false", "day_first = true"), ("time_format = '%m/%d/%Y'", "time_format = '%d/%m/%Y'")],
)
def test_a_corrected_date_replaces_its_reading_and_not_its_twins(ledger, ingest, before, after):
    pack = 'source = { name = "pay", kind = "system" }\npredicates.due.args = { at = "time" }\n'
    pack += 'extract = [{ formula = "due(?day)" }]\n[input]\ntimezone = "UTC"\n'
    ingest(pack + before, "day\n04/03/2026\n05/06/2026\n")
    ledger.retract(node(ledger, "due(2026-05-06T00:00Z)"), reason="a test")
    ingest(pack + after, "day\n04/03/2026\n05/06/2026\n")
    assert witnesses(ledger, "due(_)") == {"due(2026-03-04T00:00:00Z)": 1}
    ingest(pack + after, "day\n03/04/2026\n", "other")
    assert set(witnesses(ledger, "due(_)")) == {"due(2026-03-04T00:00:00Z)", "due(2026-04-03T00:00:00Z)"}


def test_a_corrected_encoding_replaces_the_misread_name(ledger, ingest):
    for encoding in ("cp1252", "cp1250"):
        ingest(ROWS, "who,amount\nDvořák,4\n", saved="cp1250", encoding=encoding)
    assert witnesses(ledger) == {"paid('Dvořák', 4)": 1}


@pytest.mark.parametrize(
    ("pack", "start"), [(LOG, f"{AT} bob paid 7\n{AT} ann paid 12"), (ROWS, "who,amount\nbob,7\nann,12")]
)
def test_a_finished_entry_replaces_its_half_but_not_a_whole_one_like_it(ledger, ingest, pack, start):
    ingest(pack, start)
    ingest(pack, f"{start.replace('bob', 'cy')}9\n", "other")
    assert ingest(pack, f"{start}500\n", "data.1").superseded == 1
    ingest(pack, f"{start}5001\n", "data.2")
    ingest(pack, start, "data.old")
    assert sorted(witnesses(ledger, "paid(ann, _)")) == ["paid(ann, 12500)", "paid(ann, 125001)", "paid(ann, 129)"]


def test_entries_that_share_a_first_line_both_stand_and_only_growth_replaces(ledger, ingest):
    for file, rest in (
        ("a", "ann paid 1"),
        ("b", "bob paid 2"),
        ("c", "nobody"),
        ("b", "bob paid 25"),
        ("old b", "bob paid 2"),
    ):
        ingest(LOG, f"{AT} a payment\n  {rest}", file)
    assert witnesses(ledger) == {"paid(ann, 1)": 1, "paid(bob, 25)": 1}


def test_two_packs_of_a_source_keep_their_own_rules_and_readings(ledger, ingest):
    text, second = (
        f"{AT} ann paid 40\n",
        LOG.replace("paid(", "spent(").replace("s.paid", "s.spent").replace("customer", "buyer"),
    )
    ingest(LOG, text)
    assert "also has the pack 'pack'" in ingest(second, text, name="second").warnings[0]
    assert ingest(LOG, text, name="renamed").warnings == ()
    ingest(second.replace("buyer", "client"), text, name="second")
    assert [believed(ledger, f"{name}(_)") for name in ("customer", "buyer", "client")] == [
        ["customer(ann)"],
        [],
        ["client(ann)"],
    ]
