"""Chooses the facts that meet an `at_least`: different claims, on evidence that shares no origin."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from itertools import combinations
from typing import cast

from ledger.core.formula import atom_of
from ledger.core.formula.syntax import Atom, Formula, Not, Time, Wildcard
from ledger.rules.clauses import Pattern
from ledger.rules.premises import Premise

# Choosing among facts that have several origins each is set packing, so the full search takes only this many.
MOST_SEARCHED = 40


def independent(needed: int, facts: Sequence[Premise], origins: Mapping[int, frozenset[bytes]]) -> list[Premise] | None:
    """`origins` has the facts that may be counted at all."""
    facts = sorted((f for f in facts if f.node_id in origins), key=lambda f: (len(origins[f.node_id]), f.node_id))
    all_origins = frozenset().union(*(origins[fact.node_id] for fact in facts))
    if min(len({fact.formula for fact in facts}), len(all_origins)) < needed:
        return None
    for search in (_greedy, _matched, _packed):
        if len(chosen := search(facts, origins)) >= needed:
            return chosen[:needed]
    return None


def _greedy(facts: Sequence[Premise], origins: Mapping[int, frozenset[bytes]]) -> list[Premise]:
    chosen = []
    taken: set[object] = set()
    for fact in facts:
        if fact.formula not in taken and taken.isdisjoint(origins[fact.node_id]):
            chosen.append(fact)
            taken.update(origins[fact.node_id], [fact.formula])
    return chosen


def _matched(facts: Sequence[Premise], origins: Mapping[int, frozenset[bytes]]) -> list[Premise]:
    """Among facts of one origin each, the best choice is a maximum matching of claims to origins."""
    import networkx as nx

    pairs = {(fact.formula, *origins[fact.node_id]): fact for fact in facts if len(origins[fact.node_id]) == 1}
    graph: nx.Graph[object] = nx.Graph([(claim, origin) for claim, origin in pairs])
    matching = nx.bipartite.hopcroft_karp_matching(graph, top_nodes={pair[0] for pair in pairs})
    return _greedy([pairs[pair] for pair in matching.items() if pair in pairs] + list(facts), origins)


def _packed(facts: Sequence[Premise], origins: Mapping[int, frozenset[bytes]]) -> list[Premise]:
    import networkx as nx

    graph: nx.Graph[Premise] = nx.Graph()
    graph.add_nodes_from(facts[:MOST_SEARCHED])
    graph.add_edges_from(
        (a, b)
        for a, b in combinations(facts[:MOST_SEARCHED], 2)
        if a.formula != b.formula and origins[a.node_id].isdisjoint(origins[b.node_id])
    )
    clique, _ = nx.max_weight_clique(graph, weight=None)
    return list(clique)


def untimed(pattern: Pattern) -> Pattern:
    """The pattern, at any time."""
    atom = Atom(atom_of(pattern).predicate, (*atom_of(pattern).args[:-1], Wildcard()))
    return Not(atom) if isinstance(pattern, Not) else atom


def time_of(literal: Formula) -> datetime | None:
    last = atom_of(cast("Pattern", literal)).args[-1]
    return last.value if isinstance(last, Time) else None


class Events:
    """Facts that may be counted, in the order of their times."""

    def __init__(
        self, facts: Sequence[Premise], origins: Mapping[int, frozenset[bytes]], needed: int, within: timedelta
    ) -> None:
        timed = [(time, fact) for fact in facts if fact.node_id in origins and (time := time_of(fact.formula))]
        timed.sort(key=lambda each: (each[0], each[1].node_id))
        self.times, self._facts = [time for time, _ in timed], [fact for _, fact in timed]
        self._origins, self._needed, self._within = origins, needed, within

    def until(self, end: datetime) -> list[Premise]:
        """The latest first."""
        last = bisect_right(self.times, end)
        first = bisect_left(self.times, -self._within, hi=last, key=lambda time: time - end)
        return self._facts[max(first, last - 20 * self._needed - MOST_SEARCHED) : last][::-1]

    def burst(self, end: datetime, facts: Sequence[Premise]) -> list[Premise] | None:
        """Enough of the facts, which are some of those `until` the end, if the first is at it."""
        chosen: list[Premise] = []
        taken: set[bytes] = set()
        for fact in facts if facts and time_of(facts[0].formula) == end else ():
            if taken.isdisjoint(self._origins[fact.node_id]):
                chosen.append(fact)
                taken |= self._origins[fact.node_id]
            if len(chosen) == self._needed:
                return chosen
        return None
