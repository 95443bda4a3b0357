"""Steps to measure a verifier on: EntailmentBank's proof trees and their corruptions, or steps already labelled."""

import random
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from ledger.core.verification import Parent, StepToCheck
from ledger.errors import BadInput
from ledger.memory.captures import Capture


class Kind(StrEnum):
    VALID = "valid"
    INVALID = "invalid"
    DROPPED = "premise_dropped"
    SWAPPED = "premise_swapped"
    ENTITY = "entity_changed"
    NEGATED = "negated"
    WRONG_TURN = "wrong_turn"
    SPEAKER = "speaker"
    NEGATION = "negation"
    NUMBER = "number"


@dataclass(frozen=True, slots=True)
class Step:
    claim: str
    parents: tuple[str, ...]
    kind: Kind = Kind.VALID
    said: Capture | None = None  # If its one parent is a passage.
    turn_before: Capture | None = None

    def to_check(self) -> StepToCheck:
        parents = (_passage(self.said),) if self.said else tuple(Parent(0, text) for text in self.parents)
        before = replace(_passage(self.turn_before), timestamp=None) if self.turn_before else None
        return StepToCheck(0, self.claim, None, parents, turn_before=before)


def _passage(turn: Capture) -> Parent:
    return Parent(0, turn.text, source=turn.source, timestamp=turn.at, is_passage=True)


@dataclass(frozen=True, slots=True)
class Tree:
    steps: tuple[Step, ...]
    distractors: tuple[str, ...]


def read(value: object) -> Tree | list[Step]:
    """One line of a file: a tree in EntailmentBank's task 2 format, a conversation, or {parents, claim, follows}."""
    if not isinstance(value, dict):
        raise BadInput("expected an object: an EntailmentBank tree, {turns, claims}, or {parents, claim, follows}")
    if "turns" in value:
        return _conversation(value)
    return _tree(value) if "proof" in value or "hypothesis" in value else [_labelled(value)]


def _conversation(fields: Mapping[str, Any]) -> list[Step]:
    """Its `turns` are captures, and each of its `claims` is {claim, turn, kind}."""
    turns, claims, steps = fields["turns"], fields.get("claims"), []
    if not isinstance(turns, list) or not isinstance(claims, list):
        raise BadInput("turns, claims: expected a list of each")
    said = [Capture.of(turn) for turn in turns]
    for place, each in enumerate(claims):
        if not isinstance(each, dict) or type(at := each.get("turn")) is not int or at not in range(len(said)):
            raise BadInput(f"claims[{place}]: expected {{claim, turn, kind}}, where turn counts from 0")
        if each.get("kind") not in list(Kind):
            raise BadInput(f"claims[{place}].kind: expected one of {', '.join(Kind)}")
        before = said[at - 1] if at and said[at].thread and said[at].thread == said[at - 1].thread else None
        claim = _text(each.get("claim"), f"claims[{place}].claim")
        steps.append(Step(claim, (said[at].text,), Kind(each["kind"]), said[at], before))
    return steps


def _labelled(fields: Mapping[str, Any]) -> Step:
    parents, follows = fields.get("parents"), fields.get("follows")
    if not isinstance(parents, list) or not parents:
        raise BadInput("parents: expected a list of one text or more")
    if not isinstance(follows, bool):
        raise BadInput("follows: expected true or false")
    texts = tuple(_text(parent, f"parents[{place}]") for place, parent in enumerate(parents))
    return Step(_text(fields.get("claim"), "claim"), texts, Kind.VALID if follows else Kind.INVALID)


def _tree(fields: Mapping[str, Any]) -> Tree:
    _, *parts = re.split(r"\b(sent\d+): ", _text(fields.get("context"), "context"))
    sentences = {name: _text(text, "context") for name, text in zip(parts[::2], parts[1::2], strict=True)}
    known, steps = dict(sentences), []
    # A conclusion may hold a semicolon, so a step ends only where the next begins.
    proof = _text(fields.get("proof"), "proof").rstrip("; ")
    for written in re.split(r";\s*(?=(?:sent|int)\d+\b)", proof):
        if not (found := re.fullmatch(r"(.+?) -> (?:hypothesis|(int\d+): (.+))", written)):
            raise BadInput(f"proof: expected a step such as 'sent1 & sent2 -> int1: text', not {written[:80]!r}")
        names = [name.strip() for name in found[1].split("&")]
        if unknown := [name for name in names if name not in known]:
            raise BadInput(f"proof: {unknown[0][:80]!r} is neither in the context nor concluded earlier")
        claim = _text(found[3], "proof") if found[2] else _text(fields.get("hypothesis"), "hypothesis")
        steps.append(Step(claim, tuple(known[name] for name in names)))
        if found[2]:
            known[found[2]] = claim
    cited = {parent for step in steps for parent in step.parents}
    return Tree(tuple(steps), tuple(text for text in sentences.values() if text not in cited))


