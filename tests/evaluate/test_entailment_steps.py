import json
import os
from collections import Counter

import pytest

from harness import Command
from ledger.errors import BadInput
from ledger.evaluate.entailment_steps import Kind, Step, Tree, read, with_corruptions
from scripted_model import ScriptedModel

TREE = {
    "context": "sent1: a cache is a kind of store sent2: a store will need memory sent3: a queue is a kind of buffer "
    "sent4: a router is a kind of device sent12: what will need memory can fill the host",
    "hypothesis": "a cache can fill the host",
    "proof": "sent1 & sent2 -> int1: a cache will need memory; it is a store; int1 & sent12 -> hypothesis; ",
}
SOUND = {"parents": ["Job 41 failed."], "claim": "Job 41 did not succeed.", "follows": True}


def corrupted(kind, trees=None):
    trees = trees or [read(TREE)]
    return {step for seed in range(30) for step in with_corruptions(trees, seed) if step.kind is kind}


def write(folder, *lines):
    path = folder / "steps.jsonl"
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def test_a_tree_is_read_as_its_steps_and_the_sentences_that_they_leave_unused():
    middle = "a cache will need memory; it is a store"
    assert read(TREE) == Tree(
        steps=(
            Step(middle, ("a cache is a kind of store", "a store will need memory")),
            Step("a cache can fill the host", (middle, "what will need memory can fill the host")),
        ),
        distractors=("a queue is a kind of buffer", "a router is a kind of device"),
    )


def test_corruptions_are_seeded_and_equal_in_number():
    trees = [read(TREE)] * 5
    steps = with_corruptions(trees, 1)
    assert Counter(step.kind for step in steps) == {
        Kind.VALID: 10,
        **dict.fromkeys((Kind.DROPPED, Kind.SWAPPED, Kind.ENTITY, Kind.NEGATED), 5),
    }
    assert steps == with_corruptions(trees, 1) != with_corruptions(trees, 2)


def test_a_kind_that_cannot_be_made_limits_the_others():
    assert [step.kind for step in with_corruptions([Tree(read(TREE).steps, ())], 0)] == [Kind.VALID] * 2


def test_any_one_premise_may_be_dropped():
    expected = {Step(step.claim, (kept,), Kind.DROPPED) for step in read(TREE).steps for kept in step.parents}
    assert corrupted(Kind.DROPPED) == expected


def test_one_premise_is_swapped_for_a_distractor():
    tree = read(TREE)
    parents = {step.claim: step.parents for step in tree.steps}
    changes = [
        [new for old, new in zip(parents[step.claim], step.parents, strict=True) if old != new]
        for step in corrupted(Kind.SWAPPED)
    ]
    assert {changed for (changed,) in changes} == set(tree.distractors)


def test_a_noun_of_the_claim_becomes_a_noun_of_the_distractors():
    tree = Tree((Step("a cache is fast", ("a cache is in memory", "memory is fast")),), ("a queue is slow",))
    assert corrupted(Kind.ENTITY, [tree]) == {Step("a queue is fast", tree.steps[0].parents, Kind.ENTITY)}


@pytest.mark.parametrize(
    ("claim", "negated"),
    [
        ("a cache is fast", "a cache is not fast"),
        ("a cache is not slow", "a cache is slow"),
        ("a cache cannot wait", "a cache can wait"),
        ("a cache forgets", "it is not true that a cache forgets"),
    ],
)
def test_a_claim_is_negated(claim, negated):
    tree = Tree((Step(claim, ("a cache is in memory", "memory is fast")),), ("a queue is slow",))
    assert [step.claim for step in corrupted(Kind.NEGATED, [tree])] == [negated]


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("text", "expected an object"),
        ({**TREE, "context": None}, "context: expected text"),
        ({**TREE, "proof": "sent1 & sent9 -> hypothesis;"}, "proof: 'sent9' is neither"),
        ({**TREE, "proof": "sent1, so it is"}, "proof: expected a step"),
        ({**SOUND, "follows": "yes"}, "follows: "),
        ({**SOUND, "parents": []}, "parents: "),
        ({**SOUND, "parents": ["a", 1]}, r"parents\[1\]: "),
        ({**SOUND, "claim": " "}, "claim: "),
    ],
)
def test_a_bad_field_is_named(value, message):
    with pytest.raises(BadInput, match=message):
        read(value)


def test_the_command_names_a_bad_line_and_a_missing_model(tmp_path):
    cli = Command({**os.environ, "LEDGER_ENTAILMENT_MODEL": ""})
    done = cli.run("eval", "entailment", write(tmp_path, SOUND, {**SOUND, "follows": 1}))
    assert done.returncode == 2
    assert "line 2: follows" in done.stderr
    done = cli.run("eval", "entailment", write(tmp_path, SOUND))
    assert done.returncode != 0
    assert "LEDGER_ENTAILMENT_MODEL" in done.stderr


def test_a_judge_that_passes_everything_is_measured_with_and_without_guards(cli, tmp_path):
    vetoed = {**SOUND, "claim": "Job 14 failed.", "follows": False}
    unread = {**SOUND, "parents": ["Job 41 failed. " * 1000]}
    path = write(tmp_path, TREE, SOUND, TREE, vetoed, TREE, unread)
    with ScriptedModel() as server:
        server.answer_with(lambda request: {"follows": True})
        cli = Command({**cli.env, **server.env("judge")})
        valid, invalid = cli("eval", "entailment", path, "--judge", "--half", "report")[0]["passes"]
        assert len(server.requests) == 2
        shown = cli.run("eval", "entailment", path, "--judge", "--half", "tune").stdout
    assert (valid["guards_and_model"]["hits"], valid["guards_and_model"]["total"], valid["unread"]) == (1, 2, 1)
    assert (invalid["bare_model"]["hits"], invalid["guards_and_model"]["hits"]) == (1, 0)
    assert shown.splitlines()[-2].split()[:3] == ["all_corrupt", "12/12", "100.0%"]
