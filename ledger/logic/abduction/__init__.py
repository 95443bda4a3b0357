"""Abduction: while the solver cannot decide a query, assume plausible rules, one at a time."""
