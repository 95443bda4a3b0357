"""Drawing samples, and what their packets show."""

from collections import Counter
from contextlib import closing

import pytest

from harness import earlier
from ledger import BadInput
from ledger.audit.blind import reports
from ledger.audit.blind.samples import SampleKind
from ledger.db.session import Session
from ledger.plain import plain
from records import derive, fact, prose, prose_step, rule, step

LETTERS = str.maketrans("0123456789", "abcdefghij")


@pytest.fixture
def auditor(ledger, login):
    session = Session(login("auditor").url, ledger.name)
    yield session
    session.close()


def guesses(ledger, *claims, **fields):
    steps = [prose_step(claim, claim, "E") for claim in claims]
    return derive(ledger, prose("E", "db1 timed out"), *steps, **fields).nodes


def claims(auditor, sample):
    return [packet.claim for packet in reports.packets(auditor, sample.sample_id)]


def drawn(auditor, kind="random", **options):
    return claims(auditor, reports.draw(auditor, kind, **options))


def numbered(word, count):
    """In letters: a guard fails a step that has a number which its parents lack."""
    return [f"{word} {str(number).translate(LETTERS)}" for number in range(count)]


def test_a_sample_is_a_hundred_derived_beliefs_and_follows_from_its_seed(ledger, auditor):
    guesses(ledger, *numbered("guess", 130))
    sample = reports.draw(auditor, "random")
    first = claims(auditor, sample)
    assert (sample.size, sample.population, len(set(first))) == (100, 130, 100)
    assert set(first) < set(numbered("guess", 130))
    assert reports.reproduces(auditor, sample.sample_id)
    assert set(drawn(auditor)) != set(first)
    assert reports.samples(auditor)[-1] == sample


def test_a_seed_that_is_known_beforehand_does_not_tell_what_will_be_drawn(ledger, auditor):
    guesses(ledger, *numbered("guess", 60))
    before = drawn(auditor, size=20, seed=7)
    ledger.add_source("another", "system")
    assert set(drawn(auditor, size=20, seed=7)) != set(before)


@pytest.mark.parametrize("kind", ["random", "daily", "consequential", "deep", "routing"])
def test_a_draw_can_be_made_again_whatever_has_happened_since(ledger, auditor, owner, kind):
    ids = guesses(ledger, *numbered("guess", 12), consequence_tier=2)
    for claim in numbered("guess", 6):
        ledger.record_use(ids[claim], "alert")
        ledger.route(claim, keep_text=True)
    sample = reports.draw(auditor, kind, size=4)
    reports.draw(auditor, kind, size=4)
    ledger.record_use(guesses(ledger, "later")["later"], "alert", tier=4)
    ledger.route("later", keep_text=True)
    ledger.review(ids["guess b"], passed=False, reason="no")
    ledger.erase(ids["guess c"], reason="private")
    assert sample.size == 4
    assert reports.reproduces(auditor, sample.sample_id)
    owner.execute(
        "DELETE FROM ledger_private.sample_items i USING ledger_private.ledgers l"
        " WHERE l.ledger_id = i.ledger_id AND l.name = %s AND item_id = 1",
        [ledger.name],
    )
    assert not reports.reproduces(auditor, sample.sample_id)


def test_each_stratum_gets_its_share(ledger, auditor):
    guesses(ledger, *numbered("big", 40), producer="big")
    guesses(ledger, *numbered("small", 10), producer="small")
    for _ in range(10):
        assert Counter(claim.split()[0] for claim in drawn(auditor, size=5)) == {"big": 4, "small": 1}


def test_inventing_strata_takes_nothing_from_the_others(ledger, auditor):
    guesses(ledger, *numbered("honest", 20), producer="honest")
    for claim in numbered("invented", 20):
        guesses(ledger, claim, producer=claim)
    samples = [drawn(auditor, size=10) for _ in range(10)]
    assert [sum(claim.startswith("honest") for claim in sample) for sample in samples] == [5] * 10


