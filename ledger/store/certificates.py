"""Reads a whole proof in one statement, and so from one snapshot."""

import json

from ledger.records.certificates import FORMAT, VERSION, Certificate
from ledger.store.session import Session


def certificate(session: Session, node_id: int, this_node: bool) -> Certificate:
    """Its wordings are all that the ledger has had, used or not."""
    heading, *nodes = (row for (row,) in session.call("auditor", "ledger_client.certificate", node_id, this_node))
    return Certificate.model_validate_json(
        json.dumps({"format": FORMAT, "version": VERSION, **heading, "nodes": nodes})
    )
