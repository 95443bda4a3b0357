"""Recall by meaning. A scripted endpoint puts texts near each other if they are on one of a few topics."""

import os
import random
from importlib.util import find_spec

import psycopg
import pytest

from harness import Server
from ledger import Memory
from ledger.db import schema
from ledger.db.embedded.server import EmbeddedServer
from ledger.search.meaning import loading, steps
from ledger.search.meaning.settings import DEFAULT, EMBEDDING, RERANKER
from records import derive, fact, prose
from scripted_model import ScriptedModel, embeddings, outage
from workers.jobs import JOBS, Turn, within_reach

PGVECTOR = os.environ.get("LEDGER_TEST_PGVECTOR_BIN")
COMPARED = """SELECT sum(length(packed)) / 116
              FROM ledger_client.vectors_near('ann', (SELECT max(model) FROM ledger_private.vectors), %s)"""
TOPICS = ["diet vegetarian steak", "pet puppy", "crash failed j-41 j-14", "home berlin"]


def vector(text, topics=TOPICS):
    noise = random.Random(text)
    on = [any(word in text.lower() for word in topic.split()) for topic in topics]
    return [3.0 * each for each in on] + [noise.gauss(0, 0.1) for _ in range(100)]


@pytest.fixture(autouse=True)
def _no_rest(monkeypatch):
    monkeypatch.setattr(loading, "_REST_SECONDS", 0)


@pytest.fixture
def endpoint(monkeypatch):
    with ScriptedModel() as server:
        server.answer_with(lambda request: embeddings(map(vector, request.body["input"])))
        monkeypatch.setenv("LEDGER_EMBEDDING_URL", server.url)
        monkeypatch.setenv(EMBEDDING, "topics")
        yield server


@pytest.fixture
def memory(url, ledger):
    with Memory.open(ledger.name, url=url) as opened:
        yield opened


def say(memory, *texts, **fields):
    return [each.node_ids[0] for each in memory.observe_all({"text": t, "role": "user", **fields} for t in texts)]


def found(memory, query, **options):
    return [match.claim for match in memory.recall(query, **options).matches]


def stored(owner, ledger):
    query = "SELECT node_id FROM ledger_private.vectors JOIN ledger_private.ledgers USING (ledger_id) WHERE name = %s"
    return sorted(node_id for (node_id,) in owner.execute(query, [ledger.name]))


def test_meaning_finds_passages_and_prose_and_nothing_where_nothing_is_near(endpoint, memory, ledger):
    say(memory, "I'm vegetarian.", "I like long walks.")
    derive(ledger, prose("E", "The office has a puppy"), fact("F", "puppy(rex)"))
    assert found(memory, "diet") == ["I'm vegetarian."]
    assert found(memory, "pet") == ["The office has a puppy"]
    assert found(memory, "tax") == found(memory, "home") == list(ledger.search("diet")) == []
    assert "I'm vegetarian." in memory.context("diet")
    assert not any("rex" in text for request in endpoint.requests for text in request.body["input"])


def test_an_identifier_never_finds_another(endpoint, memory, ledger):
    say(memory, "J-14 failed.", "Order 4118 failed.", "It failed again.")
    derive(ledger, prose("E", "J-14 failed at noon"))
    assert found(memory, "J-41") == found(memory, "crash of 4117") == ["It failed again."]


def test_what_is_near_but_not_supported_is_not_served_and_crowds_out_nothing(endpoint, memory, ledger):
    say(memory, "I'm vegetarian.")
    derive(ledger, prose("E", "The canteen is vegetarian"))
    ledger.retract(*say(memory, "I love steak."), reason="a joke")
    say(memory, *(f"diet{'!' * n}" for n in range(120)), role="tool")
    derive(ledger, *(prose(f"N{n}", f"diet{'?' * n}", "summarizer") for n in range(120)))
    steps.embed(memory._session)
    assert found(memory, "diet") == ["I'm vegetarian.", "The canteen is vegetarian"]


def test_a_memory_near_the_query_finds_its_passage_but_is_not_shown(endpoint, memory):
    say(memory, "No meat for me, thanks.")
    memory.remember("Ann is vegetarian", quotes=["No meat for me"])
    assert found(memory, "diet") == ["No meat for me, thanks."]


