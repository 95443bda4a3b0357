"""The rule engine's side of the store. All but `move_bookmark` only read."""

from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from ledger.core.formula import Tree, atom_of, free_variables, from_tree, is_fact, show, substitute, to_tree
from ledger.core.formula.syntax import Atom, Formula, Not, Wildcard
from ledger.core.formula.values import write_time
from ledger.core.vocabulary import Grader, Status
from ledger.db.connection import instant, to_json
from ledger.db.session import Call, Reply, Session
from ledger.rules.premises import Bindings, Bookmark, Changes, Lookup, Premise, Span

_STATUSES = {status.value: status for status in Status}
_GRADERS = {None: None} | {grader.value: grader for grader in Grader}


def usable(session: Session, lookups: Sequence[Lookup], horizon: int | None, most: int) -> list[list[Premise]] | None:
    """For each lookup, its usable facts that last changed by `horizon`. None if there are more than `most` in all."""
    sent = to_json([_lookup(*lookup) for lookup in lookups])
    ((rows,),) = session.call("reader", "ledger_client.usable_facts", sent, horizon, most)
    return None if rows is None else _by_place(rows, len(lookups))


def by_id(session: Session, node_ids: Collection[int]) -> list[Premise]:
    """Those that are still formal: one may have been erased since its id was read."""
    rows = session.call("reader", "ledger_client.premises", list(node_ids)) if node_ids else []
    return [_premise(row) for (row,) in rows if row[1] is not None]


def rules(session: Session) -> list[Premise]:
    return [_premise(row) for (row,) in session.call("reader", "ledger_client.rules")]


def stating(session: Session, facts: Sequence[str]) -> list[list[Premise]]:
    """For each fact's canonical text, the nodes that state it, whatever their status."""
    return _nodes_for(session, facts, as_patterns=False)


def claiming(session: Session, formulas: Sequence[Formula]) -> list[list[Premise]]:
    """For each formula, the nodes that make that claim, whatever their status."""
    return _nodes_for(session, [_wanted(formula) for formula in formulas], as_patterns=False)


def matching(session: Session, patterns: Sequence[Atom | Not], *, current: bool = False) -> list[list[Premise]]:
    """For each pattern, the facts that match it, whatever their status. The `current` ones may lack replaced values."""
    return _nodes_for(session, [_wanted(pattern) for pattern in patterns], as_patterns=True, current=current)


def countable(session: Session, rule_id: int, node_ids: Collection[int]) -> dict[int, frozenset[bytes]]:
    """The origins of those nodes that a rule may count: they confirm something, and share no origin with the rule."""
    rows = session.call("reader", "ledger_client.confirming_origins", [rule_id, *node_ids])
    taken = {origin for node_id, _, origins in rows if node_id == rule_id for origin in origins}
    return {
        node_id: frozenset(origins) for node_id, confirms, origins in rows if confirms and taken.isdisjoint(origins)
    }


def evidence_in(
    session: Session, pattern: Atom | Not, source: str, start: datetime, end: datetime
) -> list[Premise] | None:
    """What a source has recorded from `start` through `end`, or with no time at all. None if that cannot be known."""
    rows = session.call("reader", "ledger_client.evidence_in", to_json(to_tree(pattern)), source, start, end)
    return None if (None,) in rows else [_premise(row) for (row,) in rows]


@dataclass(frozen=True, slots=True)
class Asked:
    """Changes that the server may still be reading."""

    after: int
    through: int
    predicates: Set[str]
    reply: Reply

    def changes(self) -> Changes:
        ((rows,),) = self.reply.rows()
        facts, others, lost, erasure = [], [], [], False
        for row, is_a_fact, is_lost in rows:
            if row[1] is None:
                erasure = True
            elif not is_a_fact:
                others.append(_premise(row))
            else:
                facts.append(fact := _premise(row))
                if is_lost:
                    lost.append(fact)
        return Changes(self.after, self.through, tuple(facts), tuple(others), tuple(lost), erasure)


