"""Track D: schedules, logic grids and Latin squares, with one solution, several or none."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from operator import eq, ge, lt, ne
from random import Random

from ledger.evaluate.logic.balance import Filler, balanced, listed
from ledger.evaluate.logic.items import Problem, Statement, Unknown, Verdict, braces, space_of
from ledger.evaluate.logic.space import Space

COUNTED = ("schedule of 4", "schedule of 6", "grid of 3", "grid of 4", "Latin square")
BEST = "best schedule"
COUNTS = (Verdict.UNIQUE, Verdict.MULTIPLE, Verdict.UNSAT)
OPTIMA = (Verdict.OPTIMUM, Verdict.OPTIMUM, Verdict.UNSAT)

_ASKS = ("Is there a solution, and is it the only one?", "Find a valid assignment, if any, and say if it is unique.")
_ASIDES = ("", " The building has no lift.", " The plan will be pinned up in the hall on Friday.")


@dataclass(frozen=True, slots=True)
class _Clue:
    """It sets a cell against another, or against a number."""

    formula: str
    holds: Callable[[int, int], bool]
    wordings: tuple[str, ...]
    has_number: bool = False


_CLUES = (
    _Clue("{} < {}", lt, ("{} is lower than {}.", "{1} is higher than {0}.")),
    _Clue("{} + 1 = {}", lambda a, b: a + 1 == b, ("{} is one less than {}.", "{1} is one more than {0}.")),
    _Clue("{} = {}", eq, ("{} is {}.", "{} has to be {}."), has_number=True),
    _Clue("{} != {}", ne, ("{} is not {}.", "{} cannot be {}."), has_number=True),
    _Clue("{} >= {}", ge, ("{} is at least {}.", "{} is no lower than {}."), has_number=True),
)


@dataclass(frozen=True, slots=True)
class _Board:
    """`cells` has the words for each cell. `rules` hold before any clue is given."""

    scene: str
    unknowns: tuple[Unknown, ...]
    space: Space
    cells: dict[str, str]
    rules: tuple[Statement, ...]
    size: int


def puzzle(kind: str, wanted: Verdict, names: Sequence[str], rng: Random) -> Problem:
    if kind == "Latin square":
        board = _latin_square()
    else:
        size = int(kind[-1]) if kind[-1].isdigit() else 5
        board = _one_each(("desk", "locker") if kind.startswith("grid") else ("slot",), tuple(names[:size]))
    least = rng.choice(list(board.cells)) if kind == BEST else None
    question = f"Which assignment makes {board.cells[least]} as low as possible?" if least else rng.choice(_ASKS)
    scene = board.scene + rng.choice(_ASIDES)
    allowed = board.space.both(rule.truth for rule in board.rules)

    def sentences() -> Filler:
        count = rng.randint(3, 4) if kind == "Latin square" else len(board.cells) + rng.randint(0, 3)
        clues = [(clue, rng.choice(clue.wordings)) for clue in rng.choices(_CLUES, k=count)]

        def fill() -> Iterator[Problem]:
            # All clues but one keep some solution, as clues drawn freely would nearly always conflict.
            left, said, free = allowed, [], rng.randrange(count)
            for place in sorted(range(count), key=lambda place: place == free):
                drawn = (_state(*clues[place], board, rng) for _ in range(20))
                statement = next((each for each in drawn if place == free or each.truth & left), None)
                if statement is None or statement in said:
                    return
                said.append(statement)
                left &= statement.truth
            yield Problem(
                scene, board.unknowns, board.space, (*board.rules, *rng.sample(said, count)), question, None, least
            )

        return fill

    return balanced(sentences, OPTIMA if least else COUNTS, wanted, rng)


def _state(clue: _Clue, wording: str, board: _Board, rng: Random) -> Statement:
    cell, other = rng.sample(list(board.cells), 2)
    if clue.has_number:
        number = rng.randint(1 + (clue.holds is ge), board.size)
        other = named = str(number)
        truth = board.space.where(lambda value: clue.holds(value, number), cell)
    else:
        named, truth = board.cells[other], board.space.where(clue.holds, cell, other)
    words = wording.format(board.cells[cell], named)
    return Statement(words[0].upper() + words[1:], clue.formula.format(cell, other), truth)


def _one_each(things: tuple[str, ...], people: tuple[str, ...]) -> _Board:
    numbers = tuple(range(1, len(people) + 1))
    unknowns = tuple(Unknown(thing, (people,), numbers, f"the number of x's {thing}") for thing in things)
    space = space_of(*unknowns)
    rules = tuple(
        Statement(
            f"No two of them share a {thing}.",
            f"all_different(p in {braces(people)}: {thing}(p))",
            _different(space, [[f"{thing}({person})" for person in people]]),
        )
        for thing in things
    )
    scene = f"{listed(people)} each get a {' and a '.join(things)}, numbered 1 to {len(people)}."
    cells = {f"{thing}({person})": f"{person}'s {thing}" for thing in things for person in people}
    return _Board(scene, unknowns, space, cells, rules, len(people))


def _latin_square() -> _Board:
    side = (1, 2, 3)
    unknown = Unknown("entry", (side, side), side, "the entry in row x, column y")
    space = space_of(unknown)
    rows = [[f"entry({row}, {column})" for column in side] for row in side]
    rules = (
        Statement(
            "No row repeats a number.",
            "forall r in 1..3 (all_different(c in 1..3: entry(r, c)))",
            _different(space, rows),
        ),
        Statement(
            "No column repeats a number.",
            "forall c in 1..3 (all_different(r in 1..3: entry(r, c)))",
            _different(space, list(zip(*rows, strict=True))),
        ),
    )
    cells = {f"entry({row}, {column})": f"the entry in row {row}, column {column}" for row in side for column in side}
    return _Board("A 3 by 3 square is filled with the numbers 1 to 3.", (unknown,), space, cells, rules, 3)


def _different(space: Space, groups: Sequence[Sequence[str]]) -> int:
    return space.both(space.where(ne, *pair) for group in groups for pair in combinations(group, 2))
