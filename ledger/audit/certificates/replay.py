"""Replays a certificate. It needs no database, and believes no verdict that it can give again."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from ledger import limits
from ledger.audit.certificates import file
from ledger.audit.certificates.format import Certificate, CertifiedInput, CertifiedNode, CertifiedStep
from ledger.audit.certificates.lineage import Lineage, flaws_in_graph, is_seen_through
from ledger.audit.certificates.results import CertificateReport, Flaw, InputOnTrust, StepOnWord
from ledger.audit.certificates.status import Statuses
from ledger.audit.certificates.words import flaws_in_words, formula_of
from ledger.core import checkers
from ledger.core.checkers.chain import quoted
from ledger.core.formula import show, walk
from ledger.core.formula.syntax import AtLeast
from ledger.core.verification import Parent, StepToCheck, Verdict, Warrant
from ledger.core.vocabulary import Grader, Label
from ledger.errors import BadInput


def check(content: bytes, digest: str | None = None) -> CertificateReport:
    """Raises `BadInput` for a malformed file, unless it also differs from `digest`: that is a failed check."""
    found = file.digest_of(content)
    unchanged = None if digest is None else file.read_digest(digest) == found
    changed = (Flaw(None, "it does not match the digest, so it is not the file that was exported"),)
    report = CertificateReport(found, unchanged, changed if unchanged is False else ())
    try:
        return _Replay(file.read(content)).added_to(report)
    except BadInput as error:
        if unchanged is False:
            return replace(report, problems=(*changed, Flaw(None, str(error))))
        raise


class _Replay:
    def __init__(self, certificate: Certificate) -> None:
        self._certificate = certificate
        self._nodes = {node.node_id: node for node in certificate.nodes}
        self._formulas = {node.node_id: formula_of(node) for node in certificate.nodes}
        self._lineage = Lineage(certificate, self._formulas)
        # The checker's own clock: by the file's, a forger could end a window early, or keep one open to escape a check.
        self._now = datetime.now(UTC)
        self._replayed = 0
        self._on_word: list[StepOnWord] = []
        self._windows: dict[str, None] = {}

    def added_to(self, report: CertificateReport) -> CertificateReport:
        certificate = self._certificate
        if broken := tuple(flaws_in_graph(certificate)):
            return replace(report, problems=report.problems + broken)
        flaws = tuple(self._flaws())
        proved = self._nodes[certificate.node_id]
        return replace(
            report,
            problems=report.problems + flaws,
            ledger=certificate.ledger,
            exported_at=certificate.exported_at,
            node_id=proved.node_id,
            claim=proved.formula or proved.claim,
            status=proved.status,
            replayed=self._replayed,
            on_word=tuple(self._on_word),
            on_trust=tuple(self._on_trust()),
            not_shown=tuple(self._not_shown()),
        )

    def _flaws(self) -> Iterator[Flaw]:
        statuses = Statuses(self._lineage.sources, self._certificate.exported_at)
        for node in self._certificate.nodes:
            formula = self._formulas[node.node_id]
            parents = [self._nodes[parent] for parent in node.parent_node_ids]
            details = list(flaws_in_words(node, formula, self._certificate.wordings))
            warrant = Warrant()
            if not node.erased and any(parent.erased for parent in parents):
                details.append("R-17: it rests on an erased node, but is not erased")
            elif isinstance(node, CertifiedStep) and not node.erased:
                again = self._verdict(node, parents)
                warrant = again.warrant if again else warrant
                details += self._judge(node, again)
            details += self._lineage.admit(node, parents, warrant)
            details += statuses.admit(node, formula, parents, warrant, self._lineage.ends(node))
            yield from (Flaw(node.node_id, detail) for detail in details)

    def _judge(self, step: CertifiedStep, again: Verdict | None) -> Iterator[str]:
        """Every step is tried exactly, whoever is said to have passed it."""
        stated = step.verdict
        claim = step.formula or step.claim or ""
        if again and not again.passed:
            agreed = ", as the file says" if stated and not stated.passed else ""
            yield f"{again.failure}: the step to {claim} is invalid{agreed}. {again.reason}"
        elif again:
            self._replayed += 1
            if again.warrant.own_words and step.words_confirmed:
                self._on_word.append(StepOnWord(step.node_id, claim, Grader.HUMAN, "review", "of its words"))
            for watch in again.watches:
                window = f"{show(watch.pattern)} from {watch.start.isoformat()} to {watch.end.isoformat()}"
                besides = " besides those in the file" if watch.counted else ""
                self._windows[f"that {watch.source} had no record of {window}{besides} (node {step.node_id})"] = None
                if stated and stated.grader_tier is Grader.EXACT and watch.end > self._certificate.exported_at:
                    yield "it relies on a window that was not over when the file was exported"
        elif stated and stated.passed and stated.grader_tier is Grader.EXACT:
            yield f"the step to {claim} is said to have passed exactly, but no checker here confirms it"
        elif stated and stated.passed:
            self._on_word.append(StepOnWord(step.node_id, claim, stated.grader_tier, stated.verifier, stated.version))

    def _verdict(self, step: CertifiedStep, parents: Sequence[CertifiedNode]) -> Verdict | None:
        under = {parent.node_id: parent for parent in parents}
        waiting = list(parents) if step.formula else []
        while waiting and len(under) <= len(parents) + limits.GROUND_NODES:
            if is_seen_through(node := waiting.pop(), self._formulas[node.node_id]):
                waiting += (self._nodes[each] for each in node.parent_node_ids if each not in under)
                under |= {each: self._nodes[each] for each in node.parent_node_ids}
        formulas = filter(None, (self._formulas[node_id] for node_id in under))
        counts = any(isinstance(part, AtLeast) for formula in formulas for part in walk(formula))
        nodes = [self._parent(node, counts) for node in under.values()]
        cited, beneath = tuple(nodes[: len(parents)]), tuple(nodes[len(parents) :])
        formula = self._formulas[step.node_id]
        shown = StepToCheck(step.node_id, step.claim or "", formula, cited, step.assumptions, beneath=beneath)
        return checkers.check(shown, self._now) if shown.formula else quoted(shown)

    def _parent(self, node: CertifiedNode, counts: bool) -> Parent:
        origins = self._lineage.confirming_origins(node) if counts else frozenset()
        parent = Parent(node.node_id, node.claim or "", self._formulas[node.node_id], root_origins=origins)
        if isinstance(node, CertifiedStep):
            label = Label.SPECULATIVE if node.speculative else parent.label
            return replace(parent, label=label, parent_ids=node.parent_node_ids * is_seen_through(node, parent.formula))
        return replace(
            parent,
            label=node.epistemic_label,
            role=node.role,
            source=node.source,
            origin=node.origin,
            timestamp=node.timestamp,
            excerpt=node.excerpt,
        )

    def _on_trust(self) -> Iterator[InputOnTrust]:
        for node in self._certificate.nodes:
            if isinstance(node, CertifiedInput) and not node.erased:
                source = self._lineage.sources.get(node.source)
                claim, kind = node.formula or node.claim or "", source.kind if source else None
                yield InputOnTrust(
                    node.node_id, claim, node.role, node.epistemic_label, node.source, kind, node.source_ref
                )

    def _not_shown(self) -> Iterator[str]:
        nodes = self._certificate.nodes
        yield "that nothing in it was retracted, superseded or contradicted later, or by a node outside it"
        ends = self._nodes[self._certificate.node_id].valid_until
        if ends and ends <= self._now:
            yield f"that it holds now: it was valid only until {ends.isoformat()}"
        yield from self._windows
        for wording in self._certificate.wordings:
            yield f'that {wording.predicate}({", ".join(wording.args)}) means "{wording.says}"'
        for node in nodes:
            if node.erased:
                yield f"what node {node.node_id} said: it was erased"
            elif isinstance(node, CertifiedStep):
                yield from (f'that "{text}", which node {node.node_id} assumes' for text in node.assumptions)
