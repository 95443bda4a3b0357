"""The write rules that a file can show. One pass, parents first: what a node inherits is carried, never walked to."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from ledger.audit.certificates.format import Certificate, CertifiedInput, CertifiedNode, CertifiedSource, CertifiedStep
from ledger.audit.certificates.results import Flaw
from ledger.audit.certificates.support import ALWAYS, FOREVER, Footing, joined, of_step
from ledger.audit.certificates.words import is_echo, sayings
from ledger.core.formula import is_fact
from ledger.core.formula.syntax import Formula
from ledger.core.verification import Warrant
from ledger.core.vocabulary import Label, Role, SourceKind, Transform

_LABELS_ALLOWED = {
    SourceKind.SYSTEM: (Label.OBSERVED, Label.STATED, Label.SPECULATIVE),
    SourceKind.DOCUMENT: (Label.STATED, Label.SPECULATIVE),
    SourceKind.PERSON: (Label.STATED, Label.SPECULATIVE),
    SourceKind.TOOL: (Label.STATED, Label.SPECULATIVE),
    SourceKind.MODEL: (Label.SPECULATIVE,),
}


def flaws_in_graph(certificate: Certificate) -> Iterator[Flaw]:
    """Every parent is listed before its child, so no cycle is possible. Nothing else is judged unless this holds."""
    listed = {node.node_id for node in certificate.nodes}
    cited = {parent for node in certificate.nodes for parent in node.parent_node_ids}
    seen: set[int] = set()
    for node in certificate.nodes:
        if node.node_id in seen:
            yield Flaw(node.node_id, "it is listed twice")
        if node.node_id not in cited and node.node_id != certificate.node_id:
            yield Flaw(node.node_id, f"it is no part of the proof of node {certificate.node_id}")
        if isinstance(node, CertifiedStep) and not node.parent_node_ids:
            yield Flaw(node.node_id, "R-3: it is a step with no parents")
        for parent, times in Counter(node.parent_node_ids).items():
            if parent not in listed:
                yield Flaw(node.node_id, f"R-3: it cites node {parent}, which is not in the file")
            elif parent not in seen:
                yield Flaw(node.node_id, f"R-16: it cites node {parent}, which does not come before it")
            elif times > 1:
                yield Flaw(node.node_id, f"it cites node {parent} twice")
        seen.add(node.node_id)
    if certificate.node_id not in listed:
        yield Flaw(None, f"node {certificate.node_id}, which it is said to prove, is not in it")
    for name, times in Counter(source.name for source in certificate.sources).items():
        if times > 1:
            yield Flaw(None, f"the source {name} is listed twice")


@dataclass(frozen=True, slots=True)
class _Heritage:
    """What a node and its ancestors hold. Sets are bits of integers, so that a union costs a word for 64 members."""

    guesses: int = 0
    sayings: int = 0
    observed_at: datetime | None = None


class Lineage:
    """Give `admit` each node in turn."""

    def __init__(self, certificate: Certificate, formulas: Mapping[int, Formula | None]) -> None:
        self.sources = {source.name: source for source in certificate.sources}
        self._sayings = {node.node_id: sayings(node, formulas[node.node_id]) for node in certificate.nodes}
        # Only what is said twice can be circular, and that is seldom anything.
        said = Counter(key for own, barred in self._sayings.values() for key in {*own, *barred})
        self._repeated = {key: place for place, key in enumerate(key for key, times in said.items() if times > 1)}
        self._origins: dict[tuple[str, str | None], int] = {}
        self._formulas = formulas
        self._heritage: dict[int, _Heritage] = {}
        self._footings: dict[int, Footing] = {}
        # A node is forgotten once the last step that could have it in its ground has been admitted.
        last_use: dict[int, int] = {}
        for place, node in reversed(list(enumerate(certificate.nodes))):
            reach = last_use.get(node.node_id, place) if is_seen_through(node, formulas[node.node_id]) else place
            last_use |= {parent: max(reach, last_use.get(parent, 0)) for parent in node.parent_node_ids}
        self._spent_by: dict[int, list[int]] = {}
        for node_id, place in last_use.items():
            self._spent_by.setdefault(certificate.nodes[place].node_id, []).append(node_id)

    def confirming_origins(self, node: CertifiedNode) -> frozenset[str]:
        """A summary has roots, but confirms nothing."""
        if isinstance(node, CertifiedInput):
            return frozenset([str(self._origins[node.source, node.origin])] if node.is_root else ())
        bits = reversed(f"{self._footings[node.node_id].roots:b}")
        return frozenset(str(place) for place, bit in enumerate(bits) if bit == "1")

    def ends(self, node: CertifiedNode) -> datetime:
        """Ask straight after the node is admitted."""
        return min(node.valid_until or FOREVER, self._footings[node.node_id].until)

    def admit(self, node: CertifiedNode, parents: Sequence[CertifiedNode], warrant: Warrant) -> list[str]:
        """Return the rules that a node breaks."""
        origins = guesses = said = shared = 0
        for parent in parents:
            each = self._heritage[parent.node_id]
            shared |= origins & (its := each.guesses | self._footings[parent.node_id].roots)
            origins, guesses, said = origins | its, guesses | each.guesses, said | each.sayings
        own, barred = self._sayings[node.node_id]
        observed_at = _latest(self._heritage[parent.node_id].observed_at for parent in parents)
        heritage = _Heritage(guesses, said | self._bits(own), observed_at)

        if isinstance(node, CertifiedInput):
            broken = list(_provenance(node, self.sources.get(node.source)))
            broken += _outlasts(node, parents)
            heritage, footing = self._of_input(node, heritage)
        else:
            footing, untimely = of_step(self._formulas[node.node_id], node.parent_node_ids, warrant, self._footings)
            broken = list(self._periods(node, parents, heritage.observed_at))
            if untimely and not node.erased:
                broken.append("R-7: it applies a document to an event outside that document's period")
            if node.epistemic_label is not Label.SPECULATIVE and (
                node.speculative or node.epistemic_label is not Label.INFERRED
            ):
                broken.append(f"R-14: this step cannot be labelled {node.epistemic_label}")
            if said & self._bits(barred):
                broken.append("R-16: it rests on a node that says the same")
            if shared and node.transform_type is Transform.AGGREGATION and not node.erased:
                broken.append("R-15: it aggregates parents that share an origin")

        self._heritage[node.node_id], self._footings[node.node_id] = heritage, footing
        for spent in self._spent_by.get(node.node_id, ()):
            del self._heritage[spent], self._footings[spent]
        return broken

    def _bits(self, keys: Iterable[str]) -> int:
        return sum(1 << self._repeated[key] for key in keys if key in self._repeated)

    def _of_input(self, node: CertifiedInput, heritage: _Heritage) -> tuple[_Heritage, Footing]:
        own = Footing()
        if self._has_period(node):
            own = Footing(first=node.valid_from or ALWAYS, last=node.valid_until or FOREVER)
        if node.role is Role.EVIDENCE:
            bit = 1 << self._origins.setdefault((node.source, node.origin), len(self._origins))
            event = node.timestamp if node.epistemic_label is Label.OBSERVED else None
            own = replace(own, roots=bit if node.is_root else 0, event=event)
            guesses = heritage.guesses | (0 if node.is_root else bit)
            heritage = replace(heritage, guesses=guesses, observed_at=_latest((heritage.observed_at, event)))
        return heritage, joined([own, *(self._footings[parent] for parent in node.parent_node_ids)])

    def _periods(self, step: CertifiedStep, parents: Sequence[CertifiedNode], event: datetime | None) -> Iterator[str]:
        bounding = [parent for parent in parents if event is None or not self._has_period(parent)]
        yield from _outlasts(step, bounding)
        start = _latest(parent.valid_from for parent in bounding)
        if start and (step.valid_from is None or step.valid_from < start):
            yield "R-7: it is said to be valid before its parents are"
        if step.valid_from and step.valid_until and step.valid_until <= step.valid_from:
            yield "R-7: it is never valid"

    def _has_period(self, node: CertifiedNode) -> bool:
        source = self.sources.get(node.source) if isinstance(node, CertifiedInput) else None
        is_document = source is not None and source.kind is SourceKind.DOCUMENT and not node.parent_node_ids
        return is_document and bool(node.pending_until or node.valid_until)


def is_seen_through(node: CertifiedNode, formula: Formula | None) -> bool:
    return isinstance(node, CertifiedStep) and formula is not None and not is_fact(formula)


def _provenance(node: CertifiedInput, source: CertifiedSource | None) -> Iterator[str]:
    if source is None:
        yield f"R-14: its source, {node.source}, is not in the file"
    elif node.epistemic_label not in _LABELS_ALLOWED[source.kind]:
        yield f"R-14: it is labelled {node.epistemic_label}, which a {source.kind} source does not allow"
    elif node.epistemic_label is not Label.SPECULATIVE and (node.parent_node_ids or is_echo(node)):
        yield f"R-14: it is a summary or an echo, but is labelled {node.epistemic_label}"


def _outlasts(node: CertifiedNode, parents: Iterable[CertifiedNode]) -> Iterator[str]:
    for parent in parents:
        if parent.valid_until and (node.valid_until is None or node.valid_until > parent.valid_until):
            yield f"R-7: it is said to be valid for longer than node {parent.node_id}"


def _latest(times: Iterable[datetime | None]) -> datetime | None:
    return max(filter(None, times), default=None)
