"""Changes to a formula that cannot change its label. Twins are changed alike, so they stay alike."""

from enum import StrEnum
from random import Random

from ledger.evaluate.two_sat.families import CLAUSES, Clause, Clauses, Twins, filler, variables_of


class Variant(StrEnum):
    AS_BUILT = "as_built"
    REORDERED = "reordered"
    FILLER = "filler"
    RENAMED = "renamed"


def vary(twins: Twins, variant: Variant, random: Random) -> Twins:
    match variant:
        case Variant.AS_BUILT:
            return twins
        case Variant.REORDERED:
            return _reordered(twins, random)
        case Variant.FILLER:
            return _filled(twins, random)
        case Variant.RENAMED:
            return _renamed(twins, random)


def _reordered(twins: Twins, random: Random) -> Twins:
    order = random.sample(range(len(twins.sat)), len(twins.sat))
    return twins.each(lambda clauses: [clauses[place] for place in order])


def _filled(twins: Twins, random: Random) -> Twins:
    """Half as many clauses again, scattered among the formula's own, which keep their order."""
    extra = filler(twins.sat, CLAUSES // 2, random)
    total = len(twins.sat) + len(extra)
    places = set(random.sample(range(total), len(extra)))

    def scatter(clauses: Clauses) -> list[Clause]:
        own, added = iter(clauses), iter(extra)
        return [next(added if place in places else own) for place in range(total)]

    return twins.each(scatter)


def _renamed(twins: Twins, random: Random) -> Twins:
    """Names are dealt again over the whole formula, so they no longer show a chain's order or a copy's bounds."""
    old = variables_of(twins.sat)
    new = dict(zip(old, random.sample(old, len(old)), strict=True))
    new |= {-before: -after for before, after in new.items()}
    return twins.each(lambda clauses: [(new[first], new[second]) for first, second in clauses])
