"""The strongest status that a proof allows. A file may state a weaker one, for reasons that lie outside it."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from ledger.audit.certificates.format import CertifiedInput, CertifiedNode, CertifiedSource
from ledger.core.formula import is_fact, negate
from ledger.core.formula.syntax import Connective, Formula
from ledger.core.verification import Warrant
from ledger.core.vocabulary import Grader, Label, Role, SourceKind, Status

# Statuses of one rank may stand in for each other: which of them applies can depend on nodes outside the proof.
_RANKS = {
    Status.SUPPORTED: 0,
    Status.CONDITIONAL: 1,
    Status.PENDING: 2,
    Status.CONTRADICTED: 2,
    Status.EXPIRED: 3,
    Status.UNDERMINED: 4,
    Status.SUPERSEDED: 4,
    Status.RETRACTED: 5,
    Status.VERIFICATION_FAILED: 5,
}
_FALLEN = (Status.RETRACTED, Status.VERIFICATION_FAILED, Status.SUPERSEDED)


class _Ceiling(NamedTuple):
    status: Status
    why: str

    @property
    def rank(self) -> int:
        return _RANKS[self.status]


class Statuses:
    """Give `admit` each node in turn, parents first."""

    def __init__(self, sources: Mapping[str, CertifiedSource], moment: datetime) -> None:
        self._sources = sources
        self._moment = moment
        self._handed_down: dict[int, _Ceiling] = {}
        self._supported: dict[Formula, int] = {}

    def admit(
        self,
        node: CertifiedNode,
        formula: Formula | None,
        parents: Sequence[CertifiedNode],
        warrant: Warrant,
        ends: datetime,
    ) -> list[str]:
        """Return what is overstated about a node, whose support holds until it `ends`."""
        ceilings = [_Ceiling(Status.SUPPORTED, ""), *(self._handed_down[parent.node_id] for parent in parents)]
        own = list(self._own(node, warrant))
        # Expiry is handed down by valid_until alone, since a document outlives its period for the events in it.
        expired = ends <= self._moment
        expiry = [_Ceiling(Status.EXPIRED, f"it was valid only until {ends.isoformat()}")] if expired else []
        ceiling = max([*own, *ceilings, *expiry], key=lambda each: each.rank)

        found = list(_overconfidence(node, parents))
        if node.status not in _RANKS:
            found.append(f"{node.status} is not a status that a node can have")
        elif _RANKS[node.status] < ceiling.rank:
            found.append(f"it is said to be {node.status}, but is at best {ceiling.status}: {ceiling.why}")
        found += self._conflicts(node, formula, warrant)

        stated = [] if node.status not in _RANKS or (expired and node.status is Status.EXPIRED) else [node.status]
        ceilings += [_below(node, status) for status in (*stated, *(each.status for each in own))]
        self._handed_down[node.node_id] = max(ceilings, key=lambda each: each.rank)
        return found

    def _own(self, node: CertifiedNode, warrant: Warrant) -> Iterator[_Ceiling]:
        if node.erased:
            yield _Ceiling(Status.RETRACTED, "it was erased")
        if node.pending_until and node.pending_until > self._moment:
            yield _Ceiling(Status.PENDING, "it was not yet valid")
        if isinstance(node, CertifiedInput):
            source = self._sources.get(node.source)
            if node.role is Role.ASSUMPTION or node.epistemic_label is Label.SPECULATIVE:
                yield _Ceiling(Status.CONDITIONAL, "it is an assumption or a guess")
            if source and source.kind in (SourceKind.PERSON, SourceKind.TOOL) and not source.trusted:
                yield _Ceiling(Status.CONDITIONAL, f"it is the word of {source.name}")
            return
        if node.assumptions or node.speculative:
            yield _Ceiling(Status.CONDITIONAL, "it declares an assumption, or was submitted as speculative")
        if warrant.own_words and not node.words_confirmed:
            yield _Ceiling(Status.CONDITIONAL, "some of its words are its writer's own")
        if node.verdict is None:
            yield _Ceiling(Status.PENDING, "it has no verdict")
        elif not node.verdict.passed:
            yield _Ceiling(Status.VERIFICATION_FAILED, "it failed its check")
        elif node.verdict.grader_tier is Grader.MODEL and not node.verdict.trusted:
            yield _Ceiling(Status.CONDITIONAL, "only a model has checked it")

    def _conflicts(self, node: CertifiedNode, formula: Formula | None, warrant: Warrant) -> Iterator[str]:
        if formula is None or node.status is not Status.SUPPORTED or (node.valid_from or self._moment) > self._moment:
            return
        parts = formula.operands if isinstance(formula, Connective) and formula.operator == "and" else (formula,)
        for fact in filter(is_fact, (*parts, *(lemma.fact for lemma in warrant.lemmas))):
            self._supported[fact] = node.node_id
            if rival := self._supported.get(negate(fact)):
                yield f"it and node {rival} are both said to be supported, but they conflict"


def _below(node: CertifiedNode, status: Status) -> _Ceiling:
    """The best that can rest on a node. A conflict alone may be what undermined it, and that leaves more possible."""
    best = Status.UNDERMINED if status in _FALLEN else Status.CONTRADICTED if status is Status.UNDERMINED else status
    return _Ceiling(best, f"it rests on node {node.node_id}, which is {status}")


def _overconfidence(node: CertifiedNode, parents: Sequence[CertifiedNode]) -> Iterator[str]:
    caps = [parent.confidence for parent in parents]
    verdict = None if isinstance(node, CertifiedInput) else node.verdict
    if verdict and verdict.grader_tier is Grader.MODEL and verdict.score is not None:
        caps.append(verdict.score)
    if node.confidence > min(caps, default=1):
        yield f"its confidence is {node.confidence:g}, but its parents and its verdict allow only {min(caps):g}"
