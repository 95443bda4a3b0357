"""All that can make a belief supported, and nothing else. The write rules and statuses are in `sql/`."""
