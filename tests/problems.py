"""Small random logic problems, and their answers by trying every world.

Each formula is drawn together with a Python function that says what it means, so the answers owe nothing to the
ledger's parser, encoding or evaluator.
"""

import operator
import random
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property
from itertools import product

NAMES = ("a", "b", "c")
COLOURS = ("red", "green", "blue")
CONNECTIVES = {"and": operator.and_, "or": operator.or_, "xor": operator.ne, "->": operator.le, "<->": operator.eq}
EQUALITIES = {"=": operator.eq, "!=": operator.ne}
RELATIONS = EQUALITIES | {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
COUNTS = {"exactly": operator.eq, "at_least": operator.ge, "at_most": operator.le}
DEEPEST_QUANTIFIER = 2


@dataclass(frozen=True)
class Said:
    """A formula or term. `means` takes a world, which maps cells such as `colour(a)` and variables to values."""

    text: str
    means: Callable

    def __repr__(self):
        return self.text


def braces(values):
    return "{" + ", ".join(map(str, values)) + "}"


def constant(value):
    return Said(str(value), lambda world: value)


def cell(function, arg):
    return Said(f"{function}({arg.text})", lambda world: world[f"{function}({arg.means(world)})"])


def infix(sign, meaning, left, right, brackets=True):
    text = f"{left.text} {sign} {right.text}"
    return Said(f"({text})" if brackets else text, lambda world: meaning(left.means(world), right.means(world)))


def negation(formula):
    return Said(f"not ({formula.text})", lambda world: not formula.means(world))


def each(said, variable, values, world):
    return (said.means({**world, variable: value}) for value in values)


class Family:
    """A kind of problem. `cells` has the values that each unknown may take."""

    cells: dict
    quantifies = True

    def __repr__(self):
        return type(self).__name__

    @cached_property
    def worlds(self):
        return [dict(zip(self.cells, values, strict=True)) for values in product(*self.cells.values())]

    @property
    def background(self):
        return [f"{name} in {braces(values)}" for name, values in self.cells.items() if values[0] is not False]

    def formula(self, rng, bound=(), depth=2):
        roll = rng.random()
        if depth <= 0 or roll < 0.2:
            return self.leaf(rng, bound, depth)
        if roll < 0.3:
            return negation(self.formula(rng, bound, depth - 1))
        if roll < 0.6 and self.quantifies and len(bound) < DEEPEST_QUANTIFIER:
            return self.quantified(rng, bound, depth)
        sign, meaning = rng.choice(list(CONNECTIVES.items()))
        return infix(sign, meaning, self.formula(rng, bound, depth - 1), self.formula(rng, bound, depth - 1))

    def quantified(self, rng, bound, depth):
        word, join = rng.choice([("forall", all), ("exists", any)])
        variable, values = self.binder(rng, bound)
        body = self.formula(rng, (*bound, variable), depth - 1)
        return Said(
            f"{word} {variable} in {braces(values)} ({body.text})",
            lambda world: join(each(body, variable, values, world)),
        )

    def binder(self, rng, bound):
        # Now and then the name of an outer variable, which is then shadowed.
        return rng.choice(["?x", "?y", "?z"]), rng.sample(NAMES, rng.randint(1, 3))

    def name(self, rng, bound, names=NAMES):
        if bound and rng.random() < 0.8:
            variable = rng.choice(bound)
            return Said(variable, lambda world: world[variable])
        return constant(rng.choice(names))

    def count(self, rng, bound=(), depth=1):
        variable, values = self.binder(rng, bound)
        body = self.formula(rng, (*bound, variable), depth - 1)
        return Said(
            f"count({variable} in {braces(values)}: {body.text})",
            lambda world: sum(each(body, variable, values, world)),
        )

    def all_different(self, rng, bound, function):
        terms = [cell(function, self.name(rng, bound)) for _ in range(rng.randint(2, 3))]
        return Said(
            f"all_different({', '.join(term.text for term in terms)})",
            lambda world: len({term.means(world) for term in terms}) == len(terms),
        )

    def objective(self, rng):
        return self.count(rng)


class Propositional(Family):
    quantifies = False

    def __init__(self):
        self.cells = {f"{predicate}({name})": (False, True) for predicate in "pq" for name in NAMES}

    def leaf(self, rng, bound, depth):
        return cell(rng.choice("pq"), self.name(rng, bound))


class Colouring(Family):
    """Functions into names, one of which is applied to its own values, with counts."""

    def __init__(self):
        self.cells = {f"colour({name})": COLOURS[: 2 + (name != "c")] for name in NAMES}
        self.cells |= {f"next({name})": tuple(other for other in NAMES if other != name) for name in NAMES}

    def name(self, rng, bound):
        name = super().name(rng, bound)
        return cell("next", name) if rng.random() < 0.25 else name

    def leaf(self, rng, bound, depth):
        roll, colour = rng.random(), cell("colour", self.name(rng, bound))
        if roll < 0.15:
            return self.all_different(rng, bound, "colour")
        if roll < 0.35 and depth >= 0:
            counted, limit = self.count(rng, bound, 0), rng.randint(1, 2)
            word, meaning = rng.choice(list(COUNTS.items()))
            text = counted.text.replace("count(", f"{word}({limit}, ", 1)
            return Said(text, lambda world: meaning(counted.means(world), limit))
        if roll < 0.5:
            values, inside = rng.sample(COLOURS, 2), rng.random() < 0.5
            text = f"{colour.text} {'in' if inside else 'not in'} {braces(values)}"
            return Said(text, lambda world: (colour.means(world) in values) == inside)
        other = rng.choice([constant(rng.choice(COLOURS)), cell("colour", self.name(rng, bound))])
        sides = (colour, other) if roll < 0.85 else (self.name(rng, bound), self.name(rng, bound))
        return infix(*rng.choice(list(EQUALITIES.items())), *sides, brackets=False)


class Numeric(Family):
    """Whole numbers under sums, products and exact division."""

    def __init__(self):
        self.cells = {f"size({name})": (-1, 0, 1, 3) for name in NAMES}

    def term(self, rng, bound, depth):
        roll = rng.random()
        if depth <= 0 or roll < 0.3:
            return cell("size", self.name(rng, bound)) if rng.random() < 0.75 else constant(rng.randint(-2, 4))
        if roll < 0.45:
            variable, values = self.binder(rng, bound)
            body = self.term(rng, (*bound, variable), depth - 1)
            text = f"sum({variable} in {braces(values)}: {body.text})"
            return Said(text, lambda world: sum(each(body, variable, values, world)))
        if roll < 0.55:
            return infix("/", Fraction, self.term(rng, bound, depth - 1), constant(rng.choice([2, 3, -2])))
        sign, meaning = rng.choice([("+", operator.add), ("-", operator.sub), ("*", operator.mul)])
        return infix(sign, meaning, self.term(rng, bound, depth - 1), self.term(rng, bound, depth - 1))

    def leaf(self, rng, bound, depth):
        roll, term = rng.random(), self.term(rng, bound, 2)
        if roll < 0.1:
            return self.all_different(rng, bound, "size")
        if roll < 0.25:
            low = rng.randint(-1, 1)
            return Said(f"{term.text} in {low}..2", lambda world: term.means(world) in range(low, 3))
        return infix(*rng.choice(list(RELATIONS.items())), term, self.term(rng, bound, 1), brackets=False)

    def objective(self, rng):
        return self.term(rng, (), 2)


class Partial(Family):
    """Values that may be text or zero, so that terms may be undefined, which is None here. Nothing holds of None."""

    def __init__(self):
        self.cells = {f"size({name})": ("none", 0, 1, 2) for name in NAMES}

    def term(self, rng, bound, depth):
        if depth <= 0 or rng.random() < 0.4:
            return cell("size", self.name(rng, bound)) if rng.random() < 0.8 else constant(rng.randint(0, 2))
        sign, meaning = rng.choice([("-", operator.sub), ("*", operator.mul), ("/", Fraction)])

        def calculate(left, right):
            return meaning(left, right) if are_numbers(left, right) and (sign, right) != ("/", 0) else None

        return infix(sign, calculate, self.term(rng, bound, depth - 1), self.term(rng, bound, depth - 1))

    def leaf(self, rng, bound, depth):
        sign, meaning = rng.choice(list(RELATIONS.items()))

        def compare(*sides):
            return (None not in sides if sign in EQUALITIES else are_numbers(*sides)) and meaning(*sides)

        return infix(sign, compare, self.term(rng, bound, 2), self.term(rng, bound, 1), brackets=False)


def are_numbers(*things):
    return all(isinstance(thing, int | Fraction) for thing in things)


class FirstOrder(Family):
    """Quantifiers over the whole infinite universe, with equality, two predicates and one name.

    Two nested quantifiers cannot tell two things of a kind from infinitely many. So these finite worlds are all that
    there are: up to two nameless things of each kind, and two, which stands for infinitely many, of at least one.
    """

    KINDS = tuple(product((False, True), repeat=2))

    def __init__(self):
        self.cells = {}

    @cached_property
    def worlds(self):
        crowds = [sizes for sizes in product(range(DEEPEST_QUANTIFIER + 1), repeat=4) if DEEPEST_QUANTIFIER in sizes]
        return [self._world(kind, sizes) for kind in self.KINDS for sizes in crowds]

    def _world(self, kind_of_a, sizes):
        crowd = [kind for kind, size in zip(self.KINDS, sizes, strict=True) for _ in range(size)]
        kinds = {"a": kind_of_a} | dict(enumerate(crowd))
        cells = {f"{name}({thing})": kind[at] for thing, kind in kinds.items() for at, name in enumerate("pq")}
        return {"things": list(kinds), "sizes": sizes} | cells

    def formula(self, rng, bound=(), depth=3):
        if depth == 3 and rng.random() < 0.7:
            return self.quantified(rng, bound, depth)
        return super().formula(rng, bound, min(depth, 2))

    def quantified(self, rng, bound, depth):
        word, join = rng.choice([("forall", all), ("exists", any)])
        variable = rng.choice(["?x", "?y"])
        body = self.formula(rng, (*bound, variable), depth - 1)
        return Said(
            f"{word} {variable} ({body.text})", lambda world: join(each(body, variable, world["things"], world))
        )

    def leaf(self, rng, bound, depth):
        one, other = (self.name(rng, bound, ["a"]) for _ in range(2))
        if rng.random() < 0.2:
            return infix(*rng.choice(list(EQUALITIES.items())), one, other, brackets=False)
        return cell(rng.choice("pq"), one)


FINITE = (Propositional(), Colouring(), Numeric())
PARTIAL = Partial()
FIRST_ORDER = FirstOrder()


@dataclass(frozen=True)
class Problem:
    family: Family
    seed: int
    formulas: tuple[Said, ...]

    @cached_property
    def _truths(self):
        return [[formula.means(world) for formula in self.formulas] for world in self.family.worlds]

    def solutions(self, indices=None):
        """The worlds in which these formulas, or else all, hold."""
        indices = range(len(self.formulas)) if indices is None else list(indices)
        pairs = zip(self.family.worlds, self._truths, strict=True)
        return [world for world, truths in pairs if all(truths[index] for index in indices)]

    def is_minimal_conflict(self, indices):
        return not self.solutions(indices) and all(self.solutions(set(indices) - {spared}) for spared in indices)


@cache
def draw(family, seed, most=6):
    rng = random.Random(f"{family} {seed}")
    return Problem(family, seed, tuple(family.formula(rng) for _ in range(rng.randint(1, most))))


def best(worlds, objectives):
    """The lexicographically best values of (term, maximize) pairs."""
    scores = [tuple(term.means(world) for term, _ in objectives) for world in worlds]
    return min(scores, key=lambda score: [-n if up else n for n, (_, up) in zip(score, objectives, strict=True)])
