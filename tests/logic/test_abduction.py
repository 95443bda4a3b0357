import json
import random
from itertools import product

import pytest

from ledger import AbductionOptions, BadInput, Library
from ledger.core.formula import parse
from ledger.llm import ModelError
from ledger.logic.abduction.argos import abduce
from ledger.logic.abduction.backbone import Probing
from ledger.logic.abduction.literals import Implication, Literal, ranked
from ledger.logic.abduction.propagation import Propagation, horn_clauses
from ledger.logic.problems import Contract
from scripted_model import ScriptedModel, chance, cut_off, outage, stated


def contract(query, *formulas, **fields):
    rules = [{"id": f"c{n}", "formula": formula, "source_span": formula} for n, formula in enumerate(formulas, 1)]
    return Contract.of({"query": query, "constraints": rules, **fields})


def library(*rules):
    entries = [{"formula": rule} if isinstance(rule, str) else rule for rule in rules]
    return Library.of({"rules": [{"id": f"r{n}", **entry} for n, entry in enumerate(entries, 1)]})


def run(problem, rules, **options):
    return abduce(problem, rules, AbductionOptions(**options)).abduction


def formulas(rules):
    return [rule.formula for rule in rules]


def objections(found):
    return [each.objection for each in found.set_aside]


def literal(text):
    return Literal.of(parse(text))


BIRD = contract("flies(tweety)", "robin(tweety)")
PLAIN_BIRD = {
    "query": "flies(tweety)",
    "constraints": [{"id": "c", "formula": "robin(tweety)", "source_span": "A robin."}],
}
BIRD_RULES = ("robin(?x) -> sings(?x)", "robin(?x) -> bird(?x)", "bird(?x) -> flies(?x)")


def test_the_answer_names_only_the_rules_that_it_needs():
    found = run(BIRD, library(*BIRD_RULES))
    assert (found.status, found.answer, found.solution.status) == ("conditional", True, "ENTAILED")
    assert formulas(found.needed) == ["robin(tweety) -> bird(tweety)", "bird(tweety) -> flies(tweety)"]
    assert [rule.origin for rule in found.unused] == ["r1"]


def test_a_query_that_the_contract_settles_takes_no_rule():
    found = run(contract("flies(tweety)", "robin(tweety)", "not flies(tweety)"), library(*BIRD_RULES))
    assert (found.status, found.answer, found.needed, found.unused) == ("settled", False, (), ())


def test_nothing_is_abduced_for_premises_that_conflict():
    found = run(contract("flies(tweety)", "robin(tweety)", "not robin(tweety)"), library(*BIRD_RULES))
    assert (found.status, found.stopped, found.solution.status) == ("undecided", "not_started", "UNSAT")


@pytest.mark.parametrize("denial", ["bird(?x) -> not mammal(?x)", "not bird(?x) or not mammal(?x)"])
def test_a_rule_that_makes_the_premises_inconsistent_is_set_aside(denial):
    found = run(contract("flies(tweety)", "robin(tweety)", "mammal(tweety)", denial), library(*BIRD_RULES))
    assert (found.answer, found.stopped, objections(found)) == (None, "no_more_rules", ["inconsistent"])


@pytest.mark.parametrize(("score", "objection"), [("commonsense", "not_commonsense"), ("relevance", "irrelevant")])
def test_each_score_must_be_above_the_threshold(score, objection):
    rules = library({"formula": "robin(?x) -> flies(?x)", score: 0.3})
    assert objections(run(BIRD, rules)) == [objection]
    assert run(BIRD, rules, threshold=0.29).answer is True


def test_the_backbone_holds_what_only_reasoning_by_cases_shows():
    problem = contract("flies(t) or swims(t)", "robin(t) or wren(t)", "robin(?x) -> bird(?x)", "wren(?x) -> bird(?x)")
    found = run(problem, library("robin(?x) -> swims(?x)", "bird(?x) -> flies(?x)"))
    assert (formulas(found.needed), found.unused) == (["bird(t) -> flies(t)"], ())


def test_a_denial_that_follows_backwards_may_be_a_premise():
    problem = contract("walks(t)", "flies(?x) -> winged(?x)", "not winged(t)")
    assert formulas(run(problem, library("not flies(?x) -> walks(?x)")).needed) == ["not flies(t) -> walks(t)"]


def test_a_rule_must_fit_the_declarations():
    problem = contract("flies(t)", "robin(t)", variables={"robin({t})": "bool", "flies({t})": "bool"})
    found = run(problem, library("robin(?x) -> sings(?x)", "robin(?x) -> flies(?x)"))
    assert (found.answer, objections(found)) == (True, ["misfit"])


def test_the_query_itself_is_never_assumed():
    assert objections(run(BIRD, library("flies(tweety)", "not flies(tweety)"))) == ["begs_the_question"] * 2


def test_a_condition_keeps_two_variables_apart():
    rules = library("parent(?p, ?x) and parent(?p, ?y) and ?x != ?y -> sibling(?x, ?y)")
    facts = "parent(m, a)", "parent(m, b)"
    assert [run(contract(q, *facts), rules).answer for q in ("sibling(a, b)", "sibling(a, a)")] == [True, None]