def test_a_long_passage_that_meaning_finds_is_not_cut_blindly(endpoint, memory):
    say(memory, "It was a long day. " * 50 + "I'm vegetarian now.", "I gave up steak.")
    assert "I'm vegetarian now." in memory.recall("diet").text


def test_only_a_trusted_speakers_name_is_put_in_the_first_person(endpoint, memory):
    say(memory, "Hello.", name="Ann Lee")
    say(memory, "Hello.", role="person", name="Bob")
    memory.recall("What is Ann's diet, and did Ann Lee tell Bob or Anna?")
    assert endpoint.requests[-1].body["input"] == ["What is my diet, and did I tell Bob or Anna?"]


def test_a_reader_finds_what_is_new_without_writing_and_no_agent_may_store_a_vector(endpoint, ledger, owner, login):
    derive(ledger, prose("E", "The canteen is vegetarian"))
    writer = login("writer")
    recalled = writer.ledger().recall("diet")
    assert (len(recalled.matches), recalled.notice, stored(owner, ledger)) == (1, None, [])
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        writer.sql().execute("SELECT ledger_client.store_vectors(%s, 'm', '{}', '{}', '{}', '{}', true)", [ledger.name])


def test_a_backlog_is_told_of_and_the_newest_of_it_is_found(endpoint, ledger, owner, session):
    derive(ledger, *(prose(f"E{n}", f"Entry {n}. " + "Nothing new. " * 9) for n in range(200)), prose("P", "A puppy"))
    recalled = ledger.recall("pet")
    assert ([match.claim for match in recalled.matches], recalled.notice) == (["A puppy"], steps.BACKLOG)
    assert "embed" in within_reach()
    waiting = 201 - len(stored(owner, ledger))
    assert JOBS["embed"](Turn(session, lambda: False, lambda: False)).summary == f"embedded {waiting} texts"
    assert ledger.recall("pet").notice is None


def test_erasure_removes_vectors_even_one_that_is_being_made(endpoint, memory, ledger, owner):
    gone, kept = say(memory, "I'm vegetarian.", "I have a puppy.")
    memory.remember("Ann is vegetarian", quotes=["I'm vegetarian"])
    steps.embed(memory._session)
    assert len(stored(owner, ledger)) == 3
    ledger.erase(gone, reason="on request")
    assert stored(owner, ledger) == [kept]

    def erase_meanwhile(request):
        ledger.erase(4, reason="on request")
        return embeddings(map(vector, request.body["input"]))

    endpoint.answer_with(erase_meanwhile)
    assert say(memory, "I live in Berlin.") == [4]
    assert stored(owner, ledger) == [kept]


def test_another_model_embeds_again_and_meets_no_vector_of_the_first(endpoint, memory, ledger, owner, cli, monkeypatch):
    say(memory, "I'm vegetarian.", "I live in Berlin.")
    monkeypatch.setenv(EMBEDDING, "other")
    endpoint.answer_with(lambda request: embeddings(vector(text, TOPICS[::-1]) for text in request.body["input"]))
    assert (found(memory, "diet"), stored(owner, ledger)) == (["I'm vegetarian."], [1, 1, 2, 2])
    assert (
        "Dropped 2 vectors."
        in cli.run("index", "--prune", **{EMBEDDING: "other", "LEDGER_EMBEDDING_URL": endpoint.url}).stdout
    )
    assert (found(memory, "diet"), stored(owner, ledger)) == (["I'm vegetarian."], [1, 2])


@pytest.mark.parametrize("reply", [outage(), embeddings([]), embeddings([[0, 0]] * 7), outage(200)])
def test_while_the_endpoint_fails_captures_are_kept_and_words_find_them(endpoint, memory, caplog, reply):
    endpoint.script(reply, outage())
    say(memory, "I'm vegetarian.")
    recalled = memory.recall("vegetarian")
    assert (len(recalled.matches), recalled.text.splitlines()[-1]) == (1, steps.NO_MODEL)
    assert "cannot use the model topics" in caplog.text
    assert found(memory, "diet") == ["I'm vegetarian."]


