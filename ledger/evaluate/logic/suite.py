"""The 420 items of a seed."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from random import Random

from ledger.evaluate.logic import boundary, chains, crews, puzzles
from ledger.evaluate.logic.items import Item, Problem, Track, Verdict
from ledger.evaluate.logic.wordings import held_out
from ledger.evaluate.names import Names
from ledger.logic.router.routes import TaskClass

_Maker = Callable[[str, Verdict, Sequence[str], Random], Problem]
_READINGS = (Verdict.AMBIGUOUS, Verdict.ENTAILED, Verdict.AMBIGUOUS, Verdict.CONTRADICTED)
_PLAN: tuple[tuple[Track, int, _Maker, Sequence[str], Sequence[Verdict]], ...] = (
    (Track.FORMALIZATION, 80, crews.construct, crews.CONSTRUCTS, crews.THREE_WAYS),
    (Track.DEDUCTION, 80, chains.chain, tuple(chains.DEPTHS), crews.FOUR_WAYS),
    (Track.CONSTRAINTS, 66, puzzles.puzzle, puzzles.COUNTED, puzzles.COUNTS),
    (Track.CONSTRAINTS, 14, puzzles.puzzle, (puzzles.BEST,), puzzles.OPTIMA),
    (Track.TRAPS, 50, crews.trap, crews.TRAPS, crews.FOUR_WAYS),
    (Track.BOUNDARY, 15, crews.ambiguity, crews.AMBIGUITIES, _READINGS),
)
_NEIGHBOURS = 35
_WORDINGS_OF_A_CLASS = 16


def suite(seed: int, *, every: int = 1) -> list[Item]:
    """Shuffled and then numbered, so that an id says nothing. `every` keeps one item in so many."""
    rng = Random(f"logic {seed}")
    items = list(_wordings(rng))[::every]
    for track, count, make, kinds, labels in _PLAN:
        for place in range(0, count, every):
            turn, label = divmod(place, len(labels))
            kind = kinds[turn % len(kinds)]
            items.append(Item.of(track, kind, make(kind, labels[label], _names(rng), rng)))
    for place in range(0, _NEIGHBOURS, every):
        items.append(boundary.neighbour(boundary.NEIGHBOURS[place % len(boundary.NEIGHBOURS)], _names(rng), rng))
    rng.shuffle(items)
    return [replace(item, id=f"logic-{seed}-{number:03}") for number, item in enumerate(items, 1)]


def _wordings(rng: Random) -> Iterator[Item]:
    wordings = held_out(None)
    for route in TaskClass:
        verdict = Verdict.ABSTAIN if route is TaskClass.SEMANTIC_OPEN else None
        for wording in rng.sample([each for each in wordings if each.task_class is route], _WORDINGS_OF_A_CLASS):
            yield Item(Track.ROUTING, route.value, wording.text, route, verdict)


def _names(rng: Random) -> list[str]:
    return [word.capitalize() for word in Names(rng).words(20)]
