"""The scheduled work: what it does, who holds it, and how it stands."""
