"""W3C PROV-JSON. Nodes are entities, the making of a step is an activity, and sources and verifiers are agents."""

import hashlib
import json
from urllib.parse import quote

from prov.model import PROV, ProvDocument

from ledger.audit.certificates.format import Certificate, CertifiedInput, CertifiedVerdict
from ledger.audit.exports.text import attributes, claim_of
from ledger.core.vocabulary import Grader, SourceKind

_AGENTS = {
    SourceKind.PERSON: "Person",
    SourceKind.SYSTEM: "SoftwareAgent",
    SourceKind.TOOL: "SoftwareAgent",
    SourceKind.MODEL: "SoftwareAgent",
}


def prov_json(certificate: Certificate, uid: str | None) -> str:
    """The `uid` tells the ledger from others of its name, in other databases or after a deletion."""
    document = ProvDocument()
    terms = document.add_namespace("ledger", "urn:belief-ledger:terms:")
    names = document.add_namespace("this", f"urn:belief-ledger:ledger:{quote(certificate.ledger, safe='')}:{uid}:")
    sources = {source.name: names[_named("source", source.name, source.kind)] for source in certificate.sources}
    verifiers: set[str] = set()
    for source in certificate.sources:
        about = {"prov:label": source.name, "ledger:kind": source.kind.value, "ledger:trusted": source.trusted}
        agent = document.agent(sources[source.name], about)
        if source.kind in _AGENTS:
            agent.add_asserted_type(PROV[_AGENTS[source.kind]])

    def verifier(verdict: CertifiedVerdict) -> str:
        name = f"this:{_named('verifier', verdict.verifier, verdict.version)}"
        if name not in verifiers:
            verifiers.add(name)
            kind = PROV["Person" if verdict.grader_tier is Grader.HUMAN else "SoftwareAgent"]
            document.agent(name, {"prov:label": f"{verdict.verifier} {verdict.version}", "prov:type": kind})
        return name

    for node in certificate.nodes:
        entity, activity = names[f"node-{node.node_id}"], None
        document.entity(entity, {"prov:label": claim_of(node), **{terms[k]: v for k, v in attributes(node)}})
        if isinstance(node, CertifiedInput):
            document.wasAttributedTo(entity, sources[node.source])
        else:
            activity = names[f"step-{node.node_id}"]
            document.activity(activity, other_attributes={"prov:type": terms[node.transform_type.value]})
            document.wasGeneratedBy(entity, activity)
            if node.verdict:
                role = {"prov:role": terms["verifier"]}
                document.wasAssociatedWith(activity, verifier(node.verdict), other_attributes=role)
        for parent in node.parent_node_ids:
            document.wasDerivedFrom(entity, names[f"node-{parent}"], activity)
            if activity:
                document.used(activity, names[f"node-{parent}"])
    return f"{document.serialize(format='json', indent=1)}\n"


def _named(kind: str, *parts: str) -> str:
    """The same in every export. A name may hold anything, and an identifier may not."""
    return f"{kind}-{hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]}"
