"""What every format says of a node."""

from ledger.audit.certificates.format import CertifiedNode, CertifiedStep


def claim_of(node: CertifiedNode) -> str:
    return "(erased)" if node.claim is None else node.claim


def attributes(node: CertifiedNode) -> list[tuple[str, str | int | float | bool]]:
    """A node's fields as a certificate names them, flat."""
    fields = node.model_dump(mode="json", exclude={"parent_node_ids", "assumptions", "verdict"}, exclude_none=True)
    if isinstance(node, CertifiedStep):
        if node.assumptions:
            fields["assumptions"] = "; ".join(node.assumptions)
        if node.verdict:
            verdict = node.verdict.model_dump(mode="json", exclude_none=True)
            fields |= {f"verdict_{name}": value for name, value in verdict.items()}
    return list(fields.items())
