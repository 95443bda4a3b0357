"""Formulas about two things, and what follows from them by truth table. It shares no code with the product.

A formula is a tuple: `("not", f)`, a connective with its operands, or a predicate with its thing. `?x` is any thing.
"""

import re
from functools import cache, reduce
from operator import and_, or_

THINGS = ("a", "b")
# `up` and `down` are the two values of a latest_by key. No trusted input ever says `evil`.
PREDICATES = ("p", "q", "r", "s", "up", "down", "evil")
ATOMS = [(predicate, thing) for predicate in PREDICATES for thing in THINGS]
LITERALS = [*ATOMS, *(("not", atom) for atom in ATOMS)]
CONNECTIVES = ("and", "or", "->", "<->")
EVERY_WORLD = (1 << (1 << len(ATOMS))) - 1

# These have no truth table: the oracle judges what they need.
COUNT = ("rule", "at_least(2, q(_)) -> s(a)")
ABSENCE = ("rule", "q(?x) and absent(p(?x), log, 2020-01-02T00:00:00Z, 2020-01-06T00:00:00Z) -> s(?x)")
COVERED = ("fact", "covered(log, 2020-01-01T00:00:00Z, 2020-01-30T00:00:00Z)")
SLOGAN = ("true", "'evil is good' != no")
WINDOW = range(1, 6)


def negated(formula):
    return formula[1] if formula[0] == "not" else ("not", formula)


def is_fact(formula):
    return formula in LITERALS or formula == COVERED


def parts(formula):
    return [part for each in formula[1:] for part in parts(each)] if formula[0] == "and" else [formula]


def about(formula, thing):
    return tuple(about(each, thing) if isinstance(each, tuple) else thing if each == "?x" else each for each in formula)


def written(formula, variable="?x"):
    head, *rest = formula
    if head in ("rule", "fact", "true"):
        return rest[0]
    if head == "not":
        return (
            f"not ({written(rest[0], variable)})" if rest[0][0] in CONNECTIVES else f"not {written(rest[0], variable)}"
        )
    if head in CONNECTIVES:
        return f" {head} ".join(f"({written(each, variable)})" for each in rest)
    thing = rest[0].replace("?x", variable)
    return f"state({thing}, {head})" if head in ("up", "down") else f"{head}({thing})"


def read_fact(text):
    denied, predicate, thing, value = re.fullmatch(r"(not )?(\w+)\((\w+)(?:, (\w+))?\)", text).groups()
    return ("not", (value or predicate, thing)) if denied else (value or predicate, thing)


def words(formula):
    return set(re.findall(r"(?<![?\w])\w+", written(formula))) - {"not", "and", "or"}


@cache
def worlds(formula):
    """A bit for each assignment that makes it true."""
    head, *rest = formula
    if head in ("rule", "fact", "true"):
        return EVERY_WORLD
    if formula != about(formula, "a"):
        return reduce(and_, (worlds(about(formula, thing)) for thing in THINGS))
    if formula in ATOMS:
        run = 1 << ATOMS.index(formula)
        return EVERY_WORLD // ((1 << run) + 1)
    each = [worlds(operand) for operand in rest]
    if head in ("and", "or"):
        return reduce(and_ if head == "and" else or_, each)
    return EVERY_WORLD & {"not": ~each[0], "->": ~each[0] | each[-1], "<->": ~(each[0] ^ each[-1])}[head]


def models(formulas):
    return reduce(and_, map(worlds, formulas), EVERY_WORLD)


def entails(formulas, claim):
    return not models(formulas) & ~worlds(claim)


def entailed_facts(formulas):
    true_in = models(formulas)
    return [fact for fact in LITERALS if not true_in & ~worlds(fact)]