def _text(value: object, field: str) -> str:
    if not isinstance(value, str) or not value.strip():
        raise BadInput(f"{field}: expected text")
    return value.strip()


def with_corruptions(trees: Sequence[Tree], seed: int) -> list[Step]:
    """Every valid step, and equal numbers of each corruption: one for every two steps, if that many can be made.

    No corruption is checked, so a few still follow, as when the premise that was dropped went without saying.
    """
    valid = [step for tree in trees for step in tree.steps]
    nouns = {noun for tree in trees for text in _texts(tree) for noun in _NOUN.findall(text.lower())}
    made = []
    for kind, corrupt in _CORRUPTIONS.items():
        chance = random.Random(f"{seed} {kind}")
        tried = [corrupt(step, _Stock(tree.distractors, nouns, chance)) for tree in trees for step in tree.steps]
        made.append([replace(step, kind=kind) for step in tried if step])
        chance.shuffle(made[-1])
    each = min((len(valid) + 1) // 2, *map(len, made))
    return valid + [step for steps in made for step in steps[:each]]


def _texts(tree: Tree) -> list[str]:
    return [*tree.distractors, *(text for step in tree.steps for text in (step.claim, *step.parents))]


@dataclass(frozen=True, slots=True)
class _Stock:
    """What a corruption draws on."""

    distractors: Sequence[str]
    nouns: set[str]
    chance: random.Random


# A word that somewhere makes up a whole noun phrase: "the moon is", "a kind of metal".
_NOUN = re.compile(
    r"\b(?:an?|the|kind of) (?!(?:kind|same|most|least|other|something)\b)([a-z]{3,})(?= is\b| are\b|\.?$)"
)
_AUXILIARY = re.compile(r"\b(?:is|are|was|were|will|would|can|could|should|must)\b")
_NEGATION = re.compile(r"(?<=\bcan)not\b| not\b")


def _drop(step: Step, stock: _Stock) -> Step | None:
    if len(set(step.parents)) < 2:
        return None
    dropped = stock.chance.choice(step.parents)
    return replace(step, parents=tuple(parent for parent in step.parents if parent != dropped))


def _swap(step: Step, stock: _Stock) -> Step | None:
    if not stock.distractors:
        return None
    old, new = stock.chance.choice(step.parents), stock.chance.choice(stock.distractors)
    return replace(step, parents=tuple(new if parent == old else parent for parent in step.parents))


def _change_entity(step: Step, stock: _Stock) -> Step | None:
    """A noun that the claim takes from its parents becomes one from the tree's distractors, so it is on the topic."""
    claimed, given = _words(step.claim), _words(*step.parents)
    singulars = {word.removesuffix("s") for word in claimed | given}
    ours = sorted(word for word in claimed & given if {word, word.removesuffix("s")} & stock.nouns)
    others = sorted(
        word for word in _words(*stock.distractors) & stock.nouns if word.removesuffix("s") not in singulars
    )
    if not ours or not others:
        return None
    old, new = stock.chance.choice(ours), stock.chance.choice(others)
    return replace(step, claim=re.sub(rf"\b{old}\b", new, step.claim, flags=re.IGNORECASE))


def _negate(step: Step, stock: _Stock) -> Step:
    if _NEGATION.search(step.claim):
        return replace(step, claim=_NEGATION.sub("", step.claim, count=1))
    if _AUXILIARY.search(step.claim):
        return replace(step, claim=_AUXILIARY.sub(r"\g<0> not", step.claim, count=1))
    return replace(step, claim=f"it is not true that {step.claim}")


def _words(*texts: str) -> set[str]:
    return set(re.findall(r"\w+", " ".join(texts).lower()))


_CORRUPTIONS: dict[Kind, Callable[[Step, _Stock], Step | None]] = {
    Kind.DROPPED: _drop,
    Kind.SWAPPED: _swap,
    Kind.ENTITY: _change_entity,
    Kind.NEGATED: _negate,
}
