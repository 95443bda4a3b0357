"""What a node's support gives it: roots, an event, and the periods of documents. PostgreSQL's rules, again."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from ledger.core.formula import atom_of, is_fact
from ledger.core.formula.syntax import Connective, Formula, Time
from ledger.core.verification import Part, Warrant

ALWAYS = datetime.min.replace(tzinfo=UTC)
FOREVER = datetime.max.replace(tzinfo=UTC)


@dataclass(frozen=True, slots=True)
class Footing:
    """`roots` has a bit for the origin of each. Documents bind it to the events from `first` until `last`."""

    roots: int = 0
    event: datetime | None = None
    until: datetime = FOREVER
    first: datetime = ALWAYS
    last: datetime = FOREVER

    @property
    def is_untimely(self) -> bool:
        return self.event is not None and not self.first <= self.event < self.last


def joined(footings: Iterable[Footing]) -> Footing:
    whole = Footing()
    for each in footings:
        event = max(filter(None, (whole.event, each.event)), default=None)
        until, first, last = min(whole.until, each.until), max(whole.first, each.first), min(whole.last, each.last)
        whole = Footing(whole.roots | each.roots, event, until, first, last)
    return whole


def of_step(
    formula: Formula | None, parent_ids: Sequence[int], warrant: Warrant, known: Mapping[int, Footing]
) -> tuple[Footing, bool]:
    """A step's footing, and whether it applies a document to an event of another period."""
    lemmas: list[Footing] = []

    def of(premises: Iterable[int]) -> Footing:
        return joined(known[each] if each > 0 else lemmas[-each - 1] for each in premises)

    for lemma in warrant.lemmas:
        lemmas.append(of(lemma.premises))
    apart = isinstance(formula, Connective) and formula.operator == "and"
    parts = []
    for part in warrant.parts or ([Part((each,)) for each in parent_ids] if apart else [Part(tuple(parent_ids))]):
        footing = of(part.premises)
        parts.append(
            footing if footing.event and part.dated else replace(footing, until=min(footing.until, footing.last))
        )
    whole = joined(parts)
    args = atom_of(formula).args if formula and is_fact(formula) else ()
    if any(isinstance(arg, Time) and whole.first <= arg.value < whole.last for arg in args):
        whole = replace(whole, first=ALWAYS, last=FOREVER)
    return whole, any(each.is_untimely for each in (*lemmas, *parts))
