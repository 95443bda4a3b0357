"""The incident drill: a seeded incident, told by several sources, whose reconstruction is scored against the truth."""
