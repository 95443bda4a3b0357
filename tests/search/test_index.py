"""Finding nodes by their words."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from ledger import Ledger, limits
from ledger.db.session import Session
from ledger.prose import evidence
from ledger.search import queries
from records import add_sources, derive, fact, prose, prose_step

TEXTS = [
    "Job J-41 was rate-limited.",
    "Job J-14 finished with 41 rows",
    "Le café de Zoë à ŁÓDŹ est fermé",
    "db1.example.org is down",
    "GET /jobs/K-7/status from 10.0.0.1",
    "СЕРВЕР упал, Straße",
    "数据库已停止",
]


def found(session, text, limit=10):
    return [known.claim for known in evidence.relevant(session, text, limit)]


def write(ledger, *texts):
    return derive(ledger, *(prose(f"E{i}", text) for i, text in enumerate(texts))).nodes


def entries(owner, ledger):
    count = (
        "SELECT count(*) FROM ledger_private.search_terms JOIN ledger_private.ledgers USING (ledger_id) WHERE name = %s"
    )
    return owner.execute(count, [ledger.name]).fetchone()[0]


def test_identifiers_are_exact_and_words_are_forgiving(ledger, session):
    write(ledger, *TEXTS)
    expected = {
        "What of j-41?": [0],
        "J\u201141": [0],
        "J-4": [],
        "41": [1],
        "limits": [0],
        "CAFE": [2],
        "lodz": [2],
        "Zoe\u0308": [2],
        "db1": [3],
        "db2": [],
        "what is down?": [3],
        "k-7": [4],
        "10.0.0.1": [4],
        "10.0.0.11": [],
        "сервер": [5],
        "strasse": [5],
        "停止": [6],
        "was the": [],
        "'&|!:*\\ \x00": [],
        "": [],
    }
    assert {text: [TEXTS.index(claim) for claim in found(session, text)] for text in expected} == expected


def test_a_rare_word_outranks_a_common_one_and_the_limit_counts_only_what_stands(ledger, session):
    ids = write(ledger, "J-41 stopped", *(f"job {n} stopped" for n in range(9)))
    assert found(session, "Has job J-41 stopped?", 2) == ["J-41 stopped", "job 8 stopped"]
    ledger.retract(ids["E0"], reason="wrong")
    derive(ledger, prose_step("D", "J-41 may have stopped", ids["E1"]))
    assert found(session, "Has job J-41 stopped?", 2) == ["job 8 stopped", "job 7 stopped"]


def test_formulas_and_the_end_of_the_longest_excerpt_are_found(ledger, session):
    excerpt = " ".join(f"w{n}" for n in range(140_000))[: limits.EXCERPT_BYTES - 8] + " needle"
    derive(ledger, fact("F", "http_error('J-41', 429)"), prose("E", "A long log", excerpt=excerpt))
    assert found(session, "errors") == found(session, "J-41") == ["http_error('J-41', 429)"]
    assert [known.excerpt for known in evidence.relevant(session, "needles", 5)] == [excerpt]


def test_a_write_leaves_the_index_alone_and_a_read_only_search_still_sees_it(ledger, owner, session_of):
    reader = session_of("reader")
    write(ledger, "the first outage")
    assert (entries(owner, ledger), found(reader, "outage"), entries(owner, ledger)) == (0, ["the first outage"], 1)
    write(ledger, "the second outage")
    with reader.transaction("reader", snapshot=True):
        assert found(reader, "outage") == ["the second outage", "the first outage"]
    assert entries(owner, ledger) == 1


def test_nothing_is_found_in_another_ledger(url, ledger, session):
    with Ledger.open(url, name=f"{ledger.name}-other") as other:
        theirs = Session(url, other.name)
        assert found(theirs, "outage") == []
        add_sources(other)
        write(other, "their outage")
        write(ledger, "our outage")
        assert (found(theirs, "outage"), found(session, "outage")) == (["their outage"], ["our outage"])
        theirs.close()


def test_erasure_empties_the_index_even_while_it_is_being_filled(ledger, owner, session):
    ids = write(ledger, "Ann lives in Leeds", "Bob lives in York")
    with ThreadPoolExecutor(1) as pool:
        with session.transaction("reader"):
            assert queries.index_words(session) == 2
            erasing = pool.submit(ledger.erase, ids["E0"], reason="on request")
            with pytest.raises(TimeoutError):
                erasing.result(0.3)
        erasing.result()
    assert (entries(owner, ledger), found(session, "lives")) == (1, ["Bob lives in York"])


def test_the_bookmark_passes_over_guesses_echoes_and_formulas(ledger, session):
    first = write(ledger, "db1 timed out")["E0"]
    last = derive(
        ledger,
        prose("S", "db1 is broken", "summarizer"),
        prose("M", f"As [ledger:{first}] says, it timed out"),
        fact("F", "up(db2)"),
        prose("P", "I restarted it", "operator"),
    ).nodes["P"]
    assert [known.node_id for known in evidence.new_evidence(session, 9)] == [first, last]
    evidence.mark_read(session, first)
    assert [(known.node_id, known.status) for known in evidence.new_evidence(session, 9)] == [(last, "conditional")]
    evidence.mark_read(session, last)
    evidence.mark_read(session, first)
    assert evidence.new_evidence(session, 9) == []
