"""Finds the evidence for a question. A later hop may share no word with the question, only with an earlier hop."""

from collections.abc import Callable, Sequence
from itertools import zip_longest

from ledger.prose.questions import Known

MOST_NODES = 40
_DIRECT = 16
_HOPS = 4
_LEADS = 6  # Nodes of one hop whose own words are searched for.
_PER_LEAD = 8
_PER_HOP = (MOST_NODES - _DIRECT) // _HOPS
_LEAD_CHARACTERS = 500

Search = Callable[[str, int], Sequence[Known]]


def gather(search: Search, text: str, start: Sequence[Known] = ()) -> tuple[Known, ...]:
    """The best matches for the text, then their best matches in turn. Each hop has its share of the room."""
    found = {known.node_id: known for known in (*start, *search(text, _DIRECT))}
    leads = list(found.values())
    for hops_left in reversed(range(_HOPS)):
        room = MOST_NODES - len(found) - hops_left * _PER_HOP
        matches = [
            [known for known in search(lead_of(lead), len(found) + _PER_LEAD) if known.node_id not in found]
            for lead in leads[:_LEADS]
        ]
        # Each lead's best comes before any lead's second, so one common word cannot crowd out the rest.
        fresh = {known.node_id: known for rank in zip_longest(*matches) for known in rank if known}
        leads = list(fresh.values())[:room]
        found |= {known.node_id: known for known in leads}
    return tuple(found.values())


def lead_of(known: Known) -> str:
    return known.claim[:_LEAD_CHARACTERS]
