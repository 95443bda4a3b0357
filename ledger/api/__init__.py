"""The `Ledger` class, and the work that joins the layers beneath it."""
