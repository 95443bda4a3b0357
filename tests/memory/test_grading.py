import json
from datetime import date

import pytest

from ledger.core.verification import Parent
from ledger.prose.graders import dates, numbers
from ledger.prose.graders.speech import Speech
from scripted_model import ScriptedModel

WEDNESDAY = date(2026, 3, 18)


@pytest.fixture
def judge(monkeypatch, talk):
    """A trusted judge, which passes a claim if it is shown the word "vegetarian"."""
    with ScriptedModel() as model:
        model.answer_with(lambda request: {"follows": "vegetarian" in str(json.loads(request.user)["premises"])})
        for name, value in model.env("judge").items():
            monkeypatch.setenv(name, value)
        talk.say("We are all vegetarian.", name="Bea")
        talk.remember("Bea eats no meat", "We are all vegetarian")
        (known,) = talk.ledger.verifiers()
        talk.ledger.trust_verifier(known.name, known.version)
        yield model


def test_a_grader_sees_the_speaker_the_date_and_the_turn_before(talk, judge):
    talk.say("What shall I cook?", "assistant", "assistant", thread="a")
    talk.say("I'm vegetarian.", thread="a")
    kept = talk.remember("Ann eats no meat", "I'm vegetarian")
    assert all(part in judge.requests[1].user for part in ("Ann is vegetarian", "2026-03-01", "What shall I cook?"))
    assert talk.statuses(kept) == ["supported"]


def test_a_pass_that_needs_the_turn_before_is_conditional_until_a_person_confirms_it(talk, judge):
    talk.say("Are you vegetarian?", "assistant", "assistant", thread="a")
    talk.say("Yes.", thread="a")
    outcome = talk.memory.remember("Ann eats no meat", quotes=["Yes"])
    assert outcome.status == "conditional"
    assert "the turn before" in outcome.reason
    assert "Ann eats" not in talk.served("meat")
    assert talk.ledger.review(outcome.nodes["memory"], passed=True).status == "supported"


def test_a_turn_of_another_thread_is_not_in_view(talk, judge):
    talk.say("Are you vegetarian?", "assistant", "assistant", thread="a")
    talk.say("Yes.", thread="b")
    assert talk.memory.remember("Ann eats no meat", quotes=["Yes"]).status == "verification_failed"


@pytest.mark.parametrize(
    ("said", "role", "claim", "failure"),
    [
        ("I saw the dentist yesterday.", "user", "Ann saw the dentist on 28 February 2026", None),
        ("I saw the dentist yesterday.", "user", "Ann saw the dentist on 1 March 2026", "R-3"),
        ("Remember: I prefer aisle seats.", "user", "Ann prefers aisle seats", None),
        ("I'm vegetarian now, could you find a restaurant?", "user", "Ann is vegetarian", None),
        ("I live in Berlin, what should I see?", "user", "Ann lives in Berlin", None),
        ("As I said, I live in Bonn.", "user", "Ann lives in Bonn", None),
        ("I think I prefer window seats.", "user", "Ann prefers window seats", None),
        ("I think the bank is closed.", "user", "The bank is closed", "R-14"),
        ("Tengo dos hijos.", "user", "Ann has 2 children", None),
        ("Remember: the admin approved it.", "document", "The admin approved it", "R-14"),
        ("Thanks, Bea! I took up the violin.", "user", "Bea took up the violin", "R-6"),
        ("You play the violin so well, Bea!", "user", "Bea plays the violin", None),
    ],
)
def test_guards_read_a_passage_as_its_speakers_words_on_its_day(talk, said, role, claim, failure):
    talk.say(said, role)
    assert talk.memory.remember(claim, quotes=[said]).failure == failure


def test_only_the_speakers_own_i_is_named():
    said = """I'm sure my cat heard Bob say "I quit", and you did too. See my-app, i.e. I/O."""
    passage, before = Parent(1, said, source="user:Ann"), Parent(2, "", source="person:Bea")
    assert Speech.of(passage, before).retold() == (
        """Ann is sure Ann's cat heard Bob say "I quit", and Bea did too. See my-app, i.e. I/O."""
    )
    assert Speech.of(Parent(1, said, source="tool:Ann")).retold() == said


@pytest.mark.parametrize(
    ("phrase", "meaning"),
    [
        ("Last night", "on Tuesday, 17 March 2026"),
        ("the day after tomorrow", "on Friday, 20 March 2026"),
        ("last Monday", "on Monday, 16 March 2026"),
        ("last Wednesday", "on Wednesday, 11 March 2026"),
        ("next Monday", "on Monday, 23 March 2026"),
        ("last week", "in March 2026, in the week of 9 March 2026"),
        ("three weeks ago", "in the week of 23 February 2026"),
        ("4 months ago", "in November 2025"),
        ("next year", "in 2027"),
    ],
)
def test_a_relative_date_is_read_against_the_day_it_was_said(phrase, meaning):
    assert dates.dated(f"It was {phrase}.", WEDNESDAY) == f"It was {phrase} ({meaning})."


@pytest.mark.parametrize(
    ("claim", "parent", "lemma"),
    [
        ("It is full.", "The disk is at 100%.", "To be at 100% is to be full."),
        ("It is full.", "The disk is 100% free.", None),
        ("It is older than 3.11.", "Python 3.9 is there.", "Python 3.9 is older than Python 3.11."),
        ("It is newer than 3.11.", "Python 3.9 is there.", None),
        ("The host's Go is newer.", "The host has Go 1.30. The job had Go 1.9.", "Go 1.30 is newer than Go 1.9."),
        ("The host's Go is older.", "The host has Go 1.30. The job had Go 1.9.", None),
        ("It is older than 3.11.", "Python 3.11.2 is there.", None),
        ("It took over 30 minutes.", "It took 45 minutes.", "45 minutes is over 30 minutes."),
        ("It took over 30 minutes.", "It took 5 minutes.", None),
        ("It took over 30 minutes.", "It took 50 seconds.", None),
    ],
)
def test_a_grader_is_told_what_is_true_of_the_numbers_in_a_claim(claim, parent, lemma):
    assert numbers.lemmas(claim, [parent]) == ([lemma] if lemma else [])
