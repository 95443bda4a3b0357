"""The queue of questions."""

import pytest

from ledger import BadInput, NotAllowed
from ledger.prose import queue
from records import derive, prose

SECRET = "Ann lives at 4 Mill Lane"


def test_a_question_waits_until_its_first_answer(session, session_of):
    asker = session_of("writer")
    ids = [queue.enqueue(asker, text, 2, {"paths": 3}) for text in ("Why?", "How?")]
    assert [(q.question_id, q.text, q.tier, q.options) for q in queue.waiting(session, 1)] == [
        (1, "Why?", 2, {"paths": 3})
    ]
    assert queue.finish(session, ids[0], {"answer": "So\x00"}, None)
    assert not queue.finish(session, ids[0], {"answer": "Otherwise"}, None)
    answered = queue.get(asker, ids[0])
    assert (answered.state, answered.answer["answer"][:2]) == ("answered", "So")
    assert [q.question_id for q in queue.waiting(session, 9)] == ids[1:]


def test_another_writer_can_neither_read_nor_answer_it(session, session_of):
    asked, other = queue.enqueue(session, "Why?", 1, {}), session_of("writer")
    with pytest.raises(NotAllowed, match="another login"):
        queue.get(other, asked)
    assert (queue.listed(other), len(queue.listed(session))) == ([], 1)
    with pytest.raises(NotAllowed):
        other.call("writer", "ledger_client.finish_question", asked, "{}", None, [])


def test_bad_input_is_named(session):
    for text, tier, field in [(" ", 1, "question"), ("x" * 20_000, 1, "question"), ("Why?", 5, "tier")]:
        with pytest.raises(BadInput, match=f"^{field}: "):
            queue.enqueue(session, text, tier, {})
    with pytest.raises(BadInput, match="no such question"):
        queue.get(session, 1)


def test_erasure_reaches_each_question_that_may_hold_the_words(ledger, session):
    stored = derive(ledger, prose("E", SECRET))
    secret = stored.nodes["E"]
    asked = [f"Is it so that {SECRET}?", "Quoted?", "Shown?", "Derived?", "Unrelated?", "In flight?"]
    _, quoted, shown, derived, unrelated, in_flight = (queue.enqueue(session, text, 1, {}) for text in asked)
    queue.finish(session, quoted, {"steps": [{"claim": f"So {SECRET}."}]}, None)
    queue.finish(session, shown, {"answer": "By the mill"}, None, [secret])
    queue.finish(session, derived, {"answer": "By the mill"}, stored.derivation_id)
    queue.finish(session, unrelated, {"answer": "No"}, None)
    ledger.erase(secret, reason="on request")
    assert not queue.finish(session, in_flight, {"answer": "By the mill"}, None, [secret])
    rows = ledger.sql("SELECT state, question, answer FROM audit.questions ORDER BY question_id")
    assert rows[:4] == [{"state": "erased", "question": None, "answer": None}] * 4
    assert [row["state"] for row in rows[4:]] == ["answered", "waiting"]
    queue.erase(session, in_flight)
    assert (queue.waiting(session, 9), ledger.check().ok) == ([], True)
