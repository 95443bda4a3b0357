"""GraphML. An edge runs from a parent to what rests on it."""

import io

import networkx as nx

from ledger.audit.certificates.format import Certificate
from ledger.audit.exports.text import attributes, claim_of
from ledger.text import visible


def graphml(certificate: Certificate) -> str:
    graph: nx.DiGraph[str] = nx.DiGraph()
    graph.graph.update(ledger=visible(certificate.ledger), exported_at=certificate.exported_at.isoformat())
    for node in certificate.nodes:
        fields = [("label", claim_of(node)), *attributes(node)]
        graph.add_node(str(node.node_id), **{k: visible(v) if isinstance(v, str) else v for k, v in fields})
        graph.add_edges_from((str(parent), str(node.node_id)) for parent in node.parent_node_ids)
    written = io.BytesIO()
    nx.write_graphml_xml(graph, written, named_key_ids=True)
    return written.getvalue().decode()
