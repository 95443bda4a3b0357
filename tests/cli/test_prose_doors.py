"""`formalize`, `ask --prose`, `questions` and the worker's jobs, as real processes against a scripted model."""

import json

import pytest

from harness import Command
from ledger.logic.formalizer.prompt import EXAMPLE, EXAMPLE_TEXT
from ledger.prose.ladder import prompts
from records import believed, derive, fact, rule
from scripted_model import ScriptedModel, outage

QUESTION = "Is the billing service written in Go?"
CLAIM = "The billing service is written in Go."


@pytest.fixture
def remote():
    with ScriptedModel() as server:
        yield server


@pytest.fixture
def asker(cli, remote):
    """The command, with a proposer."""
    return Command(cli.env | remote.env("proposer"))


@pytest.fixture
def worker(cli, remote):
    return Command(cli.env | remote.env("proposer") | remote.env("judge"), "reason-worker")


@pytest.fixture
def evidence(ledger, remote):
    """Two pieces of prose, and models that draw `CLAIM` from them and pass it."""
    texts = ["The billing service is a backend service.", "Every backend service is written in Go."]
    nodes = [{"evidence_id": f"E{n}", "source": "log", "claim": text} for n, text in enumerate(texts)]
    parents = list(derive(ledger, *nodes).nodes.values())
    step = {"node_id": "D1", "claim": CLAIM, "parent_node_ids": parents, "transform_type": "direct_entailment"}
    replies = {prompts.SUFFICIENCY: {"sufficient": True}, prompts.DERIVATION: {"derived_nodes": [step]}}
    remote.answer_with(
        lambda request: replies.get(request.system, {"follows": True, "confidence": 0.9, "audit_label": "supported"})
    )
    return parents


def test_a_printed_contract_can_be_solved_and_is_still_the_models(asker, remote):
    remote.script(EXAMPLE)
    done = asker.run("formalize", "-", stdin=EXAMPLE_TEXT)
    assert (done.returncode, "Translated by scripted-proposer (1 model call, 120 tokens" in done.stderr) == (0, True)
    (solution,) = asker("solve", "-", "--record", "--source", "owner", stdin=done.stdout)
    assert (solution["status"], solution["recorded"]["status"]) == ("ENTAILED", "conditional")


def test_a_lie_that_passes_every_check_is_only_conditional_and_its_cost_is_kept(asker, remote, ledger):
    rules = [
        {"id": "a", "source_span": "Ann is a guest.", "formula": "admin(ann)"},
        {"id": "b", "source_span": "Admins may deploy.", "formula": "forall x (admin(x) -> deploys(x))"},
    ]
    remote.script({"constraints": 1}, {"constraints": rules, "query": "deploys(ann)", "formalizer_model": None})
    (result,) = asker("formalize", "Ann is a guest. Admins may deploy.", "--record", "--source", "owner")
    assert (result["solution"]["recorded"]["status"], ledger.beliefs()) == ("conditional", [])
    assert result["contract"]["formalizer_model"] == "scripted-proposer"
    assert ledger.sql(
        "SELECT c.repair_attempts, c.formalizer_model, d.prompt_tokens"
        " FROM audit.solver_calls c JOIN audit.derivations d USING (derivation_id)"
    ) == [{"repair_attempts": 1, "formalizer_model": "scripted-proposer", "prompt_tokens": 200}]


def test_a_failed_formalization_exits_2_and_an_outage_3(asker, remote, ledger):
    remote.script(*[{"\x1b[2J": 1}] * 3, outage())
    failed, down = asker.run("formalize", "It rains."), asker.run("formalize", "It rains.", "--json")
    assert (failed.returncode, "FORMALIZATION_FAILED" in failed.stdout, "\x1b" in failed.stdout) == (2, True, False)
    assert (down.returncode, down.stdout) == (3, "")
    logged = ledger.sql("SELECT result, repair_attempts FROM audit.solver_calls")
    assert logged == [{"result": "FORMALIZATION_FAILED", "repair_attempts": 2}]