def test_the_search_stops_at_its_bound():
    found = run(BIRD, library(*BIRD_RULES), max_rules=2)
    assert (found.answer, found.stopped, len(found.unused)) == (None, "max_rules", 2)


def test_literals_that_share_the_most_entities_come_first():
    backbone = [literal(text) for text in ("tall(jane)", "old(john)", "knows(john, ann)", "young(ann)")]
    assert [each.predicate for each in ranked(backbone)] == ["knows", "old", "young", "tall"]


@pytest.mark.parametrize(
    ("formula", "fault"),
    [
        ("a(?x) and b(?x) and c(?x) -> d(?x)", "3 premises"),
        ("a(?x) -> b(?y)", r"\?y is in no premise"),
        ("a(?x) or b(?x) -> c(?x)", "expected a literal"),
        ("a(?x) -> b(?x + 1)", "expected a literal"),
    ],
)
def test_a_library_holds_only_rules_of_two_literal_premises(formula, fault):
    with pytest.raises(BadInput, match=rf"rules\[0\].formula: .*{fault}"):
        library(formula)


@pytest.mark.parametrize("seed", range(12))
def test_both_ways_to_the_backbone_agree_with_a_truth_table(seed):
    chosen = random.Random(seed)
    atoms = [f"{name}({thing})" for name in "pqrs" for thing in "ab"]
    worlds = []
    while not worlds:
        facts = [(atom, sign) for atom, sign in zip(chosen.sample(atoms, 3), (True, True, False), strict=True)]
        rules = [(*chosen.choices("pqrs", k=3), chosen.random() < 0.7) for _ in range(3)]
        every = [dict(zip(atoms, truths, strict=True)) for truths in product((True, False), repeat=len(atoms))]
        worlds = [
            world
            for world in every
            if all(world[atom] == sign for atom, sign in facts)
            and all(
                not (world[f"{p}({x})"] and world[f"{q}({y})"]) or world[f"{r}({y})"] == sign
                for (p, q, r, sign), x, y in product(rules, "ab", "ab")
            )
        ]
    expected = {
        literal(atom if sign else f"not {atom}")
        for atom, sign in product(atoms, (True, False))
        if all(world[atom] == sign for world in worlds)
    }
    texts = [f"{p}(?x) and {q}(?y) -> {'' if sign else 'not '}{r}(?y)" for p, q, r, sign in rules]
    premises = [parse(text) for text in (*texts, *(atom if sign else f"not {atom}" for atom, sign in facts))]
    queries = [parse(atom) for atom in atoms]
    for theory in Propagation(horn_clauses(premises), premises, queries), Probing(premises, queries, 60_000):
        assert set(theory.backbone()) == expected
        for fact in map(literal, atoms):
            truth = True if fact in expected else False if fact.negated in expected else None
            assert theory.decides(fact.formula) is truth
            assert theory.admits(Implication((), fact)) is (truth is not False)


# With a model


@pytest.fixture
def endpoint():
    with ScriptedModel() as scripted:
        yield scripted


def proposer(conclusions, *, score=lambda request: chance(0.9), ballot=None):
    """`conclusions` maps premises, joined by `and`, to what the model says follows."""

    def answer(request):
        if '"conclusions"' in request.system:
            return {"conclusions": conclusions.get(" and ".join(json.loads(request.user)["if"]), [])}
        return ballot if '"confidence"' in request.system else score(request)

    return answer


CHAIN = {"robin(tweety)": ["bird(tweety)"], "bird(tweety)": ["flies(tweety)"]}


@pytest.mark.parametrize("reply", [chance, stated])
def test_a_model_supplies_rules_and_their_scores(endpoint, reply):
    endpoint.answer_with(proposer(CHAIN, score=lambda request: reply(0.8 if "relevant" in request.system else 0.6)))
    found = run(BIRD, endpoint.model(), votes=0)
    assert (found.status, len(found.needed), found.usage.calls) == ("conditional", 2, len(endpoint.requests))
    assert (found.needed[0].commonsense, found.needed[0].relevance) == pytest.approx((0.6, 0.8))
    judged_alone = [request.user for request in endpoint.requests if "common sense alone" in request.system]
    assert judged_alone
    assert not any("questions" in text for text in judged_alone)


def test_a_model_that_lies_cannot_overturn_a_premise_or_smuggle_in_a_formula(endpoint):
    lies = {
        "penguin(p)": ["not penguin(p)", "flies(p) and rich(p)", "flies(?x)"],
        "not winged(p)": ["winged(p)", {"status": "supported"}, "\x00"],
        "": ["flies(p)"],
    }
    endpoint.answer_with(proposer(lies, score=lambda request: chance(1.0)))
    found = run(contract("flies(p)", "penguin(p)", "not winged(p)"), endpoint.model(), votes=0)
    assert (found.status, found.answer, found.unused) == ("undecided", None, ())
    assert sorted(objections(found)) == ["begs_the_question", *["inconsistent"] * 2, *["unreadable"] * 4]