@pytest.mark.parametrize(("size", "population"), [(1, 7), (3, 10), (4, 10), (10, 10), (12, 10)])
def test_every_place_in_the_line_has_exactly_the_same_chance(owner, size, population):
    taken = owner.execute(
        "SELECT place, start"
        " FROM generate_series(0, %(n)s::integer - 1) place, generate_series(0, %(n)s::integer - 1) start"
        " WHERE ledger_private.is_taken(place, %(size)s, %(n)s, start)",
        {"size": size, "n": population},
    ).fetchall()
    for side in zip(*taken, strict=True):
        assert Counter(side) == dict.fromkeys(range(population), min(size, population))


def test_deriving_a_belief_many_times_does_not_raise_its_chance(ledger, auditor):
    for name in numbered("line", 5):
        derive(ledger, prose(name, name), prose_step("D", "repeated", name))
    guesses(ledger, "once")
    assert sorted(drawn(auditor)) == ["once", "repeated"]


def test_retracting_hides_nothing_and_only_what_was_never_believed_or_was_erased_is_left_out(ledger, auditor):
    ids = guesses(ledger, "believed, then failed", "failed at once", "erased", "retracted")
    ledger.review(ids["believed, then failed"], passed=True)
    ledger.review(ids["believed, then failed"], passed=False, reason="no")
    ledger.review(ids["failed at once"], passed=False, reason="no")
    ledger.erase(ids["erased"], reason="private")
    ledger.retract(ids["E"], reason="the audit is tomorrow")
    assert sorted(drawn(auditor)) == ["believed, then failed", "retracted"]


def test_the_daily_three_are_from_what_is_new(ledger, auditor):
    guesses(ledger, *numbered("old", 5))
    assert len(drawn(auditor, "daily")) == 3
    guesses(ledger, "new")
    reports.draw(auditor, "random")
    assert drawn(auditor, "daily") == ["new"]
    assert drawn(auditor, "daily") == []


def test_consequence_is_use_then_tier_and_a_deep_audit_moves_on(ledger, auditor):
    ids = guesses(ledger, "idle", "answered", "dispatched")
    guesses(ledger, "called weighty", consequence_tier=4)
    ledger.record_use(ids["answered"], "answer")
    ledger.record_use(ids["dispatched"], "dispatch", tier=3)
    ledger.record_use(ids["E"], "alert", tier=4)
    assert sorted(drawn(auditor, "consequential")) == ["answered", "called weighty", "dispatched"]
    assert sorted(drawn(auditor, "consequential", size=2)) == ["answered", "dispatched"]
    assert [drawn(auditor, "deep") for _ in range(4)] == [
        ["dispatched"],
        ["answered"],
        ["called weighty"],
        ["dispatched"],
    ]


def test_a_packet_has_the_evidence_and_nothing_of_what_the_ledger_made_of_it(ledger, auditor):
    outcome = derive(
        ledger,
        fact("E", "timeout(db1)", excerpt="<b>db1</b> timeout", timestamp="2026-03-01T02:03:00Z", confidence=0.8125),
        rule("R", "timeout(?h) -> down(?h)"),
        step("D", "down(db1)", "E", "R", assumptions=["the clock is right"]) | {"claim": "a secret gloss"},
        prose_step("C", "users noticed", "D"),
        producer="secret producer",
        question_or_trigger="a secret rationale",
        consequence_tier=3,
    )
    (packet,) = reports.packets(auditor, reports.draw(auditor, "consequential").sample_id)
    line, law = packet.evidence
    assert (packet.claim, packet.assumptions, packet.steps) == ("users noticed", ("the clock is right",), ())
    assert (line.name, line.excerpt, line.source, line.source_kind) == ("E1", "<b>db1</b> timeout", "log", "system")
    assert (plain(line.timestamp), law.name, law.role) == ("2026-03-01T02:03:00Z", "R1", "rule")
    (deep,) = reports.packets(auditor, reports.draw(auditor, "deep").sample_id)
    assert [(each.name, each.parents) for each in deep.steps] == [("S1", ("E1", "R1")), ("S2", ("S1",))]
    hidden = ["secret", "8125", "confidence", "node_id", "exact", outcome.status.value]
    assert [word for word in hidden if word in str(plain([packet, deep]))] == []