def test_one_bad_text_does_not_switch_meaning_off(endpoint, memory):
    def picky(request):
        texts = request.body["input"]
        is_refused = any(len(text) > 900 or "rude" in text for text in texts)
        return outage(413) if is_refused else embeddings(map(vector, texts))

    endpoint.answer_with(picky)
    say(memory, "I'm vegetarian.", "Something rude.", long := "A puppy. " + "Yes. " * 190 + "The end.")
    assert [found(memory, query) for query in ("\ud83d diet", "pet")] == [["I'm vegetarian."], [long]]
    assert memory.recall("diet").notice is None


def test_a_model_that_has_failed_is_left_alone_for_a_while(endpoint, memory, monkeypatch):
    monkeypatch.setattr(loading, "_REST_SECONDS", 600)
    endpoint.script(outage())
    assert [memory.recall("diet").notice for _ in range(3)] == [steps.NO_MODEL] * 3
    assert (steps.NO_MODEL in memory.context("diet"), len(endpoint.requests)) == (True, 1)


def test_the_command_names_the_model_that_cannot_be_loaded(cli, memory):
    say(memory, "I'm vegetarian.")
    run = cli.run("recall", "vegetarian", **{EMBEDDING: "/no/such/folder", RERANKER: "/nor/this"})
    assert (run.returncode, "I'm vegetarian." in run.stdout, steps.NO_MODEL in run.stdout) == (0, True, True)
    assert "/no/such/folder (LEDGER_EMBEDDING_MODEL): found no tokenizer.json" in run.stderr
    assert "/nor/this (LEDGER_RERANKER_MODEL)" in run.stderr
    assert cli.run("index", **{EMBEDDING: "/no/such/folder"}).returncode == 3


@pytest.mark.skipif(not PGVECTOR, reason="LEDGER_TEST_PGVECTOR_BIN names no server that has pgvector")
def test_pgvector_indexes_a_large_shelf_and_finds_what_the_scan_does(endpoint, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("LEDGER_POSTGRES_BIN", PGVECTOR)
    embedded = EmbeddedServer(tmp_path_factory.mktemp("pgvector"))
    try:
        schema.upgrade(url := Server(embedded.start()).create_database("vectors"))
        with Memory.open("ann", url=url) as memory, psycopg.connect(url, autocommit=True) as owner:

            def compared():
                return owner.execute(COMPARED, [bytes(128)]).fetchone()[0]

            memory.observe(
                "\n\n".join(["I'm vegetarian.", *(f"Entry {n}." for n in range(4100))]), role="document", ref="diary"
            )
            assert (found(memory, "diet"), compared()) == (["I'm vegetarian."], 400)
            owner.execute("DROP EXTENSION vector CASCADE")
            assert (found(memory, "diet"), compared()) == (["I'm vegetarian."], 4101)
            schema.upgrade(url)
            assert (found(memory, "diet"), compared()) == (["I'm vegetarian."], 400)
            memory.ledger.erase(*say(memory, "I have a puppy."), reason="on request")
            say(memory, "I live in Berlin.")
            assert (found(memory, "pet"), found(memory, "home")) == ([], ["I live in Berlin."])
    finally:
        embedded.stop()


def downloaded(source):
    from huggingface_hub import hf_hub_download

    name, _, revision = source.partition("@")
    try:
        hf_hub_download(name, "config.json", revision=revision or None)
    except OSError as error:
        pytest.skip(f"{name} is neither cached nor within reach: {error}")
    return source


def test_the_default_model(memory, monkeypatch):
    downloaded(DEFAULT)
    monkeypatch.delenv(EMBEDDING)
    say(memory, "I'm vegetarian.", "I drive an old Volvo.", "J-14 failed.", "Я живу в Казани.", name="Ann")
    expected = {
        "diet": ["I'm vegetarian."],
        "which car does ann have?": ["I drive an old Volvo."],
        "What is Ann's shoe size?": [],
        "quantum chromodynamics": [],
        "J-41": [],
        "размер обуви": [],
    }
    assert {query: found(memory, query) for query in expected} == expected


@pytest.mark.skipif(not find_spec("torch"), reason="this reranker may come without an ONNX file")
def test_the_reranker_puts_the_answer_first(memory, monkeypatch):
    say(memory, "Born, city? Ha!", "I was born in the old city of Porto, in the north, and lived there for ten years.")
    before = found(memory, "In which city was I born?")
    monkeypatch.setenv(RERANKER, downloaded("cross-encoder/ms-marco-MiniLM-L6-v2"))
    assert found(memory, "In which city was I born?") == before[::-1]