@pytest.mark.parametrize("command", [("formalize", "It rains."), ("ask", "--prose", QUESTION)], ids=lambda c: c[0])
def test_without_a_proposer_it_says_what_to_set(cli, command):
    done = cli.run(*command)
    assert (done.returncode, "LEDGER_PROPOSER_URL" in done.stderr) == (3, True)


@pytest.mark.parametrize(
    ("command", "said"),
    [
        (("ask", QUESTION), "add --prose"),
        (("ask", "down(db1)", "--queue"), "need --prose"),
        (("ask", "--prose", QUESTION, "--without", "verifier"), "cannot be switched off"),
        (("formalize", "It rains.", "--record"), "go together"),
    ],
)
def test_bad_usage_reaches_no_model(asker, remote, command, said):
    done = asker.run(*command)
    assert (done.returncode, said in done.stderr, remote.requests) == (2, True, [])


def test_a_question_is_answered_now_with_the_rungs_asked_for(asker, remote, evidence):
    done = asker.run("ask", "--prose", QUESTION, "--without", "sufficiency", "--paths", 2, **remote.env("judge"))
    assert (done.returncode, done.stdout.startswith(f"{CLAIM} (conditional); see node")) == (0, True), done
    assert "2 of 2 paths" in done.stdout
    assert prompts.SUFFICIENCY not in [request.system for request in remote.requests]


def test_a_model_that_cites_what_it_was_not_shown_gives_no_answer(asker, remote, evidence):
    step = {"node_id": "D1", "claim": CLAIM, "parent_node_ids": [999], "transform_type": "direct_entailment"}
    remote.script({"derived_nodes": [step]})
    done = asker.run("ask", "--prose", "-", "--without", "sufficiency", "--without", "repair", "--json", stdin=QUESTION)
    answer = json.loads(done.stdout)
    assert (done.returncode, answer["status"], answer["claim"]) == (1, "rejected", None)


def test_a_queued_question_outlasts_an_outage_that_stops_no_other_job(cli, worker, remote, ledger, evidence):
    (queued,) = cli("ask", "--prose", "--queue", QUESTION)
    derive(ledger, fact("E", "p(1)"), rule("R", "p(?x) -> q(?x)"))
    with ScriptedModel() as down:
        done = worker.run("--once", **down.env("proposer"))
    assert (done.returncode, "answer: postponed" in done.stderr, "propose: postponed" in done.stderr) == (3, True, True)
    assert "q(1)" in believed(ledger)
    shown = cli.run("status").stdout
    assert ("a model gave no answer (outage)" in shown, "look for a rule" in shown) == (True, False)
    assert [(job.failed_tries, job.holder) for job in ledger.status().jobs] == [(0, None)] * 7
    assert [(asked.state, asked.answer) for asked in ledger.questions()] == [("waiting", None)]

    done = worker.run("--once")
    assert (done.returncode, "answer: answered 1 question" in done.stderr) == (0, True), done.stderr
    assert [job.bound for job in ledger.status().jobs] == [None] * 7
    assert cli.run("questions").stdout.splitlines()[1].endswith(f"conditional  {QUESTION}  {CLAIM}")

    ledger.retract(evidence[0], reason="It is a frontend.")
    assert ledger.questions()[0].answer.claim is None
    (erased,) = cli("questions", queued["question_id"], "--erase")
    assert (erased["state"], erased["question"], erased["answer"]) == ("erased", None, None)


def test_only_a_worker_with_a_proposer_takes_up_new_prose(cli, worker, remote, ledger, evidence):
    assert Command(cli.env, "reason-worker").run("--once").returncode == 0
    assert [job.name for job in ledger.status().jobs] == ["reason", "sample", "verify"]
    assert worker.run("--once").returncode == 0
    assert {belief.claim: belief.status for belief in ledger.beliefs(all=True)}[CLAIM] == "conditional"
