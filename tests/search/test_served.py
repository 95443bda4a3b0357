"""What an agent is told beside a belief."""

from records import believed, derive, fact, rule, step

TIMEOUT, DOWN = fact("E", "timeout(db1)", timestamp="2020-03-01T00:00:00Z"), rule("R", "timeout(?h) -> down(?h)")


def test_recall_gives_the_age_and_the_source_of_the_evidence(ledger):
    derive(ledger, TIMEOUT, DOWN, step("D", "down(db1)", "E", "R"))
    (line,) = (line for line in ledger.recall("down").text.splitlines() if '"down(db1)"' in line)
    assert 'from "log"' in line
    assert int(line.split(", ")[2].removesuffix("d old")) > 2000


def test_doubts_are_shown_and_mark_only_a_belief_with_no_other_support(ledger, cli):
    doubts = {"contradictions": ["it answered a ping"], "alternative_conclusions": ["the net is slow"]}
    doubted = derive(ledger, TIMEOUT, DOWN, step("D", "down(db1)", "E", "R"), **doubts).nodes
    shown = cli.run("why", doubted["D"]).stdout
    assert "it answered a ping" in shown
    assert "the net is slow" in shown
    assert "had doubts" in ledger.recall("down").text
    assert "ping" not in ledger.recall("down").text
    derive(ledger, fact("F", "timeout(db1)"), step("D", "down(db1)", "F", doubted["R"]))
    assert "had doubts" not in ledger.recall("down").text


def test_doubts_that_are_sent_with_a_stored_step_do_not_mark_it(ledger):
    ids = derive(ledger, TIMEOUT, DOWN, step("D", "down(db1)", "E", "R")).nodes
    derive(ledger, step("D", "down(db1)", ids["E"], ids["R"]), contradictions=["I say otherwise"])
    assert "had doubts" not in ledger.recall("down").text


def test_a_rule_that_denies_a_fact_is_applied_before_the_write_returns(ledger):
    derive(ledger, TIMEOUT, DOWN, rule("S", "timeout(?h) -> slow(?h)"), fact("N", "not down(db1)", "probe"))
    assert believed(ledger, "not down(_)") == []
    assert ledger.beliefs("slow(_)", all=True) == []
    assert not ledger.recall("down").rules_behind


def test_no_write_waits_for_a_rule_that_is_a_guess(ledger):
    guesses = (fact(f"G{n}", said, "summarizer") for n, said in enumerate(["n(0)", "not n(-1)", "n(?x) -> n(?x + 1)"]))
    derive(ledger, *guesses)
    assert len(ledger.beliefs(all=True)) == 3


def test_recall_says_so_while_another_writer_has_left_those_rules_behind(ledger, login):
    derive(ledger, DOWN, fact("N", "not down(db1)", "probe"))
    derive(login("writer", sources=["log"]).ledger(), TIMEOUT)
    assert "The rules are behind" in ledger.recall("down").text
    ledger.reason()
    assert not ledger.recall("down").rules_behind
    assert believed(ledger, "not down(_)") == []


def test_ask_eliminates_and_gives_the_values(ledger, cli):
    derive(
        ledger, fact("A", "lives_in(user, lisbon) or lives_in(user, berlin)"), fact("B", "not lives_in(user, lisbon)")
    )
    answer = ledger.ask("lives_in(user, ?c)")
    assert (answer.answer, answer.status, answer.values) == ("true", "supported", ({"c": "berlin"},))
    assert ledger.why(answer.node_ids[0]).nodes[0].transform_type == "elimination"
    assert "berlin" in cli.run("ask", "lives_in(user, ?c)").stdout
