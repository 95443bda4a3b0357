"""Meets a rule's `absent`, `sum`, `min` and `max` premises from what is stored."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal, localcontext

from ledger import limits
from ledger.core.formula import atom_of, is_literal, substitute
from ledger.core.formula.syntax import (
    Absent,
    Aggregate,
    Arithmetic,
    Atom,
    Duration,
    Formula,
    Number,
    Term,
    Text,
    Time,
    Wildcard,
)
from ledger.core.vocabulary import Status
from ledger.db.session import Session
from ledger.rules import queries
from ledger.rules.clauses import Pattern, bind
from ledger.rules.premises import Bindings, Premise, Span
from ledger.rules.strength import strongest_choice


@dataclass(frozen=True, slots=True)
class Met:
    parents: tuple[Premise, ...]
    bindings: Bindings


@dataclass(frozen=True, slots=True)
class Unmet:
    """`gaps` are the `covered` facts that are missing. With none, the window's content or the clock is in the way."""

    gaps: tuple[Atom, ...] = ()
    over_at: datetime | None = None


class Windows:
    """Reads each source's coverage once, so it serves one round."""

    def __init__(self, session: Session, now: datetime) -> None:
        self._session = session
        self._now = now
        self._coverage: dict[Text, list[Premise]] = {}

    def meet(self, premise: Absent | Aggregate, bindings: Bindings) -> Met | Unmet:
        window = premise.window
        source, start, end = (substitute(term, bindings) for term in (window.source, window.start, window.end))
        if (
            not (isinstance(source, Text) and isinstance(start, Time) and isinstance(end, Time))
            or start.value > end.value
        ):
            return Unmet()
        span = start.value, end.value
        touching = [fact for fact in self._covering(source) if (its := span_of(fact.formula)) and _touch(its, span)]
        cover = strongest_choice(touching, lambda facts: _cover(facts, span))
        if cover is None:
            return Unmet(tuple(Atom("covered", (source, Time(a), Time(b))) for a, b in _sweep(touching, span)[1]))
        if end.value >= self._now:
            return Unmet(over_at=end.value)

        if isinstance(premise, Absent):
            pattern = substitute(window.pattern, bindings)
            return Unmet() if self._evidence(pattern, source, span) != [] else Met(tuple(cover), bindings)

        pattern = substitute(window.pattern, {name: v for name, v in bindings.items() if name != premise.of.name})
        found = self._evidence(pattern, source, (start.value, end.value - timedelta(microseconds=1)))
        result = None if found is None else _aggregate(premise, pattern, found)
        if found is None or result is None or bindings.get(premise.result.name, result) != result:
            return Unmet()
        return Met((*cover, *found), {**bindings, premise.result.name: result})

    def _covering(self, source: Text) -> list[Premise]:
        if source not in self._coverage:
            (facts,) = queries.matching(self._session, [Atom("covered", (source, Wildcard(), Wildcard()))])
            self._coverage[source] = [fact for fact in facts if fact.usable and fact.standing is Status.SUPPORTED]
        return self._coverage[source]

    def _evidence(self, pattern: Pattern, source: Text, span: Span) -> list[Premise] | None:
        if any(isinstance(arg, Arithmetic) for arg in atom_of(pattern).args):
            return None
        return queries.evidence_in(self._session, pattern, source.value, *span)


def span_of(fact: Formula) -> Span | None:
    """The times of a `covered` fact."""
    match fact:
        case Atom("covered", (Text(), Time(start), Time(end))) if start <= end:
            return start, end
    return None


def _touch(a: Span, b: Span) -> bool:
    return a[0] <= b[1] and b[0] <= a[1]


def _cover(facts: Sequence[Premise], span: Span) -> list[Premise] | None:
    chosen, gaps = _sweep(facts, span)
    return None if gaps else chosen


def _sweep(facts: Sequence[Premise], span: Span) -> tuple[list[Premise], list[Span]]:
    """The fewest of `facts`, which all touch `span`, that cover as much of it as they can; and what they leave."""
    waiting = sorted(
        ((its, fact) for fact in facts if (its := span_of(fact.formula))), key=lambda w: w[0], reverse=True
    )
    chosen: list[Premise] = []
    gaps: list[Span] = []
    reached, end = span
    while waiting and (reached < end or not chosen):
        if (next_start := waiting[-1][0][0]) > reached:
            gaps.append((reached, next_start))
            reached = next_start
        within_reach = []
        while waiting and waiting[-1][0][0] <= reached:
            within_reach.append(waiting.pop())
        (_, furthest), fact = max(within_reach, key=lambda w: w[0][1])
        if furthest > reached or reached == end:
            chosen.append(fact)
            reached = furthest
    if reached < end or not chosen:
        gaps.append((reached, end))
    return chosen, gaps


def _aggregate(premise: Aggregate, pattern: Pattern, found: Sequence[Premise]) -> Term | None:
    if any(fact.timestamp is None or not is_literal(fact.formula) for fact in found):
        return None
    once = {(fact.formula, fact.origin): fact.formula for fact in found}
    values = [(bind(pattern, fact) or {})[premise.of.name] for fact in once.values()]
    if not values:
        return Number(Decimal(0)) if premise.function == "sum" else None
    extreme = min if premise.function == "min" else max
    if len(times := [v.value for v in values if isinstance(v, Time)]) == len(values):
        return None if premise.function == "sum" else Time(extreme(times))
    numbers = [v.value for v in values if isinstance(v, Number)]
    seconds = [v.seconds for v in values if isinstance(v, Duration)]
    if len(amounts := numbers or seconds) != len(values):
        return None
    with localcontext(prec=3 * limits.NUMBER_DIGITS):  # Enough that no sum of stored numbers is rounded.
        amount = sum(amounts, Decimal(0)) if premise.function == "sum" else extreme(amounts)
        if sum(char.isdigit() for char in f"{amount.normalize():f}") > limits.NUMBER_DIGITS:
            return None
    return Number(amount) if numbers else Duration(amount)
