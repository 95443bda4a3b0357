"""Many records: all are validated before the first is stored, and they go in writes that keep nobody waiting long."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from ledger import limits
from ledger.core import submissions
from ledger.core.formula import is_fact, walk
from ledger.core.formula.syntax import Atom, Formula
from ledger.core.record import Input, Record
from ledger.core.results import Outcome
from ledger.core.submissions import Submission
from ledger.core.submitter import Grade, Submitter
from ledger.db.session import Session
from ledger.errors import BadInput, BadRecord
from ledger.rules.passes import after_contests

# One write. A record that is larger has a write of its own.
_NODES_AT_ONCE = 1000
_CHARACTERS_AT_ONCE = 2_000_000
# Logging a record costs about as much as storing this many nodes.
_NODES_A_RECORD = 1


def derive_all(
    session: Session, records: Iterable[object], progress: Callable[[Outcome], None], grade: Grade
) -> list[Outcome]:
    changing = submissions.changing_predicates(session)
    ready = []
    for place, given in enumerate(records):
        try:
            record = Record.of(given)
            ready.append(submission := submissions.submission(record))
            if not is_surely_valid(record, submission, changing):
                submissions.validate(session, record)
        except BadInput as error:
            raise BadRecord(place, str(error)) from None
    outcomes = []
    submitter = Submitter(session, grade)
    for written in submitter.stream(_batches(ready), singly=True):
        for outcome in after_contests(submitter, written):
            outcomes.append(outcome)
            progress(outcome)
    return outcomes


def is_surely_valid(record: Record, submission: Submission, changing: Collection[str]) -> bool:
    """Whether it is clear of all that PostgreSQL refuses and a `Record` does not. If not, PostgreSQL is asked.

    Either way PostgreSQL validates it when it is stored. This only spares doing that twice.
    """
    formulas, nodes = submission.formulas, len(record.evidence_nodes) + len(record.derived_nodes)
    return (
        len(formulas) == nodes <= limits.RECORD_NODES
        # PostgreSQL measures its own spelling of the JSON, in bytes.
        and len(submission.text) < limits.RECORD_BYTES // 16
        # It may know another version of Unicode.
        and (submission.text.isascii() or all(map(_is_ascii, filter(None, formulas.values()))))
        and all(_is_sure_input(node, formulas[node.evidence_id], changing) for node in record.evidence_nodes)
    )


def _is_ascii(formula: Formula) -> bool:
    return repr(formula).isascii()


def _is_sure_input(node: Input, formula: Formula | None, changing: Collection[str]) -> bool:
    start = node.valid_from or node.timestamp
    if start and node.valid_until and node.valid_until <= start:
        return False
    if not changing or formula is None or (node.timestamp and is_fact(formula)):
        return True
    return not any(isinstance(part, Atom) and part.predicate in changing for part in walk(formula))


def _batches(records: Sequence[Submission]) -> Iterator[Sequence[Submission]]:
    start = nodes = characters = 0
    for place, record in enumerate(records):
        size = len(record.formulas) + _NODES_A_RECORD
        if place > start and (nodes + size > _NODES_AT_ONCE or characters + len(record.text) > _CHARACTERS_AT_ONCE):
            yield records[start:place]
            start, nodes, characters = place, 0, 0
        nodes, characters = nodes + size, characters + len(record.text)
    if records:
        yield records[start:]
