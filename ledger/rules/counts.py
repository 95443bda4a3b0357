"""Chooses the facts that meet an `at_least`: different claims, on evidence that shares no origin."""

from collections.abc import Mapping, Sequence
from itertools import combinations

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
