"""What every format says of a node."""

import re

from ledger.records.certificates import CertifiedNode, CertifiedStep

# Controls, line separators, the marks that reorder text, and what XML cannot hold.
_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ufffe\uffff]")


def visible(text: str) -> str:
    return _INVISIBLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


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
