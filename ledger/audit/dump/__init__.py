"""One ledger as JSON Lines."""
