"""Proving a ledger whole."""
