"""A proof that leaves the ledger."""

from dataclasses import dataclass
from enum import StrEnum

from ledger.core.vocabulary import Status


class ExportFormat(StrEnum):
    CERTIFICATE = "certificate"
    PROV = "prov"
    MERMAID = "mermaid"
    DOT = "dot"
    GRAPHML = "graphml"


@dataclass(frozen=True, slots=True)
class Export:
    """`digest` is the SHA-256 of `content`, in hexadecimal. `node_id` is the node that it proves, or fails to."""

    content: bytes
    digest: str
    node_id: int
    status: Status
    nodes: int
