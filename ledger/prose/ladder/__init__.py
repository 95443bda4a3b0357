"""Answers a question in prose. A proposer drafts, the ledger checks, and only what the ledger stored is served."""
