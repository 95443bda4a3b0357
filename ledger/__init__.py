"""A PostgreSQL ledger of evidence and derivations."""