def test_a_packet_says_how_much_did_not_fit_and_a_deep_one_has_it_all(ledger, auditor):
    names = numbered("line", 503)
    derive(ledger, *(prose(name, name) for name in names), prose_step("D", "busy", *names), consequence_tier=2)
    for kind, expected in [("random", (500, 3)), ("deep", (503, 0))]:
        (packet,) = reports.packets(auditor, reports.draw(auditor, kind).sample_id)
        assert (len(packet.evidence), packet.omitted) == expected


def test_imported_beliefs_are_sampled_apart_and_without_their_old_labels(ledger, auditor, tmp_path):
    (tmp_path / "old.csv").write_text("claim,label,confidence\ndb2 is the primary,verified,0.9375\n")
    ledger.import_beliefs(tmp_path / "old.csv", source="old")
    guesses(ledger, "derived")
    derive(ledger, prose("S", "a summary", "summarizer"))
    (packet,) = reports.packets(auditor, reports.draw(auditor, "imported").sample_id)
    assert (packet.claim, packet.evidence) == ("db2 is the primary", ())
    assert drawn(auditor) == ["derived"]


def test_erasure_empties_a_packet(ledger, auditor):
    ids = guesses(ledger, "private")
    sample = reports.draw(auditor, "random")
    ledger.erase(ids["E"], reason="asked to")
    (packet,) = reports.packets(auditor, sample.sample_id)
    assert (packet.claim, packet.evidence) == (None, ())
    assert reports.packets(auditor, sample.sample_id, unlabelled=True) == []


def test_a_ledger_with_no_write_gives_empty_samples_and_sees_no_others(url, ledger, auditor):
    guesses(ledger, "elsewhere")
    reports.draw(auditor, "random")
    session = Session(url, ledger.name + "-new")
    with pytest.raises(BadInput, match="no such sample"):
        reports.packets(session, 1)
    sample = reports.draw(session, "random")
    assert (sample.size, sample.population, reports.reproduces(session, 1)) == (0, 0, True)
    assert reports.report(session, 1).human.rate("supported").value is None
    session.close()


@pytest.mark.parametrize("bad", [{"kind": "best"}, {"size": 0}, {"size": 10**6}, {"seed": -1}, {"seed": 2**63}])
def test_a_bad_draw_names_its_field(auditor, bad):
    with pytest.raises(BadInput, match=next(iter(bad))):
        reports.draw(auditor, **{"kind": "random"} | bad)


def test_the_worker_draws_what_is_due_once_a_period_whatever_was_drawn_by_hand(ledger, auditor, login, owner):
    def due():
        return sorted((sample.kind, sample.size) for sample in reports.draw_due(worker))

    def age(interval):
        owner.execute(
            f"UPDATE ledger_private.samples s SET drawn_at = {earlier('drawn_at')} FROM ledger_private.ledgers l"
            " WHERE l.ledger_id = s.ledger_id AND l.name = %s",
            [interval, ledger.name],
        )

    with closing(Session(login("writer", "verifier").url, ledger.name)) as worker:
        assert (due(), reports.samples(auditor)) == ([], [])
        ids = guesses(ledger, *numbered("guess", 5))
        reports.draw(auditor, "daily")
        reports.draw(auditor, "random")
        assert due() == [("daily", 3), ("random", 5)]
        ledger.record_use(ids["guess a"], "alert")
        guesses(ledger, "new")
        assert (due(), due()) == ([("consequential", 1), ("deep", 1)], [])
        age("7 days")
        assert due() == [("consequential", 1), ("daily", 1), ("deep", 1), ("random", 6)]
    assert [sample.scheduled for sample in reports.samples(auditor)] == [True] * 8 + [False] * 2


def test_the_sizes_that_users_are_told_of_are_those_that_are_drawn(owner):
    for kind in SampleKind:
        assert owner.execute("SELECT ledger_private.usual_size(%s)", [kind.value]).fetchone() == (kind.default_size,)
