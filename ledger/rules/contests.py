"""The rules that could lead to the negation of a fact. Until they are applied, that conflict is not seen."""

from ledger.core.formula import negate
from ledger.core.vocabulary import Status
from ledger.db.session import Session
from ledger.rules import queries
from ledger.rules.agenda import Rulebook, Subset
from ledger.rules.clauses import signature_of


def contested(session: Session) -> Subset | None:
    """What those rules conclude: the opposite of a stored fact or of another conclusion, and the premises of that."""
    if queries.stored_predicates(session, []) is None:
        return None
    rulebook = Rulebook(rule for rule in queries.rules(session) if rule.standing is Status.SUPPORTED)
    heads = list({signature_of(clause.head): clause.head for clause in rulebook.clauses}.values())
    stored = queries.stored_predicates(session, [negate(head) for head in heads]) or ()
    waiting = [head for place, head in enumerate(heads) if place in stored or rulebook.concluding(negate(head))]
    found = set()
    while waiting:
        if (signature := signature_of(head := waiting.pop())) not in found and (clauses := rulebook.concluding(head)):
            found.add(signature)
            waiting += (premise for clause in clauses for premise in clause.needs)
    return Subset(frozenset(found)) if found else None


def are_behind(session: Session) -> bool:
    subset = contested(session)
    return subset is not None and (mark := queries.bookmark(session, subset.name)).change_id < mark.last_change_id
