"""Takes a proof out of the ledger."""

import json
from collections.abc import Callable

from ledger.audit.certificates import file
from ledger.audit.certificates.format import FORMAT, VERSION, Certificate
from ledger.audit.certificates.words import with_used_wordings
from ledger.audit.exports import diagrams
from ledger.audit.exports.results import Export, ExportFormat
from ledger.db.session import Session
from ledger.errors import BadInput, Unavailable


def export(
    session: Session, node_id: int, format: ExportFormat | str = ExportFormat.CERTIFICATE, *, node: bool = False
) -> Export:
    """The id of a belief stands for its best node, unless `node`."""
    if format not in tuple(ExportFormat):
        raise BadInput(f"format: expected one of {', '.join(ExportFormat)}")
    if not 0 <= node_id < 2**63:
        raise BadInput(f"node {node_id}: there is no such node in this ledger")
    write = _writer(ExportFormat(format), session.identify())
    proof = certificate(session, node_id, node)
    content = write(proof)
    return Export(content, file.digest_of(content), proof.node_id, proof.nodes[-1].status, len(proof.nodes))


def _writer(format: ExportFormat, uid: str | None) -> Callable[[Certificate], bytes]:
    match format:
        case ExportFormat.CERTIFICATE:
            return lambda proof: file.write(with_used_wordings(proof))
        case ExportFormat.MERMAID:
            return lambda proof: diagrams.mermaid(proof).encode()
        case ExportFormat.DOT:
            return lambda proof: diagrams.dot(proof).encode()
        case ExportFormat.GRAPHML:
            from ledger.audit.exports.graphml import graphml

            return lambda proof: graphml(proof).encode()
        case ExportFormat.PROV:
            try:
                from ledger.audit.exports.provenance import prov_json
            except ModuleNotFoundError:
                raise Unavailable("PROV-JSON needs an extra: pip install 'belief-ledger[prov]'") from None
            return lambda proof: prov_json(proof, uid).encode()


def certificate(session: Session, node_id: int, this_node: bool) -> Certificate:
    """Its wordings are all that the ledger has had, used or not."""
    heading, *nodes = (row for (row,) in session.call("auditor", "ledger_client.certificate", node_id, this_node))
    return Certificate.model_validate_json(
        json.dumps({"format": FORMAT, "version": VERSION, **heading, "nodes": nodes})
    )