def ask_for_changes(session: Session, after: int, through: int, predicates: Set[str]) -> Asked:
    """A fact is left out unless it is lost, or has one of the `predicates`."""
    reply = session.send(Call("reader", "ledger_client.changes_after", (after, through, list(predicates))))
    return Asked(after, through, predicates, reply)


def tick(session: Session) -> None:
    session.call("reader", "ledger_client.tick", True)


def stored_predicates(session: Session, literals: Sequence[Atom | Not]) -> frozenset[int] | None:
    """The places of those whose predicate and sign a stored fact has. None if nothing in the ledger is ever denied."""
    ((places,),) = session.call("reader", "ledger_client.stored_predicates", to_json(list(map(to_tree, literals))))
    return None if places is None else frozenset(places)


def bookmark(session: Session, subset: str | None = None) -> Bookmark:
    return Bookmark(*session.call("reader", "ledger_client.bookmark", subset)[0])


def move_bookmark(
    session: Session,
    subset: str | None,
    through: int,
    revisited: datetime | None,
    revisit: datetime | None,
    spans: Mapping[int, Span],
    spent: Mapping[str, float | None],
) -> None:
    """`spans` are the times of windows, by block. They widen what is stored."""
    sent = [{"block": block, "starts_at": write_time(a), "ends_at": write_time(b)} for block, (a, b) in spans.items()]
    session.call(
        "verifier", "ledger_client.move_bookmark", subset, through, revisited, revisit, to_json(sent), to_json(spent)
    )


def blocks_touching(session: Session, span: Span) -> list[int]:
    return [block for (block,) in session.call("reader", "ledger_client.blocks_touching", *span)]


def _lookup(literal: Atom | Not, each: Sequence[Bindings], ids: range) -> dict[str, object]:
    names = [name for name in free_variables(literal) if name in each[0]]
    known: list[str] | list[dict[str, Tree]]
    if any(isinstance(arg, Wildcard) for arg in atom_of(literal).args) or len(names) < len(free_variables(literal)):
        known = [{name: to_tree(bindings[name]) for name in names} for bindings in each]
    else:
        known = [show(substitute(literal, bindings)) for bindings in each]
    return {"pattern": to_tree(literal), "each": known, "after_id": ids.start - 1, "through_id": ids.stop - 1}


def _wanted(formula: Formula) -> str | Tree:
    """A fact goes as its text, which finds its nodes in one probe however common each of its arguments is."""
    return show(formula) if is_fact(formula) else to_tree(formula)


def _nodes_for(
    session: Session, wanted: Sequence[str | Tree], as_patterns: bool, current: bool = False
) -> list[list[Premise]]:
    if not wanted:
        return []
    ((rows,),) = session.call("reader", "ledger_client.nodes_claiming", to_json(wanted), as_patterns, current)
    return _by_place(rows, len(wanted))


def _by_place(rows: list[Any], places: int) -> list[list[Premise]]:
    found: list[list[Premise]] = [[] for _ in range(places)]
    for place, row in rows:
        found[place].append(_premise(row))
    return found


def _premise(row: list[Any]) -> Premise:
    node_id, tree, change_id, standing, status, is_usable, assurance, confidence = row[:8]
    valid_from, valid_until, has_period, observed_at, timestamp, origin, parent_ids = row[8:15]
    direct, calm, events_from, events_until, unvouched = row[15:]
    return Premise(
        node_id,
        from_tree(tree),
        change_id,
        _STATUSES[standing],
        _STATUSES[status],
        is_usable,
        _GRADERS[assurance],
        confidence,
        instant(valid_from),
        instant(valid_until),
        has_period,
        instant(observed_at),
        instant(timestamp),
        origin,
        tuple(parent_ids),
        direct,
        calm,
        instant(events_from),
        instant(events_until),
        unvouched,
    )
