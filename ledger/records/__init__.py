"""The vocabulary of the ledger, and the values that pass between its layers."""
