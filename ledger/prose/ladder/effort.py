"""How far up the ladder a question of each consequence tier goes."""

from dataclasses import dataclass

from ledger.prose.answers import Ladder, Rung

_FROM_TIER = {
    Rung.SUFFICIENCY: 0,
    Rung.REPAIR: 1,
    Rung.MINIMAL_SUPPORT: 2,
    Rung.COUNTER_DERIVATION: 3,
}
_PATHS_BY_TIER = (1, 1, 1, 2, 3)
HIGHEST_TIER = len(_PATHS_BY_TIER) - 1


@dataclass(frozen=True, slots=True)
class Effort:
    rungs: frozenset[Rung]
    paths: int
    repairs: int


def effort_for(tier: int, ladder: Ladder) -> Effort:
    """Without the rung `effort`, no tier is spared anything."""
    level = HIGHEST_TIER if Rung.EFFORT in ladder.without else tier
    rungs = frozenset(rung for rung, least in _FROM_TIER.items() if level >= least) - ladder.without
    paths = 1 if Rung.PATHS in ladder.without else ladder.paths or _PATHS_BY_TIER[level]
    return Effort(rungs, paths, ladder.repairs if Rung.REPAIR in rungs else 0)
