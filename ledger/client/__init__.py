"""An async client for `ledger serve`."""
