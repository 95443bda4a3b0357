"""The write rules that a file can show. One pass, parents first: what a node inherits is carried, never walked to."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from ledger.audit.certificate_words import is_echo, sayings
from ledger.formula.syntax import Formula
from ledger.records.certificates import Certificate, CertifiedInput, CertifiedNode, CertifiedSource, CertifiedStep
from ledger.records.exports import Flaw
from ledger.records.vocabulary import Label, Role, SourceKind, Transform

_LABELS_ALLOWED = {
    SourceKind.SYSTEM: (Label.OBSERVED, Label.STATED, Label.SPECULATIVE),
    SourceKind.DOCUMENT: (Label.STATED, Label.SPECULATIVE),
    SourceKind.PERSON: (Label.STATED, Label.SPECULATIVE),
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

    origins: int = 0
    root_origins: int = 0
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
        self._last_child = {parent: node.node_id for node in certificate.nodes for parent in node.parent_node_ids}
        self._heritage: dict[int, _Heritage] = {}

    def confirming_origins(self, node: CertifiedNode) -> frozenset[str]:
        """Ask before the node's last child is admitted. A summary has roots, but confirms nothing."""
        if isinstance(node, CertifiedInput):
            return frozenset([str(self._origins[node.source, node.origin])] if node.is_root else ())
        bits = reversed(f"{self._heritage[node.node_id].root_origins:b}")
        return frozenset(str(place) for place, bit in enumerate(bits) if bit == "1")

    def admit(self, node: CertifiedNode, parents: Sequence[CertifiedNode]) -> list[str]:
        """Return the rules that a node breaks."""
        origins = roots = said = shared = 0
        inherited = [self._heritage[parent.node_id] for parent in parents]
        for each in inherited:
            shared |= origins & each.origins
            origins, roots, said = origins | each.origins, roots | each.root_origins, said | each.sayings
        own, barred = self._sayings[node.node_id]
        heritage = _Heritage(origins, roots, said | self._bits(own), _latest(each.observed_at for each in inherited))

        if isinstance(node, CertifiedInput):
            broken = list(_provenance(node, self.sources.get(node.source)))
            broken += _outlasts(node, parents)
            heritage = self._with_evidence(heritage, node)
        else:
            broken = list(self._periods(node, parents, heritage.observed_at))
            if node.epistemic_label is not Label.SPECULATIVE and (
                node.speculative or node.epistemic_label is not Label.INFERRED
            ):
                broken.append(f"R-14: this step cannot be labelled {node.epistemic_label}")
            if said & self._bits(barred):
                broken.append("R-16: it rests on a node that says the same")
            if shared and node.transform_type is Transform.AGGREGATION and not node.erased:
                broken.append("R-15: it aggregates parents that share an origin")

        self._heritage[node.node_id] = heritage
        for parent in parents:
            if self._last_child[parent.node_id] == node.node_id:
                del self._heritage[parent.node_id]
        return broken

    def _bits(self, keys: Iterable[str]) -> int:
        return sum(1 << self._repeated[key] for key in keys if key in self._repeated)

    def _with_evidence(self, heritage: _Heritage, node: CertifiedInput) -> _Heritage:
        if node.role is not Role.EVIDENCE:
            return heritage
        bit = 1 << self._origins.setdefault((node.source, node.origin), len(self._origins))
        observed_at = node.timestamp if node.epistemic_label is Label.OBSERVED else None
        return replace(
            heritage,
            origins=heritage.origins | bit,
            root_origins=heritage.root_origins | (bit if node.is_root else 0),
            observed_at=_latest((heritage.observed_at, observed_at)),
        )

    def _periods(self, step: CertifiedStep, parents: Sequence[CertifiedNode], event: datetime | None) -> Iterator[str]:
        bounding = []
        for parent in parents:
            if event is None or not self._has_period(parent):
                bounding.append(parent)
            elif event < (parent.valid_from or event) or (parent.valid_until and parent.valid_until <= event):
                yield f"R-7: it applies node {parent.node_id} to an event outside that document's period"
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
