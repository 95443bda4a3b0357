"""Search, and the choice of what is served to an agent within a budget."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from ledger.core.vocabulary import Label, Status
from ledger.db.session import Session
from ledger.errors import BadInput
from ledger.rules.contests import are_behind
from ledger.search import lines, passages, queries
from ledger.search.meaning import steps
from ledger.search.results import Found, Match, Recall

LIMITS = range(1, 201)
BUDGETS = range(300, 100_001)
SHORTEST_LINE = 80
RULES_BEHIND = "The rules are behind, and may yet contradict these."


@dataclass(slots=True)
class Sheet:
    """The lines that fit in some `room`, by node. A match may have only a `share` of it, for each of its cues."""

    room: int
    share: int
    lines: dict[int, str] = field(default_factory=dict)

    def add(self, match: Match, cues: Sequence[Sequence[str]] = ()) -> bool:
        if match.node_id in self.lines:
            return True
        if self.room < SHORTEST_LINE:
            return False
        if match.is_passage:  # A long sentence is not cut, so it may take more than its share.
            room = min(self.room, self.share * max(len(cues), 1)) - 1
            room = room if any(cues) else self.room - 1  # Nothing tells which of its sentences matter.
            line = lines.passage_line(match, cues, room) or lines.passage_line(match, cues, self.room - 1)
        else:
            line = lines.belief_line(match, datetime.now(UTC), min(self.room, self.share) - 1)
        if line:
            self.lines[match.node_id] = line
            self.room -= len(line) + 1
        return bool(line)


def search(session: Session, query: str, every_status: bool, limit: int) -> Found:
    weakest = None if every_status else Status.SUPPORTED
    return find(session, checked_query(query), weakest, within("limit", limit, LIMITS), widely=False)[0]


def recall(session: Session, query: str, conditional: bool, limit: int | None, budget: int) -> Recall:
    most = min(within("budget", budget, BUDGETS) // SHORTEST_LINE, LIMITS[-1])
    most = most if limit is None else min(most, within("limit", limit, LIMITS))
    weakest = Status.CONDITIONAL if conditional else Status.SUPPORTED
    found, hits = find(session, checked_query(query), weakest, most)
    total, behind = len(found) + found.over_limit, are_behind(session)
    room = budget - len("\n".join(_closing(found, conditional, total, total, behind)))
    sheet = Sheet(room, room if total == 1 else max(budget // 4, 400))
    served = serve(session, found, hits, sheet, weakest)
    over_budget = total - sum(match.node_id in sheet.lines for match in found)
    text = [sheet.lines[match.node_id] for match in served] + _closing(found, conditional, total, over_budget, behind)
    return Recall("\n".join(text), served, found.conditional_left_out, over_budget, behind, found.notice)


def find(
    session: Session, query: str, weakest: Status | None, limit: int, widely: bool = True
) -> tuple[Found, dict[int, passages.Hit]]:
    """Passages and other beliefs are ranked apart, and take turns.

    To look `widely` is to take in meaning, neighbouring turns and, after all else, what only a memory finds.
    """
    queries.index_some(session)
    near, notice = steps.near(session, query) if widely else steps.Near()
    beliefs = queries.beliefs(session, query, weakest, limit, near)
    hits = {hit.node_id: hit for hit in passages.hits(session, query, widely, near) if widely or not hit.by_memory}
    wanted = [hit for hit in hits.values() if _is_wanted(hit.status, weakest)]
    reranked = steps.reranked_at_most() if widely else 0
    best = sorted(wanted, key=lambda hit: (hit.by_memory, hit.status is not Status.SUPPORTED))
    best = best[: max(limit, reranked)]
    said = [
        replace(match, rank=hits[node_id].rank)
        for node_id, match in passages.read(session, (hit.node_id for hit in best)).items()
        if _is_wanted(match.status, weakest)
    ]
    first = [m for m in said[:reranked] if m.status is Status.SUPPORTED and not hits[m.node_id].by_memory]
    if better := first and steps.reranked(query, first):
        said[: len(first)] = better
    elif first:
        notice = notice or steps.NO_RERANKER
    turns: Counter[object] = Counter()

    def place(match: Match) -> tuple[object, ...]:
        is_echo = bool(match.source and match.root_evidence_ids) and match.epistemic_label is Label.SPECULATIVE
        tier = match.is_passage and hits[match.node_id].by_memory, is_echo, match.status is not Status.SUPPORTED
        turns[tier, match.is_passage] += 1
        return tier, turns[tier, match.is_passage]

    matches = tuple(sorted([*said, *beliefs], key=place)[:limit])
    left_out = [hit.status for hit in hits.values() if not _is_wanted(hit.status, weakest)]
    return Found(
        matches,
        beliefs.left_out + len(left_out),
        beliefs.conditional_left_out + left_out.count(Status.CONDITIONAL),
        beliefs.over_limit + len(beliefs) + len(wanted) - len(matches),
        notice,
    ), hits


def serve(
    session: Session, found: Found, hits: dict[int, passages.Hit], sheet: Sheet, weakest: Status
) -> tuple[Match, ...]:
    """Put on the sheet what fits, and return it in order. A passage that a key has replaced follows its successor.

    Each match brings along its successor and the last passage that it replaced. Older ones get only what room is left.
    """
    ids = [match.node_id for match in found if match.is_passage]
    cues = {node_id: [hit.terms] for node_id, hit in hits.items() if not hit.by_memory}
    successors: dict[int, int | None] = {}
    kin: dict[int, tuple[list[int], list[int]]] = {}  # The current passages of a passage's key, and the replaced.
    for history in passages.keyed(session, ids) if ids else ():
        replaced = replaced_in(history)
        current = [each.node_id for each in history if each.node_id not in replaced]
        successors = replaced | successors
        for each in history:
            cues.setdefault(each.node_id, each.cues)
            if each.node_id in replaced or (replaced and each.node_id not in kin):
                kin[each.node_id] = current, list(replaced)[: sheet.room // SHORTEST_LINE]
    tied = [node_id for match in ids for part in kin.get(match, ()) for node_id in part]
    known = {
        node_id: replace(match, replaced_by=successors.get(node_id))
        for node_id, match in (passages.read(session, tied) | {match.node_id: match for match in found}).items()
        if _is_wanted(match.status, weakest)
    }
    taken = set(sheet.lines)

    def add(*node_ids: int) -> None:
        for each in node_ids:
            if each in known:
                sheet.add(known[each], cues.get(each) or ([hits[each].terms] if each in hits else []))

    served: dict[int, None] = {}
    for match in found:
        add(match.node_id)
        if match.node_id in sheet.lines:
            current, earlier = kin.get(match.node_id, ([], []))
            add(*current, *earlier[: match.node_id in current])
            served |= dict.fromkeys([*current, *earlier, match.node_id])
    add(
        *(
            node_id
            for match in ids
            if match not in successors
            for node_id in kin.get(match, ([], []))[1]
            if match in served
        )
    )
    return tuple(known[node_id] for node_id in served if node_id in sheet.lines and node_id not in taken)


def replaced_in(history: Sequence[passages.Keyed]) -> dict[int, int | None]:
    """Each replaced passage of a key, and its successor. One with two memories is replaced only if both are."""
    current = {each.node_id for each in history if not each.replaced_by}
    return {each.node_id: each.replaced_by for each in history if each.node_id not in current}


def _is_wanted(status: Status, weakest: Status | None) -> bool:
    return weakest is None or status in (Status.SUPPORTED, weakest)


def _closing(found: Found, conditional: bool, total: int, over_budget: int, behind: bool) -> list[str]:
    closing = []
    if not total:
        closing.append(f"No supported {'or conditional ' if conditional else ''}belief matches.")
    if over_budget:
        closing.append(f"Over the budget: {over_budget} more. Narrow the query.")
    if found.conditional_left_out:
        closing.append(f"Conditional matches left out: {found.conditional_left_out}. Ask with conditional=true.")
    if behind:
        closing.append(RULES_BEHIND)
    if found.notice:
        closing.append(found.notice)
    return closing


def checked_query(query: str) -> str:
    if not isinstance(query, str) or not query.strip():
        raise BadInput("query: give some words to look for")
    return query


def within(field: str, value: int, bounds: range) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or value not in bounds:
        raise BadInput(f"{field}: expected a whole number from {bounds[0]} to {bounds[-1]}")
    return value
