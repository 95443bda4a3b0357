"""What the backbone and the threshold are each worth, against a simulated proposer. No model is measured here.

Each rule of composition gains a twin with a wrong conclusion, and scores are drawn at random about fixed means.
"""

import random
from collections.abc import Iterator, Sequence

from ledger.core.formula import is_fact
from ledger.core.formula.syntax import Formula
from ledger.evaluate import clutrr
from ledger.evaluate.clutrr_files import Kinship, Problem, Relation
from ledger.logic.abduction.library import FromLibrary, Shelf
from ledger.logic.abduction.literals import Literal
from ledger.logic.abduction.results import AbducedRule, AbductionOptions, Library, LibraryRule
from ledger.logic.abduction.search import RuleSearch, Suggestion
from ledger.logic.compiler import Compiled

RIGHT_MEAN, WRONG_MEAN, DEVIATION = 0.75, 0.15, 0.15
_WRONG = "wrong-"


def ablations(
    problems: Sequence[Problem], kinship: Kinship, relations: Sequence[Relation], options: AbductionOptions, seed: int
) -> Iterator[clutrr.Measurement]:
    shelf = Shelf(_with_wrong_rules(kinship, relations, random.Random(seed)))

    def run(name: str, options: AbductionOptions, *, backbone: bool) -> clutrr.Measurement:
        def searcher(compiled: Compiled, queries: Sequence[Formula]) -> RuleSearch:
            salt = f"{seed} {[rule.formula for rule, _ in compiled.hard]}"
            scored = _NoisyScores(shelf, salt)
            if backbone:
                return RuleSearch(compiled, queries, scored, options)
            return _WithoutBackbone(compiled, queries, scored, options, random.Random(salt))

        return clutrr.measure(name, problems, relations, searcher, simulated=True)

    yield run("full", options, backbone=True)
    yield run("no backbone", options, backbone=False)
    yield run("no threshold", options.model_copy(update={"threshold": 0.0}), backbone=True)


def _with_wrong_rules(kinship: Kinship, relations: Sequence[Relation], chance: random.Random) -> Library:
    rules = list(clutrr.library_of(kinship, relations).rules)
    kinds = sorted({relation.kind for relation in relations})
    for number, (first, second, result) in enumerate(kinship.compositions, 1):
        if others := [kind for kind in kinds if kind != result]:
            formula = clutrr.composition(first, second, chance.choice(others))
            rules.append(LibraryRule(id=f"{_WRONG}{number}", formula=formula))
    chance.shuffle(rules)
    return Library(rules=tuple(rules))


class _NoisyScores(FromLibrary):
    """An instance has the same scores in every run. Wrong rules are as relevant as right ones."""

    def __init__(self, shelf: Shelf, salt: str) -> None:
        super().__init__(shelf)
        self._salt = salt

    def commonsense(self, suggestion: Suggestion) -> float:
        return self._draw("commonsense", suggestion, WRONG_MEAN if suggestion.origin.startswith(_WRONG) else RIGHT_MEAN)

    def relevance(self, suggestion: Suggestion, kept: Sequence[AbducedRule]) -> float:
        return self._draw("relevance", suggestion, RIGHT_MEAN)

    def _draw(self, score: str, suggestion: Suggestion, mean: float) -> float:
        # Never 0, so that a threshold of 0 lets every rule through.
        return min(max(random.Random(f"{self._salt} {score} {suggestion.rule}").gauss(mean, DEVIATION), 0.001), 1)


class _WithoutBackbone(RuleSearch):
    """Takes premises in random order from every atom that has been mentioned, whether or not it is known to hold."""

    def __init__(
        self,
        compiled: Compiled,
        queries: Sequence[Formula],
        source: FromLibrary,
        options: AbductionOptions,
        chance: random.Random,
    ) -> None:
        super().__init__(compiled, queries, source, options)
        written = (*(formula for _, formula in compiled.hard), *queries)
        self._written = [Literal.of(formula) for formula in written if is_fact(formula)]
        self._chance = chance

    def starting_points(self, backbone: Sequence[Literal]) -> Sequence[Literal]:
        mentioned = list(dict.fromkeys((*self._written, *(rule.conclusion for rule in self.rules))))
        self._chance.shuffle(mentioned)
        return mentioned