def test_a_reply_of_the_wrong_shape_is_a_fault_and_not_a_lack_of_rules(endpoint):
    endpoint.answer_with(lambda request: {"error": "overloaded"})
    with pytest.raises(ModelError, match="gave no list of conclusions"):
        run(contract("flies(p)", "penguin(p)"), endpoint.model())
    assert len(endpoint.requests) == 1


def test_a_vote_ends_the_search_only_once_it_passes_the_decaying_threshold(endpoint):
    endless = {f"step({n})": [f"step({n + 1})"] for n in range(20)}
    endpoint.answer_with(proposer(endless, ballot={"answer": True, "confidence": 0.7}))
    found = run(contract("done(job)", "step(0)"), endpoint.model(), votes=3)
    assert (found.status, found.answer, found.stopped, len(found.unused)) == ("guess", None, "vote", 4)
    assert (found.guess.leans, found.guess.votes_for, found.guess.share) == (True, 3, pytest.approx(0.7))


def test_a_tie_or_a_spoilt_ballot_is_no_guess(endpoint):
    endpoint.script({"answer": True}, {"answer": False}, {"answer": "true"}, {"answer": True, "confidence": 7})
    found = run(BIRD, endpoint.model(), votes=4, max_tries=0)
    assert (found.status, found.guess, found.stopped) == ("undecided", None, "max_tries")


def test_a_model_is_asked_no_more_than_it_may_be(endpoint):
    endpoint.answer_with(proposer({}))
    found = run(contract("q(a)", *(f"p{n}(a)" for n in range(9))), endpoint.model(), votes=0, max_tries=7)
    assert (found.stopped, len(endpoint.requests)) == ("max_tries", 7)


@pytest.mark.parametrize("fault", [outage(), cut_off()])
def test_a_failed_call_is_an_error_and_not_an_undecided_query(endpoint, fault):
    endpoint.script(fault)
    with pytest.raises(ModelError):
        run(BIRD, endpoint.model())


# In the ledger


def test_what_rests_on_abduced_rules_is_conditional_on_just_those(ledger):
    ledger.add_source("guide", "document")
    found = ledger.abduce(BIRD, library=library(*BIRD_RULES), record=True, source="guide")
    assert found.recorded.status == "conditional"
    proof = ledger.why(found.recorded.nodes["conclusion"])
    conditions = [node for node in proof.nodes if node.node_id in proof.conditions]
    assert {node.formula for node in conditions} == set(formulas(found.needed))
    assert {node.epistemic_label for node in conditions} == {"speculative"}
    assert len(proof.nodes) == 4
    assert ledger.ask("flies(tweety)").status == "conditional"
    ledger.retract(conditions[0].node_id, reason="not every bird")
    assert ledger.ask("flies(tweety)").status == "insufficient"


def test_a_models_rules_are_recorded_with_what_they_cost(cli, ledger, endpoint):
    ledger.add_source("guide", "document")
    endpoint.answer_with(proposer(CHAIN))
    args = "abduce", "-", "--record", "--source", "guide", "--votes", 0, "--json"
    done = cli.run(*args, stdin=json.dumps(PLAIN_BIRD), **endpoint.env())
    assert json.loads(done.stdout)["recorded"]["status"] == "conditional"
    (row,) = ledger.sql("SELECT producer, record ->> 'model_version', prompt_tokens FROM audit.derivations")
    assert list(row.values()) == ["abduction", "scripted-proposer", 100 * len(endpoint.requests)]


def test_a_unanimous_vote_is_shown_as_a_guess_and_never_recorded(cli, ledger, endpoint):
    ledger.add_source("guide", "document")
    endpoint.answer_with(proposer({"robin(tweety)": ["bird(tweety)"]}, ballot={"answer": True, "confidence": 1}))
    done = cli.run("abduce", "-", "--record", "--source", "guide", stdin=json.dumps(PLAIN_BIRD), **endpoint.env())
    assert done.stdout.startswith("problem: undecided")
    assert "Only a guess, which nothing has checked: 5 of 5 votes said true." in done.stdout
    assert "Nothing was recorded: a vote is only a guess." in done.stdout
    assert ledger.sql("SELECT * FROM audit.derivations") == []


def test_bad_input_is_named(cli, tmp_path):
    (rules := tmp_path / "rules.toml").write_text('[[rules]]\nid = "r"\nformula = "a(?x) -> b(?y)"\n')
    for args, problem, message in [
        (["--library", rules], PLAIN_BIRD, "rules.toml, line 3: rules[0].formula: ?y is in no premise"),
        ([], PLAIN_BIRD | {"query": None}, "needs a contract with a query"),
    ]:
        done = cli.run("abduce", "-", *args, stdin=json.dumps(problem))
        assert done.returncode == 2
        assert message in done.stderr


def test_with_neither_a_library_nor_a_proposer_a_model_is_unavailable(cli):
    done = cli.run("abduce", "-", stdin=json.dumps(PLAIN_BIRD))
    assert done.returncode == 3
    assert "give a library, or set LEDGER_PROPOSER_URL" in done.stderr
