"""Measures the ledger, and the models behind it."""
