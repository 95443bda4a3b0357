"""Proposers. Nothing here is trusted: every step that they propose is checked by `ledger.verify`."""
